# Beam search over any model of the next token.

## The `K` likeliest continuations of `prompt` by `steps` tokens that the search finds, best first,
## with their log-probabilities. `next` scores the token that follows each row.
fn beam_search(
    next: fn([b t] Index[V]) -> [b V] Logit over V, prompt: [p] Index[V], V: dim, K: dim, steps: int
) -> ([K ?n] Index[V], [K]):
    beams: [K ?n] Index[V] = prompt to [K p]
    # The beams start alike, so only the first one counts.
    totals = mask(zeros(K), arange(K) == 0)
    for _ in range(steps):
        candidates = totals + log_softmax(next(beams), over=V) to [K*V]
        totals, best = topk(candidates, K, over=K*V)
        parent = best // V as Index[K]
        token = best % V as Index[V]
        beams = concat(beams[parent], token to [K 1], over=n)
    return beams, totals
