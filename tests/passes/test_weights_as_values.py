"""Random programs that bind, view, pass, train and load give what they would if every read of a
weight were a copy. Each is written twice: in ShapeScript, and in PyTorch with those copies."""

import random
from textwrap import dedent, indent

import pytest
import torch

from tests.support.running import compiled, generated

DECLARATIONS = dedent("""
    model Net():
        param w: [2 2] = tensor([[1.0, 2.0], [3.0, 4.0]])
        param ws = [5 * ones(2, 2), 6 * ones(2, 2)]
        state seen = ones(2, 2)
        layer fc = Linear(2, 2, bias=False)
        fn get() -> [2 2]:
            return w
        fn both() -> ([2 2], [2 2]):
            return transpose(w), ws[0]
        fn before_a_step() -> [2 2]:
            old = w
            assign(w, w + 1)
            return old
        fn last_seen() -> [2 2]:
            return seen
        fn look():
            seen = seen + 1
    model Keeper(kept: [2 2]):
        fn forward() -> [2 2]:
            return kept
    fn same(x: [2 2]) -> [2 2]:
        return x
    fn first(x: [2 2], y: [2 2]) -> [2 2]:
        return x
    fn step(net: Net(), opt: Optimizer) -> [2 2]:
        parts = net.w + net.ws[0] + net.ws[1] + net.fc.weight
        minimize(sum(parts, over=all), opt)
        return zeros(2, 2)
    fn across_a_step(x: [2 2], net: Net(), opt: Optimizer) -> [2 2]:
        _ = step(net, opt)
        return x
    fn called(f: fn() -> [2 2]) -> [2 2]:
        return f()
    fn keeper_of(x: [2 2]) -> fn() -> [2 2]:
        return Keeper(detach(x))
    fn plain_keeper_of(x: [2 2]) -> fn() -> [2 2]:
        return Keeper(x)
""")
WEIGHTS = ["w", "ws[0]", "ws[1]", "fc.weight", "seen"]
NAMES = ["a", "b", "c"]
# Each in ShapeScript and in Python.
READS = [
    *((f"net.{name}", f"read({name!r})") for name in WEIGHTS),
    *((name, name) for name in NAMES),
    ("net.get()", "read('w')"),
    ("called(net.get)", "read('w')"),
    ("called(net.last_seen)", "read('seen')"),
    ("net.both()[0]", "read('w').T"),
    ("net.both()[1]", "read('ws[0]')"),
    ("net.before_a_step()", "(read('w'), add(1, 'w'))[0]"),
    ("reversed([net.w, net.ws[1]])[0]", "read('ws[1]')"),
    ("xs[-1]", "xs[-1]"),
    ("keeper()", "kept"),
]
FORMS = [
    ("+{0}", "{0}"),
    ("({0})", "{0}"),
    ("detach({0})", "{0}"),
    ("transpose({0})", "({0}).T"),
    ("({0})[:, :]", "{0}"),
    ("same({0})", "{0}"),
    ("first({0}, step(net, opt))", "({0}, step())[0]"),
    ("({0} + step(net, opt))", "({0} + step())"),
    ("across_a_step({0}, net, opt)", "({0}, step())[0]"),
    ("({0}, {1})[0]", "({0}, {1})[0]"),
    ("[{0}, {1}][1]", "[{0}, {1}][1]"),
    ("[one for one in [{0}, {1}]][0]", "[{0}, {1}][0]"),
    ("({0} if yes else {1})", "{0}"),
    ("({0} if not yes else {1})", "{1}"),
    ("({0} - {1})", "({0} - {1})"),
]
STATEMENTS = [
    *[("{name} = {0}", "{name} = {0}")] * 4,
    ("a, c = {0}, {1}", "a, c = {0}, {1}"),
    ("b, c = net.both()", "b, c = read('w').T, read('ws[0]')"),
    ("xs += [{0}]", "xs = xs + [{0}]"),
    ("xs += net.ws", "xs = xs + [read('ws[0]'), read('ws[1]')]"),
    ("keeper = keeper_of({0})", "kept = {0}"),
    ("keeper = plain_keeper_of(detach({0}))", "kept = {0}"),
    ("_ = step(net, opt)", "step()"),
    ("minimize(sum(net.w, over=all), opt)", "add(-1, 'w')"),
    ("assign(net.ws[0], {0})", "now['ws[0]'] = {0}"),
    ("load(path, net)", "now.update(start)"),
    ("blend(net, original, 1)", "now.update(start)"),
    ("net.look()", "add(1, 'seen')"),
]
BLOCKS = [
    ("if yes:", "if True:"),
    ("if not yes:", "if False:"),
    ("for _ in range(2):", "for _ in range(2):"),
    ("with autocast(f32):", "if True:"),
    ("for b in net.ws:", "for b in [read('ws[0]'), read('ws[1]')]:"),
]
OPENING = """\
net = Net()
assign(net.fc.weight, 7)
opt = sgd(net, lr=1)
original = copy(net)
save(path, net)
a, b, c = net.w, net.fc.weight, net.seen
xs: List[[2 2]] = [net.w]
keeper = keeper_of(net.w)
"""
REFERENCE = """\
start = dict(zip(WEIGHTS, [torch.arange(1.0, 5).view(2, 2), *torch.ones(4, 2, 2)]))
start |= {"ws[0]": start["seen"] * 5, "ws[1]": start["seen"] * 6, "fc.weight": start["seen"] * 7}
now = dict(start)
read = now.get
def add(amount, *names):
    now.update({name: now[name] + amount for name in names})
def step():
    add(-1, *WEIGHTS[:4])
    return 0
a, b, c, xs, kept = read("w"), read("fc.weight"), read("seen"), [read("w")], read("w")
"""


