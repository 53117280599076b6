"""The function that checks a call from Python against all that the signature says."""

import ast
from collections.abc import Callable, Sequence

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Symbol
from shapescript_core.check.imports import devices_of
from shapescript_core.check.outline import index_of, operand_of
from shapescript_core.emit.ambience import has_weights, may_show, shows
from shapescript_core.emit.expressions import ExpressionWriter
from shapescript_core.emit.measuring import Step, measure
from shapescript_core.emit.scope import Python
from shapescript_core.emit.value_checks import (
    Checks,
    Part,
    Reference,
    Subject,
    check_device,
    constant_site,
    type_text,
)
from shapescript_core.sizes import Condition, Size, Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, rank_of, show_shape


def entry_steps(signature: ty.Signature) -> list[Step]:
    """How a function finds its generic sizes. An `axis` shows the group before it."""
    seeds = [Step(var, Python(ast.Name(f"_{var.name}")), []) for var in signature.unmeasured]
    for parameter in signature.parameters:
        operand = (
            operand_of(signature, parameter.type) if isinstance(parameter.type, ty.Over) else None
        )
        if operand and isinstance(operand.type, ty.Tensor) and isinstance(parameter.type, ty.Over):
            before = operand.type.shape[: index_of(operand.type.shape, parameter.type)]
            groups = [(at, entry) for at, entry in enumerate(before) if isinstance(entry, Group)]
            for at, group in groups if len(groups) == 1 else ():
                gap = len(before) - at - 1
                text = f"{{x}}.shape[{at or ''}:{{over}}{f' - {gap}' * bool(gap)}]"
                seeds.append(
                    Step(
                        group,
                        ir.template(
                            text, x=ir.Local(operand.symbol), over=ir.Local(parameter.symbol)
                        ),
                        [operand.type],
                    )
                )
    return measure(
        [(ir.Local(p.symbol), p.type) for p in signature.parameters], signature.generics, seeds
    )


def check_arguments(writer: ExpressionWriter, signature: ty.Signature, title: str) -> None:
    """Writes the body of the function that checks a call from Python."""
    parameters, steps = signature.parameters, entry_steps(signature)
    subjects = [
        Subject(local, type_, _site_maker(writer, title, at, parameters[at]))
        for at, (local, type_) in enumerate(writer.typed)
    ]
    checks = Checks(writer, subjects, steps, "argument")
    checks.each(checks.forms)
    axes = [(subject, subject.type) for subject in subjects if isinstance(subject.type, ty.Over)]
    for subject, over in axes:
        _check_axis(checks, signature, subject, over, is_measured=False)
    writer.needed |= set(signature.generics)
    for step in steps:
        owner = getattr(step.name, "owner", None)
        if isinstance(owner, Symbol) and owner not in writer.locals:
            writer.sizes[step.name] = writer.fresh(step.name.name)
            writer.write(f"{writer.sizes[step.name]} = ", writer.expr(step.code))
        elif not isinstance(owner, Symbol):
            writer.bind([step], may_be_unused=True)
    # A shape can only be computed once its divisors are known not to be zero.
    divides = any(size.applications() for subject in subjects for size in _sizes(subject.type))
    for is_first in (True, False):
        for condition in signature.where if divides == is_first else ():
            _check_where(writer, condition, steps, title)
        if is_first:
            checks.each(checks.sizes)
    for subject, over in axes:
        _check_axis(checks, signature, subject, over, is_measured=True)
    _check_placement(checks)
    checks.each(checks.values)


def _sizes(type_: ty.Type) -> list[Size]:
    return [
        e.size
        for part in ty.parts(type_)
        if isinstance(part, ty.Tensor)
        for e in part.shape
        if isinstance(e, Axis)
    ]


def _check_axis(
    checks: Checks, signature: ty.Signature, subject: Subject, over: ty.Over, is_measured: bool
) -> None:
    operand = operand_of(signature, over)
    assert operand is not None and isinstance(operand.type, ty.Tensor)
    shape, part = operand.type.shape, Part(subject.code, over, subject, "")
    parts: dict[str, ir.Code] = {"operand": ir.Local(operand.symbol)}
    test = "not -{operand}.dim() <= {x} < {operand}.dim()"
    if is_measured:
        test, parts["at"] = (
            "{x} % {operand}.dim() != {at}",
            ir.size(rank_of(shape[: index_of(shape, over)])),
        )
    checks.unless(part, test, f"raise no_axis({{x}}, {{operand}}, {show_shape(shape)!r})", **parts)


