"""Updates imports for files and folders that are about to be renamed or moved."""

import os
from collections.abc import Iterator, Mapping

from shapescript_core.db.program import IMPORTS, File, Item
from shapescript_core.ide.changes import TextEdit, edit_in, free_name
from shapescript_core.ide.importing import dotted
from shapescript_core.ide.lookup import types_in
from shapescript_core.ide.occurrences import items_mentioning, nodes_of, words_in
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.workspace import Workspace


def fix_imports(workspace: Workspace, moves: Mapping[str, str]) -> list[TextEdit]:
    """The edits name the old paths. An import that can no longer reach its file is left."""
    files = list(workspace.files.values())
    layout = _Layout(workspace, moves)
    return sorted(
        edit
        for file in files
        for item in file.scope.items(IMPORTS)
        for edit in _repaired(layout, item)
    )


class _Layout:
    """Where the files will be."""

    def __init__(self, workspace: Workspace, moves: Mapping[str, str]) -> None:
        self._workspace = workspace
        self._moves = moves
        self._origins = {new: old for old, new in moves.items()}
        self._paths = {_moved(moves, path) for path in workspace.files}

    def name(self, importer: File, written: list[t.Name]) -> str | None:
        """What must be written in place of `written`, if that is something else."""
        parts = [part.id for part in written]
        target = self._workspace.module(importer, parts)
        if target is None or target is importer:
            return None
        here, there = _moved(self._moves, importer.path), _moved(self._moves, target.path)
        if (here, there) == (importer.path, target.path):
            return None
        beside = os.path.dirname(here)
        names = [dotted(beside, there)]
        if from_root := dotted(self._root(here), there):
            hiding = os.path.join(beside, *from_root.split(".")) + ".ss"
            names += [from_root] if hiding == here or hiding not in self._paths else []
        return None if ".".join(parts) in names else next(filter(None, names), None)

    def _root(self, path: str) -> str | None:
        """The project's root may be a folder that moves, or be another one after the move."""
        while (folder := os.path.dirname(path)) != path:
            marker = os.path.join(folder, "pyproject.toml")
            if self._workspace.loader.exists(_moved(self._origins, marker)):
                return folder
            path = folder
        return None


def _moved(moves: Mapping[str, str], path: str) -> str:
    part = path
    while part not in moves:
        if (folder := os.path.dirname(part)) == part:
            return path
        part = folder
    return moves[part] + path[len(part) :]


def _repaired(layout: _Layout, item: Item) -> Iterator[TextEdit]:
    node = item.parsed.node
    if not isinstance(node, t.Import):
        return
    if node.module and (name := layout.name(item.file, node.module)):
        yield edit_in(item, node.module[0].start, node.module[-1].end, name)
    for alias in node.aliases if not node.module else ():
        if name := layout.name(item.file, alias.path):
            yield from _renamed_module(item, alias, name)


def _renamed_module(item: Item, alias: t.Alias, name: str) -> Iterator[TextEdit]:
    """`import old`, and each `old.member`. If the new name is taken, `as` gives another."""
    start, end = alias.path[0].start, alias.path[-1].end
    old, first = ".".join(part.id for part in alias.path), name.partition(".")[0]
    if alias.alias:
        yield edit_in(item, start, end, name)
        return
    local = name
    if first != alias.path[0].id and _is_taken(item.file, first):
        local = old if "." not in old else free_name(alias.path[-1].id, words_in(item.file.text))
    yield edit_in(item, start, end, name if local == name else f"{name} as {local}")
    for user in items_mentioning([item.file], alias.path[0].id) if local != old else ():
        types = types_in(user)
        for node in nodes_of(user):
            if isinstance(node, t.Attribute):
                space = types.get((node.value.start, node.value.end))
                is_module = isinstance(space, ty.Namespace) and node.name.id not in space.children
                if (
                    is_module
                    and "".join(user.text[node.value.start : node.value.end].split()) == old
                ):
                    yield edit_in(user, node.value.start, node.value.end, local)


def _is_taken(file: File, name: str) -> bool:
    """Whether it means something else than a folder of modules."""
    declaring = file.scope.items(name)
    if declaring and isinstance(node := declaring[0].parsed.node, t.Import) and not node.module:
        return any(alias.alias and alias.alias.id == name for alias in node.aliases)
    return bool(declaring) or any(
        isinstance(node, t.Name) and node.id == name
        for item in items_mentioning([file], name)
        if item.keyword != "import"
        for node in nodes_of(item)
    )
