# Images

## The largest value in each window.
fn max_pool2d(x: [b c h w], kernel_size: pair, stride: pair = kernel_size, padding: pair = 0) -> [b c (h+2*padding[0]-kernel_size[0])//stride[0]+1 (w+2*padding[1]-kernel_size[1])//stride[1]+1] where kernel_size >= 1, stride >= 1, 2*padding[0] <= kernel_size[0], 2*padding[1] <= kernel_size[1], c >= 1, h >= 1, w >= 1, h+2*padding[0] >= kernel_size[0], w+2*padding[1] >= kernel_size[1]:
    torch = "F.max_pool2d({x}, {kernel_size}, stride={stride}, padding={padding})"
    kind = "select"
    lowers = True

## Enlarges images by a whole factor.
fn interpolate(x: [b c h w], scale_factor: dim, mode: str = "nearest") -> [b c scale_factor*h scale_factor*w] where scale_factor >= 1, c >= 1, h >= 1, w >= 1:
    torch = "F.interpolate({x}, scale_factor={scale_factor}, mode={mode})"
    mode = ("nearest", "bilinear", "bicubic")
