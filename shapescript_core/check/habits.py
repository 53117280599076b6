"""Habits from PyTorch, each answered with the ShapeScript spelling."""

from collections.abc import Callable

from shapescript_core.check import mends
from shapescript_core.check import torch_names as torch
from shapescript_core.check.analysis import CallSite, Given, Symbol, Value
from shapescript_core.check.brackets import bare, parent_of
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.torch_calls import (
    Rewrite,
    TorchCall,
    is_needless,
    listed,
    named_axes,
    needs_shape,
    rewritten,
)
from shapescript_core.check.torch_layout import whole_number
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Shape, show_shape

Lookup = Callable[[Context, str], Symbol | None]
_TAKE_SIZES = ("zeros", "ones", "rand", "randn")
_LONGEST_SHOWN = 70


def _offer(cx: Context, diagnostic: Diagnostic, rewrite: Rewrite) -> None:
    node, text, is_sure = rewrite
    if not text:
        diagnostic.fix("Remove this line", mends.line_removed(cx, node), preferred=is_sure)
        return
    shown = " ".join(text.split())
    if len(shown) > _LONGEST_SHOWN:
        shown = f"{shown[: _LONGEST_SHOWN // 2]}...{shown[-_LONGEST_SHOWN // 2 :]}"
    diagnostic.help(f"write `{shown}`")
    diagnostic.fix(f"Write `{shown}`", mends.replaced(cx, node, text), preferred=is_sure)


def explain_name(cx: Context, diagnostic: Diagnostic, node: t.Name) -> bool:
    """Adds advice if the unknown name is one of PyTorch's."""
    if node.id in torch.EVERYDAY or not (node.id in torch.RENAMED or node.id in torch.ADVICE):
        return False
    if rewrite := _renamed(cx, node, node.id, _call_of(cx, node)):
        _offer(cx, diagnostic, rewrite)
    diagnostic.help(torch.ADVICE.get(node.id, ""))
    diagnostic.code, diagnostic.message = "E0206", f"`{node.id}` is PyTorch's spelling"
    return True


def _call_of(cx: Context, callee: t.Node) -> t.Call | None:
    parent = parent_of(cx.item, callee)
    return parent if isinstance(parent, t.Call) else None


def _prefixed(cx: Context, node: t.Attribute, outer: Lookup) -> tuple[t.Name, t.Name] | None:
    """The `torch` and the `relu` of `torch.nn.functional.relu`."""
    root, last = node.value, node.name
    while isinstance(root, t.Attribute):
        last = last if root.name.id in torch.PACKAGES else root.name
        root = root.value
    if not isinstance(root, t.Name) or root.id not in torch.PREFIXES:
        return None
    is_declared = root.id in cx.variables or root.id in cx.axes or outer(cx, root.id)
    return None if is_declared else (root, last)


def refuse_prefix(cx: Context, node: t.Attribute, call: t.Call | None, outer: Lookup) -> None:
    """`self.fc` and `torch.relu`."""
    found = _prefixed(cx, node, outer)
    if found is None:
        return
    root, last = found
    written = t.Node(root.start, last.end)
    if root.id == "self":
        raise _refuse_self(cx, written, last, outer)
    if last.id in torch.STAGES:
        call = _call_of(cx, node)
    call = call if last is node.name else None
    diagnostic = cx.diagnostic("E0206", f"`{cx.text(written)}` is PyTorch's spelling", written)
    if call and call.arguments and last.id not in torch.STAGES and needs_shape(cx, last.id):
        rewrite = _with_operand(cx, last.id, call, outer)
    else:
        rewrite = _renamed(cx, written, last.id, call)
    ours = torch.RENAMED.get(last.id, last.id)
    meant = outer(cx, ours)
    if ours in cx.variables or (meant and not meant.is_builtin):
        diagnostic.help(
            f"`{ours}` is yours here; `from shapescript import {ours} as ...` reaches it"
        )
    elif rewrite:
        _offer(cx, diagnostic, rewrite)
    elif last.id in torch.ADVICE:
        diagnostic.help(torch.ADVICE[last.id])
    elif meant:
        diagnostic.help(f"write `{ours}`, and name axes rather than counting them")
    else:
        diagnostic.help("it is not built in; Python code comes in through `extern fn`")
    raise Refusal(diagnostic)


