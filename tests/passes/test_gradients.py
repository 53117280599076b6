"""Losses from weights that have moved, totals of losses, states with gradients, and ties."""

from textwrap import dedent, indent

import pytest
import torch

from shapescript.errors import RunError, ShapeError
from tests.support.programs import assert_as_marked
from tests.support.running import compiled

OPENING = """\
a, b = Linear(2, 1, bias=False), Linear(2, 1, bias=False)
opt = sgd([a, b], lr=0.1)
x = ones(8, 2)
"""


def training(body, parameters="", result=""):
    return f"fn run({parameters}){result}:\n{indent(OPENING + dedent(body), '    ')}"


@pytest.mark.parametrize(
    "value", ["a.weight + b.weight", "a.weight", "transpose(transpose(a.weight))", "-b.weight"]
)
def test_a_value_from_before_a_loop_that_moves_its_weights_is_refused(value):
    assert_as_marked(
        training(f"""
            w = {value}
            for _ in range(90):
                minimize(mean(linear(x, w), over=all), opt)  # expect: E0606
        """)
    )


@pytest.mark.parametrize(
    "body",
    [
        "w = detach(a.weight)\nfor _ in range(3):\n    minimize(mse(a(x), linear(x, w)), opt)",
        "for _ in range(3):\n    w = a.weight + b.weight\n    minimize(sum(w, over=all), opt)",
        "w = a.weight + b.weight\nfor _ in range(1):\n    minimize(sum(w, over=all), opt)",
        "w = a.weight + 1\nfor _ in range(3):\n    minimize(sum(w, over=all), opt)\n    break",
        "y = b(x)\nminimize(sum(a(x), over=all), sgd(a, lr=1))\nminimize(sum(y, over=all), opt)",
        "with no_grad():\n    y = a(x)\nfor _ in range(3):\n    minimize(mse(a(x), y + 1), opt)",
        "w = a.weight + 1\nfor _ in range(3):\n    minimize(sum(w, over=all), opt)\n"
        "    w = a.weight + 1",
        "both = a.weight + 1, detach(a.weight)\nfor _ in range(3):\n"
        "    minimize(mse(a.weight, both[1]), opt)",
        "ws = [a.weight + 1, detach(a.weight)]\nfor _ in range(3):\n"
        "    minimize(mse(a.weight, ws[1]), opt)",
    ],
)
def test_a_value_whose_weights_have_stayed_is_not(body):
    assert compiled(training(body)).run() is None


def test_batches_from_weights_that_the_loop_moves_are_refused():
    assert_as_marked(
        training("""
            for part in batches(a(x), size=2):
                minimize(mean(part, over=all), opt)  # expect: E0606
        """)
    )


HOLDERS = """\
model Keeper(kept: [1 2]):
    fn forward(x: [1 2]) -> [1 2]:
        return x + kept
fn keeper_of(w: [1 2]) -> Keeper():
    return Keeper(w)
fn added(x: [1 2], y: [1 2]) -> [1 2]:
    return x + y
model Learner():
    param w = ones(2)
    state h = zeros(2)
    fn fit(opt: Optimizer):
        h = w + 1
        for _ in range(2):
            minimize(sum(h, over=all), opt)
"""


@pytest.mark.parametrize(
    "holder", ["keeper_of(old)", "Chain(added(old), tanh)", "Chain(tanh, Chain(added(old)))"]
)
def test_a_value_that_a_model_has_kept_is_refused_too(holder):
    body = f"""
        old = a.weight + 1
        holder = {holder}
        for _ in range(2):
            minimize(sum(holder(b.weight), over=all), opt)
    """
    with pytest.raises(RunError, match="from before an earlier `minimize`"):
        compiled(HOLDERS + training(body)).run()


def test_and_so_is_one_that_a_state_has_kept():
    body = "net = Learner()\nnet.fit(sgd(net, lr=1))"
    with pytest.raises(RunError, match="from before an earlier `minimize`"):
        compiled(HOLDERS + training(body)).run()


@pytest.mark.parametrize("first", [0, 1, 7, 50])
@pytest.mark.parametrize(
    "value", ["a.weight + b.weight", "a.weight", "stack([a.weight, b.weight])[0]"]
)
def test_where_only_the_run_can_tell_it_is_refused_on_any_step(first, value):
    body = f"""
        w = {value}
        for i in range(60):
            if i != first + 1:
                w = {value}
            minimize(mean(linear(x, w), over=all), opt)
    """
    with pytest.raises(RunError, match="from before an earlier `minimize`"):
        compiled(training(body, "first: int")).run(first)


@pytest.mark.parametrize(
    "keep", ["total += loss", "total = 0.9 * total + 0.1 * loss", "total = loss", "total += part"]
)
@pytest.mark.parametrize("is_first", [False, True])
def test_a_total_of_a_minimized_loss_holds_no_graph(keep, is_first):
    lines = ["minimize(loss, opt)", keep][:: -1 if is_first else 1]
    body = f"""
        total = zeros()
        for _ in range(3):
            part = mean(a(x), over=all)
            loss = part + mean(b(x), over=all)
            {lines[0]}
            {lines[1]}
        return total
    """
    if keep == "total += part":
        body = body.replace("return total", "print(total)\n        return detach(total)")
    assert compiled(training(body, result=" -> []")).run().grad_fn is None


@pytest.mark.parametrize(
    "step", ["minimize(loss / 4, opt)", "with autocast(bf16):\n        minimize(loss, opt)"]
)
def test_however_it_is_minimized(step):
    body = f"total = 0\nfor _ in range(3):\n    loss = mean(a(x), over=all)\n    {step}\n"
    body += "    total += loss\nreturn total"
    assert compiled(training(body, result=" -> []")).run().grad_fn is None