def filled(pair, operands, **names):
    return [text.format(*(one[at] for one in operands), **names) for at, text in enumerate(pair)]


def expression(draw, depth):
    if depth == 0 or draw.random() < 0.3:
        return draw.choice(READS)
    return filled(draw.choice(FORMS), [expression(draw, depth - 1) for _ in range(2)])


def block(draw, depth):
    sides = ["", ""]
    for _ in range(draw.randint(1, 3) + depth * 2):
        if depth and draw.random() < 0.3:
            parts = zip(draw.choice(BLOCKS), block(draw, depth - 1), strict=True)
            lines = [f"{head}\n{indent(body, '    ').rstrip()}" for head, body in parts]
        else:
            operands = [expression(draw, 2) for _ in range(2)]
            lines = filled(draw.choice(STATEMENTS), operands, name=draw.choice(NAMES))
        sides = [f"{side}{line}\n" for side, line in zip(sides, lines, strict=True)]
    return sides


@pytest.mark.parametrize("seed", range(8))
def test_random_programs(seed, tmp_path):
    draw = random.Random(seed)
    programs = [block(draw, 2) for _ in range(12)]
    closing = "return [a, b, c, keeper(), net.w, net.ws[0]] + xs\n"
    functions = [
        f"fn run{at}(yes: bool, path: str) -> List[[2 2]]:\n"
        + indent(OPENING + ours + closing, "    ")
        for at, (ours, _) in enumerate(programs)
    ]
    module = compiled(DECLARATIONS + "".join(functions))
    for at, (ours, theirs) in enumerate(programs):
        scope = {"torch": torch, "WEIGHTS": WEIGHTS}
        exec(REFERENCE + theirs, scope)
        expected = eval("[a, b, c, kept, read('w'), read('ws[0]'), *xs]", scope)
        found = getattr(module, f"run{at}")(True, str(tmp_path / "net.safetensors"))
        assert [one.tolist() for one in found] == [one.tolist() for one in expected], ours


@pytest.mark.parametrize(
    ("growth", "order"), [("path += [net.w]", 1), ("path = [net.w] + path", -1)]
)
def test_a_list_that_begins_empty_keeps_each_value(growth, order):
    module = compiled(
        DECLARATIONS
        + dedent(f"""
            fn run() -> List[[2 2]]:
                net = Net()
                path = []
                for i in range(3):
                    assign(net.w, i)
                    {growth}
                return path
        """)
    )
    assert [one[0, 0].item() for one in module.run()] == [0, 1, 2][::order]


def test_values_that_are_kept_across_a_function_value_compile_into_one_graph():
    module = compiled("""
        fn twice(f: fn([2]) -> [2], x: [2]) -> [2]:
            first = f(x)
            return x + first + f(first)
        model Net():
            layer fc = Linear(2, 2)
            param shift = ones(2)
            fn forward(x: [2]) -> [2]:
                return twice(fc, x) + twice(fc, 2 * shift) + twice(fc, shift[:])
    """)
    net, x = module.Net(), torch.ones(2)
    expected = sum(one + net.fc(one) + net.fc(net.fc(one)) for one in (x, 2 * x, x))
    torch.testing.assert_close(torch.compile(net, fullgraph=True, backend="eager")(x), expected)


@pytest.mark.parametrize("is_tracked", [False, True])
def test_what_a_function_value_gives_is_copied_only_if_it_is_a_weight(is_tracked):
    module = compiled(
        DECLARATIONS
        + dedent("""
            fn across(f: fn() -> [2 2], change: fn()) -> [2 2]:
                x = f()
                change()
                return x
        """)
    )
    net = module.Net()
    with torch.set_grad_enabled(is_tracked):
        activation = net.w * 2
        assert module.across(lambda: activation, lambda: None) is activation
        for read in (net.get, net.last_seen):
            expected = read().clone()
            assert torch.equal(module.across(read, read().data.zero_), expected)


def test_python_gets_the_param_that_a_variable_still_equals():
    module = compiled(
        DECLARATIONS
        + dedent("""
            extern fn clear(tensor: [2 2]) -> [2 2] from "torch.nn.init:zeros_"
            fn run() -> List[[2 2]]:
                net = Net()
                seen: List[[2 2]] = []
                for w in net.ws:
                    seen += [clear(w), w]
                assign(net.ws[0], 1)
                return seen + net.ws
        """)
    )
    assert [one[0, 0].item() for one in module.run()] == [0, 5, 0, 6, 1, 0]


@pytest.mark.parametrize(
    "body",
    [
        # Not needed after the step.
        "a = net.w\nminimize(sum(a * a, over=all), opt)",
        # Nothing changes weights.
        "a = net.w\nprint(a)\nprint(a)",
        # Not a weight's memory.
        "a = net.w * 2\n_ = step(net, opt)\nprint(a)",
        # Read again on each iteration.
        "for _ in range(3):\n    a = transpose(net.w)\n    minimize(sum(a, over=all), opt)",
        # The weight itself is wanted.
        "a = net.w\n_ = step(net, opt)\nassign(a, 0)",
    ],
)
def test_nothing_else_is_copied(body):
    source = f"{DECLARATIONS}fn run(net: Net(), opt: Optimizer):\n{indent(body, '    ')}\n"
    code = generated(source).partition("def run(")[2]
    assert "net.w" in code
    assert "snapshot" not in code
    assert "unshared" not in code
