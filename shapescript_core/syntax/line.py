"""Parses the tokens of one logical line with lark, settling soft keywords on the way."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import Any

from lark import Lark, UnexpectedToken

from shapescript_core import limits
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.builder import Builder
from shapescript_core.syntax.errors import Refused, unexpected
from shapescript_core.syntax.lexer import Token

# Each soft keyword's terminal, and the token that must follow it (any, if None).
_SOFT: dict[str, tuple[str, tuple[str, ...] | None]] = {
    "fn": ("FN", ("NAME", "LPAR")),
    "model": ("MODEL", ("NAME",)),
    "extern": ("EXTERN", ("NAME",)),
    "devices": ("DEVICES", ("NAME",)),
    **dict.fromkeys(("dim", "const", "param", "state", "layer"), ("DEFINE", ("NAME",))),
    "where": ("WHERE", None),
    "over": ("OVER", None),
    "axis": ("AXIS", ("NAME",)),
    "Index": ("INDEX", ("LSQB",)),
    **dict.fromkeys(("List", "Stream"), ("CONTAINER", ("LSQB",))),
    **dict.fromkeys(("min", "max", "len"), ("SIZE_FUNCTION", ("LPAR",))),
}


@cache
def _lark() -> Lark:
    # lark unpickles its cache, so it must live where only this user can write.
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(home, "shapescript")
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
    with open(
        os.path.join(os.path.dirname(__file__), "shapescript.lark"), encoding="utf-8"
    ) as file:
        grammar = file.read()
    builder: Any = Builder()
    tables = os.path.join(folder, "grammar.tables")
    return Lark(
        grammar, parser="lalr", lexer="basic", start="line", transformer=builder, cache=tables
    )


def parse_line(tokens: list[Token]) -> t.Statement:
    """Raises `Refused` if the tokens are not one statement."""
    if len(tokens) > limits.BRACKET_DEPTH:
        check_brackets(tokens)
    parser = _lark().parse_interactive()
    feed: Any = parser.feed_token
    shape_depths: list[int] = []
    depth = index = 0
    try:
        for index, token in enumerate(tokens):
            type = token.type
            if type == "NAME":
                if token.text in _SOFT:
                    _settle_soft_keyword(tokens, index, parser.choices())
                elif not token.text.isascii() and not token.text.isidentifier():
                    raise Refused(token, f"`{token.text}` cannot be a name")
            elif type == "LSQB" or type == "LPAR":
                depth += 1
                feed(token)
                if type == "LSQB" and "GROUP" in parser.choices():
                    shape_depths.append(depth)
                continue
            elif type == "RSQB" or type == "RPAR":
                if shape_depths and shape_depths[-1] == depth:
                    shape_depths.pop()
                depth -= 1
            elif type == "_COMMA" and shape_depths and shape_depths[-1] == depth:
                token.type = "SHAPE_COMMA"
            feed(token)
        index = len(tokens)
        statement: t.Statement = feed(Token("$END", "", tokens[-1].end, tokens[-1].end))
    except UnexpectedToken:
        raise unexpected(tokens, index, [c for c in parser.choices() if c.isupper()]) from None
    if len(tokens) > limits.EXPRESSION_DEPTH:
        _check_depth(statement)
    return statement


def _settle_soft_keyword(tokens: list[Token], index: int, accepted: Collection[str]) -> None:
    token = tokens[index]
    terminal, followers = _SOFT[token.text]
    following = tokens[index + 1].type if index + 1 < len(tokens) else ""
    if terminal == "FN" and following == "LPAR" and "TILDE" in accepted:
        return  # a call of a variable named `fn`
    if terminal in accepted and (followers is None or following in followers):
        token.type = terminal


def check_brackets(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += (token.type in ("LPAR", "LSQB")) - (token.type in ("RPAR", "RSQB"))
        if depth > limits.BRACKET_DEPTH:
            message = f"brackets are nested more than {limits.BRACKET_DEPTH} deep"
            raise Refused(token, message, code="E0104")


def _check_depth(statement: t.Statement) -> None:
    level: list[t.Node] = [statement]
    for _ in range(limits.EXPRESSION_DEPTH + 1):
        level = [child for node in level for child in t.children(node)]
        if not level:
            return
    raise Refused.too_deep(level[0])
