"""What a declaration's attributes ask of its arguments, beyond their types and its `where`."""

from dataclasses import replace

from shapescript_core.check.analysis import TypedExpr, is_number
from shapescript_core.check.call.invocation import Invocation
from shapescript_core.check.coerce.coercion import require_adapts
from shapescript_core.check.coerce.elements import tensor_of
from shapescript_core.check.context import CheckError, Context
from shapescript_core.check.errors.suggestions import closest, suggest
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ir import nodes as ir
from shapescript_core.ir import primitives as p
from shapescript_core.ir.conversions import dtype_code
from shapescript_core.sizes import ONE, RELATIONS, Condition
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import merged
from shapescript_core.types.kinds import may_overflow


def _options(signature: ty.Signature, name: str) -> list[str]:
    options = (signature.attributes or {}).get(name, ())
    return options.split() if isinstance(options, str) else list(options)


def require_option(call: Invocation, name: str, value: TypedExpr) -> None:
    """An attribute with a parameter's name lists the strings that it takes."""
    options = _options(call.signature, name)
    if options and isinstance(value.type, ty.Str) and value.type.value not in options:
        raise _UnknownOption(call, name, value.node, value.type.value)


class _UnknownOption(CheckError):
    """`found` is None for a string that is only known at run time."""

    def __init__(self, call: Invocation, name: str, node: t.Node, found: str | None) -> None:
        self.call, self.name, self.node, self.found = call, name, node, found

    def worded(self) -> Diagnostic:
        call, name, callee = self.call, self.name, self.call.callee.type
        is_layer = call.signature.symbol.kind == "model"
        overloads = (
            callee.overloads
            if isinstance(callee, ty.OverloadSet) and is_layer
            else [call.signature]
        )
        options = list(dict.fromkeys(option for one in overloads for option in _options(one, name)))
        listed = ", ".join(f'`"{option}"`' for option in options)
        message = f"`{name}` is one of {listed}" if options[1:] else f"`{name}` can be {listed}"
        diagnostic = call.cx.diagnostic("E0309", message, self.node)
        if self.found is None:
            return diagnostic.help("write it here, or as a `const`")
        meant = closest(self.found, options)
        return suggest(diagnostic, diagnostic.span, meant and f'"{meant}"')


def as_element(cx: Context, number: TypedExpr, dtype: str) -> TypedExpr:
    """A number that becomes an element of a new tensor. PyTorch refuses one that is too large."""
    require_adapts(cx, number, dtype)
    if may_overflow(ty.constant_of(number.type), dtype):
        code = ir.op(p.HELD, ty.Float(), x=number.code, dtype=dtype_code(dtype))
        return replace(number, code=code)
    return number


def require_numbers_fit(call: Invocation) -> None:
    """For numbers that meet the elements of the first operand, and so take its dtype."""
    dtype = tensor_of(call.given()[0][1]).dtype
    for name in call.attribute("meets"):
        if (number := call.arguments.get(name)) and is_number(number.type):
            require_adapts(call.cx, number, dtype)


def _require_range(call: Invocation, stated: str) -> None:
    """`stated` is a chain of comparisons, such as `0 <= low <= high`. Only constants are tested."""
    words, parameters = stated.split(), call.outline.parameters
    for left, op, right in zip(words[::2], words[1::2], words[2::2], strict=False):
        a, b = (
            ty.constant_of(call.argument(word).type) if word in parameters else float(word)
            for word in (left, right)
        )
        if a is not None and b is not None and not RELATIONS[op](a, b):
            value = call.arguments.get(right) or call.arguments[left]
            raise call.cx.error("E0309", f"`{call.site.name}` needs `{stated}`", value.node)


def _require_position(call: Invocation, name: str) -> None:
    """Within the size that is the first argument, counted from either end."""
    value, size = call.arguments[name], ty.size_of(call.given()[0][1].type)
    if isinstance(value.type, ty.Int):
        place = ty.size_of(value.type)
        for condition in (Condition(place, "<", size), Condition(place, ">=", -size)):
            call.cx.require(condition, f"`{name}`", value.node)


def _require_name(call: Invocation, name: str) -> None:
    """For a parameter in whose place PyTorch has another."""
    given = call.assigned[name][0]
    if given.name is None:
        cx = call.cx
        diagnostic = cx.diagnostic("E0301", f"`{name}` must be given by name", given.node)
        diagnostic.note("in PyTorch, the argument in this place means something else")
        later = [
            (cx.span(t.Node(one.node.start, one.node.start)), f"{own}=")
            for own, (one, *_) in call.assigned.items()
            if one.name is None and one.node.start >= given.node.start
        ]
        raise CheckError(diagnostic.fix(f"Write `{name}=`", *later))


def require_stated(call: Invocation) -> None:
    if (name := call.attribute("named")) in call.assigned:
        _require_name(call, name)
    if (name := call.attribute("fraction")) in call.arguments:
        value = call.arguments[name]
        if not 0 <= (ty.constant_of(value.type) or 0) <= 1:
            raise call.cx.error("E0309", f"`{name}` is a fraction, from 0 to 1", value.node)
    for stated in filter(None, (call.attribute("ranges") or "").split(", ")):
        _require_range(call, stated)
    if (name := call.attribute("position")) in call.arguments:
        _require_position(call, name)
    if name := call.attribute("nonempty"):
        for entry in tensor_of(call.arguments[name]).shape:
            condition = Condition(merged([entry]).size, ">=", ONE)
            call.cx.require(condition, f"`{call.site.name}`", call.site.written)
