# Convolutions

const facts = ""

## Slides the filters `weight` over sequences.
fn conv1d(
    x: [b groups*c t],
    weight: [out c k],
    bias: [out] | None = None,
    stride: single = 1,
    padding: single = 0,
    dilation: single = 1,
    groups: dim = 1,
) -> [b out (t+2*padding[0]-dilation[0]*(k-1)-1)//stride[0]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    k >= 1,
    out % groups == 0,
    t >= 1,
    t + 2 * padding[0] > dilation[0] * (k - 1),
):
    torch = "F.conv1d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    lowers = True
    facts = "mixes out"

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
fn conv1d(
    x: [b groups*c t],
    weight: [out c k],
    bias: [out] | None = None,
    stride: single = 1,
    padding: str,
    dilation: single = 1,
    groups: dim = 1,
) -> [b out t] where (
    stride == 1, dilation >= 1, groups >= 1, c >= 1, out >= 1, k >= 1, out % groups == 0, t >= 1
):
    torch = "F.conv1d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    padding = ("same", "valid")
    rule = "named_padding"
    lowers = True
    facts = "mixes out t"

## Slides the filters `weight` over images.
fn conv2d(
    x: [b groups*c h w],
    weight: [out c kh kw],
    bias: [out] | None = None,
    stride: pair = 1,
    padding: pair = 0,
    dilation: pair = 1,
    groups: dim = 1,
) -> [b out (h+2*padding[0]-dilation[0]*(kh-1)-1)//stride[0]+1 (w+2*padding[1]-dilation[1]*(kw-1)-1)//stride[1]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    kh >= 1,
    kw >= 1,
    out % groups == 0,
    h >= 1,
    w >= 1,
    h + 2 * padding[0] > dilation[0] * (kh - 1),
    w + 2 * padding[1] > dilation[1] * (kw - 1),
):
    torch = "F.conv2d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    lowers = True
    facts = "mixes out"

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
fn conv2d(
    x: [b groups*c h w],
    weight: [out c kh kw],
    bias: [out] | None = None,
    stride: pair = 1,
    padding: str,
    dilation: pair = 1,
    groups: dim = 1,
) -> [b out h w] where (
    stride == 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    kh >= 1,
    kw >= 1,
    out % groups == 0,
    h >= 1,
    w >= 1,
):
    torch = "F.conv2d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    padding = ("same", "valid")
    rule = "named_padding"
    lowers = True
    facts = "mixes out h w"

## Slides the filters `weight` over volumes.
fn conv3d(
    x: [b groups*c t h w],
    weight: [out c kt kh kw],
    bias: [out] | None = None,
    stride: triple = 1,
    padding: triple = 0,
    dilation: triple = 1,
    groups: dim = 1,
) -> [b out (t+2*padding[0]-dilation[0]*(kt-1)-1)//stride[0]+1 (h+2*padding[1]-dilation[1]*(kh-1)-1)//stride[1]+1 (w+2*padding[2]-dilation[2]*(kw-1)-1)//stride[2]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    kt >= 1,
    kh >= 1,
    kw >= 1,
    out % groups == 0,
    t >= 1,
    h >= 1,
    w >= 1,
    t + 2 * padding[0] > dilation[0] * (kt - 1),
    h + 2 * padding[1] > dilation[1] * (kh - 1),
    w + 2 * padding[2] > dilation[2] * (kw - 1),
):
    torch = "F.conv3d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    lowers = True
    facts = "mixes out"

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
fn conv3d(
    x: [b groups*c t h w],
    weight: [out c kt kh kw],
    bias: [out] | None = None,
    stride: triple = 1,
    padding: str,
    dilation: triple = 1,
    groups: dim = 1,
) -> [b out t h w] where (
    stride == 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    kt >= 1,
    kh >= 1,
    kw >= 1,
    out % groups == 0,
    t >= 1,
    h >= 1,
    w >= 1,
):
    torch = "F.conv3d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    padding = ("same", "valid")
    rule = "named_padding"
    lowers = True
    facts = "mixes out t h w"

## The transpose of `conv1d`, which enlarges sequences by its stride.
fn conv_transpose1d(
    x: [b c t],
    weight: [c out k],
    bias: [groups*out] | None = None,
    stride: single = 1,
    padding: single = 0,
    output_padding: single = 0,
    groups: dim = 1,
    dilation: single = 1,
) -> [b groups*out (t-1)*stride[0]-2*padding[0]+dilation[0]*(k-1)+output_padding[0]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    k >= 1,
    c % groups == 0,
    output_padding[0] < max(stride[0], dilation[0]),
    t >= 1,
    (t - 1) * stride[0] - 2 * padding[0] + dilation[0] * (k - 1) + output_padding[0] + 1 >= 1,
):
    torch = "F.conv_transpose1d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, dilation={dilation})"
    lowers = True
    facts = "mixes out"

## The transpose of `conv2d`, which enlarges images by its stride.
fn conv_transpose2d(
    x: [b c h w],
    weight: [c out kh kw],
    bias: [groups*out] | None = None,
    stride: pair = 1,
    padding: pair = 0,
    output_padding: pair = 0,
    groups: dim = 1,
    dilation: pair = 1,
) -> [b groups*out (h-1)*stride[0]-2*padding[0]+dilation[0]*(kh-1)+output_padding[0]+1 (w-1)*stride[1]-2*padding[1]+dilation[1]*(kw-1)+output_padding[1]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    kh >= 1,
    kw >= 1,
    c % groups == 0,
    output_padding[0] < max(stride[0], dilation[0]),
    output_padding[1] < max(stride[1], dilation[1]),
    h >= 1,
    w >= 1,
    (h - 1) * stride[0] - 2 * padding[0] + dilation[0] * (kh - 1) + output_padding[0] + 1 >= 1,
    (w - 1) * stride[1] - 2 * padding[1] + dilation[1] * (kw - 1) + output_padding[1] + 1 >= 1,
):
    torch = "F.conv_transpose2d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, dilation={dilation})"
    lowers = True
    facts = "mixes out"

## The transpose of `conv3d`, which enlarges volumes by its stride.
fn conv_transpose3d(
    x: [b c t h w],
    weight: [c out kt kh kw],
    bias: [groups*out] | None = None,
    stride: triple = 1,
    padding: triple = 0,
    output_padding: triple = 0,
    groups: dim = 1,
    dilation: triple = 1,
) -> [b groups*out (t-1)*stride[0]-2*padding[0]+dilation[0]*(kt-1)+output_padding[0]+1 (h-1)*stride[1]-2*padding[1]+dilation[1]*(kh-1)+output_padding[1]+1 (w-1)*stride[2]-2*padding[2]+dilation[2]*(kw-1)+output_padding[2]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    kt >= 1,
    kh >= 1,
    kw >= 1,
    c % groups == 0,
    output_padding[0] < max(stride[0], dilation[0]),
    output_padding[1] < max(stride[1], dilation[1]),
    output_padding[2] < max(stride[2], dilation[2]),
    t >= 1,
    h >= 1,
    w >= 1,
    (t - 1) * stride[0] - 2 * padding[0] + dilation[0] * (kt - 1) + output_padding[0] + 1 >= 1,
    (h - 1) * stride[1] - 2 * padding[1] + dilation[1] * (kh - 1) + output_padding[1] + 1 >= 1,
    (w - 1) * stride[2] - 2 * padding[2] + dilation[2] * (kw - 1) + output_padding[2] + 1 >= 1,
):
    torch = "F.conv_transpose3d({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, dilation={dilation})"
    lowers = True
    facts = "mixes out"
