# A built-in layer's type is written as the layer is built.

fn normed(norm: LayerNorm((C, D)), x: [b C D]) -> [b C D]:
    return norm(x)

fn uneven(conv: Conv2d(C, D, (3, 2)), x: [b C 8 8]) -> [b D 6 7]:
    return conv(x)

fn same(conv: Conv2d(C, D, 3, padding="same"), x: [b C 8 8]) -> [b D 8 8]:
    return conv(x)

fn mirrored(conv: Conv1d(C, D, 3, padding=1, padding_mode="reflect"), x: [b C 8]) -> [b D 8]:
    return conv(x)

fn main():
    x = randn(2, 3, 8, 8)
    _ = normed(LayerNorm((8, 8)), x[0])
    _ = uneven(Conv2d(3, 4, (3, 2)), x)
    _ = same(Conv2d(3, 4, 3, padding="same"), x)
    _ = mirrored(Conv1d(8, 4, 3, padding=1, padding_mode="reflect"), x[0])
    _ = uneven(Conv2d(3, 4, (2, 3)), x)  # expect: E0401
    _ = same(Conv2d(3, 4, 3), x)  # expect: E0302
