# Products

## The matrix product, `a @ b`.
fn matmul(a: [..s m k] Scalar, b: [..s k n] Scalar) -> [..s m n] Scalar:
    rule = "matmul"

## Multiplies and sums along `over`. Other axes that are spelled alike pair up; the result has the
## axes of `a`, and then the rest of those of `b`.
fn dot(a: [..s d] Scalar, b: [..t d] Scalar, over: Axes) -> [..s ..t] Scalar:
    rule = "dot"

## Scaled dot-product attention. `over` names the keys' axis, in `keep` and `bias` too. `causal`
## aligns the last query with the last key. Queries with the heads `Hkv*G` may share keys with `Hkv`.
fn attention(
    q: [..s n d],
    k: [..s m d],
    v: [..s m e],
    over: Axes,
    causal: bool = False,
    keep: [..s n m] Mask | None = None,
    bias: [..s n m] | None = None,
    dropout: float = 0.0,
    scale: float | None = None,
) -> [..s n e]:
    rule = "attention"
    lowers = True
