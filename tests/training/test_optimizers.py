import math
import sys
from functools import partial

import pytest
import torch
from torch import nn, optim
from torch.optim import lr_scheduler
from torch.testing import assert_close

from shapescript.errors import RunError
from shapescript.runtime import train
from tests.training.networks import Net, Tied, assert_identical, points, snapshot

RULES = [
    (train.sgd, optim.SGD, {"lr": 0.1}),
    (train.sgd, optim.SGD, {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.1}),
    (train.sgd, optim.SGD, {"lr": 0.1, "momentum": 0.9, "nesterov": True}),
    (train.adam, optim.Adam, {}),
    (train.adam, optim.Adam, {"lr": 0.05, "betas": (0.5, 0.9), "eps": 0.01, "weight_decay": 0.1}),
    (train.adamw, optim.AdamW, {}),
    (train.adamw, optim.AdamW, {"lr": 0.05, "betas": (0.0, 0.9), "weight_decay": 0.3}),
    (train.rmsprop, optim.RMSprop, {}),
    (
        train.rmsprop,
        optim.RMSprop,
        {"alpha": 0.9, "eps": 0.01, "weight_decay": 0.1, "momentum": 0.5},
    ),
]


def torch_step(loss, opt):
    opt.zero_grad()
    loss.backward()
    opt.step()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("ours", "theirs", "settings"), RULES)
def test_updates_equal_torch_optim(ours, theirs, settings, dtype):
    x, y = points()
    net = Net().to(dtype)
    reference = train.copy(net)
    opt, reference_opt = ours(net, **settings), theirs(reference.parameters(), **settings)
    for _ in range(10):
        train.minimize(net.loss(x.to(dtype), y), opt)
        torch_step(reference.loss(x.to(dtype), y), reference_opt)
    assert_close(net.state_dict(), reference.state_dict())
    assert train.steps_taken(opt) == 10


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("ours", "theirs", "settings"), [RULES[1], RULES[4], RULES[8]])
def test_updates_in_half_precision(ours, theirs, settings, dtype):
    weight = nn.Parameter(torch.linspace(1, 2, 67).to(dtype))
    reference = nn.Parameter(weight.detach().float())
    opt, reference_opt = ours(weight, **settings), theirs([reference], **settings)
    for _ in range(3):
        train.minimize(weight.square().sum(), opt)
        torch_step(reference.square().sum(), reference_opt)
    assert_close(weight.float(), reference, rtol=0, atol=0.03)


@pytest.mark.parametrize(("ours", "theirs", "settings"), RULES)
def test_transposed_weights_and_weights_that_sit_out_steps(ours, theirs, settings):
    weights = nn.ParameterList([torch.randn(3, 4).T, torch.randn(4, 3), torch.randn(())])
    reference = train.copy(weights)
    opt, reference_opt = ours(weights, **settings), theirs(reference.parameters(), **settings)
    x, _ = points()

    def loss(w, step):
        return (x @ w[0]).sin().mean() * w[2] + (w[1].sum() if step % 2 else 0)

    for step in range(6):
        train.minimize(loss(weights, step), opt)
        torch_step(loss(reference, step), reference_opt)
    assert_close(weights.state_dict(), reference.state_dict())


@pytest.mark.parametrize(("ours", "theirs", "settings"), RULES)
def test_a_weight_that_is_a_slice(ours, theirs, settings):
    weight = nn.Parameter(torch.randn(4, 6)[:, :3])
    reference = nn.Parameter(weight.detach().clone())
    opt, reference_opt = ours(weight, **settings), theirs([reference], **settings)
    for _ in range(3):
        train.minimize(weight.sin().sum(), opt)
        torch_step(reference.sin().sum(), reference_opt)
    assert_close(weight, reference)


def test_a_tied_weight_moves_once():
    net, tokens = Tied(), torch.arange(6)
    reference = train.copy(net)
    train.minimize(net.loss(tokens), train.sgd([net, net.head], lr=0.5))
    torch_step(reference.loss(tokens), optim.SGD(reference.parameters(), lr=0.5))
    assert_close(net.state_dict(), reference.state_dict())


@pytest.mark.parametrize(
    ("choose", "moved"),
    [
        (lambda net: net.first, {"first.weight", "first.bias"}),
        (lambda net: net.last.bias, {"last.bias"}),
        (lambda net: [net.first.bias, net.last], {"first.bias", "last.weight", "last.bias"}),
        (lambda net: net.last.forward, {"last.weight", "last.bias"}),
        (lambda net: partial(Net.forward, net.last), {"last.weight", "last.bias"}),
        (lambda net: [torch.relu, net.first.weight], {"first.weight"}),
    ],
)
def test_an_optimiser_takes_members_functions_and_lists(choose, moved):
    net = Net()
    before = train.copy(net).state_dict()
    train.minimize(net.loss(*points()), train.sgd(choose(net), lr=0.1))
    assert {key for key, new in net.state_dict().items() if not new.equal(before[key])} == moved


