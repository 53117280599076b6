"""What git ignores, read from its files. Git is not run: a repository can make it run code."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from fnmatch import fnmatchcase


class _Rule:
    """One line of a `.gitignore` in `folder`."""

    def __init__(self, folder: str, line: str) -> None:
        self.folder = os.path.join(folder, "")
        self.ignores = not line.startswith("!")
        self.wants_folder = line.endswith("/")
        pattern = line.removeprefix("!").removesuffix("/")
        anchored = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
        # At the end, `**` is what a folder holds, and not the folder.
        anchored += "/*" * anchored.endswith("/**")
        self.steps = re.sub(r"\\(.)", _literal, anchored.replace("[^", "[!")).split("/")

    def matches(self, path: str, is_folder: bool) -> bool:
        if self.wants_folder and not is_folder:
            return False
        names = path.removeprefix(self.folder).split(os.sep)
        reached = [0]
        for step in self.steps:
            if step == "**":
                reached = list(range(min(reached, default=len(names)), len(names)))
            else:
                reached = [i + 1 for i in reached if i < len(names) and fnmatchcase(names[i], step)]
        return len(names) in reached


def _literal(escape: re.Match[str]) -> str:
    return f"[{escape[1]}]" if escape[1] in "*?[" else escape[1]


class Ignored:
    """The rules that hold in one folder, the strongest first."""

    def __init__(self, rules: list[_Rule]) -> None:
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
        return Ignored([]) if ignored.has(folder, is_folder=True) else ignored

    def inside(self, folder: str, names: Container[str]) -> "Ignored":
        """The rules in `folder`, which holds `names`."""
        own = _read(folder, ".gitignore") if ".gitignore" in names else []
        if ".git" not in names:
            return Ignored(own + self._rules)
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        personal = os.path.join(settings, "git", "ignore")
        return Ignored(own + _read(folder, ".git/info/exclude") + _read(folder, personal))

    def has(self, path: str, is_folder: bool = False) -> bool:
        return next((rule.ignores for rule in self._rules if rule.matches(path, is_folder)), False)


def _read(folder: str, name: str) -> list[_Rule]:
    path = os.path.join(folder, name)
    lines = []
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            lines = [line.rstrip("\n ") for line in file]
    return [_Rule(folder, line) for line in reversed(lines) if line and line[0] != "#"]
