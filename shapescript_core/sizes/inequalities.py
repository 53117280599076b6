"""Proves `goal >= 0` by Fourier-Motzkin elimination, taking each monomial as one unknown.

It is sound and incomplete: past a small budget it gives up, and the bound is checked at run time.
"""

from collections.abc import Iterable
from itertools import product
from math import gcd

from shapescript_core.sizes.polynomial import ONE, Apply, Monomial, Size, Terms, without

_MOST_ROWS = 300
_MOST_SPLITS = 4


def follows(goal: Size, known: Iterable[Size], depth: int = 2) -> bool:
    """Whether `goal >= 0` wherever each of `known` is `>= 0`. All must be expanded."""
    if not goal.signed:
        return True
    known = _connected(goal, list(known))
    rows = [-goal - ONE, *known]
    choices = []
    for atom in dict.fromkeys(atom for row in rows for atom in row.applications()):
        value = Size({(atom,): 1})
        if atom.op in ("min", "max"):
            gaps = [atom.left - value, atom.right - value]
            gaps = gaps if atom.op == "min" else [-gap for gap in gaps]
            rows += gaps
            choices.append([-gap for gap in gaps])
        elif atom.op == "//" and depth and follows(atom.right - ONE, known, depth - 1):
            rows += _quotient_bounds(atom, value, known, depth)
        elif atom.op == "**" and depth and follows(atom.left - ONE, known, depth - 1):
            rows.append(value - ONE)
    for monomial in dict.fromkeys(monomial for row in rows for monomial in row.terms):
        rows += _monomial_bounds(monomial, known, depth)
    cases = product(*choices[:_MOST_SPLITS])
    return all(_contradictory([row.terms for row in (*rows, *case)]) for case in cases)


def _connected(goal: Size, known: list[Size]) -> list[Size]:
    names = set(goal.variables)
    chosen: list[Size] = []
    while near := [row for row in known if not names.isdisjoint(row.variables)]:
        known = [row for row in known if names.isdisjoint(row.variables)]
        chosen += near
        names.update(*(row.variables for row in near))
    return chosen


def _quotient_bounds(atom: Apply, value: Size, known: list[Size], depth: int) -> list[Size]:
    remainder = atom.left - atom.right * value
    bounds = [remainder, atom.right - ONE - remainder]
    if atom.right.constant is None:
        if follows(atom.left, known, depth - 1):
            bounds += [value, atom.left - value]
        if follows(atom.left - atom.right, known, depth - 1):
            bounds.append(value - ONE)
    return bounds


def _monomial_bounds(monomial: Monomial, known: list[Size], depth: int) -> list[Size]:
    if len(monomial) < 2 or not depth:
        return [Size({monomial: 1})] if monomial and not Size({monomial: 1}).signed else []
    whole = Size({monomial: 1})
    factors = [Size({(atom,): 1}) for atom in monomial]
    if not all(follows(factor, known, depth - 1) for factor in factors):
        return []
    bounds = [whole]
    for atom, factor in zip(monomial, factors, strict=True):
        if follows(factor - ONE, known, depth - 1):
            rest = without(monomial, (atom,)) or ()
            bounds += [whole - Size({rest: 1}), *_monomial_bounds(rest, known, depth)]
            if len(monomial) > 3:
                break
    return bounds


def _contradictory(rows: list[Terms]) -> bool:
    while len(rows) <= _MOST_ROWS:
        tightest: dict[frozenset[tuple[Monomial, int]], Terms] = {}
        for row in rows:
            unknowns = {monomial: c for monomial, c in row.items() if monomial and c}
            if not unknowns:
                if row.get((), 0) < 0:
                    return True
                continue
            # Values are whole, so dividing by the common factor may round the constant down.
            common = gcd(*unknowns.values())
            tight = {monomial: c // common for monomial, c in unknowns.items()}
            direction = frozenset(tight.items())
            tight[()] = row.get((), 0) // common
            if direction not in tightest or tight[()] < tightest[direction][()]:
                tightest[direction] = tight
        if not tightest:
            return False
        rows = _eliminate_one(list(tightest.values()))
    return False


def _eliminate_one(rows: list[Terms]) -> list[Terms]:
    sides: dict[Monomial, tuple[list[Terms], list[Terms]]] = {}
    for row in rows:
        for monomial, coefficient in row.items():
            if monomial:
                sides.setdefault(monomial, ([], []))[coefficient < 0].append(row)

    def cost(monomial: Monomial) -> tuple[bool, int]:
        lower, upper = sides[monomial]
        inexact = all(any(abs(row[monomial]) > 1 for row in side) for side in (lower, upper))
        return inexact, len(lower) * len(upper)

    chosen = min(sides, key=cost)
    kept = [row for row in rows if chosen not in row]
    for lower, upper in product(*sides[chosen]):
        a, b = -upper[chosen], lower[chosen]
        kept.append({m: a * lower.get(m, 0) + b * upper.get(m, 0) for m in lower | upper})
    return kept
