import math

import pytest
import torch
from torch.testing import assert_close

from shapescript.errors import RunError
from shapescript.runtime import train
from tests.training.networks import Net, Tied, points, snapshot


def test_evaluating_restores_each_mode_even_after_an_error():
    net = Net(dropout=0.5, norm=True)
    net.norm.eval()
    with pytest.raises(KeyError), train.evaluating(net):
        assert not net.drop.training
        assert not net.loss(*points()).requires_grad
        raise KeyError
    assert (net.drop.training, net.norm.training, torch.is_grad_enabled()) == (True, False, True)


def test_a_copy_is_independent_and_keeps_its_ties():
    net = Tied()
    twin = train.copy(net)
    assert twin.head.weight is twin.embed.weight
    assert twin.head.weight.equal(net.head.weight)
    assert twin.head.weight.data_ptr() != net.head.weight.data_ptr()


def test_blend_moves_a_tied_weight_once():
    target, source = Tied(), Tied()
    expected = 0.75 * target.head.weight + 0.25 * source.head.weight
    train.blend(target, source, 0.25)
    assert_close(target.head.weight, expected)


def test_blend_moves_statistics_copies_counters_and_keeps_masks():
    source = Net(norm=True)
    source.register_buffer("mask", torch.tensor([0.0, -math.inf]))
    target = train.copy(source)
    source.loss(*points())
    expected = snapshot(source)
    expected["norm.running_mean"] *= 0.25
    expected["norm.running_var"] = 0.75 + 0.25 * source.norm.running_var
    train.blend(target, source, 0.25)
    assert_close(target.state_dict(), expected)


def test_blend_refuses_another_design():
    with pytest.raises(RunError, match=r"differ at `first\.bias`"):
        train.blend(Net(hidden=5), Net(hidden=6), 0.5)


def test_assign_overwrites_a_weight_in_place():
    layer = torch.nn.Linear(3, 3)
    expected = layer.weight.detach().T.clone()
    train.assign(layer.weight, layer.weight.T)
    train.assign(layer.bias, 0)
    assert layer.weight.equal(expected)
    assert layer.bias.tolist() == [0, 0, 0]
    with pytest.raises(RunError, match="a whole `param`"):
        train.assign(layer.weight[0], 0)


def test_blend_moves_complex_weights():
    target, source = (torch.nn.Parameter(torch.tensor([one])) for one in (4j, 8 + 0j))
    train.blend(target, source, 0.25)
    assert target.tolist() == [2 + 3j]


def test_evaluating_lets_a_model_undo_what_its_eval_did():
    class Merging(torch.nn.Identity):
        """As a LoRA layer folds its update into its weight for evaluation."""

        def train(self, mode=True):
            self.is_merged = not mode
            return super().train(mode)

    net = torch.nn.Sequential(Merging(), Merging())
    net[1].eval()
    with train.evaluating(net):
        assert [layer.is_merged for layer in net] == [True, True]
    assert [layer.is_merged for layer in net] == [False, True]
