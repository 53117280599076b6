"""Writes a call of PyTorch's as ShapeScript does: `x.sum(1)` and `torch.sum(x, 1)` alike."""

import sys
from typing import NamedTuple

from shapescript_core.check import mends
from shapescript_core.check import torch_names as torch
from shapescript_core.check.brackets import ATOM, bare, bracketed, is_same_stretch, parent_of
from shapescript_core.check.context import Context
from shapescript_core.check.torch_layout import (
    index_in,
    moved,
    spelled_factors,
    viewed,
    whole_number,
)
from shapescript_core.records import record
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.operators import COMPARISON, PRECEDENCE
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Shape, has_group, spelled_alike

_MOVES = ("unsqueeze", "squeeze", "permute", "transpose", "swapaxes", "flatten")
_TRANSPOSES = ("T", "mT", "t")
# PyTorch's take nothing after the position but another one, or `keepdim`.
_TAKE_ONLY_AXES = ("flip", "sum", "mean", "prod", "max", "min", "argmax", "argmin", "any", "all")
_OPPOSITES = {"==": "!=", "!=": "=="}


class Rewrite(NamedTuple):
    """`text` takes the place of `node`. It `is_sure` if it does just what PyTorch would."""

    node: t.Node
    text: str
    is_sure: bool = True


@record
class TorchCall:
    """`arguments` are those after the `operand`, whose tensors have the `shape`."""

    cx: Context
    name: str
    node: t.Node
    operand: t.Node
    shape: Shape
    arguments: list[t.Argument]

    @property
    def text(self) -> str:
        return bare(self.cx.item, self.operand)

    @property
    def inner(self) -> t.Node:
        return t.unwrapped(self.operand) if isinstance(self.operand, t.Expr) else self.operand

    @property
    def is_pipeline(self) -> bool:
        """A piped operand is a plain node."""
        return type(self.inner) in (t.Pipeline, t.Node)

    @property
    def values(self) -> list[t.Expr]:
        """The arguments, with one tuple standing for several."""
        values = [argument.value for argument in self.arguments]
        return listed(values[0]) if len(values) == 1 else values


def listed(expr: t.Expr) -> list[t.Expr]:
    inner = t.unwrapped(expr)
    return inner.elements if isinstance(inner, t.Tuple | t.List) else [inner]


def is_needless(keyword: str, value: str) -> bool:
    """`training=False` has an effect, where `training=self.training` has none."""
    return keyword in torch.NEEDLESS_KEYWORDS and (keyword != "training" or value.endswith(keyword))


def is_broadcast_back(cx: Context, node: t.Node, rank: int) -> bool:
    """Whether a reduction goes straight into an operation with a tensor of its operand's rank.

    Only then is `keepdim=True` needless. Elsewhere, later code may count on the axis of size 1.
    """
    parent = parent_of(cx.item, node)
    while isinstance(parent, t.Paren):
        node, parent = parent, parent_of(cx.item, parent)
    if not isinstance(parent, t.Binary) or parent.op == "@":
        return False
    other = parent.right if is_same_stretch(parent.left, node) else parent.left
    tensor = _plain_tensor(cx, other)
    return tensor is not None and len(tensor.shape) == rank


def needs_shape(cx: Context, name: str) -> bool:
    """Whether the function cannot be rewritten without knowing the axes of its operand."""
    layouts = (*_MOVES, *_TRANSPOSES, "reshape", "masked_fill", "numel", "clone")
    is_operator = name in torch.OPERATORS and not cx.program.builtin(torch.RENAMED.get(name, name))
    return (
        name in layouts or is_operator or _over_place(cx, torch.RENAMED.get(name, name)) is not None
    )


def rewritten(call: TorchCall) -> Rewrite | None:
    name, values = call.name, call.values
    if name in ("view", "reshape"):
        return _view(call)
    if name in _MOVES or name in _TRANSPOSES:
        return _move(call)
    if name in ("shape", "size", "numel"):
        return _size(call)
    if name in ("contiguous", "clone", "cuda", "cpu"):
        return Rewrite(call.node, call.text)
    if name in torch.DTYPES:
        return _staged(call, "to float" if name == "float" else f"to {torch.DTYPES[name]}")
    if name == "bool":
        return Rewrite(call.node, f"{bracketed(call.text, COMPARISON + 1)} != 0")
    if name in torch.OPERATORS and len(call.arguments) == 1:
        op = torch.OPERATORS[name]
        level, right = PRECEDENCE[op], bare(call.cx.item, call.arguments[0].value)
        left = bracketed(call.text, level + (op == "**" or level == COMPARISON))
        # On integers, the logical operations are not the bitwise ones.
        is_sure = not name.startswith("logical_") or _is_mask(call.cx, call.operand)
        return Rewrite(call.node, f"{left} {op} {bracketed(right, level + 1)}", is_sure)
    if name == "masked_fill" and len(values) == 2:
        return _masked(call, *values)
    ours = torch.RENAMED.get(name, name)
    return (
        _function(call, ours)
        if name not in torch.ADVICE and call.cx.program.builtin(ours)
        else None
    )


