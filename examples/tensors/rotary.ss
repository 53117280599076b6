# Rotary position embeddings: each pair of features turns by an angle that grows with the position.

## The cosine and sine for each pair, at the `t` positions from `start`. The angles are in f32, since
## bf16 cannot tell positions above 256 apart.
fn turns(t: dim, pairs: dim, start: int, base: float) -> ([t pairs], [t pairs]):
    speed = base ** (-(arange(pairs) to f32) / pairs)
    angles = outer((arange(t) to f32) + start, speed)
    return cos(angles), sin(angles)

## Turns neighbouring features together. `start` is the position of the first row.
fn rotate(x: [..b t d], start: int = 0, base: float = 10000.0) -> [..b t d] where d % 2 == 0:
    dim Pairs = d / 2
    real, imaginary = x as [..b t Pairs*2] to [2 ..b t Pairs] |> unstack
    c, s = turns(t, Pairs, start, base)
    return stack([real * c - imaginary * s, real * s + imaginary * c]) to [..b t Pairs*2]

## Causal attention whose scores depend on distances, not on positions. The queries are the last
## `q` of the `k` positions, as when the keys come from a cache.
fn attend(
    queries: [b h q d], keys: [b h k d], values: [b h k d]
) -> [b h q d] where d % 2 == 0, q <= k:
    return attention(rotate(queries, start=k - q), rotate(keys), values, over=k, causal=True)
