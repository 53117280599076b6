"""Unary and binary operators, on tensors and on everything else."""

from dataclasses import replace

from shapescript_core.check import code as ir
from shapescript_core.check import conditions, numbers, sequences
from shapescript_core.check.analysis import Value
from shapescript_core.check.context import Context, Refusal, known
from shapescript_core.check.conversions import cast
from shapescript_core.check.elements import common_dtype, tensor_of, with_dtype, wrong_dtype
from shapescript_core.check.fitting import require_adapts
from shapescript_core.check.indexing import is_pure
from shapescript_core.check.members import may_be_none
from shapescript_core.check.mismatches import broadcast_together
from shapescript_core.check.numbers import constant_of, infix, is_number, number_kind
from shapescript_core.check.rules.products import matmul
from shapescript_core.sizes import ONE, ZERO, Condition
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types import signs
from shapescript_core.types.axes import Axis
from shapescript_core.types.kinds import FLOATS, INTEGERS, Intent, Kind
from shapescript_core.types.printing import show

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BITWISE = ("&", "|", "^", "<<", ">>")


def unary(cx: Context, node: t.Unary) -> Value:
    if node.op == "not":
        return conditions.negation(cx, node)
    value = cx.infer(node.operand)
    known(value)
    type_, code = value.type, ir.template(f"{node.op}{{x}}", x=value.code)
    if isinstance(type_, ty.Int) and node.op == "~":
        return Value(ty.Int(Axis(-ty.size_of(type_) - ONE)), code, node)
    if is_number(type_) and node.op != "~":
        return numbers.negated(value, node) if node.op == "-" else replace(value, node=node)
    if not isinstance(type_, ty.Tensor):
        raise _unsupported(cx, node.op, [value], node)
    if node.op == "~":
        if type_.dtype not in ("bool", *INTEGERS):
            raise wrong_dtype(cx, value, "bool")
        return Value(ty.Tensor(type_.shape, type_.dtype), code, node)
    _refuse_masks(cx, [value])
    kind = signs.of_negation(type_.kind) if node.op == "-" else type_.kind
    return Value(ty.Tensor(type_.shape, type_.dtype, kind, whole=type_.whole), code, node)


def binary(cx: Context, node: t.Binary, expected: ty.Type | None) -> Value:
    if expected is ty.WEIGHTS and node.op == "+":
        return sequences.weights_of(
            cx, [cx.infer(side, expected) for side in (node.left, node.right)], node
        )
    if node.op in ("and", "or"):
        return conditions.logical(cx, node.op, node.left, node.right, node)
    if node.op in ("is", "is not"):
        return conditions.none_test(cx, node)
    return operate(cx, node.op, cx.infer(node.left), cx.infer(node.right), node)


def chained(cx: Context, node: t.ChainedComparison) -> Value:
    *first, last = node.links
    before = t.ChainedComparison(node.start, first[-1].end, first) if len(first) > 1 else first[0]
    return conditions.logical(cx, "and", before, last, node)


def operate(cx: Context, op: str, left: Value, right: Value, node: t.Node) -> Value:
    known(left, right)
    a, b = left.type, right.type
    code = infix(op, left.code, right.code)
    if op in ("in", "not in"):
        held = [p for p in ty.parts(b) if not isinstance(p, (ty.List, ty.Tuple))]
        if isinstance(b, (ty.List, ty.Tuple, ty.Str)) and all(
            _comparable("==", a, one) for one in held
        ):
            return Value(ty.Bool(), code, node)
    elif isinstance(a, ty.Tensor) and isinstance(b, ty.Tensor) and op == "@":
        return matmul(cx, left, right, node)
    elif op != "@" and any(isinstance(one, ty.Tensor) for one in (a, b)):
        if all(isinstance(one, (ty.Tensor, ty.Int, ty.Float, ty.Bool)) for one in (a, b)):
            return _elementwise(cx, op, left, right, node)
    elif op in _COMPARISONS:
        if isinstance(a, ty.Int) and isinstance(b, ty.Int):
            shown = conditions.either_way(Condition(ty.size_of(a), op, ty.size_of(b)))
            return Value(ty.Bool(), code, node, outcomes=shown)
        if _comparable(op, a, b):
            return Value(ty.Bool(), code, node)
    elif is_number(a) and is_number(b):
        return numbers.arithmetic(cx, op, left, right, node)
    elif isinstance(a, ty.List) and isinstance(b, ty.List) and op == "+":
        return sequences.joined_lists(cx, left, right, node)
    elif op == "*" and {type(a), type(b)} == {ty.List, ty.Int}:
        return sequences.repeated(
            cx, *((left, right) if isinstance(a, ty.List) else (right, left)), node
        )
    elif isinstance(a, ty.Str) and (op, type(b)) in (("+", ty.Str), ("*", ty.Int)):
        return Value(ty.Str(), code, node)
    elif isinstance(a, ty.Bool) and isinstance(b, ty.Bool) and op in ("&", "|", "^"):
        return Value(ty.Bool(), code, node)
    raise _unsupported(cx, op, [left, right], node)


