# An axis that was merged splits only as it was merged, under whatever name.

dim Heads = 4
dim Each = 8
dim Width = Heads * Each

fn evens(z: [n*2]) -> [n]:
    return (z to [n 2])[:, 0]

fn through(z: [n*2]) -> [n]:
    return evens(z)

fn stacked(a: [n], b: [n]) -> [2*n]:
    return stack([a, b]) to [2*n]

fn numbers(a: [n], b: [n]) -> [n]:
    _ = evens(stack([a, b]) to [n*2])
    _ = evens(stack([a, b]) to [2*n])  # expect: E0401
    _ = evens(relu(stack([a, b]) to [2*n]) + 1)  # expect: E0401
    _ = through(stacked(a, b))  # expect: E0401
    _ = evens(flatten(stack([a, b])[None])[0])  # expect: E0401
    _ = (stack([a, b]) to [2*n]) + (stack([a, b]) to [n*2])  # expect: E0404
    _ = stack([a, b]) to [2*n] as [n*2]  # expect: E0407
    return a

fn met(x: [2 n], other: [k], is_first: bool) where k == 2 * n:
    merged = x to [2*n]
    _ = evens(other + merged)  # expect: E0401
    _ = evens(merged * other)  # expect: E0401
    _ = evens(zeros(n*2) + merged)  # expect: E0401
    _ = evens(stack([other, merged])[1])  # expect: E0401
    _ = evens(other if is_first else merged)  # expect: E0401
    _ = evens(other + (x to [n*2]))
    _ = (other + merged) as [2*n] to [2 n]

fn misdeclared(a: [n], b: [n]) -> [n*2]:
    return stacked(a, b)  # expect: E0401

fn passed_on(z: [2*n]) -> [n]:
    return evens(z)  # expect: E0401

fn only_numbers(x: [4 6]) -> [6 4]:
    return x to [4*6] as [6*4] to [6 4]  # expect: E0407

fn split(x: [t Width]) -> [Heads t Each]:
    return x to [Heads t Each]

fn names(x: [Heads t Each]) -> [t Width]:
    _ = split(x to [t Heads*Each])
    _ = split(x to [t Each*Heads])  # expect: E0401
    _ = x to [t Each*Heads] as [t Width]  # expect: E0407
    _ = x to [t Each*Heads] as [t m] to [m t] as [Heads*Each t]  # expect: E0407
    y: [t k] = x to [t Each*Heads]
    _ = y as [t Heads*rest]  # expect: E0407
    _ = y as [t rest2*Heads]
    return y  # expect: E0401

fn parts(x: [b t D], H: dim) -> [b H t D/H] where D % H == 0:
    dim e = D / H
    _ = x to [b t*D] as [b H*t*e]  # expect: E0407
    _ = x as [b t H*e] to [b t e*H] as [b t D] as [b t H*e]  # expect: E0407
    _ = x as [b t H*e] to [b t H*e] as [b t D] to [b t*D] as [b t*e*H]  # expect: E0407
    return x to [b t*D] as [b t*H*e] to [b H t e]

# Sizes that nothing splits or merges have no order.

fn doubled(x: [n]) -> [2*n]:
    return concat(x, x, over=n)

fn halved(z: [n*2]) -> [n]:
    return z[::2]

fn sizes(x: [n], y: [2*n], z: [n*2]) -> [n]:
    _ = halved(stack([x, x]) to [2*n])
    return halved(doubled(x) + y + z)

fn larger(x: [b c h w]) -> [b c 2*h 2*w]:
    return interpolate(x, scale_factor=2)

model Fused(D: dim, H: dim) where D % H == 0:
    dim e = D / H
    layer qkv = Linear(D, 3 * D)
    layer back = Linear(D * 3, D)

    fn forward(x: [t D]) -> [t D]:
        heads = qkv(x) as [t H*3*e] to [3 H t e]
        return back(heads to [t 3*H*e])

fn by_hand(x: [t Width]) -> [t Each Heads]:
    return x as [t Each*Heads] to [t Each Heads]
