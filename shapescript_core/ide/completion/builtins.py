"""The built-ins as completion needs them: from their text, since checking them all is slow."""

import re
from functools import cache
from typing import NamedTuple

from shapescript_core.check.annotations.reader import Reader
from shapescript_core.check.expr.expressions import Checker
from shapescript_core.db.program import Item
from shapescript_core.ide.completion.offers import Completion, Rank
from shapescript_core.prelude import library
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.kinds import DTYPE_CLASSES

_SIGNATURE = re.compile(r"^\w+ \w+(\(.*?)(?:\s+where\b.*?)?:$", re.MULTILINE | re.DOTALL)
_FIRST_TYPE = re.compile(r"(?<=: )[^,)]*")
# In order: one line, no padding in brackets, and users' words for the library's own.
_TIDYING = {
    r"\s+": " ",
    r"(?<=\() |,? (?=\))": "",
    rf"(?<=\]) (?:{'|'.join(DTYPE_CLASSES)})\b": "",
    r": flag\b": ": bool",
    r": (?:single|pair|triple)\b": ": dim | dims",
}


class Intake(NamedTuple):
    """The type of a function's first parameter, and whether it has an `axis` parameter too."""

    type: ty.Type
    generics: list[ty.Generic]
    has_axis: bool


@cache
def _overloads() -> dict[str, list[Item]]:
    found: dict[str, list[Item]] = {name: [] for name in library().builtin_names()}
    for file in library().files.values():
        for name in file.scope.all().keys() & found.keys():
            found[name] += file.scope.items(name)
    return found


@cache
def builtin_completions() -> dict[str, Completion]:
    return {name: _completion(items[0]) for name, items in _overloads().items()}


def _completion(item: Item) -> Completion:
    kind = "function" if item.keyword == "fn" else item.keyword
    return Completion(item.name, kind, Rank.BUILTIN, _signature(item), item.doc)


def _written(item: Item) -> str:
    signature = _SIGNATURE.search(item.text)
    return signature[1] if signature else ""


def _signature(item: Item) -> str:
    text = _written(item)
    for pattern, replacement in _TIDYING.items():
        text = re.sub(pattern, replacement, text)
    return text


@cache
def builtin_intakes() -> dict[str, list[Intake]]:
    """For each overload of each function. Of those that are written alike, only one is read."""
    read: dict[tuple[str, bool], Intake] = {}
    found: dict[str, list[Intake]] = {}
    for item in (item for items in _overloads().values() for item in items):
        signature = _written(item)
        if item.keyword == "fn" and (first := _FIRST_TYPE.search(signature)):
            key = first[0], ": axis" in signature
            read[key] = read.get(key) or _intake(item, key[1])
            found.setdefault(item.name, []).append(read[key])
    return found


def _intake(item: Item, has_axis: bool) -> Intake:
    node, reader = item.parsed.node, Reader(Checker(item, "signature"), opens=True)
    written = node.parameters[0].annotation if isinstance(node, t.Callable) else None
    return Intake(reader.read(written) if written else ty.UNKNOWN, reader.generics, has_axis)
