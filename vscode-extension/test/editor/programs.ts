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

export const MODEL = `model Tiny():
    layer head = Linear(4, 3)

    fn forward(x: [b 4]) -> [b 3]:
        return head(x)
`;

export const MAIN = `fn main():
    print(f"the answer is {6 * 7}")
`;
