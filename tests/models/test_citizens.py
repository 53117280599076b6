"""Models do what PyTorch expects of a module."""

import copy
import pickle
from collections import Counter

import pytest
import torch
from safetensors.torch import load_model, save_model
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from shapescript.errors import ShapeError
from shapescript.runtime.checks import Site
from shapescript_core.ir.reserved import MODULE_NAMES
from shapescript_core.summary import parameters_built
from tests.models.citizens import NAMES, SOURCE, batch, build
from tests.support.programs import reported, workspace_of
from tests.support.running import compiled


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    """In evaluation mode, after a call that has changed its state."""
    built = build(name)
    built(batch())
    return built.eval()


def test_a_state_dict_round_trips(name, model, tmp_path):
    x, first, second = batch(), build(name).eval(), build(name).eval()
    assert not torch.equal(first(x), model(x))
    first.load_state_dict(model.state_dict())
    save_model(model, str(tmp_path / "weights.safetensors"))
    load_model(second, tmp_path / "weights.safetensors")
    assert torch.equal(first(x), model(x))
    assert torch.equal(second(x), model(x))


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("Guarded", "mix.weight mix.bias head.weight head.bias"),
        ("Centred", "centre calls head.fc.weight head.fc.bias"),
        ("Tied", "weight table.weight reader.table.weight"),
        ("Tuned", "backbone.0.weight backbone.0.bias head.fc.weight head.fc.bias"),
        ("Wrapped", "wrapper.inner.fc.weight wrapper.inner.fc.bias"),
    ],
)
def test_keys_are_the_names_of_members(name, keys):
    assert list(build(name).state_dict()) == keys.split()


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_to_changes_the_precision(model, dtype):
    x = batch()
    expected = model(x)
    assert_close(model.to(dtype)(x.to(dtype)), expected.to(dtype), atol=0.1, rtol=0.1)
    assert model.train()(x.to(dtype)).dtype == dtype
    assert {one.dtype for one in model.state_dict().values()} <= {dtype, torch.int64}
    with pytest.raises(ShapeError, match="precision"):
        model(x)


def test_it_trains_under_autocast(model):
    with torch.autocast("cpu", torch.bfloat16):
        model.train()(batch()).float().square().sum().backward()
    assert {one.dtype for one in model.state_dict().values()} <= {torch.float32, torch.int64}
    assert all(weight.grad is not None for weight in model.parameters())


def test_it_is_built_and_runs_on_the_meta_device(name):
    with torch.device("meta"):
        model = build(name)
    assert model(batch().to("meta")).shape == (5, 3)


@pytest.mark.parametrize("name", ["Staged", "Centred", "Tuned"])
def test_only_training_is_random_or_changes_state(model):
    x, before = batch(), copy.deepcopy(model.state_dict())
    assert torch.equal(model(x), model(x))
    assert_close(model.state_dict(), before, atol=0, rtol=0)
    assert not torch.equal(model.train()(x), model(x))


def test_state_is_detached_and_stays_a_buffer():
    model, x = build("Centred"), batch().requires_grad_()
    model(x)
    assert_close(dict(model.named_buffers()), {"centre": 0.1 * x.mean(0), "calls": torch.tensor(1)})
    assert not model.centre.requires_grad


def test_hooks_on_every_sublayer_see_plain_arguments(model):
    idle = (nn.ModuleList, nn.ParameterList, nn.Embedding)
    layers = [one for one in model.modules() if not isinstance(one, idle)]
    seen = Counter()
    for layer in layers:
        layer.register_forward_hook(lambda layer, args, _: seen.update([(layer, len(args))]))
    model(batch())
    assert seen == {(layer, 1): 1 for layer in layers}


def test_a_hook_may_replace_a_result():
    model, x = build("Stack"), batch()
    model.blocks[1].register_forward_hook(lambda _, args, result: torch.zeros_like(result))
    assert_close(model(x), model.head.fc.bias.tanh().expand(5, 3))


class Adapted(nn.Module):
    """A frozen layer with a trained one beside it, as in LoRA. It takes no keywords."""

    def __init__(self, base, inputs, outputs):
        super().__init__()
        self.base, self.extra = base.requires_grad_(False), nn.Linear(inputs, outputs, bias=False)
        nn.init.zeros_(self.extra.weight)

    def forward(self, x):
        return self.base(x) + self.extra(x)


@pytest.mark.parametrize(
    ("name", "path", "sizes"),
    [
        ("Stack", "blocks.0.fc", (4, 4)),
        ("Stack", "blocks.1", (4, 4)),
        ("Stack", "head", (4, 3)),
        ("Staged", "net.0", (4, 8)),
        ("Staged", "net.3", (8, 3)),
        ("Tuned", "backbone", (4, 6)),
        ("Deep", "body", (4, 3)),
        ("Wrapped", "wrapper.inner", (4, 3)),
    ],
)
def test_python_may_replace_a_sublayer(model, path, sizes):
    x = batch()
    before, adapted = model(x), Adapted(model.get_submodule(path), *sizes)
    model.set_submodule(path, adapted)
    assert_close(model(x), before)
    model(x).square().sum().backward()
    assert adapted.extra.weight.grad.any()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_is_equal_and_independent(model, clone):
    x, other = batch(), clone(model)
    before = model(x)
    assert torch.equal(other(x), before)
    assert len([*other.parameters()]) == len([*model.parameters()])
    for weight in model.parameters():
        nn.init.normal_(weight)
    assert torch.equal(other(x), before)


