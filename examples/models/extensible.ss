# Networks whose depth and widths are arguments, after Justin Le's "Extensible Neural Networks
# with Backprop". Every joint is checked once, whatever the widths turn out to be.

## A hidden layer, and the network that follows it.
model Joint(In: dim, Hidden: dims, Out: dim) where len(Hidden) >= 1:
    layer dense = Linear(In, Hidden[0])
    layer rest = Net(Hidden[0], Hidden[1:], Out)

    fn forward(x: [..b In]) -> [..b Out]:
        return x |> dense |> sigmoid |> rest

## A perceptron with a hidden layer for each of `Hidden`, as in `Net(784, [300, 100], 10)`.
model Net(In: dim, Hidden: dims, Out: dim):
    layer layers: fn([..b In]) -> [..b Out] = (
        Joint(In, Hidden, Out) if len(Hidden) > 0 else Linear(In, Out)
    )

    fn forward(x: [..b In]) -> [..b Out] Logit over Out:
        return layers(x)

## Layers of different sorts in one chain, for square images of any `Side`.
model ConvNet(Side: dim, Filters: dim, Hidden: dims, Out: dim) where Side >= 6:
    dim Pooled = (Side - 4) // 2
    layer layers = Chain(
        Conv2d(1, Filters, 5),
        relu,
        max_pool2d(2),
        flatten,
        Dropout(0.25),
        Net(Filters*Pooled*Pooled, Hidden, Out),
    )

    fn forward(images: [b 1 Side Side]) -> [b Out] Logit over Out:
        return layers(images)
