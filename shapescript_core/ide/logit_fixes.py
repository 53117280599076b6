"""For probabilities that one of the user's functions returns, where logits were wanted.

The function may have other callers, in Python too, that want its probabilities. So it keeps giving
them: its logits get a function of their own, and only the call at fault changes.
"""

from collections.abc import Iterator
from typing import NamedTuple

from shapescript_core.check.analysis import CallSite
from shapescript_core.check.brackets import bare, enclosing, in_place_of, is_same_stretch, parent_of
from shapescript_core.db.program import Item
from shapescript_core.ide.changes import (
    QUICK_FIX,
    Action,
    TextEdit,
    applied,
    edit_in,
    free_name,
    indentation,
    next_line,
)
from shapescript_core.ide.importing import import_edit, module_name
from shapescript_core.ide.lookup import calls_in, types_in
from shapescript_core.ide.occurrences import assigned_at, is_local, nodes_of, occurrences, words_in
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show_kind
from shapescript_core.workspace import Workspace


class _Split(NamedTuple):
    """`name` is the function that gives the logits, and `edits` add it unless it is there."""

    name: str
    edits: list[TextEdit]


class _Logits(NamedTuple):
    """`statements` return the activation of `value`."""

    statements: t.Node
    value: t.Node


def logit_fixes(workspace: Workspace, item: Item, use: t.Node, call: t.Node) -> Iterator[Action]:
    """`call` made the probabilities that `use` passes on."""
    site = _call_at(item, call)
    # The type of the first stages of a pipeline is kept under the last of them.
    stages = (one for one in nodes_of(item) if isinstance(one, t.Pipe) and one.end == use.end)
    typed = use if (use.start, use.end) in types_in(item) else next(stages, use)
    given = types_in(item).get((typed.start, typed.end))
    if not isinstance(given, ty.Tensor) or given.kind is None:
        return
    symbol = site.signature.symbol if site else None
    split = _split(symbol.item) if symbol and not symbol.is_builtin else None
    if (
        site
        and symbol
        and split
        and (edits := _calling(workspace, item, site, use, split.name, given))
    ):
        title = f"Pass the logits of `{symbol.name}`, from `{split.name}`"
        yield Action(title, QUICK_FIX, sorted([*edits, *split.edits]))
    else:
        inverse = "logit" if given.kind.over is None else "log"
        stretch, text = in_place_of(item, use, f"{inverse}({bare(item, use)})")
        edit = edit_in(item, stretch.start, stretch.end, text)
        yield Action(f"Turn the probabilities into logits with `{inverse}`", QUICK_FIX, [edit])


def _activation(tensor: ty.Tensor, logits: str) -> str:
    over = tensor.kind.over if tensor.kind else None
    return f"sigmoid({logits})" if over is None else f"softmax({logits}, over={tensor.shape[over]})"


def _split(function: Item) -> _Split | None:
    """None unless every result comes straight from a `softmax` or a `sigmoid`."""
    node, symbol = function.parsed.node, function.file.program.header(function).symbol
    if not (isinstance(node, t.Callable) and symbol and isinstance(symbol.type, ty.OverloadSet)):
        return None
    signature = symbol.type.overloads[0]
    if not (isinstance(signature.result, ty.Tensor) and isinstance(node.result, t.TensorType)):
        return None
    returns = [one for one in t.walk(node) if isinstance(one, t.Return)]
    found = [logits for one in returns if (logits := _logits(function, one, signature.result))]
    if not found or len(found) < len(returns):
        return None
    arguments = [
        str(one.type.entries[0]) if isinstance(one.type, ty.Over) else one.name
        for one in signature.parameters
    ]
    if len(node.body) == 1 and (name := _delegate(function, found[0].value, arguments)):
        return _Split(name, [])
    name, text = _name_for_logits(function), function.text
    changes = [
        (node.name, name),
        (node.result.words[-1].name, "Logit"),
        *((one.statements, f"return {bare(function, one.value)}") for one in found),
    ]
    end = next_line(text, node.end)
    twin = applied(text[:end], [TextEdit("", one.start, one.end, new) for one, new in changes])
    margin, first = indentation(text, node.start), node.body[0].start
    gap = f"\n{indentation(text, first)}" if "\n" in text[node.header_end : first] else " "
    call = _activation(signature.result, f"{name}({', '.join(arguments)})")
    both = f"{gap}return {call}\n\n{margin}{twin[node.start :].rstrip()}\n"
    return _Split(name, [edit_in(function, node.header_end, end, both)])


