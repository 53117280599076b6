"""Checks of values from outside: straight comparisons, with messages built only on failure."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Symbol
from shapescript_core.check.imports import devices_of
from shapescript_core.check.signatures import index_of, operand_of
from shapescript_core.emit.ambience import has_weights, may_show, shows
from shapescript_core.emit.expressions import ExpressionWriter
from shapescript_core.emit.measuring import Step, element, measure, shown_by
from shapescript_core.emit.page import Line
from shapescript_core.emit.scope import Python
from shapescript_core.sizes import Condition, Size, SizeList, Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, has_group, position, rank_of, show_shape
from shapescript_core.types.kinds import INTEGERS, TORCH_DTYPES
from shapescript_core.types.printing import show, show_kind


@dataclass(slots=True, eq=False, repr=False)
class _Subject:
    """A value to check. `make_site` is the code that describes a part of it, given the part's path."""

    code: ir.Code
    type: ty.Type
    make_site: Callable[[str, ty.Type], ir.Code]


@dataclass(slots=True, eq=False, repr=False)
class _Part:
    code: ir.Code
    type: ty.Type
    subject: _Subject
    path: str


class _Checks:
    """Each phase visits every part of every subject, in loops and under `if` where it must."""

    def __init__(
        self, writer: ExpressionWriter, subjects: list[_Subject], steps: Sequence[Step], scope: str
    ) -> None:
        self.writer = writer
        self.subjects = subjects
        self.steps = steps
        self.scope = scope
        self._sites: dict[tuple[_Subject, str], ir.Code] = {}
        self._elements: list[ir.Code] = []

    def site(self, part: _Part) -> ir.Code:
        key = part.subject, part.path
        if key not in self._sites:
            self._sites[key] = part.subject.make_site(part.path, part.type)
        return self._sites[key]

    def each(self, phase: Callable[[_Part], None]) -> None:
        for subject in self.subjects:
            self._visit(_Part(subject.code, subject.type, subject, ""), phase, 0)

    def _visit(self, part: _Part, phase: Callable[[_Part], None], depth: int) -> None:
        writer, type_ = self.writer, part.type
        if isinstance(type_, ty.Union):
            with writer.apart() as body:
                self._visit(
                    _Part(part.code, ty.present(type_), part.subject, part.path), phase, depth
                )
            if body:
                writer.when(writer.filled("{x} is not None", x=part.code), body)
            return
        phase(part)
        for index, inner in enumerate(type_.elements if isinstance(type_, ty.Tuple) else ()):
            self._visit(
                _Part(element(part.code, index), inner, part.subject, f"{part.path}[{index}]"),
                phase,
                depth,
            )
        if isinstance(type_, ty.List):
            if depth == len(self._elements):
                self._elements.append(Python(ast.Name(writer.fresh("element"))))
            one = self._elements[depth]
            with writer.apart() as body:
                self._visit(
                    _Part(one, type_.element, part.subject, f"{part.path}[...]"), phase, depth + 1
                )
            if body:
                writer.nest(
                    f"for {ast.unparse(writer.expr(one))} in ", writer.expr(part.code), body
                )

    def unless(self, part: _Part, test: str, action: str, **parts: ir.Code) -> None:
        """Writes `if test: site.action`. An action that starts with `raise` always fails."""
        writer = self.writer
        keyword = "raise " * action.startswith("raise ")
        codes = {"x": part.code, "site": self.site(part), **parts}

        def filled(text: str) -> ast.expr:
            return writer.filled(
                text, **{name: code for name, code in codes.items() if f"{{{name}}}" in text}
            )

        if not test:
            writer.write("", filled(f"{{site}}.{action}"))
            return
        with writer.apart() as body:
            writer.write(keyword, filled(f"{{site}}.{action.removeprefix(keyword)}"))
        writer.nest("if ", filled(test), body)

    def _is_measured(self, type_: ty.Type) -> bool:
        return any(type_ in step.sources for step in self.steps)

    def forms(self, part: _Part) -> None:
        type_ = part.type
        match type_:
            case ty.Tensor():
                axes = sum(isinstance(entry, Axis) for entry in type_.shape)
                rank = f" or {{x}}.dim() {'<' if has_group(type_.shape) else '!='} {axes}"
                is_needed = self._is_measured(type_) and (axes or not has_group(type_.shape))
                self.unless(
                    part,
                    "not isinstance({x}, Tensor)" + rank * bool(is_needed),
                    "raise mismatch({x}, {shape})",
                    shape=self._partial(type_),
                )
            case ty.Int(word="dim"):
                self.unless(part, "type({x}) is not int or {x} < 0", "size({x})")
            case ty.Int() | ty.Over():
                self.unless(part, "type({x}) is not int", "whole({x})")
            case ty.Float():
                self.unless(part, "type({x}) is not float", "number({x})")
            case ty.Bool() | ty.Str():
                self.unless(part, f"not isinstance({{x}}, {show(type_)})", "raise wrong({x})")
            case ty.Tuple():
                self.unless(part, "", f"sequence({{x}}, {len(type_.elements)})")
            case ty.List():
                self.unless(part, "", "sequence({x})")
            case ty.Signature():
                self.unless(part, "not callable({x})", "raise wrong({x})")
            case ty.Model():
                symbol = type_.constructor.symbol
                is_foreign = getattr(symbol.item.parsed.node, "extern", False)
                self.unless(
                    part, "", f"instance({{x}}, {'Module' if is_foreign else symbol.name!r})"
                )
            case ty.Simple() if type_ is ty.OPTIMIZER:
                self.unless(part, "", "instance({x}, 'Optimizer')")

    def _partial(self, tensor: ty.Tensor) -> ir.Code:
        """Its shape, with the spelling of each size that is not measured yet."""
        open_names = {step.name for step in self.steps}
        return ir.Items(
            [
                ir.size(e.size)
                if isinstance(e, Axis)
                and open_names.isdisjoint(e.size.expanded.variables)
                and not e.size.applications()
                else ir.Const(str(e))
                for e in tensor.shape
            ]
        )

    def sizes(self, part: _Part) -> None:
        type_ = part.type
        if isinstance(type_, ty.Tensor):
            own = [
                step.name for step in self.steps if step.sources == [type_] and step.when is None
            ]
            names = [entry if isinstance(entry, Group) else entry.size.var for entry in type_.shape]
            if not own or len(own) < len(names) or not all(name in own for name in names):
                self.unless(
                    part,
                    "{x}.shape != {shape}",
                    "raise mismatch({x}, {shape})",
                    shape=Python(self.writer.expr(ir.shape(type_.shape))),
                )
        for what, value, found in shown_by(part.code, type_):
            name = (
                value.base
                if isinstance(value, SizeList)
                else value.size.var
                if isinstance(value, Axis)
                else None
            )
            is_source = any(
                step.name is name and step.sources == [type_] and step.when is None
                for step in self.steps
            )
            is_own_length = what == "length" and isinstance(type_, ty.List) and type_.sizes
            if (
                is_source
                or is_own_length
                or isinstance(value, tuple)
                or (what == "value" and self.scope == "argument")
            ):
                continue
            wanted = ir.SizeOf(value if isinstance(value, SizeList) else value.size)
            test = (
                "list({found}) != list({wanted})"
                if isinstance(value, SizeList)
                else "{found} != {wanted}"
            )
            parts = {"found": Python(self.writer.expr(found)), "wanted": wanted}
            self.unless(part, test, f"raise unlike({what!r}, {{found}}, {{wanted}})", **parts)

    def dtypes(self, part: _Part, reference: "_Reference | None") -> None:
        type_ = part.type
        if not isinstance(type_, ty.Tensor):
            return
        name = "Mask" if type_.dtype == "bool" else type_.dtype
        fails = f"raise wrong_dtype({{x}}, {name!r})"
        is_loose = self.scope == "file" and type_.dtype not in ("bool", "u8", "complex")
        if type_.dtype == "complex":
            self.unless(part, "not {x}.is_complex()", fails)
        elif is_loose and type_.dtype in INTEGERS:
            self.unless(part, "", f"integers({{x}}, torch.{TORCH_DTYPES[type_.dtype]})")
        elif type_.dtype != "float" and not is_loose:
            self.unless(part, f"{{x}}.dtype != torch.{TORCH_DTYPES[type_.dtype]}", fails)
        elif reference is None or reference.source is part.code:
            self.unless(part, "{x}.dtype not in checks.FLOATS", fails)
        else:
            self.unless(
                part,
                "{x}.dtype != {dtype}",
                f"precision({{x}}, {{dtype}}, {reference.name!r})",
                dtype=reference.code,
            )

    def values(self, part: _Part) -> None:
        type_ = part.type
        if not isinstance(type_, ty.Tensor) or type_.kind is None or type_.kind.name == "Logit":
            return
        kind, text = type_.kind, repr(show_kind(type_))
        if kind.index:
            self.unless(part, "", f"index({{x}}, {{size}}, {text})", size=ir.size(kind.index.size))
        elif kind.over is None:
            self.unless(part, "", f"values({{x}}, {text})")
        else:
            self.unless(
                part,
                "",
                f"values({{x}}, {text}, {{dim}})",
                dim=ir.size(position(type_.shape, kind.over)),
            )


