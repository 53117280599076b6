fn settle(x: [n], limit: float, steps: int) -> [n]:
    for _ in range(steps):
        if limit < 0:
            break
        x = x / 2 if limit > 1 else relu(x)
    return x
