"""Each cell is a module of its own, which imports the names that it uses from the cells before."""

import linecache
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, ModuleType
from typing import Any

from shapescript import cache, hook
from shapescript.compiler import codes_of, refuse_errors
from shapescript.files import DiskLoader, shown
from shapescript.import_order import imports_first
from shapescript.notebook.failures import cell_numbers, title_of
from shapescript.notebook.snapshots import CellWorkspace, Snapshot, with_imports
from shapescript.report import Report
from shapescript_core.db.imports import resolve
from shapescript_core.db.program import File
from shapescript_core.source import clean
from shapescript_core.syntax import tree as t
from shapescript_core.workspace import Workspace, analyses

# Outside strings and comments, whatever is not ASCII is part of a name.
_WORD = re.compile(r"[A-Za-z_\x80-\U0010ffff][\w\x80-\U0010ffff]*")


class Notebook:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._folder = ""
        self._cells: dict[bytes, Snapshot] = {}
        # The cell that last defined each name.
        self._homes: dict[str, Snapshot] = {}

    def follow_current_folder(self) -> None:
        self._folder = os.getcwd()

    def run(self, line: str, source: str) -> None:
        """Compiles the cell as ShapeScript, and defines its names in the notebook."""
        if line.strip():
            from IPython.core.error import UsageError

            raise UsageError("%%shapescript takes no arguments; start the code on the next line")
        # The blank line stands for the magic's, so that line numbers are the cell's own.
        source = "\n" + clean(source)
        with hook.room_to_compile():
            names = list(Workspace(DiskLoader()).set_text("", source).scope.all())
            words = set(_WORD.findall(unicodedata.normalize("NFKC", source))).difference(names)
            offered = {name: self._homes[name] for name in sorted(words & self._homes.keys())}
            workspace = CellWorkspace(list(offered.values()))
            path = os.path.join(self._folder, f"_cell_{len(self._cells)}.ss")
            self._number(path)
            file = workspace.set_text(path, source + _imports_of(offered))
            report = Report(workspace, [file], partial(self._title, workspace))
            used = _outer_names_used(file, len(source))
            borrowed = {name: home for name, home in offered.items() if name in used}
            self._warn(self._reminders(workspace, borrowed.values()))
            refuse_errors(report)
            sys.stderr.write(report.text())
            codes = codes_of(file)
        cell = _cell_of(workspace, file, source, borrowed)
        # A cell that is run again as it was stays the same cell, so its models are the same types.
        if cell.version not in self._cells:
            self._execute(cell, source, codes, workspace.snapshots)
        self._publish(self._cells.setdefault(cell.version, cell), names)

    def _title(self, workspace: CellWorkspace, path: str) -> str:
        snapshot = workspace.snapshots.get(path)
        if snapshot and snapshot in workspace.outdated:
            return f"{shown(snapshot.path)} (as it was)"
        return title_of(self._shell, path)

    def _execute(
        self, cell: Snapshot, source: str, codes: list[CodeType], snapshots: dict[str, Snapshot]
    ) -> None:
        lines = [f"{line}\n" for line in f"%%shapescript{source.rstrip()}".split("\n")]
        linecache.cache[cell.path] = len(source), None, lines, cell.path
        cell.module.__file__ = cell.path
        hook.link(vars(cell.module), self._folder, partial(_module_at, self._folder, snapshots))
        for code in codes:
            exec(code, vars(cell.module))

    def _publish(self, cell: Snapshot, names: list[str]) -> None:
        self._number(cell.path)
        sys.modules[cell.module.__name__] = cell.module
        defined = vars(cell.module)
        self._shell.push({name: defined[name] for name in names if name in defined})
        changed = {name for name in names if self._homes.get(name) is not cell}
        self._homes |= dict.fromkeys(names, cell)
        self._warn(self._redefinitions(dict.fromkeys(self._homes.values()), changed))

    def _number(self, path: str) -> None:
        cell_numbers(self._shell)[path] = len(self._shell.history_manager.input_hist_raw) - 1

    def _reminders(
        self, workspace: CellWorkspace, used: Iterable[Snapshot]
    ) -> Iterator[tuple[Snapshot, str]]:
        """The cells that a new one relies on, and that running again would change."""
        live = set(self._homes.values())
        reached = imports_first(used, lambda cell: list(cell.borrowed.values()))
        cells = [cell for cell in reached if cell in live]
        yield from self._redefinitions(cells, set(self._homes))
        for cell in cells:
            files = with_imports(one for one in cell.imports.values() if one in workspace.outdated)
            if edited := [f"`{shown(one.path)}`" for one in files if one.is_edited()]:
                yield cell, ", ".join(edited)

    def _redefinitions(
        self, cells: Iterable[Snapshot], names: set[str]
    ) -> Iterator[tuple[Snapshot, str]]:
        for cell in cells:
            taken = cell.borrowed.items()
            if old := [f"`{n}`" for n, home in taken if n in names and home is not self._homes[n]]:
                yield cell, ", ".join(old)

    def _warn(self, stale: Iterable[tuple[Snapshot, str]]) -> None:
        for cell, what in stale:
            title = title_of(self._shell, cell.path)
            sys.stderr.write(f"warning: {title} still has the earlier {what}; run it again\n")


def _imports_of(homes: dict[str, Snapshot]) -> str:
    return "".join(f"\nfrom {home.module.__name__} import {name}" for name, home in homes.items())


def _outer_names_used(file: File, end: int) -> set[str]:
    """Not those that are only spelled before `end`, as by a local variable or a comment."""
    return {
        node.id
        for item in file.items
        if item.offset < end
        for analysis in analyses(item)
        for node, symbol in analysis.references
        if isinstance(node, t.Name)
        and (symbol.kind == "module" or symbol is resolve(file, node.id))
    }


def _cell_of(
    workspace: CellWorkspace, file: File, source: str, borrowed: dict[str, Snapshot]
) -> Snapshot:
    imports = workspace.snapshot_imports(file)
    digest = cache.digest((source + _imports_of(borrowed)).encode(errors="replace"))
    files = [one for one in imports.values() if one.data is not None]
    version = cache.version_of(digest, (one.version for one in (*files, *borrowed.values())))
    # Named by its text, so that a pickled model loads wherever the same cells have run.
    module = ModuleType(f"_cell_{digest.hex()}")
    return Snapshot(file.path, file.text, None, version, imports, module, borrowed)


def _module_at(folder: str, snapshots: dict[str, Snapshot], relative: str) -> ModuleType:
    return snapshots[os.path.normpath(os.path.join(folder, relative))].module
