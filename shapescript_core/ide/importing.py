"""Finds the modules that declare a name, and writes the edits that add and remove imports."""

import os
import re
from keyword import iskeyword

from shapescript_core.db.program import IMPORTS, File, Item
from shapescript_core.ide.changes import (
    TextEdit,
    block_before,
    edit_in,
    line_after,
    line_start,
    lines_removed,
)
from shapescript_core.syntax import tree as t
from shapescript_core.workspace import Workspace

_ENDS_ITS_LINE = re.compile(r" *,? *(?:#.*)?\n")


def dotted(folder: str | None, path: str) -> str | None:
    """The module name of the file `path`, seen from `folder`."""
    prefix = os.path.join(folder, "") if folder is not None else None
    if prefix is None or not path.startswith(prefix) or not path.endswith(".ss"):
        return None
    parts = path[len(prefix) : -len(".ss")].split(os.sep)
    is_valid = all(part.isidentifier() and not iskeyword(part) and part != "to" for part in parts)
    return ".".join(parts) if is_valid else None


def module_name(workspace: Workspace, importer: File, target: File) -> str | None:
    """How `importer` would import `target`, if it can."""
    for folder in (os.path.dirname(importer.path), workspace.root(importer.path)):
        name = dotted(folder, target.path)
        if name and workspace.module(importer, name.split(".")) is target:
            return name
    return None


def importable(workspace: Workspace, file: File, name: str) -> list[str]:
    """The modules that declare `name` themselves."""
    homes = [
        other
        for other in workspace.files.values()
        if other is not file and name in other.text and _declares(other, name)
    ]
    return sorted(filter(None, (module_name(workspace, file, home) for home in homes)))


def _declares(file: File, name: str) -> bool:
    return any(item.keyword != "import" for item in file.scope.items(name))


def import_edit(file: File, module: str, name: str) -> TextEdit:
    """Extends a `from` line that is there, or adds one."""
    for item in file.scope.items(IMPORTS):
        node = item.parsed.node
        if isinstance(node, t.Import) and ".".join(part.id for part in node.module) == module:
            end = node.aliases[-1].end
            return edit_in(item, end, end, f", {name}")
    return import_line(file, f"from {module} import {name}")


def import_line(file: File, line: str) -> TextEdit:
    if imports := file.scope.items(IMPORTS):
        return line_after(imports[-1], line)
    first = next((item for item in file.items if item.keyword not in ("", "devices")), None)
    return block_before(file, first, line) if first else TextEdit(file.path, 0, 0, f"{line}\n\n")


def import_removed(item: Item, node: t.Import, alias: t.Alias) -> TextEdit:
    """Removes one name, or the whole import if it has no other."""
    if len(node.aliases) == 1:
        edit = lines_removed(item, node.start, node.end)
        text = item.file.text
        is_alone = edit.start == 0 or text.endswith("\n\n", 0, edit.start)
        return edit._replace(end=edit.end + (is_alone and text.startswith("\n", edit.end)))
    before = item.text[line_start(item.text, alias.start) : alias.start]
    if not before.strip() and _ENDS_ITS_LINE.match(item.text, alias.end):
        return lines_removed(item, alias.start, alias.end)
    index = node.aliases.index(alias)
    if alias is node.aliases[-1]:
        return edit_in(item, node.aliases[index - 1].end, alias.end, "")
    return edit_in(item, alias.start, node.aliases[index + 1].start, "")
