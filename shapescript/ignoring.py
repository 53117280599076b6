"""What git ignores, read from its files. Git is not run: a repository can make it run code."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from fnmatch import fnmatchcase

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "digit": "0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
    **dict.fromkeys(("blank", "space"), " \t"),
}
# A space at the end counts only after a backslash.
_TRAILING_SPACES = re.compile(r"(?<![\\ ]) +$|(?<=\\ ) +$")
_SETTING = re.compile(r'\s*excludesfile\s*=\s*"?([^"#;]*)', re.IGNORECASE)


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
        anchored = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), anchored)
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
        return Ignored(own + _read(folder, ".git/info/exclude") + _read(folder, _personal(folder)))

    def has(self, path: str, is_folder: bool = False) -> bool:
        return next((rule.ignores for rule in self._rules if rule.matches(path, is_folder)), False)


def _personal(repository: str) -> str:
    """The user's own list: `core.excludesFile`, as the last of git's settings files has it."""
    home = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")
    files = [f"{home}/config", os.path.expanduser("~/.gitconfig"), f"{repository}/.git/config"]
    chosen = [found[1] for path in files for found in map(_SETTING.match, _lines(path)) if found]
    return os.path.expanduser(chosen[-1].strip()) if chosen else os.path.join(home, "ignore")


def _read(folder: str, name: str) -> list[_Rule]:
    lines = [_TRAILING_SPACES.sub("", line) for line in _lines(os.path.join(folder, name))]
    return [_Rule(folder, line) for line in reversed(lines) if line and line[0] != "#"]


def _lines(path: str) -> list[str]:
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.read().split("\n")
    return []