def _applied(call: TorchCall, function: str, arguments: list[str], naming: str = "") -> str:
    """What is a pipeline already goes on as one. `naming` is an `as` for the operand."""
    operand = f"{call.text} {naming}".rstrip()
    if call.is_pipeline:
        return f"{operand} |> {function}" + (f"({', '.join(arguments)})" if arguments else "")
    return f"{function}({', '.join([operand, *arguments])})"


def _staged(call: TorchCall, stages: str) -> Rewrite | None:
    """A `to` that only follows another one takes its place, where spellings keep that exact."""
    inner, text = call.inner, call.text
    factors = [factor for entry in call.shape for factor in spelled_factors(entry)]
    last = inner.stages[-1] if isinstance(inner, t.Pipeline) and "\n" not in text else None
    if (
        isinstance(last, t.Retype)
        and call.cx.text(last).startswith("to [")
        and call.cx.text(last).endswith("]")
        and stages.startswith("to [")
        and len(set(factors)) == len(factors)
    ):
        text = call.cx.item.text[inner.start : last.start].rstrip()
    return Rewrite(call.node, f"{text} {stages}") if stages else None


def _view(call: TorchCall) -> Rewrite | None:
    sizes: list[Axis | None] = []
    for value in call.values:
        is_inferred = whole_number(value) == -1
        sizes.append(None if is_inferred else _written_size(call.cx, value))
        if sizes[-1] is None and not is_inferred:
            return None
    stages = viewed(call.cx, call.shape, sizes) if sizes else ""
    return _flattened(call, stages) or _staged(call, stages)


def _written_size(cx: Context, expr: t.Expr) -> Axis | None:
    """Calls are not checked here, since the checker goes through the arguments again."""
    match expr:
        case t.Call(callee=t.Attribute(value=t.Name() as owner, name=t.Name(id="size"))):
            index = [argument.value for argument in expr.arguments]
        case t.Subscript(value=t.Attribute(value=t.Name() as owner, name=t.Name(id="shape"))):
            index = expr.indices
        case _ if any(isinstance(node, t.Call) for node in t.walk(expr)):
            return None
        case _:
            with cx.unrecorded():
                size = cx.infer_size(expr).type
            return size.axis if isinstance(size, ty.Int) else None
    shape = tensor.shape if (tensor := _plain_tensor(cx, owner)) else ()
    at = index_in(shape, whole_number(index[0])) if index else None
    entry = None if at is None else shape[at]
    return entry if isinstance(entry, Axis) else None


def _flattened(call: TorchCall, stages: str) -> Rewrite | None:
    if len(call.shape) > 2 and stages == moved("flatten", call.shape, [1]) != "":
        return Rewrite(call.node, _applied(call, "flatten", []))
    return None


def _move(call: TorchCall) -> Rewrite | None:
    name, shape = call.name, call.shape
    numbers = [n for value in call.values if (n := whole_number(value)) is not None]
    if len(numbers) < len(call.values) or any(
        a.name and a.name.id == "end_dim" for a in call.arguments[:1]
    ):
        return None
    places = {index_in(shape, number) for number in numbers}
    swaps_last = name in ("transpose", "swapaxes") and places == {len(shape) - 2, len(shape) - 1}
    if name in _TRANSPOSES or swaps_last:
        # `.T` reverses all axes.
        is_sure = name != "T" or (len(shape) == 2 and not has_group(shape))
        if not call.is_pipeline or not swaps_last:
            return Rewrite(call.node, _applied(call, "transpose", []), is_sure)
    if name == "flatten" and numbers == [1]:
        return Rewrite(call.node, _applied(call, "flatten", []))
    found = _staged(call, moved(name, shape, numbers))
    return found or (Rewrite(call.node, _applied(call, "transpose", [])) if swaps_last else None)


