# Backpropagation by hand. A layer's bias is its first row of weights, fed by a constant 1.

dim Bits = 2
dim Hidden = 5

fn biased(x: [b d]) -> [b 1+d]:
    return concat(ones(b, 1), x, over=d)

fn activate(x: [b i], w: [1+i o]) -> [b o] Prob:
    return sigmoid(biased(x) @ w)

## From the gradient of a layer's output `y`, those of its input and of its weights.
fn step_back(x: [b i], w: [1+i o], y: [b o], dy: [b o]) -> ([b i], [1+i o]):
    dz = dy * y * (1 - y)
    return dot(dz, w[1:], over=o), dot(biased(x), dz, over=b)

fn answer(x: [b Bits], lower: [1+Bits Hidden], upper: [1+Hidden 1]) -> [b 1] Prob:
    return x |> activate(lower) |> activate(upper)

fn loss(x: [b Bits], target: [b 1], lower: [1+Bits Hidden], upper: [1+Hidden 1]) -> [] NonNeg:
    return mse(answer(x, lower, upper), target)

## The gradients of `loss`, by the chain rule.
fn backpropagate(
    x: [b Bits], target: [b 1], lower: [1+Bits Hidden], upper: [1+Hidden 1]
) -> ([1+Bits Hidden], [1+Hidden 1]):
    h = activate(x, lower)
    y = activate(h, upper)
    dh, d_upper = step_back(h, upper, y, 2 * (y - target) / b)
    _, d_lower = step_back(x, lower, h, dh)
    return d_lower, d_upper

## Learns XOR, after comparing the gradients with those of `grad`.
fn main(steps: int = 2000, lr: float = 5.0):
    seed(0)
    x = tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    target = abs(x[:, :1] - x[:, 1:])
    lower = uniform(-1, 1, 1 + Bits, Hidden)
    upper = uniform(-1, 1, 1 + Hidden, 1)

    ours = backpropagate(x, target, lower, upper)
    theirs = grad(loss, wrt=(lower, upper))(x, target, lower, upper)
    gap = maximum(max(abs(ours[0] - theirs[0]), over=all), max(abs(ours[1] - theirs[1]), over=all))
    print(f"largest difference from grad: {gap:.1e}")

    for _ in range(steps):
        d_lower, d_upper = backpropagate(x, target, lower, upper)
        lower -= lr * d_lower
        upper -= lr * d_upper
    for bits, y in zip(unstack(x), unstack(answer(x, lower, upper))):
        print(f"{bits[0]:.0f} xor {bits[1]:.0f} = {y[0]:.2f}")
