"""Sizes that no axis shows by itself."""

import re

import pytest
import torch
from torch import ones

from shapescript.errors import ShapeError
from tests.support.running import compiled

PICKS = torch.tensor([0, 2])
SOLVED = [
    ("a: [m] | None, b: [n] | None, x: [m+n]", (None, 3, 5), (2, 3)),
    ("a: [m] | None, b: [n] | None, x: [m+n]", (2, None, 5), (2, 3)),
    ("a: [m] | None, b: [n] | None, x: [m+n]", (None, None, 5), (0, 5)),
    ("a: [m] | None, b: [n] | None, x: [m*n]", (None, 3, 6), (2, 3)),
    ("a: [m] | None, b: [n] | None, x: [m*n]", (None, 0, 0), (1, 0)),
    ("a: [m] | None, b: [k] | None, x: [m+n], y: [n+k]", (None, 4, 5, 7), (2, 3)),
    ("a: List[[m], k], b: [n] | None, x: [m+n] | None", ([], 3, 5), (2, 3)),
    ("a: List[[m], k], x: [m*n]", ([], 6), (1, 6)),
    ("a: [m] | None, x: [m*n+2]", (None, 8), (1, 6)),
    ("a: [m] | None, x: [2*n+m]", (None, 5), (1, 2)),
]


def _tensors(sizes):
    return [ones(size) if isinstance(size, int) else size for size in sizes]


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize(("parameters", "sizes", "expected"), SOLVED)
def test_what_is_there_decides_the_sizes_of_what_is_absent(parameters, sizes, expected, checks):
    ss = compiled(f"fn f({parameters}) -> (int, int):\n    return m, n\n", checks)
    assert ss.f(*_tensors(sizes)) == expected


@pytest.mark.parametrize(
    ("parameters", "sizes", "message"),
    [
        ("x: [n+2]", (1,), "[n+2] = (2,), got shape (1,)"),
        ("x: [t], keep: [p+t] | None", (3, 1), "[p+t] = (3,), got shape (1,)"),
        ("a: [m] | None, b: [n] | None, x: [m+n]", (None, 6, 5), "should be"),
        ("a: [m] | None, b: [n] | None, x: [m*n]", (None, 4, 6), "should be"),
    ],
)
def test_shapes_that_no_sizes_give(parameters, sizes, message):
    with pytest.raises(ShapeError, match=re.escape(message)):
        compiled(f"fn f({parameters}):\n    pass\n").f(*_tensors(sizes))


def test_a_result_that_is_too_short_for_its_type():
    ss = compiled("""
        extern fn flip(x: [n]) -> [?m+2] from "torch:neg"
        fn f(x: [n]) -> int:
            return len(flip(x))
    """)
    assert ss.f(ones(2)) == 2
    with pytest.raises(ShapeError, match="got shape"):
        ss.f(ones(1))


@pytest.mark.parametrize("checks", [True, False])
def test_a_size_that_only_an_index_has_is_never_guessed(checks):
    ss = compiled(
        """
        fn hot(y: [b] Index[C]) -> [b C] Prob over C:
            return one_hot(y)
        fn through(y: [b] Index[C]) -> [b C] Prob over C:
            return hot(y)
        fn count(y: [b] Index[C]) -> int:
            return b
        fn counted(y: [b] Index[C]) -> int:
            return count(y)
        fn absent(table: [k] | None, i: [n] Index[k], more: List[[n] Index[k], m]) -> int:
            return k
        fn inside(i: [n] Index[7]) -> int:
            return absent(None, i, [i])
        """,
        checks,
    )
    assert ss.hot(PICKS, _C=9).shape == ss.through(PICKS, _C=9).shape == (len(PICKS), 9)
    assert ss.counted(PICKS) == len(PICKS)
    assert (ss.inside(PICKS), ss.absent(ones(5), PICKS, [])) == (7, 5)
    for call in (ss.hot, ss.through, lambda y: ss.absent(None, y, [y])):
        with pytest.raises(TypeError, match="needs the size of an `Index`"):
            call(PICKS)


def test_positions_are_checked_with_or_without_their_size():
    ss = compiled("fn count(y: [b] Index[C]) -> int:\n    return b\n")
    for call in (lambda: ss.count(PICKS, _C=2), lambda: ss.count(PICKS - 5)):
        with pytest.raises(ShapeError):
            call()


def test_a_gradient_is_told_such_a_size():
    ss = compiled("""
        fn loss(net: fn([b d]) -> [b C], x: [b d], y: [b] Index[C]) -> []:
            return cross_entropy(net(x), y, over=C)
        fn attack(net: fn([b d]) -> [b 5], x: [b d], y: [b] Index[5]) -> [b d]:
            return grad(loss, wrt=x)(net, x, y)
    """)
    net, x = torch.nn.Linear(4, 5), torch.rand(len(PICKS), 4, requires_grad=True)
    (wanted,) = torch.autograd.grad(torch.nn.functional.cross_entropy(net(x), PICKS), x)
    torch.testing.assert_close(ss.attack(net, x.detach(), PICKS), wanted)


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("name", ["k", "_k", "j", "checked", "dtype", "extent", "check_f"])
def test_the_keyword_for_such_a_size_hides_no_other_name(name, checks):
    other = f"""
        const _j = 10
        fn f(_k: [n], i: [m] Index[{name}], also: [m] Index[k_]) -> int:
            return len(arange({name})) + _j + k_ * len(_k)
        model M(_k: [n], i: [m] Index[{name}]):
            state w: [{name}] = ones({name})
    """
    ss = compiled(
        """
        from other import M, f
        fn g(x: [n], i: [m] Index[7]) -> int:
            return len(M(x, i).w)
        fn h(x: [n], i: [m] Index[7]) -> int:
            return f(x, i, i)
        """,
        checks,
        other=other,
    )
    assert (ss.g(ones(1), PICKS), ss.h(ones(1), PICKS)) == (7, 24)
