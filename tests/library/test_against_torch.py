"""Every declaration gives PyTorch's values, and what its type says, at any size and precision."""

from contextlib import suppress

import pytest
import torch
from torch.utils._pytree import tree_leaves

from shapescript import ShapeError
from tests.library.harness import BF16, F32, applied, arguments, run, seed
from tests.library.operands import EQUAL, UNEQUAL
from tests.library.tables import CASES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SMALL = [
    *(UNEQUAL | {name: size} for name in UNEQUAL for size in (0, 1)),
    dict.fromkeys(UNEQUAL, 0),
    dict.fromkeys(UNEQUAL, 1),
]


def assert_same_values(case, sizes):
    operands = arguments(case, sizes)
    found = run(case, sizes, operands)
    seed(1)
    layer = {"f": case.module()} if case.layer else {}
    seed(2)
    expected = applied(case.reference, sizes | operands | layer)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


def assert_holds_under_autocast(case):
    for dtypes in ([BF16], [F32, BF16], [BF16, F32]):
        run(case, UNEQUAL, arguments(case, UNEQUAL, dtypes), autocast=True)
    operands = arguments(case, UNEQUAL)
    value = run(case, UNEQUAL, operands, autocast=True)
    if getattr(value, "dtype", None) == BF16:
        run(case, UNEQUAL, operands, explicit="f32", autocast=True)


def assert_runs_or_refuses(case, sizes, dtypes, autocast):
    operands = arguments(case, sizes, dtypes)
    if not any(one is None for one in operands.values()):
        with suppress(ShapeError):
            run(case, sizes, operands, dtypes[0], autocast=autocast)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(case):
    assert_same_values(case, UNEQUAL)
    assert_same_values(case, EQUAL)
    for dtype in (torch.float16, BF16, torch.float64):
        run(case, UNEQUAL, arguments(case, UNEQUAL, [dtype]), dtype)
    assert_holds_under_autocast(case)
    for sizes in SMALL:
        assert_runs_or_refuses(case, sizes, [F32], autocast=False)
    assert_runs_or_refuses(case, SMALL[-1], [BF16], autocast=False)
    assert_runs_or_refuses(case, SMALL[-1], [F32, BF16], autocast=True)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_backward_pass_after_autocast(case):
    operands = arguments(case, UNEQUAL)
    for operand in operands.values():
        operand.requires_grad_(operand.is_floating_point() or operand.is_complex())
    for part in tree_leaves(run(case, UNEQUAL, operands, autocast=True)):
        if getattr(part, "requires_grad", False):
            part.abs().sum().backward(retain_graph=True)
    assert all(one.grad is None or one.grad.dtype == one.dtype for one in operands.values())


@pytest.mark.parametrize("case", [one for one in CASES if one.layer], ids=str)
def test_a_layer_in_bf16_under_autocast(case):
    for dtype in (F32, BF16):
        run(case, UNEQUAL, arguments(case, UNEQUAL, [dtype]), BF16, autocast=True)


JOINS = ("concat(", "stack(", "roll(", "fftshift(", "ifftshift(")


@pytest.mark.parametrize(
    "case", [one for one in CASES if one.expression.startswith(JOINS)], ids=str
)
def test_joins_f16_under_bf16_autocast(case):
    run(case, UNEQUAL, arguments(case, UNEQUAL, [torch.float16]), explicit="f16", autocast=True)
