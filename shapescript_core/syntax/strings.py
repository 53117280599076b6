"""String literals, and the fields of f-strings."""

import codecs
import re
from collections.abc import Callable

from shapescript_core.syntax import tree as t
from shapescript_core.syntax.errors import ParseError
from shapescript_core.syntax.lexer import Token, tokenize

_OPENING = re.compile(r"""([a-zA-Z]*)("{3}|'{3}|"|')""")
_LITERAL_TEXT = re.compile(r"(?:[^{}\\]|\\N\{[^}]*\}|\\[^{}]?|\{\{|\}\})*")
_RAW_TEXT = re.compile(r"(?:[^{}]|\{\{|\}\})*")
_ESCAPE = re.compile(r"""\\(?:([0-7]{1,3})|N\{[^}]*\}|x\w{2}|u\w{4}|U\w{8}|[\n\\'"abfnrtvNxuU])""")
_SPEC_TEXT = re.compile(r"[^{}]*")
_FIELD_PIECE = re.compile(r"""'[^']*'|"[^"]*"|[=!<>]=|[\s\S]""")
_CONVERSION = re.compile(r"(=\s*)?(?:!([rsa]))?")

# The fields of an f-string go back through the parser.
Parse = Callable[[list[Token]], t.Statement]


def string_node(tokens: list[Token], parse: Parse) -> t.Expr:
    """The node for adjacent string tokens, which join as they do in Python."""
    parts: list[str | t.Field] = []
    for token in tokens:
        parts += _Reader(token, parse).parts()
    start, end = tokens[0].start, tokens[-1].end
    if all(isinstance(part, str) for part in parts):
        return t.Literal(start, end, "".join(map(str, parts)))
    return t.FString(start, end, [part for part in parts if part != ""])


class _Reader:
    def __init__(self, token: Token, parse: Parse) -> None:
        opening = _OPENING.match(token.text)
        assert opening is not None
        self.token = token
        self.parse = parse
        self.prefix = opening[1].lower()
        self.text = token.text[: -len(opening[2])]
        self.position = opening.end()

    def parts(self) -> list[str | t.Field]:
        if "f" not in self.prefix:
            return [self._unescape(self.text[self.position :])]
        parts: list[str | t.Field] = []
        while self.position < len(self.text):
            literal = self._take(_RAW_TEXT if "r" in self.prefix else _LITERAL_TEXT)[0]
            parts.append(self._unescape(literal.replace("{{", "{").replace("}}", "}")))
            if self.text.startswith("}", self.position):
                raise ParseError(self.token, "this f-string has a single `}`", "write `}}` for one")
            if self.position < len(self.text):
                parts += self._field(nested=False)
        return parts

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self.text, self.position)
        assert match is not None
        self.position = match.end()
        return match

    def _field(self, nested: bool) -> list[str | t.Field]:
        start = self.position
        value = self._expression()
        echo, conversion = self._take(_CONVERSION).groups("")
        shown = self.text[start + 1 : self.position].removesuffix(f"!{conversion}") if echo else ""
        spec: list[str | t.Field] = []
        if self.text.startswith(":", self.position):
            self.position += 1
            spec.append(self._unescape(self._take(_SPEC_TEXT)[0]))
            while not nested and self.text.startswith("{", self.position):
                spec += [*self._field(nested=True), self._unescape(self._take(_SPEC_TEXT)[0])]
        elif echo and not conversion:
            conversion = "r"
        if self.text.startswith("!", self.position):
            raise ParseError(self.token, "a conversion in an f-string is `!r`, `!s` or `!a`")
        if not self.text.startswith("}", self.position):
            raise ParseError(
                self.token, "a `{` in this f-string is never closed", "`{{` writes one"
            )
        self.position += 1
        base = self.token.start
        spec = [part for part in spec if part != ""]
        return [shown, t.Field(base + start, base + self.position, value, conversion, spec)]

    def _expression(self) -> t.Expr:
        self.position = start = self.position + 1
        depth = 0
        for piece in _FIELD_PIECE.finditer(self.text, start):
            if depth <= 0 and piece[0] in ("}", ":", "!", "="):
                break
            depth += (piece[0] in ("(", "[")) - (piece[0] in (")", "]"))
            self.position = piece.end()
        tokens = [token for row in tokenize(self.text, start, self.position) for token in row]
        for token in tokens:
            token.start += self.token.start
            token.end += self.token.start
        statement = self.parse(tokens) if tokens else None
        if not isinstance(statement, t.Evaluate):
            raise ParseError(self.token, "each `{}` in an f-string needs an expression")
        return statement.value

    def _unescape(self, text: str) -> str:
        if "r" in self.prefix or "\\" not in text:
            return text
        try:
            return _ESCAPE.sub(_escaped, text)
        except UnicodeError:
            advice = 'write `\\\\` for a backslash, or make the string raw: `r"..."`'
            raise ParseError(
                self.token, "this string has a malformed `\\` escape", advice
            ) from None


def _escaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 8)) if escape[1] else codecs.decode(escape[0], "unicode_escape")
