# Normalising layers

const facts = ""

## Normalises each channel of vectors or sequences by the statistics of the batch.
model BatchNorm1d(
    num_features: dim, eps: float = 1e-5, momentum: float = 0.1, affine: flag = True
) where num_features >= 1:
    const torch = "nn.BatchNorm1d({num_features}, eps={eps}, momentum={momentum}, affine={affine})"
    const ranges = "0 < eps"
    param weight: [num_features] = affine
    param bias: [num_features] = affine
    state running_mean: [num_features] = 1
    state running_var: [num_features] NonNeg = 1
    state num_batches_tracked: [] i64 = 1

    fn forward(x: [b num_features]) -> [b num_features]:
        training = b >= 2
        facts = "mixes num_features, batch statistics"

    fn forward(x: [b num_features t]) -> [b num_features t]:
        training = b * t >= 2
        facts = "mixes num_features t, batch statistics"

## Normalises each channel of images by the statistics of the batch.
model BatchNorm2d(
    num_features: dim, eps: float = 1e-5, momentum: float = 0.1, affine: flag = True
) where num_features >= 1:
    const torch = "nn.BatchNorm2d({num_features}, eps={eps}, momentum={momentum}, affine={affine})"
    const ranges = "0 < eps"
    param weight: [num_features] = affine
    param bias: [num_features] = affine
    state running_mean: [num_features] = 1
    state running_var: [num_features] NonNeg = 1
    state num_batches_tracked: [] i64 = 1

    fn forward(x: [b num_features h w]) -> [b num_features h w]:
        training = b * h * w >= 2
        facts = "mixes num_features h w, batch statistics"

## Normalises each channel of volumes by the statistics of the batch.
model BatchNorm3d(
    num_features: dim, eps: float = 1e-5, momentum: float = 0.1, affine: flag = True
) where num_features >= 1:
    const torch = "nn.BatchNorm3d({num_features}, eps={eps}, momentum={momentum}, affine={affine})"
    const ranges = "0 < eps"
    param weight: [num_features] = affine
    param bias: [num_features] = affine
    state running_mean: [num_features] = 1
    state running_var: [num_features] NonNeg = 1
    state num_batches_tracked: [] i64 = 1

    fn forward(x: [b num_features t h w]) -> [b num_features t h w]:
        training = b * t * h * w >= 2
        facts = "mixes num_features t h w, batch statistics"

## Normalises each channel of each of a batch of sequences on its own.
model InstanceNorm1d(
    num_features: dim, eps: float = 1e-5, affine: flag = False
) where num_features >= 1:
    const torch = "nn.InstanceNorm1d({num_features}, eps={eps}, affine={affine})"
    param weight: [num_features] = affine
    param bias: [num_features] = affine

    fn forward(x: [b num_features t]) -> [b num_features t] where b >= 1, t >= 2:
        facts = "mixes num_features t"

## Normalises each channel of each of a batch of images on its own.
model InstanceNorm2d(
    num_features: dim, eps: float = 1e-5, affine: flag = False
) where num_features >= 1:
    const torch = "nn.InstanceNorm2d({num_features}, eps={eps}, affine={affine})"
    param weight: [num_features] = affine
    param bias: [num_features] = affine

    fn forward(x: [b num_features h w]) -> [b num_features h w] where b >= 1, h * w >= 2:
        facts = "mixes num_features h w"

## Normalises each channel of each of a batch of volumes on its own.
model InstanceNorm3d(
    num_features: dim, eps: float = 1e-5, affine: flag = False
) where num_features >= 1:
    const torch = "nn.InstanceNorm3d({num_features}, eps={eps}, affine={affine})"
    param weight: [num_features] = affine
    param bias: [num_features] = affine

    fn forward(x: [b num_features t h w]) -> [b num_features t h w] where b >= 1, t * h * w >= 2:
        facts = "mixes num_features t h w"

## Normalises the last axis to mean 0 and variance 1, and then scales and shifts it.
model LayerNorm(
    normalized_shape: dim, eps: float = 1e-5, elementwise_affine: flag = True, bias: flag = True
):
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape] = elementwise_affine
    param bias: [normalized_shape] = elementwise_affine * bias

    fn forward(x: [..b normalized_shape]) -> [..b normalized_shape]:
        facts = "mixes normalized_shape"

## The same, with the one size in a list.
model LayerNorm(
    normalized_shape: single, eps: float = 1e-5, elementwise_affine: flag = True, bias: flag = True
):
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape[0]] = elementwise_affine
    param bias: [normalized_shape[0]] = elementwise_affine * bias

    fn forward(x: [..b normalized_shape[0]]) -> [..b normalized_shape[0]]:
        facts = "mixes normalized_shape"

## The same, over the last two axes.
model LayerNorm(
    normalized_shape: pair, eps: float = 1e-5, elementwise_affine: flag = True, bias: flag = True
):
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape[0] normalized_shape[1]] = elementwise_affine
    param bias: [normalized_shape[0] normalized_shape[1]] = elementwise_affine * bias

    fn forward(
        x: [..b normalized_shape[0] normalized_shape[1]]
    ) -> [..b normalized_shape[0] normalized_shape[1]]:
        facts = "mixes normalized_shape"

## The same, over the last three axes.
model LayerNorm(
    normalized_shape: triple, eps: float = 1e-5, elementwise_affine: flag = True, bias: flag = True
):
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape[0] normalized_shape[1] normalized_shape[2]] = elementwise_affine
    param bias: [normalized_shape[0] normalized_shape[1] normalized_shape[2]] = elementwise_affine * bias

    fn forward(
        x: [..b normalized_shape[0] normalized_shape[1] normalized_shape[2]]
    ) -> [..b normalized_shape[0] normalized_shape[1] normalized_shape[2]]:
        facts = "mixes normalized_shape"

## Divides the last axis by its root mean square, and then scales it. Unless given, `eps` is the
## precision of f32, or for f64 its own.
model RMSNorm(normalized_shape: dim, eps: float | None = None, elementwise_affine: flag = True):
    const torch = "nn.RMSNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine})"
    param weight: [normalized_shape] = elementwise_affine

    fn forward(x: [..b normalized_shape]) -> [..b normalized_shape]:
        facts = "mixes normalized_shape"

## The same, with the one size in a list.
model RMSNorm(normalized_shape: single, eps: float | None = None, elementwise_affine: flag = True):
    const torch = "nn.RMSNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine})"
    param weight: [normalized_shape[0]] = elementwise_affine

    fn forward(x: [..b normalized_shape[0]]) -> [..b normalized_shape[0]]:
        facts = "mixes normalized_shape"

## The same, over the last two axes.
model RMSNorm(normalized_shape: pair, eps: float | None = None, elementwise_affine: flag = True):
    const torch = "nn.RMSNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine})"
    param weight: [normalized_shape[0] normalized_shape[1]] = elementwise_affine

    fn forward(
        x: [..b normalized_shape[0] normalized_shape[1]]
    ) -> [..b normalized_shape[0] normalized_shape[1]]:
        facts = "mixes normalized_shape"

## The same, over the last three axes.
model RMSNorm(normalized_shape: triple, eps: float | None = None, elementwise_affine: flag = True):
    const torch = "nn.RMSNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine})"
    param weight: [normalized_shape[0] normalized_shape[1] normalized_shape[2]] = elementwise_affine

    fn forward(
        x: [..b normalized_shape[0] normalized_shape[1] normalized_shape[2]]
    ) -> [..b normalized_shape[0] normalized_shape[1] normalized_shape[2]]:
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