def _comparable(op: str, a: ty.Type, b: ty.Type) -> bool:
    if op in ("==", "!="):
        a, b = ty.present(a), ty.present(b)
    same = type(a) is type(b) and isinstance(a, (ty.Str, ty.Bool))
    return same or b is ty.NEVER or (is_number(a) and is_number(b))


def _unsupported(cx: Context, op: str, operands: list[Value], node: t.Node) -> Refusal:
    if ty.NONE in [value.type for value in operands] and op in ("==", "!="):
        return cx.refusal(
            "E0305", f"`{op}` does not compare with `None`", node, "use `is` or `is not`"
        )
    for value in operands:
        if isinstance(value.type, ty.Union):
            return may_be_none(cx, value)
    types = " and ".join(f"`{show(value.type)}`" for value in operands)
    advice = (
        "did you mean to call it?" if any(isinstance(v.type, ty.Routine) for v in operands) else ""
    )
    if isinstance(operands[0].type, ty.Str):
        advice = 'an f-string puts values in a text, as in `f"loss: {loss:.3f}"`'
    elif isinstance(operands[0].type, ty.List) and op == "+":
        advice = "a list grows by another, as in `xs += [x]`"
    elif isinstance(operands[0].type, ty.Routine) and cx.item.text[: node.start].rstrip().endswith(
        "|>"
    ):
        advice = "`|>` binds last; use brackets, as in `(x |> relu) + 1`"
    return cx.refusal("E0305", f"`{op}` does not take {types}", node, advice)


def _refuse_masks(cx: Context, operands: list[Value]) -> None:
    for value in operands:
        if isinstance(value.type, ty.Tensor) and value.type.dtype == "bool":
            refusal = wrong_dtype(cx, value, "float")
            assert refusal.diagnostic
            refusal.diagnostic.message = "a `Mask` takes no arithmetic"
            refusal.diagnostic.help(
                "`mask(scores, keep)` hides scores; `&` and `|` combine masks, and `~` flips one"
            )
            raise refusal