def _check_where(
    writer: ExpressionWriter, condition: Condition, steps: Sequence[Step], title: str
) -> None:
    if condition.each:
        size = Var(f"{condition.each.name}[...]")
        writer.sizes[size] = writer.fresh("size")
        with writer.apart() as body:
            writer.require(condition.substitute({condition.each: size.size}), f"`{title}`")
        writer.nest(f"for {writer.sizes[size]} in ", writer.size(condition.each.size), body)
        return
    when = None
    for step in steps:
        if step.when and step.name in condition.variables:
            when = ir.Logical("and", when, step.when) if when else step.when
    writer.require(condition, f"`{title}`", when)


def _site_maker(
    writer: ExpressionWriter, title: str, place: int, parameter: ty.Parameter
) -> Callable[[str, ty.Type], ir.Code]:
    def make_site(path: str, type_: ty.Type) -> ir.Code:
        assert parameter.span is not None
        lines = writer.item.file.lines
        ends: list[ir.Code] = [
            ir.Const(n + 1)
            for offset in (parameter.span.start, parameter.span.end)
            for n in lines.position(offset)
        ]
        texts = [ir.Const(one) for one in (title, parameter.name, place, type_text(type_))]
        arguments = ir.Items(
            [
                *texts,
                Python(writer.names.source_path()),
                ir.Items(ends),
                *[ir.Const(path)] * bool(path),
            ]
        )
        return constant_site(
            writer,
            f"_{title}_{parameter.name}",
            writer.filled("checks.parameter(*{arguments})", arguments=arguments),
        )

    return make_site


def _check_placement(checks: Checks) -> None:
    """Floats must share a precision, and tensors and weights a device that is allowed."""
    writer, subjects = checks.writer, checks.subjects
    names = {
        subject: f"`{symbol.name}`"
        for subject, symbol in zip(subjects, writer.locals, strict=False)
    }
    references: dict[str, Reference | None] = {}
    for what in ("dtype", "device"):
        first = next((subject for subject in subjects if shows(subject.type, what)), None)
        holders = [subject.code for subject in subjects if may_show(subject.type, what)]
        if first:
            references[what] = Reference(
                Python(ast.Attribute(writer.expr(first.code), what)), names[first], first.code
            )
        elif (
            any(shows(part, what) for subject in subjects for part in ty.parts(subject.type))
            and holders
        ):
            found = writer.named(
                writer.filled(f"ops.{what}_of(None, *{{holders}})", holders=ir.Items(holders)), what
            )
            references[what] = Reference(Python(found), "another argument")
    precision, device = references.get("dtype"), references.get("device")
    if precision and precision.source is None:
        checks.each(lambda part: checks.dtypes(part, None) if shows(part.type, "dtype") else None)
    checks.each(lambda part: checks.dtypes(part, precision))
    if device is None:
        return
    allowed = devices_of(writer.item.file)
    direct = [Part(s.code, s.type, s, "") for s in subjects if isinstance(s.type, ty.Tensor)]
    if len(direct) > 1 or (direct and allowed):
        pairs = ir.Items([ir.Items([checks.site(part), part.code]) for part in direct])
        with writer.apart() as body:
            writer.write("", writer.filled(f"checks.devices({allowed!r}, *{{pairs}})", pairs=pairs))
        on_cpu = [writer.filled("{x}.is_cpu", x=part.code) for part in direct]
        if allowed and "cpu" not in allowed:
            writer.lines += body
        else:
            writer.nest(
                "if ",
                ast.UnaryOp(
                    ast.Not(), ast.BoolOp(ast.And(), on_cpu) if len(on_cpu) > 1 else on_cpu[0]
                ),
                body,
            )
    tops = [part.code for part in direct]
    checks.each(lambda part: None if part.code in tops else check_device(checks, part, device))
    if not direct and allowed:
        checks.each(
            lambda part: (
                checks.unless(part, "", f"allowed({{x}}, {allowed!r})")
                if isinstance(part.type, ty.Tensor)
                else None
            )
        )
    models = [
        (s.code, f"the weights of {names[s]}")
        for s in subjects
        if any(map(ty.is_callable, ty.parts(s.type)))
    ]
    if has_weights(writer.model) and not writer.is_constructor:
        models.append((Python(ast.Name(writer.self_name)), "the weights"))
    beside = next(
        (part for part in direct if part.code is (precision.source if precision else None)),
        direct[0] if direct else None,
    )
    for model, name in models:
        if beside:
            checks.unless(
                beside,
                "",
                f"weights({{x}}, {{model}}, {name!r}, {shows(beside.type, 'dtype')})",
                model=model,
            )
