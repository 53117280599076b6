"""Converts between offsets in a file's clean text and the protocol's lines and columns."""

from lsprotocol import types as lsp

from shapescript_lsp.connection import Json

ENCODINGS = ("utf-8", "utf-16", "utf-32")


def units(text: str, encoding: str) -> int:
    """The length of `text` as the client counts it."""
    if encoding == "utf-32" or text.isascii():
        return len(text)
    if encoding == "utf-8":
        return len(text.encode("utf-8", "surrogatepass"))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def index_of(line: str, column: int, encoding: str) -> int:
    """Where the client's column is in a line. One past its end means its end."""
    if encoding == "utf-32" or line.isascii():
        return max(min(column, len(line)), 0)
    for index, character in enumerate(line):
        column -= units(character, encoding)
        if column < 0:
            return index
    return len(line)


class Positions:
    """Counts lines from the last place that it was asked about, so that an edit needs no new table.

    `margin` is the width of a byte-order mark that the client's text has and `text` does not.
    """

    def __init__(self, text: str, encoding: str, margin: int = 0) -> None:
        self.text = text
        self.encoding = encoding
        self.margin = margin
        # A line's number and offset. One for each direction, since they are asked about far apart.
        self._read = self._written = (0, 0)

    def edited(self, text: str, margin: int, first_line: int) -> "Positions":
        """For a text that is the same as this one above `first_line`."""
        following = Positions(text, self.encoding, margin)
        following._read = following._written = self._go_to(first_line)
        return following

    def _go_to(self, wanted: int) -> tuple[int, int]:
        """The line, or the last one if there are fewer."""
        text = self.text
        line, start = self._read if wanted > self._read[0] // 2 else (0, 0)
        while line > max(wanted, 0):
            line, start = line - 1, text.rfind("\n", 0, start - 1) + 1
        while line < wanted and (following := text.find("\n", start) + 1):
            line, start = line + 1, following
        self._read = line, start
        return self._read

    def offset(self, position: lsp.Position) -> int:
        line, start = self._go_to(position.line)
        if line < position.line:
            return len(self.text)
        end = self.text.find("\n", start)
        column = position.character - (0 if line else self.margin)
        return start + index_of(self.text[start : end if end >= 0 else None], column, self.encoding)

    def offsets(self, range_: lsp.Range) -> tuple[int, int]:
        start, end = self.offset(range_.start), self.offset(range_.end)
        return min(start, end), max(start, end)

    def position(self, offset: int) -> Json:
        text, (line, known) = self.text, self._written
        start = text.rfind("\n", 0, offset) + 1
        if start < known // 2:
            line = known = 0
        line += (
            text.count("\n", known, start) if start >= known else -text.count("\n", start, known)
        )
        self._written = line, start
        column = units(text[start:offset], self.encoding) + (0 if line else self.margin)
        return {"line": line, "character": column}

    def range(self, start: int, end: int) -> Json:
        return {"start": self.position(start), "end": self.position(end)}
