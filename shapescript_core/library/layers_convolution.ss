# Convolution layers

const facts = ""

## A convolution over sequences.
model Conv1d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: single,
    stride: single = 1,
    padding: single = 0,
    dilation: single = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv1d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"
    param weight: [out_channels in_channels/groups kernel_size[0]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t]
    ) -> [b out_channels (t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1] where (
        t >= 1, t + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1)
    ):
        lowers = True

## With a mirror image or the other end as padding, which must be shorter than the input.
model Conv1d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: single,
    stride: single = 1,
    padding: single = 0,
    dilation: single = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv1d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "reflect circular"
    param weight: [out_channels in_channels/groups kernel_size[0]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t]
    ) -> [b out_channels (t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1] where (
        t >= 1, t + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1), t > padding[0]
    ):
        lowers = True

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
model Conv1d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: single,
    stride: single = 1,
    padding: str,
    dilation: single = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",
) where (
    kernel_size >= 1,
    stride == 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv1d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"
    const padding = "same valid"
    const rule = "named_padding"
    param weight: [out_channels in_channels/groups kernel_size[0]] = 1
    param bias: [out_channels] = bias

    fn forward(x: [b in_channels t]) -> [b out_channels t] where t >= 1:
        lowers = True
        facts = "mixes t"

## With `padding="same"`, and a mirror image or the other end as padding.
model Conv1d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: single,
    stride: single = 1,
    padding: str,
    dilation: single = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str,
) where (
    kernel_size >= 1,
    stride == 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv1d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "reflect circular"
    const padding = "same valid"
    const rule = "named_padding"
    param weight: [out_channels in_channels/groups kernel_size[0]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t]
    ) -> [b out_channels t] where t > (dilation[0] * (kernel_size[0] - 1) + 1) // 2:
        lowers = True
        facts = "mixes t"

## A convolution over images.
model Conv2d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: pair,
    stride: pair = 1,
    padding: pair = 0,
    dilation: pair = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv2d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels h w]
    ) -> [b out_channels (h+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (w+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1] where (
        h >= 1,
        w >= 1,
        h + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
        w + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
    ):
        lowers = True

## With a mirror image or the other end as padding, which must be shorter than the input.
model Conv2d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: pair,
    stride: pair = 1,
    padding: pair = 0,
    dilation: pair = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv2d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "reflect circular"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels h w]
    ) -> [b out_channels (h+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (w+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1] where (
        h >= 1,
        w >= 1,
        h + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
        w + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
        h > padding[0],
        w > padding[1],
    ):
        lowers = True

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
model Conv2d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: pair,
    stride: pair = 1,
    padding: str,
    dilation: pair = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",
) where (
    kernel_size >= 1,
    stride == 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv2d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"
    const padding = "same valid"
    const rule = "named_padding"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1]] = 1
    param bias: [out_channels] = bias

    fn forward(x: [b in_channels h w]) -> [b out_channels h w] where h >= 1, w >= 1:
        lowers = True
        facts = "mixes h w"

## With `padding="same"`, and a mirror image or the other end as padding.
model Conv2d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: pair,
    stride: pair = 1,
    padding: str,
    dilation: pair = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str,
) where (
    kernel_size >= 1,
    stride == 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv2d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "reflect circular"
    const padding = "same valid"
    const rule = "named_padding"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels h w]
    ) -> [b out_channels h w] where h > (dilation[0] * (kernel_size[0] - 1) + 1) // 2, w > (
        dilation[1] * (kernel_size[1] - 1) + 1
    ) // 2:
        lowers = True
        facts = "mixes h w"

## A convolution over volumes.
model Conv3d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: triple,
    stride: triple = 1,
    padding: triple = 0,
    dilation: triple = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv3d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1] kernel_size[2]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t h w]
    ) -> [b out_channels (t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (h+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1 (w+2*padding[2]-dilation[2]*(kernel_size[2]-1)-1)//stride[2]+1] where (
        t >= 1,
        h >= 1,
        w >= 1,
        t + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
        h + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
        w + 2 * padding[2] > dilation[2] * (kernel_size[2] - 1),
    ):
        lowers = True

## With a mirror image or the other end as padding, which must be shorter than the input.
model Conv3d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: triple,
    stride: triple = 1,
    padding: triple = 0,
    dilation: triple = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv3d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "reflect circular"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1] kernel_size[2]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t h w]
    ) -> [b out_channels (t+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (h+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1 (w+2*padding[2]-dilation[2]*(kernel_size[2]-1)-1)//stride[2]+1] where (
        t >= 1,
        h >= 1,
        w >= 1,
        t + 2 * padding[0] > dilation[0] * (kernel_size[0] - 1),
        h + 2 * padding[1] > dilation[1] * (kernel_size[1] - 1),
        w + 2 * padding[2] > dilation[2] * (kernel_size[2] - 1),
        t > padding[0],
        h > padding[1],
        w > padding[2],
    ):
        lowers = True

## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.
model Conv3d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: triple,
    stride: triple = 1,
    padding: str,
    dilation: triple = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",
) where (
    kernel_size >= 1,
    stride == 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv3d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"
    const padding = "same valid"
    const rule = "named_padding"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1] kernel_size[2]] = 1
    param bias: [out_channels] = bias

    fn forward(x: [b in_channels t h w]) -> [b out_channels t h w] where t >= 1, h >= 1, w >= 1:
        lowers = True
        facts = "mixes t h w"

## With `padding="same"`, and a mirror image or the other end as padding.
model Conv3d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: triple,
    stride: triple = 1,
    padding: str,
    dilation: triple = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str,
) where (
    kernel_size >= 1,
    stride == 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const facts = "random"
    const torch = "nn.Conv3d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "reflect circular"
    const padding = "same valid"
    const rule = "named_padding"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1] kernel_size[2]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t h w]
    ) -> [b out_channels t h w] where t > (dilation[0] * (kernel_size[0] - 1) + 1) // 2, h > (
        dilation[1] * (kernel_size[1] - 1) + 1
    ) // 2, w > (dilation[2] * (kernel_size[2] - 1) + 1) // 2:
        lowers = True
        facts = "mixes t h w"
