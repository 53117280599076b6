"""The exception that carries a syntax error out of a line, on its way to being a diagnostic."""

from typing import Protocol, Self

from shapescript_core import limits
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.diagnostics.causes import Cause, OverLimit, Unexpected
from shapescript_core.source import Anchor, Span


class Stretch(Protocol):
    start: int
    end: int


class ParseError(Exception):
    """A syntax error. `edits` are (start, end, text), and fix it if there are any."""

    def __init__(
        self, at: Stretch, message: str, help: str = "", cause: Cause | None = None
    ) -> None:
        self.start = at.start
        self.end = at.end
        self.message = message
        self.help = help
        self.cause = cause or Unexpected()
        self.fix_title = ""
        self.edits: list[tuple[int, int, str]] = []

    def fixed_by(self, title: str, *edits: tuple[int, int, str]) -> Self:
        self.fix_title = title
        self.edits = list(edits)
        return self

    def diagnostic(self, anchor: Anchor) -> Diagnostic:
        span = Span(anchor, self.start, self.end)
        diagnostic = Diagnostic.of(self.cause, self.message, span).help(self.help)
        if self.edits:
            edits = [(Span(anchor, start, end), text) for start, end, text in self.edits]
            diagnostic.fix(self.fix_title, *edits, preferred=True)
        return diagnostic

    @staticmethod
    def too_deep(at: Stretch) -> "ParseError":
        return ParseError(
            at,
            f"this expression is more than {limits.EXPRESSION_DEPTH} operations deep",
            "give some of its parts names",
            OverLimit(),
        )
