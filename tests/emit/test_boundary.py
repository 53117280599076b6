"""A call from Python is checked against all that the signature says."""

import pickle
import re

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import ones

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
