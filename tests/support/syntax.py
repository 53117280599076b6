"""Parsing whole files in tests, and trees as plain data that can be compared."""

from shapescript_core.source import Anchor
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.parser import parse_item
from shapescript_core.syntax.repeats import merge_repeats
from shapescript_core.syntax.split import doc_comment, split

OFFSETS = {"start", "end", "header_end", "parameters_end"}


def parse_file(text):
    return [
        parse_item(text[piece.start : piece.end], Anchor("a.ss", piece.start), bool(piece.keyword))
        for piece in split(text)
    ]


def diagnose(text):
    return merge_repeats([found for parsed in parse_file(text) for found in parsed.diagnostics])


def in_function(lines):
    return "fn f():\n" + "".join(f"    {line}\n" for line in lines.split("\n"))


def structure(value):
    """A tree without its offsets."""
    if isinstance(value, list):
        return [structure(element) for element in value]
    if not isinstance(value, t.Node):
        return repr(value)
    fields = (name for name in value.__dataclass_fields__ if name not in OFFSETS)
    return (type(value).__name__, *(structure(getattr(value, name)) for name in fields))


def meaning(text):
    """All that the checker can see of a file that parses."""
    assert diagnose(text) == []
    return [
        (piece.is_member, doc_comment(text[piece.start : piece.end]), structure(parsed.node))
        for piece, parsed in zip(split(text), parse_file(text), strict=True)
        if parsed.node
    ]


def mended(text, diagnostic):
    (fix,) = diagnostic.fixes
    for edit in sorted(fix.edits, key=lambda edit: -edit.span.start):
        text = text[: edit.span.start] + edit.text + text[edit.span.end :]
    return text
