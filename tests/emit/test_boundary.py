"""A call from Python is checked against all that the signature says."""

import pickle
import re
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import ones
from torch._subclasses import FakeTensorMode

from shapescript.errors import RunError, ShapeError
from tests.support.running import compiled

ss = compiled("""
    devices cpu
    dim C = 3

    fn loss(z: [b C], y: [b] Index[C], w: [C]):
        pass
    fn kinds(p: [C] Prob over C, log: [C] LogProb over C, size: [] NonNeg, keep: [C] Mask):
        pass
    fn sizes(x: [..a 2*n], y: [..a n], k: dim, scale: float) where k <= n:
        pass
    fn nested(past: List[([p C], [p] i64), 2], bias: [p] | None = None):
        pass
    fn rows(x: [m ..a n], y: [..a n]):
        pass
    fn along(x: [..a d ..z], over: axis d):
        pass
    fn claims(y: [n] i64) -> [n] Index[C]:
        return y as Index[C]
    fn calls(f: fn([n]) -> [n], x: [C]) -> [C]:
        return f(x)
    fn streams(rows: Stream[[?n C]]) -> int:
        return len([1 for _ in rows])
    model Net(D: dim, widths: dims) where D % 2 == 0, widths >= 1:
        param w: [D] = ones(D)
        fn forward(x: [b D]) -> [b D]:
            return x * w
    fn takes(net: Net(d, widths), x: [b d]):
        pass
""")
Z, Y, W = ones(2, 3), torch.tensor([0, 2]), ones(3)
P, KEEP, PAIR = W / 3, W > 0, (ones(4, 3), torch.arange(4))

FAULTS = [
    (lambda: ss.loss(Z, Y, ones(4)), "argument `w` of `loss` should be [C] = (3,), got shape (4,)"),
    (lambda: ss.loss(W, Y, W), "`z` of `loss` should be [b C] = (b, 3), got shape (3,)"),
    (lambda: ss.loss(ones(5, 3), Y, W), "`y` of `loss` should be [b] = (5,), got shape (2,)"),
    (lambda: ss.loss(np.ones((2, 3)), Y, W), "a NumPy array; convert it with `torch.from_numpy`"),
    (lambda: ss.loss(Z, Y, W.double()), "should be f32 (float32), like `z`, got f64 (float64)"),
    (lambda: ss.loss(Z.long(), Y, W), "`z` of `loss` should be a tensor of floats, got i64"),
    (lambda: ss.loss(Z, Y.float(), W), "`y` of `loss` should be a tensor of i64"),
    (lambda: ss.loss(Z, Y + 1, W), "should be Index[C], from 0 to 2, got the value 3"),
    (lambda: ss.loss(Z, Y - 1, W), "got the value -1"),
    (lambda: ss.loss(Z, Y, W.to("meta")), "`w` of `loss` should be on cpu, like `z`"),
    (lambda: ss.kinds(W / 2, P.log(), ones(()), KEEP), "which sums to 1, got a sum of 1.5"),
    (lambda: ss.kinds(P, P, ones(()), KEEP), "should be LogProb over C, never above 0"),
    (lambda: ss.kinds(P, P.log(), -ones(()), KEEP), "should be NonNeg, never below 0"),
    (lambda: ss.kinds(P, P.log(), ones(()), W), "should be a tensor of Mask (bool)"),
    (lambda: ss.sizes(ones(5), ones(2), 1, 1.0), "`x` of `sizes` should be [..a 2*n] = (4,)"),
    (lambda: ss.sizes(ones(2, 4), ones(3, 2), 1, 1.0), "`y` of `sizes` should be [..a n] = (2, 2)"),
    (lambda: ss.sizes(ones(4), ones(2), 3, 1.0), "`sizes` needs `k <= n`, but k = 3, n = 2"),
    (lambda: ss.sizes(ones(4), ones(2), -1, 1.0), "should be a size, which is 0 or more, got -1"),
    (lambda: ss.sizes(ones(4), ones(2), 1.0, 1.0), "should be a whole number, got 1.0"),
    (lambda: ss.sizes(ones(4), ones(2), 1, "1"), "should be a number, got a value of type `str`"),
    (lambda: ss.nested([PAIR]), "with length 2, got length 1"),
    (lambda: ss.nested([PAIR, (ones(5, 3), PAIR[1])]), "`past[...][0]` of `nested` should be"),
    (lambda: ss.nested([PAIR, PAIR], ones(3)), "`bias` of `nested` should be [p] = (4,)"),
    (lambda: ss.nested([PAIR, PAIR], ones(4).double()), "`bias` of `nested` should be f32"),
    (lambda: ss.rows(W, W), "`x` of `rows` should be [m ..a n], got shape (3,)"),
    (lambda: ss.rows(Z, Z), "`y` of `rows` should be [..a n] = (3,), got shape (2, 3)"),
    (lambda: ss.along([1], 0), "`x` of `along` should be a tensor [..a d ..z]"),
    (lambda: ss.along(Z, 2), "`over` of `along` should be the position"),
    (lambda: ss.claims(Y + 5), "`y` should be Index[C], from 0 to 2, got the value 7"),
    (lambda: ss.calls(lambda x: x[1:], W), "result of `f` should be [C] = (3,), got shape (2,)"),
    (lambda: ss.streams([Z, W]), "an element of argument `rows` of `streams` should be"),
    (lambda: ss.Net(3, [1]), "`Net` needs `D % 2 == 0`, but D = 3"),
    (lambda: ss.Net(2, [1, 0]), "`Net` needs `widths[...] >= 1`"),
    (lambda: ss.Net(2, [])(ones(1, 2).double()), "like the weights, got f64"),
    (lambda: ss.takes(ss.Net(2, []), Z), "`x` of `takes` should be [b d] = (2, 2)"),
    (lambda: ss.takes(torch.nn.Identity(), Z), "should be `Net(d, widths)`"),
]


