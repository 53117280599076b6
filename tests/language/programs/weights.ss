# Weights that training would miss, and tensor arguments that would go stale.

fn in_a_comprehension(x: [2]) -> [2]:
    for step in [Linear(2, 2) for _ in range(2)]:  # expect: E0601
        x = step(x)
    return x

fn in_a_list(x: [2]) -> [2]:
    steps = [Chain(Linear(2, 2), relu)]  # expect: E0601
    return steps[0](x)

fn trained_list(x: [2]) -> [2]:
    steps = [Linear(2, 2) for _ in range(2)]
    minimize(sum(steps[0](x), over=all), sgd(steps, lr=0.1))
    return steps[1](x)

fn make() -> fn([2]) -> [2]:
    return Linear(2, 2)

fn make_through_another() -> fn([2]) -> [2]:
    return Chain(make(), relu)

fn activation(smooth: bool) -> fn([2]) -> [2]:
    if smooth:
        return tanh
    return Identity()

fn loaded(path: str) -> fn([2]) -> [2]:
    net = Linear(2, 2)
    load(path, net)
    return net

fn ping(n: int) -> fn([2]) -> [2]:
    return relu if n == 0 else pong(n - 1)

fn pong(n: int) -> fn([2]) -> [2]:
    return ping(n)

fn calls_what_is_made(x: [2]) -> [2]:
    return make_through_another()(x)  # expect: E0601

fn trains_what_is_made(x: [2]):
    net = make()
    minimize(sum(net(x), over=all), sgd(net, lr=0.1))

fn calls_what_is_loaded(x: [2]) -> [2]:
    return ping(2)(loaded("net.safetensors")(x))

model Maker():
    layer kept = make()

    fn forward(x: [2]) -> [2]:
        g = make()  # expect: E0601
        return activation(True)(g(kept(x)))

model Decoder(w: [2 2]):
    fn forward(x: [2]) -> [2]:
        return x @ w

model Started(first: [2 2]):
    param w = first

model Tying():
    layer encoder = Linear(2, 2)
    param several = [ones(2, 2), ones(2, 2)]
    state table = eye(2)
    state moving = eye(2)
    layer view = Decoder(transpose(encoder.weight))  # expect: E0602
    layer scaled = Decoder(encoder.weight * 2)  # expect: E0602
    layer behind = Decoder(moving)  # expect: E0602
    layer tied = Decoder(encoder.weight)
    layer element = Decoder(several[1])
    layer fixed = Decoder(table * 2)
    layer first_value = Decoder(detach(encoder.weight * 2))
    layer alike = Decoder(zeros_like(encoder.weight))
    layer started = Started(encoder.weight * 2)

    fn move():
        moving = moving * 2

fn outside(net: Linear(2, 2)) -> Decoder:
    return Decoder(transpose(net.weight))  # expect: E0602

model Hiding(act: fn([b 3]) -> [b 3]):
    layer plain: fn([b 3]) -> [b 3] = Chain(Linear(3, 3), sigmoid)  # expect: W0505
    layer stated: fn([b 3]) -> [b 3] Prob = Chain(Linear(3, 3), sigmoid)

fn with_an_activation() -> Hiding:
    return Hiding(sigmoid)
