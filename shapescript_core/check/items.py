"""Checks one item. Its header is what other items rely on, and its body is the rest."""

from collections import Counter
from keyword import iskeyword

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import MEMBER_KINDS, Analysis, Symbol, Variable
from shapescript_core.check.assignments import check_name, settle, shadowed_member
from shapescript_core.check.cells import Cycle, TooDeep
from shapescript_core.check.context import Refusal
from shapescript_core.check.conversions import received
from shapescript_core.check.definitions import MODULE_NAMES, define
from shapescript_core.check.expressions import Checker, as_refusal
from shapescript_core.check.imports import check_devices, check_import
from shapescript_core.check.program import DEVICES, Item
from shapescript_core.check.signatures import read_signature
from shapescript_core.check.snapshots import copy_views_of_weights
from shapescript_core.check.statements import Body
from shapescript_core.check.weights import builds_itself, report_untrained
from shapescript_core.diagnostics import UNUSED, Diagnostic
from shapescript_core.sizes import ZERO, Condition, TooLarge
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis
from shapescript_core.types.printing import show


def _checker(item: Item, role: str) -> Checker | None:
    """None for a member of a model whose first line is broken."""
    cx = Checker(item, role)
    if item.parent:
        try:
            model = cx.program.header(item.parent)
        except Cycle:
            return None
        if model.symbol is None or not isinstance(model.symbol.type, ty.Routine):
            return None
        cx.axes, cx.facts = dict(model.axes), model.facts
        cx.model_parameters = {p.name: p.symbol for p in model.symbol.type.overloads[0].parameters}
    return cx


def check_header(item: Item) -> Analysis:
    node = item.parsed.node
    is_definition = isinstance(node, t.Definition)
    cx = _checker(
        item, "signature" if not is_definition else "initialiser" if item.parent else "constant"
    )
    if cx is None:
        return Analysis()
    if isinstance(node, t.Devices):
        check_devices(cx, node)
    if not isinstance(node, (t.Definition, t.Callable)):
        return cx.analysis
    kind = node.keyword if node.keyword != "fn" else "method" if item.parent else "function"
    symbol = cx.analysis.symbol = Symbol(node.name.id, kind, cx.span(node.name), item=item)
    cx.refer(node.name, symbol)
    try:
        if isinstance(node, t.Callable):
            symbol.type = ty.Routine([read_signature(cx, node, symbol)])
        else:
            cx.analysis.code = define(cx, node, symbol)
    except (Refusal, TooLarge, TooDeep) as failure:
        cx.recover(as_refusal(cx, failure, node.name), node)
    if item.header.cycle:
        _report_cycle(cx, node.name, symbol)
    cx.analysis.axes, cx.analysis.facts = cx.axes, cx.facts
    return cx.analysis


def _report_cycle(cx: Checker, name: t.Name, symbol: Symbol) -> None:
    """Once for the whole cycle, wherever it was entered."""
    items = [cell.owner for cell in cx.item.header.cycle or () if isinstance(cell.owner, Item)]
    symbol.type = ty.UNKNOWN
    cx.analysis.diagnostics = []
    first = min(items, key=lambda item: (item.path, item.name))
    if first is cx.item and all(item.file is first.file for item in items):
        start = items.index(first)
        route = " -> ".join(item.name for item in (*items[start:], *items[: start + 1]))
        cx.report("E0204", f"`{name.id}` is defined in terms of itself", name).note(route)


def check_body(item: Item) -> Analysis:
    node = item.parsed.node
    cx = _checker(item, "method" if item.parent else "function")
    if cx is None or cx.program.is_library:
        return Analysis()
    header = cx.program.header(item)
    if item.name == "__init__" and isinstance(node, t.Callable):
        diagnostic = cx.report("E0206", "a model has no `__init__`", node.name)
        diagnostic.help(
            "its sizes follow its name, and its parts are members: `layer fc = Linear(D, D)`"
        )
        return cx.analysis
    _check_duplicates(cx, node)
    if isinstance(node, t.Import):
        check_import(cx, node)
    if isinstance(node, (t.Definition, t.Callable)):
        _check_own_name(cx, node)
    if isinstance(node, t.Definition) and item.parent:
        for model, span in header.builds:
            if builds_itself(item.parent, model):
                diagnostic = Diagnostic(
                    "E0604",
                    f"building `{item.parent.name}` would never end",
                    span,
                    "this builds it again",
                )
                cx.analysis.diagnostics.append(
                    diagnostic.help("choose the layer with an `if` on a size that shrinks")
                )
    if (
        isinstance(node, t.Callable)
        and header.symbol
        and isinstance(header.symbol.type, ty.Routine)
    ):
        cx.axes, cx.facts = dict(header.axes), header.facts
        _check_callable(cx, node, header.symbol.type.overloads[0], header)
    return cx.analysis


