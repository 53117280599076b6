"""Pairs the arguments of a call with parameters, as Python does."""

from shapescript_core.check import argument_habits
from shapescript_core.check.analysis import PLACEHOLDER, CallSite, Given, Value
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.spelling import closest, suggest
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.source import Span
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis
from shapescript_core.types.printing import show

Assigned = dict[str, list[Given]]


def as_given(arguments: list[t.Argument]) -> list[Given]:
    return [Given(a.name.id if a.name else None, a.value, None, a.name) for a in arguments]


def assign_arguments(
    cx: Context,
    signature: ty.Signature,
    given: list[Given],
    node: t.Node,
    name: str,
    site: CallSite | None = None,
) -> Assigned:
    """The arguments of each parameter that has any, in the order that they were written."""
    assigned: Assigned = {}
    parameters = signature.parameters
    position = 0
    after_keyword = False
    for argument in given:
        if argument.name is None:
            if after_keyword and not _is_placeholder(argument):
                message = "an argument without a name cannot follow one with a name"
                raise cx.refusal("E0301", message, argument.node)
            if position == len(parameters):
                if site:
                    argument_habits.refuse_positions(cx, site)
                raise _too_many(cx, signature, argument, name)
            parameter = parameters[position]
            position += not parameter.variadic
            if isinstance(parameter.type, ty.Over) and not parameter.variadic and argument.value:
                refuse_value_for_axis(cx, argument, argument.value, name)
        else:
            after_keyword = True
            parameter = _named(cx, signature, argument, name, site)
            if parameter.name in assigned and not parameter.variadic:
                message = f"`{parameter.name}` is given twice"
                raise cx.refusal("E0301", message, argument.keyword or argument.node)
        assigned.setdefault(parameter.name, []).append(argument)
    return assigned


def _is_placeholder(argument: Given) -> bool:
    return isinstance(argument.node, t.Name) and argument.node.id == PLACEHOLDER


def refuse_value_for_axis(cx: Context, given: Given, value: Value, callee: str) -> None:
    """A tensor in the place of `over` is one argument too many, which another overload may take."""
    if given.name is None and ty.holds_tensors(value.type):
        given.value = value
        message = f"`{callee}` takes an axis here, not another value"
        diagnostic = cx.diagnostic("E0301", message, given.node, f"this is `{show(value.type)}`")
        raise Refusal(diagnostic.help("name the axis with `over=`"))


def _too_many(cx: Context, signature: ty.Signature, extra: Given, name: str) -> Refusal:
    count = len(signature.parameters)
    message = f"`{name}` takes {count or 'no'} argument{'s' * (count != 1)}"
    diagnostic = cx.diagnostic("E0301", message, extra.node, "this is one too many")
    return Refusal(diagnostic.note(f"it is `{describe(signature, name)}`"))


def _named(
    cx: Context, signature: ty.Signature, argument: Given, name: str, site: CallSite | None
) -> ty.Parameter:
    for parameter in signature.parameters:
        if parameter.name == argument.name and not parameter.variadic:
            if argument.keyword and parameter.symbol:
                cx.refer(argument.keyword, parameter.symbol)
            return parameter
    if signature.traits and signature.traits.get("keywords"):
        return next(parameter for parameter in signature.parameters if parameter.variadic)
    if site:
        argument_habits.refuse_keyword(cx, site, argument)
    written = argument.keyword or argument.node
    diagnostic = cx.diagnostic("E0301", f"`{name}` has no parameter `{argument.name}`", written)
    meant = closest(argument.name or "", [p.name for p in signature.parameters if not p.variadic])
    diagnostic.note(f"it is `{describe(signature, name)}`")
    raise Refusal(suggest(diagnostic, cx.span(written), meant))