def _name_for_logits(function: Item) -> str:
    """One that hides nothing that its file or its model uses."""
    headers = (one.parsed.header for one in (function, function.parent) if one)
    taken = {*function.scope.all(), *function.file.scope.all(), *words_in(" ".join(headers))}
    return free_name("logits" if function.name == "forward" else f"{function.name}_logits", taken)


def _logits(function: Item, statement: t.Return, result: ty.Tensor) -> _Logits | None:
    """If it returns just the activation that `result` tells of, or a variable just given that."""
    if statement.value is None or result.kind is None:
        return None
    value, start = t.unwrapped(statement.value), statement.start
    body = getattr(enclosing(function, statement)[-2], "body", [])
    before = body[body.index(statement) - 1] if statement in body[1:] else None
    variables = {one.name for one in occurrences(function) if is_local(one.symbol)}
    if isinstance(before, t.Assign) and isinstance(value, t.Name) and value.id in variables:
        targets = [bare(function, target) for target in before.targets]
        if targets == [value.id] and not before.annotation:
            value, start = t.unwrapped(before.value), before.start
    site, made = _call_at(function, value), types_in(function).get((value.start, value.end))
    if site is None or site.signature.attributes is None or not isinstance(made, ty.Tensor):
        return None
    activation = "sigmoid" if result.kind.over is None else "softmax"
    if site.name != activation or show_kind(made) != show_kind(result):
        return None
    return _Logits(t.Node(start, statement.end), site.given[0].node)


def _call_at(item: Item, node: t.Node) -> CallSite | None:
    return next((site for site in calls_in(item) if is_same_stretch(site.node, node)), None)


def _delegate(function: Item, logits: t.Node, arguments: list[str]) -> str | None:
    """The function beside it that makes its logits of the same arguments, if one does."""
    site = _call_at(function, logits)
    maker = site.signature.symbol if site else None
    if maker is None or maker.item.scope is not function.scope:
        return None
    is_same = bare(function, logits) == f"{maker.name}({', '.join(arguments)})"
    return str(maker.name) if is_same else None


def _calling(
    workspace: Workspace, item: Item, site: CallSite, use: t.Node, name: str, given: ty.Tensor
) -> list[TextEdit]:
    """The edits that give `use` the logits, and leave the probabilities to what else reads them."""
    callee, home = site.callee, site.signature.symbol.item
    called = callee and types_in(item).get((callee.start, callee.end))
    if callee is None or not isinstance(called, ty.Model | ty.OverloadSet):
        return []
    edits = []
    if isinstance(called, ty.Model):
        renaming = edit_in(item, callee.end, callee.end, f".{name}")
    elif isinstance(callee, t.Attribute):
        renaming = edit_in(item, callee.name.start, callee.end, name)
    else:
        renaming = edit_in(item, callee.start, callee.end, name)
        if name in {one.name for one in occurrences(item) if is_local(one.symbol)}:
            return []
        if home.file is not item.file and name not in item.file.scope:
            module = module_name(workspace, item.file, home.file)
            edits += [import_edit(item.file, module, name)] if module else []
    if use.start <= site.node.start < use.end:
        return [*edits, renaming]
    statement = parent_of(item, site.node)
    if not isinstance(statement, t.Assign) or statement.annotation or len(statement.targets) > 1:
        return []
    variable, margin = bare(item, statement.targets[0]), indentation(item.text, statement.start)
    if not item.text[: statement.start].endswith(f"\n{margin}"):
        return []
    names = [one for one in nodes_of(item) if isinstance(one, t.Name) and one.id == variable]
    if (
        bare(item, use) == variable
        and sum(one.start not in assigned_at(item) for one in names) == 1
    ):
        return [*edits, renaming]
    kept = free_name("scores", words_in(item.text) | set(item.scope.all()))
    end = next_line(item.text, statement.end) - 1
    return [
        *edits,
        renaming,
        edit_in(item, statement.start, statement.targets[0].end, kept),
        edit_in(item, end, end, f"\n{margin}{variable} = {_activation(given, kept)}"),
        edit_in(item, use.start, use.end, kept),
    ]