@pytest.mark.parametrize(("call", "message"), FAULTS, ids=[message[:40] for _, message in FAULTS])
def test_each_fault_has_its_message(call, message):
    with pytest.raises(ShapeError, match=re.escape(message)):
        call()


def test_what_fits_passes():
    assert ss.loss(Z[:0], Y[:0], W) is None
    assert ss.kinds(P.bfloat16(), P.log().bfloat16(), ones(()).bfloat16(), KEEP) is None
    assert ss.sizes(ones(3, 4), ones(3, 2), np.int64(2), 1) is None
    assert ss.nested((PAIR, list(PAIR)), ones(4)) is None
    assert ss.streams(iter([Z, ones(5, 3)])) == 2
    assert ss.loss(Z.to("meta"), Y.to("meta"), W.to("meta")) is None
    with torch.autocast("cpu", torch.bfloat16):
        assert ss.loss(Z.bfloat16(), Y, W) is None


def test_a_size_is_not_solved_from_a_product_that_may_be_zero():
    program = compiled("fn f(t: dim, x: [b*t], y: [2*b]) -> int:\n    return b\n")
    assert program.f(0, ones(0), ones(6)) == 3


def test_a_product_shows_a_size_only_while_its_other_factor_is_not_zero():
    program = compiled("""
        fn two(c: dim, d: dim, x: [a*c], y: [a*d]) -> int:
            return a
        fn indexed(c: dim, x: [a*c], i: [n] Index[a]) -> int:
            return a
    """)
    assert [program.two(c, d, ones(3 * c), ones(3 * d)) for c, d in [(0, 2), (2, 0)]] == [3, 3]
    assert program.indexed(0, ones(0), Y, _a=7) == 7
    assert program.indexed(2, ones(10), Y) == 5
    with pytest.raises(ShapeError, match="from 0 to 1, got the value 2"):
        program.indexed(2, ones(4), Y)


def test_a_size_that_is_a_later_parameter_holds_the_shapes_before_it():
    program = compiled("""
        fn f(x: [k], k: dim):
            pass
        model M(w: [j k], k: dim):
            param p: [j] = ones(j)
    """)
    with pytest.raises(ShapeError, match=re.escape("should be [k] = (4,), got shape (3,)")):
        program.f(W, 4)
    with pytest.raises(ShapeError, match=re.escape("should be [j k] = (2, 4), got shape (2, 3)")):
        program.M(Z, 4)


@pytest.mark.parametrize("wrong", [None, 1.0, "abc", [1.0] * 3, np.ones(3), np.float32(1), W.shape])
@pytest.mark.parametrize("place", range(3))
def test_what_is_no_tensor_is_named_as_such_wherever_it_stands(wrong, place):
    arguments = [Z, Y, W]
    arguments[place] = wrong
    with pytest.raises(ShapeError, match=f"`{'zyw'[place]}` of `loss` should be a tensor") as error:
        ss.loss(*arguments)
    assert error.value.__suppress_context__


