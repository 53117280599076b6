"""What a declaration's traits ask of its arguments, beyond their types and its `where`."""

from typing import Any

from shapescript_core.check.analysis import Value
from shapescript_core.check.context import Refusal
from shapescript_core.check.elements import tensor_of
from shapescript_core.check.imports import declared
from shapescript_core.check.invocation import Invocation
from shapescript_core.check.numbers import constant_of
from shapescript_core.check.spelling import closest, suggest
from shapescript_core.sizes import ONE, Condition
from shapescript_core.types import model as ty
from shapescript_core.types.axes import merged


def trait_of(call: Invocation, name: str) -> Any:
    """A layer's own traits are its `const` members."""
    symbol = call.signature.symbol
    if symbol.kind != "model":
        return call.trait(name)
    items = [item for item in symbol.item.members.items(name) if item.keyword == "const"]
    return getattr(declared(items[0]).type, "value", None) if items else None


def require_option(call: Invocation, name: str, value: Value) -> None:
    """A trait with a parameter's name lists the strings that it takes."""
    options = trait_of(call, name)
    options = options.split() if isinstance(options, str) else options
    if not options or not isinstance(value.type, ty.Str) or value.type.value in options:
        return
    listed = ", ".join(f'`"{option}"`' for option in options)
    message = f"`{name}` is one of {listed}" if options[1:] else f"`{name}` can be {listed}"
    diagnostic = call.cx.diagnostic("E0309", message, value.node)
    if value.type.value is None:
        raise Refusal(diagnostic.help("write it here, or as a `const`"))
    meant = closest(value.type.value, options)
    raise Refusal(suggest(diagnostic, call.cx.span(value.node), meant and f'"{meant}"'))


def require_demands(call: Invocation) -> None:
    if (name := trait_of(call, "fraction")) in call.arguments:
        value = call.arguments[name]
        if not 0 <= (constant_of(value.type) or 0) <= 1:
            raise call.cx.refusal("E0309", f"`{name}` is a fraction, from 0 to 1", value.node)
    if name := call.trait("nonempty"):
        for entry in tensor_of(call.arguments[name]).shape:
            condition = Condition(merged([entry]).size, ">=", ONE)
            call.cx.require(condition, f"`{call.site.name}`", call.site.written)
