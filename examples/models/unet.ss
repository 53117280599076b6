# A U-Net with one level for each of its widths, for images of any height and width.

model DoubleConv(In: dim, Out: dim):
    layer steps = Chain(
        Conv2d(In, Out, 3, padding=1, bias=False),
        BatchNorm2d(Out),
        relu,
        Conv2d(Out, Out, 3, padding=1, bias=False),
        BatchNorm2d(Out),
        relu,
    )

    fn forward(x: [b In h w]) -> [b Out h w]:
        return steps(x)

## Works at half the resolution, and joins the result to its own input.
model Detour(Widths: dims) where len(Widths) >= 2:
    dim Outer = Widths[0]
    dim Inner = Widths[1]
    layer inner = Level(Outer, Widths[1:])
    layer up = DoubleConv(Outer + Inner, Outer)

    fn forward(x: [b Outer h w]) -> [b Outer h w]:
        coarse = x |> max_pool2d(2) |> inner |> resize(h, w)
        return concat(x, coarse, over=Outer) |> up

model Level(In: dim, Widths: dims) where len(Widths) >= 1:
    dim Out = Widths[0]
    layer down = DoubleConv(In, Out)
    layer below: fn([b Out h w]) -> [b Out h w] = Detour(Widths) if len(Widths) > 1 else Identity()

    fn forward(x: [b In h w]) -> [b Out h w]:
        return x |> down |> below

## Scores the classes of each pixel.
model UNet(
    Channels: dim = 3, Widths: dims = [64, 128, 256, 512], Classes: dim = 2
) where len(Widths) >= 1:
    layer levels = Level(Channels, Widths)
    layer head = Conv2d(Widths[0], Classes, 1)

    fn forward(images: [b Channels h w]) -> [b Classes h w] Logit over Classes:
        return images |> levels |> head
