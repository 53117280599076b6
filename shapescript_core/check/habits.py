"""Names and methods from PyTorch, each answered with the ShapeScript spelling."""

from collections.abc import Callable

from shapescript_core.check import mends
from shapescript_core.check import torch_names as torch
from shapescript_core.check.analysis import CallSite, Symbol, Value
from shapescript_core.check.brackets import bare, parent_of
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.torch_calls import (
    Rewrite,
    TorchCall,
    listed,
    needs_shape,
    rewritten,
)
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Shape

Lookup = Callable[[Context, str], Symbol | None]
_LONGEST_SHOWN = 70


def offer(cx: Context, diagnostic: Diagnostic, rewrite: Rewrite) -> None:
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
        offer(cx, diagnostic, rewrite)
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
        offer(cx, diagnostic, rewrite)
    elif last.id in torch.ADVICE:
        diagnostic.help(torch.ADVICE[last.id])
    elif last.id in torch.OPERATORS:
        diagnostic.help(f"use the operator `{torch.OPERATORS[last.id]}`")
    elif last.id == "bool":
        diagnostic.help(
            "a tensor of booleans is a `Mask`, which a comparison such as `x != 0` makes"
        )
    elif meant:
        diagnostic.help(f"write `{ours}`, and name axes rather than counting them")
    else:
        diagnostic.help("it is not built in; Python code comes in through `extern fn`")
    raise Refusal(diagnostic)


def _refuse_self(cx: Context, written: t.Node, name: t.Name, outer: Lookup) -> Refusal:
    diagnostic = cx.diagnostic("E0206", "members are in scope without `self`", written)
    member = outer(cx, name.id)
    if name.id not in cx.variables and ((member and member.model) or name.id == "training"):
        offer(cx, diagnostic, Rewrite(written, cx.text(name)))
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
        shape = shape_in(cx.infer(first[0] if first else operand.value).type)
    if habit := next((one for one in diagnostics if one.code == "E0206"), None):
        raise Refusal(habit)
    if shape is None or operand.name:
        return None
    return rewritten(TorchCall(cx, name, call, operand.value, shape, arguments))


def shape_in(type_: ty.Type | None) -> Shape | None:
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
    if call and name in torch.TAKE_SIZES and arguments and len(listed(arguments[0].value)) > 1:
        texts = map(cx.text, (*listed(arguments[0].value), *arguments[1:]))
        return Rewrite(call, f"{ours}({', '.join(texts)})")
    return Rewrite(written, ours, name not in torch.DIFFERENT)


def refuse_infinity(cx: Context, site: CallSite) -> None:
    """`float("inf")`."""
    written = site.given[0].node if site.given else None
    if isinstance(written, t.Literal) and written.value in ("inf", "-inf"):
        diagnostic = cx.diagnostic("E0206", "`inf` is built in", site.node)
        offer(cx, diagnostic, Rewrite(site.node, str(written.value)))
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
        offer(cx, diagnostic, Rewrite(call, bare(cx.item, node.value)))
    raise Refusal(diagnostic.help(torch.ADVICE.get(name, "")))


def refuse_method(cx: Context, owner: Value, node: t.Attribute, call: t.Call | None) -> None:
    """`x.view(...)`, `x.T` and `x.relu()`."""
    written = node.name.id
    is_in_place = written.endswith("_") and written not in torch.ADVICE
    name, rewrite = written.removesuffix("_") if is_in_place else written, None
    arguments = call.arguments if call else []
    if isinstance(owner.type, ty.Tensor) and name in torch.OTHER_METHODS:
        message = f"`.{written}` is PyTorch's spelling"
        raise cx.refusal("E0206", message, node.name, torch.OTHER_METHODS[name])
    if isinstance(owner.type, ty.Tensor) and (call or name in ("T", "mT", "shape", "data")):
        shape = owner.type.shape
        rewrite = rewritten(TorchCall(cx, name, call or node, node.value, shape, arguments))
    is_builtin = isinstance(owner.type, ty.Tensor) and cx.program.builtin(name)
    if not (rewrite or is_builtin or is_in_place or name in torch.ADVICE):
        return
    diagnostic = cx.diagnostic("E0206", f"`.{written}` is PyTorch's spelling", node.name)
    if rewrite:
        offer(cx, diagnostic, rewrite._replace(is_sure=rewrite.is_sure and not is_in_place))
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
