"""Writes a size as the product that it came from. The checker keeps sizes multiplied out."""

from contextlib import suppress
from math import gcd

from shapescript_core.sizes import Size, TooLarge, Var, apply, number, show_size


def factored(size: Size) -> Size:
    """The same size. If it has factors, it is one name, such as `b*(h-2)`, defined as them."""
    if len(size.terms) < 2:
        return size
    factors, rest = [], size
    while factor := _linear_factor(rest):
        factors.append(factor)
        rest = apply("//", rest, factor)
    if not factors:
        return size
    scale = gcd(*rest.terms.values())
    factors.append(apply("//", rest, number(scale)))
    texts, product = [str(scale)] * (scale > 1), number(scale)
    for factor in sorted(factors, key=lambda one: sorted(var.name for var in one.variables)):
        texts.append(show_size(factor) if factor.var else f"({show_size(factor)})")
        product *= factor if factor.var else Var(texts[-1], None, factor, nominal=False).size
    return Var("*".join(texts), None, product, nominal=False).size


def _linear_factor(size: Size) -> Size | None:
    """One of the form `k*x + c`, unless that is all there is."""
    top = max(size.terms, key=len)
    for at, atom in enumerate(top if len(top) > 1 else ()):
        # In `(k*x + c)**n`, the two highest coefficients are as `k` to `n*c`.
        slope = top.count(atom) * size.terms[top]
        offset = size.terms.get(top[:at] + top[at + 1 :], 0)
        common = gcd(slope, offset) * (1 if slope > 0 else -1)
        with suppress(TooLarge):
            factor = Size({(atom,): slope // common}) + number(offset // common)
            if apply("%", size, factor).constant == 0:
                return factor
    return None
