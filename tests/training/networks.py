"""Small models and data for the tests of training."""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self, hidden=5, dropout=0.0, norm=False):
        super().__init__()
        self.first = nn.Linear(4, hidden, bias=not norm)
        self.norm = nn.BatchNorm1d(hidden) if norm else nn.Identity()
        self.drop = nn.Dropout(dropout)
        self.last = nn.Linear(hidden, 3)

    def forward(self, x):
        return self.last(self.drop(self.norm(self.first(x)).tanh()))

    def loss(self, x, y):
        return F.cross_entropy(self.forward(x), y)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(6, 4)
        self.head = nn.Linear(4, 6, bias=False)
        self.head.weight = self.embed.weight

    def loss(self, tokens):
        return F.cross_entropy(self.head(self.embed(tokens)), tokens.flip(0))


def points(rows=12):
    generator = torch.Generator().manual_seed(rows)
    return torch.randn(rows, 4, generator=generator), torch.randint(3, (rows,), generator=generator)


def snapshot(model):
    return {key: value.clone() for key, value in model.state_dict().items()}


def assert_identical(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
