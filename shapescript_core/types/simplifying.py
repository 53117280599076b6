"""Types whose computed sizes read in their simplest form, and match and split as they did."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeGuard, TypeVar

from shapescript_core.sizes import Facts, Size
from shapescript_core.sizes.simplifying import simplest
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Entry, Layout, is_one, merged

T = TypeVar("T")


class SimplifiedAxis(Axis):
    """Simplifies only once it is printed, since that takes proofs and most axes never are."""

    __slots__ = ("_facts", "_simpler", "original")

    def __init__(self, original: Axis, facts: Facts) -> None:
        super().__init__(original.size, original.factors, layout=original.layout)
        self.original = original
        self._facts = facts
        self._simpler: Axis | None = None

    def with_layout(self, layout: Layout | None) -> Axis:
        if layout is self.layout:
            return self
        return SimplifiedAxis(self.original.with_layout(layout), self._facts)

    @property
    def simpler(self) -> Axis:
        if self._simpler is None:
            folded = merged(_folded(self.factors or (self.original,), self._facts))
            # Only a `1` that is written stretches, so no other axis may look like one.
            self._simpler = self.original if is_one(folded) else folded.with_layout(self.layout)
        return self._simpler

    def __str__(self) -> str:
        return str(self.simpler)


def _folded(factors: tuple[Axis, ...], facts: Facts) -> list[Axis]:
    """Only neighbours are multiplied out, since the order of a merged axis matters."""
    done: list[Axis] = []
    for factor in factors:
        size = simplest(factor.size, facts)
        product = _cancelled(done[-1].size, size, facts) if done else None
        if product is None:
            done.append(unsimplified(factor) if size is factor.size else Axis(size))
        else:
            done[-1] = Axis(product)
    return done


def _cancelled(left: Size, right: Size, facts: Facts) -> Size | None:
    """Their product, if both are numbers, or if it undoes a division and moves no number."""
    product = left * right
    if product.constant is not None:
        return product
    simpler = simplest(product, facts)
    moves_number = right.constant is not None and 1 not in simpler.terms.values()
    return None if simpler is product or moves_number else simpler


def simplified(type_: ty.Type, facts: Facts) -> ty.Type:
    """`type_` itself, unless it has a size that may have a simpler form."""
    if isinstance(type_, ty.Tensor):
        for entry in type_.shape:
            # Every call comes here, and nearly every axis is a name.
            if type(entry) is Axis and entry.size.var is None and _may_simplify(entry):
                type_ = replace(type_, shape=tuple(simplified_size(e, facts) for e in type_.shape))
                break
        if (kind := type_.kind) and kind.index and _may_simplify(kind.index):
            type_ = replace(type_, kind=replace(kind, index=simplified_size(kind.index, facts)))
    elif isinstance(type_, (ty.Tuple, ty.Union)):
        parts = type_.elements if isinstance(type_, ty.Tuple) else type_.options
        simpler = tuple(simplified(part, facts) for part in parts)
        return type_ if simpler == parts else type(type_)(simpler)
    elif isinstance(type_, ty.List):
        element, length = simplified(type_.element, facts), simplified_size(type_.length, facts)
        if element is not type_.element or length is not type_.length:
            return replace(type_, element=element, length=length)
    elif isinstance(type_, ty.Model) and any(map(_may_simplify, type_.arguments.values())):
        arguments = {name: simplified_size(one, facts) for name, one in type_.arguments.items()}
        return replace(type_, arguments=arguments)
    return type_


def simplified_size(value: T, facts: Facts) -> T | Axis:
    """Anything but an axis stays as it is."""
    return SimplifiedAxis(value, facts) if _may_simplify(value) else value


def _may_simplify(axis: object) -> TypeGuard[Axis]:
    """What the user wrote stays. So does `8*12*12`, which shows what was flattened."""
    if type(axis) is not Axis or axis.size.var or axis.size.constant is not None or axis.text:
        return False
    return len(axis.factors) > 2 or bool(axis.size.applications())


def unsimplified(value: T) -> T | Axis:
    """An axis as it was computed: for where its facts no longer hold, or its factors matter."""
    return value.original if isinstance(value, SimplifiedAxis) else value


def respelled(type_: ty.Type, written: Iterable[Size]) -> ty.Type:
    """With an axis in its simpler form where that is the one whose factors are `written`.

    `to` finds axes by their spellings, and must find one by the spelling that the user was shown.
    """
    if not isinstance(type_, ty.Tensor) or SimplifiedAxis not in map(type, type_.shape):
        return type_
    sizes = set(written)

    def own(entry: Entry) -> Entry:
        if not isinstance(entry, SimplifiedAxis):
            return entry
        shown, computed = (
            {factor.size for factor in one.factors or [one]}
            for one in (entry.simpler, entry.original)
        )
        return entry.simpler if shown <= sizes and sizes.isdisjoint(computed - shown) else entry

    return replace(type_, shape=tuple(map(own, type_.shape)))
