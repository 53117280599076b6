"""The `%%shapescript` cell of IPython and Jupyter.

Each cell is a module of its own, which imports the names that it uses from the cells run before.
"""

import linecache
import os
import sys
import unicodedata
from collections.abc import Callable
from functools import partial
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from shapescript import cache, hook

with hook.room_to_compile():
    from shapescript.compiler import code_of, refuse_errors
    from shapescript.files import RememberingLoader, shown
    from shapescript.report import Report
    from shapescript_core.source import clean
    from shapescript_core.workspace import Workspace


class _Cell(NamedTuple):
    """`digests` are those of the files on disk that it imports, directly or not."""

    module: ModuleType
    title: str
    text: str
    digests: dict[str, bytes]


def register(shell: Any) -> None:
    hook.install()
    shell.register_magic_function(_Notebook(shell).run, "cell", "shapescript")


class _Notebook:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._folder = os.getcwd()
        self._cells: dict[str, _Cell] = {}
        self._homes: dict[str, _Cell] = {}

    def run(self, line: str, source: str) -> None:
        """Compiles the cell as ShapeScript, and defines its names in the notebook."""
        if line.strip():
            from IPython.core.error import UsageError

            raise UsageError("%%shapescript takes no arguments; start the code on the next line")
        with hook.room_to_compile():
            # The blank line stands for the magic's, so that line numbers are the cell's own.
            cell, names, code = self._compile("\n" + clean(source))
        self._execute(cell, code)
        self._cells[_path(cell)] = cell
        self._homes |= dict.fromkeys(names, cell)
        defined = vars(cell.module)
        self._shell.push({name: defined[name] for name in names if name in defined})

    def _compile(self, source: str) -> tuple[_Cell, list[str], CodeType]:
        loader = RememberingLoader()
        workspace = Workspace(loader)
        names = list(Workspace(loader).set_text("", source).scope.all())
        text = source + self._earlier_names(source, names)
        # Named by its text, so that a pickled model loads wherever the same cells have run.
        module = ModuleType(f"_cell_{cache.digest(text.encode(errors='replace')).hex()}")
        module.__file__ = os.path.join(self._folder, f"{module.__name__}.ss")
        number = len(self._shell.history_manager.input_hist_raw) - 1
        cell = _Cell(module, f"In[{number}]", text, {})
        cells = self._cells | {_path(cell): cell}
        files = {path: workspace.set_text(path, one.text) for path, one in cells.items()}
        file = files[_path(cell)]
        report = Report(workspace, [file], lambda p: cells[p].title if p in cells else shown(p))
        refuse_errors(report)
        sys.stderr.write(report.text())
        cell.digests.update(cache.digests_of(loader.contents))
        return cell, names, code_of(file)

    def _earlier_names(self, source: str, own: list[str]) -> str:
        """Imports, to go at the end. A cell is passed over once a file that it imports changes."""
        mentioned = unicodedata.normalize("NFKC", source)
        return "".join(
            f"\nfrom {cell.module.__name__} import {name}"
            for name, cell in self._homes.items()
            if name in mentioned and name not in own and cache.are_unchanged(cell.digests)
        )

    def _execute(self, cell: _Cell, code: CodeType) -> None:
        path, namespace = _path(cell), vars(cell.module)
        lines = [f"{line}\n" for line in cell.text.split("\n")]
        linecache.cache[path] = len(cell.text), None, lines, path
        hook.link(namespace, self._folder, cell.digests)
        namespace[hook.IMPORTER] = partial(self._import, namespace[hook.IMPORTER])
        sys.modules[cell.module.__name__] = cell.module
        exec(code, namespace)

    def _import(self, from_disk: Callable[[str], ModuleType], relative: str) -> ModuleType:
        cell = self._cells.get(os.path.join(self._folder, relative))
        return cell.module if cell else from_disk(relative)


def _path(cell: _Cell) -> str:
    return str(cell.module.__file__)