@dataclass(slots=True, eq=False, repr=False)
class _Reference:
    """The dtype or device that the others must have, and how a message names what has it."""

    code: ir.Code
    name: str
    source: ir.Code | None = None


def _type_text(type_: ty.Type) -> str:
    return show_shape(type_.shape) if isinstance(type_, ty.Tensor) else show(type_)


def _constant_site(writer: ExpressionWriter, stem: str, expr: ast.expr) -> ir.Code:
    name = writer.names.fresh(stem.upper())
    writer.module.sites.append(Line(f"{name} = ", expr, origin=writer.origin))
    return Python(ast.Name(name))


def check_value(
    writer: ExpressionWriter, value: ir.Code, code: ir.Checked, steps: Sequence[Step]
) -> None:
    def make_site(path: str, type_: ty.Type) -> ir.Code:
        subject = code.subject
        if isinstance(subject, ir.Const):
            subject = ir.Const(f"part `{path}` of {subject.value}" if path else subject.value)
        site = writer.filled(
            "checks.Site({subject}, {type})", subject=subject, type=ir.Const(_type_text(type_))
        )
        if isinstance(subject, ir.Const):
            return _constant_site(writer, f"_{writer.item.name}_value", site)
        return Python(writer.named(site, "site"))

    checks = _Checks(writer, [_Subject(value, code.type, make_site)], steps, code.scope)
    if code.scope != "claim":
        checks.each(checks.forms)
        writer.bind(steps, may_be_unused=True)
        checks.each(checks.sizes)
        is_ours = code.scope == "result" and ty.holds_tensors(code.type)
        checks.each(
            lambda part: checks.dtypes(
                part, _Reference(ir.DTYPE, "its caller") if is_ours else None
            )
        )
        if is_ours:
            checks.each(
                lambda part: _check_device(checks, part, _Reference(ir.DEVICE, "its caller"))
            )
    checks.each(checks.values)


