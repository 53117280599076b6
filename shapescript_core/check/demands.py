"""What a declaration's traits ask of its arguments, beyond their types and its `where`."""

from dataclasses import replace

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Value
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.conversions import dtype_code
from shapescript_core.check.elements import tensor_of
from shapescript_core.check.fitting import require_adapts
from shapescript_core.check.invocation import Invocation
from shapescript_core.check.numbers import constant_of
from shapescript_core.check.spelling import closest, suggest
from shapescript_core.sizes import ONE, Condition
from shapescript_core.types import model as ty
from shapescript_core.types.axes import merged
from shapescript_core.types.kinds import FLOATS

_LARGEST_F16 = 65504


def _options(signature: ty.Signature, name: str) -> list[str]:
    options = (signature.traits or {}).get(name, ())
    return options.split() if isinstance(options, str) else list(options)


def require_option(call: Invocation, name: str, value: Value) -> None:
    """A trait with a parameter's name lists the strings that it takes."""
    options = _options(call.signature, name)
    if not options or not isinstance(value.type, ty.Str) or value.type.value in options:
        return
    callee = call.callee.type
    if isinstance(callee, ty.Routine) and call.signature.symbol.kind == "model":
        options = list(dict.fromkeys(o for one in callee.overloads for o in _options(one, name)))
    listed = ", ".join(f'`"{option}"`' for option in options)
    message = f"`{name}` is one of {listed}" if options[1:] else f"`{name}` can be {listed}"
    diagnostic = call.cx.diagnostic("E0309", message, value.node)
    if value.type.value is None:
        raise Refusal(diagnostic.help("write it here, or as a `const`"))
    meant = closest(value.type.value, options)
    raise Refusal(suggest(diagnostic, call.cx.span(value.node), meant and f'"{meant}"'))


def as_element(cx: Context, number: Value, dtype: str) -> Value:
    """A number that becomes an element. PyTorch refuses a constant that f16 cannot hold."""
    require_adapts(cx, number, dtype)
    if dtype in FLOATS and _LARGEST_F16 < abs(constant_of(number.type) or 0) < float("inf"):
        code = ir.template("kernels.held({x}, {dtype})", x=number.code, dtype=dtype_code(dtype))
        return replace(number, code=code)
    return number


def _require_position(call: Invocation, name: str) -> None:
    """Within the size that is the first argument, counted from either end."""
    value, size = call.arguments[name], ty.size_of(call.given()[0][1].type)
    if isinstance(value.type, ty.Int):
        place = ty.size_of(value.type)
        for condition in (Condition(place, "<", size), Condition(place, ">=", -size)):
            call.cx.require(condition, f"`{name}`", value.node)


def require_demands(call: Invocation) -> None:
    if (name := call.trait("fraction")) in call.arguments:
        value = call.arguments[name]
        if not 0 <= (constant_of(value.type) or 0) <= 1:
            raise call.cx.refusal("E0309", f"`{name}` is a fraction, from 0 to 1", value.node)
    if (name := call.trait("position")) in call.arguments:
        _require_position(call, name)
    if name := call.trait("nonempty"):
        for entry in tensor_of(call.arguments[name]).shape:
            condition = Condition(merged([entry]).size, ">=", ONE)
            call.cx.require(condition, f"`{call.site.name}`", call.site.written)
