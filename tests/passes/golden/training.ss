fn train(net: Linear(2, 1), opt: Optimizer, x: [n 2], y: [n 1]) -> []:
    total = zeros()
    for xb, yb in batches(x, y, size=4):
        loss = mse(net(xb), yb)
        minimize(loss, opt)
        total += loss
    return total
