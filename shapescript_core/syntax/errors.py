"""Why a line does not parse, in words that name the cause."""

import unicodedata
from collections.abc import Collection
from typing import Protocol

from shapescript_core import limits
from shapescript_core.syntax.lexer import RESERVED_WORDS, Token


class Stretch(Protocol):
    start: int
    end: int


class Refused(Exception):
    """A syntax error. `edits` are (start, end, text), and mend it if there are any."""

    def __init__(self, at: Stretch, message: str, help: str = "", code: str = "E0101") -> None:
        self.start = at.start
        self.end = at.end
        self.message = message
        self.help = help
        self.code = code
        self.fix_title = ""
        self.edits: list[tuple[int, int, str]] = []

    def mended_by(self, title: str, *edits: tuple[int, int, str]) -> "Refused":
        self.fix_title = title
        self.edits = list(edits)
        return self

    @staticmethod
    def too_deep(at: Stretch) -> "Refused":
        return Refused(
            at,
            f"this expression is more than {limits.EXPRESSION_DEPTH} operations deep",
            "give some of its parts names",
            "E0104",
        )


LOOKALIKES = {
    **dict.fromkeys("\u00a0\u2002\u2003\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff", ""),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("−–—", "-"),
    **{"×": "*", "→": "->", "…": "...", "≤": "<=", "≥": ">=", "，": ",", "：": ":"},
    **{"（": "(", "）": ")"},
}
_STRAY_ADVICE = {
    ";": "put each statement on a line of its own",
    "{": "there are no dicts or sets; use a tuple or a list",
    "!": "write `not` for a `bool`, and `~` for a mask",
}
_RESERVED_ADVICE = {
    "lambda": "declare a function with `fn`, and pass its name",
    "raise": 'write `assert condition, "message"`',
    "try": "errors stop the program; catch them in Python",
}
_OPERATORS = ("OPERATOR", "SIGN", "STAR", "SLASH", "BAR")


def stray_character(token: Token) -> Refused:
    character = token.text
    if character.isascii() and character.isprintable():
        return Refused(token, f"unexpected `{character}`", _STRAY_ADVICE.get(character, ""))
    name = unicodedata.name(character, "a control character").lower()
    refusal = Refused(token, f"unexpected character U+{ord(character):04X} ({name})", code="E0102")
    if character in LOOKALIKES:
        plain = LOOKALIKES[character]
        wanted = {" ": "an ordinary space", "": "nothing"}.get(plain, f"`{plain}`")
        refusal.help = f"it was probably pasted from a page; replace it with {wanted}"
    return refusal


def unexpected(tokens: list[Token], index: int, accepted: Collection[str]) -> Refused:
    """The error for `tokens[index]`, or for the end of the line if `index` is past it."""
    if index == len(tokens):
        return _ends_early(tokens, accepted)
    token = tokens[index]
    before = tokens[index - 1] if index else token
    if token.type == "STRAY":
        return stray_character(token)
    if token.type == "UNTERMINATED":
        return Refused(token, "this string is never closed")
    if token.type == "RESERVED" and token.text in _RESERVED_ADVICE:
        return Refused(token, f"there is no `{token.text}`", _RESERVED_ADVICE[token.text])
    if token.type in ("RPAR", "RSQB") and _depth(tokens[:index]) == 0:
        return Refused(token, f"this `{token.text}` closes nothing")
    following = tokens[index + 1].type if index + 1 < len(tokens) else ""
    if token.text in RESERVED_WORDS and "NAME" in accepted and following in ("_EQUAL", "COLON"):
        return Refused(token, f"`{token.text}` is reserved, and cannot be a name")
    refusal = Refused(token, f"unexpected `{token.text[:40]}`")
    if wanted := _describe(accepted):
        refusal.message = f"expected {wanted}, found `{token.text[:40]}`"
    retyped = any(earlier.type in ("TO", "AS") for earlier in tokens[:index])
    if token.type == "DOTS" and "GROUP" in accepted:
        refusal.help = "any number of axes is a named group, as in `[..b D]`"
    elif token.type == "SIGN" and "GROUP" in accepted:
        refusal.help = "sizes are never negative; name the axis, as in `[b t*D]`"
    elif token.type in (*_OPERATORS, "IF") and retyped and "PIPE" in accepted:
        refusal.help = "`to` and `as` bind last; use brackets, as in `(x to float) * 2`"
    elif token.type == "LSQB" and before.text in ("list", "tuple", "Tuple", "Optional", "Tensor"):
        refusal.help = "types are written `[b D]`, `(A, B)`, `List[T, n]` and `T | None`"
    elif token.type == "_EQUAL" and tokens[0].type in ("IF", "ELIF", "WHILE", "ASSERT"):
        refusal.help = "to compare, write `==`"
    elif token.type == "FOR":
        refusal.help = "a comprehension needs square brackets"
    elif token.type == "STAR" and before.type in ("LPAR", "_COMMA", "IMPORT"):
        refusal.help = "there is no `*` unpacking; write each name"
    return refusal


def _ends_early(tokens: list[Token], accepted: Collection[str]) -> Refused:
    last = tokens[-1]
    if tokens[0].type in ("IF", "ELIF", "ELSE", "FOR", "WHILE", "WITH") and "COLON" in accepted:
        return missing_colon(last)
    if "_EQUAL" in accepted:
        return Refused(last, "expected `=` and a value after this")
    return Refused(last, f"expected {_describe(accepted) or 'more'} after `{last.text[:40]}`")


def missing_colon(last: Stretch) -> Refused:
    refusal = Refused(last, "expected `:` at the end of this line")
    return refusal.mended_by("Add the `:`", (last.end, last.end, ":"))


def _depth(tokens: list[Token]) -> int:
    return sum((t.type in ("LPAR", "LSQB")) - (t.type in ("RPAR", "RSQB")) for t in tokens)


def _describe(accepted: Collection[str]) -> str:
    for terminal, words in (
        ("TILDE", "an expression"),
        ("CONTAINER", "a type"),
        ("GROUP", "an axis or `]`"),
        ("QUESTION", "a size"),
    ):
        if terminal in accepted:
            return words
    if "INDEX" in accepted and "LSQB" in accepted:
        return "a shape, a dtype or a kind"
    return "a name" if "NAME" in accepted and len(accepted) <= 3 else ""
