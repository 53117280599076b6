# Normalising layers

const facts = ""

## Normalises each channel of vectors or sequences by the statistics of the batch.  # if 1d
## Normalises each channel of sequences, images or volumes by the statistics of the batch.  # if not 1d
model BatchNormNd(
    num_features: dim, eps: float = 1e-5, momentum: float = 0.1, affine: flag = True
) where num_features >= 1:
    const torch = "nn.BatchNormNd({num_features}, eps={eps}, momentum={momentum}, affine={affine})"
    const ranges = "0 < eps"
    param weight: [num_features] = affine
    param bias: [num_features] = affine
    state running_mean: [num_features] = 1
    state running_var: [num_features] NonNeg = 1
    state num_batches_tracked: [] i64 = 1

    fn forward(x: [b num_features]) -> [b num_features]:  # if 1d
        training = b >= 2
        facts = "mixes num_features, batch statistics"

    fn forward(x: [b num_features AXIS]) -> [b num_features AXIS]:
        training = b * POSITIONS >= 2
        facts = "mixes num_features AXIS, batch statistics"

## Normalises each channel of each of a batch of sequences, images or volumes on its own.
model InstanceNormNd(
    num_features: dim, eps: float = 1e-5, affine: flag = False
) where num_features >= 1:
    const torch = "nn.InstanceNormNd({num_features}, eps={eps}, affine={affine})"
    param weight: [num_features] = affine
    param bias: [num_features] = affine

    fn forward(x: [b num_features AXIS]) -> [b num_features AXIS] where b >= 1, POSITIONS >= 2:
        facts = "mixes num_features AXIS"

## Normalises the last axis to mean 0 and variance 1, and then scales and shifts it.
model LayerNorm(
    normalized_shape: dim, eps: float = 1e-5, elementwise_affine: flag = True, bias: flag = True
):
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape] = elementwise_affine
    param bias: [normalized_shape] = elementwise_affine * bias

    fn forward(x: [..b normalized_shape]) -> [..b normalized_shape]:
        facts = "mixes normalized_shape"

## The same, with the one size in a list.  # if 1d
## The same, over the last two axes.  # if 2d
## The same, over the last three axes.  # if 3d
model LayerNorm(
    normalized_shape: per_axis,
    eps: float = 1e-5,
    elementwise_affine: flag = True,
    bias: flag = True,
):
    const forms = "1d, 2d, 3d"
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape[AXIS]] = elementwise_affine
    param bias: [normalized_shape[AXIS]] = elementwise_affine * bias

    fn forward(x: [..b normalized_shape[AXIS]]) -> [..b normalized_shape[AXIS]]:
        facts = "mixes normalized_shape"

## Divides the last axis by its root mean square, and then scales it. Unless given, `eps` is the
## precision of f32, or for f64 its own.
model RMSNorm(normalized_shape: dim, eps: float | None = None, elementwise_affine: flag = True):
    const torch = "nn.RMSNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine})"
    param weight: [normalized_shape] = elementwise_affine

    fn forward(x: [..b normalized_shape]) -> [..b normalized_shape]:
        facts = "mixes normalized_shape"

## The same, with the one size in a list.  # if 1d
## The same, over the last two axes.  # if 2d
## The same, over the last three axes.  # if 3d
model RMSNorm(
    normalized_shape: per_axis, eps: float | None = None, elementwise_affine: flag = True
):
    const forms = "1d, 2d, 3d"
    const torch = "nn.RMSNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine})"
    param weight: [normalized_shape[AXIS]] = elementwise_affine

    fn forward(x: [..b normalized_shape[AXIS]]) -> [..b normalized_shape[AXIS]]:
        facts = "mixes normalized_shape"

## Normalises each of `num_groups` groups of channels, and then scales and shifts each channel.
model GroupNorm(
    num_groups: dim, num_channels: dim, eps: float = 1e-5, affine: flag = True
) where num_groups >= 1, num_channels >= 1, num_channels % num_groups == 0:
    const torch = "nn.GroupNorm({num_groups}, {num_channels}, eps={eps}, affine={affine})"
    param weight: [num_channels] = affine
    param bias: [num_channels] = affine

    fn forward(x: [b num_channels ..s]) -> [b num_channels ..s]:
        rule = "group_norm"
        facts = "mixes num_channels s"
