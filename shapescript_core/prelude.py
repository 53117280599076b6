"""The built-in functions and layers, as a program that is read once and checked as it is used."""

import os
from collections.abc import Sequence
from functools import cache

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.imports import declared
from shapescript_core.check.members import Overloads
from shapescript_core.check.program import File
from shapescript_core.store import Store, set_text
from shapescript_core.types import model as ty

FOLDER = os.path.join(os.path.dirname(__file__), "library")


class Library(Store):
    is_library = True

    def __init__(self) -> None:
        super().__init__(is_edited=False)
        self.files: dict[str, File] = {}
        self._homes: dict[str, list[File]] = {}
        self._symbols: dict[str, Symbol] = {}
        for name in sorted(os.listdir(FOLDER)):
            if name.endswith(".ss"):
                file = File(self, os.path.join(FOLDER, name))
                with open(file.path, encoding="utf-8") as source:
                    set_text(file, source.read())
                self.files[file.path] = file
                for declared_name in file.scope.all():
                    self._homes.setdefault(declared_name, []).append(file)

    def module(self, importer: File, path: Sequence[str]) -> File | None:
        return None

    def builtin(self, name: str) -> Symbol | None:
        """Declarations of one name are overloads, in the order of their files' names."""
        if name not in self._symbols and name in self._homes:
            items = [item for file in self._homes[name] for item in file.scope.items(name)]
            first = declared(items[0])
            if len(items) > 1:
                first = Symbol(
                    name, first.kind, first.span, ty.Routine(Overloads(items)), first.item
                )
            self._symbols[name] = first
        return self._symbols.get(name)

    def builtin_names(self) -> list[str]:
        return list(self._homes)


@cache
def library() -> Library:
    return Library()
