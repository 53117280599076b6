"""Gives numbers to the sizes in types, from the values that have those types."""

from collections.abc import Iterable

from shapescript_core.sizes import NO_FACTS, Condition, Size, SizeList, Var, apply, number
from shapescript_core.summary.values import COMPUTED, Instance, Sizes, SummaryError, Value
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis
from shapescript_core.types.equations import Key, Part, Plan, parts_of, shown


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
    wanted = [name for name in names if isinstance(name, Var)]
    for name in wanted:
        sizes.pop(name, None)
    values: dict[Part, Value] = {}
    for part in parts_of([type_]) if wanted else ():
        values[part] = _inside(values[part.outer], part) if part.outer else value
    parts = [one for one in values if any(_read(values[one], one, k) for k, _ in shown(one.type))]
    plan = Plan(parts, wanted)
    for first in plan:
        assert isinstance(first.name, Var)
        for one in plan.solutions(first.name):
            found = _read(values[one.part], one.part, one.key)
            slope, offset = value_of(one.slope, sizes), value_of(one.offset, sizes)
            if found and isinstance(slope, int) and slope and isinstance(offset, int):
                if isinstance(found, Size):
                    found = apply("//", found - number(offset), number(slope))
                sizes.setdefault(first.name, found)


def _inside(outer: Value, part: Part) -> Value:
    if part.outer and isinstance(part.outer.type, ty.Union):
        return outer
    return outer[part.index] if isinstance(outer, list | tuple) and outer else COMPUTED


def _read(value: Value, part: Part, key: Key) -> Size | SizeList | None:
    """A summary knows no tensor's shape."""
    type_ = part.type
    if isinstance(key, Var):
        return value.sizes.get(key) if isinstance(value, Instance) else None
    if isinstance(type_, ty.List) and type_.spread and type_.length and isinstance(value, int):
        value = [value] * (type_.length.size.constant or 1)
    if key == "length":
        return number(len(value)) if isinstance(value, list | tuple) else None
    return as_size(value) if key == "value" else None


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
