"""Turns an item's text into logical lines of tokens. Comments and blank lines are dropped."""

import keyword
import re
from dataclasses import dataclass

from shapescript_core.syntax.split import NAME


class Token:
    __slots__ = ("end", "start", "text", "type")

    def __init__(self, type: str, text: str, start: int, end: int) -> None:
        self.type = type
        self.text = text
        self.start = start
        self.end = end


@dataclass(slots=True, eq=False, repr=False)
class Line:
    """A statement's tokens, over however many lines of text. `unclosed` is an open bracket."""

    indent: str
    tokens: list[Token]
    unclosed: Token | None = None


_STRING = "|".join(
    [
        r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"""',
        r"'''(?:[^'\\]|\\[\s\S]|'(?!''))*+'''",
        r'"(?:[^"\\\n]|\\[\s\S])*+"',
        r"'(?:[^'\\\n]|\\[\s\S])*+'",
    ]
)
_TOKEN = re.compile(
    r"(?:[ \t\f]+|\\\n|#[^\n]*)*+(?:"
    rf"(?P<STRING>(?:[rRfF]|[rR][fF]|[fF][rR])?(?:{_STRING}))"
    r"|(?P<SPACED>(?:is[ \t]+not|not[ \t]+in)\b)"
    rf"|(?P<NAME>{NAME})"
    r"|(?P<NUMBER>0[xXoObB]\w+|(?:\d[\d_]*(?:\.(?!\.)[\d_]*)?|\.\d[\d_]*)(?:[eE][+-]?\d+)?\w*)"
    r"|(?P<SYMBOL>\|>|->|\.\.\.?|(?:\*\*|//|<<|>>|[-+*/%@&|^<>=!])=|\*\*|//|<<|>>"
    r"|[-+*/%@&|^~<>=()\[\],:.?])"
    r"|(?P<NEWLINE>\n)"
    r"""|(?P<UNTERMINATED>["'][^\n]*)"""
    r"|(?P<STRAY>.)|\Z)"
)


def _all(type: str, spellings: str) -> dict[str, str]:
    return dict.fromkeys(spellings.split(), type)


_TYPES = {
    **dict.fromkeys(keyword.kwlist, "RESERVED"),
    **{word: word.upper() for word in ("if", "elif", "else", "while", "for", "in", "not", "with")},
    **{word: word.upper() for word in ("return", "assert", "import", "from", "as", "to")},
    **_all("JUMP", "break continue pass"),
    **_all("CONSTANT", "True False None"),
    **_all("OPERATOR", "and or is ** @ & ^ << >> < > <= >= == !="),
    **_all("UPDATE", "+= -= *= /= //= %= **= @= &= |= ^= <<= >>="),
    **_all("SIGN", "+ -"),
    **_all("SLASH", "/ // %"),
    **{"*": "STAR", "|": "BAR", "~": "TILDE", "|>": "PIPE", "->": "_ARROW", "=": "_EQUAL"},
    **{"(": "LPAR", ")": "RPAR", "[": "LSQB", "]": "RSQB", ",": "_COMMA", ":": "COLON"},
    **{".": "_DOT", "..": "GROUP", "...": "DOTS", "?": "QUESTION"},
}
RESERVED_WORDS = frozenset([*keyword.kwlist, "to"])
_OPENER_OF = {"RPAR": "LPAR", "RSQB": "LSQB"}
_STARTS_STATEMENT = frozenset(["RETURN", "WHILE", "ELIF", "WITH", "ASSERT", "JUMP"])


def tokenize(text: str, start: int = 0, end: int | None = None) -> list[list[Token]]:
    """The tokens of each line of text that has any."""
    rows: list[list[Token]] = []
    row: list[Token] = []
    for match in _TOKEN.finditer(text, start, len(text) if end is None else end):
        type = match.lastgroup
        if type is None or type == "NEWLINE":
            if row:
                rows.append(row)
                row = []
            continue
        spelling = match[type]
        stop = match.end()
        begin = stop - len(spelling)
        if type in ("NAME", "SYMBOL"):
            type = _TYPES.get(spelling, "NAME")
        elif type == "SPACED":
            type, spelling = "OPERATOR", " ".join(spelling.split())
        row.append(Token(type, spelling, begin, stop))
    return rows


def comment_spans(text: str) -> list[tuple[int, int]]:
    matches = re.finditer(rf"{_STRING}|(#[^\n]*)", text)
    return [match.span() for match in matches if match[1]]


def logical_lines(text: str) -> list[Line]:
    """Joins lines inside brackets and before `|>`. A bracket left open costs one statement."""
    rows = tokenize(text)
    unmatched = _unmatched_openers(rows)
    lines: list[Line] = []
    depth = 0
    for row in rows:
        first = row[0]
        indent = text[text.rfind("\n", 0, first.start) + 1 : first.start]
        if lines and (depth or first.type == "PIPE" or _continues_unclosed(lines[-1], indent)):
            line = lines[-1]
            line.tokens += row
        else:
            line = Line(indent, row)
            lines.append(line)
        for token in row:
            if token.type in ("LPAR", "LSQB"):
                if token.start in unmatched:
                    line.unclosed = token
                else:
                    depth += 1
            elif depth and token.type in _OPENER_OF:
                depth -= 1
    return lines


def _continues_unclosed(line: Line, indent: str) -> bool:
    return (
        line.unclosed is not None
        and len(indent) > len(line.indent)
        and line.tokens[-1].type != "COLON"
    )


def _unmatched_openers(rows: list[list[Token]]) -> set[int]:
    unmatched: set[int] = set()
    stack: list[Token] = []
    for row in rows:
        if stack and row[0].type in _STARTS_STATEMENT:
            unmatched.update(token.start for token in stack)
            stack.clear()
        for token in row:
            if token.type in ("LPAR", "LSQB"):
                stack.append(token)
            elif stack and token.type in _OPENER_OF:
                # In `f(x[0)`, the `)` closes the `(` and leaves the `[` open.
                wanted = _OPENER_OF[token.type]
                if stack[-1].type != wanted and len(stack) > 1 and stack[-2].type == wanted:
                    unmatched.add(stack.pop().start)
                stack.pop()
    return unmatched | {token.start for token in stack}
