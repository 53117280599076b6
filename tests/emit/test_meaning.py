"""A program means what it says, or stops: keywords, modes, draws, files and class weights."""

import sys
from types import ModuleType

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from shapescript.errors import RunError
from shapescript.runtime import portable_source, train
from tests.support.programs import assert_as_marked
from tests.support.running import compiled

# A module that needs only torch has errors of its own.
FAILURE = (RunError, ValueError)


@pytest.fixture(params=[True, False], ids=["checked", "unchecked"])
def build(request):
    torch.manual_seed(0)
    return lambda source: compiled(source, request.param)


@pytest.fixture
def python(monkeypatch):
    class Scale(nn.Module):
        def __init__(self, shift=0.0, by=1.0):
            super().__init__()
            self.shift, self.by = shift, by

        def forward(self, x, power=1.0, times=1.0):
            return (x * self.by + self.shift) ** power * times

    module = ModuleType("outside")
    module.Scale, module.minus = Scale, lambda a, b: a - b
    module.only = lambda x, *, by: x * by
    monkeypatch.setitem(sys.modules, "outside", module)


def test_a_keyword_reaches_python_as_a_keyword(build, python):
    ss = build("""
        extern fn unit(x: [b d], eps: float = 10.0) -> [b d] from "torch.nn.functional:normalize"
        extern fn minus(b: [n], a: [n]) -> [n] from "outside:minus"
        extern fn renamed(x: [n], y: [n]) -> [n] from "outside:minus"
        extern fn only(x: [n], by: float) -> [n] from "outside:only"
        extern fn power(x: float, y: float) -> float from "math:pow"
        extern fn misnamed(x: [b d], small: float) -> [b d] from "torch.nn.functional:normalize"
        extern model Scale(by: float) from "outside:Scale":
            fn forward(x: [n], times: float = 2.0) -> [n]
        fn calls(x: [n]) -> ([n], [n], [n], [n], [n], [n]):
            net = Scale(by=3.0)
            with eval(net):
                return (
                    minus(x, 3 * x), minus(b=x, a=3 * x), renamed(x, y=3 * x), only(x, by=2.0),
                    net(x), net(x, times=5.0),
                )
    """)
    x = torch.tensor([[3.0, 4.0]])
    assert_close([ss.unit(x, eps=0.5), ss.unit(x)], [x / 5, x / 10])
    assert_close(ss.calls(x[0]), tuple(x[0] * factor for factor in (-2, 2, -2, 2, 6, 15)))
    assert ss.power(2.0, y=3.0) == 8
    with pytest.raises(FAILURE, match="`normalize` has no parameter `small`"):
        ss.misnamed(x, small=0.5)


def test_dropout_follows_the_models_that_a_function_is_given(build):
    ss = build("""
        fn helper(x: [n]) -> [n]:
            return dropout(x, 0.5)
        fn one(net: Linear(64, 64), x: [64]) -> [64]:
            with no_grad():
                return helper(net(x))
        fn listed(nets: List[Linear(64, 64), 2], x: [64]) -> [64]:
            return dropout(nets[0](x), 0.5)
        fn valued(f: fn([64]) -> [64], x: [64]) -> [64]:
            return dropout(f(x), 0.5)
    """)
    resting, training, x = nn.Linear(64, 64).eval(), nn.Linear(64, 64), torch.ones(64)
    for result in (ss.one(resting, x), ss.listed([resting] * 2, x), ss.valued(resting.forward, x)):
        assert_close(result, resting(x))
    for result in (ss.one(training, x), ss.listed([resting, training], x), ss.valued(F.relu, x)):
        assert result.eq(0).any()


@pytest.mark.parametrize("bad", [[1, torch.inf], [1, torch.nan], [-torch.inf, -torch.inf]])
def test_scores_that_are_no_distribution_are_not_sampled(build, bad):
    ss = build("fn draw(z: [b C]) -> [b] Index[C]:\n    return sample(z, over=C)\n")
    masked = [-torch.inf, 0.0]
    assert ss.draw(torch.tensor([masked])).tolist() == [1]
    with pytest.raises(FAILURE, match="`sample` got scores"):
        ss.draw(torch.tensor([masked, bad]))


def test_nan_is_no_probability_to_draw_with(build):
    ss = build("fn draw(z: [n]) -> [n] Prob:\n    return bernoulli(sigmoid(z))\n")
    with pytest.raises(FAILURE, match="NaN"):
        ss.draw(torch.tensor([torch.nan]))


@pytest.mark.parametrize(
    ("values", "declared", "fits"),
    [
        (np.array([2**31 + 5], np.uint32), "i32", False),
        (np.array([2**31 - 1], np.uint32), "i32", True),
        (np.array([2**63], np.uint64), "i64", False),
        (np.array([2**63 + 1], np.uint64), "Index[4]", False),
        (np.array([-(2**31) - 1]), "i32", False),
        (np.array([1e39]), "float", False),
        (np.array([1e38, np.inf, 1e-60]), "float", True),
        (np.array([7e4], np.float32), "f16", False),
        (np.array([1e39j]), "complex", False),
        (np.array([4]), "Index[4]", False),
    ],
)
def test_a_file_holds_only_what_its_type_can(build, tmp_path, values, declared, fits):
    ss = build(f"""
        fn read(path: str) -> [?n] {declared}:
            x: [n] {declared} = read_npy(path)
            return x
    """)
    np.save(path := str(tmp_path / "x.npy"), values)
    if fits:
        assert ss.read(path).tolist() == pytest.approx(values.tolist())
    else:
        with pytest.raises(FAILURE, match=r"x\.npy"):
            ss.read(path)


