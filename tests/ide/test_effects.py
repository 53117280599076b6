"""No refactoring changes the order of random draws, training steps or anything else that shows."""

import sys
from types import ModuleType

import pytest
import torch

from shapescript.runtime import train
from shapescript_core.ide.changes import applied
from shapescript_core.ide.refactorings import refactorings
from shapescript_core.syntax import tree as t
from tests.support.cursors import fixture
from tests.support.programs import workspace_of
from tests.support.running import compiled

DECLARATIONS = """\
extern fn ticket() -> float from "effects_outside:ticket"
extern fn draws() -> Stream[[2]] from "effects_outside:draws"

model Net():
    layer fc = Linear(2, 2)
    layer drop = Dropout()
    layer norm = BatchNorm1d(2)
    layer body = Chain(tanh, dropout(0.5))
    state count: [] = zeros()

    fn forward(x: [b 2]) -> [b 2]:
        return fc(x)

    fn noisy(x: [b 2]) -> [b 2]:
        return x |> fc |> drop

    fn bump() -> []:
        count += 1
        return count

fn noise() -> [4 2]:
    return randn(4, 2)

fn relayed() -> [4 2]:
    return 2 * noise()

fn step(net: Net(), opt: Optimizer) -> float:
    minimize(sum(net(ones(1, 2)), over=all), opt)
    return 1.0

fn reset(net: Net()) -> float:
    assign(net.fc.weight, 0.5)
    return 1.0

fn follow(net: Net()) -> float:
    blend(net, Net(), 0.5)
    return 1.0

fn reseed() -> float:
    seed(5)
    return 1.0

fn told(n: float) -> float:
    print(n)
    return n

fn apply(g: fn([4 2]) -> [4 2], x: [4 2]) -> [4 2]:
    return g(x)

fn f(x: [4 2]):
    net = Net()
    opt = sgd(net, lr=0.1)
"""
BODIES = [
    "print(randn(4, 2) - rand(4, 2))",
    "print(relayed() - noise())",
    "print(dropout(x) - net.drop(x), net.noisy(x) - net.body(x))",
    "print(apply(net.noisy, x) - randn_like(x))",
    "print(mask(noise(), rand_like(x) > x), lerp(weight=rand(4, 2), end=noise(), start=x))",
    "print(x |> dropout |> lerp(noise(), 0.5) |> mask(rand_like(x) > x))",
    "print(step(net, opt) * net(x), net(x) * step(net, opt))",
    "print(minimize(sum(net(x), over=all), opt), net.fc.weight * 2)",
    "print(reset(net) + net.fc.weight * 2, net(x) + follow(net))",
    "print(reseed() * randn(2), randn(2) * reseed())",
    "print(ticket() - ticket(), told(1.0) + told(2.0))",
    "print(net.count + net.bump(), net.bump() + net.count * 2)",
    "print(net.norm(x), net.norm.running_mean * 2)",
    "print(len(randn(3)), zeros_like(randn(3)), randn(2))",
    "both = Chain(Linear(2, 2), Linear(2, 2))\n_ = adam(both)\nprint(both(x))",
    "scale = Chain(leaky_relu(ticket()))\nprint(scale(x), scale(x))",
    "shift = Chain(linear(net.fc.weight * 2))\n_ = step(net, opt)\nprint(shift(x))",
    "for i, row in enumerate(draws()):\n    print(i, row + randn(2))",
    "with eval(net):\n    print(net.noisy(x), dropout(x))\nprint(randn(2))",
    "with autocast(bf16):\n    print(net(x) + ones(4, 2) / 3 to f64)",
    "print(x if ticket() > 5 else noise(), ticket() > 5 and ticket() > 0, [rand() for _ in x])",
    "while ticket() < 3:\n    print(rand())",
    "before = net.fc.weight\nminimize(sum(net(x), over=all), opt)\nprint(before - net.fc.weight)",
    "square = net.fc.weight + 0 to [2 2]\nprint(square, dot(x, x as [4 n], over=all))",
]


def _is_number(node):
    return isinstance(node.value if isinstance(node, t.Argument) else node, t.Literal)


def shown_by(source, monkeypatch):
    outside, shown = ModuleType("effects_outside"), []
    outside.ticket = iter(map(float, range(1, 100))).__next__
    outside.draws = lambda: (torch.randn(2) for _ in range(2))
    monkeypatch.setitem(sys.modules, outside.__name__, outside)
    monkeypatch.setattr(train, "show", lambda *parts: shown.append(repr(parts)))
    module = compiled(source)
    torch.default_generator.manual_seed(0)
    with torch._tensor_str.printoptions(precision=6):
        module.f(torch.randn(4, 2))
    return [text.replace(", requires_grad=True", "") for text in shown]


@pytest.mark.parametrize("body", BODIES)
def test_no_refactoring_changes_what_a_program_does(body, monkeypatch):
    source = DECLARATIONS + "".join(f"    {line}\n" for line in body.split("\n"))
    workspace, file = workspace_of(source)
    item = file.items[-1]
    nodes = [n for n in t.walk(item.parsed.node) if item.offset + n.start >= len(DECLARATIONS)]
    stretches = {(node.start, node.end) for node in nodes if not _is_number(node)}
    stretches |= {(n.start, s.end) for n in nodes if isinstance(n, t.Pipeline) for s in n.stages}
    offset = item.offset
    variants = {
        applied(source, action.edits)
        for start, end in sorted(stretches)
        for action in refactorings(workspace, file, offset + start, offset + end)
    }
    assert len(variants) >= 3
    expected = shown_by(source, monkeypatch)
    changed = [one for one in sorted(variants) if shown_by(one, monkeypatch) != expected]
    assert not changed, "\n".join(one.partition("lr=0.1)")[2] for one in changed)


@pytest.mark.parametrize(
    "line",
    [
        "print(x + $0randn(4, 2)$0)",
        "print($0randn(4, 2)$0 - randn(4, 2))",
        "print(net(x) * $0tanh(net(x))$0)",
        "print(relayed() + $0net(x)$0)",
        "print(net(x) + $0net.body(x)$0)",
        "print($0x |> dropout$0 |> dropout)",
        "print(step(net, opt) + $02 * 3$0)",
        "print($0step(net, opt)$0 * net(x))",
        "minimize($0sum(net.noisy(x), over=all)$0, opt, clip=1.0)",
        "print(steps_taken(adam(Chain($0Linear(2, 2)$0, relu))))",
    ],
)
def test_what_overtakes_nothing_that_matters_is_still_extracted(line):
    marked = fixture(f"{DECLARATIONS}    {line}\n")
    offered = refactorings(marked.workspace, marked.file, marked.offset, marked.end)
    assert "Extract a variable" in [action.title for action in offered]


def test_extracted_dropout_follows_the_same_models():
    marked = fixture(
        f"{DECLARATIONS}fn g(a: Net(), b: Net(), x: [8 2]) -> [8 2]:\n"
        "    return $0dropout(a(x))$0 + b(x)\n"
    )
    offered = refactorings(marked.workspace, marked.file, marked.offset, marked.end)
    [action] = [one for one in offered if one.title == "Extract a function"]
    results = []
    for text in (marked.file.text, applied(marked.file.text, action.edits)):
        module = compiled(text)
        torch.default_generator.manual_seed(0)
        results.append(module.g(module.Net().eval(), module.Net(), torch.ones(8, 2)))
    torch.testing.assert_close(*results)
