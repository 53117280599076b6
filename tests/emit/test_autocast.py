"""Calls from Python in half precision, under autocast."""

import pickle
from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from shapescript.errors import ShapeError
from tests.support.running import compiled

F16, BF16 = torch.float16, torch.bfloat16
ss = compiled("""
    fn first(x: [n]) -> [2*n]:
        return concat(x, x, over=n)
    fn second(x: [n], y: [n]) -> [2 n]:
        return stack([y, x])
    fn listed(xs: List[[n], 2]) -> [2 n]:
        return stack(xs)
    model Net():
        layer norm = LayerNorm(2)
        fn forward(x: [b 1 2 2 2]) -> [b 1 2 2 2]:
            # Autocast runs this pool in f32.
            return norm(avg_pool3d(x, 1))
    fn through(nets: List[Net(), 1], x: [b 1 2 2 2]) -> [b 1 2 2 2]:
        return nets[0](x)
""")
X = torch.arange(8.0).view(1, 1, 2, 2, 2)


@pytest.mark.parametrize(("own", "other"), [(BF16, F16), (F16, BF16)])
@pytest.mark.parametrize(
    "call", [ss.first, lambda x: ss.second(x.float(), x), lambda x: ss.listed([x, x])]
)
def test_the_other_half_precision_is_refused_where_it_enters(call, own, other):
    x = torch.ones(2)
    assert call(x.to(other) if call is ss.first else x).sum() == 4
    with torch.autocast("cpu", own):
        assert call(x.to(own)).sum() == 4
        with pytest.raises(ShapeError, match="under autocast"):
            call(x.to(other))


def test_so_are_weights_that_have_it():
    with torch.autocast("cpu", BF16), pytest.raises(ShapeError, match="the weights should be"):
        ss.Net().half()(X)


@pytest.mark.parametrize("dtype", [torch.float32, BF16])
@pytest.mark.parametrize("call", [lambda net, x: net(x), lambda net, x: ss.through([net], x)])
def test_a_norm_with_half_weights_takes_what_autocast_makes(call, dtype):
    with torch.autocast("cpu", BF16):
        found = call(ss.Net().to(BF16), X.to(dtype))
    assert_close(found, F.layer_norm(X.to(BF16), [2]))


def test_such_a_model_can_still_be_copied_and_widened():
    net = ss.Net().to(BF16)
    with torch.autocast("cpu", BF16):
        expected = net(X)
        for other in (deepcopy(net), pickle.loads(pickle.dumps(net))):
            assert_close(other(X), expected)
            assert len(other.norm._forward_pre_hooks) == 1
    assert_close(net.float()(X), F.layer_norm(X, [2]))


def test_other_models_get_no_hooks():
    wide, half = ss.Net(), ss.Net().to(BF16)
    half(X.to(BF16))
    with torch.autocast("cpu", BF16):
        wide(X.to(BF16))
    assert not wide.norm._forward_pre_hooks and not half.norm._forward_pre_hooks