def test_claims_and_what_python_returns_are_always_checked(build):
    ss = build("""
        extern fn grown(x: [n]) -> [n] from "torch:diag"
        fn claim(x: [n]) -> [n] Prob over n:
            return x as Prob over n
        fn position(i: [n] i64) -> [n] Index[n]:
            return i as Index[n]
    """)
    assert ss.claim(torch.tensor([0.25, 0.75])).sum() == 1
    for call, message in [
        (lambda: ss.claim(torch.tensor([0.5, 0.75])), "a sum of 1.25"),
        (lambda: ss.position(torch.tensor([0, 2])), "the value 2"),
        (lambda: ss.grown(torch.ones(2)), r"shape \(2, 2\)"),
    ]:
        with pytest.raises(FAILURE, match=message):
            call()


def test_the_helpers_that_are_copied_have_names_of_their_own():
    rows = [row for row in portable_source().splitlines() if row.startswith(("def ", "class "))]
    names = [row.split()[1].partition("(")[0] for row in rows]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("reduce", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (
            "cross_entropy(z, y, over=C, weight=w, label_smoothing=0.2, ignore=1",
            lambda z, y, w, **k: F.cross_entropy(z, y, w, ignore_index=1, label_smoothing=0.2, **k),
        ),
        ("cross_entropy(z, y, over=C, weight=w", F.cross_entropy),
        ("nll(log_softmax(z, over=C), y, over=C, weight=w", F.cross_entropy),
        *(
            (
                f"bce_with_logits(z, one_hot(y), {name}=w",
                lambda z, y, w, name=name, **k: F.binary_cross_entropy_with_logits(
                    z, F.one_hot(y, 3).double(), **{name: w}, **k
                ),
            )
            for name in ("weight", "pos_weight")
        ),
    ],
)
def test_class_weights_get_their_gradient(ours, theirs, reduce):
    f = compiled(f"""
        fn f(z: [b C], y: [b] Index[C], w: [C]) -> []:
            return sum({ours}, reduce="{reduce}"), over=all)
    """).f
    z, y = torch.randn(5, 3, dtype=torch.float64), torch.tensor([0, 1, 2, 2, 1])
    w = torch.tensor([0.5, 1.0, 3.0], dtype=torch.float64, requires_grad=True)
    assert_close(f(z, y, w), theirs(z, y, w.detach(), reduction=reduce).sum())
    assert torch.autograd.gradcheck(lambda w: f(z, y, w), w)


def test_an_argument_never_stands_where_pytorch_has_another():
    assert_as_marked("""
        fn f(net: Linear(2, 2), x: [n]) -> []:
            _ = sgd(net, 0.1, 0.9, 0.5)  # expect: E0301
            _ = sgd(net, 0.1, 0.9, weight_decay=0.5)
            _ = smooth_l1(x, x, 0.5)  # expect: E0301
            return smooth_l1(x, x, beta=0.5)
    """)


def test_only_causal_attention_needs_a_past(build):
    ss = build("""
        fn attend(q: [b t d], k: [b s d], causal: bool) -> [b t d]:
            return attention(q, k, k, over=s, causal=causal)
        fn by_size(q: [b t d], k: [b s d]) -> [b t d]:
            return attention(q, k, k, over=s, causal=t == s)
        fn heads(net: MultiheadAttention(4, 2), q: [b t 4], k: [b s 4], causal: bool) -> [b t 4]:
            return net(q, k, k, over=s, causal=causal)[0]
    """)
    q, k, net = (
        torch.randn(1, 5, 4),
        torch.randn(1, 3, 4),
        nn.MultiheadAttention(4, 2, batch_first=True),
    )
    for result in (ss.attend(q, k, False), ss.by_size(q, k)):
        assert_close(result, F.scaled_dot_product_attention(q, k, k))
    assert_close(ss.heads(net, q, k, False), net(q, k, k)[0])
    for call in (lambda: ss.attend(q, k, True), lambda: ss.heads(net, q, k, True)):
        with pytest.raises(FAILURE, match="t <= s"):
            call()


LOOPS = """
    fn fit(least: dim, most: dim):
        net = Linear(4, 1)
        opt = adam(net)
        for rows in range(least, most):
            for x in batches(randn(rows, 4), size=8, drop_last=True):
                minimize(mse(net(x), x[:, :1]), opt)
"""


def test_a_training_loop_that_never_has_a_whole_batch_fails_the_run(build, capsys):
    with pytest.raises(RunError, match="never took a step"), train.session("cpu", (), None):
        build(LOOPS).fit(5, 8)
    assert capsys.readouterr().err.count("5 rows make no whole batch of 8") == 1


def test_one_that_fills_up_later_does_not(build):
    with train.session("cpu", (), None):
        assert build(LOOPS).fit(5, 9) is None


def test_a_stage_prints_as_it_was_written():
    net = compiled("""
        model Net():
            layer body = Chain(Linear(2, 2), relu, leaky_relu(0.2))
    """).Net()
    assert [repr(stage) for stage in net.body[1:]] == ["relu", "leaky_relu(0.2)"]
