"""Operands are computed in the order written, and nothing changes one afterwards."""

import sys
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from tests.support.running import compiled


@pytest.mark.parametrize(
    ("call", "reference"),
    [
        ("mask(rand(9), rand(9) > 0.5)", lambda a, b: a.masked_fill(b <= 0.5, -torch.inf)),
        ("lerp(end=rand(9), start=rand(9), weight=0.25)", lambda a, b: b.lerp(a, 0.25)),
        ("mse(target=rand(9), prediction=2 * rand(9))", lambda a, b: (a - 2 * b).square().mean()),
    ],
)
def test_draws_are_made_in_the_order_written(call, reference):
    ss = compiled(f"fn f() -> [9]:\n    return zeros(9) + {call}\n")
    torch.manual_seed(0)
    found = ss.f()
    torch.manual_seed(0)
    torch.testing.assert_close(found, reference(torch.rand(9), torch.rand(9)).expand(9))


@pytest.fixture(params=[True, False], ids=["checked", "unchecked"])
def ss(request, monkeypatch):
    library = SimpleNamespace(
        double=lambda x: x.mul_(2),
        double_last=lambda xs: xs[-1].mul_(2),
        Rectifier=lambda: nn.ReLU(inplace=True),
        Late=lambda: nn.Sequential(nn.Tanh(), nn.ReLU(inplace=True)),
    )
    monkeypatch.setitem(sys.modules, "in_place", library)
    source = """
        extern fn double(x: [n]) -> [n] from "in_place:double"
        extern fn double_last(xs: List[[n], 1]) -> [n] from "in_place:double_last"
        extern fn fill(tensor: [a b]) -> [a b] from "torch.nn.init:ones_"
        extern model Rectifier() from "in_place:Rectifier":
            fn forward(x: [n]) -> [n]
        extern model Late() from "in_place:Late":
            fn forward(x: [n]) -> [n]
        fn by_function(x: [n]) -> [n]:
            return double(x) + x
        fn in_a_list(x: [n]) -> [n]:
            return double_last([x]) + x
        model ByModel():
            layer inner = Rectifier()
            fn forward(x: [n]) -> [n]:
                return inner(x) + x
        model Harmless():
            layer inner = Late()
            fn forward(x: [n]) -> [n]:
                return inner(x) + x
        fn initialised(net: Linear(2, 2)) -> [2 2]:
            assign(net.weight, 5)
            before = net.weight
            _ = fill(net.weight)
            return before - net.weight
    """
    return compiled(source, checks=request.param)


def test_python_may_not_change_an_argument(ss):
    for call in (ss.by_function, ss.in_a_list, ss.ByModel()):
        with pytest.raises(Exception, match="changed an argument in place"):
            call(torch.ones(2))


def test_it_may_change_its_own_tensors_and_a_param(ss):
    with torch.inference_mode():
        assert ss.Harmless()(-torch.ones(2)).tolist() == [-1, -1]
    assert ss.Harmless()(-torch.ones(2)).tolist() == [-1, -1]
    assert ss.initialised(nn.Linear(2, 2)).tolist() == [[4, 4], [4, 4]]
