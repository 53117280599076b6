/** The programs that the tests open. */

export const SIZES = `## Features of one example.
dim D = 4
## Classes to choose from.
dim C = 3
`;

/** Has one mistake, E0501. */
export const CLASSIFIER = `dim D = 4
dim Hidden = 32
dim C = 3

## A score for each class of each example.
fn scores(x: [b D], w1: [D Hidden], w2: [Hidden C]) -> [b C] Logit over C:
    hidden = relu(x @ w1)
    return hidden @ w2

fn loss(x: [b D], y: [b] Index[C], w1: [D Hidden], w2: [Hidden C]) -> [] NonNeg:
    logits = scores(x, w1, w2)
    probs = softmax(logits, over=C)
    return cross_entropy(probs, y, over=C)
`;

export const AVERAGE = `dim C = 3

fn average(z: [b C]) -> [C]:
    return mean(z, over=b)
`;

export const IMPORTER = `from sizes import C, D

fn project(x: [b D], w: [D C]) -> [b C]:
    return x @ w
`;

export const MODELS = `model Block(Width: dim, Heads: dim) where Width % Heads == 0:
    layer fc = Linear(Width, Width)

    fn forward(x: [b Width]) -> [b Width]:
        return fc(x)

model Tower(Width: dim = 12) where Width % 3 == 0:
    layer blocks = [Block(Width, 3) for _ in range(2)]
    layer head = Linear(Width, 3)
`;

export const MAIN = `fn main():
    print(f"the answer is {6 * 7}")
`;

/** Fails on line 6 unless `rows` is 3. */
export const OPTIONS = `dim Rows = 3

fn main(name: str, rows: dim = 2, sizes: dims = [1, 2], loud: bool = False):
    print(f"hello {name} {sizes} {loud}")
    x = ones(rows, 4)
    assert rows == Rows
    print(f"summed to {sum(x, over=all)}")
`;

/** Fails on line 13, where a label is out of range. */
export const DEBUGGED = `dim C = 10

fn scores(x: [b C]) -> [b C] Logit over C:
    z = (x * 2) as Logit over C
    return z

fn main(batch: dim = 32):
    x = ones(batch, C)
    logits = scores(x)
    print("scored")
    labels = arange(batch)
    print("labelled")
    y = labels as Index[C]
    print(cross_entropy(logits, y, over=C))
`;
