"""Arguments as PyTorch takes them, such as `dim=1`, each answered with the spelling here."""

from shapescript_core.check import mends
from shapescript_core.check import torch_names as torch
from shapescript_core.check.analysis import CallSite, Given
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.habits import offer, shape_in
from shapescript_core.check.torch_calls import (
    Rewrite,
    TorchCall,
    is_broadcast_back,
    is_needless,
    listed,
    named_axes,
    rewritten,
    with_ones,
)
from shapescript_core.check.torch_layout import whole_number
from shapescript_core.source import Span
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import show_shape


def position_for_axis(cx: Context, given: Given, operand: ty.Type | None) -> Refusal:
    """`dim=1`, or `over=1`."""
    site = cx.current_call
    holders = (
        one for one in (site.given[site.piped :] if site else ()) if _holds(one.node, given.node)
    )
    given = next(holders, given)
    whole = t.Node((given.keyword or given.node).start, given.node.end)
    diagnostic = cx.diagnostic("E0206", "an axis is given by its name, with `over=`", whole)
    shape = shape_in(operand)
    written = listed(given.node) if isinstance(given.node, t.Expr) else []
    stage, over = named_axes(cx, shape or (), [whole_number(one) for one in written])
    if written and all(isinstance(one, t.Name) for one in written):
        over = cx.text(given.node)
    edit = cx.span(whole), f"over={over}"
    if over and not stage:
        diagnostic.help(f"write `over={over}`").fix(f"Write `over={over}`", edit, preferred=True)
    elif over:
        diagnostic.help(f"name that axis first, with `{stage}`, and write `over={over}`")
        if site and isinstance(operand, ty.Tensor) and not _holds(site.given[0].node, whole):
            naming = mends.followed_by(cx, site.given[0].node, stage)
            diagnostic.fix(f"Write `{stage}` and `over={over}`", naming, edit, preferred=True)
    elif shape:
        diagnostic.note(f"the operand is `{show_shape(shape)}`")
        last, spellings = str(shape[-1]), list(map(str, shape))
        if (size := cx.text(given.node)).isdigit() and spellings.count(size) == 1:
            stage, over = named_axes(cx, shape, [spellings.index(size) - len(shape)])
        if over:
            diagnostic.help(
                f"name the axis of size {size}, with `{stage}`, and write `over={over}`"
            )
        elif last.isidentifier():
            diagnostic.help(f"name the axis that is meant, as in `over={last}`")
            diagnostic.fix(f"Write `over={last}`", (cx.span(whole), f"over={last}"))
    return Refusal(diagnostic)


def _holds(outer: t.Node, inner: t.Node) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def refuse_positions(cx: Context, site: CallSite) -> None:
    """For a built-in that is given more arguments than it takes: `transpose(x, 1, 2)`."""
    first, *others = site.given
    if site.signature.traits is None or site.name not in ("transpose", "flatten", "stack"):
        return
    if first.value is None and isinstance(first.node, t.Expr):
        first.value = cx.infer(first.node)
    if site.name == "stack" and first.value and isinstance(first.value.type, ty.List):
        advice = "the new axis comes first; move it with `to`, as in `stack(xs) to [b D 2]`"
        raise cx.refusal("E0206", "`stack` takes no position", others[0].node, advice)
    if first.value is None or not isinstance(first.value.type, ty.Tensor):
        return
    if site.name == "stack":
        diagnostic = cx.diagnostic("E0301", "`stack` takes one list", site.written)
        if not site.piped and not any(one.name for one in others):
            text = f"stack([{', '.join(cx.text(one.node) for one in site.given)}])"
            offer(cx, diagnostic, Rewrite(site.node, text))
        raise Refusal(diagnostic)
    diagnostic = cx.diagnostic("E0206", f"`{site.name}` takes no positions", site.written)
    rewrite = None
    if isinstance(site.written, t.Call):
        arguments = site.written.arguments[not site.piped :]
        shape = first.value.type.shape
        rewrite = rewritten(TorchCall(cx, site.name, site.node, first.node, shape, arguments))
    if rewrite:
        offer(cx, diagnostic, rewrite)
    raise Refusal(diagnostic.help("" if rewrite else torch.ADVICE["permute"]))


