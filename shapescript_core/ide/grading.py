"""How well a fix has done, judged by the diagnostics that are new after it."""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from shapescript_core.check.brackets import enclosing
from shapescript_core.db.program import File, Item
from shapescript_core.diagnostics import Diagnostic, Severity
from shapescript_core.ide.changes import Action, Shift
from shapescript_core.ide.lookup import item_at, types_in
from shapescript_core.source import Anchor
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty


class Grade(IntEnum):
    CLEAN = 0
    # The edited expression checks now, which uncovers other mistakes.
    UNCOVERS = 1
    # The edited expression has another mistake, or a program that ran now has an error.
    STUCK = 2
    FAILS = 3


class Site(NamedTuple):
    """Where a fix applies: the diagnostic that it is for, and the text that it has written."""

    code: str
    severity: Severity
    start: int
    end: int
    written: list[tuple[int, int]]
    is_guess: bool
    is_syntax: bool

    @staticmethod
    def of(diagnostic: Diagnostic, action: Action) -> "Site":
        span = diagnostic.span
        written = [(edit.start, edit.end) for edit in action.edits if edit.path == span.path]
        return Site(
            diagnostic.code,
            diagnostic.severity,
            span.start,
            span.end,
            written,
            is_guess=not action.preferred,
            is_syntax=_is_syntax(diagnostic),
        )

    def after(self, shift: Shift) -> "Site":
        def moved(start: int, end: int) -> tuple[int, int]:
            return shift.of(start)[0], shift.of(end)[1]

        start, end = moved(self.start, self.end)
        return self._replace(start=start, end=end, written=[moved(*one) for one in self.written])

    @property
    def grade_of_others(self) -> Grade:
        """If the fix brings errors to other functions. Tidying up must never do that."""
        return Grade.FAILS if self.severity == "hint" else Grade.STUCK


def _is_syntax(diagnostic: Diagnostic) -> bool:
    span = diagnostic.span
    parsed = span.anchor.parsed.diagnostics if isinstance(span.anchor, Item) else ()
    return any(one.span == span for one in parsed)


def grades(file: File, sites: list[Site], new: list[Diagnostic]) -> dict[Anchor, Grade]:
    """Of each item that has a new diagnostic."""
    by_item: dict[Anchor | None, list[Site]] = {}
    for site in sites:
        by_item.setdefault(item_at(file, site.start), []).append(site)
    # An error in a declaration hides the mistakes of those that use it.
    elsewhere = max(
        Grade.UNCOVERS if site.severity == "error" else site.grade_of_others for site in sites
    )
    found: dict[Anchor, Grade] = {}
    for one in new:
        item = one.span.anchor
        own = [_grade(item, site, one) for site in by_item.get(item, ()) if isinstance(item, Item)]
        found[item] = max(found.get(item, Grade.CLEAN), *own or [elsewhere])
    return found


def _grade(item: Item, site: Site, new: Diagnostic) -> Grade:
    start, end = new.span.start, new.span.end
    if site.severity == "hint" or (_is_syntax(new) and not site.is_syntax):
        return Grade.FAILS
    if (new.code == site.code or _is_syntax(new)) and start <= site.end and site.start <= end:
        return Grade.FAILS if site.is_guess else Grade.STUCK
    is_written = any(a <= start and end <= b and end - start < b - a for a, b in site.written)
    # A line that could not be read has all its mistakes still to show.
    if site.is_guess and is_written and new.severity == "error" and not site.is_syntax:
        return Grade.FAILS
    if new.severity != "error":
        return Grade.UNCOVERS
    if site.severity != "error":
        return Grade.STUCK
    repaired = _unchecked_around(item, site)
    is_inside = (
        repaired and repaired.start <= start - item.offset and end - item.offset <= repaired.end
    )
    return Grade.STUCK if is_inside else Grade.UNCOVERS


def _unchecked_around(item: Item, site: Site) -> t.Node | None:
    """The expression that was fixed, if it has no type yet. A call's name stands for the call."""
    types = types_in(item)
    path = enclosing(item, t.Node(site.start - item.offset, site.end - item.offset))
    for parent, node in reversed(list(pairwise(path))):
        type_ = types.get((node.start, node.end))
        is_keyword = isinstance(parent, t.Argument) and parent.name is not None
        is_callee = isinstance(parent, t.Pipe) or getattr(parent, "callee", None) is node
        is_part = is_keyword or is_callee or isinstance(node, t.Argument)
        if type_ is not None and not is_part:
            return node if type_ is ty.UNKNOWN else None
    return None
