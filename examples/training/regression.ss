# Four ways to put a model together. Each learns 10a + 100b + 1000c.
# The task follows "Various ways of writing Neural Network with Flux" (Data Science Struggle).

dim Inputs = 3
dim Hidden = 12

## A plain function can be a stage of a chain.
fn amplify(x: [..s]) -> [..s]:
    return 10 * x

## Two branches of different widths, joined again.
model Forked(Narrow: dim, Wide: dim):
    layer stem = Linear(Inputs, Hidden)
    layer narrow = Linear(Hidden, Narrow)
    layer wide = Linear(Hidden, Wide)
    layer join = Linear(Narrow + Wide, 1)

    fn forward(x: [b Inputs]) -> [b 1]:
        h = stem(x)
        return join(concat(narrow(h), wide(h), over=Narrow))

## Trains any function of this type, and returns its answer for (1, 1, 1).
fn learn(net: fn([b Inputs]) -> [b 1], steps: int) -> float:
    opt = adam(net, lr=cosine_schedule(0.1, steps))
    for _ in range(steps):
        x = uniform(-1, 2, 64, Inputs)
        minimize(mse(net(x), x @ tensor([[10.0], [100.0], [1000.0]])), opt)
    return item(net(ones(1, Inputs))[0, 0])

## Each model should answer about 1110.
fn main(steps: int = 800):
    seed(0)
    chain = Chain(Linear(Inputs, Hidden), relu, Linear(Hidden, 1))
    features = Chain(Linear(Inputs, Hidden), relu, Linear(Hidden, Hidden), relu)
    nested = Chain(features, Linear(Hidden, 1))
    custom = Chain(Linear(Inputs, Hidden), amplify, Linear(Hidden, 1))
    print(f"a chain: {learn(chain, steps):.1f}")
    print(f"a chain in a chain: {learn(nested, steps):.1f}")
    print(f"a function in a chain: {learn(custom, steps):.1f}")
    print(f"two branches: {learn(Forked(2, 3), steps):.1f}")
