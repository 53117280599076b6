"""Reads sizes off values at run time, given their types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Symbol
from shapescript_core.check.outline import index_of, operand_of
from shapescript_core.emit.names import attribute_name
from shapescript_core.sizes import ONE, ZERO, Size, SizeList, Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, Shape, has_group, rank_of
from shapescript_core.types.printing import size_name

Typed = tuple[ir.Code, ty.Type]
# A size, the code that reads it, and the size that this divides by.
Reading = tuple[ty.Generic, ir.Code, Size | None]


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


def entry_steps(signature: ty.Signature) -> list[Step]:
    """How a function finds its generic sizes."""
    seeds = [Step(var, ir.template(f"_{var.name}"), []) for var in signature.unmeasured]
    seeds += [step for one in signature.parameters for step in _group_before(signature, one)]
    # A size that is a parameter is what the shapes are held to, wherever it stands.
    parameters = sorted(signature.parameters, key=lambda one: not size_name(one.type))
    values = [(ir.Local(one.symbol), one.type) for one in parameters]
    return measure(values, signature.generics, seeds)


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
        code = ir.template(text, x=ir.Local(operand.symbol), over=ir.Local(axis.symbol))
        yield Step(group, code, [operand.type])


def shown_by(code: ir.Code, type_: ty.Type) -> Iterator[tuple[str, ty.Binding, ir.Code]]:
    """What a value other than a tensor shows: a name for it, the size in its type, and its code."""
    if isinstance(type_, ty.Int) and type_.axis:
        yield "value", type_.axis, code
    elif isinstance(type_, ty.List):
        if type_.sizes:
            yield "value", type_.sizes, code
        if type_.length:
            yield "length", type_.length, ir.template("len({x})", x=code)
    elif isinstance(type_, ty.Model):
        for name, value in type_.arguments.items():
            if isinstance(name, Var) and isinstance(name.owner, Symbol):
                reader = "ops.size_of" if isinstance(value, Axis) else "getattr"
                text = (
                    f"{reader}({{x}}, {name.name!r})"
                    if name.owner.is_builtin
                    else f"{{x}}.{attribute_name(name.owner)}"
                )
                yield f"`{name.name}`", value, ir.template(text, x=code)


def element(code: ir.Code, index: int) -> ir.Code:
    return (
        code.elements[index]
        if isinstance(code, ir.Items)
        else ir.template(f"{{x}}[{index}]", x=code)
    )


def _parts(
    code: ir.Code, type_: ty.Type, when: ir.Code | None
) -> Iterator[tuple[ir.Code, ty.Type, ir.Code | None]]:
    def given(text: str) -> ir.Code:
        test = ir.template(text, x=code)
        return ir.Logical("and", when, test) if when else test

    yield code, type_, when
    if isinstance(type_, ty.Tuple):
        for index, inner in enumerate(type_.elements):
            yield from _parts(element(code, index), inner, when)
    elif isinstance(type_, ty.List):
        yield from _parts(ir.template("{x}[0]", x=code), type_.element, given("len({x}) > 0"))
    elif isinstance(type_, ty.Union):
        yield from _parts(code, ty.present(type_), given("{x} is not None"))


def measure(
    values: Iterable[Typed], names: Iterable[ty.Generic], seeds: Sequence[Step] = ()
) -> list[Step]:
    """Steps that each use only earlier ones. What may be absent is used last."""
    parts = [part for code, type_ in values for part in _parts(code, type_, None)]
    steps = list(seeds)
    unknown = dict.fromkeys(name for name in names if all(name is not seed.name for seed in seeds))
    extents: dict[ty.Generic, ir.Code] = {
        var: ir.template("ops.extent({x})", x=value)
        for value, type_, when in parts
        if isinstance(type_, ty.Tensor) and type_.kind and type_.kind.index and when is None
        if (var := type_.kind.index.size.var)
    }
    while unknown:
        options = [
            Step(name, code, [type_], when, divisor)
            for value, type_, when in parts
            for name, code, divisor in _readings(value, type_, unknown)
        ]
        if not options:
            break
        certain = [step for step in options if step.when is None and step.divisor is None]
        if not certain:
            name = min(options, key=lambda step: step.when is not None).name
            own = [step for step in options if step.name is name]
            certain = [_first_usable(own, extents.get(name) or _nothing(name))]
        for step in certain:
            if step.name in unknown:
                del unknown[step.name]
                steps.append(step)
    # The rest is shown by no shape.
    steps += [Step(name, extents[name], []) for name in unknown if name in extents]
    rest = [name for name in unknown if name not in extents]
    return steps + [Step(name, _nothing(name), [], ir.Const(False)) for name in rest]


def _nothing(name: ty.Generic) -> ir.Code:
    return ir.Items([]) if isinstance(name, Group) else ir.Const(0)


def _first_usable(options: list[Step], fallback: ir.Code) -> Step:
    """One size, from the first value that is present and whose other factor is not 0."""
    options = [*{(one.when, one.divisor): one for one in reversed(options)}.values()][::-1]
    code, when = fallback, None
    for step in reversed(options):
        tests = [test for test in (step.when, step.divisor and ir.size(step.divisor)) if test]
        code = ir.Choice(reduce(partial(ir.Logical, "and"), tests), step.code, code)
    if all(whens := [step.when for step in options]):
        when = reduce(partial(ir.Logical, "or"), filter(None, whens))
    return Step(options[0].name, code, [step.sources[0] for step in options], when)


def _readings(
    code: ir.Code, type_: ty.Type, unknown: Mapping[ty.Generic, None]
) -> Iterator[Reading]:
    if isinstance(type_, ty.Tensor):
        shape = type_.shape
        groups = [
            at for at, entry in enumerate(shape) if isinstance(entry, Group) and entry in unknown
        ]
        for at, entry in enumerate(shape):
            if isinstance(entry, Group):
                if groups == [at]:
                    yield entry, _group(code, shape, at), None
            elif not has_group(shape[at:]) and has_group(shape):
                yield from _solved(entry.size, _axis(code, -rank_of(shape[at:])), unknown)
            elif not groups or at < groups[0]:
                yield from _solved(entry.size, _axis(code, rank_of(shape[:at])), unknown)
    for _, value, shown in shown_by(code, type_):
        if isinstance(value, Axis):
            yield from _solved(value.size, shown, unknown)
        elif isinstance(value, SizeList) and value.base in unknown:
            yield value.base, shown, None


def _axis(code: ir.Code, position: Size) -> ir.Code:
    return ir.template("{x}.shape[{at}]", x=code, at=ir.size(position))


def _group(code: ir.Code, shape: Shape, at: int) -> ir.Code:
    before, after = shape[:at], shape[at + 1 :]
    stop = "{x}.dim() - {after}" if has_group(after) else "-{after}" if after else ""
    text = f"{{x}}.shape[{'{before}' * bool(before)}:{stop}]" if before or after else "{x}.shape"
    sizes = {
        name: ir.size(rank_of(part))
        for name, part in (("before", before), ("after", after))
        if part
    }
    return ir.template(text, x=code, **sizes)


def _solved(size: Size, found: ir.Code, unknown: Mapping[ty.Generic, None]) -> Iterator[Reading]:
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
            found = ir.template("{x} - {offset}", x=found, offset=ir.size(offset))
        if slope != ONE:
            found = ir.template("{x} // {slope}", x=found, slope=ir.size(slope))
        yield names[0], found, None if slope.expanded.constant else slope
        return
