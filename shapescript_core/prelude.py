"""The built-in functions and layers, as a program that is read once and checked as it is used."""

import os
import re
from collections.abc import Sequence
from functools import cache

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.imports import declared
from shapescript_core.check.members import overloaded
from shapescript_core.check.program import File
from shapescript_core.store import Store, set_text

FOLDER = os.path.join(os.path.dirname(__file__), "library")
_DECLARED = re.compile(r"\n(?:fn|model|const(?! facts )) (\w+)")


class Library(Store):
    """A file is split into items only once one of its names is used."""

    is_library = True

    def __init__(self) -> None:
        super().__init__(is_edited=False)
        self._texts: dict[str, str] = {}
        self._files: dict[str, File] = {}
        self._homes: dict[str, list[str]] = {}
        self._symbols: dict[str, Symbol] = {}
        for name in sorted(os.listdir(FOLDER)):
            if name.endswith(".ss"):
                path = os.path.join(FOLDER, name)
                with open(path, encoding="utf-8") as source:
                    self._texts[path] = source.read()
                for declared_name in dict.fromkeys(_DECLARED.findall(self._texts[path])):
                    self._homes.setdefault(declared_name, []).append(path)

    @property
    def files(self) -> dict[str, File]:
        return {path: self._split(path) for path in self._texts}

    def file(self, path: str) -> File | None:
        return self._split(path) if path in self._texts else None

    def _split(self, path: str) -> File:
        if path not in self._files:
            self._files[path] = File(self, path)
            set_text(self._files[path], self._texts[path])
        return self._files[path]

    def module(self, importer: File, path: Sequence[str]) -> File | None:
        return None

    def builtin(self, name: str) -> Symbol | None:
        """Declarations of one name are overloads, in the order of their files' names."""
        if name not in self._symbols and name in self._homes:
            scopes = [self._split(path).scope for path in self._homes[name]]
            items = [item for scope in scopes for item in scope.items(name)]
            self._symbols[name] = overloaded(items) if len(items) > 1 else declared(items[0])
        return self._symbols.get(name)

    def builtin_names(self) -> list[str]:
        return list(self._homes)


@cache
def library() -> Library:
    return Library()
