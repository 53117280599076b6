"""What git ignores, read from its files. Git is not run: a repository can make it run code."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# Patterns, with the folder (ending in a separator) that they are relative to.
_Rules = tuple[str, "GitIgnoreSpec"]


class Ignored:
    """The rules that hold in one folder, the strongest first."""

    def __init__(self, rules: list[_Rules]) -> None:
        self._rules = rules

    @staticmethod
    def above(folder: str) -> "Ignored":
        """The rules from the folders around `folder`. None, if they ignore `folder` itself."""
        parents = [folder]
        while not os.path.exists(os.path.join(parents[-1], ".git")):
            if (parent := os.path.dirname(parents[-1])) == parents[-1]:
                return Ignored([])
            parents.append(parent)
        ignored = Ignored([])
        for parent in reversed(parents[1:]):
            ignored = ignored.inside(parent, [".gitignore", *[".git"] * (parent == parents[-1])])
        return Ignored([]) if ignored.has(os.path.join(folder, "")) else ignored

    def inside(self, folder: str, names: Container[str]) -> "Ignored":
        """The rules in `folder`, which holds `names`."""
        own = _read(folder, ".gitignore") if ".gitignore" in names else []
        if ".git" not in names:
            return Ignored(own + self._rules)
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        personal = os.path.join(settings, "git", "ignore")
        return Ignored(own + _read(folder, ".git/info/exclude") + _read(folder, personal))

    def has(self, path: str) -> bool:
        """A folder's path ends in a separator."""
        for folder, patterns in self._rules:
            verdict = patterns.check_file(path.removeprefix(folder)).include
            if verdict is not None:
                return verdict
        return False


def _read(folder: str, name: str) -> list[_Rules]:
    path = os.path.join(folder, name)
    lines = []
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = [line.rstrip("\n") for line in file if line.strip() and line[0] != "#"]
    if not lines:
        return []
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        # Git passes over a pattern that it cannot read.
        with suppress(ValueError, re.error):
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return [(os.path.join(folder, ""), GitIgnoreSpec(patterns))]
