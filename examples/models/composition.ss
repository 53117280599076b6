# Four ways to put layers together, after the article "Various ways of writing Neural Network
# with Flux". All four take three features and give one number.

dim Features = 3

model Plain():
    layer net = Chain(Linear(Features, 5), relu, Linear(5, 1))

    fn forward(x: [b Features]) -> [b 1]:
        return net(x)

## A chain as a stage of another.
model Nested():
    layer net = Chain(Chain(Linear(Features, 5), relu, Linear(5, 4), relu), Linear(4, 1))

    fn forward(x: [b Features]) -> [b 1]:
        return net(x)

fn swish(x: [..s], sharpness: float = 1.0) -> [..s]:
    return x * sigmoid(sharpness * x)

## A function of our own as a stage.
model Custom():
    layer net = Chain(Linear(Features, 5), swish(sharpness=2.0), Linear(5, 1))

    fn forward(x: [b Features]) -> [b 1]:
        return net(x)

## Two branches that join again. The layers are members, so that an optimiser finds them: to build
## them inside a function, anew on each call, is error E0601.
model Forked(Narrow: dim = 2, Wide: dim = 3):
    layer stem = Linear(Features, 4)
    layer narrow = Linear(4, Narrow)
    layer wide = Linear(4, Wide)
    layer join = Linear(Narrow + Wide, 1)

    fn forward(x: [b Features]) -> [b 1]:
        x = stem(x)
        return concat(narrow(x), wide(x), over=Narrow) |> join
