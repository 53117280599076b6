"""Writes statements, and the expressions that may need some: choices, loops and functions."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.assignments import RESERVED
from shapescript_core.emit.expressions import ExpressionWriter
from shapescript_core.emit.measuring import measure
from shapescript_core.emit.page import (
    Line,
    indented,
    joined,
    names_in,
    target_text,
    verbatim,
    without_unused,
)
from shapescript_core.emit.scope import Python
from shapescript_core.emit.value_checks import check_value
from shapescript_core.ir import nodes as ir
from shapescript_core.ir import primitives as p
from shapescript_core.passes.implicit import AMBIENT, DEFAULTS
from shapescript_core.passes.liveness import added_to
from shapescript_core.types import model as ty

T = TypeVar("T")


class Writer(ExpressionWriter):
    def _block(self, write: Callable[[], T]) -> tuple[list[Line], T]:
        """Runs `write` for code that may not run, or may run often."""
        outer = self.pending, self.origin, self.ensured
        self.pending = []
        with self.apart() as lines:
            result = write()
        self.pending, self.origin, self.ensured = outer
        return lines, result

    def _body(self, statements: Sequence[ir.Statement]) -> list[Line]:
        return self._block(lambda: self.statements(statements))[0]

    def statements(self, statements: Sequence[ir.Statement]) -> None:
        for statement in statements:
            self.origin = self.line_at(statement.at)
            self._statement(statement)

    def _statement(self, code: ir.Statement) -> None:
        match code:
            case ir.Assign():
                self._assign(code.targets[0], code.value, code.may_grow)
            case ir.Evaluate():
                expr = self.expr(code.value)
                if not code.for_sizes:
                    self.write("", expr)
            case ir.Return():
                self.write("return ", self.expr(code.value) if code.value else None)
            case ir.Assert():
                test = ast.UnaryOp(ast.Not(), self._test(code.condition))
                self._block_free(lambda: self.fail(test, code.message))
            case ir.Jump():
                self.write(code.keyword)
            case ir.If():
                self._if(
                    self._test(code.condition), self._body(code.then), self._body(code.otherwise)
                )
            case ir.For():
                head, source = self._loop_head(code.loop)
                self.nest(
                    f"for {target_text(head)} in ",
                    source,
                    self._body([*code.loop.first, *code.body]),
                )
            case ir.While():
                self._while(code)
            case ir.With():
                self._with(code)
            case ir.FromPython() if self.names.options.checks:
                self.nest("if not _checked", None, self._body(code.body))

    def _block_free(self, write: Callable[[], None]) -> None:
        self.lines += self._block(write)[0]

    def _test(self, code: ir.Code) -> ast.expr:
        """`if` takes the truth of its condition by itself."""
        expr: ast.expr = self.expr(code.arguments["x"] if ir.is_op(code, p.TRUTH) else code)
        return expr

    def _assign(self, target: ir.Code, value: ir.Code, may_grow: bool) -> None:
        added = added_to(target, value)
        if added and may_grow:
            text = "{xs}.append(*{added})" if len(added) == 1 else "{xs}.extend({added})"
            self.write("", self.filled(text, xs=target, added=ir.Items(added)))
            return
        names = [one.symbol for one in ir.walk(target) if isinstance(one, ir.Local)]
        is_readable = isinstance(target, ir.Local | ir.Items) and len(set(names)) == len(names)
        bind = value if isinstance(value, ir.Bind) and is_readable else None
        expr = self.expr(bind.value if bind else value)
        if (
            isinstance(target, ir.Items)
            and isinstance(expr, ast.Call)
            and ast.unparse(expr.func) == self.names.external("list")
        ):
            expr = expr.args[0]
        self.write(f"{target_text(self.expr(target))} = ", expr)
        if bind:
            self.bind(measure([(target, bind.type)], bind.names))

    def _if(self, test: ast.expr, then: list[Line], otherwise: list[Line]) -> None:
        if not otherwise:
            self.when(test, then)
            return
        self.nest("if ", test, then)
        heads = [line.head for line in otherwise if not line.depth]
        if heads[:1] == ["if "] and all(head in ("elif ", "else") for head in heads[1:]):
            otherwise[0].head = "elif "
            self.lines += otherwise
        else:
            self.nest("else", None, otherwise)

    def _loop_head(self, loop: ir.Loop) -> tuple[ast.expr, ast.expr]:
        source, target = self.expr(loop.source), self.expr(loop.target)
        if loop.turn is None or loop.turn not in self.needed:
            return target, source
        self.sizes[loop.turn] = self.fresh(loop.turn.name)
        return ast.Tuple([ast.Name(self.sizes[loop.turn]), target]), self.filled(
            "enumerate({x})", x=source
        )

    def _while(self, code: ir.While) -> None:
        def head() -> ast.expr:
            self.statements(code.before)
            return self._test(code.condition)

        first, test = self._block(head)
        if first:
            first += [
                Line("if ", ast.UnaryOp(ast.Not(), test), ":", self.origin),
                Line("break", origin=self.origin, depth=1),
            ]
        self.nest("while ", ast.Constant(True) if first else test, first + self._body(code.body))

    def _with(self, code: ir.With) -> None:
        contexts = self.operands(code.contexts)
        if code.evaluates and not self.model:
            outer, self.ambient["training"] = self._ambient("training"), ast.Constant(False)
            body = self._body(code.body)
            self.ambient["training"] = outer
        else:
            body = self._body(code.body)
        self.nest("with ", contexts[0] if len(contexts) == 1 else ast.Tuple(contexts), body)

    def with_blocks(self, code: ir.Code) -> ast.expr:
        match code:
            case ir.Bind() | ir.Checked():
                return self._measured(code)
            case ir.Choice():
                return self._choice(self._test(code.condition), code.then, code.otherwise)
            case ir.Logical():
                return self._logical(code)
            case ir.Comprehension():
                return self._comprehension(code)
            case ir.Turns():
                return self._turns(code)
        assert isinstance(code, ir.Lambda)
        return self._lambda(code)

    def _turns(self, code: ir.Turns) -> ast.expr:
        stream: ast.expr = self.expr(code.stream)
        if not code.trains and not self.names.options.checks:
            return stream
        options = f"split={code.splits}" + ", trains=True" * code.trains
        text = f"train.turns({{x}}, {options}, why={{why}})"
        return self.filled(
            text, x=stream, **({"why": ir.Const(code.obstacle)} if code.obstacle else {})
        )

    def _measured(self, code: ir.Bind | ir.Checked) -> ast.expr:
        expr: ast.expr = self.expr(code.value)
        is_checked = isinstance(code, ir.Checked) and self.names.options.keeps(code.scope)
        if not is_checked and self.needed.isdisjoint(code.names):
            return expr
        is_number = isinstance(code.type, ty.Int) and code.names
        expr = self.named(expr, code.names[0].name if is_number else "value")
        holder = (
            code.value
            if isinstance(code.value, ir.Local | ir.Items) and _are_variables(code.value)
            else Python(expr)
        )
        steps = measure([(holder, code.type)], code.names)
        if isinstance(code, ir.Checked) and is_checked:
            self._block_free(lambda: check_value(self, Python(expr), code, steps))
        elif (
            is_number
            and isinstance(holder, Python)
            and isinstance(expr, ast.Name)
            and steps[0].code is holder
            and not isinstance(getattr(code.names[0], "owner", None), Symbol)
        ):
            self.sizes[code.names[0]] = expr.id
        else:
            self.bind(steps)
        return expr

    def _choice(self, test: ast.expr, then: ir.Code, otherwise: ir.Code) -> ast.expr:
        (first, a), (second, b) = (
            self._block(partial(self.expr, code)) for code in (then, otherwise)
        )
        if not first and not second:
            return ast.IfExp(test, a, b)
        name = self.result_name("chosen")
        self._if(
            test,
            [*first, Line(f"{name} = ", a, origin=self.origin)],
            [*second, Line(f"{name} = ", b, origin=self.origin)],
        )
        return ast.Name(name)

    def _logical(self, code: ir.Logical) -> ast.expr:
        left = self.expr(code.left)
        lines, right = self._block(lambda: self.expr(code.right))
        op = ast.And() if code.op == "and" else ast.Or()
        if not lines:
            return joined(op, left, right)
        name = self.result_name("holds")
        self.write(f"{name} = ", left)
        self.nest(
            "if " if code.op == "and" else "if not ",
            ast.Name(name),
            [*lines, Line(f"{name} = ", right, origin=self.origin)],
        )
        return ast.Name(name)

    def _comprehension(self, code: ir.Comprehension) -> ast.expr:
        # Each part has the lines that it needs, and then a `for` with its target, or an `if`.
        parts: list[tuple[list[Line], ast.expr | None, ast.expr]] = []
        first: list[Line] = []
        for index, loop in enumerate(code.loops):
            lines, (target, source) = (
                self._block(partial(self._loop_head, loop))
                if index
                else ([], self._loop_head(loop))
            )
            parts.append((first + lines, target, source))
            first = self._body(loop.first)
            for condition in loop.conditions:
                lines, test = self._block(partial(self._test, condition))
                parts.append((first + lines, None, test))
                first = []
        last, element = self._block(lambda: self.expr(code.element))
        if not first + last and not any(lines for lines, _, _ in parts):
            return self._inline_comprehension(code, parts, element)
        name = self.result_name("items")
        body = [
            *first,
            *last,
            Line(
                "",
                ast.Call(ast.Attribute(ast.Name(name), "append"), [element], []),
                origin=self.origin,
            ),
        ]
        for lines, own, expr in reversed(parts):
            body = [
                *lines,
                Line(f"for {target_text(own)} in " if own else "if ", expr, ":", self.origin),
                *indented(body),
            ]
        self.write(f"{name} = []")
        self.lines += body
        return ast.Name(name)

    def _inline_comprehension(
        self,
        code: ir.Comprehension,
        parts: list[tuple[list[Line], ast.expr | None, ast.expr]],
        element: ast.expr,
    ) -> ast.expr:
        clauses: list[ast.comprehension] = []
        for _, target, expr in parts:
            if target:
                clauses.append(ast.comprehension(verbatim(target_text(target)), expr, [], 0))
            else:
                clauses[-1].ifs.append(expr)
        for local in ir.walk(*(loop.target for loop in code.loops)):
            if isinstance(local, ir.Local):
                self.taken.discard(ast.unparse(self.locals.pop(local.symbol, ast.Name(""))))
        return ast.ListComp(element, clauses)

    def _inside(self, code: ir.Lambda) -> "Writer":
        """A writer for its body, which sees this function's names."""
        inner = Writer(self.module, self.item, ())
        inner.outer = self
        inner.origin = self.origin
        inner.self_name = self.self_name
        inner.is_constructor = False
        inner.locals = dict(self.locals)
        inner.taken = set(self.taken)
        inner.parameters = self.parameters
        inner.needed = self.needed
        inner.assignments = self.assignments
        inner.sizes = {name: text for name, text in self.sizes.items() if name not in code.names}
        inner.typed = list(zip(code.parameters, code.types, strict=True))
        return inner

    def _lambda(self, code: ir.Lambda) -> ast.expr:
        """A function of the module, so that what holds it can be copied and pickled."""
        inner = self._inside(code)
        own = [ast.unparse(inner.local(parameter.symbol)) for parameter in code.parameters]
        inner.bind(measure(inner.typed, code.names), may_be_unused=True)
        result = inner.expr(code.body)
        is_alias = isinstance(result, ast.Call) and not inner.lines and not result.keywords
        if (
            is_alias
            and [*map(ast.unparse, result.args)] == own
            and re.fullmatch(r"(torch|F)\.\w+", ast.unparse(result.func))
        ):
            return self.filled("ops.Stage({f})" if code.as_module else "{f}", f=result.func)
        if not (isinstance(result, ast.Constant) and result.value is None and inner.lines):
            inner.write("return ", result)
        inner.lines = without_unused(inner.lines)
        read = dict.fromkeys(word for line in inner.lines for word in names_in(line))
        captured = [word for word in read if word in self.taken and word not in RESERVED]
        told = [name for name in AMBIENT if f"_{name}" in read]
        name = self.names.fresh(
            f"_{(self.model or self.item).name}_{'stage' if code.as_module else 'function'}"
        )
        # A layer must not hold the model that it is a part of.
        unheld = [word for word in captured if self.is_constructor and word == self.self_name]
        held = [word for word in captured if word not in unheld]
        keywords = [f"_{one}={DEFAULTS[one]}" for one in told]
        parameters = ", ".join([*held, *unheld, *own, *["*", *keywords] * bool(keywords)])
        self.module.helpers.append(
            [
                Line(f"def {name}({parameters}):", origin=self.origin),
                *indented(self.names.with_late_imports(inner.lines)),
            ]
        )
        is_module = code.as_module or bool(unheld)
        bound: list[ir.Code] = [Python(ast.Name(word)) for word in held]
        bound += [
            ir.Keyword(f"_{one}", ir.Ambient(one))
            for one in told
            if not (is_module and one == "training")
        ]
        function: ast.expr = ast.Name(name)
        if bound:
            function = self.filled("partial({f}, *{bound})", f=function, bound=ir.Items(bound))
        if not is_module:
            return function
        return self.filled(
            "ops.Stage({f}, *{unheld}, layer={layer}, name={name})",
            f=function,
            name=ir.Const(" ".join(code.name.split())),
            unheld=ast.Tuple([*map(ast.Name, unheld)]),
            **({"layer": code.layer} if code.layer else {}),
        )


def _are_variables(code: ir.Code) -> bool:
    return all(isinstance(part, ir.Local | ir.Items) for part in ir.walk(code))
