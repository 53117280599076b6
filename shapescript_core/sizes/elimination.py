"""Fourier-Motzkin elimination over whole numbers. Each row is `>= 0`, each monomial one unknown."""

from itertools import product
from math import gcd

from shapescript_core.sizes.polynomial import Monomial, Terms


class Exhausted(Exception):
    """A proof has used up its budget."""


class Budget:
    """How many more rows one proof may handle, its lemmas included."""

    __slots__ = ("rows",)

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def spend(self, rows: int) -> None:
        self.rows -= rows
        if self.rows < 0:
            raise Exhausted


def contradictory(rows: list[Terms], budget: Budget) -> bool:
    budget.spend(len(rows))
    tightest: dict[frozenset[tuple[Monomial, int]], Terms] = {}
    while True:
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
        chosen, lowers, uppers = _cheapest_unknown(list(tightest.values()))
        budget.spend(len(lowers) * len(uppers) + len(tightest) // 8)
        tightest = {direction: row for direction, row in tightest.items() if chosen not in row}
        rows = [_combined(lower, upper, chosen) for lower, upper in product(lowers, uppers)]


def _cheapest_unknown(rows: list[Terms]) -> tuple[Monomial, list[Terms], list[Terms]]:
    """With the rows that bound it from below, and from above."""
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
    return chosen, *sides[chosen]


def _combined(lower: Terms, upper: Terms, eliminated: Monomial) -> Terms:
    a, b = -upper[eliminated], lower[eliminated]
    return {m: a * lower.get(m, 0) + b * upper.get(m, 0) for m in lower | upper}