def _size(call: TorchCall) -> Rewrite | None:
    """Outside a shape, a variable would win over the axis of its name."""
    cx, node, entries = call.cx, call.node, call.shape
    parent, index = parent_of(cx.item, node), call.values
    if not index and isinstance(parent, t.Subscript) and parent.value.start == node.start:
        node, index = parent, parent.indices
    if index:
        at = index_in(entries, whole_number(index[0]))
        entries = () if at is None else entries[at : at + 1]
    axes = [entry for entry in entries if isinstance(entry, Axis)]
    for var in (var for axis in axes for var in axis.size.variables):
        in_scope = cx.axes.get(var.name)
        is_other = in_scope and not (
            isinstance(in_scope.type, ty.Int) and ty.size_of(in_scope.type) == var.size
        )
        if is_other or (var.name in cx.variables and not in_scope) or _is_tensor(cx, var.name):
            return None
    if not axes or len(axes) < len(entries):
        return None
    texts = [str(axis) for axis in axes]
    if call.name == "numel":
        return Rewrite(node, " * ".join(bracketed(text, ATOM) for text in texts))
    text, statement = ", ".join(texts), parent_of(cx.item, node)
    if isinstance(statement, t.Assign) and len(statement.targets) == 1:
        names = [cx.text(target) for target in listed(statement.targets[0])]
        if len(names) == len(texts) and all(
            n in ("_", x) for n, x in zip(names, texts, strict=True)
        ):
            return Rewrite(statement, "")
    return Rewrite(node, text if index or len(texts) > 1 else f"{text},")


def _is_tensor(cx: Context, name: str) -> bool:
    return name in cx.variables and not isinstance(cx.variables[name].type, ty.Int)


def _masked(call: TorchCall, dropped: t.Expr, fill: t.Expr) -> Rewrite:
    item, test = call.cx.item, t.unwrapped(dropped)
    written = "".join(call.cx.text(fill).replace("'", '"').split())
    if written not in ("-inf", 'float("-inf")', '-float("inf")', "-torch.inf", "-math.inf"):
        return Rewrite(call.node, f"where({bare(item, test)}, {bare(item, fill)}, {call.text})")
    if isinstance(test, t.Unary) and test.op == "~":
        keep = bare(item, test.operand)
    elif isinstance(test, t.Binary) and test.op in _OPPOSITES:
        keep = f"{call.cx.text(test.left)} {_OPPOSITES[test.op]} {call.cx.text(test.right)}"
        if test.op == "==" and whole_number(test.right) == 0 and _is_mask(call.cx, test.left):
            keep = bare(item, test.left)
    else:
        keep = f"~{bracketed(bare(item, test), ATOM)}"
    return Rewrite(call.node, _applied(call, "mask", [keep]))


def _is_mask(cx: Context, expr: t.Node) -> bool:
    tensor = _plain_tensor(cx, expr)
    return tensor is not None and tensor.dtype == "bool"


def _plain_tensor(cx: Context, expr: t.Node) -> ty.Tensor | None:
    """The type of an expression without calls, which the checker may go through again."""
    if not isinstance(expr, t.Expr) or not t.is_pure(expr):
        return None
    with cx.unrecorded():
        type_ = cx.infer(expr).type
    return type_ if isinstance(type_, ty.Tensor) else None


def _over_place(cx: Context, name: str) -> int | None:
    """Where PyTorch has `dim` among the arguments after the tensor, if the built-in has `over`."""
    symbol = cx.program.builtin(name)
    for signature in (
        symbol.type.overloads if symbol and isinstance(symbol.type, ty.Routine) else ()
    ):
        names = [parameter.name for parameter in signature.parameters]
        if "over" in names and (signature.traits or {}).get("rule") in ("loss", "ignoring_loss"):
            # PyTorch's losses take no axis.
            return sys.maxsize
        if "over" in names:
            return torch.AXIS_PLACES.get(name, names.index("over") - 1)
    return None


def _function(call: TorchCall, ours: str) -> Rewrite | None:
    cx, place = call.cx, _over_place(call.cx, ours)
    is_sure = call.name not in torch.DIFFERENT
    kept = [a for a in call.arguments if not (a.name and is_needless(a.name.id, cx.text(a.value)))]
    keywords = (a for a in kept if a.name and a.name.id in torch.AXIS_KEYWORDS)
    plain = [argument for argument in kept if argument.name is None]
    axis = next(keywords, plain[place] if place is not None and place < len(plain) else None)
    needs_axis = place is not None and (axis or ours in torch.DEFAULT_AXES)
    if needs_axis and not any(a.name and a.name.id == "over" for a in kept):
        rewrite = _along(call, ours, kept, axis)
        return rewrite and rewrite._replace(is_sure=rewrite.is_sure and is_sure)
    if ours == "unstack" and kept:
        return None
    text = _applied(call, ours, [cx.text(argument) for argument in kept])
    return Rewrite(call.node, text, is_sure and not _keeps_axes(call))


