"""Subscripts of tensors, lists and tuples. Slices never clamp."""

from dataclasses import replace

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import MEMBER_KINDS, Value
from shapescript_core.check.context import Context, Refusal, known
from shapescript_core.check.elements import fit_index, tensor_of
from shapescript_core.check.members import may_be_none
from shapescript_core.check.mismatches import difference
from shapescript_core.check.numbers import constant_of
from shapescript_core.records import record
from shapescript_core.sizes import ONE, ZERO, Condition, Size, SizeList, Var, apply, number
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import UNIT, Axis, Entry, Group, matches, same_shape, show_shape
from shapescript_core.types.kinds import moved
from shapescript_core.types.printing import show


@record
class _Cut:
    """What a slice takes: `length` elements from `start`. `text` is Python's, with holes."""

    start: Size
    length: Axis
    is_stepped: bool
    text: str


def subscript(cx: Context, node: t.Subscript) -> Value:
    value = cx.infer(node.value)
    if isinstance(value.type, ty.Tensor):
        return _TensorIndex(cx, value, node).result()
    if isinstance(value.type, ty.Chain) and len(node.indices) == 1:
        return _of_chain(cx, value, value.type, node)
    if not isinstance(value.type, (ty.List, ty.Tuple)) or len(node.indices) != 1:
        for part in (part for index in node.indices for part in _expressions(index)):
            cx.infer_size(part) if isinstance(part, t.Name) else cx.infer(part)
        known(value)
        if isinstance(value.type, ty.Union):
            raise may_be_none(cx, value)
        raise cx.refusal("E0410", f"`{show(value.type)}` cannot be indexed like this", node)
    if isinstance(value.type, ty.Tuple):
        return _of_tuple(cx, value, value.type, node)
    return _of_list(cx, value, value.type, node)


def _expressions(index: t.Expr) -> list[t.Expr]:
    if isinstance(index, t.Slice):
        return [part for part in (index.lower, index.upper, index.step) if part]
    return [] if isinstance(index, t.Dots) else [index]


def _whole(cx: Context, value: Value) -> Size:
    known(value)
    if not isinstance(value.type, ty.Int):
        is_scalar = isinstance(value.type, ty.Tensor) and not value.type.shape
        advice = "`item` reads a `[]` as a number" if is_scalar else ""
        raise cx.refusal(
            "E0410", f"expected a whole number, found `{show(value.type)}`", value.node, advice
        )
    return ty.size_of(value.type)


def _require_index(cx: Context, index: Value, axis: Axis) -> Size:
    """Gives the index as counted from the start, where its sign is known."""
    size = _whole(cx, index)
    constant = size.expanded.constant
    if cx.facts.proves(Condition(size, "<", ZERO)) if constant is None else constant < 0:
        cx.require(Condition(axis.size, ">=", -size), "this index", index.node, "E0410")
        return axis.size + size
    is_number = size.constant is not None
    below = Condition(axis.size, ">=", size + ONE) if is_number else Condition(size, "<", axis.size)
    cx.require(below, "this index", index.node, "E0410")
    cx.require(Condition(size, ">=", -axis.size), "this index", index.node, "E0410")
    return size


def _cut(cx: Context, node: t.Slice, axis: Axis, parts: dict[str, ir.Code]) -> _Cut:
    ends, texts = [ZERO, axis.size], ["", "", ""]
    spelled: Axis = axis

    def hole(code: ir.Code) -> str:
        parts[name := f"i{len(parts)}"] = code
        return f"{{{name}}}"

    for at, written in enumerate((node.lower, node.upper)):
        if written is None:
            continue
        value = cx.infer_size(written)
        size, bare = _whole(cx, value), t.unwrapped(written)
        from_end = isinstance(bare, t.Unary) and bare.op == "-"
        if from_end or (constant_of(value.type) or 0) < 0:
            ends[at] = axis.size + size
            is_safe = cx.facts.at_least(-size, ONE)
            # Python reads `-0` as the start.
            measured = ir.template("{size} + {x}", x=value.code, size=ir.size(axis.size))
            texts[at] = hole(value.code if is_safe else measured)
        else:
            ends[at], texts[at] = size, hole(value.code)
            spelled = ty.axis_of(value.type)
    start, stop = ends
    for bound in (
        Condition(start, ">=", ZERO),
        Condition(stop, "<=", axis.size),
        Condition(start, "<=", stop),
    ):
        cx.require(_tidy(bound), "this slice", node, "E0410")
    length = stop - start
    if node.step:
        step = cx.infer_size(node.step)
        if (constant_of(step.type) or 0) < 0:
            raise cx.refusal(
                "E0410", "a step must be positive", node.step, "`flip` and `reversed` reverse"
            )
        cx.require(Condition(_whole(cx, step), ">=", ONE), "this step", node.step, "E0410")
        length = apply("//", length + ty.size_of(step.type) - ONE, ty.size_of(step.type))
        texts[2] = hole(step.code)
    kept = next((one for one in (axis, spelled) if one.size == length), None) or Axis(length)
    return _Cut(start, kept, node.step is not None, ":".join(texts).removesuffix(":") or ":")


