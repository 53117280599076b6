# Threshold neurons with `N` inputs, wired into a tree that is called like one neuron.

## Gives 1 where the weighted inputs pass the threshold, and 0 elsewhere.
model Neuron(N: dim):
    param weights: [N] = uniform(-1, 1, N)
    param threshold: [] = zeros()

    fn forward(inputs: [..b N]) -> [..b]:
        return dot(inputs, weights, over=N) > threshold to float

## A neuron that reads `N` trees. Each of them is given the same inputs.
model Junction(N: dim, Below: dim) where N >= 1:
    layer feeders = [Tree(N, Below) for _ in range(N)]
    layer top = Neuron(N)

    fn forward(inputs: [..b N]) -> [..b]:
        fired = stack([feeder(inputs) for feeder in feeders])
        return top(fired to [..b N])

## One neuron, with `Depth` levels of neurons before it.
model Tree(N: dim, Depth: dim) where N >= 1:
    layer node: fn([..b N]) -> [..b] = Junction(N, Depth - 1) if Depth > 0 else Neuron(N)

    fn forward(inputs: [..b N]) -> [..b]:
        return node(inputs)
