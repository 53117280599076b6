"""The function that checks a call from Python against all that the signature says."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.outline import index_of, operand_of
from shapescript_core.emit.expressions import ExpressionWriter
from shapescript_core.emit.measuring import Step, entry_steps, sizes_to_check
from shapescript_core.emit.page import Line, without_unused
from shapescript_core.emit.placement import check_placement
from shapescript_core.emit.scope import Python
from shapescript_core.emit.value_checks import Checks, Part, Subject, constant_site, type_text
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import Condition, Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Shape, rank_of, show_shape


def check_arguments(writer: ExpressionWriter, signature: ty.Signature, title: str) -> None:
    """Writes the body of the function that checks a call from Python.

    What is no tensor, or has another rank, fails on its shape or its dtype. So whether that is the
    fault is asked only after a failure, and a correct call does not pay for the question.
    """
    subjects = [
        Subject(local, type_, _site_maker(writer, title, at, signature.parameters[at]))
        for at, (local, type_) in enumerate(writer.typed)
    ]
    checks = Checks(writer, subjects, entry_steps(signature, sizes_to_check(signature)), "argument")
    tensors = [one for one in subjects if isinstance(one.type, ty.Tensor)]
    with writer.apart() as explanations:
        checks.each(checks.forms, tensors)
    with writer.apart() as lines:
        checks.each(checks.forms, [one for one in subjects if one not in tensors])
        _check_sizes(checks, signature, tensors, title)
        check_placement(checks)
        checks.each(checks.values)
    lines = without_unused(lines)
    if not explanations:
        writer.lines += lines
        return
    writer.nest("try", None, lines)
    # The failure that led there would only distract.
    handler = [replace(one, tail=" from None") if one.depth else one for one in explanations]
    handler.append(Line("raise", origin=writer.origin))
    writer.nest("except ", writer.filled("Exception"), handler)


def _shape(type_: ty.Type) -> Shape:
    return type_.shape if isinstance(type_, ty.Tensor) else ()


def _check_sizes(
    checks: Checks, signature: ty.Signature, tensors: list[Subject], title: str
) -> None:
    writer = checks.writer
    axes = [one.whole for one in checks.subjects if isinstance(one.type, ty.Over)]
    for axis in axes:
        _check_axis(checks, signature, axis, is_measured=False)
    writer.needed |= set(signature.generics)
    for tensor in tensors:
        checks.unpack(tensor)
    for step in checks.steps:
        owner = getattr(step.name, "owner", None)
        if step.name in writer.sizes or owner in writer.locals:
            continue
        if isinstance(owner, Symbol):
            # The model does not have it as a member yet.
            writer.sizes[step.name] = writer.fresh(step.name.name)
            writer.write(f"{writer.sizes[step.name]} = ", writer.expr(step.code))
        else:
            writer.bind([step], may_be_unused=True)
    # A shape can only be computed once its divisors are known not to be zero.
    divides = any(
        isinstance(entry, Axis) and entry.size.applications()
        for subject in checks.subjects
        for part in ty.parts(subject.type)
        for entry in _shape(part)
    )
    if not divides:
        checks.each(checks.sizes)
    for condition in signature.where:
        _check_where(writer, condition, checks.steps, title)
    if divides:
        checks.each(checks.sizes)
    for axis in axes:
        _check_axis(checks, signature, axis, is_measured=True)


def _check_axis(checks: Checks, signature: ty.Signature, axis: Part, is_measured: bool) -> None:
    assert isinstance(axis.type, ty.Over)
    operand = operand_of(signature, axis.type)
    assert operand is not None
    shape = _shape(operand.type)
    parts: dict[str, ir.Code] = {"operand": ir.Local(operand.symbol)}
    test = "not -{operand}.dim() <= {x} < {operand}.dim()"
    if is_measured:
        test = "{x} % {operand}.dim() != {at}"
        parts["at"] = ir.size(rank_of(shape[: index_of(shape, axis.type)]))
    checks.unless(axis, test, f"raise no_axis({{x}}, {{operand}}, {show_shape(shape)!r})", **parts)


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
        span, lines = parameter.span, writer.item.file.lines
        assert span is not None
        ends = [n + 1 for offset in (span.start, span.end) for n in lines.position(offset)]
        arguments = [
            *(ir.Const(one) for one in (title, parameter.name, place, type_text(type_))),
            Python(writer.names.source_path()),
            ir.Items([*map(ir.Const, ends)]),
            *[ir.Const(path)] * bool(path),
        ]
        site = writer.filled("checks.argument_site(*{arguments})", arguments=ir.Items(arguments))
        return constant_site(writer, f"_{title}_{parameter.name}", site)

    return make_site
