# Convolution layers

const facts = ""

## A convolution over sequences, images or volumes.  # if zeros and not same
## With a mirror image as padding, which must be shorter than the input.  # if reflect and not same
## With the other end as padding, which must be no longer than the input.  # if circular and not same
## With `padding="same"`, the sizes stay as they are. `"valid"` is `padding=0`, at any stride.  # if zeros and same
## With `padding="same"`, and a mirror image as padding.  # if reflect and same
## With `padding="same"`, and the other end as padding.  # if circular and same
model ConvNd(
    in_channels: dim,
    out_channels: dim,
    kernel_size: per_axis,
    stride: per_axis = 1,
    padding: per_axis = 0,  # if not same
    padding: str,  # if same
    dilation: per_axis = 1,
    groups: dim = 1,
    bias: flag = True,
    padding_mode: str = "zeros",  # if zeros
    padding_mode: str,  # if not zeros
) where (
    kernel_size >= 1,
    stride >= 1,  # if not same
    stride == 1,  # if same
    dilation >= 1,
    groups >= 1,
    in_channels >= 1,
    out_channels >= 1,
    in_channels % groups == 0,
    out_channels % groups == 0,
):
    const forms = "zeros, reflect, circular, same zeros, same reflect, same circular"
    const facts = "random"
    const torch = "nn.ConvNd({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias}, padding_mode={padding_mode})"
    const padding_mode = "zeros replicate"  # if zeros
    const padding_mode = "reflect"  # if reflect
    const padding_mode = "circular"  # if circular
    const padding = "same valid"  # if same
    const rule = "named_padding"  # if same
    param weight: [out_channels in_channels/groups kernel_size[AXIS]] = 1
    param bias: [out_channels] = bias

    fn forward(  # if not same
        x: [b in_channels AXIS]
    ) -> [b out_channels (AXIS+2*padding[AXIS]-dilation[AXIS]*(kernel_size[AXIS]-1)-1)//stride[AXIS]+1] where (
        AXIS >= 1,
        AXIS + 2 * padding[AXIS] > dilation[AXIS] * (kernel_size[AXIS] - 1),
        AXIS > padding[AXIS],  # if reflect
        AXIS >= padding[AXIS],  # if circular
    ):
        lowers = True

    fn forward(  # if same
        x: [b in_channels AXIS]
    ) -> [b out_channels AXIS] where (
        AXIS >= 1,  # if not reflect
        AXIS > (dilation[AXIS] * (kernel_size[AXIS] - 1) + 1) // 2,  # if reflect
        AXIS >= (dilation[AXIS] * (kernel_size[AXIS] - 1) + 1) // 2,  # if circular
    ):
        lowers = True
        facts = "mixes AXIS"