def _refuse_self(cx: Context, written: t.Node, name: t.Name, outer: Lookup) -> Refusal:
    diagnostic = cx.diagnostic("E0206", "members are in scope without `self`", written)
    member = outer(cx, name.id)
    if name.id not in cx.variables and ((member and member.model) or name.id == "training"):
        _offer(cx, diagnostic, Rewrite(written, cx.text(name)))
    elif cx.item.parent is None:
        diagnostic.help("this is no method; take what it needs as parameters")
    elif not (member and member.model):
        advice = f"declare it in the model, as in `layer {name.id} = ...` or `param {name.id}: ...`"
        diagnostic.note(f"this model has no member `{name.id}`").help(advice)
    return Refusal(diagnostic)


def _with_operand(cx: Context, name: str, call: t.Call, outer: Lookup) -> Rewrite | None:
    """A habit in the operand hides its shape, so that one is reported first."""
    operand, *arguments = call.arguments
    inner = [node for node in t.walk(operand) if isinstance(node, t.Attribute)]
    if prefixed := [node for node in inner if _prefixed(cx, node, outer)]:
        call_inside = _call_of(cx, prefixed[-1])
        is_stage = call_inside and isinstance(parent_of(cx.item, call_inside), t.Pipe)
        refuse_prefix(cx, prefixed[-1], None if is_stage else call_inside, outer)
    is_list = isinstance(operand.value, t.List | t.Paren) and name in (
        "cat",
        "concatenate",
        "concat",
    )
    first = listed(operand.value)[:1] if is_list else []
    with cx.unrecorded() as diagnostics:
        shape = _shape_in(cx.infer(first[0] if first else operand.value).type)
    if habit := next((one for one in diagnostics if one.code == "E0206"), None):
        raise Refusal(habit)
    if shape is None or operand.name:
        return None
    return rewritten(TorchCall(cx, name, call, operand.value, shape, arguments))


def _shape_in(type_: ty.Type | None) -> Shape | None:
    tensor = ty.first_tensor(type_)
    return tensor.shape if tensor else None


def _renamed(cx: Context, written: t.Node, name: str, call: t.Call | None) -> Rewrite | None:
    """For what needs no more than another name, or none."""
    ours, arguments = torch.RENAMED.get(name, name), call.arguments if call else []
    if call and name in ("ModuleList", "Parameter") and len(arguments) == 1:
        return Rewrite(call, bare(cx.item, arguments[0].value))
    if name in torch.DTYPES and not call:
        return Rewrite(written, torch.DTYPES[name])
    if name in torch.ADVICE or not cx.program.builtin(ours):
        return None
    if call and name in torch.STAGES:
        kept = [cx.text(a) for a in arguments if not (a.name and a.name.id == "inplace")]
        stage = f"{ours}({', '.join(kept)})" if kept else ours
        is_member = isinstance(parent_of(cx.item, call), t.Definition)
        return Rewrite(call, f"Chain({stage})" if is_member else stage)
    if call and name in _TAKE_SIZES and arguments and len(listed(arguments[0].value)) > 1:
        texts = map(cx.text, (*listed(arguments[0].value), *arguments[1:]))
        return Rewrite(call, f"{ours}({', '.join(texts)})")
    return Rewrite(written, ours, name not in torch.DIFFERENT)


def refuse_infinity(cx: Context, site: CallSite) -> None:
    """`float("inf")`."""
    written = site.given[0].node if site.given else None
    if isinstance(written, t.Literal) and written.value in ("inf", "-inf"):
        diagnostic = cx.diagnostic("E0206", "`inf` is built in", site.node)
        _offer(cx, diagnostic, Rewrite(site.node, str(written.value)))
        raise Refusal(diagnostic)


def refuse_module_method(cx: Context, node: t.Attribute) -> None:
    name = node.name.id
    if name not in (
        "eval",
        "train",
        "parameters",
        "cuda",
        "cpu",
        "zero_grad",
    ) and not name.endswith("state_dict"):
        return
    diagnostic = cx.diagnostic("E0206", f"`.{name}` is PyTorch's spelling", node.name)
    if name in ("parameters", "cuda", "cpu") and (call := _call_of(cx, node)):
        _offer(cx, diagnostic, Rewrite(call, bare(cx.item, node.value)))
    raise Refusal(diagnostic.help(torch.ADVICE.get(name, "")))


