# Rotary position embeddings: each pair of features turns by an angle that grows with the position.

## The angle of each pair at the `t` positions from `start`.
fn angles(t: dim, pairs: dim, start: int, base: float) -> [t pairs]:
    speed = base ** (-(arange(pairs) to float) / pairs)
    return outer((arange(t) to float) + start, speed)

## Turns neighbouring features together. `start` is the position of the first row.
fn rotate(x: [..b t d], start: int = 0, base: float = 10000.0) -> [..b t d] where d % 2 == 0:
    dim Pairs = d / 2
    real, imaginary = x as [..b t Pairs*2] to [2 ..b t Pairs] |> unstack
    theta = angles(t, Pairs, start, base)
    turned = stack([
        real * cos(theta) - imaginary * sin(theta), real * sin(theta) + imaginary * cos(theta)
    ])
    return turned to [..b t Pairs*2]

## Causal attention whose scores depend on distances, not on positions. The queries are the last
## `q` of the `k` positions, as when the keys come from a cache.
fn attend(
    queries: [b h q d], keys: [b h k d], values: [b h k d]
) -> [b h q d] where d % 2 == 0, q <= k:
    return attention(rotate(queries, start=k - q), rotate(keys), values, over=k, causal=True)
