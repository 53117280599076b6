import json
import random
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file, save_model
from torch import nn
from torch.testing import assert_close

from shapescript.errors import RunError
from shapescript.runtime import train
from tests.training.networks import Net, Tied, assert_identical, points, snapshot

SCHEDULE = train.cosine_schedule(0.05, 12, warmup=2)


def rewrite(path, change):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    tensors = {key: tensor.clone() for key, tensor in load_file(path).items()}
    change(tensors, metadata)
    save_file(tensors, path, metadata)


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize(
    "optimizer",
    [
        partial(train.sgd, momentum=0.9),
        train.adam,
        train.adamw,
        partial(train.rmsprop, momentum=0.5),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one_bit_for_bit(path, optimizer, every):
    def run(seed, epochs, resume=False):
        train.seed(seed)
        net = Net(dropout=0.3, norm=True)
        opt = optimizer(net, lr=SCHEDULE)
        if resume:
            train.load(path, net, opt)
        for _ in range(epochs):
            for x, y in train.iterate(train.batches(*points(), size=5, shuffle=True), split=True):
                noise = random.gauss() + np.random.randn()
                train.minimize(net.loss(x + noise, y), opt, clip=0.5, every=every)
        train.save(path, net, opt)
        return {key: tensor.clone() for key, tensor in load_file(path).items()}

    unbroken = run(seed=1, epochs=4)
    run(seed=1, epochs=1)
    resumed = run(seed=2, epochs=3, resume=True)
    assert_close(resumed, unbroken, rtol=0, atol=0, equal_nan=True)


def test_one_unnamed_model_keeps_its_keys(path):
    net = Net(norm=True)
    train.save(path, net)
    assert_identical(load_file(path), dict(net.state_dict()))


def test_keywords_prefix_keys_and_load_alone(path):
    net, average, fresh = Net(), Net(), Net()
    train.save(path, net, train.adam(net), ema=average)
    assert_identical(load_file(path)["ema.last.bias"], average.last.bias)
    torch.rand(1)
    random_state = torch.get_rng_state()
    train.load(path, ema=fresh)
    assert_identical(fresh.state_dict(), average.state_dict())
    train.load(path, fresh)
    assert_identical(fresh.state_dict(), net.state_dict())
    assert_identical(torch.get_rng_state(), random_state)


@pytest.mark.parametrize(
    "make",
    [
        lambda: [Net(), Net(hidden=2)],
        lambda: [[Net(), Net()]],
        lambda: [nn.Parameter(torch.randn(2, 3).T)],
        lambda: [Net().bfloat16().loss],
    ],
)
def test_whatever_can_be_trained_can_be_saved(path, make):
    saved, loaded = make(), make()
    saved_opt, loaded_opt = train.adam(saved), train.adam(loaded)
    train.save(path, *saved, saved_opt)
    train.load(path, *loaded, loaded_opt)
    assert_identical(loaded_opt.parameters, saved_opt.parameters)


def test_a_misfit_lists_the_keys_and_changes_nothing(path):
    saved = Net()
    saved_opt = train.adam(saved)
    train.minimize(saved.loss(*points()), saved_opt)
    train.save(path, saved, saved_opt)

    def change(tensors, _):
        tensors["extra"] = tensors.pop("last.bias")
        tensors["first.bias"] = torch.ones(7)

    rewrite(path, change)
    net = Net()
    opt = train.adam(net)
    before, random_state = snapshot(net), torch.get_rng_state()
    with pytest.raises(RunError) as error:
        train.load(path, net, opt)
    assert str(error.value).splitlines() == [
        f"`{path}` does not fit, so nothing was loaded",
        "  missing: last.bias",
        "  unexpected: extra",
        "  misshapen: first.bias (expected [5] float32, found [7] float32)",
    ]
    assert_identical(net.state_dict(), before)
    assert_identical(torch.get_rng_state(), random_state)
    assert train.steps_taken(opt) == 0
    assert not any(t.any() for slot in opt.state.values() for t in slot.values())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t, _: t.pop("@random.numpy"), "random state is damaged"),
        (lambda t, _: t.update({"@random.cpu": torch.ones(3)}), "random state is damaged"),
        (lambda t, _: t.update({"@random.python": torch.ones(3)}), "random state is damaged"),
        (lambda t, _: t.update({"@random.numpy": torch.ones(9)}), "random state is damaged"),
        (lambda t, _: t.update({"last.bias": torch.ones(3).long()}), r"found \[3\] int64"),
        (lambda _, m: m.update(shapescript="[1"), "damaged metadata"),
        (lambda _, m: m.update(shapescript='{"version": 1, "contents": [[1, 2]]}'), "damaged"),
        (lambda _, m: m.update(shapescript='{"version": 3}'), "version 3, which needs a later"),
    ],
)
def test_a_damaged_checkpoint_changes_nothing(path, change, message):
    saved = Net()
    train.save(path, saved, train.adam(saved))
    rewrite(path, change)
    net = Net()
    before, random_state = snapshot(net), torch.get_rng_state()
    with pytest.raises(RunError, match=message):
        train.load(path, net, train.adam(net))
    assert_identical(net.state_dict(), before)
    assert_identical(torch.get_rng_state(), random_state)


