"""Reads sizes off values at run time, given their types."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.outline import index_of, operand_of
from shapescript_core.check.solvable import index_sets
from shapescript_core.emit.names import attribute_name, size_keywords
from shapescript_core.emit.templates import Template, template
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import ONE, ZERO, Size, SizeList, Var, show_size
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, Shape, has_group, rank_of
from shapescript_core.types.printing import size_name
from shapescript_core.types.substitute import mentioned

Typed = tuple[ir.Code, ty.Type]
# A size, the code that reads it, and the size that this divides by.
Reading = tuple[ty.Generic, ir.Code, Size | None]
# A value inside another, with its type and the test that it is there.
Part = tuple[ir.Code, ty.Type, ir.Code | None]
# For each size that the caller passes: its code, given a guess for a call from Python without it.
Unshown = dict[ty.Generic, Callable[[ir.Code], ir.Code]]
Unknown = Mapping[ty.Generic, None]
# How many sums or products may lie between a size and a value that shows one by itself.
_LONGEST_DETOUR = 2
_DIFFERENCE = "{x} - {offset}"


@dataclass(slots=True, eq=False, repr=False)
class Step:
    """`name` is `code`, which reads `sources`. Unless `when` holds there is nothing to measure.

    A `code` that divides by a size is only right while that `divisor` is not 0.
    """

    name: ty.Generic
    code: ir.Code
    sources: list[ty.Type]
    when: ir.Code | None = None
    divisor: Size | None = None


def entry_steps(signature: ty.Signature, unshown: Unshown | None = None) -> list[Step]:
    """How a function finds its generic sizes. `unshown` has those that only its caller knows."""
    seeds = [step for one in signature.parameters for step in _group_before(signature, one)]
    # A size that is a parameter is what the shapes are held to, wherever it stands.
    parameters = sorted(signature.parameters, key=lambda one: not size_name(one.type))
    values = [(ir.Local(one.symbol), one.type) for one in parameters]
    return measure(values, signature.generics, seeds, unshown)


def told_sizes(signature: ty.Signature, used: Collection[ty.Generic]) -> Unshown:
    """Where Python leaves out the size of an `Index`, it is None, and refused if it is `used`."""
    function = signature.symbol.name
    return _from_keywords(
        signature,
        lambda var, name: template(
            f"ops.told({name}, {name!r}, {function!r})" if var in used else name
        ),
    )


def sizes_to_check(signature: ty.Signature) -> Unshown:
    """Where Python leaves out the size of an `Index`, any that holds the positions will do."""

    def extent(var: Var, name: str) -> ir.Code:
        holders = [one for one in signature.parameters if var in mentioned(one.type)]
        values = ir.Items([ir.Local(parameter.symbol) for parameter in holders])
        return template(f"checks.extent({name}, *{{values}})", values=values)

    return _from_keywords(signature, extent)


def _from_keywords(signature: ty.Signature, of_index: Callable[[Var, str], ir.Code]) -> Unshown:
    sets = index_sets([parameter.type for parameter in signature.parameters])

    def told(var: Var, name: str, guess: ir.Code) -> ir.Code:
        if var in sets:
            return of_index(var, name)
        if isinstance(guess, ir.Const) and guess.value == 0:
            return template(f"{name} or 0")
        return ir.Choice(template(f"{name} is None"), guess, template(name))

    return {var: partial(told, var, name) for var, name in size_keywords(signature).items()}


def _group_before(signature: ty.Signature, axis: ty.Parameter) -> Iterator[Step]:
    """An `axis` parameter shows where the group before it ends."""
    if not isinstance(axis.type, ty.Over):
        return
    operand = operand_of(signature, axis.type)
    assert operand is not None and isinstance(operand.type, ty.Tensor)
    before = operand.type.shape[: index_of(operand.type.shape, axis.type)]
    groups = [(at, entry) for at, entry in enumerate(before) if isinstance(entry, Group)]
    if len(groups) == 1:
        at, group = groups[0]
        gap = len(before) - at - 1
        text = f"{{x}}.shape[{at or ''}:{{over}}{f' - {gap}' * bool(gap)}]"
        code = template(text, x=ir.Local(operand.symbol), over=ir.Local(axis.symbol))
        yield Step(group, code, [operand.type])


def shown_by(code: ir.Code, type_: ty.Type) -> Iterator[tuple[str, ty.Binding, ir.Code]]:
    """What a value other than a tensor shows: a name for it, the size in its type, and its code."""
    if isinstance(type_, ty.Int) and type_.axis:
        yield "value", type_.axis, code
    elif isinstance(type_, ty.List):
        if type_.sizes:
            yield "value", type_.sizes, code
        if type_.length:
            yield "length", type_.length, template("len({x})", x=code)
    elif isinstance(type_, ty.Model):
        for name, value in type_.arguments.items():
            if isinstance(name, Var) and isinstance(name.owner, Symbol):
                reader = "ops.size_of" if isinstance(value, Axis) else "getattr"
                text = (
                    f"{reader}({{x}}, {name.name!r})"
                    if name.owner.is_builtin
                    else f"{{x}}.{attribute_name(name.owner)}"
                )
                yield f"`{name.name}`", value, template(text, x=code)


def element(code: ir.Code, index: int) -> ir.Code:
    return (
        code.elements[index] if isinstance(code, ir.Items) else template(f"{{x}}[{index}]", x=code)
    )


def _parts(code: ir.Code, type_: ty.Type, when: ir.Code | None) -> Iterator[Part]:
    def given(text: str) -> ir.Code:
        test = template(text, x=code)
        return ir.Logical("and", when, test) if when else test

    yield code, type_, when
    if isinstance(type_, ty.Tuple):
        for index, inner in enumerate(type_.elements):
            yield from _parts(element(code, index), inner, when)
    elif isinstance(type_, ty.List):
        yield from _parts(template("{x}[0]", x=code), type_.element, given("len({x}) > 0"))
    elif isinstance(type_, ty.Union):
        yield from _parts(code, ty.present(type_), given("{x} is not None"))


def measure(
    values: Sequence[Typed],
    names: Iterable[ty.Generic],
    seeds: Sequence[Step] = (),
    unshown: Unshown | None = None,
) -> list[Step]:
    """Steps that each use only earlier ones. What may be absent is used last."""
    parts = [part for code, type_ in values for part in _parts(code, type_, None)]
    steps = list(seeds)
    unknown = dict.fromkeys(name for name in names if all(name is not seed.name for seed in seeds))
    unshown = unshown or {}
    while options := _options(parts, unknown):
        certain = [step for step in options if step.when is None and step.divisor is None]
        if not certain:
            name = min(options, key=lambda step: step.when is not None).name
            ways = _ways(name, parts, unknown, (name,))
            guess = _guess(name, parts, unknown)
            certain = [_first_usable(ways, unshown[name](guess) if name in unshown else guess)]
        for step in certain:
            if step.name in unknown:
                del unknown[step.name]
                steps.append(step)
    # The rest is shown by no shape.
    steps += [Step(name, unshown[name](_nothing(name)), []) for name in unknown if name in unshown]
    rest = [name for name in unknown if name not in unshown]
    return steps + [Step(name, _nothing(name), [], ir.Const(False)) for name in rest]


def never_negative(step: Step) -> Step:
    """For a value that is not checked yet. One that is too short then fails on its shape."""
    subtracts = any(getattr(one, "text", "") == _DIFFERENCE for one in ir.walk(step.code))
    if subtracts and isinstance(step.name, Var) and not step.name.signed:
        return replace(step, code=template("max({x}, 0)", x=step.code))
    return step


def _options(parts: list[Part], unknown: Unknown) -> list[Step]:
    return [
        Step(name, code, [type_], when, divisor)
        for value, type_, when in (parts if unknown else ())
        for name, code, divisor in _readings(value, type_, unknown)
    ]


def _ways(
    name: ty.Generic, parts: list[Part], unknown: Unknown, path: tuple[ty.Generic, ...]
) -> list[Step]:
    """Each way to read `name`: by itself, or from a sum or product whose other sizes can be read.

    `path` are the sizes that wait for it.
    """
    ways = [step for step in _options(parts, unknown) if step.name is name]
    if not isinstance(name, Var) or len(path) > _LONGEST_DETOUR:
        return ways
    for size, found, type_, when in _equations(name, parts, unknown):
        others = sorted((size.variables & unknown.keys()) - {name}, key=lambda var: var.serial)
        line = size.linear_in(name)
        if line is None or not others or any(var in path for var in others):
            continue
        routes = [_ways(var, parts, unknown, (*path, var)) for var in others]
        if all(routes):
            codes = {one[0].name: _choice(one[:-1], one[-1].code) for one in routes}
            slope, offset = (_in_terms_of(one, codes) for one in line)
            code = template(_DIFFERENCE, x=found, offset=offset) if line[1].terms else found
            if line[0] != ONE:
                code = template("{x} // {slope}", x=code, slope=slope)
            tests = [when, *map(_any_usable, routes), None if line[0].constant else slope]
            sources = [type_, *(one for route in routes for step in route for one in step.sources)]
            ways.append(Step(name, code, sources, _all(tests)))
    return ways


def _equations(
    name: Var, parts: list[Part], unknown: Unknown
) -> Iterator[tuple[Size, ir.Code, ty.Type, ir.Code | None]]:
    """The sizes that have `name` in them, each with where it is read."""
    for value, type_, when in parts:
        for size, found in _entries(value, type_, unknown):
            names = size.variables if isinstance(size, Size) else ()
            if name in names and not any(var.owner in unknown for var in names):
                assert isinstance(size, Size)
                yield size, found, type_, when


def _in_terms_of(size: Size, codes: Mapping[ty.Generic, ir.Code]) -> ir.Code:
    """`size`, where the sizes that `codes` read have no variables yet."""
    holes = {var: f"size{var.serial}" for var in size.variables}
    text = show_size(size, lambda var: f"{{{holes[var]}}}")
    return Template(text, {holes[var]: codes.get(var) or ir.SizeOf(var.size) for var in holes})


def _guess(name: ty.Generic, parts: list[Part], unknown: Unknown) -> ir.Code:
    """For a size that nothing present shows: one that leaves a value for those beside it."""
    if isinstance(name, Group):
        return _nothing(name)
    for size, found, _, when in _equations(name, parts, unknown):
        for other in (size.variables & unknown.keys()) - {name}:
            slope, offset = size.linear_in(other) or (ONE, ZERO)
            if name in slope.variables and not slope.substitute({name: ZERO}).terms:
                return ir.Const(1)
            if (slope.constant or 0) > 1 and offset.var is name and when is None:
                return template("{x} % {slope}", x=found, slope=ir.size(slope))
    return _nothing(name)


def _all(tests: Iterable[ir.Code | None]) -> ir.Code:
    return reduce(partial(ir.Logical, "and"), filter(None, tests))


def _usable(step: Step) -> ir.Code:
    return _all([step.when, ir.size(step.divisor) if step.divisor else None])


def _any_usable(steps: list[Step]) -> ir.Code:
    return reduce(partial(ir.Logical, "or"), map(_usable, steps))


def _nothing(name: ty.Generic) -> ir.Code:
    return ir.Items([]) if isinstance(name, Group) else ir.Const(0)


def _choice(options: list[Step], code: ir.Code) -> ir.Code:
    for step in reversed(options):
        code = ir.Choice(_usable(step), step.code, code)
    return code


def _first_usable(options: list[Step], fallback: ir.Code) -> Step:
    """One size, from the first value that is present and whose other factor is not 0."""
    options = [*{(one.when, one.divisor): one for one in reversed(options)}.values()][::-1]
    code, when = _choice(options, fallback), None
    if all(whens := [step.when for step in options]):
        when = reduce(partial(ir.Logical, "or"), filter(None, whens))
    return Step(options[0].name, code, [one for step in options for one in step.sources], when)


def _readings(code: ir.Code, type_: ty.Type, unknown: Unknown) -> Iterator[Reading]:
    for entry, found in _entries(code, type_, unknown):
        if isinstance(entry, Size):
            yield from _solved(entry, found, unknown)
        else:
            yield entry, found, None


def _entries(
    code: ir.Code, type_: ty.Type, unknown: Unknown
) -> Iterator[tuple[Size | ty.Generic, ir.Code]]:
    """The sizes that can be read by now, and the unknown groups and lists that can."""
    if isinstance(type_, ty.Tensor):
        shape = type_.shape
        groups = [
            at for at, entry in enumerate(shape) if isinstance(entry, Group) and entry in unknown
        ]
        for at, entry in enumerate(shape):
            if isinstance(entry, Group):
                if groups == [at]:
                    yield entry, _group(code, shape, at)
            elif not has_group(shape[at:]) and has_group(shape):
                yield entry.size, _axis(code, -rank_of(shape[at:]))
            elif not groups or at < groups[0]:
                yield entry.size, _axis(code, rank_of(shape[:at]))
    for _, value, shown in shown_by(code, type_):
        if isinstance(value, Axis):
            yield value.size, shown
        elif isinstance(value, SizeList) and value.base in unknown:
            yield value.base, shown


def _axis(code: ir.Code, position: Size) -> ir.Code:
    return template("{x}.shape[{at}]", x=code, at=ir.size(position))


def _group(code: ir.Code, shape: Shape, at: int) -> ir.Code:
    before, after = shape[:at], shape[at + 1 :]
    stop = "{x}.dim() - {after}" if has_group(after) else "-{after}" if after else ""
    text = f"{{x}}.shape[{'{before}' * bool(before)}:{stop}]" if before or after else "{x}.shape"
    sizes = {
        name: ir.size(rank_of(part))
        for name, part in (("before", before), ("after", after))
        if part
    }
    return template(text, x=code, **sizes)


def _solved(size: Size, found: ir.Code, unknown: Unknown) -> Iterator[Reading]:
    for form in (size, size.expanded):
        names = [var for var in form.variables if var in unknown]
        line = form.linear_in(names[0]) if len(names) == 1 else None
        if line is None or any(
            var in unknown or var.owner in unknown
            for part in line
            for var in part.expanded.variables
        ):
            continue
        slope, offset = line
        if offset != ZERO:
            found = template(_DIFFERENCE, x=found, offset=ir.size(offset))
        if slope != ONE:
            found = template("{x} // {slope}", x=found, slope=ir.size(slope))
        yield names[0], found, None if slope.expanded.constant else slope
        return
