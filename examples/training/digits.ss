# A network of logistic layers, whose depth and widths are options, trained on MNIST-style files.
# The design follows Justin Le's "Extensible Neural Networks with Backprop".

dim Side = 28
dim Pixels = Side*Side
dim Classes = 10

## One logistic layer for each of `Widths`, then a linear one.
model Network(In: dim, Widths: dims, Out: dim):
    layer first: fn([b In]) -> [b Out] = (
        Chain(Linear(In, Widths[0]), sigmoid, Network(Widths[0], Widths[1:], Out)) if len(Widths)
        > 0
        else Linear(In, Out)
    )

    fn forward(x: [b In]) -> [b Out] Logit over Out:
        return first(x)

    ## The fraction of wrong answers.
    fn error(x: [b In], labels: [b] Index[Out]) -> [] Prob:
        wrong = argmax(forward(x), over=Out) != labels
        return mean(wrong to float, over=b)

## `path`, or its gzipped form if only that is there.
fn located(path: str) -> str:
    return path if exists(path) or not exists(f"{path}.gz") else f"{path}.gz"

fn read_split(folder: str, split: str) -> ([?n Pixels], [n] Index[Classes]):
    images: [n Side Side] u8 = read_idx(located(f"{folder}/{split}-images-idx3-ubyte"))
    labels: [n] Index[Classes] = read_idx(located(f"{folder}/{split}-labels-idx1-ubyte"))
    return (images to float to [n Pixels]) / 255, labels

## Trains on the four IDX files of MNIST or Fashion-MNIST in the folder `data`.
fn main(data: str, widths: dims = [300, 100], epochs: int = 10, lr: float = 2e-3):
    seed(0)
    images, labels = read_split(data, "train")
    test_images, test_labels = read_split(data, "t10k")
    net = Network(Pixels, widths, Classes)
    opt = adam(net, lr=lr)
    for epoch in range(1, epochs + 1):
        for x, y in batches(images, labels, size=64, shuffle=True):
            minimize(cross_entropy(net(x), y, over=Classes), opt)
        with eval(net):
            seen = net.error(images, labels)
            unseen = net.error(test_images, test_labels)
        print(f"epoch {epoch}: training error {seen:.2%}, validation error {unseen:.2%}")
        log_metric("error/training", seen)
        log_metric("error/validation", unseen)