def test_a_guarded_layer_keeps_its_guard_in_a_copy():
    mix = pickle.loads(pickle.dumps(build("Guarded"))).mix
    with pytest.raises(ShapeError, match="Kernel"):
        mix(torch.zeros(2, 1, 1))


@pytest.mark.parametrize("is_training", [False, True])
def test_it_compiles_as_one_graph_for_every_batch_size(model, is_training):
    torch.compiler.reset()
    graphs = []
    twin = copy.deepcopy(model.train(is_training))
    model.compile(fullgraph=True, dynamic=True, backend=lambda g, _: graphs.append(g) or g)
    for rows in (5, 9):
        x, results = batch(rows), []
        for one in (model, twin):
            torch.manual_seed(rows)
            results.append(one(x))
        assert_close(*results)
    assert_close(model.state_dict(), twin.state_dict())
    assert len(graphs) == 1


@pytest.mark.parametrize("strict", [False, True])
def test_it_exports_with_a_dynamic_batch(model, strict):
    shapes = {"x": {0: torch.export.Dim("b")}}
    exported = torch.export.export(model, (batch(),), dynamic_shapes=shapes, strict=strict)
    x = batch(7)
    assert_close(exported.module()(x), model(x))


def test_checkpointing_gives_the_same_gradients(model):
    x, weights = batch(), list(model.parameters())
    again = checkpoint(model, x, use_reentrant=False)
    gradients = [torch.autograd.grad(y.square().sum(), weights) for y in (again, model(x))]
    assert_close(*gradients)


def test_gradients_for_each_sample_come_from_vmap(model):
    def loss(weights, row):
        return torch.func.functional_call(model, weights, row[None]).square().sum()

    x, weights = batch(), dict(model.named_parameters())
    each = torch.func.vmap(torch.func.grad(loss), in_dims=(None, 0))(weights, x)
    model(x).square().sum().backward()
    summed = {key: one.sum(0) for key, one in each.items()}
    assert_close(summed, {key: one.grad for key, one in weights.items()})


@pytest.fixture
def checked(monkeypatch):
    """The methods whose checks have run, in order. Each ends with that of the weights."""
    names, weights = [], Site.weights

    def counting(site, *args):
        names.append(site.argument.function)
        weights(site, *args)

    monkeypatch.setattr(Site, "weights", counting)
    return names


# A model that came as an argument may be Python's, so it checks for itself.
@pytest.mark.parametrize("name", [one for one in NAMES if one != "Wrapped"])
def test_a_call_from_python_is_checked_once(name, model, checked):
    model(batch())
    assert checked == [f"{name}.forward"]


def test_so_is_a_call_of_any_method_or_sublayer(checked):
    model = build("Stack")
    model.classify(batch())
    model.blocks[0](batch())
    assert checked == ["Stack.classify", "Dense.forward"]
    for call in (model.classify, model.blocks[0], model.head, build("Staged").net):
        with pytest.raises(ShapeError, match=r"got shape \(5, 7\)"):
            call(torch.zeros(5, 7))


def test_its_summary_counts_what_it_has(name, model):
    count = None if name == "Tuned" else sum(weight.numel() for weight in model.parameters())
    assert parameters_built(workspace_of(SOURCE)[1], name) == count


def test_what_an_extern_model_gives_is_checked():
    model = build("Tuned")
    model.backbone = nn.Linear(4, 7)
    with pytest.raises(ShapeError, match=r"backbone.*got shape \(5, 7\)"):
        model(batch())


def test_every_name_of_a_module_is_known_to_the_checker():
    names = {name for name in dir(nn.Module()) if not name.startswith("__")}
    assert names - MODULE_NAMES == {"forward"}


@pytest.mark.parametrize("name", ["type", "training", "_modules", "layer", "self", "model", "keys"])
@pytest.mark.parametrize(
    "holder",
    [
        "model M():\n    layer NAME = Linear(2, 2)\n    fn forward(x: [2]) -> [2]:\n"
        "        return NAME(x)\n",
        "model M(NAME: float = 2.0):\n    fn forward(x: [2]) -> [2]:\n        return NAME * x\n",
        "model M(NAME: dim = 2):\n    fn forward(x: [NAME]) -> [NAME]:\n        return x\n",
    ],
    ids=["member", "number", "size"],
)
def test_an_awkward_name_works_or_gets_a_diagnostic(name, holder):
    source = holder.replace("NAME", name)
    if codes := [one.code for one in reported(*workspace_of(source))]:
        assert (codes, name in MODULE_NAMES) == (["E0209"], True)
    else:
        model = compiled(source).M().type(torch.float64).eval()
        assert model(torch.ones(2, dtype=torch.float64)).shape == (2,)
        assert model.training is False
