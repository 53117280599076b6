"""Modes reach every function, training reaches every weight, and a variable keeps its value."""

import pickle
import sys
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close

from shapescript.errors import RunError
from shapescript.runtime import train
from tests.support.programs import reported, workspace_of
from tests.support.running import compiled

MODES = """
    fn drop(x: [n]) -> [n]:
        return dropout(x, 0.5)
    fn noise(k: int) -> [3]:
        return randn(3)
    fn energy(x: [n]) -> []:
        return sum(drop(x), over=n)
    fn apply(g: fn([n]) -> [n], x: [m]) -> [m]:
        return g(x)
    fn named() -> fn([n]) -> [n]:
        return drop
    model Holder(g: fn([n]) -> [n]):
        fn forward(x: [m]) -> [m]:
            return g(x)
        fn given(h: fn([n]) -> [n], x: [m]) -> [m]:
            return h(x)
    model Noisy(h: fn(int) -> [3]):
        fn forward() -> [3]:
            return h(1)
    model Outer():
        param w = ones(3)
        layer inner = Noisy(noise)
        layer own: fn(int) -> [3] = noise
        fn forward() -> ([3], [3]):
            return inner(), own(1)
    fn holder() -> Holder:
        return Holder(drop)
    fn with_drop(g: fn([n]) -> [n]) -> Holder:
        return Holder(g)
    fn every_way(x: [m]) -> List[[m]]:
        h = Holder(drop)
        g: fn([n]) -> [n] = drop
        slope = grad(energy, wrt=x)
        results = [h(x), g(x), apply(g, x), h.given(g, x), named()(x), slope(x)]
        with eval(h):
            results += [h(x), g(x), apply(g, x), h.given(g, x), named()(x), slope(x)]
            late = with_drop(drop)
        return results + [late(x)]
"""


@pytest.mark.parametrize("checks", [True, False])
def test_a_function_value_follows_the_mode_of_its_call(checks):
    x = torch.ones(64)
    is_kept = [torch.equal(result, x) for result in compiled(MODES, checks).every_way(x)]
    assert is_kept == [False] * 6 + [True] * 6 + [False]


def test_a_held_function_follows_its_model():
    ss, x = compiled(MODES), torch.ones(64)
    for model in (ss.holder(), ss.Holder(ss.drop), pickle.loads(pickle.dumps(ss.holder()))):
        assert not torch.equal(model(x), x)
        assert torch.equal(model.eval()(x), x)
    assert [y.dtype for y in ss.Outer().double()()] == [torch.float64] * 2
    assert [y.device.type for y in ss.Outer().to("meta")()] == ["meta"] * 2
    assert list(ss.Outer().state_dict()) == ["w"]


def test_modes_compile_into_one_graph():
    ss, x = compiled(MODES), torch.ones(64)
    model = ss.holder().eval()
    assert torch.equal(torch.compile(model, fullgraph=True, backend="eager")(x), x)
    given = torch.compile(model.given, fullgraph=True, backend="eager")
    assert torch.equal(given(ss.named(), x), x)
    assert torch.equal(given(ss.drop, x), x)
    assert torch.equal(given(torch.relu, x), x)


def test_a_copy_leaves_evaluation_mode_with_its_original():
    net = nn.Sequential(nn.Dropout(), nn.Dropout().eval())
    with train.evaluating(net):
        with train.evaluating(net[0]):
            first = train.copy(net)
        second = train.copy(first)
        assert not any(module.training for one in (first, second) for module in one.modules())
    for one in (first, second):
        assert [module.training for module in one.modules()] == [True, True, False]


