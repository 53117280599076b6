"""`import` and `devices`."""

from operator import attrgetter

from shapescript_core.check.context import CheckError, Context
from shapescript_core.check.errors.suggestions import closest, suggest
from shapescript_core.db.imports import (
    KNOWN_DEVICES,
    devices_of,
    far_end,
    find_module,
    imported_by,
    member_of,
    module_symbol,
    names_in,
)
from shapescript_core.db.program import File
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.diagnostics.causes import MissingModule
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty


def check_precisions(cx: Context, words: list[t.Name]) -> None:
    word = next((word for word in words if word.id == "f64"), None)
    if word and "mps" in devices_of(cx.item.file):
        diagnostic = cx.report("E0702", "this file may run on `mps`, which has no `f64`", word)
        diagnostic.help("use `f32`, or take `mps` out of `devices`")


def check_devices(cx: Context, node: t.Devices) -> None:
    for name in node.names:
        if name.id not in KNOWN_DEVICES:
            diagnostic = cx.report("E0701", f"`{name.id}` is not a device", name)
            diagnostic.note(f"the devices are {', '.join(KNOWN_DEVICES)}")
            meant = "cuda" if name.id == "gpu" else closest(name.id, KNOWN_DEVICES)
            suggest(diagnostic, cx.span(name), meant)
    if not cx.analysis.diagnostics:
        cx.analysis.code = list(dict.fromkeys(name.id for name in node.names))


def check_import(cx: Context, node: t.Import) -> None:
    for path in [node.module] if node.module else [alias.path for alias in node.aliases]:
        try:
            space = _check_module(cx, path)
        except CheckError as error:
            if (
                node.module
                and error.diagnostic
                and isinstance(error.diagnostic.cause, MissingModule)
            ):
                _offer_files(cx, node, error.diagnostic)
            cx.recover(error, node)
            continue
        for alias in node.aliases if node.module else ():
            name = alias.path[0]
            symbol = member_of(cx.program, space, name.id) if len(alias.path) == 1 else None
            if symbol is None:
                message = f"`{space.name}` has no `{'.'.join(part.id for part in alias.path)}`"
                meant = closest(name.id, names_in(cx.program, space))
                suggest(cx.report("E0203", message, name), cx.span(name), meant)
            elif symbol.span:
                for written in filter(None, (name, alias.alias)):
                    cx.refer(written, symbol)


def _offer_files(cx: Context, node: t.Import, diagnostic: Diagnostic) -> None:
    """For `from folder import file`."""
    paths = [[*node.module, *alias.path] for alias in node.aliases]
    if all(find_module(cx.item.file, path) for path in paths):
        pairs = zip(paths, node.aliases, strict=True)
        texts = [
            f"{'.'.join(n.id for n in path)} as {(one.alias or path[-1]).id}" for path, one in pairs
        ]
        text = f"import {', '.join(texts)}"
        diagnostic.helps = [f"`from` takes names out of one file: write `{text}`"]
        diagnostic.fix(f"Write `{text}`", (cx.span(node), text), preferred=True)


def _check_module(cx: Context, path: list[t.Name]) -> ty.Namespace:
    whole = t.Node(path[0].start, path[-1].end)
    space = find_module(cx.item.file, path)
    if space is None:
        wanted = "/".join(name.id for name in path) + ".ss"
        advice = "it must be beside this file, or under the folder that holds `pyproject.toml`"
        if path[0].id in ("torch", "math", "numpy"):
            advice = "built-ins need no import; other Python code comes in through `extern fn`"
        message = f"cannot find `{wanted}`"
        raise CheckError(Diagnostic.of(MissingModule(), message, cx.span(whole)).help(advice))
    cx.refer(whole, module_symbol(space))
    if space.file is None:
        return space
    is_acyclic = far_end(cx.program, space.file, imported_by, attrgetter("leaf_import"))
    if not is_acyclic and (route := _route(space.file, cx.item.file)):
        names = " -> ".join(_stem(file) for file in (cx.item.file, *route))
        advice = "move what both need to a file of its own"
        raise cx.error("E0204", f"these files import each other: {names}", whole, advice)
    ours, theirs = devices_of(cx.item.file), devices_of(space.file)
    if theirs and (beyond := [device for device in ours if device not in theirs]):
        message = f"this file may run on {beyond[0]}, but `{space.name}` may not"
        cx.report("E0702", message, whole).note(
            f"`{space.name}` says `devices {', '.join(theirs)}`"
        )
    return space


def _stem(file: File) -> str:
    return file.path.replace("\\", "/").rpartition("/")[2].removesuffix(".ss")


def _route(start: File, goal: File) -> list[File] | None:
    parents: dict[File, File | None] = {start: None}
    pending = [start]
    for file in pending:
        if file is goal:
            route = [file]
            while parent := parents[route[-1]]:
                route.append(parent)
            return route[::-1]
        for other in imported_by(file):
            if other not in parents:
                parents[other] = file
                pending.append(other)
    return None