def test_another_kind_of_optimiser_or_keyword(path):
    net = Net()
    train.save(path, net=net, opt=train.adam(net))
    with pytest.raises(RunError, match="expected opt=adamw, found adam"):
        train.load(path, net=net, opt=train.adamw(net))
    with pytest.raises(RunError, match="it holds: net=model, opt=adam"):
        train.load(path, net)


def test_mistaken_arguments_write_nothing(path):
    with pytest.raises(RunError, match="at least one"):
        train.save(path)
    with pytest.raises(RunError, match="not Tensor"):
        train.save(path, torch.ones(2))
    with pytest.raises(RunError, match="`last=` would mix its keys"):
        train.save(path, Net(), last=Net())
    assert not path.exists()


@pytest.mark.parametrize("save", [train.save, lambda path, net: save_model(net, path)])
def test_tied_weights_load_from_all_their_keys_or_from_one(path, save):
    saved, net = Tied(), Tied()
    save(path, saved)
    train.load(path, net)
    assert net.head.weight is net.embed.weight
    assert_identical(net.state_dict(), saved.state_dict())


def test_untied_weights_do_not_fit_a_tied_model(path):
    save_file({"embed.weight": torch.ones(6, 4), "head.weight": torch.zeros(6, 4)}, path)
    with pytest.raises(RunError, match=r"different in the file: embed\.weight and head\.weight"):
        train.load(path, Tied())


def test_a_published_file_loads(path):
    """Such files are often in half precision, with spare keys and no batch norm counters."""
    published = {k: v.half() for k, v in Net(norm=True).state_dict().items() if v.ndim}
    save_file({**published, "mask": torch.ones(2)}, path, {"format": "pt"})
    net = Net(norm=True)
    with pytest.raises(RunError, match=r"unexpected: mask$"):
        train.load(path, net)
    train.load(path, net, strict=False)
    assert_identical(
        {k: net.state_dict()[k] for k in published}, {k: v.float() for k, v in published.items()}
    )
    with pytest.raises(RunError, match=r"missing: first\.bias$"):
        train.load(path, Net(), strict=False)


class TestVersion1:
    """The committed file must open in every release, so it is never made again."""

    file = Path(__file__).with_name("version-1.safetensors")

    def start(self):
        net = nn.Linear(2, 1)
        net.load_state_dict({"weight": torch.tensor([[1.0, 2.0]]), "bias": torch.tensor([3.0])})
        return net

    def loss(self, net):
        return net(torch.tensor([1.0, -2.0])).sub(4).square().sum()

    def saved_run(self):
        """What the file holds: one step taken, and the first half of the next."""
        net = self.start()
        average, opt = train.copy(net), train.adam(net, lr=0.5)
        for _ in range(3):
            train.minimize(self.loss(net), opt, every=2)
        train.seed(1)
        return net, opt, average

    def test_it_resumes(self):
        net, average = nn.Linear(2, 1), nn.Linear(2, 1)
        opt = train.adam(net, lr=0.5)
        train.load(self.file, net, opt, ema=average)
        assert_identical(torch.rand(3), torch.rand(3, generator=torch.Generator().manual_seed(1)))
        assert random.random() == random.Random(1).random()
        assert np.random.rand() == np.random.RandomState(1).rand()
        assert_identical(average.state_dict(), self.start().state_dict())

        train.minimize(self.loss(net), opt, every=2)
        reference = self.start()
        reference_opt = torch.optim.Adam(reference.parameters(), lr=0.5)
        for _ in range(2):
            reference_opt.zero_grad()
            self.loss(reference).backward()
            reference_opt.step()
        assert_close(net.state_dict(), reference.state_dict())
        assert train.steps_taken(opt) == 2

    def test_later_versions_only_add_to_it(self, path):
        net, opt, average = self.saved_run()
        train.save(path, net, opt, ema=average)
        written, committed = load_file(path), load_file(self.file)
        assert written.keys() >= committed.keys()
        for key in committed:
            if not key.startswith("@random"):
                assert_close(written[key], committed[key])
        with safe_open(path, "pt") as file:
            assert json.loads(file.metadata()["shapescript"]) == {
                "version": 2,
                "contents": {"": "model", "@optimizer0": "adam", "ema": "model"},
                "trains": {"@optimizer0": {"weight": ["weight"], "bias": ["bias"]}},
                "metrics": {},
            }


def test_state_that_a_model_makes_for_the_occasion_is_handed_back(path):
    class Counting(nn.Linear):
        count = 0

        def get_extra_state(self):
            return torch.tensor(self.count)

        def set_extra_state(self, state):
            self.count = int(state)

    saved, loaded = (nn.Sequential(Counting(2, 2)) for _ in range(2))
    saved[0].count = 7
    train.save(path, net=saved)
    train.load(path, net=loaded)
    assert loaded[0].count == 7
    assert_identical(snapshot(loaded), snapshot(saved))


def test_complex_weights_are_kept_or_clearly_refused(path):
    saved, loaded = (nn.Linear(2, 2, dtype=torch.cfloat) for _ in range(2))
    train.save(path, saved)
    train.load(path, loaded)
    assert_identical(snapshot(loaded), snapshot(saved))
    with pytest.raises(RunError, match="misshapen: weight"):
        train.load(path, nn.Linear(2, 2))
    with pytest.raises(RunError, match=r"cannot hold torch\.complex128"):
        train.save(path, nn.Linear(2, 2, dtype=torch.cdouble))