def _check_device(checks: _Checks, part: _Part, reference: _Reference) -> None:
    if isinstance(part.type, ty.Tensor):
        checks.unless(
            part,
            "{x}.device != {device}",
            f"placement({{x}}, {{device}}, {reference.name!r})",
            device=reference.code,
        )


def entry_steps(signature: ty.Signature) -> list[Step]:
    """How a function finds its generic sizes. An `axis` parameter shows the group before its axis."""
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
        _Subject(local, type_, _site_maker(writer, title, at, parameters[at]))
        for at, (local, type_) in enumerate(writer.typed)
    ]
    checks = _Checks(writer, subjects, steps, "argument")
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
    checks: _Checks, signature: ty.Signature, subject: _Subject, over: ty.Over, is_measured: bool
) -> None:
    operand = operand_of(signature, over)
    assert operand is not None and isinstance(operand.type, ty.Tensor)
    shape, part = operand.type.shape, _Part(subject.code, over, subject, "")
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
        texts = [ir.Const(one) for one in (title, parameter.name, place, _type_text(type_))]
        arguments = ir.Items(
            [
                *texts,
                Python(writer.names.source_path()),
                ir.Items(ends),
                *[ir.Const(path)] * bool(path),
            ]
        )
        return _constant_site(
            writer,
            f"_{title}_{parameter.name}",
            writer.filled("checks.parameter(*{arguments})", arguments=arguments),
        )

    return make_site


def _check_placement(checks: _Checks) -> None:
    """Floats must be of one precision, and all tensors and weights on one device that is allowed."""
    writer, subjects = checks.writer, checks.subjects
    names = {
        subject: f"`{symbol.name}`"
        for subject, symbol in zip(subjects, writer.locals, strict=False)
    }
    references: dict[str, _Reference | None] = {}
    for what in ("dtype", "device"):
        first = next((subject for subject in subjects if shows(subject.type, what)), None)
        holders = [subject.code for subject in subjects if may_show(subject.type, what)]
        if first:
            references[what] = _Reference(
                Python(ast.Attribute(writer.expr(first.code), what)), names[first], first.code
            )
        elif (
            any(shows(part, what) for subject in subjects for part in ty.parts(subject.type))
            and holders
        ):
            found = writer.named(
                writer.filled(f"ops.{what}_of(None, *{{holders}})", holders=ir.Items(holders)), what
            )
            references[what] = _Reference(Python(found), "another argument")
    precision, device = references.get("dtype"), references.get("device")
    if precision and precision.source is None:
        checks.each(lambda part: checks.dtypes(part, None))
    checks.each(lambda part: checks.dtypes(part, precision))
    if device is None:
        return
    allowed = devices_of(writer.item.file)
    direct = [_Part(s.code, s.type, s, "") for s in subjects if isinstance(s.type, ty.Tensor)]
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
    checks.each(lambda part: None if part.code in tops else _check_device(checks, part, device))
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
