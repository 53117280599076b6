# A Llama-style decoder with rotary embeddings, grouped queries and a cache of keys and values.
# Members are named as in HuggingFaceTB/SmolLM2-135M, whose sizes are the defaults.

const eps = 1e-5

## The cosines and sines by which the positions from `start` on turn each pair of features.
fn rotations(start: dim, t: dim, Pairs: dim, theta: float) -> ([t 2*Pairs], [t 2*Pairs]):
    # Angles grow with the position, so half precision would not do for them.
    speeds = theta ** (-(arange(Pairs) to f32) / Pairs)
    angles = outer(arange(start, start + t) to f32, speeds)
    cosines, sines = cos(angles), sin(angles)
    return concat(cosines, cosines, over=Pairs), concat(-sines, sines, over=Pairs)

## Feature `i` is paired with feature `i + Pairs`.
fn rotate(x: [b h t d], turn: ([t d], [t d])) -> [b h t d]:
    cosines, sines = turn
    return x * cosines + roll(x, d // 2, over=d) * sines

## `Groups` heads of keys and values, each of which serves `Shared` heads of queries.
model Attention(Width: dim, Groups: dim, Shared: dim, Head: dim):
    layer q_proj = Linear(Width, Groups*Shared*Head, bias=False)
    layer k_proj = Linear(Width, Groups*Head, bias=False)
    layer v_proj = Linear(Width, Groups*Head, bias=False)
    layer o_proj = Linear(Groups*Shared*Head, Width, bias=False)

    fn forward(
        x: [b t Width],
        turn: ([t Head], [t Head]),
        past: ([b Groups p Head], [b Groups p Head]),
    ) -> ([b t Width], ([b Groups p+t Head], [b Groups p+t Head])):
        q = q_proj(x) to [b Groups*Shared t Head] |> rotate(turn)
        k = k_proj(x) to [b Groups t Head] |> rotate(turn)
        v = v_proj(x) to [b Groups t Head]
        keys, values = concat(past[0], k, over=p), concat(past[1], v, over=p)
        mixed = attention(q, keys, values, over=p + t, causal=True)
        return o_proj(mixed to [b t Groups*Shared*Head]), (keys, values)

model MLP(Width: dim, Inner: dim):
    layer gate_proj = Linear(Width, Inner, bias=False)
    layer up_proj = Linear(Width, Inner, bias=False)
    layer down_proj = Linear(Inner, Width, bias=False)

    fn forward(x: [..b Width]) -> [..b Width]:
        return down_proj(silu(gate_proj(x)) * up_proj(x))

model Block(Width: dim, Inner: dim, Groups: dim, Shared: dim, Head: dim):
    layer input_layernorm = RMSNorm(Width, eps=eps)
    layer self_attn = Attention(Width, Groups, Shared, Head)
    layer post_attention_layernorm = RMSNorm(Width, eps=eps)
    layer mlp = MLP(Width, Inner)

    fn forward(
        x: [b t Width],
        turn: ([t Head], [t Head]),
        past: ([b Groups p Head], [b Groups p Head]),
    ) -> ([b t Width], ([b Groups p+t Head], [b Groups p+t Head])):
        attended, present = self_attn(input_layernorm(x), turn, past)
        x += attended
        return x + mlp(post_attention_layernorm(x)), present

model Decoder(
    V: dim, Width: dim, Inner: dim, Groups: dim, Shared: dim, Head: dim, L: dim, theta: float
) where Head % 2 == 0:
    layer embed_tokens = Embedding(V, Width)
    layer layers = [Block(Width, Inner, Groups, Shared, Head) for _ in range(L)]
    layer norm = RMSNorm(Width, eps=eps)

    ## `cache` has each layer's keys and values for the `p` tokens that came before.
    fn forward(
        tokens: [b t] Index[V],
        cache: List[([b Groups p Head], [b Groups p Head]), L],
    ) -> ([b t Width], List[([b Groups p+t Head], [b Groups p+t Head]), L]):
        x = embed_tokens(tokens)
        turn = rotations(p, t, Head / 2, theta)
        grown = []
        for block, past in zip(layers, cache):
            x, present = block(x, turn, past)
            grown += [present]
        return norm(x), grown

model Llama(
    V: dim = 49152,
    Width: dim = 576,
    Inner: dim = 1536,
    Groups: dim = 3,
    Shared: dim = 3,
    Head: dim = 64,
    L: dim = 30,
    theta: float = 100000.0,
) where Head % 2 == 0:
    layer model = Decoder(V, Width, Inner, Groups, Shared, Head, L, theta)

    fn empty_cache(b: dim) -> List[([b Groups 0 Head], [b Groups 0 Head]), L]:
        nothing = zeros(b, Groups, 0, Head)
        return [(nothing, nothing) for _ in range(L)]

    ## The output layer shares its weight with the embedding.
    fn scores(x: [..b Width]) -> [..b V] Logit over V:
        return linear(x, model.embed_tokens.weight)

    ## For each position, the scores of the token that follows it.
    fn forward(tokens: [b t] Index[V]) -> [b t V] Logit over V:
        return model(tokens, empty_cache(b))[0] |> scores

    ## `prompt`, continued with the likeliest token `steps` times. Each token is read only once.
    fn generate(prompt: [b t] Index[V], steps: dim) -> [b ?n] Index[V]:
        text: [b ?n] Index[V] = prompt
        unread: [b ?u] Index[V] = prompt
        cache: List[([b Groups ?p Head], [b Groups p Head]), L] = empty_cache(b)
        for _ in range(steps):
            features, cache = model(unread, cache)
            unread = features[:, -1:] |> scores |> argmax(over=V)
            text = concat(text, unread, over=n)
        return text
