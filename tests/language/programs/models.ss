# Members, chains and recursion.

dim C = 10

model Parts(D: dim, ratio: float = 2.0, use_bias: bool = True):
    dim Wide = round(D * ratio)
    const scale = 1 / sqrt(D)
    layer up = Linear(D, Wide, bias=use_bias)
    layer down = Linear(Wide, D)
    layer LayerNorm = LayerNorm(D)
    param shift: [D] | None = zeros(D) if use_bias else None
    state calls: [] i64 = zeros() to i64

    fn forward(x: [..b D]) -> [..b D]:
        if training:
            calls += 1
        y = x |> LayerNorm |> up |> relu |> down
        return y * scale if shift is None else y + shift

    fn hidden(x: [b D]) -> [b Wide]:
        return up(x)

fn reads_members(net: Parts(d), x: [b d]) -> [b d]:
    return net.hidden(x) @ transpose(net.down.weight)

model Shadows():
    param weight: [C] = zeros(C)

    fn forward(x: [C]) -> [C]:
        weight = x  # expect: E0306
        return x

model Clashes():
    layer train = Linear(2, 2)  # expect: E0209

model Circular():
    param a: [C] = b + 1  # expect: E0204
    param b: [C] = a + 1

model Endless(N: dim):
    layer inner = Endless(N)  # expect: E0604

model NoKind():
    param p: [C] Prob = rand(C)  # expect: E0602

model Classifier():
    layer body = Chain(Conv2d(1, 4, 3), relu, max_pool2d(2), flatten, Dropout(0.1), Linear(4*13*13, C))

    fn forward(x: [b 1 28 28]) -> [b C]:
        return body(x)

model ForLargerImages():
    layer body = Chain(
        Conv2d(1, 4, 3),
        flatten,
        Linear(4*26*26, C),  # expect: E0401
    )

    fn forward(x: [b 1 32 32]) -> [b C]:
        return body(x)

model WrongRank():
    layer body = Chain(flatten, Conv2d(1, 4, 3))  # expect: E0401

model SoftmaxFirst():
    layer body = Chain(softmax(over=C), Linear(C, 2))

    fn forward(x: [b C]) -> [b 2]:
        return body(x)

model Typed(D: dim):
    layer steps: List[fn([b D]) -> [b D]] = [Linear(D, D), relu, Parts(D)]
    layer extra: Linear(D, D) | None = Linear(D, D) if D > 4 else None

    fn forward(x: [b D]) -> [b D]:
        for step in steps:
            x = step(x)
        return extra(x) if extra is not None else x

model Numbered(D: dim, place: int):
    layer fc = Linear(D, D)

    fn forward(x: [b D]) -> [b D]:
        return fc(x) / (place + 1)

model Stack(D: dim, L: dim):
    layer blocks = [Numbered(D, i) for i in range(L)]

    fn forward(x: [b D]) -> [b D]:
        for block in blocks[1:]:
            x = block(x)
        return blocks[0](x)

model Wraps(inner: Stack(d, l), table: [n d]):
    fn forward(i: [b] Index[n]) -> [b d]:
        return inner(table[i])

model ChainInMethod():
    fn forward(x: [b 2]) -> [b 2]:
        return Chain(Linear(2, 3), relu, Linear(3, 2))(x)  # expect: E0601

fn builds_and_trains(x: [b 2]) -> Linear(2, 1):
    net = Linear(2, 1)
    minimize(mean(net(x), over=all), adam(net))
    return net

fn nothing_to_train():
    print(adam(Chain(relu, Dropout())))  # expect: E0603

fn two_models(a: Stack(2, 1), b: Parts(2)) -> Optimizer:
    return adam([a, b, b.up.weight])

extern model Backbone(D: dim) from "torch.nn:Identity":
    fn forward(x: [b D]) -> [b D]

model OnTop():
    layer body = Chain(Backbone(4), Linear(4, 2))

    fn forward(x: [b 4]) -> [b 2]:
        return body(x)

fn warm(step: int) -> float:
    return min(step / 100, 1.0)

fn trains_the_head(net: Classifier(), blocks: List[Parts(2)]) -> (Optimizer, Optimizer):
    weights = adam([block.up.weight for block in blocks] + [[block.down, block.shift] for block in blocks])
    return adam(net.body[-1], lr=warm), weights

fn no_layer_there(net: Classifier()) -> Optimizer:
    return adam(net.body[1])  # expect: E0410

fn no_gradient(loss: [], opt: Optimizer):
    minimize(item(loss), opt)  # expect: E0302

fn fixed(x: [8 2]):
    pass

fn whole_batches(x: [n 2]):
    for part in batches(x, size=8, drop_last=True):
        fixed(part)

fn last_is_shorter(x: [n 2]):
    for part in batches(x, size=8):
        fixed(part)  # expect: E0401

model Replay(Cap: dim):
    state actions: [Cap] Index[C] = zeros(Cap) to i64

model Repeats():
    layer same = [Linear(2, 2)] * 3  # expect: E0602

model PythonHabit():
    fn __init__():  # expect: E0206
        self.fc = Linear(3, 4)

fn trains_without_gradients(net: Linear(2, 1), x: [b 2], opt: Optimizer):
    with no_grad():
        minimize(mean(net(x), over=all), opt)  # expect: E0603

fn residual(x: [b d], f: fn([b d]) -> [b d]) -> [b d]:
    return x + f(x)

model BuiltInAStage():
    layer net = Chain(Linear(4, 4), residual(Linear(4, 4)))  # expect: E0601

model RandomInAStage():
    layer net = Chain(Linear(4, 4), matmul(randn(4, 4)))  # expect: E0602

model FirstStageFixedByItsArguments():
    param w: [4 4] = randn(4, 4)
    layer net = Chain(matmul(w), Chain(BatchNorm1d(4), relu))

    fn forward(x: [b 4]) -> [b 4]:
        return net(x)

model ChosenWithoutAType(D: dim, has_norm: bool):
    layer norm = LayerNorm(D) if has_norm else Identity()
    layer act = gelu if has_norm else relu

    fn forward(x: [b t D]) -> [b t D]:
        return act(norm(x))

model Nested():
    layer net = Chain(relu, Chain(relu, Chain(relu, Linear(2, 2))))

    fn forward(x: [2]) -> [2]:
        return net(x)

fn chain_without_stages() -> fn([b 3]) -> [b 3]:
    return Chain  # expect: E0301

model StageOfAnotherRank():
    layer body = Chain(interpolate(4))

    fn forward(x: [b c t]) -> [b c 4]:
        return body(x)  # expect: E0602
