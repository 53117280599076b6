"""Writes brackets and gaps into a layout, and puts each comment at the first gap after it."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from shapescript_core.syntax import tree as t
from shapescript_core.syntax.format.layout import Layout

_N = TypeVar("_N", bound=t.Node)
_COMMA_NEXT = re.compile(r"(?:\s|\\\n|#[^\n]*)*+,")


class Comment(NamedTuple):
    """`start` is an offset in the file. `trails` says that code precedes it on its line."""

    start: int
    text: str
    trails: bool


class Writer:
    """`text` is an item's, and starts at `base` in its file. `comments` are those not yet shown."""

    def __init__(self, text: str, base: int, comments: deque[Comment], depth: int) -> None:
        self.text = text
        self.base = base
        self.comments = comments
        self.layout = Layout(depth)
        self.write = self.layout.text
        self.brackets = 0

    def copy(self, node: t.Node) -> None:
        self.write(self.text[node.start : node.end])

    def has_comment(self, before: int) -> bool:
        return bool(self.comments) and self.comments[0].start < self.base + before

    def flush_comments(self, before: int) -> None:
        """Writes the comments that precede an offset. A gap must follow."""
        first = True
        while self.has_comment(before):
            comment = self.comments.popleft()
            if first and comment.trails:
                self.layout.remark("  " + comment.text)
            else:
                self.layout.gap("")
                self.layout.remark(comment.text)
            self.layout.force()
            first = False

    def gap(self, flat: str, before: int) -> None:
        self.flush_comments(before)
        self.layout.gap(flat)

    def gap_in_brackets(self, before: int) -> None:
        """A space. Only brackets let a line end here."""
        if self.brackets:
            self.gap(" ", before)
        else:
            self.write(" ")

    @contextmanager
    def group(self) -> Iterator[None]:
        self.layout.open()
        yield
        self.layout.close()

    @contextmanager
    def bracketed(self, pair: str, first: int, end: int) -> Iterator[None]:
        """Brackets that break with the current group, around what lies from `first` to `end`."""
        self.write(pair[0])
        self.brackets += 1
        self.layout.depth += 1
        self.gap("", first)
        with self.group():
            yield
            self.flush_comments(end)
        self.brackets -= 1
        self.layout.depth -= 1
        self.layout.gap("")
        self.write(pair[1])

    def listed(
        self,
        pair: str,
        nodes: Sequence[_N],
        write: Callable[[_N], None],
        end: int,
        is_tuple: bool = False,
    ) -> None:
        """On one line, on one line of their own, or one to a line, as a last comma also asks."""
        if not nodes:
            self.unbroken(pair, nodes, write, end, "")
            return
        with self.bracketed(pair, nodes[0].start, end):
            for index, node in enumerate(nodes):
                if index:
                    self.write(",")
                    self.gap(" ", node.start)
                write(node)
            if is_tuple and len(nodes) == 1:
                self.write(",")
                return
            self.layout.last_comma()
            if _COMMA_NEXT.match(self.text, nodes[-1].end, end):
                self.layout.force()

    def unbroken(
        self, pair: str, nodes: Sequence[_N], write: Callable[[_N], None], end: int, comma: str
    ) -> None:
        """Brackets that read badly over several lines, and so break only to hold a comment."""
        if not self.has_comment(end):
            self.write(pair[0])
            self.joined(f"{comma} ", nodes, write)
            self.write(pair[1])
        elif nodes:
            with self.bracketed(pair, nodes[0].start, end):
                for index, node in enumerate(nodes):
                    if index:
                        self.write(comma)
                        self.gap(" ", node.start)
                    write(node)
        else:
            self.write(pair[0])
            self.layout.depth += 1
            self.flush_comments(end)
            self.layout.depth -= 1
            self.layout.gap("")
            self.write(pair[1])

    def joined(self, separator: str, nodes: Sequence[_N], write: Callable[[_N], None]) -> None:
        for index, node in enumerate(nodes):
            if index:
                self.write(separator)
            write(node)
