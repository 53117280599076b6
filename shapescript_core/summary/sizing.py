"""Gives numbers to the sizes in types, from the values that have those types."""

from collections.abc import Iterable

from shapescript_core.sizes import NO_FACTS, Condition, Size, SizeList, Var, number
from shapescript_core.summary.values import COMPUTED, Instance, Sizes, SummaryError, Value
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis


def value_of(size: object, sizes: Sizes) -> Value:
    """A number, or a list of them, if `sizes` has all that it takes."""
    if isinstance(size, Axis):
        size = size.size
    if isinstance(size, Size):
        found = size.substitute(sizes).expanded.constant
        return COMPUTED if found is None else found
    items = size.substitute(sizes).items if isinstance(size, SizeList) else None
    return COMPUTED if items is None else [value_of(item, {}) for item in items]


def as_size(value: Value) -> Size | SizeList | None:
    if isinstance(value, int):
        return number(int(value))
    if isinstance(value, list | tuple) and all(isinstance(one, int) for one in value):
        return SizeList.of(tuple(map(number, value)))
    return None


def known_sizes(bindings: ty.Bindings, outer: Sizes) -> Sizes:
    found = {name: as_size(value_of(bound, outer)) for name, bound in bindings.items()}
    return {name: size for name, size in found.items() if size and isinstance(name, Var)}


def measure(type_: ty.Type, value: Value, names: Iterable[ty.Generic], sizes: Sizes) -> None:
    """Gives each of `names` the size that `value` shows for it, or else none."""
    wanted = {name for name in names if isinstance(name, Var)}
    for name in wanted:
        sizes.pop(name, None)
    _measure(type_, value, wanted, sizes)


def _measure(type_: ty.Type, value: Value, wanted: set[Var], sizes: Sizes) -> None:
    match ty.present(type_), value:
        case ty.Int(axis=Axis() as axis), int():
            _solve(axis.size, value, wanted, sizes)
        case ty.List(spread=True, length=Axis() as length), int():
            _measure(type_, [value] * (length.size.constant or 1), wanted, sizes)
        case ty.List() as listed, list() | tuple():
            if listed.sizes and listed.sizes.base in wanted and (items := as_size(value)):
                sizes[listed.sizes.base] = items
            elif listed.length:
                _solve(listed.length.size, len(value), wanted, sizes)
            if value:
                _measure(listed.element, value[0], wanted, sizes)
        case ty.Tuple(elements=elements), list() | tuple():
            for element, part in zip(elements, value, strict=False):
                _measure(element, part, wanted, sizes)
        case ty.Model(arguments=arguments), Instance():
            for name, bound in arguments.items():
                if isinstance(name, Var) and isinstance(bound, Axis):
                    _measure(ty.Int(bound), value_of(name.size, value.sizes), wanted, sizes)
                elif isinstance(name, Var) and isinstance(bound, SizeList):
                    _measure(
                        ty.dims_of(bound), value_of(SizeList(name), value.sizes), wanted, sizes
                    )


def _solve(size: Size, found: int, wanted: set[Var], sizes: Sizes) -> None:
    for name in size.variables & wanted:
        slope, rest = (value_of(part, sizes) for part in size.linear_in(name) or (None, None))
        if isinstance(slope, int) and slope and isinstance(rest, int):
            sizes[name] = number((found - rest) // slope)


def require(condition: Condition, sizes: Sizes, subject: str) -> None:
    """Raises only if `condition` is known to fail."""
    each = sizes.get(condition.each) if condition.each else None
    cases = [sizes]
    if condition.each and isinstance(each, SizeList):
        cases = [{**sizes, condition.each: item} for item in each.items or ()]
    for case in cases:
        actual = condition.substitute(case)
        if NO_FACTS.decide(actual) is False:
            raise SummaryError(f"{subject} needs `{condition}`, but `{actual}` is false")
