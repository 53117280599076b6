"""Writes a call of PyTorch's as a call of a built-in, by its form in the table."""

from collections.abc import Callable, Sequence

from shapescript_core.check.brackets import ATOM, bracketed, is_same_stretch, parent_of
from shapescript_core.check.context import Context
from shapescript_core.check.errors import fixes
from shapescript_core.check.errors.fixes import Rewrite
from shapescript_core.check.migration.torch_call import (
    NoRewrite,
    TorchCall,
    listed,
    normal_text,
    require,
)
from shapescript_core.check.migration.torch_layout import index_in, whole_number
from shapescript_core.pytorch.forms import ALIKE
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Shape, has_group, spelled_alike
from shapescript_core.types.broadcast import NoBroadcast, broadcast


def function_call(call: TorchCall) -> Rewrite:
    """With the part of its result that is read, and the axes that `keepdim` keeps."""
    form, function = call.form, call.form.function(call.name)
    fields, apart = form.fields.split(), form.apart.replace("$", call.name).split()
    node, field = _field_read(call, fields)
    if not apart:
        text = _written(call, function, node, field)
        return Rewrite(node, text)
    if field is not None:
        require(field < len(apart))
        return Rewrite(node, _written(call, apart[field], node))
    return _unpacked(call, len(fields), lambda at: _written(call, apart[at], node), len(apart))


def _field_read(call: TorchCall, fields: list[str]) -> tuple[t.Node, int | None]:
    """`result.values` or `result[0]`, and which field that is. Else the call alone."""
    node, parent = _with_brackets(call.cx, call.node)
    match parent:
        case t.Attribute(name=t.Name(id=name)) if name in fields:
            return parent, fields.index(name)
        case t.Subscript(indices=[index]) if is_same_stretch(parent.value, node):
            if (at := whole_number(index)) is not None and -len(fields) <= at < len(fields):
                return parent, at % len(fields)
    return call.node, None


def _with_brackets(cx: Context, node: t.Node) -> tuple[t.Node, t.Node | None]:
    """The expression with the brackets around it, and what holds that."""
    while isinstance(parent := parent_of(cx.item, node), t.Paren):
        node = parent
    return node, parent


def _unpacked(call: TorchCall, count: int, write: Callable[[int], str], known: int) -> Rewrite:
    """`values, indices = ...`, where only the first `known` fields have a function here."""
    _, statement = _with_brackets(call.cx, call.node)
    require(isinstance(statement, t.Assign) and len(statement.targets) == 1)
    assert isinstance(statement, t.Assign)
    targets = [call.cx.text(target) for target in listed(statement.targets[0])]
    wanted = [at for at, target in enumerate(targets) if target != "_"]
    require(len(targets) == count and wanted and wanted[-1] < known)
    require(len(wanted) == 1 or not any(map(call.has_effects, call.arguments)))
    names, values = (", ".join(map(text_of, wanted)) for text_of in (targets.__getitem__, write))
    return Rewrite(statement, f"{names} = {values}")


def _written(call: TorchCall, function: str, node: t.Node, field: int | None = None) -> str:
    """The text for `node`, which is the call, or the `field` of a tuple that it gives."""
    source = dict(call.form.arguments).get("over")
    places = positions(call, source, call.shape) if source else None
    naming, over, spellings = ("", "", []) if places is None else _over(call, source or "", places)
    text = call_text(call, function, over, naming)
    text = text if field is None else f"{bracketed(text, ATOM)}[{field}]"
    keeps = call.take("keepdim")
    if keeps is None:
        return text
    require(normal_text(call.cx, keeps) == "True" and places is not None)
    require(field is not None or call.form.apart or not call.form.fields)
    assert places is not None
    if not naming and _is_broadcast_back(call, node, places):
        return text
    require(not has_group(call.shape[at] for at in places))
    return f"{text} to [{' '.join('1' if at in places else s for at, s in enumerate(spellings))}]"


def call_text(call: TorchCall, function: str, over: str = "", naming: str = "") -> str:
    pairs = arguments_of(call, function)
    call.require_order([node for _, node in pairs if node])
    texts = [
        f"over={over}" if node is None else f"{keyword}={call.cx.text(node)}".removeprefix("=")
        for keyword, node in pairs
    ]
    if pairs and pairs[0] == ("", call.operand):
        return call.applied(function, texts[1:], naming)
    return f"{call.builtin(function)}({', '.join(texts)})"


