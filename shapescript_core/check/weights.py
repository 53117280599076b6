"""Where models are built, and whether anything can train them."""

from collections.abc import Iterable
from dataclasses import replace

from shapescript_core.check.analysis import CallSite, Symbol, Value
from shapescript_core.check.context import Context
from shapescript_core.check.imports import declared
from shapescript_core.check.invocation import Invocation
from shapescript_core.check.program import Item
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ir import nodes as ir
from shapescript_core.ir import primitives as p
from shapescript_core.source import Span
from shapescript_core.types import model as ty


def built(call: Invocation, value: Value) -> Value:
    """Notes that `value` is a new model."""
    cx, span = call.cx, call.cx.span(call.node)
    assert isinstance(value.type, ty.Model)
    if cx.role == "initialiser":
        if not cx.is_conditional:
            cx.analysis.builds.append((value.type.constructor.symbol.item, span))
    elif not cx.is_in_main:
        cx.only_called[span] = call.site.name
    model = ty.Model(value.type.constructor, value.type.arguments, span, value.type.private)
    return Value(model, value.code, value.node, value.call)


def placed(cx: Context, value: Value) -> Value:
    """A model that a function builds is put at the call's precision and device."""
    if cx.role in ("initialiser", "method"):
        return value
    return replace(
        value, code=ir.op(p.PLACED, value.type, model=value.code, device=ir.DEVICE, dtype=ir.DTYPE)
    )


def unplaced(code: ir.Code) -> ir.Code:
    """For a part of something that is placed as a whole."""
    return code.arguments["model"] if ir.is_op(code, p.PLACED) else code


def refuse_building(cx: Context, sites: list[CallSite]) -> None:
    """For calls in code that runs on each call of a layer."""
    for site in sites:
        symbol = site.signature.symbol
        if symbol and symbol.kind == "model":
            message = f"`{site.name}` is built anew on each call, so it is never trained"
            advice = f"build it first, as in `layer part = {site.name}(...)`, and name it here"
            raise cx.refusal("E0601", message, site.node, advice)


def report_untrained(cx: Context) -> None:
    for span, name in cx.only_called.items():
        if cx.role != "method" and span not in cx.called:
            continue
        message = f"`{name}` is built anew on each call, so it is never trained"
        diagnostic = Diagnostic("E0601", message, span, "its weights start afresh here")
        advice = f"make it a member of the model, as in `layer part = {name}(...)`"
        if cx.role != "method":
            advice = (
                f"make this function a `model`, with `layer part = {name}(...)` and a `fn forward`"
            )
        cx.analysis.diagnostics.append(diagnostic.help(advice))


def has_parameters(type_: ty.Type, visited: tuple[Item, ...] = ()) -> bool:
    """False only if it certainly has none."""
    match type_:
        case ty.Model():
            item: Item = type_.constructor.symbol.item
            members = item.members.all().values() if item.members and item not in visited else ()
            inner = [declared(member).type for member in members if member.keyword == "layer"]
            inner += [one.type for one in type_.constructor.parameters if ty.is_callable(one.type)]
            return (
                item.is_extern
                or any(member.keyword == "param" for member in members)
                or any(has_parameters(one, (*visited, item)) for one in inner)
            )
        case ty.Chain():
            return any(has_parameters(stage.callee, visited) for stage in type_.stages)
        case ty.Routine():
            return bool(type_.overloads[0].symbol.kind == "method")
        case ty.Tuple() | ty.List() | ty.Union():
            return any(has_parameters(part, visited) for part in ty.parts(type_)[1:])
    return type_ is ty.UNKNOWN or isinstance(type_, ty.Signature)


def report_endless(cx: Context, builds: list[tuple[Item, Span]]) -> None:
    """For the models that a member's initialiser always builds."""
    model = cx.item.parent
    for inner, span in builds:
        if model and not inner.file.program.is_library and _builds(inner, model):
            message = f"building `{model.name}` would never end"
            diagnostic = Diagnostic("E0604", message, span, "this builds it again")
            advice = "choose the layer with an `if` on a size that shrinks"
            cx.analysis.diagnostics.append(diagnostic.help(advice))


def _builds(start: Item, model: Item) -> bool:
    """Whether building `start` always builds `model`."""
    pending, seen = [start], {start}
    for item in pending:
        if item is model:
            return True
        is_own = item.members and not item.file.program.is_library
        for member in item.members.all().values() if item.members and is_own else ():
            if member.keyword == "layer":
                found = {other for other, _ in member.file.program.header(member).builds} - seen
                seen |= found
                pending += found
    return False


def kept_parameters(model: Item) -> list[ty.Parameter]:
    """An instance does not keep a tensor or a model that only its initialisers use."""
    program, routine = model.file.program, declared(model).type
    assert model.members is not None and isinstance(routine, ty.Routine)
    members = model.members.all().values()
    held = [
        code.body if isinstance(code, ir.Lambda) else code
        for one in members
        if one.keyword != "fn"
        for code in ir.walk(program.header(one).code)
        if isinstance(code.body if isinstance(code, ir.Let) else code, ir.Lambda)
    ]
    now = _members_in(program.header(one).code for one in members if one.keyword != "fn")
    later = _members_in(
        s for one in members if one.keyword == "fn" for s in program.body(one).code or ()
    )
    return [
        parameter
        for parameter in routine.overloads[0].parameters
        if not ty.holds_tensors(parameter.type)
        or parameter.symbol not in now - later - _members_in(held)
    ]


def _members_in(code: Iterable[ir.Code]) -> set[Symbol]:
    return {
        node.symbol for node in ir.walk(*code) if isinstance(node, ir.Member) and not node.owner
    }
