"""Habits from PyTorch, each answered with the ShapeScript spelling."""

from collections.abc import Callable

from shapescript_core.check.analysis import CallSite, Given, Symbol, Value
from shapescript_core.check.context import Context, Refusal
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Entry, has_group, show_shape

_PREFIXES = ("torch", "F", "nn", "math", "np", "self")
_MOVE = "move axes by name with `to`, as in `x to [b H t Dh]`; `as [b t H*Dh]` names the parts"
_NO_DEVICE = "tensors are made on the device of the call; `devices` says which are allowed"
_SIZE = "an axis's name is its size: with `x: [b D]`, write `b`"
_TRAIN = "`minimize(loss, opt)` clears the gradients, computes them and steps"
_ADVICE = {
    **dict.fromkeys(("view", "reshape", "permute", "movedim", "unflatten", "rearrange"), _MOVE),
    **dict.fromkeys(("unsqueeze", "squeeze"), "add or drop a `1` with `to`, as in `x to [b 1]`"),
    **dict.fromkeys(("expand", "repeat", "expand_as"), "`x to [n b D]` repeats along a new axis"),
    **dict.fromkeys(("shape", "size", "numel", "ndim", "dim"), _SIZE),
    **dict.fromkeys(("cuda", "cpu", "device"), _NO_DEVICE),
    **dict.fromkeys(("backward", "step", "zero_grad"), _TRAIN),
    **dict.fromkeys(("contiguous", "clone"), "leave it out: tensors are immutable"),
    **dict.fromkeys(("to", "type", "dtype", "type_as"), "convert with `to`, as in `x to f32`"),
    **dict.fromkeys(("eval", "train"), "`with eval(net):` runs a block in evaluation mode"),
    "masked_fill": "use `mask(logits, keep)` or `where(keep, x, value)`; `True` means keep",
    "einsum": "use `@`, or `dot(a, b, over=d)`, which pairs the other axes by name",
    "parameters": "pass the model itself, as in `adam(net)`",
    "append": "lists are immutable: write `xs += [x]`",
    "ModuleList": "a list of layers is a plain list: `layer blocks = [Block(D) for _ in range(L)]`",
    "Parameter": "declare it as a member: `param weight: [In Out] = randn(In, Out)`",
}
_RENAMED = {
    "cat": "concat",
    "Sequential": "Chain",
    "unbind": "unstack",
    "mm": "matmul",
    "bmm": "matmul",
    "clip": "clamp",
    "amax": "max",
    "amin": "min",
    "T": "transpose",
    "mT": "transpose",
    "t": "transpose",
    "mse_loss": "mse",
    "l1_loss": "l1",
    "huber_loss": "huber",
    "nll_loss": "nll",
    "binary_cross_entropy": "bce",
    "binary_cross_entropy_with_logits": "bce_with_logits",
    "scaled_dot_product_attention": "attention",
    "multinomial": "sample",
    "manual_seed": "seed",
    "scatter": "put",
    "Adam": "adam",
    "AdamW": "adamw",
    "SGD": "sgd",
    "ReLU": "relu",
    "GELU": "gelu",
    "SiLU": "silu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "Softmax": "softmax",
    "Flatten": "flatten",
    "MaxPool2d": "max_pool2d",
    "AvgPool2d": "avg_pool2d",
}
_CASTS = {"float": "float", "double": "f64", "half": "f16", "bfloat16": "bf16", "long": "i64"}
_KEYWORDS = {
    "keepdim": "leave it out: broadcasting finds axes by name, so `[b C] / [b]` works",
    "dtype": "convert afterwards with `to`, as in `zeros(n) to i64`",
    "device": _NO_DEVICE,
    "inplace": "leave it out: tensors are immutable",
    "batch_first": "leave it out, and name the sequence axis at the call, with `over=`",
}
_RENAMED_KEYWORDS = {"reduction": "reduce", "is_causal": "causal", "ignore_index": "ignore"}