STEPS = """\
fn step(a: Linear(2, 1), b: Linear(2, 1), opt: Optimizer) -> []:
    loss = sum(a.weight + b.weight, over=all)
    minimize(loss, opt)
    return loss
fn both(a: Linear(2, 1), b: Linear(2, 1), opt: Optimizer) -> ([], []):
    return step(a, b, opt) / 2, sum(b.weight, over=all)
fn update(loss: [], opt: Optimizer):
    minimize(loss, opt)
fn smoothed(old: [], new: []) -> []:
    return 0.9 * old + 0.1 * new
"""


@pytest.mark.parametrize(
    "keep",
    [
        "total += step(a, b, opt)",
        "total += both(a, b, opt)[0]",
        "loss, _ = both(a, b, opt)\n    total += loss",
        "total = smoothed(total, step(a, b, opt))",
        "losses += [step(a, b, opt)]",
    ],
)
def test_nor_does_a_total_of_what_another_function_has_minimized(keep):
    body = f"total = zeros()\nlosses = []\nfor _ in range(3):\n    {keep}\n"
    body += "return total + sum(losses)" if "losses" in keep else "return total"
    assert compiled(STEPS + training(body, result=" -> []")).run().grad_fn is None


@pytest.mark.parametrize(
    ("part", "gradient"),
    [("step(a, b, first)", 1), ("both(a, b, first)[0]", 0.5), ("both(a, b, first)[1]", 1)],
)
@pytest.mark.parametrize("use", ["minimize", "update"])
def test_a_loss_that_was_minimized_still_trains_other_weights(part, gradient, use):
    body = f"""
        assign(b.weight, 0)
        first = sgd(a, lr=1)
        total = zeros()
        for _ in range(2):
            total += {part}
        {use}(total, sgd(b, lr=1))
        return detach(b.weight)
    """
    found = compiled(STEPS + training(body, result=" -> [1 2]")).run()
    assert found.tolist() == [[-2 * gradient] * 2]


def test_a_total_that_is_minimized_keeps_its_graph():
    body = """
        assign(a.weight, 1)
        total = zeros()
        for _ in range(3):
            total += sum(a.weight, over=all)
        minimize(total, opt)
        return detach(a.weight)
    """
    assert compiled(training(body, result=" -> [1 2]")).run().tolist() == [[pytest.approx(0.7)] * 2]


states = compiled("""
    model Memory():
        param w = ones(2)
        state h = zeros(2)
        state last: [2] | None = None
        fn write():
            h = w * w + 0.5 * h
        fn forward() -> []:
            write()
            write()
            return sum(h, over=all)
        fn forget():
            last = None
        fn recall() -> [2]:
            last = w + 0
            if last is None:
                return zeros(2)
            forget()
            return last
""")


def test_a_state_has_its_gradient_until_the_outermost_call_ends():
    net = states.Memory()
    for _ in range(2):
        # Of 1.5 * w * w, as the call before has left no graph.
        assert torch.autograd.grad(net(), net.w)[0].tolist() == [3.0, 3.0]
        assert not net.h.requires_grad
        assert "h" in dict(net.named_buffers())


def test_a_state_that_a_method_has_cleared_is_not_taken_for_a_tensor():
    with pytest.raises(ShapeError, match="`last` was tested"):
        states.Memory().recall()


@pytest.mark.parametrize(
    "view", ["transpose(fc.weight)", "fc.weight[:, :]", "+fc.weight", "fc.weight[0]"]
)
def test_a_param_made_from_a_view_of_another_is_refused(view):
    assert_as_marked(f"""
        model Coder():
            layer fc = Linear(4, 2)
            param tied = fc.weight
            param begun_alike = detach({view})
            param scaled = {view} * 2
            param looks_tied = {view}  # expect: E0602
    """)


def test_params_that_a_model_is_given_are_tied_in_any_list():
    ss = compiled("""
        model Owner():
            param ws = [ones(2) for _ in range(2)]
        model User(ws: List[[2]]):
            fn forward() -> []:
                return sum(stack(ws), over=all)
        fn both() -> (Owner(), fn() -> [], fn() -> []):
            owner = Owner()
            return owner, User(owner.ws), User([owner.ws[1]])
    """)
    owner, whole, part = ss.both()
    assert [*map(id, whole.parameters())] == [*map(id, owner.ws)]
    assert [*map(id, part.parameters())] == [id(owner.ws[1])]


@pytest.mark.parametrize("use", ["blend(a.weight, old, 0.5)", "save(path, best=old)"])
def test_a_reader_of_weights_is_never_given_the_wrong_one_of_two(use, tmp_path):
    body = f"""
        old = a.weight
        if moves:
            minimize(mean(a(x), over=all), opt)
        {use}
    """
    run = compiled(training(body, "moves: bool, path: str")).run
    run(False, str(tmp_path / "a.safetensors"))
    with pytest.raises(RunError, match="has changed since it was read"):
        run(True, str(tmp_path / "a.safetensors"))


def test_a_weight_that_is_read_without_gradients_is_an_anchor():
    body = """
        assign(a.weight, 1)
        with no_grad():
            anchor = a.weight
        for _ in range(2):
            minimize(sum(a.weight + (a.weight - anchor) ** 2, over=all), opt)
        return detach(a.weight)
    """
    # 1 - 0.1, and then less 0.1 * (1 + 2 * -0.1).
    assert compiled(training(body, result=" -> [1 2]")).run().tolist() == [
        [pytest.approx(0.82)] * 2
    ]
