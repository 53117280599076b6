"""Every declaration gives PyTorch's values, and what its type says, at any size and precision."""

from contextlib import suppress
from itertools import cycle

import pytest
import torch

from shapescript import ShapeError
from tests.library.harness import applied, assert_has_type, built, checked, operands_of
from tests.library.operands import EQUAL, UNEQUAL, made
from tests.library.tables import CASES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
each_case = pytest.mark.parametrize("case", CASES, ids=str)
F32, BF16 = torch.float32, torch.bfloat16
EXPLICIT = {"f32": F32, "bf16": BF16, "f16": torch.float16, "f64": torch.float64}


def arguments(case, sizes, dtypes):
    torch.manual_seed(0)
    names = operands_of(case.expression)
    return {name: made(name, sizes, dtype) for name, dtype in zip(names, cycle(dtypes))}


def run(case, sizes, operands, working=F32, explicit="", autocast=False):
    """The case's value, once it is known to have the inferred type."""
    module = built(case.expression, case.layer, explicit)
    torch.manual_seed(1)
    owner = module.Case().to(working) if case.layer else module
    frame = torch.empty((), dtype=working).expand(*sizes.values())
    torch.manual_seed(2)
    with torch.autocast("cpu", BF16, enabled=autocast):
        value = owner.case(frame, **operands)
    type_, _ = checked(case.expression, case.layer, explicit)
    assert_has_type(value, type_, sizes, [F32, BF16] if autocast else [working])
    return value


def assert_same_values(case, sizes):
    operands = arguments(case, sizes, [F32])
    found = run(case, sizes, operands)
    torch.manual_seed(1)
    layer = {"f": case.module()} if case.layer else {}
    torch.manual_seed(2)
    expected = applied(case.reference, sizes | operands | layer)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4, equal_nan=True)


@each_case
def test_values_shapes_and_dtypes(case):
    for sizes in (UNEQUAL, EQUAL):
        assert_same_values(case, sizes)
    for dtype in (torch.float16, BF16, torch.float64):
        run(case, UNEQUAL, arguments(case, UNEQUAL, [dtype]), dtype)
    for dtypes in ([F32], [BF16], [F32, BF16], [BF16, F32]):
        run(case, UNEQUAL, arguments(case, UNEQUAL, dtypes), autocast=True)


@each_case
def test_small(case):
    small = [UNEQUAL | {name: size} for name in UNEQUAL for size in (0, 1)]
    for sizes in (*small, dict.fromkeys(UNEQUAL, 0), dict.fromkeys(UNEQUAL, 1)):
        for dtype in (F32, BF16):
            operands = arguments(case, sizes, [dtype])
            if not any(one is None for one in operands.values()):
                with suppress(ShapeError):
                    run(case, sizes, operands, dtype)


@each_case
def test_explicit(case):
    for word, dtype in EXPLICIT.items():
        operands = arguments(case, UNEQUAL, [dtype])
        operands = {k: v.to(torch.complex64) if v.is_complex() else v for k, v in operands.items()}
        for autocast in (False, True):
            run(case, UNEQUAL, operands, explicit=word, autocast=autocast)
