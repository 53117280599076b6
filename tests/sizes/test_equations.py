"""One plan says which sizes a signature shows, to the checker, the compiler and a summary."""

import pytest

from shapescript_core.sizes import Var, apply, number
from shapescript_core.summary.sizing import measure
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group
from shapescript_core.types.equations import Plan, parts_of

M, N = Var("m"), Var("n")
m, n, two = M.size, N.size, number(2)
A, Z = Group("a"), Group("z")


def tensor(*entries):
    return ty.Tensor(tuple(one if isinstance(one, Group) else Axis(one) for one in entries))


def floats(length):
    return ty.List(ty.Float(), Axis(length))


@pytest.mark.parametrize(
    ("types", "solved"),
    [
        ([tensor(m + n), tensor(two * n)], "n m"),
        ([tensor(m * n), tensor(n)], "n m?"),
        ([tensor(m + n)], ""),
        ([tensor(n * n, apply("//", m, two))], ""),
        ([ty.optional(tensor(m, n)), tensor(n)], "n m?"),
        ([ty.List(tensor(m), Axis(n))], "n m?"),
        ([ty.Stream(tensor(m))], ""),
        ([tensor(m, A, n)], "m a n"),
        ([tensor(A, m, Z, n)], "n"),
        ([tensor(A, m, Z), tensor(A)], "a m z"),
    ],
)
def test_what_is_solved_in_what_order_and_how_surely(types, solved):
    plan = Plan(parts_of(types), [M, N, A, Z])
    assert [one.name.name + "?" * (not one.is_sure) for one in plan] == solved.split()
    assert len(plan.unknown) == 4 - len(solved.split())


@pytest.mark.parametrize(
    ("types", "values", "sizes"),
    [
        ([floats(m + n), floats(two * n)], [[0.5] * 7, [0.5] * 4], {M: 5, N: 2}),
        ([ty.optional(floats(n)), floats(n + two)], [None, [0.5] * 5], {N: 3}),
        ([floats(m * n), floats(n)], [[], []], {N: 0}),
    ],
)
def test_a_summary_solves_what_its_values_show(types, values, sizes):
    found = {}
    measure(ty.Tuple(tuple(types)), values, [M, N], found)
    assert {name: size.constant for name, size in found.items()} == sizes