def _tidy(condition: Condition) -> Condition:
    """With no negative term on either side: `t >= 1`, not `0 <= t-1`."""
    gap = condition.left - condition.right
    positive = Size({monomial: c for monomial, c in gap.terms.items() if c > 0})
    if gap.constant is not None:
        return condition
    if positive.constant is not None:
        return Condition(positive - gap, ">=" if condition.op == "<=" else "<=", positive)
    return Condition(positive, condition.op, positive - gap)


def _of_tuple(cx: Context, value: Value, tuple_: ty.Tuple, node: t.Subscript) -> Value:
    index, count = node.indices[0], len(tuple_.elements)
    parts = {"x": value.code}
    type_: ty.Type | None = None
    if isinstance(index, t.Slice):
        cut = _cut(cx, index, Axis(number(count)), parts)
        start, length, text = (
            cut.start.expanded.constant,
            cut.length.size.expanded.constant,
            cut.text,
        )
        if start is not None and length is not None and not cut.is_stepped:
            type_ = ty.Tuple(tuple_.elements[start : start + length])
    else:
        position = cx.infer(index)
        at = _require_index(cx, position, Axis(number(count))).expanded.constant
        parts["i"], text = position.code, "{i}"
        type_ = tuple_.elements[at] if at is not None and 0 <= at < count else None
    if type_ is None:
        raise cx.refusal("E0410", "this index must be a constant", index, "a list takes any index")
    return Value(type_, ir.Template(f"{{x}}[{text}]", parts), node)


def _of_chain(cx: Context, value: Value, chain: ty.Chain, node: t.Subscript) -> Value:
    cx.escapes(chain)
    singles = ty.Tuple(tuple(ty.Chain([stage]) for stage in chain.stages))
    picked = _of_tuple(cx, value, singles, node)
    stages = [part.stages[0] for part in ty.parts(picked.type) if isinstance(part, ty.Chain)]
    if isinstance(picked.type, ty.Tuple) and stages:
        return replace(picked, type=ty.Chain(stages))
    if not stages or not stages[0].is_bare:
        raise cx.refusal(
            "E0410",
            "no layer stands here in the chain",
            node.indices[0],
            "a slice gives a chain of its stages",
        )
    return replace(picked, type=stages[0].callee)


def _of_list(cx: Context, value: Value, list_: ty.List, node: t.Subscript) -> Value:
    assert list_.length is not None
    index, sizes, parts = node.indices[0], list_.sizes, {"x": value.code}
    if isinstance(index, t.Slice):
        cut = _cut(cx, index, list_.length, parts)
        sizes = (
            SizeList(sizes.base, sizes.start + cut.start, cut.length.size)
            if sizes and not cut.is_stepped
            else None
        )
        return Value(
            ty.List(list_.element, cut.length, sizes),
            ir.Template(f"{{x}}[{cut.text}]", parts),
            node,
        )
    position = cx.infer(index)
    if list_.element is ty.NEVER:
        raise cx.refusal(
            "E0410", "this list is always empty", node, "give it a type where it is made"
        )
    at = _require_index(cx, position, list_.length)
    element = list_.element
    if sizes and cx.facts.at_least(at, ZERO):
        element = ty.Int(Axis(sizes.at(at)))
    return cx.opened(Value(element, ir.template("{x}[{i}]", x=value.code, i=position.code), node))


