"""The library's reference page, `docs/library.md`, made from its declarations."""

import os
import re
from textwrap import dedent, fill, indent

from shapescript_core.db.program import File, Item
from shapescript_core.prelude import library
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.format import format_source

_INTRODUCTION = """\
# The library

<!-- Made by shapescript_core/reference.py from the declarations. Edit those. -->

These names need no import. Their arguments follow PyTorch, with `over=` for `dim=`. Where a name
has several forms, a call takes the first that fits.

A `where` that is false is an error. One that cannot be decided is checked at run time, if it is an
inequality. A loss shows its result for `reduce="none"`; `"mean"` and `"sum"` give a `[]`. Operands
of elementwise functions broadcast, and may be numbers.

The signatures use a few words that programs cannot:

| word | stands for |
| --- | --- |
| no dtype | any float; the result has the same one |
| `Int`, `Num` | any integer; any integer or float |
| `Field`, `Scalar` | a float or `complex`; those or an integer |
| `Real`, `Any` | anything but `complex`; any dtype, or a `Mask` |
| `flag` | a `bool` that counts as 0 or 1 in sizes |
| `single`, `pair`, `triple` | one size for each of 1, 2 or 3 axes, or one for all |
| `*sizes: dim` | any number of sizes, as in `zeros(b, D)` |
| `Axes` | what `over=` takes |
| `Anything` | a type that depends on the call, as the text describes |
| `Weights`, `Module` | models, their members or lists of them |
"""
_WIDTH = 100
# After the last condition, it would keep them all on lines of their own.
_LAST_COMMA = re.compile(r"( where \(.*),\s*\)$", re.DOTALL)


def reference_page() -> str:
    sections = [(_title(file), _entries(file)) for file in _files()]
    contents = [
        fill(
            f"- [{title}](#{title.lower().replace(',', '').replace(' ', '-')}): "
            + " ".join(f"`{name}`" for name in entries),
            _WIDTH,
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        for title, entries in sections
    ]
    parts = [_INTRODUCTION, "\n".join(contents) + "\n"]
    for title, entries in sections:
        parts.append(f"## {title}\n")
        for name, items in entries.items():
            parts += [f"### `{name}`\n", *map(_described, items)]
    return "\n".join(parts)


def _files() -> list[File]:
    return sorted(library().files.values(), key=lambda file: os.path.basename(file.path))


def _title(file: File) -> str:
    return file.text.partition("\n")[0].removeprefix("# ")


def _entries(file: File) -> dict[str, list[Item]]:
    """Each name with its forms, but for those that only point out a mistake."""
    names = sorted(file.scope.all().keys() & library().builtin_names())
    return {
        name: [item for item in file.scope.items(name) if "    instead = " not in item.text]
        for name in names
    }


def _described(item: Item) -> str:
    # A form of a template has no members before this.
    library().header(item)
    scope = item.members
    every = [one for name in scope.all() for one in scope.items(name)] if scope else []
    members = [one for one in every if one.keyword != "const"]
    lines = [_head(item), *(indent(_documented(member), "    ") for member in members)]
    code = "\n".join(lines)
    return f"```text\n{code}\n```\n\n{item.doc}\n"


def _documented(member: Item) -> str:
    return "".join(f"# {line}\n" for line in member.doc.splitlines()) + _head(member)


def _head(item: Item) -> str:
    """The declaration without its doc comment, and without its attributes or value."""
    node = item.parsed.node
    is_callable = isinstance(node, t.Callable)
    text = item.text[: node.header_end] if isinstance(node, t.Callable) else item.text
    lines = [line for line in text.splitlines() if not line.lstrip().startswith("##")]
    text = dedent("\n".join(lines))
    if not is_callable:
        return text.partition(" = ")[0]
    # What a template declares is not laid out yet.
    body = ":\n    pass\n" if item.keyword == "fn" else ":\n    const a = 0\n"
    formatted = format_source(_LAST_COMMA.sub(r"\1)", text.rstrip(": \n")) + body)
    assert formatted is not None
    return formatted.removesuffix(body)