def explain_name(cx: Context, diagnostic: Diagnostic, node: t.Name) -> bool:
    """Adds advice if the unknown name is one of PyTorch's."""
    if len(node.id) > 1 and node.id in _RENAMED:
        ours = _RENAMED[node.id]
        diagnostic.help(f"write `{ours}`").fix(f"Write `{ours}`", (cx.span(node), ours))
    elif node.id in _ADVICE and node.id not in ("size", "dim", "step", "train", "shape"):
        diagnostic.help(_ADVICE[node.id])
    else:
        return False
    diagnostic.code = "E0206"
    return True


def refuse_prefix(
    cx: Context,
    node: t.Attribute,
    call: t.Call | None,
    outer: Callable[[Context, str], Symbol | None],
) -> None:
    """`self.fc` and `torch.relu`."""
    root, last = node.value, node.name
    while isinstance(root, t.Attribute):
        root, last = root.value, last if _is_torch_package(root.name.id) else root.name
    if not isinstance(root, t.Name) or root.id not in _PREFIXES:
        return
    if root.id in cx.variables or root.id in cx.axes or outer(cx, root.id):
        return
    written = t.Node(root.start, last.end)
    ours = last.id if root.id == "self" else _RENAMED.get(last.id, last.id)
    message = f"`{cx.text(written)}` is PyTorch's spelling"
    if root.id == "self":
        message = "members are in scope without `self`"
    diagnostic = cx.diagnostic("E0206", message, written)
    if ours not in cx.variables and outer(cx, ours):
        is_plain_layer = ours != last.id and last.id[0].isupper() and call and not call.arguments
        replaced = call if call and is_plain_layer and ours != "Chain" else written
        diagnostic.help(f"write `{ours}`")
        diagnostic.fix(f"Write `{ours}`", (cx.span(replaced), ours), preferred=True)
    elif root.id != "self":
        diagnostic.help(_ADVICE.get(last.id, "Python code comes in through `extern fn`"))
    raise Refusal(diagnostic)


def _is_torch_package(name: str) -> bool:
    return name in ("nn", "functional", "linalg", "fft", "optim", "special")


def refuse_module_method(cx: Context, node: t.Attribute) -> None:
    if node.name.id in ("eval", "train", "parameters", "to", "cuda", "cpu"):
        advice = _NO_DEVICE if node.name.id == "to" else _ADVICE[node.name.id]
        raise cx.refusal("E0206", f"`.{node.name.id}` is PyTorch's spelling", node.name, advice)


def refuse_method(cx: Context, owner: Value, node: t.Attribute, call: t.Call | None) -> None:
    """`x.view(...)`, `x.T` and `x.relu()`."""
    name, whole, receiver = node.name.id, call or node, cx.text(node.value)
    arguments = call.arguments if call else []
    ours = _RENAMED.get(name, name)
    shape = owner.type.shape if isinstance(owner.type, ty.Tensor) else None
    rewritten = shape is not None and _rearranged(cx, name, shape, arguments)
    if rewritten:
        rewritten = f"({receiver} {rewritten})"
    elif shape is not None and name in _CASTS:
        rewritten = f"({receiver} to {_CASTS[name]})"
    elif name in ("contiguous", "clone", "cuda", "cpu"):
        rewritten = receiver
    elif shape is not None and name not in _ADVICE and (symbol := cx.program.builtin(ours)):
        texts = [_argument_text(cx, symbol, shape, argument) for argument in arguments]
        rewritten = f"{ours}({', '.join([receiver, *texts])})"
    elif name not in _ADVICE:
        return
    diagnostic = cx.diagnostic("E0206", f"`.{name}` is PyTorch's spelling", node.name)
    if rewritten:
        bare = rewritten[1:-1] if rewritten.startswith(f"({receiver} ") else rewritten
        diagnostic.help(f"write `{bare}`")
        diagnostic.fix(f"Write `{bare}`", (cx.span(whole), rewritten), preferred=True)
    raise Refusal(diagnostic.help(_ADVICE.get(name, "")))


def _argument_text(cx: Context, symbol: Symbol, shape: tuple[Entry, ...], given: t.Argument) -> str:
    assert isinstance(symbol.type, ty.Routine)
    takes_over = any(p.name == "over" for p in symbol.type.overloads[0].parameters[:2])
    is_position = given.name.id in ("dim", "axis") if given.name else takes_over
    entry = entry_at(shape, given.value) if is_position else None
    return cx.text(given) if entry is None else f"over={str(entry).removeprefix('..')}"


