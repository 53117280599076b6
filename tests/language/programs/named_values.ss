# Brackets and names change no kind, and a name that is assigned again is another value.

fn squares(x: [b], y: [b]) -> ([b] NonNeg, [b] NonNeg, [b] NonNeg):
    same = x
    gap = x - y
    return x * (x), same * x, gap * (x - y)

fn reassigned(x: [b], y: [b]) -> [b] NonNeg:
    old = x
    x = y
    return old * x  # expect: E0501

fn drawn_twice(n: dim) -> [n] NonNeg:
    return randn(n) * randn(n)  # expect: E0501

fn drawn_once(n: dim) -> [n] NonNeg:
    noise = randn(n)
    return noise * noise

fn either(x: [b], y: [b], is_first: bool) -> [b] NonNeg:
    z = y
    if is_first:
        z = x
    return z * x  # expect: E0501

fn looped(x: [b], y: [b]) -> [b] NonNeg:
    z = x
    product = x * x
    for _ in range(2):
        product = z * x
        z = y
    return product  # expect: E0501

fn shares(x: [b c] NonNeg) -> [b c] Prob over c:
    total = (sum(x, over=c))
    return (x) / total

fn old_total(x: [b c] NonNeg) -> [b c] Prob over c:
    total = sum(x, over=c)
    x = x * 2
    return x / total  # expect: E0501

fn mixture(p: [b c] Prob over c, q: [b c] Prob over c, w: [] Prob) -> [b c] Prob over c:
    rest = 1 - w
    first = w * p
    return first + rest * q

fn uneven(p: [b c] Prob over c, q: [b c] Prob over c) -> [b c] Prob over c:
    most = 0.9 * p
    return most + 0.2 * q  # expect: E0501

model Moving():
    param w: [2] = ones(2)
    state h: [2] = ones(2)

    fn forward() -> [2] NonNeg:
        old = h
        h = -h
        return old * h  # expect: E0501

    fn stepped() -> [2] NonNeg:
        old = w
        assign(w, -w)
        return old * w  # expect: E0501