def _elementwise(cx: Context, op: str, left: Value, right: Value, node: t.Node) -> Value:
    tensors = [value for value in (left, right) if isinstance(value.type, ty.Tensor)]
    if op not in (*_COMPARISONS, "&", "|", "^"):
        _refuse_masks(cx, tensors)
    kinds = [tensor_of(value).kind for value in tensors]
    if (
        op in ("==", "!=")
        and len(kinds) == 2
        and kinds[0]
        and kinds[1]
        and kinds[0].index
        and kinds[1].over is not None
    ):
        axis = tensor_of(right).shape[kinds[1].over]
        advice = f"take its likeliest position first, with `argmax(over={axis})`"
        raise cx.refusal(
            "E0502", f"positions cannot be compared with `{right.shown}`", right.node, advice
        )
    dtype = common_dtype(cx, tensors, elementwise=True)
    if op in _BITWISE and dtype not in ("bool", *INTEGERS):
        if op == "^":
            raise cx.refusal("E0502", "`^` takes masks or integers", node, "a power is `**`")
        raise wrong_dtype(cx, tensors[0], "bool")
    if dtype == "complex" and op not in ("+", "-", "*", "/", "**", "==", "!="):
        raise wrong_dtype(cx, tensors[0], "float")
    divides_integers = op == "/" and dtype in INTEGERS
    for number in (left, right):
        if isinstance(number.type, ty.Bool):
            if dtype != "bool":
                raise _unsupported(cx, op, [left, right], node)
        elif is_number(number.type) and not divides_integers:
            is_exact = op in _COMPARISONS and isinstance(number.type, ty.Float)
            if dtype == "bool" or not is_exact:
                require_adapts(cx, number, dtype)
    if dtype in INTEGERS and isinstance(right.type, ty.Int) and op in ("//", "%", "**", "<<", ">>"):
        bound = Condition(ty.size_of(right.type), "!=" if op in ("//", "%") else ">=", ZERO)
        cx.require(bound, f"`{op}` on whole numbers", right.node)
    spread = iter(broadcast_together(cx, tensors))
    a, b = (next(spread) if value in tensors else value for value in (left, right))
    shape = tensor_of(a if left in tensors else b).shape
    dtype = "float" if divides_integers else dtype
    x, y = (with_dtype(v, dtype) if isinstance(v.type, ty.Tensor) else v.code for v in (a, b))
    code = infix(op, x, y)
    if op in _COMPARISONS or op in _BITWISE:
        return Value(ty.Tensor(shape, "bool" if op in _COMPARISONS else dtype), code, node)
    if op == "**" and dtype in ("f16", "bf16"):
        code = cast(code, dtype)
    is_whole = op == "//" or (op in ("+", "-", "*", "%") and all(map(_is_whole, (a.type, b.type))))
    kind = None if dtype == "complex" else _kind(cx, op, a, b, dtype)
    is_plain = all(tensor_of(value).shape == shape for value in tensors) and dtype in FLOATS
    share = _share(op, left, right) if is_plain else None
    if share and kind and share[1] <= 1 + 1e-9:
        over = share[0] if share[1] >= 1 - 1e-9 else None
        kind = replace(kind, name="Prob", over=over, positive=kind.is_positive)
    type_ = ty.Tensor(shape, dtype, kind, whole=is_whole and dtype in FLOATS)
    return Value(type_, code, node, share=share)


def _share(op: str, left: Value, right: Value) -> tuple[int | None, float] | None:
    """Follows a mixture of probabilities, such as `0.9 * p + 0.1 * q` or `(p + q) / 2`."""

    def own(value: Value) -> tuple[int | None, float] | None:
        if (number := constant_of(value.type)) is not None:
            return (None, number) if number >= 0 else None
        kind = value.type.kind if isinstance(value.type, ty.Tensor) else None
        return value.share or (
            (kind.over, 1.0) if kind and kind.name == "Prob" and not kind.assumed else None
        )

    a, b = own(left), own(right)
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
    first, second = (
        v.type.kind if isinstance(v.type, ty.Tensor) else number_kind(cx, v.type) for v in (a, b)
    )
    if dtype == "i64" and (bound := _bound(cx, op, a, b)):
        return Kind("Index", index=bound, intent=Intent.INCIDENTAL)
    if op == "*" and cx.text(a.node) == cx.text(b.node) and is_pure(a.node):
        return signs.derived((), is_positive=False)
    kind = signs.of_operation(op, first, second, constant_of(a.type), constant_of(b.type))
    if dtype in INTEGERS and kind and kind.name == "Prob":
        return signs.derived((kind,), kind.positive)
    return kind


def _bound(cx: Context, op: str, a: Value, b: Value) -> Axis | None:
    """A size that every element of a sum or remainder of positions stays below."""
    first, second = (
        v.type.kind if isinstance(v.type, ty.Tensor) else number_kind(cx, v.type, "i64")
        for v in (a, b)
    )
    if op == "%" and isinstance(b.type, ty.Int) and second:
        return b.type.axis
    if op == "+" and first and first.index and second and second.index:
        return Axis(first.index.size + second.index.size - ONE)
    return None
