"""Trains the classifier from Python: `shapescript run examples/classifier/driver.py`."""

import torch
from classifier import Classifier, spiral

torch.manual_seed(0)
points, arms = spiral(1000)
net = Classifier()
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)

for step in range(1, 201):
    loss = net.loss(points, arms)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.3f}")

print(f"test accuracy: {net.accuracy(*spiral(500)).item():.1%}")