def refuse_method(cx: Context, owner: Value, node: t.Attribute, call: t.Call | None) -> None:
    """`x.view(...)`, `x.T` and `x.relu()`."""
    written = node.name.id
    is_in_place = written.endswith("_") and written not in torch.ADVICE
    name, rewrite = written.removesuffix("_") if is_in_place else written, None
    arguments = call.arguments if call else []
    if isinstance(owner.type, ty.Tensor) and (call or name in ("T", "mT", "shape", "data")):
        shape = owner.type.shape
        rewrite = rewritten(TorchCall(cx, name, call or node, node.value, shape, arguments))
    is_builtin = isinstance(owner.type, ty.Tensor) and cx.program.builtin(name)
    if not (rewrite or is_builtin or is_in_place or name in torch.ADVICE):
        return
    diagnostic = cx.diagnostic("E0206", f"`.{written}` is PyTorch's spelling", node.name)
    if rewrite:
        _offer(cx, diagnostic, rewrite._replace(is_sure=rewrite.is_sure and not is_in_place))
    elif is_builtin and name not in torch.ADVICE:
        advice = f"call it as `{name}(x, ...)` or `x |> {name}`, and name axes rather than counting"
        diagnostic.help(torch.ADVICE["permute"] if name in ("transpose", "flatten") else advice)
    is_shown = rewrite and name not in ("shape", "size", "numel")
    if is_in_place:
        diagnostic.help("nothing changes in place: assign the result")
    if name == "append" and call and len(arguments) == 1 and isinstance(node.value, t.Name):
        added = f"{cx.text(node.value)} += [{cx.text(arguments[0])}]"
        diagnostic.fix(f"Write `{added}`", (cx.span(call), added), preferred=True)
    raise Refusal(diagnostic.help("" if is_shown else torch.ADVICE.get(name, "")))


def position_for_axis(cx: Context, given: Given, operand: ty.Type | None) -> Refusal:
    """`dim=1`, or `over=1`."""
    site = cx.current_call
    holders = (
        one for one in (site.given[site.piped :] if site else ()) if _holds(one.node, given.node)
    )
    given = next(holders, given)
    whole = t.Node((given.keyword or given.node).start, given.node.end)
    diagnostic = cx.diagnostic("E0206", "an axis is given by its name, with `over=`", whole)
    shape = _shape_in(operand)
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
        last = str(shape[-1])
        if last.isidentifier():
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
    if first.value is None or not isinstance(first.value.type, ty.Tensor):
        return
    if site.name == "stack":
        diagnostic = cx.diagnostic("E0301", "`stack` takes one list", site.written)
        if not site.piped and not any(one.name for one in others):
            text = f"stack([{', '.join(cx.text(one.node) for one in site.given)}])"
            _offer(cx, diagnostic, Rewrite(site.node, text))
        raise Refusal(diagnostic)
    diagnostic = cx.diagnostic("E0206", f"`{site.name}` takes no positions", site.written)
    rewrite = None
    if isinstance(site.written, t.Call):
        arguments = site.written.arguments[not site.piped :]
        shape = first.value.type.shape
        rewrite = rewritten(TorchCall(cx, site.name, site.node, first.node, shape, arguments))
    if rewrite:
        _offer(cx, diagnostic, rewrite)
    raise Refusal(diagnostic.help("" if rewrite else torch.ADVICE["permute"]))


def refuse_keyword(cx: Context, site: CallSite, given: Given) -> None:
    """For a keyword that the callee does not have."""
    names = [parameter.name for parameter in site.signature.parameters]
    if given.keyword is None:
        return
    name = given.keyword.id
    if name in torch.AXIS_KEYWORDS and "over" in names:
        first = site.given[0]
        if first is not given and first.value is None and isinstance(first.node, t.Expr):
            first.value = cx.infer(first.node)
        raise position_for_axis(cx, given, first.value.type if first.value else None)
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
        diagnostic.fix(f"Remove `{name}=`", removal, preferred=is_sure)
        raise Refusal(diagnostic.help(torch.NEEDLESS_KEYWORDS[name]))
    if name == "dtype":
        written = cx.text(given.node).rpartition(".")[2]
        is_known = written in (*torch.DTYPES, *torch.DTYPES.values())
        stage = f"to {torch.DTYPES.get(written, written) if is_known else 'f32'}"
        if is_known and site.name in (*_TAKE_SIZES, "full", "arange", "eye", "tensor"):
            removed, text = _with_comma(site, given), cx.item.text
            rest = text[site.node.start : removed.start] + text[removed.end : site.node.end]
            edit = mends.replaced(cx, site.node, f"{rest} {stage}")
            diagnostic.fix(f"Convert it with `{stage}`", edit, preferred=True)
        raise Refusal(diagnostic.help(f"convert afterwards, as in `{site.name}(...) {stage}`"))
    if name == "requires_grad":
        raise Refusal(diagnostic.help("a model's `param` is trained, and `grad` takes any tensor"))
    if name in torch.AXIS_KEYWORDS:
        advice = "move the axes of the operand or the result with `to`"
        raise Refusal(diagnostic.note(f"`{site.name}` takes no axis").help(advice))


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
