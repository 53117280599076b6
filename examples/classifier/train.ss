from classifier import Classifier, spiral

## Trains the spiral classifier, and tests it on points that it has not seen.
fn main(epochs: int = 20, lr: float = 0.01):
    seed(0)
    points, arms = spiral(1000)
    test_points, test_arms = spiral(500)
    net = Classifier()
    opt = adam(net, lr=lr)
    for epoch in range(1, epochs + 1):
        for x, y in batches(points, arms, size=64, shuffle=True):
            minimize(net.loss(x, y), opt)
        if epoch % 5 == 0:
            with eval(net):
                print(f"epoch {epoch}: loss {net.loss(points, arms):.3f}")
    with eval(net):
        print(f"test accuracy: {net.accuracy(test_points, test_arms):.1%}")
