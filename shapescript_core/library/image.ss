# Resampling images

const facts = ""

## Images at a new height and width.
fn resize(
    x: [b c h w],
    height: dim,
    width: dim,
    mode: str = "bilinear",
    align_corners: bool = False,
    antialias: bool = False,
) -> [b c height width] where c >= 1, h >= 1, w >= 1, height >= 1, width >= 1:
    torch = "F.interpolate({x}, ({height}, {width}), None, {mode}, align_corners={align_corners})"
    antialiased = "kernels.precisely(F.interpolate, {x}, ({height}, {width}), None, {mode}, align_corners={align_corners}, antialias={antialias})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
    kind = "blend"
    facts = "linear"

## Resamples images to a new size.
fn interpolate(
    x: [b c h w],
    size: pair,
    mode: str = "nearest",
    align_corners: bool = False,
    antialias: bool = False,
) -> [b c size[0] size[1]] where size >= 1, c >= 1, h >= 1, w >= 1:
    torch = "F.interpolate({x}, size={size}, mode={mode}, align_corners={align_corners})"
    antialiased = "kernels.precisely(F.interpolate, {x}, size={size}, mode={mode}, align_corners={align_corners}, antialias={antialias})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
    kind = "blend"
    facts = "linear"

## Enlarges images by a whole factor.
fn interpolate(
    x: [b c h w],
    scale_factor: pair,
    mode: str = "nearest",
    align_corners: bool = False,
    antialias: bool = False,
) -> [b c h*scale_factor[0] w*scale_factor[1]] where scale_factor >= 1, c >= 1, h >= 1, w >= 1:
    torch = "F.interpolate({x}, scale_factor={scale_factor}, mode={mode}, align_corners={align_corners})"
    antialiased = "kernels.precisely(F.interpolate, {x}, scale_factor={scale_factor}, mode={mode}, align_corners={align_corners}, antialias={antialias})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
    kind = "blend"
    facts = "linear"

## Scales images by a constant such as 0.5 or 2.0. The sizes round down.
fn interpolate(
    x: [b c h w],
    scale_factor: float,
    mode: str = "nearest",
    align_corners: bool = False,
    antialias: bool = False,
) -> [b c ?height ?width] where c >= 1, h >= 1, w >= 1:
    torch = "F.interpolate({x}, scale_factor={scale_factor}, mode={mode}, align_corners={align_corners})"
    antialiased = "kernels.precisely(F.interpolate, {x}, scale_factor={scale_factor}, mode={mode}, align_corners={align_corners}, antialias={antialias})"
    rule = "rescale"
    mode = ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
    kind = "blend"
    facts = "linear"

## Resamples sequences to a new size.
fn interpolate(
    x: [b c t], size: single, mode: str = "nearest", align_corners: bool = False
) -> [b c size[0]] where size >= 1, c >= 1, t >= 1:
    torch = "F.interpolate({x}, size={size}, mode={mode}, align_corners={align_corners})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "linear", "area")
    kind = "blend"
    facts = "linear"

## Enlarges sequences by a whole factor.
fn interpolate(
    x: [b c t], scale_factor: single, mode: str = "nearest", align_corners: bool = False
) -> [b c t*scale_factor[0]] where scale_factor >= 1, c >= 1, t >= 1:
    torch = "F.interpolate({x}, scale_factor={scale_factor}, mode={mode}, align_corners={align_corners})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "linear", "area")
    kind = "blend"
    facts = "linear"

## Resamples volumes to a new size.
fn interpolate(
    x: [b c t h w], size: triple, mode: str = "nearest", align_corners: bool = False
) -> [b c size[0] size[1] size[2]] where size >= 1, c >= 1, t >= 1, h >= 1, w >= 1:
    torch = "F.interpolate({x}, size={size}, mode={mode}, align_corners={align_corners})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "trilinear", "area")
    kind = "blend"
    facts = "linear"

