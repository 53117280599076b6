"""Writes functions and methods, each with the function that checks a call from Python."""

import ast

from shapescript_core.check.assignments import POSITIONAL
from shapescript_core.check.imports import signature_of
from shapescript_core.check.program import Item
from shapescript_core.emit.boundary import check_arguments
from shapescript_core.emit.hints import hint
from shapescript_core.emit.measuring import entry_steps, told_sizes
from shapescript_core.emit.names import size_keywords
from shapescript_core.emit.page import WIDTH, Line, docstring, indented, without_unused
from shapescript_core.emit.scope import Module
from shapescript_core.emit.statements import Writer
from shapescript_core.passes.implicit import DEFAULTS
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty

_HIDDEN_HINTS = {"dtype": "torch.dtype | None", "device": "torch.device | None", "training": "bool"}


def header(
    writer: Writer, name: str, signature: ty.Signature, extra: list[str], result: ty.Type
) -> list[Line]:
    """The `def` line. `extra` are keyword-only parameters."""

    def spelled(text: str) -> str:
        return ast.unparse(writer.filled(text))

    # Defaults are evaluated outside the function, where no parameter hides anything.
    outside = Writer(writer.module, writer.item, ())
    parameters = [writer.self_name] * (writer.item.parent is not None or name == "__init__")
    for parameter in signature.parameters:
        value = outside.expr(parameter.default.code) if parameter.default else None
        # Python shares a default between calls.
        value = ast.Tuple(value.elts) if isinstance(value, ast.List) else value
        default = f" = {ast.unparse(value)}" if value else ""
        parameters.append(f"{parameter.name}: {spelled(hint(parameter.type))}{default}")
    extra = [*(f"{one}: int | None = None" for one in size_keywords(signature).values()), *extra]
    is_counted = writer.item.is_extern and bool(signature.parameters)
    extra += [f"{POSITIONAL}: {writer.names.external('int')} = 0"] * is_counted
    parameters += ["*", *extra] * bool(extra)
    lines = [Line("@", writer.filled("ops.extern"), origin=writer.origin)] * is_counted
    opening, closing = f"def {name}(", f") -> {spelled(hint(result))}:"
    joined = ", ".join(parameters)
    if len(opening + joined + closing) <= WIDTH - 4:
        return [*lines, Line(opening + joined + closing, origin=writer.origin)]
    rows = [joined] if len(joined) <= WIDTH - 8 else [f"{one}," for one in parameters]
    inner = indented(Line(row, origin=writer.origin) for row in rows)
    return [
        *lines,
        Line(opening, origin=writer.origin),
        *inner,
        Line(closing, origin=writer.origin),
    ]


def documentation(writer: Writer) -> list[Line]:
    """The doc comment, and then the declaration as it was written."""
    item, node = writer.item, writer.item.parsed.node
    assert isinstance(node, t.Callable)
    rows = item.text[node.start : node.header_end].rstrip(":").split("\n")
    declaration = "\n".join(
        "    " * (at > 0 and not row.strip().startswith(")")) + row.strip()
        for at, row in enumerate(rows)
    )
    return docstring(f"{item.doc}\n\n{declaration}" if item.doc else declaration, writer.origin)


def checking_call(writer: Writer, signature: ty.Signature, title: str) -> ast.expr | None:
    """Adds the function that checks the arguments to the module, and gives the call of it."""
    if not writer.names.options.checks:
        return None
    checker = Writer(
        writer.module, writer.item, [parameter.symbol for parameter in signature.parameters]
    )
    check_arguments(checker, signature, title)
    if not checker.lines:
        return None
    name = writer.names.fresh(f"_check_{title}")
    parameters = [
        *[checker.self_name] * (writer.item.parent is not None),
        *(parameter.name for parameter in signature.parameters),
        *size_keywords(signature).values(),
    ]
    writer.module.helpers.append(
        [
            Line(f"def {name}({', '.join(parameters)}):", origin=writer.origin),
            *indented(checker.lines),
        ]
    )
    return ast.Call(ast.Name(name), [*map(ast.Name, parameters)], [])


def function_lines(module: Module, item: Item) -> list[Line]:
    signature, code = signature_of(item), module.names.options.lowering.code(item)
    writer = Writer(module, item, [parameter.symbol for parameter in signature.parameters])
    writer.hidden = module.names.options.lowering.implicit_parameters(item)
    extra = []
    for name in writer.hidden:
        annotation = ast.unparse(writer.filled(_HIDDEN_HINTS[name]))
        extra.append(f"_{name}: {annotation} = {DEFAULTS[name]}")
    has_checks = module.names.options.checks
    extra += [f"_checked: {writer.names.external('bool')} = False"] * has_checks
    head = [
        *header(writer, item.name, signature, extra, signature.result),
        *indented(documentation(writer)),
    ]
    if item.name == "forward" and item.parent and has_checks:
        head.insert(0, Line("@", writer.filled("ops.checks_once"), origin=writer.origin))
    title = f"{item.parent.name}.{item.name}" if item.parent else item.name
    if call := checking_call(writer, signature, title):
        writer.nest("if not _checked", None, [Line("", call, origin=writer.origin)])
    checks, writer.lines = writer.lines, []
    used = writer.sizes_used(code) if signature.unmeasured else set()
    steps = entry_steps(signature, told_sizes(signature, used))
    writer.survey(code, steps)
    writer.bind(steps, may_be_unused=True)
    writer.statements(code)
    body = without_unused([*checks, *writer.opening, *writer.lines])
    return [*head, *indented(module.names.with_late_imports(body))]
