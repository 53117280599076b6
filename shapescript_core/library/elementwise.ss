# Elementwise

## `x` where it is above zero, and zero elsewhere.
fn relu(x: [..s] Num) -> [..s] Num NonNeg:
    torch = "torch.relu({x})"

## `x` weighted by the normal distribution function of `x`.
fn gelu(x: [..s], approximate: str = "none") -> [..s]:
    torch = "F.gelu({x}, approximate={approximate})"
    approximate = ("none", "tanh")

## The logistic function, which turns each logit into a probability.
fn sigmoid(x: [..s]) -> [..s] Prob:
    torch = "torch.sigmoid({x})"

## The hyperbolic tangent.
fn tanh(x: [..s]) -> [..s]:
    torch = "torch.tanh({x})"
    kind = "fade"

## `e` to the power of `x`. It turns log-probabilities into probabilities.
fn exp(x: [..s]) -> [..s] Positive:
    torch = "torch.exp({x})"
    kind = "exp"
    lowers = True

## The natural logarithm.
fn log(x: [..s]) -> [..s]:
    torch = "torch.log({x})"
    kind = "log"

## The square root.
fn sqrt(x: [..s]) -> [..s] NonNeg:
    torch = "torch.sqrt({x})"
    kind = "sqrt"

## `x`, raised to `min` and then lowered to `max`.
fn clamp(x: [..s] Num, min: [..s] Num | float | None = None, max: [..s] Num | float | None = None) -> [..s] Num:
    torch = "kernels.clamp({x}, min={min}, max={max})"
    rule = "broadcast"
    kind = "clamp"

## The point that is the fraction `weight` of the way from `start` to `end`.
fn lerp(start: [..s], end: [..s], weight: [..s] | float) -> [..s]:
    torch = "kernels.lerp({start}, {end}, {weight})"
    rule = "broadcast"
    kind = "lerp"

## `a` where `keep` is true, and `b` elsewhere.
fn where(keep: [..s] Mask, a: [..s] Any, b: [..s] Any) -> [..s] Any:
    torch = "torch.where({keep}, {a}, {b})"
    rule = "broadcast"
    kind = "where"

## `logits` where `keep` is true, and `-inf` elsewhere, so that `softmax` gives those no weight.
fn mask(logits: [..s], keep: [..s] Mask) -> [..s]:
    torch = "torch.where({keep}, {logits}, -torch.inf)"
    rule = "broadcast"
    kind = "mask"

## In training, zeroes each element with probability `p`, and scales the rest to keep the mean.
fn dropout(x: [..s], p: float = 0.5) -> [..s]:
    torch = "F.dropout({x}, {p}, {training})"
    kind = "fade"