def test_parameters_of_one_type_are_held_to_each_other():
    program = compiled("fn f(x: [n], y: [n], z: [..a], w: [..a]):\n    pass\n")
    for name, arguments in {"y": (W, W[1:], Z, Z), "w": (W, W, Z, W)}.items():
        with pytest.raises(ShapeError, match=f"argument `{name}`"):
            program.f(*arguments)


def test_a_parameter_may_be_called_underscore():
    assert compiled("fn f(_: [n], y: [m]) -> [n]:\n    return _\n").f(W, P) is W


indices = compiled("fn f(k: dim, i: [..a] Index[k]) -> [..a] i64:\n    return i + 1\n")
GRID = torch.arange(6).view(2, 3)


@pytest.mark.parametrize("i", [GRID, GRID.T, GRID[1, ::2], GRID[1, 2], GRID.expand(9000, 2, 3)])
def test_the_range_of_an_index_of_any_layout(i):
    assert torch.equal(indices.f(6, i), i + 1)
    assert torch.equal(indices.f(2**62, i), i + 1)
    for size, given, value in [(5, i, 5), (0, i, 5), (6, i - 6, i.min() - 6)]:
        with pytest.raises(ShapeError, match=f"got the value {value}"):
            indices.f(size, given)


def test_the_range_of_an_index_is_not_asked_of_what_has_no_values():
    assert indices.f(0, GRID[:0]).shape == (0, 3)
    assert indices.f(1, GRID.to("meta")).is_meta
    for size in (1, 6):
        assert torch.equal(torch.vmap(partial(indices.f, size))(GRID), GRID + 1)


def test_an_index_whose_size_is_not_given():
    program = compiled("fn f(i: [n] Index[k]) -> int:\n    return n\n")
    assert [program.f(i) for i in (Y, Y[:0], Y.to("meta"))] == [len(Y), 0, len(Y)]
    with pytest.raises(ShapeError, match="got the value -9"):
        program.f(Y - 9)


def test_an_index_is_still_checked_after_a_call_under_a_mode():
    with FakeTensorMode(allow_non_fake_inputs=True):
        indices.f(101, GRID)
    with torch.device("meta"):
        indices.f(102, GRID)
    with torch.inference_mode():
        indices.f(103, GRID)
    torch.func.grad(lambda x: x * indices.f(104, GRID).sum())(ones(()))
    with pytest.raises(ShapeError, match="got the value 2"):
        torch.func.grad(lambda x, i: x * indices.f(2, i).sum())(ones(()), Y)
    for size in range(101, 105):
        with pytest.raises(ShapeError, match="got the value 205"):
            indices.f(size, GRID + 200)


def test_a_compiled_call_reads_no_values_and_still_refuses_a_rank():
    assert torch.compile(ss.loss, backend="eager", fullgraph=True)(Z, Y + 9, W) is None
    with pytest.raises(ShapeError, match=re.escape("(b, 3), got shape (3,)")):
        torch.compile(ss.loss, backend="eager")(W, Y, W)


def test_a_device_outside_devices_is_refused():
    elsewhere = compiled("devices cuda\nfn f(x: [n]):\n    pass\n")
    with pytest.raises(ShapeError, match="should be on cuda, got a tensor on cpu; its file says"):
        elsewhere.f(W)


def test_the_error_says_where_the_parameter_is_and_survives_pickling():
    with pytest.raises(ShapeError) as caught:
        ss.loss(Z, Y, Z)
    argument = pickle.loads(pickle.dumps(caught.value)).argument
    assert (argument.function, argument.name, argument.position) == ("loss", "w", 2)
    assert argument.declaration == ("/project/main.ss", 5, 36, 5, 42)


def test_a_loaded_state_must_have_its_kind(tmp_path):
    program = compiled("""
        model Shuffle(N: dim):
            state order: [N] Index[N] = arange(N)
        fn restore(path: str, net: Shuffle(3)):
            load(path, inner=net)
    """)
    net, path = program.Shuffle(3), str(tmp_path / "order.safetensors")
    save_file({"inner.order": torch.tensor([0, 1, 7])}, path)
    with pytest.raises(RunError, match=r"inner\.order: it should be Index\[N\], from 0 to 2"):
        program.restore(path, net)
    assert net.order.tolist() == [0, 1, 2]
