# A small GPT that learns a text file byte by byte.

dim Bytes = 256
## The most bytes that the model looks back over.
dim Context = 32
dim Width = 64
dim Heads = 4
dim PerHead = Width / Heads

model Block(p: float):
    layer attention_norm = LayerNorm(Width)
    layer query = Linear(Width, Width)
    layer key = Linear(Width, Width)
    layer value = Linear(Width, Width)
    layer merge = Linear(Width, Width)
    layer mlp = Chain(LayerNorm(Width), Linear(Width, 4*Width), gelu, Linear(4*Width, Width))

    fn forward(x: [b t Width]) -> [b t Width]:
        h = attention_norm(x)
        heads = attention(
            split_heads(query(h)), split_heads(key(h)), split_heads(value(h)), over=t, causal=True
        )
        x += heads to [b t Heads*PerHead] |> merge |> dropout(p)
        return x + dropout(mlp(x), p)

fn split_heads(x: [b t Width]) -> [b Heads t PerHead]:
    return x as [b t Heads*PerHead] to [b Heads t PerHead]

model Writer(Depth: dim = 2, p: float = 0.1):
    layer embedding = Embedding(Bytes, Width)
    param positions: [Context Width] = randn(Context, Width)
    layer blocks = [Block(p) for _ in range(Depth)]
    layer head = Chain(LayerNorm(Width), Linear(Width, Bytes))

    ## At each position, the scores of the byte that follows.
    fn forward(text: [b t] Index[Bytes]) -> [b t Bytes] Logit over Bytes where t <= Context:
        x = embedding(text) + positions[:t]
        for block in blocks:
            x = block(x)
        return head(x)

    ## `prompt` and `length` more bytes. A lower `temperature` takes fewer risks, and 0 none.
    fn extend(prompt: [t] Index[Bytes], length: int, temperature: float) -> [?n] Index[Bytes]:
        text: [?n] Index[Bytes] = prompt
        for _ in range(length):
            recent = text[max(0, n-Context):]
            scores = forward(recent[None])[:, -1]
            if temperature > 0:
                byte = sample(scores / temperature, over=Bytes)
            else:
                byte = argmax(scores, over=Bytes)
            text = concat(text, byte, over=n)
        return text

## `b` stretches of the text from random places, and the byte that follows each of their bytes.
fn excerpts(
    text: [n] Index[Bytes], b: dim
) -> ([b Context] Index[Bytes], [b Context] Index[Bytes]) where n > Context:
    starts = randint(0, n - Context, b)
    places = (starts to [b 1]) + (arange(Context + 1) to [1 Context+1])
    windows = text[places as Index[n]]
    return windows[:, :-1], windows[:, 1:]

## Trains on the file `text` until step `steps`, going on from `checkpoint` if it exists. Then
## continues `prompt`.
fn main(
    text: str,
    checkpoint: str = "char_gpt.safetensors",
    steps: int = 2000,
    batch: dim = 32,
    prompt: str = "The ",
    length: int = 200,
    temperature: float = 0.8,
):
    seed(0)
    corpus: [n] Index[Bytes] = read_bytes(text)
    net = Writer()
    opt = adamw(net, lr=exponential_schedule(5e-3, 0.999))
    if exists(checkpoint):
        load(checkpoint, net, opt)
        print(f"resuming at step {steps_taken(opt)}")
    for step in range(steps_taken(opt) + 1, steps + 1):
        x, y = excerpts(corpus, batch)
        loss = cross_entropy(net(x), y, over=Bytes)
        minimize(loss, opt, clip=1.0)
        log_metric("loss", loss, step)
        if step % 100 == 0 or step == steps:
            print(f"step {step}: loss {loss:.3f}")
            save(checkpoint, net, opt)
    with eval(net):
        print(decode_bytes(net.extend(encode_bytes(prompt), length, temperature)))
