"""The text of an open document, exactly as the client has it."""

import re

from lsprotocol import types as lsp

from shapescript_lsp.positions import index_of

# Unlike Python's, the protocol's lines do not end at a form feed or at U+2028.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]*\Z")


class Buffer:
    """Each of `lines` has its ending, except the last, which may be empty."""

    def __init__(self, uri: str, version: int, text: str) -> None:
        self.uri = uri
        self.version = version
        self.lines = _lines(text)

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def line_end(self) -> str:
        first = self.lines[0]
        return first[len(first.rstrip("\r\n")) :] or "\n"

    def apply(self, change: lsp.TextDocumentContentChangeEvent, encoding: str) -> int:
        """Gives the number of a line above which nothing has changed."""
        if isinstance(change, lsp.TextDocumentContentChangeWholeDocument):
            self.lines = _lines(change.text)
            return 0
        ends = (self._place(one, encoding) for one in (change.range.start, change.range.end))
        (first, start), (last, end) = sorted(ends)
        lines = self.lines
        # With the line above, since a `\r` that ends it may join a `\n` that now follows.
        above = max(first - 1, 0)
        kept = "".join(lines[above:first]) + lines[first][:start]
        new = _lines(kept + change.text + lines[last][end:])
        lines[above : last + 1] = new if last + 1 == len(lines) else new[:-1]
        return above

    def _place(self, position: lsp.Position, encoding: str) -> tuple[int, int]:
        if position.line >= len(self.lines):
            return len(self.lines) - 1, len(self.lines[-1])
        line = self.lines[position.line].rstrip("\r\n")
        return position.line, index_of(line, position.character, encoding)


def _lines(text: str) -> list[str]:
    lines: list[str] = _LINE.findall(text)
    # After a last line that has text, the pattern also matches the empty end.
    return lines[:-1] if text and text[-1] not in "\r\n" else lines
