# Sizes that a model's initialisers decide belong to one instance.
model Wide(ratio: float):
    dim H = int(4 * ratio)
    layer up = Linear(2, H)
    layer down = Linear(H, 2)

model Outer(ratio: float, given: Wide):
    layer inner = Wide(ratio)

    fn own(x: [2]) -> [2]:
        return inner.down(inner.up(x)) + given.down(given.up(x))

    fn crossed(x: [2]) -> [2]:
        return inner.down(given.up(x))  # expect: E0401

fn made(ratio: float) -> Wide:
    return Wide(ratio)

fn in_a_list(all: List[Wide, 2], x: [2]) -> [2]:
    return all[0].down(all[1].up(x))  # expect: E0401

fn one_by_one(all: List[Wide], x: [2]) -> [2]:
    for one in all:
        x = one.down(one.up(x))
    return x

fn nested(a: Outer, b: Outer, x: [2]) -> [2]:
    x = a.inner.down(a.inner.up(x))
    return a.inner.down(b.inner.up(x))  # expect: E0401

fn if_present(one: Wide | None, x: [2]) -> [2]:
    return x if one is None else one.down(one.up(x))

fn main():
    a, b = made(1.0), made(2.0)
    print(a.down(a.up(ones(2))))
    print(a.down(b.up(ones(2))))  # expect: E0401
    both = [Wide(1.0), Wide(2.0)]
    print(both[0].down(both[1].up(ones(2))))  # expect: E0401
    hidden = a.up(ones(2))
    for _ in range(2):
        print(a.down(hidden))  # expect: E0401
        a = Wide(3.0)
