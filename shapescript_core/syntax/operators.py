"""Gives Python's precedence to a flat run of operands and operator tokens."""

from typing import Any

from shapescript_core import limits
from shapescript_core.diagnostics.causes import OverLimit
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.errors import ParseError
from shapescript_core.syntax.lexer import Token

COMPARISON = 4
PRECEDENCE = {
    op: level
    for level, ops in {
        1: ["or"],
        2: ["and"],
        COMPARISON: ["<", ">", "<=", ">=", "==", "!=", "in", "not in", "is", "is not"],
        5: ["|"],
        6: ["^"],
        7: ["&"],
        8: ["<<", ">>"],
        9: ["+", "-"],
        10: ["*", "/", "//", "%", "@"],
        12: ["**"],
    }.items()
    for op in ops
}
PREFIX_PRECEDENCE = {"not": 3, "-": 11, "+": 11, "~": 11}
# Links share their operands, so each chain nested in one doubles the work of visiting it.
_NESTED_CHAINS = 6


def operation(parts: list[Any]) -> t.Expr:
    if len(parts) > 2 * limits.EXPRESSION_DEPTH:
        raise ParseError.too_deep(parts[0])
    return _Climber(parts).climb(0)


class _Climber:
    __slots__ = ("parts", "position")

    def __init__(self, parts: list[Any]) -> None:
        self.parts = parts
        self.position = 0

    def climb(self, floor: int) -> t.Expr:
        parts = self.parts
        first = parts[self.position]
        self.position += 1
        left: t.Expr = first
        if isinstance(first, Token):
            if first.text == "not" and floor > PREFIX_PRECEDENCE["not"]:
                raise ParseError(first, "`not` needs brackets here", "write `(not ...)`")
            operand = self.climb(PREFIX_PRECEDENCE[first.text])
            left = t.Unary(first.start, operand.end, first.text, operand)
        links: list[t.Binary] = []
        while self.position < len(parts):
            token, following = parts[self.position], parts[self.position + 1]
            op = token.text
            is_two_words = op == "not" or (op == "is" and getattr(following, "text", "") == "not")
            if is_two_words:
                op = f"{op} {following.text}"
            level = PRECEDENCE[op]
            if level < floor:
                break
            self.position += 1 + is_two_words
            right = self.climb(level if op == "**" else level + 1)
            if level == COMPARISON and links:
                shared = _shared(links[-1].right)
                links.append(t.Binary(shared.start, right.end, shared, op, right))
                left = t.ChainedComparison(left.start, right.end, links)
            else:
                left = t.Binary(left.start, right.end, left, op, right)
                links = [left] if level == COMPARISON else []
        return left


def _shared(operand: t.Expr) -> t.Expr:
    if sum(isinstance(node, t.ChainedComparison) for node in t.walk(operand)) > _NESTED_CHAINS:
        message = f"more than {_NESTED_CHAINS} chains of comparisons are nested in this one"
        raise ParseError(operand, message, "give some of its parts names", OverLimit())
    return operand