def refuse_keyword(cx: Context, site: CallSite, given: Given) -> None:
    """For a keyword that the callee does not have."""
    names = [parameter.name for parameter in site.signature.parameters]
    if given.keyword is None:
        return
    name = given.keyword.id
    if name in torch.AXIS_KEYWORDS and "over" in names:
        raise position_for_axis(cx, given, _operand(cx, site, given))
    diagnostic = cx.diagnostic("E0206", f"`{name}=` is PyTorch's spelling", given.keyword)
    if (ours := torch.RENAMED_KEYWORDS.get(name)) in names:
        diagnostic.fix(f"Write `{ours}=`", (cx.span(given.keyword), ours), preferred=True)
        raise Refusal(diagnostic.help(f"write `{ours}=`"))
    if site.signature.traits is None:
        return
    if name in (*torch.NEEDLESS_KEYWORDS, "dtype"):
        # Its value, such as `x.device`, is part of the same habit.
        given.value = cx.recover(Refusal(None), given.node)
    if name in torch.NEEDLESS_KEYWORDS:
        removal = cx.span(_with_comma(site, given)), ""
        is_sure = is_needless(name, cx.text(given.node))
        if name in torch.KEEP_KEYWORDS and cx.text(given.node) != "False":
            shape = shape_in(_operand(cx, site, given))
            is_sure = shape is not None and is_broadcast_back(cx, site.node, len(shape))
            over = next((cx.text(one.node) for one in site.given if one.name == "over"), "")
            if not is_sure and (stage := with_ones(shape or (), over)):
                edit = _staged_instead(cx, site, given, stage)
                diagnostic.fix(f"Keep the axis with `{stage}`", edit, preferred=True)
        diagnostic.fix(f"Remove `{name}=`", removal, preferred=is_sure)
        raise Refusal(diagnostic.help(torch.NEEDLESS_KEYWORDS[name]))
    if name == "dtype":
        written = cx.text(given.node).rpartition(".")[2]
        is_known = written in (*torch.DTYPES, *torch.DTYPES.values())
        stage = f"to {torch.DTYPES.get(written, written) if is_known else 'f32'}"
        if is_known and site.name in (*torch.TAKE_SIZES, "full", "arange", "eye", "tensor"):
            edit = _staged_instead(cx, site, given, stage)
            diagnostic.fix(f"Convert it with `{stage}`", edit, preferred=True)
        raise Refusal(diagnostic.help(f"convert afterwards, as in `{site.name}(...) {stage}`"))
    if name == "indexing" and site.name == "meshgrid":
        if cx.text(given.node)[1:-1] == "ij":
            diagnostic.fix(
                "Remove `indexing=`", (cx.span(_with_comma(site, given)), ""), preferred=True
            )
        raise Refusal(diagnostic.help('the axes are in the order of the operands, as with `"ij"`'))
    if name == "requires_grad":
        raise Refusal(diagnostic.help("a model's `param` is trained, and `grad` takes any tensor"))
    if name in torch.AXIS_KEYWORDS:
        advice = "move the axes of the operand or the result with `to`"
        raise Refusal(diagnostic.note(f"`{site.name}` takes no axis").help(advice))


def _operand(cx: Context, site: CallSite, keyword: Given) -> ty.Type | None:
    """The type of the first argument, unless that is the keyword."""
    first = site.given[0]
    if first is not keyword and first.value is None and isinstance(first.node, t.Expr):
        first.value = cx.infer(first.node)
    return first.value.type if first.value else None


def _staged_instead(cx: Context, site: CallSite, given: Given, stage: str) -> tuple[Span, str]:
    """The edit that takes an argument out of a call, and puts a stage after the call."""
    removed, text = _with_comma(site, given), cx.item.text
    rest = text[site.node.start : removed.start] + text[removed.end : site.node.end]
    return mends.replaced(cx, site.node, f"{rest} {stage}")


def _with_comma(site: CallSite, given: Given) -> t.Node:
    """An argument, and what parts it from a neighbour."""
    written = site.given[site.piped :]
    index = written.index(given)
    if index:
        return t.Node(written[index - 1].node.end, given.node.end)
    following = written[1].keyword or written[1].node if len(written) > 1 else None
    return t.Node(
        (given.keyword or given.node).start, following.start if following else given.node.end
    )
