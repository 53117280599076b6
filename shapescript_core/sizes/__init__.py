"""Size algebra and proofs. Knows nothing of tensors."""

from shapescript_core.sizes.facts import NO_FACTS, RELATIONS, Condition, Facts
from shapescript_core.sizes.polynomial import (
    ONE,
    ZERO,
    Apply,
    Size,
    SizeList,
    TooLarge,
    Var,
    apply,
    next_serial,
    number,
)
from shapescript_core.sizes.printing import show_size

__all__ = [
    "NO_FACTS",
    "ONE",
    "RELATIONS",
    "ZERO",
    "Apply",
    "Condition",
    "Facts",
    "Size",
    "SizeList",
    "TooLarge",
    "Var",
    "apply",
    "next_serial",
    "number",
    "show_size",
]