class _TensorIndex:
    """Walks the indices from the left. `at` is the next entry of the shape."""

    def __init__(self, cx: Context, value: Value, node: t.Subscript) -> None:
        self.cx = cx
        self.value = value
        self.node = node
        self.tensor = tensor_of(value)
        self.at = 0
        self.shape: list[Entry] = []
        self.over: int | None = None
        self.parts = {"x": value.code}
        self.selectors: list[tuple[int, Value]] = []
        self.fresh: list[Var] = []

    def result(self) -> Value:
        cx, indices = self.cx, self.node.indices
        outer, cx.wants_size = cx.wants_size, False
        values = [None if isinstance(one, (t.Slice, t.Dots)) else cx.infer(one) for one in indices]
        cx.wants_size = outer
        known(*filter(None, values))
        spare = len(self.tensor.shape) - sum(map(_width, indices, values))
        if spare < 0 or sum(isinstance(one, t.Dots) for one in indices) > 1:
            message = f"these are too many indices for `{show_shape(self.tensor.shape)}`"
            raise cx.refusal("E0410", message, self.node)
        texts = []
        for place, (index, value) in enumerate(zip(indices, values, strict=True)):
            if isinstance(index, t.Dots):
                self._keep(spare)
                texts.append("...")
            elif value is None:
                texts.append(self._slice(index))
            else:
                self._select(place, value)
                self.parts[name := f"i{len(self.parts)}"] = value.code
                texts.append(f"{{{name}}}")
        self._keep(len(self.tensor.shape) - self.at)
        type_ = replace(
            self.tensor,
            shape=tuple(self.shape),
            kind=moved(self.tensor.kind, self.over),
            claimed=False,
        )
        code = ir.Template(f"{{x}}[{', '.join(texts)}]", self.parts)
        return Value(type_, cx.bind(code, type_, self.fresh), self.node)

    def _keep(self, count: int) -> None:
        for _ in range(count):
            if self.tensor.kind and self.tensor.kind.over == self.at:
                self.over = len(self.shape)
            self.shape.append(self.tensor.shape[self.at])
            self.at += 1

    def _axis(self, index: t.Node) -> Axis:
        entry = self.tensor.shape[self.at]
        if isinstance(entry, Group):
            advice = "skip the group with `...`, as in `x[..., 0]`"
            raise self.cx.refusal("E0410", f"`{entry}` may be any number of axes", index, advice)
        return entry

    def _slice(self, index: t.Expr) -> str:
        assert isinstance(index, t.Slice)
        axis = self._axis(index)
        cut = _cut(self.cx, index, axis, self.parts)
        if cut.length is axis:
            self._keep(1)
        else:
            self.shape.append(cut.length)
            self.at += 1
        return cut.text

    def _select(self, place: int, index: Value) -> None:
        cx = self.cx
        if index.type is ty.NONE:
            self.shape.append(UNIT)
            return
        if isinstance(index.type, ty.List):
            raise cx.refusal("E0410", "a list is no index", index.node, "make it a `tensor`")
        if not isinstance(index.type, ty.Tensor):
            _require_index(cx, index, self._axis(index.node))
            self.at += 1
            return
        if index.type.dtype == "bool":
            self._mask(place, index)
            return
        fit_index(cx, index, self._axis(index.node), self.value)
        self.at += 1
        if index.type.shape and self._is_first_selector(place, index):
            self.shape += index.type.shape

    def _is_first_selector(self, place: int, index: Value) -> bool:
        cx = self.cx
        self.selectors.append((place, index))
        if len(self.selectors) == 1:
            return True
        before, other = self.selectors[-2]
        has_mask = "bool" in (tensor_of(index).dtype, tensor_of(other).dtype)
        if has_mask or before != place - 1:
            message = "tensor indices must stand side by side, and a mask alone"
            raise cx.refusal("E0410", message, index.node, "index in two steps, or use `gather`")
        if not same_shape(tensor_of(index).shape, tensor_of(other).shape, cx.facts):
            diagnostic = cx.diagnostic(
                "E0401",
                "tensor indices must have one shape",
                index.node,
                f"this is `{show(index.type)}`",
            )
            raise Refusal(diagnostic.also(cx.span(other.node), f"this is `{show(other.type)}`"))
        return False

    def _mask(self, place: int, index: Value) -> None:
        cx, shape = self.cx, tensor_of(index).shape
        if not shape:
            raise cx.refusal(
                "E0410", "a mask without axes selects nothing", index.node, "use `if` or `where`"
            )
        for found in shape:
            expected = self.tensor.shape[self.at]
            if not matches(found, expected, cx.facts):
                message = f"this mask does not fit `{show_shape(self.tensor.shape)}`"
                diagnostic = cx.diagnostic(
                    "E0401", message, index.node, f"this is `{show(index.type)}`"
                )
                raise Refusal(diagnostic.note(difference(cx, found, expected)))
            self.at += 1
        self._is_first_selector(place, index)
        count = Var("selected", cx.span(index.node), nominal=False)
        if is_pure(index.node):
            # The same mask, of variables that have not been assigned since, selects as many.
            read = [
                cx.variables.get(one.id) for one in t.walk(index.node) if isinstance(one, t.Name)
            ]
            members = any(
                isinstance(one, ir.Member) and one.symbol.kind in MEMBER_KINDS
                for one in ir.walk(index.code)
            )
            count = (
                count if members else cx.selections.setdefault((cx.text(index.node), *read), count)
            )
        self.fresh.append(count)
        self.shape.append(Axis(count.size))


def _width(index: t.Expr, value: Value | None) -> int:
    """How many entries of the shape an index uses up."""
    if isinstance(index, t.Dots) or (value and value.type is ty.NONE):
        return 0
    is_mask = value and isinstance(value.type, ty.Tensor) and value.type.dtype == "bool"
    return len(tensor_of(value).shape) if value and is_mask else 1


def is_pure(node: t.Node) -> bool:
    """Whether it has no call in it, and so gives the same each time."""
    return isinstance(node, t.Expr) and not any(
        isinstance(one, (t.Call, t.Pipe)) for one in t.walk(node)
    )
