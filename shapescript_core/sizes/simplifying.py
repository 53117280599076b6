"""The shortest way to write a size, given what is known. It is for readers, not for proofs."""

from collections.abc import Iterator
from contextlib import suppress

from shapescript_core.sizes.facts import Condition, Facts
from shapescript_core.sizes.polynomial import (
    ONE,
    ZERO,
    Apply,
    Size,
    TooLarge,
    apply,
    number,
    without,
)
from shapescript_core.sizes.printing import show_size

# Each operation costs several proofs, and nobody reads a size with more of them than this.
_MOST_OPERATIONS = 12


def simplest(size: Size, facts: Facts) -> Size:
    """Where the facts contradict each other every size would do, so there it stays as it is."""
    if not 0 < len(size.applications()) <= _MOST_OPERATIONS:
        return size
    with suppress(TooLarge):
        if not facts.contradict:
            while (shorter := min([size, *_equal_forms(size, facts)], key=_length)) is not size:
                size = shorter
    return size


def _length(size: Size) -> int:
    return len(show_size(size))


def _equal_forms(size: Size, facts: Facts) -> Iterator[Size]:
    """Each rewrites one operation."""
    for monomial, coefficient in size.terms.items():
        for atom in monomial:
            if isinstance(atom, Apply):
                own = Size({(atom,): 1})
                scale = Size({without(monomial, (atom,)) or (): coefficient})
                rest = size - scale * own
                yield from (rest + scale * one for one in _operation_forms(atom, own, facts))
                yield from _absorbing_forms(atom, own, scale, rest, facts)


def _operation_forms(atom: Apply, own: Size, facts: Facts) -> Iterator[Size]:
    left, right = simplest(atom.left, facts), simplest(atom.right, facts)
    yield apply(atom.op, left, right)
    guesses = []
    if atom.op in ("min", "max"):
        guesses = [left, right]
    elif atom.op == "%":
        guesses = [ZERO]
    elif atom.op == "//" and (offset := left.terms.get(())):
        guesses = [apply("//", left - number(offset), right)]
    yield from (guess for guess in guesses if facts.equal(guess, own))


def _absorbing_forms(
    atom: Apply, own: Size, scale: Size, rest: Size, facts: Facts
) -> Iterator[Size]:
    """Forms of `rest + scale * own` in which the operation cancels some of what is around it."""
    left, right = atom.left, atom.right
    if atom.op in ("min", "max") and scale.constant in (1, -1):
        is_least = (atom.op == "min") == (scale.constant == 1)
        yield apply("min" if is_least else "max", rest + scale * left, rest + scale * right)
    elif atom.op == "//" and facts.proves(Condition(apply("%", left, right), "==", ZERO)):
        remainder = left - right * own
        for times in (apply("//", scale, right), -ONE):
            yield rest + scale * own + times * remainder
