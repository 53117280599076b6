"""Binary operators that work on each element of a tensor: their dtypes, shapes and kinds."""

from dataclasses import replace

from shapescript_core.check.analysis import Value
from shapescript_core.check.context import Context
from shapescript_core.check.conversions import cast
from shapescript_core.check.elements import common_dtype, tensor_of, with_dtype, wrong_dtype
from shapescript_core.check.fitting import require_adapts
from shapescript_core.check.mismatches import broadcast_together
from shapescript_core.check.numbers import constant_of, infix, is_number, kind_of
from shapescript_core.sizes import ONE, ZERO, Condition
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types import signs
from shapescript_core.types.axes import Axis
from shapescript_core.types.kinds import FLOATS, INTEGERS, Intent, Kind

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BITWISE = ("&", "|", "^", "<<", ">>")
_TAKE_MASKS = (*COMPARISONS, "&", "|", "^")


def elementwise(cx: Context, op: str, left: Value, right: Value, node: t.Node) -> Value:
    """One of the operands may be a number."""
    tensors = [value for value in (left, right) if isinstance(value.type, ty.Tensor)]
    dtype = _dtype(cx, op, left, right, tensors)
    a, b = broadcast_together(cx, tensors) if len(tensors) == 2 else (left, right)
    shape = tensor_of(a if left in tensors else b).shape
    x = with_dtype(a, dtype) if left in tensors else a.code
    y = with_dtype(b, dtype) if right in tensors else b.code
    code = infix(op, x, y)
    if op in COMPARISONS or op in _BITWISE:
        return Value(ty.Tensor(shape, "bool" if op in COMPARISONS else dtype), code, node)
    if op == "**" and dtype in ("f16", "bf16"):
        code = cast(code, dtype)
    is_whole = op == "//" or (op not in ("/", "**") and _is_whole(a.type) and _is_whole(b.type))
    kind = None if dtype == "complex" else _kind(cx, op, a, b, dtype)
    share = _share(op, left, right) if dtype in FLOATS else None
    if share and any(tensor_of(value).shape != shape for value in tensors):
        share = None
    if share and kind and share[1] <= 1 + 1e-9:
        over = share[0] if share[1] >= 1 - 1e-9 else None
        kind = replace(kind, name="Prob", over=over, positive=kind.is_positive)
    type_ = ty.Tensor(shape, dtype, kind, whole=is_whole and dtype in FLOATS)
    return Value(type_, code, node, share=share)


def refuse_mask(cx: Context, value: Value) -> None:
    if tensor_of(value).dtype == "bool":
        refusal = wrong_dtype(cx, value, "float")
        assert refusal.diagnostic
        refusal.diagnostic.message = "a `Mask` takes no arithmetic"
        refusal.diagnostic.help(
            "`mask(scores, keep)` hides scores; `&` and `|` combine masks, and `~` flips one"
        )
        raise refusal


def _dtype(cx: Context, op: str, left: Value, right: Value, tensors: list[Value]) -> str:
    """The one that the operation is done in."""
    for value in tensors if op not in _TAKE_MASKS else ():
        refuse_mask(cx, value)
    if op in ("==", "!=") and len(tensors) == 2:
        _refuse_positions_and_scores(cx, left, right)
    dtype = common_dtype(cx, tensors, elementwise=True)
    if op in _BITWISE and dtype not in ("bool", *INTEGERS):
        if op == "^":
            whole = t.Node(left.node.start, right.node.end)
            raise cx.refusal("E0502", "`^` takes masks or integers", whole, "a power is `**`")
        raise wrong_dtype(cx, tensors[0], "bool")
    if dtype == "complex" and op not in ("+", "-", "*", "/", "**", "==", "!="):
        raise wrong_dtype(cx, tensors[0], "float")
    if op == "/" and dtype in INTEGERS:
        return "float"
    for number in (left, right):
        is_exact = op in COMPARISONS and isinstance(number.type, ty.Float) and dtype != "bool"
        if is_number(number.type) and not is_exact:
            require_adapts(cx, number, dtype)
    if dtype in INTEGERS and isinstance(right.type, ty.Int) and op in ("//", "%", "**", "<<", ">>"):
        bound = Condition(ty.size_of(right.type), "!=" if op in ("//", "%") else ">=", ZERO)
        cx.require(bound, f"`{op}` on whole numbers", right.node)
    return dtype


def _refuse_positions_and_scores(cx: Context, left: Value, right: Value) -> None:
    for positions, scores in ((left, right), (right, left)):
        ours, theirs = tensor_of(positions).kind, tensor_of(scores).kind
        if ours and ours.index and theirs and theirs.over is not None:
            axis = tensor_of(scores).shape[theirs.over]
            advice = f"take its likeliest position first, with `argmax(over={axis})`"
            message = f"positions cannot be compared with `{scores.shown}`"
            raise cx.refusal("E0502", message, scores.node, advice)


def _own_share(value: Value) -> tuple[int | None, float] | None:
    if not isinstance(value.type, ty.Tensor):
        number = constant_of(value.type)
        return (None, number) if number is not None and number >= 0 else None
    kind = value.type.kind
    is_prob = kind is not None and kind.name == "Prob" and not kind.assumed
    return value.share or ((kind.over, 1.0) if kind and is_prob else None)


def _share(op: str, left: Value, right: Value) -> tuple[int | None, float] | None:
    """Follows a mixture of probabilities, such as `0.9 * p + 0.1 * q` or `(p + q) / 2`."""
    a, b = _own_share(left), _own_share(right)
    if a is None or b is None:
        return None
    if op == "+":
        return a[0] if a[0] == b[0] else None, a[1] + b[1]
    if op == "*" and (is_number(left.type) or is_number(right.type)):
        factor, other = (left, b) if is_number(left.type) else (right, a)
        return None if constant_of(factor.type) is None else (other[0], a[1] * b[1])
    return (a[0], a[1] / b[1]) if op == "/" and constant_of(right.type) else None


def _is_whole(type_: ty.Type) -> bool:
    return type_.whole if isinstance(type_, ty.Tensor) else isinstance(type_, ty.Int)


def _kind(cx: Context, op: str, a: Value, b: Value, dtype: str) -> Kind | None:
    if dtype == "i64" and (bound := _bound(cx, op, a, b)):
        return Kind("Index", index=bound, intent=Intent.INCIDENTAL)
    if op == "*" and cx.text(a.node) == cx.text(b.node) and t.is_pure(a.node):
        return signs.derived((), is_positive=False)
    first, second = kind_of(cx, a.type), kind_of(cx, b.type)
    kind = signs.of_operation(op, first, second, constant_of(a.type), constant_of(b.type))
    if dtype in INTEGERS and kind and kind.name == "Prob":
        return signs.derived((kind,), kind.positive)
    return kind


def _bound(cx: Context, op: str, a: Value, b: Value) -> Axis | None:
    """A size that every element of a sum or remainder of positions stays below."""
    first, second = kind_of(cx, a.type, "i64"), kind_of(cx, b.type, "i64")
    if op == "%" and isinstance(b.type, ty.Int) and second:
        return b.type.axis
    if op == "+" and first and first.index and second and second.index:
        return Axis(first.index.size + second.index.size - ONE)
    return None
