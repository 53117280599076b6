# Layers

## An affine map of the last axis.
model Linear(in_features: dim, out_features: dim, bias: flag = True):
    const torch = "nn.Linear({in_features}, {out_features}, bias={bias})"
    param weight: [out_features in_features] = 1
    param bias: [out_features] = bias

    fn forward(x: [..b in_features]) -> [..b out_features]:
        lowers = True

## A table with one vector for each index.
model Embedding(num_embeddings: dim, embedding_dim: dim):
    const torch = "nn.Embedding({num_embeddings}, {embedding_dim})"
    param weight: [num_embeddings embedding_dim] = 1

    fn forward(i: [..b] Index[num_embeddings]) -> [..b embedding_dim]:
        pass

## A convolution over images.
model Conv2d(in_channels: dim, out_channels: dim, kernel_size: pair, stride: pair = 1, padding: pair = 0, dilation: pair = 1, groups: dim = 1, bias: flag = True) where kernel_size >= 1, stride >= 1, dilation >= 1, groups >= 1, in_channels >= 1, out_channels >= 1, in_channels % groups == 0, out_channels % groups == 0:
    const torch = "nn.Conv2d({in_channels}, {out_channels}, {kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, groups={groups}, bias={bias})"
    param weight: [out_channels in_channels/groups kernel_size[0] kernel_size[1]] = 1
    param bias: [out_channels] = bias

    fn forward(x: [b in_channels h w]) -> [b out_channels (h+2*padding[0]-dilation[0]*(kernel_size[0]-1)-1)//stride[0]+1 (w+2*padding[1]-dilation[1]*(kernel_size[1]-1)-1)//stride[1]+1] where h >= 1, w >= 1, h+2*padding[0] >= dilation[0]*(kernel_size[0]-1)+1, w+2*padding[1] >= dilation[1]*(kernel_size[1]-1)+1:
        pass

## Normalises each channel of images by the statistics of the batch.
model BatchNorm2d(num_features: dim, eps: float = 1e-5, momentum: float = 0.1, affine: flag = True) where num_features >= 1:
    const torch = "nn.BatchNorm2d({num_features}, eps={eps}, momentum={momentum}, affine={affine})"
    param weight: [num_features] = affine
    param bias: [num_features] = affine
    state running_mean: [num_features] = 1
    state running_var: [num_features] NonNeg = 1
    state num_batches_tracked: [] i64 = 1

    fn forward(x: [b num_features h w]) -> [b num_features h w]:
        training = b*h*w >= 2

## Normalises the last axis to mean 0 and variance 1, and then scales and shifts it.
model LayerNorm(normalized_shape: dim, eps: float = 1e-5, elementwise_affine: flag = True, bias: flag = True):
    const torch = "nn.LayerNorm({normalized_shape}, eps={eps}, elementwise_affine={elementwise_affine}, bias={bias})"
    param weight: [normalized_shape] = elementwise_affine
    param bias: [normalized_shape] = elementwise_affine * bias

    fn forward(x: [..b normalized_shape]) -> [..b normalized_shape]:
        pass

## In training, zeroes each element with probability `p`, and scales the rest to keep the mean.
model Dropout(p: float = 0.5):
    const torch = "nn.Dropout({p})"

    fn forward(x: [..s]) -> [..s]:
        kind = "fade"

## Gives back what it gets.
model Identity():
    const torch = "nn.Identity()"

    fn forward(x: [..s] Any) -> [..s] Any:
        kind = "move"

## Runs stages in turn. A stage is anything that may follow `|>`.
fn Chain(*stages: Anything) -> Module:
    rule = "chain"
    raw = "stages"
