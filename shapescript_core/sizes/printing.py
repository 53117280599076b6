"""Sizes as text that is both ShapeScript and Python."""

from collections.abc import Callable
from operator import attrgetter

from shapescript_core.sizes.polynomial import ZERO, Apply, Atom, Monomial, Size, Var, apply

Namer = Callable[[Var], str]
Caller = Callable[[str], str]
_own_name: Namer = attrgetter("name")


def show_size(size: Size, name: Namer = _own_name, function: Caller = str) -> str:
    """Without spaces, so that it can stand in a shape. `function` spells `len` and the like."""
    if size.constant is not None:
        return str(size.constant)
    text = ""
    for monomial, coefficient in sorted(size.terms.items(), key=lambda t: (t[1] < 0, not t[0])):
        sign = "-" if coefficient < 0 else "+" if text else ""
        text += sign + _term(
            monomial, abs(coefficient), name, function, negated=sign == "-" and not text
        )
    return text


def _term(monomial: Monomial, scale: int, name: Namer, function: Caller, negated: bool) -> str:
    factors = [str(scale)] if scale != 1 or not monomial else []
    alone = len(factors) + len(monomial) == 1 and not negated
    for atom in monomial:
        text = _atom(atom, name, function)
        factors.append(f"({text})" if _is_infix(atom) and not alone else text)
    return "*".join(factors)


def _is_infix(atom: Atom | None) -> bool:
    return isinstance(atom, Apply) and atom.op in ("//", "%")


def _atom(atom: Atom, name: Namer, function: Caller) -> str:
    if isinstance(atom, Var):
        if atom.items is None:
            return name(atom)
        return f"[{', '.join(show_size(item, name, function) for item in atom.items)}]"
    left, right = show_size(atom.left, name, function), show_size(atom.right, name, function)
    if atom.op == "[]":
        from_end = (atom.right - apply("len", atom.left, ZERO)).constant or 0
        is_from_end = from_end < 0 and atom.right.constant is None
        return f"{left}[{from_end if is_from_end else right}]"
    if atom.op == "len":
        return f"{function('len')}({left})"
    if atom.op == "**":
        return "**".join(text if text.isalnum() else f"({text})" for text in (left, right))
    if not _is_infix(atom):
        return f"{function(atom.op)}({left}, {right})"
    if len(atom.left.terms) > 1:
        left = f"({left})"
    if atom.right.constant is None and (atom.right.atom is None or _is_infix(atom.right.atom)):
        right = f"({right})"
    return f"{left}{atom.op}{right}"