def missing_arguments(cx: Context, site: CallSite, assigned: Assigned) -> Refusal:
    signature = site.signature
    missing = [
        parameter
        for parameter in signature.parameters
        if parameter.name not in assigned and parameter.default is None and not parameter.variadic
    ]
    *first, last = (f"`{parameter.name}`" for parameter in missing)
    names = f"{', '.join(first)} and {last}" if first else last
    diagnostic = cx.diagnostic("E0301", f"`{site.name}` needs {names}", site.written)
    operand = site.given[0].value.type if site.given and site.given[0].value else None
    if len(missing) > 1 or not isinstance(missing[0].type, ty.Over):
        if any(parameter.variadic for parameter in signature.parameters):
            diagnostic.help(f"give it by name, as `{missing[0].name}=...`")
        return Refusal(diagnostic.note(f"it is `{describe(signature, site.name)}`"))
    final = site.given[-1] if site.given else Given(None, site.written)
    is_gathered = any(
        p.variadic and final in assigned.get(p.name, ()) for p in signature.parameters
    )
    if is_gathered and final.value and isinstance(final.value.type, ty.Int):
        return argument_habits.position_for_axis(cx, final, operand)
    keyword = missing[0].name
    diagnostic.help(f"there is no default axis: name one with `{keyword}=`")
    has_whole = bool(signature.traits and "all" in signature.traits)
    diagnostic.help(f"`{keyword}=all` reduces every axis, as PyTorch does without one" * has_whole)
    end = site.written.end
    is_call = cx.item.text[end - 1 : end] == ")"
    named = (
        [e for e in operand.shape if isinstance(e, Axis) and e.name]
        if isinstance(operand, ty.Tensor)
        else []
    )
    for axis in (*reversed(named), *["all"] * (has_whole and len(named) != 1)):
        text = f"{keyword}={axis}"
        added = (
            f"({text})" if not is_call else f", {text}" if len(site.given) > site.piped else text
        )
        diagnostic.fix(f"Add `{text}`", (Span(cx.item, end - is_call, end - is_call), added))
    refusal = Refusal(diagnostic)
    # Of several overloads, one that lacks only its axis is the one that was meant.
    refusal.progress = 1
    return refusal


def advise_on_layers(cx: Context, diagnostic: Diagnostic, site: CallSite) -> None:
    """For a call that takes a model for an instance of it, or a function for a layer."""
    symbol, parameters = site.signature.symbol, site.signature.parameters
    if symbol is None:
        return
    first = site.given[0].value if site.given else None
    gives_tensor = first is not None and isinstance(first.type, ty.Tensor)
    takes_tensor = bool(parameters) and isinstance(ty.present(parameters[0].type), ty.Tensor)
    definition = cx.item.parsed.node
    if symbol.kind == "model" and gives_tensor and not takes_tensor:
        name = symbol.name
        diagnostic.help(f"this builds a `{name}`: make one with `{name}(...)` first, and call that")
    elif (
        cx.item.keyword == "layer"
        and getattr(definition, "value", None) is site.node
        and takes_tensor
        and not gives_tensor
    ):
        stage = cx.text(site.node) if site.given else site.name
        diagnostic.help(f"`{site.name}` is a function; as a layer, it is `Chain({stage})`")
        diagnostic.fix(f"Write `Chain({stage})`", (cx.span(site.node), f"Chain({stage})"))


def describe(signature: ty.Signature, name: str) -> str:
    """A declaration's first line, without `fn` or `where`."""
    if signature.symbol is None:
        return show(signature)
    texts = [
        f"{'*' * p.variadic}{p.name}: {_declared(p)}{' = ...' * (p.default is not None)}"
        for p in signature.parameters
    ]
    is_function = signature.result is not ty.NONE and signature.symbol.kind != "model"
    return f"{name}({', '.join(texts)}){f' -> {show(signature.result)}' * is_function}"


def _declared(parameter: ty.Parameter) -> str:
    return (
        "dim"
        if parameter.variadic and isinstance(parameter.type, ty.Over)
        else show(parameter.type)
    )
