"""Edits that mend diagnostics. Those that are not preferred are guesses, to be tried out."""

import re

from shapescript_core.check.analysis import CallSite, Value
from shapescript_core.check.context import Context
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.sizes import Condition, Var
from shapescript_core.source import Span
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Shape, matches, show_shape, spelled_alike

_OPENS = re.compile(r"(?:[(,\[]|(?<![=!<>])=|\breturn)\s*\Z")
_CLOSES = re.compile(r"[ \t]*(?:[,)\]#\n]|\|>|to\b|as\b|\Z)")


def followed_by(cx: Context, node: t.Node, stage: str) -> tuple[Span, str]:
    """The edit that puts `to ...`, `as ...` or `|> ...` after an expression."""
    text = cx.item.text
    before = text[max(node.start - 80, 0) : node.start]
    if _OPENS.search(before) and _CLOSES.match(text, node.end):
        return Span(cx.item, node.end, node.end), f" {stage}"
    return cx.span(node), f"({cx.text(node)} {stage})"


def add_stage(cx: Context, diagnostic: Diagnostic, node: t.Node, stage: str) -> Diagnostic:
    return diagnostic.fix(f"Add `{stage}`", followed_by(cx, node, stage))


def same_shape(cx: Context, a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(matches(x, y, cx.facts) for x, y in zip(a, b, strict=True))


def offer_reshaping(cx: Context, diagnostic: Diagnostic, value: Value, wanted: Shape) -> None:
    """For a tensor that should have the shape `wanted`."""
    assert isinstance(value.type, ty.Tensor)
    found = value.type.shape
    if _offer_other_axis(cx, diagnostic, value, wanted):
        return
    if len(found) > 1 and same_shape(cx, (*found[:-2], found[-1], found[-2]), wanted):
        offer_transpose(cx, diagnostic, value)
    elif _spellings(found) == _spellings(wanted):
        add_stage(cx, diagnostic, value.node, f"to {show_shape(wanted)}")
    elif len(found) == len(wanted) and all(
        a is b or (isinstance(a, Axis) and isinstance(b, Axis) and cx.facts.equal(a.size, b.size))
        for a, b in zip(found, wanted, strict=True)
    ):
        add_stage(cx, diagnostic, value.node, f"as {show_shape(wanted)}")


def _spellings(shape: Shape) -> list[str]:
    parts = [p for e in shape for p in (e.factors if isinstance(e, Axis) and e.factors else (e,))]
    return sorted(text for text in map(str, parts) if text != "1")


def offer_transpose(cx: Context, diagnostic: Diagnostic, value: Value) -> None:
    text = cx.text(value.node)
    shown = f"`{text}`" if len(text) < 30 and "\n" not in text else "this operand"
    diagnostic.fix(f"Transpose {shown}", (cx.span(value.node), f"transpose({text})"))


def _offer_other_axis(cx: Context, diagnostic: Diagnostic, value: Value, wanted: Shape) -> bool:
    """For a reduction that left the wrong axes."""
    site = value.call
    if site is None or "over" not in site.arguments or not site.given[0].value:
        return False
    operand = site.given[0].value.type
    shape = operand.shape if isinstance(operand, ty.Tensor) else ()
    others = [
        entry
        for at, entry in enumerate(shape)
        if same_shape(cx, shape[:at] + shape[at + 1 :], wanted)
        and sum(spelled_alike(entry, other) for other in shape) == 1
        and not str(entry).isdigit()
    ]
    for entry in others:
        name = str(entry).removeprefix("..")
        edit = cx.span(site.arguments["over"].node), name
        diagnostic.fix(f"Use `over={name}`", edit, preferred=len(others) == 1)
    return bool(others)


def operand_text(cx: Context, site: CallSite) -> str:
    """The first argument of a call, fit to stand where the call does."""
    node = site.given[0].node
    is_tight = isinstance(node, t.Name | t.Call | t.Paren | t.Subscript | t.Attribute)
    return cx.text(node) if is_tight or site.piped else f"({cx.text(node)})"


def offer_logits(cx: Context, diagnostic: Diagnostic, value: Value) -> None:
    """For the result of `softmax` or `sigmoid`, where its operand was wanted."""
    site = value.call
    if not site or site.signature.traits is None or site.name not in ("softmax", "sigmoid"):
        return
    edit = cx.span(site.node), operand_text(cx, site)
    name = t.unwrapped(value.node) if isinstance(value.node, t.Expr) else None
    if isinstance(name, t.Name) and _mentions(cx, name.id) > 2:
        operand = cx.text(site.given[0].node)
        between = cx.item.text[site.node.end : name.start]
        words = "|".join(map(re.escape, re.findall(r"\w+", operand)))
        if name.id in re.findall(r"\w+", operand) or re.search(rf"\b({words}) *\S?= ", between):
            return
        edit = cx.span(name), operand if operand.isidentifier() else f"({operand})"
    diagnostic.fix("Pass the logits", edit, preferred=True)


def _mentions(cx: Context, name: str) -> int:
    root = cx.item.parsed.node
    return sum(isinstance(n, t.Name) and n.id == name for n in t.walk(root)) if root else 0


def offer_where(cx: Context, diagnostic: Diagnostic, condition: Condition) -> None:
    """For a fact about sizes that cannot be proved."""
    if cx.facts.decide(condition) is False:
        return
    unknown: set[Var] = {*condition.left.expanded.variables, *condition.right.expanded.variables}
    for item in filter(None, (cx.item.parent, cx.item)):
        node = item.parsed.node
        if not isinstance(node, t.Callable):
            continue
        spans = [var.origin for var in unknown]
        holders = (item, item.parent)
        if all(span and span.anchor in holders for span in spans) and not any(
            span and span.anchor is item and span.start >= item.offset + node.header_end
            for span in spans
        ):
            end = (
                node.where[-1] if node.where else node.result or t.Node(0, node.parameters_end)
            ).end
            added = f", {condition}" if node.where else f" where {condition}"
            diagnostic.help(f"require it of callers, with `where {condition}`")
            diagnostic.fix(f"Add `where {condition}`", (Span(item, end, end), added))
            return
    diagnostic.help(f"check it at run time first, with `assert {condition}`")


def offer_result_type(cx: Context, diagnostic: Diagnostic, text: str) -> None:
    node = cx.item.parsed.node
    if not isinstance(node, t.Callable):
        return
    if node.result:
        diagnostic.fix(f"Change the result type to `{text}`", (cx.span(node.result), text))
    else:
        end = Span(cx.item, node.parameters_end, node.parameters_end)
        diagnostic.fix(f"Add the result type `{text}`", (end, f" -> {text}"))


def offer_names(cx: Context, diagnostic: Diagnostic, value: Value, alike: list[int]) -> None:
    """For a tensor with several axes of one spelling."""
    assert isinstance(value.type, ty.Tensor)
    texts = [str(entry) for entry in value.type.shape]
    stem = texts[alike[0]] if texts[alike[0]].isidentifier() else "n"
    free = (name for number in range(1, 100) if (name := f"{stem}{number}") not in cx.axes)
    for at in alike[:-1]:
        texts[at] = next(free)
    stage = f"as [{' '.join(texts)}]"
    diagnostic.help(f"give them different names first, with `{stage}`")
    diagnostic.fix(f"Name the axes: `{stage}`", followed_by(cx, value.node, stage))
