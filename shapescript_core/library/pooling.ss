# Pooling

const facts = ""

## The largest value in each window.
fn max_poolNd(
    x: [b c AXIS],
    kernel_size: per_axis,
    stride: per_axis = kernel_size,
    padding: per_axis = 0,
    dilation: per_axis = 1,
) -> [b c (AXIS+2*padding[AXIS]-dilation[AXIS]*(kernel_size[AXIS]-1)-1)//stride[AXIS]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[AXIS] <= kernel_size[AXIS],
    dilation >= 1,
    AXIS >= 1,
    AXIS + 2 * padding[AXIS] > dilation[AXIS] * (kernel_size[AXIS] - 1),
):
    torch = "F.max_poolNd({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation})"
    kind = "select"

## With `ceil_mode`, the last window may hang over the end.
fn max_poolNd(
    x: [b c AXIS],
    kernel_size: per_axis,
    stride: per_axis = kernel_size,
    padding: per_axis = 0,
    dilation: per_axis = 1,
    ceil_mode: flag,
) -> [b c min(AXIS+2*padding[AXIS]-dilation[AXIS]*(kernel_size[AXIS]-1)-1+ceil_mode*(stride[AXIS]-1), AXIS+padding[AXIS]-1)//stride[AXIS]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[AXIS] <= kernel_size[AXIS],
    dilation >= 1,
    AXIS >= 1,
    AXIS + 2 * padding[AXIS] + ceil_mode * (stride[AXIS] - 1)
    > dilation[AXIS] * (kernel_size[AXIS] - 1),
):
    torch = "F.max_poolNd({x}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, ceil_mode={ceil_mode})"
    kind = "select"

## The mean of each window. The padding counts as zeros.
fn avg_poolNd(
    x: [b c AXIS],
    kernel_size: per_axis,
    stride: per_axis = kernel_size,
    padding: per_axis = 0,
) -> [b c (AXIS+2*padding[AXIS]-kernel_size[AXIS])//stride[AXIS]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[AXIS] <= kernel_size[AXIS],
    AXIS >= 1,
    AXIS + 2 * padding[AXIS] >= kernel_size[AXIS],  # if not 3d
    AXIS >= kernel_size[AXIS],  # if 3d
):
    torch = "F.avg_poolNd({x}, {kernel_size}, stride={stride}, padding={padding})"  # if not 3d
    torch = "kernels.precisely(F.avg_poolNd, {x}, {kernel_size}, stride={stride}, padding={padding})"  # if 3d
    kind = "filled"
    facts = "linear"

## With `ceil_mode`, the last window may hang over the end. The padding counts as zeros, unless
## `count_include_pad` is false.
fn avg_poolNd(
    x: [b c AXIS],
    kernel_size: per_axis,
    stride: per_axis = kernel_size,
    padding: per_axis = 0,
    ceil_mode: flag = False,
    count_include_pad: bool = True,
) -> [b c min(AXIS+2*padding[AXIS]-kernel_size[AXIS]+ceil_mode*(stride[AXIS]-1), AXIS+padding[AXIS]-1)//stride[AXIS]+1] where (
    kernel_size >= 1,
    stride >= 1,
    c >= 1,
    2 * padding[AXIS] <= kernel_size[AXIS],
    AXIS >= 1,
    AXIS + 2 * padding[AXIS] + ceil_mode * (stride[AXIS] - 1) >= kernel_size[AXIS],  # if not 3d
    AXIS >= kernel_size[AXIS],  # if 3d
):
    torch = "F.avg_poolNd({x}, {kernel_size}, stride={stride}, padding={padding}, ceil_mode={ceil_mode}, count_include_pad={count_include_pad})"  # if not 3d
    torch = "kernels.precisely(F.avg_poolNd, {x}, {kernel_size}, stride={stride}, padding={padding}, ceil_mode={ceil_mode}, count_include_pad={count_include_pad})"  # if 3d
    kind = "filled"
    facts = "linear"

## The largest value of each of as many windows as `output_size` says.
fn adaptive_max_poolNd(
    x: [b c AXIS], output_size: per_axis
) -> [b c output_size[AXIS]] where output_size >= 1, c >= 1, AXIS >= 1:
    torch = "kernels.anywhere(F.adaptive_max_poolNd, {x}, {output_size})"
    kind = "select"

## The mean of each of as many windows as `output_size` says.
fn adaptive_avg_poolNd(
    x: [b c AXIS], output_size: per_axis
) -> [b c output_size[AXIS]] where output_size >= 1, c >= 1, AXIS >= 1:
    torch = "kernels.anywhere(F.adaptive_avg_poolNd, {x}, {output_size})"
    kind = "blend"
    facts = "linear"
