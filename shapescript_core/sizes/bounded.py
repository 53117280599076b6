"""Simplifications that hold only under bounds, such as `min(a, b)` to `a` where `a <= b`."""

from collections.abc import Callable

from shapescript_core import limits
from shapescript_core.sizes.polynomial import ONE, ZERO, Apply, Atom, Size, Var, apply, number

# How far an exponent is lowered, so that `2**n` and `2**(n-1)` have an atom in common.
_MOST_STEPS = 4


def under_bounds(size: Size, non_negative: Callable[[Size], bool]) -> Size:
    def simplified(atom: Atom) -> Size:
        if isinstance(atom, Var):
            return atom.size
        left, right = atom.left.map(simplified), atom.right.map(simplified)
        if atom.op in ("min", "max"):
            for small, large in ((left, right), (right, left)):
                if non_negative(large - small):
                    return small if atom.op == "min" else large
        elif atom.op == "**":
            return _lowered(left, right, non_negative)
        elif atom.op == "//" and right.constant is None:
            for quotient in (ZERO, -ONE):
                remainder = left - right * quotient
                if non_negative(remainder) and non_negative(right - ONE - remainder):
                    return quotient
        return apply(atom.op, left, right)

    return size.map(simplified)


def _lowered(base: Size, exponent: Size, non_negative: Callable[[Size], bool]) -> Size:
    plain = exponent.terms.get((), 0)
    for steps in range(min(_MOST_STEPS + plain, limits.SIZE_DEGREE), 0, -1):
        rest = exponent - number(steps)
        if exponent.constant is None and non_negative(rest):
            return apply("**", base, number(steps)) * Size({(Apply("**", base, rest),): 1})
    return apply("**", base, exponent)