## Enlarges volumes by a whole factor.
fn interpolate(
    x: [b c t h w], scale_factor: triple, mode: str = "nearest", align_corners: bool = False
) -> [b c t*scale_factor[0] h*scale_factor[1] w*scale_factor[2]] where (
    scale_factor >= 1, c >= 1, t >= 1, h >= 1, w >= 1
):
    torch = "F.interpolate({x}, scale_factor={scale_factor}, mode={mode}, align_corners={align_corners})"
    rule = "resample"
    mode = ("nearest", "nearest-exact", "trilinear", "area")
    kind = "blend"
    facts = "linear"

## Spreads groups of `factor*factor` channels over squares of pixels.
fn pixel_shuffle(
    x: [..b c h w], factor: dim
) -> [..b c/(factor*factor) h*factor w*factor] where factor >= 1, c % (factor * factor) == 0:
    torch = "F.pixel_shuffle({x}, {factor})"
    kind = "select"
    nonempty = "x"
    facts = "linear"

## Gathers squares of pixels into channels: the inverse of `pixel_shuffle`.
fn pixel_unshuffle(
    x: [..b c h w], factor: dim
) -> [..b c*factor*factor h/factor w/factor] where factor >= 1, h % factor == 0, w % factor == 0:
    torch = "F.pixel_unshuffle({x}, {factor})"
    kind = "select"
    nonempty = "x"
    facts = "linear"

## Interleaves `groups` groups of channels.
fn channel_shuffle(x: [b c h w], groups: dim) -> [b c h w] where groups >= 1, c % groups == 0:
    torch = "F.channel_shuffle({x}, {groups})"
    kind = "select"
    facts = "mixes c, linear"

## Each window of an image as a column.
fn unfold(
    x: [b c h w], kernel_size: pair, dilation: pair = 1, padding: pair = 0, stride: pair = 1
) -> [b c*kernel_size[0]*kernel_size[1] ((h+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1)*((w+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1)] where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    c >= 1,
    h >= 1,
    w >= 1,
    h + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
    w + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
):
    torch = "F.unfold({x}, {kernel_size}, dilation={dilation}, padding={padding}, stride={stride})"
    kind = "filled"
    facts = "linear"

## Adds columns back into an image, where `unfold` would take them from.
fn fold(
    x: [b c n],
    output_size: pair,
    kernel_size: pair,
    dilation: pair = 1,
    padding: pair = 0,
    stride: pair = 1,
) -> [b c/(kernel_size[0]*kernel_size[1]) output_size[0] output_size[1]] where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    output_size >= 1,
    c >= 1,
    c % (kernel_size[0] * kernel_size[1]) == 0,
    output_size[0] + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
    output_size[1] + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
    n
    == ((output_size[0] + 2 * padding[0] - dilation[0] * (kernel_size[0] - 1) - 1) // stride[0] + 1)
    * ((output_size[1] + 2 * padding[1] - dilation[1] * (kernel_size[1] - 1) - 1) // stride[1] + 1),
):
    torch = "F.fold({x}, {output_size}, {kernel_size}, dilation={dilation}, padding={padding}, stride={stride})"
    kind = "fade"
    facts = "linear"

## Reads images at the points `(x, y)` of `grid`, where -1 and 1 are the edges.
fn grid_sample(
    x: [b c h w],
    grid: [b height width 2],
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
) -> [b c height width] where h >= 1, w >= 1:
    torch = "kernels.precisely(F.grid_sample, {x}, {grid}, {mode}, {padding_mode}, {align_corners})"
    mode = ("bilinear", "nearest", "bicubic")
    padding_mode = ("zeros", "border", "reflection")

## The grid for `grid_sample` that applies the affine maps `theta`.
fn affine_grid(
    theta: [b 2 3], height: dim, width: dim, align_corners: bool = False
) -> [b height width 2] where b >= 1, height >= 1, width >= 1:
    torch = "kernels.precisely(F.affine_grid, {theta}, [{b}, 1, {height}, {width}], {align_corners})"
    facts = "linear"

## Turns the last two axes a quarter of a turn, anticlockwise.
fn rot90(x: [..s h w] Any) -> [..s w h] Any:
    torch = "torch.rot90({x}, 1, (-2, -1))"
    kind = "select"
    facts = "mixes w, linear"
