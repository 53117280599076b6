"""Weights that training would silently miss, which only the bodies of other items can show."""

from collections.abc import Iterator
from contextlib import suppress

from shapescript_core.check.analysis import CallSite, Symbol
from shapescript_core.check.cells import Cycle, TooDeep
from shapescript_core.check.context import Context
from shapescript_core.check.program import Item
from shapescript_core.check.weights import has_parameters, kept_parameters
from shapescript_core.ir import nodes as ir
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.kinds import FLOATS


def note_hidden_building(cx: Context) -> None:
    """Adds to `only_called` the models that a list or a function type hides."""
    sites = cx.analysis.calls
    built = [site for site in sites if _constructs(site)]
    if not (built or any(map(_gives_function, sites))):
        return
    if cx.is_in_main or (cx.role == "function" and not _only_calls_models(cx)):
        return
    lists = (node for node, _ in cx.analysis.types if isinstance(node, (t.List, t.Comprehension)))
    listed = {element for node in lists for element in t.children(node)}
    for site in sites:
        span = cx.span(site.node)
        if _gives_function(site) and _makes_weights(site, (cx.item,)):
            cx.only_called[span] = site.name
            cx.called.add(span)
        elif site.node in listed and any(
            span.start <= cx.span(one.node).start < span.end for one in built
        ):
            cx.only_called.setdefault(span, site.name)


def _only_calls_models(cx: Context) -> bool:
    """Whether the function returns none, hands none on, and reads no member of one."""
    return not (
        any(map(ty.is_callable, ty.parts(cx.result)))
        or any(map(_hands_on_models, cx.analysis.calls))
        or any(symbol.kind in ("param", "state", "layer") for _, symbol in cx.analysis.references)
    )


def _hands_on_models(site: CallSite) -> bool:
    if site.signature.traits is not None and site.name in ("Chain", "enumerate", "len", "zip"):
        return False
    parts = (part for value in site.arguments.values() for part in ty.parts(value.type))
    return any(map(ty.is_callable, parts))


def _constructs(site: CallSite) -> bool:
    symbol = site.signature.symbol
    is_model = symbol is not None and symbol.kind == "model"
    return is_model and has_parameters(ty.Model(site.signature, {}))


def _gives_function(site: CallSite) -> bool:
    symbol = site.signature.symbol
    is_own = symbol is not None and symbol.kind == "function" and site.signature.traits is None
    result = site.signature.result
    return (
        is_own and not isinstance(result, ty.Model) and any(map(ty.is_callable, ty.parts(result)))
    )


def _makes_weights(site: CallSite, visited: tuple[Item, ...]) -> bool:
    """Whether the function builds weights, and does nothing that could train or load them."""
    item = site.signature.symbol.item
    if item not in visited:
        with suppress(Cycle, TooDeep):
            inner = item.file.program.body(item).calls
            return not any(map(_hands_on_models, inner)) and any(
                _constructs(one) or (_gives_function(one) and _makes_weights(one, (*visited, item)))
                for one in inner
            )
    return False


def report_stale_arguments(cx: Context, sites: list[CallSite]) -> None:
    """A model keeps a tensor argument as it was, whatever becomes of what it was computed from."""
    for site in sites:
        symbol = site.signature.symbol
        if symbol is None or symbol.kind != "model" or symbol.is_builtin or symbol.item.is_extern:
            continue
        for name, value in site.arguments.items():
            if not isinstance(ty.present(value.type), ty.Tensor):
                continue
            with suppress(Cycle, TooDeep):
                source = _changing_source(cx, value.code, ty.present(value.type))
                if source and any(one.name == name for one in kept_parameters(symbol.item)):
                    message = f"`{site.name}` would keep this as it is when `{source.name}` changes"
                    cx.report("E0602", message, value.node).help(
                        "pass the `param` itself, and compute this in the method that uses it; "
                        "`detach` it to keep the first value"
                        if source.kind == "param"
                        else f"pass `{source.name}` to the method that uses it, on each call"
                    )


def _changing_source(cx: Context, code: ir.Code, type_: ty.Type) -> Symbol | None:
    is_trained = isinstance(type_, ty.Tensor) and type_.dtype in FLOATS
    for member in _members_behind(code, is_computed=False):
        if member.kind == "param" and is_trained:
            return member
        is_own_state = member.kind == "state" and member.model is cx.item.parent
        if is_own_state and member.model and member in _assigned_in(member.model):
            return member
    return None


def _members_behind(code: ir.Code, is_computed: bool) -> Iterator[Symbol]:
    """The members whose values go into `code`, but for a `param` that it is itself."""
    parts: list[ir.Code] = []
    match code:
        case ir.Member() if is_computed or code.symbol.kind == "state":
            yield code.symbol
        case ir.Op() if code.declaration.name != "detach" and "_like" not in code.declaration.name:
            # An element of a list of `param`s is one itself.
            whole = code.arguments.get("x")
            is_list = isinstance(whole, ir.Member) and isinstance(whole.symbol.type, ty.List)
            parts, is_computed = [*code.arguments.values()], is_computed or not is_list
        case ir.Call():
            parts, is_computed = [argument for _, argument in code.arguments], True
        case ir.Items():
            parts = code.elements
        case ir.Guarded() | ir.Bind() | ir.Checked() | ir.Spread():
            parts = [code.value]
        case ir.Let():
            parts = [code.value, code.body]
        case ir.Choice():
            parts = [code.then, code.otherwise]
    for part in parts:
        yield from _members_behind(part, is_computed)


def _assigned_in(model: Item) -> set[Symbol]:
    members = model.members.all().values() if model.members else ()
    bodies = [model.file.program.body(one) for one in members if one.keyword == "fn"]
    return {
        target.symbol
        for body in bodies
        for node in ir.walk(*body.code or ())
        if isinstance(node, ir.Assign)
        for target in ir.walk(*node.targets)
        if isinstance(target, ir.Member)
    }
