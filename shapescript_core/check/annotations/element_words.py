"""Reads what a tensor type says after its shape: a dtype, and a kind."""

from collections.abc import Callable

from shapescript_core.check.analysis import PLACEHOLDER
from shapescript_core.check.context import CheckError, Context
from shapescript_core.check.errors.suggestions import closest, suggest
from shapescript_core.pytorch.names import NO_DEVICE
from shapescript_core.records import record
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Shape, find, show_shape
from shapescript_core.types.kinds import (
    DTYPE_CLASSES,
    DTYPES,
    FLOATS,
    MEANINGS,
    Kind,
)

# Reads the axis of a kind. The flag says whether it may be a new name.
AxisReader = Callable[[t.Expr, bool], Axis]
_TORCH_WORDS = {
    "float32": "f32",
    "float64": "f64",
    "float16": "f16",
    "bfloat16": "bf16",
    "int64": "i64",
    "long": "i64",
    "int": "i64",
    "int32": "i32",
    "uint8": "u8",
    "bool": "Mask",
}


@record
class Element:
    """What a tensor type says after its shape. Either part may be left out."""

    dtype: str | None = None
    kind: Kind | None = None


def read_element(cx: Context, words: list[t.Word], shape: Shape, read_axis: AxisReader) -> Element:
    element = Element()
    for word in words:
        name = word.name
        if name.id == PLACEHOLDER:
            raise cx.at_cursor("word", ty.Tensor(shape))
        is_dtype = name.id in DTYPES or (cx.program.is_library and name.id in DTYPE_CLASSES)
        if not is_dtype and name.id not in MEANINGS:
            diagnostic = cx.diagnostic("E0308", f"`{name.id}` is not a dtype or a kind", name)
            diagnostic.help(NO_DEVICE * (name.id in ("cuda", "cpu", "device")))
            meant = _TORCH_WORDS.get(name.id) or closest(name.id, [*DTYPES, *MEANINGS])
            raise CheckError(suggest(diagnostic, cx.span(name), meant))
        cx.analysis.words.append(name)
        if element.kind or element.dtype == "bool" or (is_dtype and element.dtype):
            raise cx.error("E0308", "a shape takes one dtype and then one kind", word)
        takes_axis = name.id in ("Logit", "Prob", "LogProb", "Index")
        if word.axis and not takes_axis:
            raise cx.error("E0308", f"`{name.id}` takes no axis", word)
        if is_dtype:
            element.dtype = name.id
        else:
            _add_kind(cx, word, shape, element, read_axis)
    return element


def _add_kind(
    cx: Context, word: t.Word, shape: Shape, element: Element, read_axis: AxisReader
) -> None:
    name = word.name.id
    own = {"Mask": "bool", "Index": "i64"}.get(name)
    allowed = {own} if own else {*FLOATS, *DTYPE_CLASSES}
    if name in ("NonNeg", "Positive"):
        allowed = {*allowed, "u8", "i32", "i64"}
    if element.dtype and element.dtype not in allowed:
        raise cx.error("E0308", f"`{name}` cannot be `{element.dtype}`", word)
    element.dtype = own or element.dtype
    if word.axis is None and name in ("Index", "LogProb"):
        example = "Index[C]" if name == "Index" else "LogProb over C"
        raise cx.error("E0308", f"`{name}` needs its axis", word, f"write `{example}`")
    if word.axis is None:
        element.kind = None if name == "Mask" else Kind(name)
    elif name == "Index":
        element.kind = Kind(name, index=read_axis(word.axis, True))
    else:
        element.kind = Kind(name, _position(cx, word.axis, shape, read_axis))


def _position(cx: Context, node: t.Expr, shape: Shape, read_axis: AxisReader) -> int:
    if isinstance(node, t.Name) and node.id == PLACEHOLDER:
        raise cx.at_cursor("over", ty.Tensor(shape))
    axis = read_axis(node, False)
    found = find(axis, shape, cx.facts)
    if not found:
        raise cx.error("E0402", f"`{show_shape(shape)}` has no axis `{axis}`", node)
    if len(found) > 1:
        message = f"`{show_shape(shape)}` has more than one axis `{axis}`"
        raise cx.error("E0403", message, node, "give them different names")
    return found[0]