def _rearranged(
    cx: Context, name: str, shape: tuple[Entry, ...], arguments: list[t.Argument]
) -> str:
    """The `to` or `as` that does what a call to PyTorch's `name` would, where that is plain."""
    numbers = [n for argument in arguments if (n := _whole_number(argument.value)) is not None]
    texts = [cx.text(argument).replace(" ", "") for argument in arguments]
    order: list[object] = list(shape)
    if name in ("view", "reshape") and texts and "-1" not in texts:
        return f"to [{' '.join(texts)}]"
    if has_group(shape) or not numbers or len(numbers) < len(arguments):
        return ""
    if name == "unsqueeze" and -len(shape) - 1 <= numbers[0] <= len(shape):
        order.insert(numbers[0] % (len(shape) + 1), 1)
    elif not all(-len(shape) <= number < len(shape) for number in numbers):
        return ""
    elif name == "squeeze":
        del order[numbers[0]]
    elif name == "permute":
        order = [shape[number] for number in numbers]
    elif name == "transpose" and len(numbers) == 2 and len({*map(str, shape)}) == len(shape):
        order[numbers[0]], order[numbers[1]] = order[numbers[1]], order[numbers[0]]
    else:
        return ""
    return f"to [{' '.join(map(str, order))}]"


def _whole_number(expr: t.Node) -> int | None:
    sign = 1
    if isinstance(expr, t.Unary) and expr.op == "-":
        sign, expr = -1, expr.operand
    return sign * expr.value if isinstance(expr, t.Literal) and type(expr.value) is int else None


def entry_at(shape: tuple[Entry, ...], expr: t.Node) -> Entry | None:
    """The axis that PyTorch would mean by the position `expr`."""
    number = _whole_number(expr)
    if number is None or not -len(shape) <= number < len(shape):
        return None
    return (
        None if has_group(shape[number:] if number < 0 else shape[: number + 1]) else shape[number]
    )


def position_for_axis(cx: Context, given: Given, operand: ty.Type | None) -> Refusal:
    """`dim=1`, or `over=1`."""
    whole = t.Node((given.keyword or given.node).start, given.node.end)
    diagnostic = cx.diagnostic("E0206", "an axis is given by its name, with `over=`", whole)
    shape = operand.shape if isinstance(operand, ty.Tensor) else ()
    entry = entry_at(shape, given.node)
    if entry is not None or isinstance(given.node, t.Name):
        ours = f"over={cx.text(given.node) if entry is None else entry}"
        if ours[5:].isdigit():
            return Refusal(
                diagnostic.help(f"name the axes of `{show_shape(shape)}` first, with `as`")
            )
        diagnostic.help(f"write `{ours}`")
        diagnostic.fix(f"Write `{ours}`", (cx.span(whole), ours), preferred=True)
    return Refusal(diagnostic)


def refuse_keyword(cx: Context, site: CallSite, given: Given) -> None:
    """For a keyword that the callee does not have."""
    names = [parameter.name for parameter in site.signature.parameters]
    if given.keyword is None:
        return
    if given.name in ("dim", "axis", "dims") and "over" in names:
        first = site.given[0]
        if first is not given and first.value is None and isinstance(first.node, t.Expr):
            first.value = cx.infer(first.node)
        raise position_for_axis(cx, given, first.value and first.value.type)
    diagnostic = cx.diagnostic("E0206", f"`{given.name}=` is PyTorch's spelling", given.keyword)
    if (ours := _RENAMED_KEYWORDS.get(given.keyword.id)) in names:
        diagnostic.fix(f"Write `{ours}=`", (cx.span(given.keyword), ours), preferred=True)
        raise Refusal(diagnostic.help(f"write `{ours}=`"))
    if given.name in _KEYWORDS and site.signature.traits is not None:
        index = site.given.index(given)
        if index > site.piped and given.name != "dtype":
            removed = t.Node(site.given[index - 1].node.end, given.node.end)
            diagnostic.fix(f"Remove `{given.name}=`", (cx.span(removed), ""))
        raise Refusal(diagnostic.help(_KEYWORDS[given.name]))
