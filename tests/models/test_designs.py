"""The extensible networks, the trees of neurons, and the ways of composing layers."""

from itertools import pairwise, product

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.testing import assert_close

from shapescript.errors import ShapeError
from tests.models.examples import FOLDER, example, source
from tests.support.programs import reported, workspace_of


def layers_of(model, kind=nn.Linear):
    return [one for one in model.modules() if isinstance(one, kind)]


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.ss")))
def test_an_example_has_no_diagnostic_nor_hint(name):
    workspace, file = workspace_of(source(name))
    assert workspace.diagnostics(file) == []


@pytest.mark.parametrize("hidden", [[], [7], [300, 100], [4, 4, 9, 2]])
def test_a_net_has_a_layer_for_each_width(hidden):
    net = example("extensible").Net(784, hidden, 10)
    *inner, last = layers = layers_of(net)
    widths = [(one.in_features, one.out_features) for one in layers]
    assert widths == list(pairwise([784, *hidden, 10]))
    x = expected = torch.randn(2, 3, 784)
    for layer in inner:
        expected = layer(expected).sigmoid()
    assert_close(net(x), last(expected))


def test_a_wrong_joint_is_found_without_any_widths():
    wrong = source("extensible").replace("Net(Hidden[0], Hidden[1:]", "Net(In, Hidden[1:]")
    assert [one.code for one in reported(*workspace_of(wrong))] == ["E0401"]


def test_layers_of_different_sorts_run_in_one_chain():
    net = example("extensible").ConvNet(Side=13, Filters=4, Hidden=[6], Out=3).eval()
    (convolution,), (first, last) = layers_of(net, nn.Conv2d), layers_of(net)
    x = torch.randn(5, 1, 13, 13)
    assert_close(net(x), last(first(F.max_pool2d(convolution(x).relu(), 2).flatten(1)).sigmoid()))


def test_a_where_is_checked_when_python_builds_the_model():
    with pytest.raises(ShapeError, match="Side >= 6"):
        example("extensible").ConvNet(5, 4, [], 3)


def fires(node, inputs):
    """What a tree computes, in plain Python."""
    if hasattr(node, "node"):
        return fires(node.node, inputs)
    if hasattr(node, "feeders"):
        return fires(node.top, [fires(feeder, inputs) for feeder in node.feeders])
    total = sum(w * x for w, x in zip(node.weights.tolist(), inputs, strict=True))
    return float(total > node.threshold)


@pytest.mark.parametrize(("width", "depth"), [(1, 0), (3, 0), (2, 3), (3, 2)])
def test_a_tree_is_called_like_one_neuron(width, depth):
    tree = example("neuron_tree").Tree(width, depth)
    rows = list(product((-1.0, 0.5), repeat=width))
    assert tree(torch.tensor(rows)).tolist() == [fires(tree, row) for row in rows]
    assert tree(torch.ones(width)).shape == ()
    neurons = layers_of(tree, example("neuron_tree").Neuron)
    assert len(neurons) == sum(width**level for level in range(depth + 1))


def test_three_neurons_tell_whether_two_bits_are_equal():
    tree = example("neuron_tree").Tree(2, 1)
    both, neither = (feeder.node for feeder in tree.node.feeders)
    for neuron, weight, threshold in ((both, 1, 1.5), (neither, -1, -0.5), (tree.node.top, 1, 0.5)):
        nn.init.constant_(neuron.weights, weight)
        nn.init.constant_(neuron.threshold, threshold)
    assert tree(torch.tensor([*product((0.0, 1.0), repeat=2)])).tolist() == [1, 0, 0, 1]


COMPOSED = {
    "Plain": lambda x, a, b: b(a(x).relu()),
    "Nested": lambda x, a, b, c: c(b(a(x).relu()).relu()),
    "Custom": lambda x, a, b: b(F.silu(2 * a(x)) / 2),
    "Forked": lambda x, a, b, c, d: d(torch.cat([b(a(x)), c(a(x))], dim=1)),
}


@pytest.mark.parametrize("name", COMPOSED)
def test_every_layer_of_a_composition_runs_and_gets_a_gradient(name):
    model, x = getattr(example("composition"), name)(), torch.randn(20, 3)
    assert_close(model(x), COMPOSED[name](x, *layers_of(model)))
    model(x).sum().backward()
    assert all(weight.grad.any() for weight in model.parameters())


def test_a_chain_has_the_keys_of_a_sequential():
    inner = nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 4), nn.ReLU())
    twin = nn.Sequential(inner, nn.Linear(4, 1))
    model, x = example("composition").Nested(), torch.randn(4, 3)
    model.net.load_state_dict(twin.state_dict())
    assert_close(model(x), twin(x))


def test_layers_built_inside_a_function_are_an_error_that_shows_the_way_out():
    trap = """
        fn predict(x: [b 3]) -> [b 1]:
            head = Linear(3, 1)
            return head(x)
    """
    (error,) = reported(*workspace_of(trap))
    assert error.code == "E0601"
    assert "never trained" in error.message
    assert "make this function a `model`" in error.helps[0]


@pytest.mark.parametrize("stage", ["residual(Linear(3, 3))", "Forked().forward"])
def test_nor_can_a_stage_build_its_layers_on_each_call(stage):
    trap = f"""
        from composition import Forked

        fn residual(x: [b d], f: fn([b d]) -> [b d]) -> [b d]:
            return x + f(x)

        model Trapped():
            layer net = Chain(Linear(3, 3), {stage})
    """
    found = reported(*workspace_of(trap, composition=source("composition")))
    assert [one.code for one in found] == ["E0601"]