def _check_duplicates(cx: Checker, node: t.Statement | None) -> None:
    item = cx.item
    for name in item.names:
        first = item.scope.items(name)[0]
        both_modules = (
            all(
                isinstance(i.parsed.node, t.Import) and not i.parsed.node.module
                for i in (first, item)
            )
            if first is not item
            else True
        )
        if (
            both_modules
            or node is None
            or isinstance(node, t.Broken)
            or (name[0] == "<" and name != DEVICES)
        ):
            continue
        written = next((n for n in t.walk(node) if isinstance(n, t.Name) and n.id == name), node)
        message = "a file says `devices` once" if name == DEVICES else f"`{name}` is declared twice"
        diagnostic = cx.report("E0202", message, written)
        other = cx.program.header(first).symbol
        diagnostic.also(other.span if other else None, "the first is here")


def _check_own_name(cx: Checker, node: t.Definition | t.Callable) -> None:
    name, is_member = node.name, cx.item.parent is not None
    check_name(cx, name)
    if not is_member:
        return
    parameter = cx.model_parameters.get(name.id)
    if name.id in MODULE_NAMES or (name.id == "forward" and node.keyword != "fn"):
        diagnostic = cx.report("E0209", f"every PyTorch module already has a `{name.id}`", name)
        diagnostic.help("choose another name")
    elif parameter and name.id in cx.axes:
        diagnostic = cx.report("E0202", f"`{name.id}` is already a size of this model", name)
        diagnostic.also(parameter.span, "declared here")
    elif node.keyword in MEMBER_KINDS and _is_extern(cx.item.parent):
        cx.report("E0602", "an `extern model` only declares methods", name)


def _is_extern(item: Item | None) -> bool:
    return bool(item and item.is_extern)


def _check_callable(
    cx: Checker, node: t.Callable, signature: ty.Signature, header: Analysis
) -> None:
    for written in node.parameters:
        check_name(cx, written.name)
    if node.extern != (node.source is not None):
        advice = 'write `extern fn name(...) -> ... from "module:function"`'
        cx.report("E0106", "`extern` and `from` go together", node.name).help(advice)
    elif node.extern or _is_extern(cx.item.parent):
        _check_extern(cx, node, signature)
    elif node.keyword == "fn" and not cx.item.parsed.diagnostics and not node.body:
        cx.report("E0103", f"`{node.name.id}` has no body", node.name).help(
            "end the line with `:`, and indent its statements below"
        )
    elif node.keyword == "fn":
        _check_function(cx, node, signature, header)


def _check_extern(cx: Checker, node: t.Callable, signature: ty.Signature) -> None:
    if node.body:
        cx.report("E0106", "what is `extern` has no body", node.body[0]).help(
            "its code is in Python"
        )
    if node.source is None:
        return
    module, _, name = str(node.source.value).partition(":")
    if not all(
        part.isidentifier() and not iskeyword(part) for part in f"{module}.{name}".split(".")
    ):
        cx.report(
            "E0203", 'this must name Python code, as in `"package.module:function"`', node.source
        )
        return
    arguments: list[tuple[str | None, ir.Code]] = [
        (None, ir.Local(p.symbol)) for p in signature.parameters
    ]
    code: ir.Code = ir.Call(ir.External(module, name), arguments, "plain")
    subject = ir.Const(f"the result of `{module}:{name}`")
    if signature.result is ty.NONE:
        cx.analysis.code = [ir.Evaluate(node.start, code)]
    elif node.keyword == "model":
        cx.analysis.code = ir.template("checks.module({x}, {subject})", x=code, subject=subject)
    else:
        cx.analysis.code = [
            ir.Return(node.start, received(cx, code, signature.result, signature.fresh, subject))
        ]