METHODS = """
    model Coder():
        layer fc = Linear(2, 2)
        layer drop = Dropout(0.5)
        fn encode(x: [2]) -> [2]:
            return drop(fc(x))
    model Holder(g: fn([2]) -> [2]):
        fn forward(x: [2]) -> [2]:
            return g(x)
    model Parent():
        layer coder = Coder()
        layer chain = Chain(coder.encode, relu)
        layer holder = Holder(coder.encode)
        fn forward(x: [2]) -> [2]:
            return holder(chain(x))
    fn chained(coder: Coder) -> fn([2]) -> [2]:
        return Chain(coder.encode, relu)
    fn held(coder: Coder) -> Holder:
        return Holder(coder.encode)
"""


@pytest.mark.parametrize("checks", [True, False])
def test_a_method_brings_its_model_along(checks, tmp_path):
    ss = compiled(METHODS, checks)
    coder, parent = ss.Coder(), ss.Parent()
    pairs = [(one, coder) for one in (ss.chained(coder), ss.held(coder), ss.Holder(coder.encode))]
    for whole, owner in [*pairs, (parent.chain, parent.coder), (parent.holder, parent.coder)]:
        assert set(train.sgd(whole, 0.1).parameters.values()) == set(owner.parameters())
        train.save(tmp_path / "whole", whole)
        assert len(load_file(tmp_path / "whole")) == 2
        with train.evaluating(whole):
            assert not owner.drop.training
            twin = train.copy(whole)
            assert_close(twin(torch.ones(2)), whole(torch.ones(2)))
        assert set(twin.parameters()).isdisjoint(owner.parameters())


def test_a_checkpoint_needs_a_shared_weight_only_once(tmp_path):
    ss = compiled(METHODS)
    saved, loaded = ss.Parent(), ss.Parent()
    train.save(tmp_path / "net", nn.ModuleDict({"coder": saved.coder}))
    train.load(tmp_path / "net", loaded)
    assert_close(loaded.eval()(torch.ones(2)), saved.eval()(torch.ones(2)))


WEIGHTS = """
    model Net():
        param w = ones(2)
        param ws = [ones(2), ones(2)]
        fn get() -> [2]:
            return w
        fn row() -> [1 2]:
            return w[None]
        fn weights() -> List[[2]]:
            return [w, ws[0], ws[1]]
        fn forward(x: [2]) -> [2]:
            return x * (w + ws[0] + ws[1])
    fn same(x: [2]) -> [2]:
        return x
    fn fit(g: fn([2]) -> [2]):
        minimize(sum(g(ones(2)), over=all), sgd(g, lr=1.0))
    fn fit_only(weights: List[[2]], net: Net):
        minimize(sum(net(ones(2)), over=all), sgd(weights, lr=1.0))
"""


@pytest.mark.parametrize(
    "read",
    [
        "net.w",
        "net.get()",
        "net.row()[0]",
        "same(net.w)",
        "Identity()(net.w)",
        "dropout(net.w, 0.0)",
        "detach(net.get())",
        "net.ws[1]",
        "net.weights()[2]",
        "[w for w in net.ws][0]",
    ],
)
@pytest.mark.parametrize("step", ["fit(net.forward)", "fit_only(weights, net)"])
def test_a_variable_keeps_the_value_that_a_weight_had(read, step):
    ss = compiled(f"""{WEIGHTS}
    fn main() -> ([2], [2]):
        net = Net()
        weights = net.weights()
        before = {read}
        {step}
        return before, net.w
    """)
    assert [one.tolist() for one in ss.main()] == [[1, 1], [0, 0]]


@pytest.mark.parametrize("read", ["net.w", "net.get()", "net.ws[0]", "net.w + net.ws[0]"])
def test_a_gradient_does_not_pass_through_an_old_value(read):
    ss = compiled(f"""{WEIGHTS}
    fn run(net: Net, every: int):
        opt = sgd(net, lr=0.1)
        w = {read}
        for _ in range(3):
            minimize(sum(w * w, over=all), opt, every=every)
    """)
    with pytest.raises(RunError, match="a value from before an earlier `minimize`"):
        ss.run(ss.Net(), 1)
    ss.run(ss.Net(), 3)


