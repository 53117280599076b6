"""Cells and files as they were when a cell ran, which is how later cells must go on seeing them."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType

from shapescript import cache, hook
from shapescript.files import DiskLoader, RememberingLoader
from shapescript.import_order import imports_first
from shapescript_core.db.imports import imported_by
from shapescript_core.db.program import File
from shapescript_core.workspace import Workspace


@dataclass(eq=False, repr=False)
class Snapshot:
    """`imports` has what each dotted name found. `data` is a file's bytes, and None for a cell.

    `borrowed` has each name that a cell took from an earlier one, and that cell.
    """

    path: str
    text: str
    data: bytes | None
    version: bytes
    imports: dict[str, "Snapshot"]
    module: ModuleType
    borrowed: dict[str, "Snapshot"] = field(default_factory=dict)

    def is_edited(self) -> bool:
        with suppress(OSError):
            return self.data is not None and DiskLoader().read(self.path) != self.data
        return True


def with_imports(snapshots: Iterable[Snapshot]) -> list[Snapshot]:
    """Each comes after its own imports."""
    return list(imports_first(snapshots, lambda one: list(one.imports.values())))


class CellWorkspace(Workspace):
    """Holds earlier `cells` with all that they imported. Any other file is read from the disk.

    `snapshots` has what stands at each path. An `outdated` file stands at a path of its own, so
    that a new cell can import it as it is now.
    """

    def __init__(self, cells: Sequence[Snapshot]) -> None:
        self._disk = RememberingLoader()
        super().__init__(self._disk, is_edited=False)
        self.snapshots: dict[str, Snapshot] = {}
        self.outdated: set[Snapshot] = set()
        self._found: dict[File, dict[str, File]] = {}
        self._cells = {cell.module.__name__: cell for cell in cells}
        self._files: dict[Snapshot, File] = {}
        for one in with_imports(cells):
            path = one.path
            imports = one.imports.values()
            if one.data is not None and (one.is_edited() or not self.outdated.isdisjoint(imports)):
                self.outdated.add(one)
                path = os.path.join(path, f"{one.version.hex()}.ss")
            self._files[one] = self.files.get(path) or self.set_text(path, one.text)
            self.snapshots[path] = one

    def module(self, importer: File, path: Sequence[str]) -> File | None:
        name = ".".join(path)
        if snapshot := self.snapshots.get(importer.path):
            return self._files[snapshot.imports[name]] if name in snapshot.imports else None
        file = self._files[self._cells[name]] if name in self._cells else None
        if file := file or super().module(importer, path):
            self._found.setdefault(importer, {})[name] = file
        return file

    def snapshot_imports(self, file: File) -> dict[str, Snapshot]:
        """Imports the files that are new to the notebook, while they still are as checked."""
        modules: dict[str, ModuleType] = {}
        for imported in imported_by(file):
            if imported.path not in self.snapshots:
                modules |= hook.import_with_imports(imported.path)
        for one in imports_first(imported_by(file), imported_by):
            if one.path not in self.snapshots:
                data, imports = self._disk.contents.get(one.path, b""), self._imports_of(one)
                version = cache.version_of(
                    cache.digest(data), (i.version for i in imports.values())
                )
                self.snapshots[one.path] = Snapshot(
                    one.path, one.text, data, version, imports, modules[one.path]
                )
        return self._imports_of(file)

    def _imports_of(self, file: File) -> dict[str, Snapshot]:
        return {name: self.snapshots[one.path] for name, one in self._found.get(file, {}).items()}