def _check_function(
    cx: Checker, node: t.Callable, signature: ty.Signature, header: Analysis
) -> None:
    cx.result = signature.result
    statements = [
        one for parameter in signature.parameters for one in _enter_parameter(cx, parameter, node)
    ]
    body = Body(cx, signature)
    cx.analysis.code = statements + body.block(node.body)
    is_whole = not body.is_broken and not cx.item.parsed.diagnostics
    result = signature.result
    if (
        is_whole
        and not body.has_ended
        and result not in (ty.NONE, ty.UNKNOWN)
        and not isinstance(result, ty.Union)
    ):
        _report_missing_return(cx, node, result)
    report_untrained(cx)
    copy_views_of_weights(cx.analysis.code, cx.analysis.calls)
    if is_whole and not cx.analysis.diagnostics:
        _hint_unused(cx, header)
    if cx.is_in_main:
        _check_options(cx, node, signature)


def _enter_parameter(cx: Checker, parameter: ty.Parameter, node: t.Callable) -> list[ir.Statement]:
    symbol, type_ = parameter.symbol, parameter.type
    if member := shadowed_member(cx, parameter.name):
        diagnostic = Diagnostic(
            "E0209", f"`{parameter.name}` is already a member of this model", symbol.span
        )
        cx.analysis.diagnostics.append(
            diagnostic.also(member.span, "declared here").help("give the parameter another name")
        )
    if cx.axes.get(parameter.name) is symbol and getattr(type_, "word", "") != "int":
        return []
    cx.locals[parameter.name] = symbol
    if isinstance(type_, ty.Tensor):
        sizes = [e.size for e in type_.shape if isinstance(e, Axis) and e.size.expanded.signed]
        cx.facts = cx.facts.assuming(Condition(size, ">=", ZERO) for size in sizes)
    statements = settle(cx, parameter.name, Variable(symbol, type_), node.start)
    if isinstance(type_, ty.Stream):
        subject = ir.Const(f"argument `{parameter.name}` of `{node.name.id}`")
        checked = received(cx, ir.Local(symbol), type_, (), subject)
        return [ir.FromPython(node.start, [ir.Assign(node.start, [ir.Local(symbol)], checked)])]
    return statements


def _report_missing_return(cx: Checker, node: t.Callable, result: ty.Type) -> None:
    last = node.body[-1]
    discarded = [
        d for d in cx.analysis.diagnostics if d.code == "E0303" and d.span == cx.span(last)
    ]
    cx.analysis.diagnostics = [d for d in cx.analysis.diagnostics if d not in discarded]
    message = f"`{node.name.id}` can end without returning a `{show(result)}`"
    diagnostic = cx.report("E0304", message, last if discarded else node.name)
    if isinstance(last, t.Evaluate):
        diagnostic.fix(
            "Add `return`",
            (cx.span(t.Node(last.start, last.start)), "return "),
            preferred=bool(discarded),
        )


def _hint_unused(cx: Checker, header: Analysis) -> None:
    # A parameter may also be used as a size, or in the signature.
    uses = Counter(symbol for _, symbol in (*header.references, *cx.analysis.references))
    for name, symbol in cx.locals.items():
        is_used = symbol in cx.read or (symbol.kind == "parameter" and uses[symbol] > 1)
        if not is_used and symbol.span and not name.startswith("_"):
            cx.analysis.diagnostics.append(
                Diagnostic(UNUSED, f"`{name}` is never used", symbol.span)
            )


def _check_options(cx: Checker, node: t.Callable, signature: ty.Signature) -> None:
    for parameter in signature.parameters:
        leaves = [
            part for part in ty.parts(parameter.type) if not isinstance(part, (ty.List, ty.Union))
        ]
        is_option = all(
            p in (ty.NONE, ty.UNKNOWN) or isinstance(p, (ty.Int, ty.Float, ty.Bool, ty.Str))
            for p in leaves
        )
        if not is_option and parameter.span:
            diagnostic = Diagnostic(
                "E0605",
                f"`{parameter.name}` cannot be an option of the command line",
                parameter.span,
            )
            cx.analysis.diagnostics.append(
                diagnostic.help("`main` takes numbers, bools, strings and lists of them")
            )