def test_an_optimiser_or_assign_reaches_the_weight_that_a_variable_was_read_from():
    ss = compiled(f"""{WEIGHTS}
    fn run(net: Net):
        w = net.get()
        weights = [w]
        opt = sgd(weights, lr=0.1)
        for _ in range(3):
            minimize(sum(net.w * net.w, over=all), opt)
        for one in net.ws:
            assign(one, 0)
    """)
    ss.run(net := ss.Net())
    assert_close(net.w.data, torch.full((2,), 0.8**3))
    assert not net.ws[1].any()


def test_a_variable_keeps_the_statistics_that_batch_norm_had():
    ss = compiled("""
        fn moved(norm: BatchNorm1d(2), x: [4 2]) -> ([2], [4 2]):
            before = norm.running_mean
            y = norm(x)
            return norm.running_mean - before, y
    """)
    assert_close(ss.moved(nn.BatchNorm1d(2), torch.ones(4, 2))[0], torch.full((2,), 0.1))


def test_a_weight_as_an_argument_stays_tied():
    ss = compiled("""
        model Decoder(w: [2 2]):
            fn forward(x: [2]) -> [2]:
                return x @ w
        model Coder():
            layer decoder = Decoder(encoder.weight)
            layer encoder = Linear(2, 2)
        fn through_a_variable(encoder: Linear(2, 2)) -> Decoder:
            w = encoder.weight
            assign(encoder.weight, 0)
            return Decoder(w)
    """)
    net = train.copy(ss.Coder()).double()
    assert net.decoder.w is net.encoder.weight
    assert list(net.decoder.parameters()) == [net.decoder.w]
    assert ss.through_a_variable(net.encoder).w is net.encoder.weight
    computed = ss.Decoder(net.encoder.weight * 2)
    assert [*computed.state_dict()] == ["w"]
    assert not [*computed.parameters()]
    assert_close(train.copy(computed).w, computed.w)


def test_a_generator_goes_on_but_does_not_start_again(monkeypatch):
    monkeypatch.setitem(sys.modules, "source", SimpleNamespace(count=lambda n: iter(range(n))))
    ss = compiled("""
        extern fn count(n: int) -> Stream[int] from "source:count"
        fn total(n: int, passes: int) -> int:
            numbers = count(n)
            sum_ = 0
            for _ in range(passes):
                for number in numbers:
                    sum_ += number
                    if number == 1:
                        break
            return sum_
    """)
    assert (ss.total(4, 2), ss.total(0, 3)) == (6, 0)
    with pytest.raises(RunError, match="`source:count` is used up"):
        ss.total(4, 3)


def test_blending_past_a_model_keeps_the_kind_of_a_state():
    ss = compiled("""
        model Spread(first: float):
            state v: [] NonNeg = abs(full(first))
    """)
    target = ss.Spread(3.0)
    with pytest.raises(RunError, match="would break `v`"):
        train.blend(target, ss.Spread(0.0), 2.0)
    train.blend(target, ss.Spread(4.0), 2.0)
    assert target.v == 5
    norms = nn.BatchNorm1d(2), nn.BatchNorm1d(2)
    norms[1].running_var.zero_()
    with pytest.raises(RunError, match="would break `running_var`"):
        train.blend(*norms, 2.0)


def test_a_weight_in_two_optimisers_is_named():
    net = nn.Linear(2, 1)
    with pytest.raises(RunError, match=r"^`bias` is in two"):
        train.minimize(net.bias.sum(), [train.sgd(net, 0.1), train.sgd(net.bias, 0.1)])


@pytest.mark.parametrize(("devices", "codes"), [("mps, cpu", ["E0702"]), ("cuda, cpu", [])])
def test_mps_has_no_f64(devices, codes):
    source = f"devices {devices}\nfn f(x: [n]) -> [n]:\n    return x to f64\n"
    assert [one.code for one in reported(*workspace_of(source))] == codes
