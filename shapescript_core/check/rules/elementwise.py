"""Built-ins whose operands broadcast, and losses, whose operands must not."""

from dataclasses import replace

from shapescript_core.check import layout
from shapescript_core.check.analysis import Value
from shapescript_core.check.builtins import call_builtin
from shapescript_core.check.elements import common_dtype, tensor_of
from shapescript_core.check.fitting import as_tensor, require_adapts
from shapescript_core.check.invocation import Invocation
from shapescript_core.check.members import may_be_none
from shapescript_core.check.mismatches import broadcast_values
from shapescript_core.check.numbers import is_number
from shapescript_core.sizes import ONE, Condition
from shapescript_core.types import model as ty
from shapescript_core.types.axes import merged
from shapescript_core.types.broadcast import is_one
from shapescript_core.types.kinds import DTYPE_CLASSES


def broadcast(call: Invocation) -> Value:
    """Each parameter declared `[..s]` takes any shape that broadcasts, or a number."""
    cx = call.cx
    operands = {
        p.name: value for p, value in call.given() if isinstance(ty.present(p.type), ty.Tensor)
    }
    declared = {p.name: p.type for p in call.signature.parameters}
    for name, value in operands.items():
        wanted = declared[name]
        if is_number(value.type) and isinstance(wanted, ty.Tensor):
            alike = [
                v
                for n, v in operands.items()
                if getattr(ty.present(declared[n]), "dtype", "") == wanted.dtype
            ]
            operands[name] = as_tensor(cx, value, _dtype_for_numbers(call, alike, wanted.dtype))
        elif isinstance(value.type, ty.Union) and isinstance(ty.present(value.type), ty.Tensor):
            raise may_be_none(cx, value)
    tensors = {name: value for name, value in operands.items() if isinstance(value.type, ty.Tensor)}
    shape, placements = broadcast_values(cx, list(tensors.values()))
    for (name, value), placement in zip(tensors.items(), placements, strict=True):
        pairs = zip(tensor_of(value).shape, placement, strict=True)
        call.varying[name] = [at for entry, at in pairs if not is_one(entry)]
        call.arguments[name] = layout.spread(value, placement, shape)
    dtypes = {tensor_of(value).dtype for value in tensors.values()} - {"bool"}
    for value in operands.values():
        if is_number(value.type) and len(dtypes) == 1:
            require_adapts(cx, value, *dtypes)
    return call_builtin(call)


def _dtype_for_numbers(call: Invocation, operands: list[Value], word: str) -> str:
    if tensors := [value for value in operands if isinstance(value.type, ty.Tensor)]:
        return common_dtype(call.cx, tensors, elementwise=True)
    are_whole = all(isinstance(value.type, ty.Int) for value in operands)
    return (
        word
        if word not in DTYPE_CLASSES
        else "i64"
        if are_whole and "i64" in DTYPE_CLASSES[word]
        else "float"
    )


def loss(call: Invocation) -> Value:
    """The declared result is that of `reduce="none"`."""
    value = call_builtin(call)
    each, how = tensor_of(value), call.argument("reduce").type
    assert isinstance(how, ty.Str)
    if how.value == "none":
        return value
    if how.value == "mean":
        call.cx.require(
            Condition(merged(each.shape).size, ">=", ONE),
            f"the mean in `{call.site.name}`",
            call.site.written,
        )
    return replace(value, type=ty.Tensor((), each.dtype, each.kind))
