"""Characters that come from web pages and word processors, and look like the ones meant."""

import re
import unicodedata

from shapescript_core.diagnostics.causes import StrayText
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.errors import ParseError
from shapescript_core.syntax.lexer import PROSE

REPLACE_PASTED = "Replace the pasted characters"
_MEANT = {
    **dict.fromkeys("\u00a0\u202f\u205f\u3000", " "),
    **dict.fromkeys(map(chr, range(0x2000, 0x200B)), " "),
    **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", ""),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("−–—", "-"),
    "×": "*",
    "→": "->",
    "…": "...",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "，": ",",
    "：": ":",
    "（": "(",
    "）": ")",
    "［": "[",
    "］": "]",
    "＝": "=",
}
_QUOTED = """[“”„][^“”"\n]*+[“”"]|[‘’][^‘’'\n]*+[‘’']"""
_LOOKALIKE = f"[{''.join(_MEANT)}]"


def find_pasted(text: str) -> list[int]:
    """The offsets of such characters in code. Comments and strings may hold anything."""
    if text.isascii() or not re.search(_LOOKALIKE, text):
        return []
    offsets = []
    for match in re.finditer(
        rf"""("[^"“”\n]*+”(?![^\n"]*+")|{_QUOTED}|{_LOOKALIKE})|{PROSE}""", text
    ):
        if match[1]:
            ends = sorted({match.start(), match.end() - 1})
            offsets += [offset for offset in ends if text[offset] in _MEANT]
    return offsets


def as_meant(text: str, offsets: list[int]) -> str:
    """`text` with the pasted characters replaced, as far as that leaves every offset in place."""
    if not offsets:
        return text
    characters = list(text)
    for offset in offsets:
        meant = _MEANT[text[offset]] or " "
        if len(meant) == 1:
            characters[offset] = meant
    return "".join(characters)


def reject_pasted(text: str, offsets: list[int]) -> ParseError:
    """Pasted characters come many at a time, so one error and its fix cover them all."""
    error = unexpected_character(text[offsets[0]], offsets[0])
    meant = _MEANT[text[offsets[0]]]
    remedy = {" ": "write an ordinary space", "": "delete it"}.get(meant, f"write `{meant}`")
    error.cause = StrayText("pasted")
    error.help = f"it was probably pasted from a page; {remedy}"
    edits = [(offset, offset + 1, _MEANT[text[offset]]) for offset in offsets]
    return error.fixed_by(REPLACE_PASTED, *edits)


def unexpected_character(character: str, offset: int) -> ParseError:
    name = unicodedata.name(character, "not printable").lower()
    message = f"unexpected character U+{ord(character):04X} ({name})"
    advice = "is this file UTF-16, or not text? Save it as UTF-8" if character == "\0" else ""
    return ParseError(t.Node(offset, offset + 1), message, advice, StrayText(character))
