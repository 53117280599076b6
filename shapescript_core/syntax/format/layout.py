"""Fits one statement to the page. Knows nothing of the language.

A statement is a flat list of text and gaps, bracketed into groups. A group stays on one line if it
fits together with the text that follows it up to the next gap. Otherwise all its own gaps break.
"""

from dataclasses import dataclass
from enum import Enum, auto

WIDTH = 100
INDENT = "    "


@dataclass(slots=True)
class _Group:
    start: int
    width: int = 0
    tail: int = 0
    forced: bool = False


@dataclass(slots=True)
class _Gap:
    flat: str
    depth: int


@dataclass(slots=True)
class _Remark:
    text: str


class _Mark(Enum):
    CLOSE = auto()
    LAST_COMMA = auto()


class Layout:
    def __init__(self, depth: int = 0) -> None:
        # How far the line after the next gap is indented.
        self.depth = depth
        self._margin = INDENT * depth
        self._parts: list[str | _Group | _Gap | _Remark | _Mark] = []
        self._length = 0
        self._open: list[_Group] = []
        self._awaiting_gap: list[_Group] = []

    def text(self, text: str) -> None:
        self._parts.append(text)
        first_line, newline, _ = text.partition("\n")
        self._length += len(first_line)
        self._extend_tails(len(first_line))
        if newline:
            self._awaiting_gap.clear()

    def remark(self, text: str) -> None:
        """Text that ends a line, and may run past the edge of the page."""
        self._parts.append(_Remark(text))

    def gap(self, flat: str, forced: bool = False) -> None:
        """`flat`, or a new line if the group breaks. A forced gap breaks every group around it."""
        self._parts.append(_Gap(flat, self.depth))
        self._length += len(flat)
        self._awaiting_gap.clear()
        if forced:
            self.force()

    def last_comma(self) -> None:
        """A comma that shows only if the group breaks."""
        self._parts.append(_Mark.LAST_COMMA)
        self._extend_tails(1)

    def open(self) -> None:
        self._open.append(_Group(self._length))
        self._parts.append(self._open[-1])

    def force(self) -> None:
        if self._open:
            self._open[-1].forced = True

    def close(self) -> None:
        group = self._open.pop()
        group.width = self._length - group.start
        self._parts.append(_Mark.CLOSE)
        self._awaiting_gap.append(group)
        if group.forced:
            self.force()

    def _extend_tails(self, width: int) -> None:
        if self._awaiting_gap:
            for group in self._awaiting_gap:
                group.tail += width
            # A group that is already too long needs no more counting.
            self._awaiting_gap = [group for group in self._awaiting_gap if group.tail <= WIDTH]

    def on_one_line(self) -> str:
        parts = (part.flat if isinstance(part, _Gap) else part for part in self._parts)
        return "".join(part for part in parts if isinstance(part, str))

    def fitted(self) -> str:
        output = [self._margin]
        column = len(self._margin)
        broken = [True]
        for part in self._parts:
            if isinstance(part, _Group):
                too_long = column + part.width + part.tail > WIDTH
                broken.append(broken[-1] and (part.forced or too_long))
                continue
            if part is _Mark.CLOSE:
                broken.pop()
                continue
            if isinstance(part, _Gap):
                text = "\n" + INDENT * part.depth if broken[-1] else part.flat
            elif part is _Mark.LAST_COMMA:
                text = "," if broken[-1] else ""
            else:
                text = part if isinstance(part, str) else part.text
            output.append(text)
            _, newline, last_line = text.rpartition("\n")
            column = len(last_line) + (0 if newline else column)
        return "".join(output)
