import os
import random

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from shapescript.errors import RunError
from shapescript.runtime import train
from tests.training.networks import Net, assert_identical, points


@pytest.mark.parametrize("rows", [0, 3, 8, 9])
@pytest.mark.parametrize("drop_last", [False, True])
def test_batches_equal_a_data_loaders(rows, drop_last):
    x, y = points(rows)
    stream = train.batches(x, y, size=4, drop_last=drop_last)
    loader = DataLoader(TensorDataset(x, y), 4, drop_last=drop_last)
    assert_identical(list(stream), list(loader))
    assert len(stream) == len(loader)


def test_each_pass_shuffles_anew_and_keeps_rows_together():
    x = torch.arange(50)
    stream = train.batches(x, -x, size=8, shuffle=True)
    orders = []
    for _ in range(2):
        xs, ys = map(torch.cat, zip(*stream, strict=True))
        assert_identical(xs.sort().values, x)
        assert_identical(ys, -xs)
        orders.append(xs)
    assert not orders[0].equal(orders[1])


def test_one_tensor_gives_tensors():
    assert [b.tolist() for b in train.batches(torch.arange(3), size=2)] == [[0, 1], [2]]


def test_mistakes():
    with pytest.raises(RunError, match=r"same first axis, but got \[3, 2\], \[4\]"):
        train.batches(torch.ones(3, 2), torch.ones(4), size=2)
    with pytest.raises(RunError, match="`size` must be"):
        train.batches(torch.ones(3), size=0)


class Workers(TensorDataset):
    def __getitem__(self, row):
        return *super().__getitem__(row), os.getpid()


def test_a_data_loader_with_workers_trains_as_batches_do():
    x, y = points(10)
    net = Net()
    reference = train.copy(net)
    opt, reference_opt = train.adam(net), train.adam(reference)
    loader = DataLoader(Workers(x, y), 4, num_workers=2)
    for _ in range(2):
        makers = set()
        for xb, yb, pids in train.iterate(loader, split=True):
            train.minimize(net.loss(xb, yb), opt)
            makers.update(pids.tolist())
        for xb, yb in train.iterate(train.batches(x, y, size=4), split=True):
            train.minimize(reference.loss(xb, yb), reference_opt)
        assert len(makers - {os.getpid()}) == 2
    assert_identical(net.state_dict(), reference.state_dict())


def test_a_seed_makes_a_run_repeatable():
    def run(seed):
        train.seed(seed)
        net = Net(dropout=0.5)
        opt = train.adam(net)
        for xb, yb in train.iterate(train.batches(*points(), size=5, shuffle=True), split=True):
            train.minimize(net.loss(xb, yb), opt)
        return net.last.weight.tolist(), random.random(), np.random.rand()

    for seed in (0, -3, 2**70):
        assert run(seed) == run(seed)
    assert all(a != b for a, b in zip(run(1), run(2), strict=True))
