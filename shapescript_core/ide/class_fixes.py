"""Gives a pasted `nn.Module` the outline of a model, whose lines have fixes of their own."""

import re
from collections.abc import Iterator
from inspect import cleandoc

from shapescript_core.db.program import Item
from shapescript_core.ide.changes import QUICK_FIX, Action, edit_in

_CLASS = re.compile(
    r'class +(?P<name>\w+) *\([\w.]*\bModule\) *:(?:\s*"""(?P<doc>.*?)"""(?:\n(?=\n))?)?', re.DOTALL
)
# Its body is the lines that are indented further, with the blank lines between them.
_CONSTRUCTOR = re.compile(
    r"^(?P<margin>[ \t]+)def +__init__\(\s*self\s*,?(?P<parameters>[^#]*?)\)(?: *-> *None)? *: *\n"
    r"(?P<body>(?:\n*(?P=margin)[ \t].*\n?)*)",
    re.MULTILINE,
)
# A model builds its base class, and keeps its arguments, by itself.
_NEEDLESS = re.compile(r"\s*(?:super\([\w, ]*\)\.__init__\(\)|self\.(\w+) *= *\1)\s*")


def model_for_class(item: Item, start: int) -> Iterator[Action]:
    header = _CLASS.match(item.text, start)
    if header is None:
        return
    edits, parameters = [], ""
    if constructor := _CONSTRUCTOR.search(item.text, header.end()):
        parameters = " ".join(constructor["parameters"].split()).removesuffix(",")
        lines = constructor["body"].splitlines(keepends=True)
        members = (
            line.removeprefix(constructor["margin"])
            for line in lines
            if not _NEEDLESS.fullmatch(line)
        )
        edits.append(edit_in(item, *constructor.span(), "".join(members)))
    doc = "".join(
        f"## {line}".rstrip() + "\n" for line in cleandoc(header["doc"] or "").splitlines()
    )
    edits.insert(0, edit_in(item, *header.span(), f"{doc}model {header['name']}({parameters}):"))
    yield Action("Make it a `model`", QUICK_FIX, edits)
