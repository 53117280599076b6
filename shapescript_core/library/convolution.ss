# Convolutions

const facts = "mixes out"

## Slides the filters `weight` over sequences, images or volumes.
fn convNd(
    x: [b groups*c AXIS],
    weight: [out c KERNEL_AXIS],
    bias: [out] | None = None,
    stride: per_axis = 1,
    padding: per_axis = 0,
    dilation: per_axis = 1,
    groups: dim = 1,
) -> [b out (AXIS+2*padding[AXIS]-dilation[AXIS]*(KERNEL_AXIS-1)-1)//stride[AXIS]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    KERNEL_AXIS >= 1,
    out % groups == 0,
    AXIS >= 1,
    AXIS + 2 * padding[AXIS] > dilation[AXIS] * (KERNEL_AXIS - 1),
):
    torch = "F.convNd({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    lowers = True

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
fn convNd(
    x: [b groups*c AXIS],
    weight: [out c KERNEL_AXIS],
    bias: [out] | None = None,
    stride: per_axis = 1,
    padding: str,
    dilation: per_axis = 1,
    groups: dim = 1,
) -> [b out AXIS] where (
    stride == 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    KERNEL_AXIS >= 1,
    out % groups == 0,
    AXIS >= 1,
):
    torch = "F.convNd({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups})"
    padding = ("same", "valid")
    rule = "named_padding"
    lowers = True
    facts = "mixes out AXIS"

## The transpose of `convNd`, which enlarges sequences, images or volumes by its stride.
fn conv_transposeNd(
    x: [b c AXIS],
    weight: [c out KERNEL_AXIS],
    bias: [groups*out] | None = None,
    stride: per_axis = 1,
    padding: per_axis = 0,
    output_padding: per_axis = 0,
    groups: dim = 1,
    dilation: per_axis = 1,
) -> [b groups*out (AXIS-1)*stride[AXIS]-2*padding[AXIS]+dilation[AXIS]*(KERNEL_AXIS-1)+output_padding[AXIS]+1] where (
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    c >= 1,
    out >= 1,
    KERNEL_AXIS >= 1,
    c % groups == 0,
    output_padding[AXIS] < max(stride[AXIS], dilation[AXIS]),
    AXIS >= 1,
    (AXIS - 1) * stride[AXIS]
    - 2 * padding[AXIS]
    + dilation[AXIS] * (KERNEL_AXIS - 1)
    + output_padding[AXIS]
    + 1
    >= 1,
):
    torch = "F.conv_transposeNd({x}, {weight}, bias={bias}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, dilation={dilation})"
    lowers = True
