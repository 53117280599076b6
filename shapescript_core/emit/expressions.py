"""Writes expressions. What must run first, such as a guard, goes in lines before them."""

import ast
import math
from collections.abc import Iterable, Sequence
from typing import Any

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.imports import signature_of
from shapescript_core.check.program import Item
from shapescript_core.emit import templates
from shapescript_core.emit.factoring import factored
from shapescript_core.emit.measuring import Step
from shapescript_core.emit.names import LINK_EXTERN, attribute_name, size_keywords
from shapescript_core.emit.page import Line, constant, escaped, verbatim
from shapescript_core.emit.scope import Module, Python, Scope
from shapescript_core.emit.spellings import spelled
from shapescript_core.emit.templates import Template, template
from shapescript_core.ir import nodes as ir
from shapescript_core.passes.implicit import AMBIENT, has_models, may_show, shows
from shapescript_core.sizes import Condition, Size, SizeList, Var, show_size
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Group
from shapescript_core.types.kinds import TORCH_DTYPES

# An operand past both gets a line of its own, for readers and for Python's compiler.
_DEEPEST = 2
_LONGEST = 56


class ExpressionWriter(Scope):
    """`typed` are the parameters with their types, and `hidden` what the caller passes unseen."""

    def __init__(self, module: Module, item: Item, parameters: Iterable[Symbol]) -> None:
        super().__init__(module, item, parameters)
        self.typed = [(ir.Local(symbol), symbol.type) for symbol in self.locals]
        self.hidden: list[str] = []
        self.ambient: dict[str, ast.expr] = {}
        self.opening: list[Line] = []
        self.outer: ExpressionWriter | None = None
        self.is_constructor = item.keyword == "model"
        self.pending: list[ir.Guard] = []
        self.ensured: frozenset[tuple[Size, str, Size]] = frozenset()
        self._effects = 0
        self._depths: dict[ast.AST, int] = {}
        self._steps: set[ast.expr] = set()

    def expr(self, code: ir.Code) -> Any:
        match code:
            case ir.Op():
                return self.expr(spelled(code))
            case ir.Dtype():
                return self.filled(f"torch.{TORCH_DTYPES[code.name]}")
            case Template():
                return self._template(code)
            case ir.Local():
                return self.local(code.symbol)
            case ir.Const():
                return self._constant(code.value)
            case Python():
                return code.expr
            case ir.SizeOf():
                return self._size_of(code.value)
            case ir.Member(owner=None):
                member = self.member(code.symbol)
                is_held = code.symbol.kind == "parameter" and code.symbol not in self.locals
                if is_held and _is_container_of_tensors(code.symbol.type):
                    return self.filled("ops.unpacked({x})", x=member)
                return member
            case ir.Member(owner=ir.Code() as owner):
                return ast.Attribute(self.expr(owner), attribute_name(code.symbol))
            case ir.Global():
                is_shadowed = code.symbol.name in self.parameters and isinstance(
                    code.symbol.type, ty.Int
                )
                if is_shadowed:
                    return self.size(ty.size_of(code.symbol.type).expanded)
                return ast.Name(self.names.declaration(code.symbol))
            case ir.Ambient(name="self"):
                return ast.Name(self.self_name)
            case ir.Ambient():
                return self._ambient(code.name)
            case ir.Items():
                elements = [
                    e for one in self.operands(code.elements) for e in templates.spliced(one)
                ]
                items = ast.List(elements) if code.is_list else ast.Tuple(elements)
                return self._sized(items, elements)
            case ir.Spread():
                return ast.Starred(self.expr(code.value))
            case ir.Keyword():
                return ast.keyword(code.name, self.expr(code.value))
            case ir.Call():
                return self._call(code)
            case ir.Format():
                return verbatim(f'f"{self._formatted(code)}"')
            case ir.Guarded():
                return self._guarded(code)
            case ir.Let():
                value = self.expr(code.value)
                is_bound = self.is_constructor and isinstance(code.body, ir.Lambda)
                if is_bound and isinstance(value, ast.Attribute):
                    # By a name of its own, so that the function is bound to it and not to `self`.
                    value = self._spilled(value, code.local.symbol.name)
                self.locals[code.local.symbol] = self.named(value, code.local.symbol.name)
                return self.expr(code.body)
            case ir.External() if self.names.options.linked:
                found = self.names.fresh("_MODULES")
                self.module.sites.append(Line(f"{found} = {{}}"))
                first_use = f"{found}.setdefault({{name}}, {LINK_EXTERN}({{name}}))"
                text = f"{found}.get({{name}}) or {first_use}"
                return self.filled(f"({text}).{code.name}", name=ir.Const(code.module))
            case ir.External():
                first, dot, rest = code.name.partition(".")
                alias = self.fresh(first)
                self.write(f"from {code.module} import {first}" + f" as {alias}" * (alias != first))
                return ast.parse(alias + dot + rest, mode="eval").body
        return self.with_blocks(code)

    def with_blocks(self, code: ir.Code) -> ast.expr:
        """For the expressions that may need statements of their own."""
        raise NotImplementedError

    def filled(self, text: str, /, **parts: ir.Code | ast.expr) -> ast.expr:
        codes = {
            name: Python(one) if isinstance(one, ast.expr) else one for name, one in parts.items()
        }
        return self._template(Template(text, codes))

    def _constant(self, value: object) -> ast.expr:
        if isinstance(value, float) and value in (math.inf, math.pi):
            return self.filled("math.inf" if value == math.inf else "math.pi")
        if isinstance(value, int | float) and value < 0:
            return ast.UnaryOp(ast.USub(), self._constant(-value))
        return constant(value)

    def _size_of(self, value: Size | SizeList | Group) -> ast.expr:
        if isinstance(value, Group):
            return ast.Name(self.sizes[value])
        if isinstance(value, Size):
            return self.size(value)
        if value.items is not None and value.base.items is not None:
            return ast.List([self.size(item) for item in value.items])
        whole = self.size(value.base.size)
        if not value.start.terms and value.length == SizeList(value.base).length:
            return whole
        return self.filled(
            "{x}[{a}:{b}]",
            x=whole,
            a=self.size(value.start),
            b=self.size(value.start + value.length),
        )

    def _template(self, code: Template) -> ast.expr:
        counts, parts = templates.uses(code.text), code.parts
        if self.is_constructor:
            # PyTorch's defaults need no spelling out.
            optional = templates.keyword_holes(code.text)
            parts = {n: p for n, p in parts.items() if not (n in optional and self._is_default(p))}
        exprs = self.operands(list(parts.values()), [counts[name] > 1 for name in parts])
        return self._sized(
            templates.filled(
                code.text, dict(zip(parts, exprs, strict=True)), self.names.in_template
            ),
            exprs,
        )

    def _is_default(self, code: ir.Code) -> bool:
        return code in (ir.DTYPE, ir.DEVICE) and not any(
            may_show(type_, "device") for _, type_ in self.typed
        )

    def _sized(self, expr: ast.expr, operands: Iterable[ast.expr]) -> ast.expr:
        self._depths[expr] = 1 + max((self._depths.get(one, 0) for one in operands), default=0)
        return expr

    def operands(self, codes: Sequence[ir.Code], shared: Sequence[bool] = ()) -> list[Any]:
        """In order. One that is `shared` will be written more than once."""
        exprs, marks = [], []
        for index, code in enumerate(codes):
            expr = self.expr(code)
            if shared and shared[index]:
                expr = self.named(expr)
            elif self._is_unwieldy(expr):
                expr = self._step(expr)
            exprs.append(expr)
            marks.append((len(self.lines), self._effects))
        last = self._effects
        for index, (position, effects) in reversed(list(enumerate(marks))):
            if effects < last and not _is_pure(exprs[index]):
                with self.apart() as early:
                    exprs[index] = self._spilled(exprs[index], "value")
                self.lines[position:position] = early
        return exprs

    def _is_unwieldy(self, expr: ast.expr) -> bool:
        depth = 0 if isinstance(expr, ast.Tuple | ast.List) else self._depths.get(expr, 0)
        return depth > _DEEPEST and len(ast.unparse(expr)) > _LONGEST

    def named(self, expr: Any, stem: str = "value") -> Any:
        """`expr` in a form that may be read any number of times."""
        self._steps.discard(expr)
        if _is_pure(expr):
            return expr
        self._flush_guards()
        return self._spilled(expr, stem)

    def _spilled(self, expr: Any, stem: str) -> Any:
        if isinstance(expr, ast.Starred | ast.keyword):
            expr.value = self._spilled(expr.value, stem)
            return expr
        if isinstance(expr, ast.Tuple):
            return ast.Tuple(
                [one if _is_pure(one) else self._spilled(one, stem) for one in expr.elts]
            )
        name = self.fresh(stem)
        self._effects += 1
        self.write(f"{name} = ", expr)
        return ast.Name(name)

    def result_name(self, stem: str) -> str:
        """For a value that the lines about to be written will compute."""
        self._flush_guards()
        self._effects += 1
        return self.fresh(stem)

    def _step(self, expr: ast.expr) -> ast.expr:
        """Along a long pipeline one variable serves, so that each tensor is freed in its turn."""
        self._flush_guards()
        earlier = next((node for node in ast.walk(expr) if node in self._steps), None)
        name = ast.Name(earlier.id if isinstance(earlier, ast.Name) else self.fresh("value"))
        self._effects += 1
        self._steps.add(name)
        self.write(f"{name.id} = ", expr)
        return name

    def _guarded(self, code: ir.Guarded) -> Any:
        self.pending += reversed(code.guards)
        expr = self.expr(code.value)
        for guard in code.guards:
            if guard in self.pending:
                self.pending.remove(guard)
                self._guard(guard)
        return expr

    def _flush_guards(self) -> None:
        """An operation may not get a line ahead of the guards that protect it."""
        ready = [
            guard
            for guard in reversed(self.pending)
            if self._can_write(guard.condition.left)
            and self._can_write(guard.condition.right)
            and all(
                one.symbol in self.locals
                for one in ir.walk(guard.when or ir.NOTHING)
                if isinstance(one, ir.Local)
            )
        ]
        self.pending = [guard for guard in self.pending if guard not in ready]
        for guard in ready:
            self._guard(guard)

    def _can_write(self, size: Size) -> bool:
        """An initialiser's own sizes are members, but only once it has stored them."""
        owners = {var: var.owner for var in size.expanded.variables if self.is_constructor}
        stored = [var for var, owner in owners.items() if getattr(owner, "kind", "") == "axis"]
        return all(name in self.sizes for name in (*self.roots(size), *stored))

    def _guard(self, guard: ir.Guard) -> None:
        bound = guard.condition.left, guard.condition.op, guard.condition.right
        if bound in self.ensured:
            return
        if guard.when is None:
            self.ensured |= {bound}
        outer = self.origin, self.pending
        self.pending = []
        if guard.span.path == self.item.path:
            self.origin = self.item.file.lines.position(guard.span.start)[0] + 1
        self.require(guard.condition, guard.reason, guard.when)
        self.origin, self.pending = outer

    def require(self, condition: Condition, reason: str, when: ir.Code | None = None) -> None:
        shown = Condition(factored(condition.left), condition.op, factored(condition.right))
        opposite = shown.negated()
        test = self.filled(
            f"{{a}} {opposite.op} {{b}}", a=self.size(opposite.left), b=self.size(opposite.right)
        )
        test = ast.BoolOp(ast.And(), [test, self.expr(when)]) if when else test
        parts: list[ir.Code] = [ir.Const(f"{reason} needs `{shown}`")]
        for index, var in enumerate(
            sorted(condition.variables, key=lambda var: (var.name, var.serial))
        ):
            parts += [
                ir.Const(f"{',' if index else ', but'} {show_size(var.size)} = "),
                ir.Format([], ir.SizeOf(var.size)),
            ]
        self.fail(test, ir.Format(parts) if len(parts) > 1 else parts[0])

    def fail(self, test: ast.expr, message: ir.Code) -> None:
        error = "ShapeError" if self.names.options.checks else "ValueError"
        with self.apart() as body:
            self.write("raise ", self.filled(f"{error}({{message}})", message=message))
        self.nest("if ", test, body)

    def bind(self, steps: Iterable[Step], may_be_unused: bool = False) -> None:
        for step in steps:
            if step.name not in self.needed:
                continue
            expr, owner = self.expr(step.code), getattr(step.name, "owner", None)
            source = step.code.symbol if isinstance(step.code, ir.Local) else None
            if isinstance(owner, Symbol) and owner.model:
                name = ast.unparse(self.member(owner))
            elif (
                source
                and self.assignments[source] <= 1
                and isinstance(expr, ast.Name)
                and expr.id != "_"
            ):
                self.sizes[step.name] = expr.id
                continue
            else:
                name = self.sizes.get(step.name) or self.fresh(step.name.name)
            self.sizes[step.name] = name
            self.write(f"{name} = ", expr)
            self.lines[-1].defines = name if may_be_unused and name.isidentifier() else ""

    def _ambient(self, name: str) -> ast.expr:
        if name not in self.ambient:
            self.ambient[name] = self._found_ambient(name)
        return self.ambient[name]

    def _found_ambient(self, name: str) -> ast.expr:
        own = next((local for local, type_ in self.typed if shows(type_, name)), None)
        variable = ast.Name(f"_{name}")
        if name not in AMBIENT or (own is None and self.outer):
            return variable
        models: list[ir.Code] = [local for local, type_ in self.typed if has_models(type_)]
        me = [Python(ast.Name(self.self_name))] if self.model and not self.is_constructor else []
        if name == "training" and self.model:
            return self.filled("{self}.training", self=ast.Name(self.self_name))
        if name == "training" and not models:
            return variable
        if own and name == "dtype" and self.outer:
            return self.filled("ops.precision({x})", x=own)
        if own is None:
            holders = [local for local, type_ in self.typed if may_show(type_, name)]
            found = self.filled(
                f"ops.{name}_of({{given}}, *{{holders}})",
                given=variable if name in self.hidden else ir.NOTHING,
                holders=ir.Items(models if name == "training" else [*holders, *me]),
            )
        elif name == "dtype":
            text = "ops.precision({x}, *{models})"
            found = self.filled(text, x=own, models=ir.Items([*models, *me]))
        else:
            found = ast.Attribute(self.local(own.symbol), name)
            if self.assignments[own.symbol] <= 1:
                return found
        self.opening.append(Line(f"_{name} = ", found, origin=self.origin, defines=f"_{name}"))
        return variable

    def _call(self, code: ir.Call) -> ast.expr:
        if code.style == "python":
            code = _python_call(code)
        hidden = _hidden_sizes(code) if code.hidden else {}
        if code.symbol and code.symbol.item:
            hidden |= {
                f"_{name}": ir.Ambient(name)
                for name in self.names.options.lowering.implicit_parameters(code.symbol.item)
            }
        checks = self.names.options.checks
        if code.style == "trusted" and checks:
            hidden["_checked"] = ir.Const(True)
        named = [*code.arguments, *hidden.items()]
        callee, *exprs = self.operands([code.callee, *(value for _, value in named)])
        positional = [expr for (name, _), expr in zip(named, exprs, strict=True) if name is None]
        keywords = [
            ast.keyword(name, expr) for (name, _), expr in zip(named, exprs, strict=True) if name
        ]
        if code.style == "module" and checks:
            callee, positional = self.filled("ops.call"), [callee, *positional]
        elif code.style == "value" and self._has_other_modes():
            callee = self.filled("ops.in_mode({f}, {mode})", f=callee, mode=ir.TRAINING)
        return self._sized(ast.Call(callee, positional, keywords), exprs)

    def _has_other_modes(self) -> bool:
        """Whether a function that is a value here may have been named in another mode."""
        given = (part for _, type_ in self.typed for part in ty.parts(type_))
        return self.model is None or self.outer is not None or any(map(ty.is_callable, given))

    def _formatted(self, code: ir.Format, is_spec: bool = False) -> str:
        values = [part.value for part in code.parts if isinstance(part, ir.Format) and part.value]
        exprs = iter(self.operands(values))
        texts = []
        for part in code.parts:
            if isinstance(part, ir.Format):
                spec = self._formatted(part, is_spec=True)
                texts.append(
                    self._field(
                        next(exprs),
                        f"!{part.conversion}" * bool(part.conversion) + f":{spec}" * bool(spec),
                    )
                )
            elif isinstance(part, ir.Const):
                text = escaped(str(part.value))
                is_awkward = is_spec and any(c in text for c in "{}\\")
                texts.append(
                    self._field(constant(part.value), "")
                    if is_awkward
                    else text.replace("{", "{{").replace("}", "}}")
                )
        return "".join(texts)

    def _field(self, expr: ast.expr, suffix: str) -> str:
        """Before Python 3.12, a field can hold no quotes or backslashes."""
        if any(c in ast.unparse(expr) for c in "\"'\\{}#"):
            expr = self._spilled(expr, "text")
        return f"{{{ast.unparse(expr)}{suffix}}}"


