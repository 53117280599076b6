"""Breaks a line of Python that is too long, much as a formatter would."""

import ast
import re
from itertools import pairwise

WIDTH = 100
INDENT = "    "
# A word of a string with the space after it. An f-string's field is never broken.
_WORD = re.compile(r"(?:\{[^{}]*\}|`[^`{}]*`|[^ ])* *")
_Piece = tuple[str, ast.expr]


def wrapped(indent: str, head: str, text: str, tail: str) -> list[str]:
    """`text` is an expression, between the `head` and the `tail` of its statement."""
    layout = _Layout(text)
    return layout.broken(indent, head, ast.parse(text, mode="eval").body, tail, is_enclosed=False)


class _Layout:
    def __init__(self, text: str) -> None:
        self._source = text.encode()

    def _text(self, node: ast.expr) -> str:
        return self._source[node.col_offset : node.end_col_offset].decode()

    def _rows(self, indent: str, head: str, node: ast.expr, tail: str) -> list[str]:
        whole = f"{indent}{head}{self._text(node)}{tail}"
        return [whole] if len(whole) <= WIDTH else self.broken(indent, head, node, tail, True)

    def broken(
        self, indent: str, head: str, node: ast.expr, tail: str, is_enclosed: bool
    ) -> list[str]:
        """If it `is_enclosed` in brackets, it needs none of its own."""
        text, inner = self._text(node), indent + INDENT
        if len(indent) > WIDTH // 2:
            return [f"{indent}{head}{text}{tail}"]
        if parts := self._bracketed(node):
            opening, items, closing = parts
            rows = [inner + ", ".join(word + self._text(item) for word, item in items)]
            if len(rows[0]) > WIDTH or not isinstance(node, ast.Call):
                comma = "," * (len(items) > 1 or not isinstance(node, ast.Call))
                rows = [row for word, item in items for row in self._rows(inner, word, item, comma)]
            return [f"{indent}{head}{opening}", *rows, f"{indent}{closing}{tail}"]
        if isinstance(node, ast.ListComp):
            return [f"{indent}{head}[", *self._clauses(inner, node), f"{indent}]{tail}"]
        if is_enclosed and not head:
            *rows, last = self._continued(indent, node)
            return [*rows, last + tail]
        rows = [inner + text] if len(inner + text) <= WIDTH else self._continued(inner, node)
        if len(rows) == 1 and (is_enclosed or len(rows[0]) > WIDTH):
            return [f"{indent}{head}{text}{tail}"]
        return [f"{indent}{head}(", *rows, f"{indent}){tail}"]

    def _bracketed(self, node: ast.expr) -> tuple[str, list[_Piece], str] | None:
        if isinstance(node, ast.Call) and (node.args or node.keywords):
            items = [("", one) for one in node.args]
            items += [(f"{one.arg}=" if one.arg else "**", one.value) for one in node.keywords]
            end = self._source.index(b"(", node.func.end_col_offset)
            opening = self._source[node.col_offset : end + 1].decode()
            has_generator = any(isinstance(one, ast.GeneratorExp) for one in node.args)
            if len(opening) <= WIDTH // 2 and not has_generator:
                return opening, items, ")"
        if isinstance(node, ast.List | ast.Tuple) and node.elts:
            opening, closing = "[]" if isinstance(node, ast.List) else "()"
            return opening, [("", one) for one in node.elts], closing
        return None

    def _clauses(self, indent: str, node: ast.ListComp) -> list[str]:
        text = self._text(node)[1:-1]
        if len(indent + text) <= WIDTH:
            return [indent + text]
        loops = self._source[self._source.index(b" for ", node.elt.end_col_offset) :]
        loops = loops[: len(loops) - len(self._source) + (node.end_col_offset or 0) - 1]
        return [*self._rows(indent, "", node.elt, ""), indent + loops.decode().lstrip()]

    def _continued(self, indent: str, node: ast.expr) -> list[str]:
        """Within brackets: a row for each operand or method, or the pieces of a string."""
        text = self._text(node)
        if isinstance(node, ast.JoinedStr | ast.Constant) and text.endswith('"'):
            return _pieces_of_string(indent, text)
        if isinstance(node, ast.IfExp) and not any(
            isinstance(one, ast.IfExp | ast.Lambda) for one in (node.body, node.test)
        ):
            pieces = (("", node.body), ("if ", node.test), ("else ", node.orelse))
            return [row for word, piece in pieces for row in self._rows(indent, word, piece, "")]
        cuts = [node.col_offset, *sorted(self._cuts(node)), node.end_col_offset]
        return [indent + self._source[start:end].decode().strip() for start, end in pairwise(cuts)]

    def _cuts(self, node: ast.expr) -> list[int]:
        """The offsets of its loosest operators, or of the dots before its methods."""
        before: list[ast.expr] = []
        if isinstance(node, ast.BoolOp):
            before = node.values[:-1]
        elif isinstance(node, ast.BinOp | ast.Compare):
            before = [node.left]
        while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node = node.func.value
            before += [node] * isinstance(node, ast.Call | ast.BinOp)
        rests = (self._source[one.end_col_offset :].lstrip(b")") for one in before)
        return [len(self._source) - len(rest) for rest in rests]


def _pieces_of_string(indent: str, literal: str) -> list[str]:
    prefix, _, text = literal[:-1].partition('"')
    # Braces within braces are beyond `_WORD`.
    words = [text] if re.search(r"\{[^}]*\{", text) else _WORD.findall(text)
    pieces = [""]
    for word in words:
        if pieces[-1] and word and len(indent + prefix + pieces[-1] + word) > WIDTH - 3:
            pieces.append("")
        pieces[-1] += word
    return [f'{indent}{prefix * ("{" in one or "}" in one)}"{one}"' for one in pieces]
