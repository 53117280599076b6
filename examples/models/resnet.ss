# ResNet-50, for images of any height and width. Members are named as in the checkpoints of timm
# and torchvision, such as timm/resnet50.a1_in1k.

## Narrows to `Neck` channels, convolves, and widens to four times as many.
model Bottleneck(In: dim, Neck: dim, Stride: dim = 1):
    layer conv1 = Conv2d(In, Neck, 1, bias=False)
    layer bn1 = BatchNorm2d(Neck)
    layer conv2 = Conv2d(Neck, Neck, 3, stride=Stride, padding=1, bias=False)
    layer bn2 = BatchNorm2d(Neck)
    layer conv3 = Conv2d(Neck, 4*Neck, 1, bias=False)
    layer bn3 = BatchNorm2d(4*Neck)
    layer downsample: fn([b In h w]) -> [b 4*Neck (h-1)//Stride+1 (w-1)//Stride+1] = (
        Chain(Conv2d(In, 4*Neck, 1, stride=Stride, bias=False), BatchNorm2d(4*Neck)) if Stride != 1
        or In != 4*Neck
        else Identity()
    )

    fn forward(x: [b In h w]) -> [b 4*Neck (h-1)//Stride+1 (w-1)//Stride+1]:
        y = x |> conv1 |> bn1 |> relu
        y = y |> conv2 |> bn2 |> relu
        y = y |> conv3 |> bn3
        y += downsample(x)
        return relu(y)

## `W` is the width of the first stage, which each later one doubles.
model ResNet50(Classes: dim = 1000, W: dim = 64):
    layer conv1 = Conv2d(3, W, 7, stride=2, padding=3, bias=False)
    layer bn1 = BatchNorm2d(W)
    layer layer1 = Chain(Bottleneck(W, W), Bottleneck(4*W, W), Bottleneck(4*W, W))
    layer layer2 = Chain(
        Bottleneck(4*W, 2*W, Stride=2),
        Bottleneck(8*W, 2*W),
        Bottleneck(8*W, 2*W),
        Bottleneck(8*W, 2*W),
    )
    layer layer3 = Chain(
        Bottleneck(8*W, 4*W, Stride=2),
        Bottleneck(16*W, 4*W),
        Bottleneck(16*W, 4*W),
        Bottleneck(16*W, 4*W),
        Bottleneck(16*W, 4*W),
        Bottleneck(16*W, 4*W),
    )
    layer layer4 = Chain(
        Bottleneck(16*W, 8*W, Stride=2),
        Bottleneck(32*W, 8*W),
        Bottleneck(32*W, 8*W),
    )
    layer fc = Linear(32*W, Classes)

    fn forward(images: [b 3 h w]) -> [b Classes] Logit over Classes:
        x = images |> conv1 |> bn1 |> relu |> max_pool2d(3, stride=2, padding=1)
        x = x |> layer1 |> layer2 |> layer3 |> layer4
        return x |> adaptive_avg_pool2d(1) |> flatten |> fc