def _python_call(call: ir.Call) -> ir.Call:
    positional = call.hidden["positional"]
    count = positional.value if isinstance(positional, ir.Const) else 0
    if count == len(call.arguments):
        return ir.Call(call.callee, [(None, one) for _, one in call.arguments], "plain")
    given = [(None, call.callee), (None, positional), *call.arguments]
    return ir.Call(template("ops.call_python"), given, "plain")


def _hidden_sizes(call: ir.Call) -> dict[str, ir.Code]:
    # A call that builds a model has no symbol, but the model owns its sizes.
    owner = call.symbol or next(var.owner for var in call.bindings if isinstance(var, Var))
    assert isinstance(owner, Symbol) and owner.item
    keywords = size_keywords(signature_of(owner.item))
    return {keyword: call.hidden[var.name] for var, keyword in keywords.items()}


def _is_pure(expr: ast.AST) -> bool:
    """Whether it is cheap, and gives the same whenever it is read within one statement."""
    if isinstance(expr, ast.Attribute | ast.Starred | ast.keyword):
        return _is_pure(expr.value)
    if isinstance(expr, ast.UnaryOp):
        return isinstance(expr.operand, ast.Constant)
    if isinstance(expr, ast.Tuple):
        return all(map(_is_pure, expr.elts))
    return isinstance(expr, ast.Name | ast.Constant)


def _is_container_of_tensors(type_: ty.Type) -> bool:
    return isinstance(ty.present(type_), ty.Tuple | ty.List) and ty.holds_tensors(type_)
