# Transposed convolution layers

const facts = ""

## The transpose of `ConvNd`, which enlarges sequences, images or volumes by its stride.
model ConvTransposeNd(
    in_channels: dim,
    out_channels: dim,
    kernel_size: per_axis,
    stride: per_axis = 1,
    padding: per_axis = 0,
    output_padding: per_axis = 0,
    groups: dim = 1,
    bias: flag = True,
    dilation: per_axis = 1,
) where (
    kernel_size >= 1,
    stride >= 1,
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
    output_padding[AXIS] < max(stride[AXIS], dilation[AXIS]),
):
    const facts = "random"
    const torch = "nn.ConvTransposeNd({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, output_padding={output_padding}, groups={groups}, bias={bias}, dilation={dilation})"
    param weight: [in_channels out_channels/groups kernel_size[AXIS]] = 1
    param bias: [out_channels] = bias

    fn forward(
        x: [b in_channels AXIS]
    ) -> [b out_channels (AXIS-1)*stride[AXIS]-2*padding[AXIS]+dilation[AXIS]*(kernel_size[AXIS]-1)+output_padding[AXIS]+1] where (
        AXIS >= 1,
        (AXIS - 1) * stride[AXIS]
        - 2 * padding[AXIS]
        + dilation[AXIS] * (kernel_size[AXIS] - 1)
        + output_padding[AXIS]
        + 1
        >= 1,
    ):
        lowers = True
