# Transposed convolution layers

const facts = ""

## The transpose of `Conv1d`, which enlarges sequences by its stride.
model ConvTranspose1d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: single,
    stride: single = 1,
    padding: single = 0,
    output_padding: single = 0,
    groups: dim = 1,
    bias: flag = True,
    dilation: single = 1,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
    output_padding[0] < max(stride[0], dilation[0]),
):
    const facts = "random"
    const torch = "nn.ConvTranspose1d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, bias={bias}, dilation={dilation})"
    param weight: [in_channels out_channels/groups kernel_size[0]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t]
    ) -> [b out_channels (t-1)*stride[0]-2*padding[0]+dilation[0]*(kernel_size[0]-1)+output_padding[0]+1] where (
        t >= 1,
        (t - 1) * stride[0]
        - 2 * padding[0]
        + dilation[0] * (kernel_size[0] - 1)
        + output_padding[0]
        + 1
        >= 1,
    ):
        lowers = True

## The transpose of `Conv2d`, which enlarges images by its stride.
model ConvTranspose2d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: pair,
    stride: pair = 1,
    padding: pair = 0,
    output_padding: pair = 0,
    groups: dim = 1,
    bias: flag = True,
    dilation: pair = 1,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
    output_padding[0] < max(stride[0], dilation[0]),
    output_padding[1] < max(stride[1], dilation[1]),
):
    const facts = "random"
    const torch = "nn.ConvTranspose2d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, bias={bias}, dilation={dilation})"
    param weight: [in_channels out_channels/groups kernel_size[0] kernel_size[1]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels h w]
    ) -> [b out_channels (h-1)*stride[0]-2*padding[0]+dilation[0]*(kernel_size[0]-1)+output_padding[0]+1 (w-1)*stride[1]-2*padding[1]+dilation[1]*(kernel_size[1]-1)+output_padding[1]+1] where (
        h >= 1,
        w >= 1,
        (h - 1) * stride[0]
        - 2 * padding[0]
        + dilation[0] * (kernel_size[0] - 1)
        + output_padding[0]
        + 1
        >= 1,
        (w - 1) * stride[1]
        - 2 * padding[1]
        + dilation[1] * (kernel_size[1] - 1)
        + output_padding[1]
        + 1
        >= 1,
    ):
        lowers = True

## The transpose of `Conv3d`, which enlarges volumes by its stride.
model ConvTranspose3d(
    in_channels: dim,
    out_channels: dim,
    kernel_size: triple,
    stride: triple = 1,
    padding: triple = 0,
    output_padding: triple = 0,
    groups: dim = 1,
    bias: flag = True,
    dilation: triple = 1,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
    output_padding[0] < max(stride[0], dilation[0]),
    output_padding[1] < max(stride[1], dilation[1]),
    output_padding[2] < max(stride[2], dilation[2]),
):
    const facts = "random"
    const torch = "nn.ConvTranspose3d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, bias={bias}, dilation={dilation})"
    param weight: [in_channels out_channels/groups kernel_size[0] kernel_size[1] kernel_size[2]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels t h w]
    ) -> [b out_channels (t-1)*stride[0]-2*padding[0]+dilation[0]*(kernel_size[0]-1)+output_padding[0]+1 (h-1)*stride[1]-2*padding[1]+dilation[1]*(kernel_size[1]-1)+output_padding[1]+1 (w-1)*stride[2]-2*padding[2]+dilation[2]*(kernel_size[2]-1)+output_padding[2]+1] where (
        t >= 1,
        h >= 1,
        w >= 1,
        (t - 1) * stride[0]
        - 2 * padding[0]
        + dilation[0] * (kernel_size[0] - 1)
        + output_padding[0]
        + 1
        >= 1,
        (h - 1) * stride[1]
        - 2 * padding[1]
        + dilation[1] * (kernel_size[1] - 1)
        + output_padding[1]
        + 1
        >= 1,
        (w - 1) * stride[2]
        - 2 * padding[2]
        + dilation[2] * (kernel_size[2] - 1)
        + output_padding[2]
        + 1
        >= 1,
    ):
        lowers = True