def arguments_of(call: TorchCall, function: str) -> list[tuple[str, t.Node | None]]:
    """Each with its keyword, which may be empty. That of `over=` has no node."""
    if call.form.parameters != ALIKE:
        pairs = [
            (keyword, None if keyword == "over" else call.take(source))
            for keyword, source in call.form.arguments
        ]
        return [(keyword, node) for keyword, node in pairs if node or keyword == "over"]
    symbol = call.cx.program.builtin(function)
    overloads = symbol.type.overloads if symbol and isinstance(symbol.type, ty.OverloadSet) else ()
    taken = {p.name for one in overloads for p in one.parameters if not p.variadic}
    call.used |= taken & call.named.keys()
    return [*(("", node) for node in call.rest), *call.named.items()]


def positions(call: TorchCall, source: str, shape: Shape) -> list[int]:
    """Where the axes stand that the table's `over=source` means, in the order given."""
    parameter, _, whole = source.partition("|")
    given = call.take(parameter) or call.take("over")
    nodes = listed(given) if given else call.rest
    if not (given or nodes) or (given and whole and normal_text(call.cx, given) == "all"):
        default = "None" if given else call.form.defaults.get(parameter, parameter)
        require(default == "None" or default.lstrip("-").isdigit())
        if default == "None":
            require(whole or (len(shape) == 1 and not has_group(shape)))
            return list(range(len(shape)))
        found = [index_in(shape, int(default))]
    else:
        found = [_position(call.cx, shape, one) for one in nodes]
    places = [at for at in found if at is not None]
    require(places and len(set(places)) == len(found))
    return places


def _position(cx: Context, shape: Shape, node: t.Node) -> int | None:
    """Code that is half ported may name the axis already."""
    spellings = [str(entry).removeprefix("..") for entry in shape]
    if isinstance(node, t.Name) and spellings.count(node.id) == 1:
        return spellings.index(node.id)
    return index_in(shape, whole_number(node))


def _over(call: TorchCall, source: str, places: list[int]) -> tuple[str, str, list[str]]:
    """As `named_axes`, which `over=all` saves."""
    shape = call.shape
    is_vector = len(shape) == 1 and str(shape[0]).isidentifier()
    is_whole = source.endswith("|all") and not call.named.keys() & {"dim"}
    if is_whole and len(places) == len(shape) and not is_vector:
        return "", call.builtin("all"), [str(entry) for entry in shape]
    return named_axes(call.cx, shape, places)


def named_axes(cx: Context, shape: Shape, places: Sequence[int]) -> tuple[str, str, list[str]]:
    """The `as` that those axes need before they have names, if any, their names, and all names."""

    def is_nameless(at: int) -> bool:
        alike = (spelled_alike(shape[at], one) or str(shape[at]) == str(one) for one in shape)
        return str(shape[at]).isdigit() or sum(alike) > 1

    nameless = list(filter(is_nameless, places))
    texts = fixes.with_new_names(cx, shape, nameless)
    over = ", ".join(texts[at].removeprefix("..") for at in places)
    stage = f"as [{' '.join(texts)}]" if nameless else ""
    return stage, over if len(places) == 1 else f"({over})", texts


def _is_broadcast_back(call: TorchCall, node: t.Node, places: list[int]) -> bool:
    """Whether a reduction goes straight into an operation that finds its axes where they were.

    Only then is `keepdim=True` needless. Elsewhere, later code may count on the axis of size 1.
    """
    node, parent = _with_brackets(call.cx, node)
    if not isinstance(parent, t.Binary) or parent.op == "@":
        return False
    other = parent.right if is_same_stretch(parent.left, node) else parent.left
    kept = [at for at in range(len(call.shape)) if at not in places]
    try:
        require(t.is_pure(other))
        shape = call.tensor(other).shape
        _, placements = broadcast([shape, tuple(call.shape[at] for at in kept)], call.cx.facts)
    except (NoRewrite, NoBroadcast):
        return False
    return len(shape) == len(call.shape) and placements[1] == kept