def test_frozen_weights_stay():
    net = Net()
    before = snapshot(net.first)
    net.first.weight.requires_grad_(False)
    opt = train.adamw(net)
    net.first.bias.requires_grad_(False)
    train.minimize(net.loss(*points()), opt)
    assert_identical(net.first.state_dict(), before)


def test_a_lazy_model_must_be_called_first():
    with pytest.raises(RunError, match="`weight` has no shape yet"):
        train.adam(nn.LazyLinear(2))


@pytest.mark.parametrize("weights", [nn.ReLU(), torch.relu, []])
def test_nothing_to_train(weights):
    with pytest.raises(RunError, match="`adam` was given nothing to train"):
        train.adam(weights)


@pytest.mark.parametrize(
    ("make", "culprit"),
    [
        (partial(train.sgd, lr=-1.0), "lr"),
        (partial(train.sgd, lr=math.nan), "lr"),
        (partial(train.sgd, lr=0.1, nesterov=True), "momentum"),
        (partial(train.adam, lr=lambda step: math.inf), "lr"),
        (partial(train.adam, betas=(0.9, 1.0)), "betas"),
        (partial(train.adamw, weight_decay=-0.1), "weight_decay"),
        (partial(train.rmsprop, alpha=1.5), "alpha"),
        (lambda _: train.step_schedule(0.1, 0, 0.5), "every"),
        (lambda _: train.cosine_schedule(0.1, 10, warmup=-1), "warmup"),
    ],
)
def test_bad_settings_are_named(make, culprit):
    with pytest.raises(RunError, match=f"`{culprit}`"):
        make(Net())


def warm_cosine(opt):
    stages = [lr_scheduler.LinearLR(opt, 1 / 4, 1, 3), lr_scheduler.CosineAnnealingLR(opt, 8)]
    return lr_scheduler.SequentialLR(opt, stages, [4])


@pytest.mark.parametrize(
    ("schedule", "scheduler"),
    [
        (
            train.cosine_schedule(0.1, 12, final=0.01),
            lambda o: lr_scheduler.CosineAnnealingLR(o, 12, 0.01),
        ),
        (train.cosine_schedule(0.1, 12, warmup=4), warm_cosine),
        (train.linear_schedule(0.1, 8, final=0.02), lambda o: lr_scheduler.LinearLR(o, 1, 0.2, 8)),
        (train.step_schedule(0.1, 3, 0.5), lambda o: lr_scheduler.StepLR(o, 3, 0.5)),
        (train.exponential_schedule(0.1, 0.9), lambda o: lr_scheduler.ExponentialLR(o, 0.9)),
    ],
)
def test_schedules_equal_torch_optim(schedule, scheduler):
    x, y = points()
    net = Net()
    reference = train.copy(net)
    opt, reference_opt = train.sgd(net, schedule), optim.SGD(reference.parameters(), 0.1)
    rates = scheduler(reference_opt)
    for _ in range(13):
        assert train.learning_rate(opt) == pytest.approx(rates.get_last_lr()[0])
        train.minimize(net.loss(x, y), opt)
        torch_step(reference.loss(x, y), reference_opt)
        rates.step()
    assert_close(net.state_dict(), reference.state_dict())


@pytest.mark.parametrize("schedule", [train.cosine_schedule, train.linear_schedule])
def test_a_finished_schedule_stays_at_its_final_rate(schedule):
    rate = schedule(1.0, 4, warmup=4, final=0.1)
    assert [rate(step) for step in (0, 3, 4, 100)] == [0.25, 1.0, 0.1, 0.1]


@pytest.mark.parametrize(("ours", "theirs", "settings"), RULES)
def test_complex_weights_move_as_in_torch_optim(ours, theirs, settings, monkeypatch):
    # The update that a GPU gets by default, which treats complex numbers apart.
    for name in ("adam", "rmsprop"):
        rules = sys.modules[f"torch.optim.{name}"]
        monkeypatch.setattr(rules, "_default_to_fused_or_foreach", lambda *_, **__: (False, True))
    weight, x = nn.Parameter(torch.randn(3, dtype=torch.cfloat)), torch.randn(3, dtype=torch.cfloat)
    reference = train.copy(weight)
    opt, reference_opt = ours(weight, **settings), theirs([reference], **settings)
    for _ in range(3):
        train.minimize((weight - x).abs().sum(), opt)
        torch_step((reference - x).abs().sum(), reference_opt)
    assert_close(weight, reference)