def _along(
    call: TorchCall, ours: str, kept: list[t.Argument], axis: t.Argument | None
) -> Rewrite | None:
    """For a function that takes `over=`. `axis` is the one of `kept` that gives the position."""
    cx, node, is_sure = call.cx, call.node, True
    if call.name in torch.GIVE_POSITIONS and (axis or ours == "sort"):
        is_other = axis and axis.name is None and whole_number(axis.value) is None
        if axis and is_other and ours in ("max", "min"):
            return Rewrite(node, _applied(call, f"{ours}imum", [cx.text(axis)]), is_sure=False)
        node, ours, is_sure = _part_taken(cx, node, ours)
    naming, over = _over(call, ours, axis)
    others = [argument for argument in kept if argument is not axis]
    texts = [cx.text(argument) for argument in others]
    before = sum(argument.name is None for argument in others)
    if not over or (naming and ours == "concat") or (before and ours in _TAKE_ONLY_AXES):
        return None
    if ours in ("norm", "normalize") and before:
        if axis is None and len(call.shape) > 1 and "linalg.norm" in cx.text(call.node):
            # That is a norm of matrices.
            return None
        texts[0], before, is_sure = f"p={texts[0]}", 0, axis is not None
    texts.insert(before, f"over={over}")
    if ours == "concat" and isinstance(call.inner, t.List | t.Tuple):
        return Rewrite(node, f"concat({', '.join([*map(cx.text, call.inner.elements), *texts])})")
    text = _applied(call, ours, texts, naming)
    if _keeps_axes(call) and not is_broadcast_back(cx, node, len(call.shape)):
        stage = "" if naming else with_ones(call.shape, over)
        text, is_sure = f"{text} {stage}".rstrip(), is_sure and bool(stage)
    return Rewrite(node, text, is_sure)


def _keeps_axes(call: TorchCall) -> bool:
    return any(
        argument.name and argument.name.id in torch.KEEP_KEYWORDS
        for argument in call.arguments
        if call.cx.text(argument.value) != "False"
    )


def with_ones(shape: Shape, over: str) -> str:
    """The stage that puts a `1` in the place of each axis that `over` has reduced."""
    reduced = over.removeprefix("(").removesuffix(")").split(", ")
    spellings = [str(entry) for entry in shape]
    if len(set(spellings)) < len(spellings) or not set(reduced) <= set(spellings):
        return ""
    return f"to [{' '.join('1' if text in reduced else text for text in spellings)}]"


def _over(call: TorchCall, ours: str, axis: t.Argument | None) -> tuple[str, str]:
    """As `named_axes`, for the axis that is given, or else the one that PyTorch would take."""
    if axis and isinstance(axis.value, t.Name):
        return "", axis.value.id
    if axis:
        return named_axes(call.cx, call.shape, [whole_number(one) for one in listed(axis.value)])
    if ours == "attention":
        keys = _plain_tensor(call.cx, call.values[0]) if call.values else None
        naming, over = named_axes(call.cx, keys.shape if keys else (), [-2])
        return "", "" if naming else over
    if (default := torch.DEFAULT_AXES.get(ours)) is not None:
        return named_axes(call.cx, call.shape, [default])
    if len(call.shape) == 1 and str(call.shape[0]).isidentifier():
        return "", str(call.shape[0])
    return "", "all"


def _part_taken(cx: Context, node: t.Node, ours: str) -> tuple[t.Node, str, bool]:
    """Of PyTorch's values and positions. Here those are two functions, if there are positions."""
    match parent := parent_of(cx.item, node):
        case t.Attribute(name=t.Name(id="values")) | t.Subscript(indices=[t.Literal(value=0)]):
            return parent, ours, True
        case t.Attribute(name=t.Name(id="indices")) | t.Subscript(indices=[t.Literal(value=1)]):
            if cx.program.builtin(f"arg{ours}"):
                return parent, f"arg{ours}", True
    return node, ours, False


def named_axes(cx: Context, shape: Shape, numbers: list[int | None]) -> tuple[str, str]:
    """The `as` that those positions need before they have names, if any, and the names."""
    places = [at for number in numbers if (at := index_in(shape, number)) is not None]
    if not places or len(places) < len(numbers):
        return "", ""
    nameless = [
        at
        for at in places
        if str(shape[at]).isdigit() or sum(spelled_alike(shape[at], e) for e in shape) > 1
    ]
    texts = mends.with_new_names(cx, shape, nameless)
    over = ", ".join(texts[at] for at in places)
    stage = f"as [{' '.join(texts)}]" if nameless else ""
    return stage, over if len(places) == 1 else f"({over})"
