# Pooling

const facts = ""

## The largest value in each window.
fn max_pool1d(
    x: [b c t],
    kernel_size: single,
    stride: single = kernel_size,
    padding: single = 0,
    dilation: single = 1,
) -> [b c (t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    dilation >= 1,
    t >= 1,
    t + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
):
    torch = "F.max_pool1d({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation})"
    kind = "select"

## With `ceil_mode`, the last window may hang over the end.
fn max_pool1d(
    x: [b c t],
    kernel_size: single,
    stride: single = kernel_size,
    padding: single = 0,
    dilation: single = 1,
    ceil_mode: flag,
) -> [b c min(t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1+ceil_mode*(stride[0]-1), t+padding[0]-1)//stride[0]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    dilation >= 1,
    t >= 1,
    t + 2 * padding[0] + ceil_mode * (stride[0] - 1) > dilation[0] * (kernel_size[0] - 1),
):
    torch = "F.max_pool1d({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode})"
    kind = "select"

## The largest value in each window.
fn max_pool2d(
    x: [b c h w],
    kernel_size: pair,
    stride: pair = kernel_size,
    padding: pair = 0,
    dilation: pair = 1,
) -> [b c (h+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (w+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    dilation >= 1,
    h >= 1,
    w >= 1,
    h + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
    w + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
):
    torch = "F.max_pool2d({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation})"
    kind = "select"

## With `ceil_mode`, the last window may hang over the end.
fn max_pool2d(
    x: [b c h w],
    kernel_size: pair,
    stride: pair = kernel_size,
    padding: pair = 0,
    dilation: pair = 1,
    ceil_mode: flag,
) -> [b c min(h+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1+ceil_mode*(stride[0]-1), h+padding[0]-1)//stride[0]+1 min(w+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1+ceil_mode*(stride[1]-1), w+padding[1]-1)//stride[1]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    dilation >= 1,
    h >= 1,
    w >= 1,
    h + 2 * padding[0] + ceil_mode * (stride[0] - 1) > dilation[0] * (kernel_size[0] - 1),
    w + 2 * padding[1] + ceil_mode * (stride[1] - 1) > dilation[1] * (kernel_size[1] - 1),
):
    torch = "F.max_pool2d({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode})"
    kind = "select"

## The largest value in each window.
fn max_pool3d(
    x: [b c t h w],
    kernel_size: triple,
    stride: triple = kernel_size,
    padding: triple = 0,
    dilation: triple = 1,
) -> [b c (t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (h+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1 (w+2*padding[2]-dilation[2]*(kernel_size[2]-1)-1)//stride[2]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    2 * padding[2] <= kernel_size[2],
    dilation >= 1,
    t >= 1,
    h >= 1,
    w >= 1,
    t + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
    h + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
    w + 2 * padding[2] > dilation[2] * (kernel_size[2] - 1),
):
    torch = "F.max_pool3d({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation})"
    kind = "select"

## With `ceil_mode`, the last window may hang over the end.
fn max_pool3d(
    x: [b c t h w],
    kernel_size: triple,
    stride: triple = kernel_size,
    padding: triple = 0,
    dilation: triple = 1,
    ceil_mode: flag,
) -> [b c min(t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1+ceil_mode*(stride[0]-1), t+padding[0]-1)//stride[0]+1 min(h+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1+ceil_mode*(stride[1]-1), h+padding[1]-1)//stride[1]+1 min(w+2*padding[2]-dilation[2]*(kernel_size[2]-1)-1+ceil_mode*(stride[2]-1), w+padding[2]-1)//stride[2]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    2 * padding[2] <= kernel_size[2],
    dilation >= 1,
    t >= 1,
    h >= 1,
    w >= 1,
    t + 2 * padding[0] + ceil_mode * (stride[0] - 1) > dilation[0] * (kernel_size[0] - 1),
    h + 2 * padding[1] + ceil_mode * (stride[1] - 1) > dilation[1] * (kernel_size[1] - 1),
    w + 2 * padding[2] + ceil_mode * (stride[2] - 1) > dilation[2] * (kernel_size[2] - 1),
):
    torch = "F.max_pool3d({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode})"
    kind = "select"

## The mean of each window. The padding counts as zeros.
fn avg_pool1d(
    x: [b c t],
    kernel_size: single,
    stride: single = kernel_size,
    padding: single = 0,
) -> [b c (t+2*padding[0]-kernel_size[0])//stride[0]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    t >= 1,
    t + 2 * padding[0] >= kernel_size[0],
):
    torch = "F.avg_pool1d({x}, {kernel_size}, stride={stride}, padding={padding})"
    kind = "filled"
    facts = "linear"

## With `ceil_mode`, the last window may hang over the end. The padding counts as zeros, unless
## `count_include_pad` is false.
fn avg_pool1d(
    x: [b c t],
    kernel_size: single,
    stride: single = kernel_size,
    padding: single = 0,
    ceil_mode: flag = False,
    count_include_pad: bool = True,
) -> [b c min(t+2*padding[0]-kernel_size[0]+ceil_mode*(stride[0]-1), t+padding[0]-1)//stride[0]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    t >= 1,
    t + 2 * padding[0] + ceil_mode * (stride[0] - 1) >= kernel_size[0],
):
    torch = "F.avg_pool1d({x}, {kernel_size}, stride={stride}, padding={padding}, ceil_mode={ceil_mode}, count_include_pad={count_include_pad})"
    kind = "filled"
    facts = "linear"

## The mean of each window. The padding counts as zeros.
fn avg_pool2d(
    x: [b c h w],
    kernel_size: pair,
    stride: pair = kernel_size,
    padding: pair = 0,
) -> [b c (h+2*padding[0]-kernel_size[0])//stride[0]+1 (w+2*padding[1]-kernel_size[1])//stride[1]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    h >= 1,
    w >= 1,
    h + 2 * padding[0] >= kernel_size[0],
    w + 2 * padding[1] >= kernel_size[1],
):
    torch = "F.avg_pool2d({x}, {kernel_size}, stride={stride}, padding={padding})"
    kind = "filled"
    facts = "linear"

## With `ceil_mode`, the last window may hang over the end. The padding counts as zeros, unless
## `count_include_pad` is false.
fn avg_pool2d(
    x: [b c h w],
    kernel_size: pair,
    stride: pair = kernel_size,
    padding: pair = 0,
    ceil_mode: flag = False,
    count_include_pad: bool = True,
) -> [b c min(h+2*padding[0]-kernel_size[0]+ceil_mode*(stride[0]-1), h+padding[0]-1)//stride[0]+1 min(w+2*padding[1]-kernel_size[1]+ceil_mode*(stride[1]-1), w+padding[1]-1)//stride[1]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    h >= 1,
    w >= 1,
    h + 2 * padding[0] + ceil_mode * (stride[0] - 1) >= kernel_size[0],
    w + 2 * padding[1] + ceil_mode * (stride[1] - 1) >= kernel_size[1],
):
    torch = "F.avg_pool2d({x}, {kernel_size}, stride={stride}, padding={padding}, ceil_mode={ceil_mode}, count_include_pad={count_include_pad})"
    kind = "filled"
    facts = "linear"

## The mean of each window. The padding counts as zeros.
fn avg_pool3d(
    x: [b c t h w],
    kernel_size: triple,
    stride: triple = kernel_size,
    padding: triple = 0,
) -> [b c (t+2*padding[0]-kernel_size[0])//stride[0]+1 (h+2*padding[1]-kernel_size[1])//stride[1]+1 (w+2*padding[2]-kernel_size[2])//stride[2]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    2 * padding[2] <= kernel_size[2],
    t >= 1,
    h >= 1,
    w >= 1,
    t >= kernel_size[0],
    h >= kernel_size[1],
    w >= kernel_size[2],
):
    torch = "kernels.precisely(F.avg_pool3d, {x}, {kernel_size}, stride={stride}, padding={padding})"
    kind = "filled"
    facts = "linear"

## With `ceil_mode`, the last window may hang over the end. The padding counts as zeros, unless
## `count_include_pad` is false.
fn avg_pool3d(
    x: [b c t h w],
    kernel_size: triple,
    stride: triple = kernel_size,
    padding: triple = 0,
    ceil_mode: flag = False,
    count_include_pad: bool = True,
) -> [b c min(t+2*padding[0]-kernel_size[0]+ceil_mode*(stride[0]-1), t+padding[0]-1)//stride[0]+1 min(h+2*padding[1]-kernel_size[1]+ceil_mode*(stride[1]-1), h+padding[1]-1)//stride[1]+1 min(w+2*padding[2]-kernel_size[2]+ceil_mode*(stride[2]-1), w+padding[2]-1)//stride[2]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[0] <= kernel_size[0],
    2 * padding[1] <= kernel_size[1],
    2 * padding[2] <= kernel_size[2],
    t >= 1,
    h >= 1,
    w >= 1,
    t >= kernel_size[0],
    h >= kernel_size[1],
    w >= kernel_size[2],
):
    torch = "kernels.precisely(F.avg_pool3d, {x}, {kernel_size}, stride={stride}, padding={padding}, ceil_mode={ceil_mode}, count_include_pad={count_include_pad})"
    kind = "filled"
    facts = "linear"

## The largest value of each of as many windows as `output_size` says.
fn adaptive_max_pool1d(
    x: [b c t], output_size: single
) -> [b c output_size[0]] where output_size >= 1, c >= 1, t >= 1:
    torch = "kernels.anywhere(F.adaptive_max_pool1d, {x}, {output_size})"
    kind = "select"

## The largest value of each of as many windows as `output_size` says.
fn adaptive_max_pool2d(
    x: [b c h w], output_size: pair
) -> [b c output_size[0] output_size[1]] where output_size >= 1, c >= 1, h >= 1, w >= 1:
    torch = "kernels.anywhere(F.adaptive_max_pool2d, {x}, {output_size})"
    kind = "select"

## The largest value of each of as many windows as `output_size` says.
fn adaptive_max_pool3d(
    x: [b c t h w], output_size: triple
) -> [b c output_size[0] output_size[1] output_size[2]] where (
    output_size >= 1, c >= 1, t >= 1, h >= 1, w >= 1
):
    torch = "kernels.anywhere(F.adaptive_max_pool3d, {x}, {output_size})"
    kind = "select"

## The mean of each of as many windows as `output_size` says.
fn adaptive_avg_pool1d(
    x: [b c t], output_size: single
) -> [b c output_size[0]] where output_size >= 1, c >= 1, t >= 1:
    torch = "kernels.anywhere(F.adaptive_avg_pool1d, {x}, {output_size})"
    kind = "blend"
    facts = "linear"

## The mean of each of as many windows as `output_size` says.
fn adaptive_avg_pool2d(
    x: [b c h w], output_size: pair
) -> [b c output_size[0] output_size[1]] where output_size >= 1, c >= 1, h >= 1, w >= 1:
    torch = "kernels.anywhere(F.adaptive_avg_pool2d, {x}, {output_size})"
    kind = "blend"
    facts = "linear"

## The mean of each of as many windows as `output_size` says.
fn adaptive_avg_pool3d(
    x: [b c t h w], output_size: triple
) -> [b c output_size[0] output_size[1] output_size[2]] where (
    output_size >= 1, c >= 1, t >= 1, h >= 1, w >= 1
):
    torch = "kernels.anywhere(F.adaptive_avg_pool3d, {x}, {output_size})"
    kind = "blend"
    facts = "linear"
