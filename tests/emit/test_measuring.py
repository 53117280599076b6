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


def test_every_index_counts_towards_a_size_that_nothing_else_shows():
    ss = compiled("""
        fn listed(i: [n] Index[k], more: List[[n] Index[k], m]) -> int:
            return k
        fn absent(table: [k] | None, i: [n] Index[k], j: [n] Index[k] | None) -> int:
            return k
    """)
    assert [ss.listed(PICKS, more) for more in ([], [PICKS, PICKS + 2])] == [3, 5]
    assert [ss.absent(None, PICKS + 1, j) for j in (None, PICKS, PICKS + 2)] == [4, 4, 5]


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
    direct = compiled(other, checks)
    assert direct.f(ones(1), PICKS, PICKS) == 16
    assert len(direct.M(ones(1), PICKS).w) == 3
