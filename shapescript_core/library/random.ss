# Random tensors

const facts = "random, gradients none"

## Samples of the uniform distribution from 0 up to 1.
fn rand(*sizes: dim) -> [..sizes] Prob:
    torch = "torch.rand({sizes}, dtype={dtype}, device={device})"
    kind = "incidental"

## Samples of the standard normal distribution.
fn randn(*sizes: dim) -> [..sizes]:
    torch = "torch.randn({sizes}, dtype={dtype}, device={device})"

## Samples of the uniform distribution from `low` up to `high`.
fn uniform(low: float, high: float, *sizes: dim) -> [..sizes]:
    torch = "torch.rand({sizes}, dtype={dtype}, device={device}) * ({high} - {low}) + {low}"
    kind = "between"

## Samples of a normal distribution.
fn normal(mean: float, std: float, *sizes: dim) -> [..sizes]:
    torch = "torch.randn({sizes}, dtype={dtype}, device={device}) * {std} + {mean}"

## Whole numbers from `low` up to `high`, which is left out. They are an `Index` unless `low` may be
## negative.
fn randint(low: int, high: int, *sizes: dim) -> [..sizes] Index[high] where low < high:
    torch = "torch.randint({low}, {high}, {sizes}, device={device})"
    rule = "randint"
    kind = "positions"

## As in PyTorch, from 0, with a tuple of sizes.
fn randint(high: int, size: Anything) -> [?n] Index[high] where high >= 1:
    torch = "torch.randint({high}, {sizes}, device={device})"
    rule = "listed_sizes"
    kind = "positions"

## The whole numbers from 0 up to `n`, shuffled.
fn randperm(n: dim) -> [n] Index[n]:
    torch = "torch.randperm({n}, device={device})"
    kind = "positions"

## `rand`, in the shape and dtype of `x`.
fn rand_like(x: [..s]) -> [..s] Prob:
    torch = "torch.rand_like({x})"
    kind = "incidental"

## `randn`, in the shape and dtype of `x`.
fn randn_like(x: [..s]) -> [..s]:
    torch = "torch.randn_like({x})"

## `randint`, in the shape of `x`.
fn randint_like(x: [..s] Any, low: int, high: int) -> [..s] Index[high] where low < high:
    torch = "torch.randint_like({x}, {low}, {high}, dtype=torch.int64)"
    kind = "positions"

## 1 with the probability `p`, and otherwise 0.
fn bernoulli(p: [..s] Prob) -> [..s] Prob:
    torch = "kernels.bernoulli({p})"
    kind = "incidental"
    rounds = True

## Counts from the Poisson distributions with these means.
fn poisson(rate: [..s] NonNeg) -> [..s] NonNeg:
    torch = "torch.poisson({rate}.clamp(min=0))"
    kind = "incidental"
    rounds = True

## Draws a position along `over`, with the probabilities that `softmax` would give. Scores for which
## that is NaN stop the run.
fn sample(logits: [..a d ..z] Logit over d, over: axis d) -> [..a ..z] Index[d] where d >= 1:
    torch = "kernels.sample({logits}, {over})"

## A draw from the logits, as a distribution that gradients flow through. It is sharper for a small
## `tau`, and one-hot if `hard`.
fn gumbel_softmax(
    logits: [..a d ..z] Logit over d, tau: float = 1.0, hard: bool = False, over: axis d
) -> [..a d ..z] Prob over d where d >= 1:
    torch = "kernels.precisely(F.gumbel_softmax, {logits}, tau={tau}, hard={hard}, dim={over})"
    kind = "softmax"
    facts = "random, mixes d"
