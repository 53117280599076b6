"""Quick fixes. Each is tried out first: it must remove its diagnostic and bring no new one.

One mistake often hides the next, as in `F.softmax(self.fc(x), dim=1)`. A fix therefore goes on
through those that it uncovers, as long as each has a fix that is beyond doubt.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from shapescript_core.check.program import File
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ide.changes import QUICK_FIX, Action, Shift, TextEdit, applied
from shapescript_core.ide.trials import (
    Problem,
    breaks_importers,
    brought,
    edits_of,
    loses_comments,
    problem_of,
    reported,
)
from shapescript_core.ide.unused import unused
from shapescript_core.ide.wider_fixes import wider_fixes
from shapescript_core.source import Anchor
from shapescript_core.workspace import Workspace

# How many mistakes may hide behind one another, and how many diagnostics one request is about.
_MOST_STEPS = 24
_MOST_PROBLEMS = 20
# Their preferred fixes keep what the code means.
_SPELLINGS = ("E0102", "E0105", "E0206", "W0503")


class _Candidate(NamedTuple):
    problem: Problem
    action: Action
    item: Anchor


class _Outcome(NamedTuple):
    """Without `edits` the fixes do not work, and `spoilt` has the items where that shows."""

    edits: list[TextEdit]
    spoilt: set[Anchor]


def quick_fixes(
    workspace: Workspace, file: File, start: int, end: int
) -> list[tuple[Problem, Action]]:
    """For the diagnostics and hints that touch a stretch. A preferred fix comes first."""
    touching = [
        one
        for one in (*workspace.diagnostics(file), *unused(file))
        if one.span.start <= end and start <= one.span.end
    ]
    offers = [
        (problem_of(one), one.span.anchor, list(_offered(workspace, file, one)))
        for one in touching[:_MOST_PROBLEMS]
    ]
    found = []
    for problem, item, actions in offers:
        working: dict[str, Action] = {}
        for action in sorted(actions, key=lambda action: not action.preferred):
            if edits := _completed(workspace, file, [_Candidate(problem, action, item)]).edits:
                working.setdefault(applied(file.text, edits), action._replace(edits=edits))
        is_clear = sum(action.preferred for action in working.values()) == 1
        found += [
            (problem, a._replace(preferred=a.preferred and is_clear)) for a in working.values()
        ]
    return found


def apply_preferred(workspace: Workspace, file: File) -> str:
    """The text once no preferred fix is left. The workspace keeps the text that it had."""
    if file.problem:
        return file.text
    with workspace.speculate({file.path: file.text}):
        while edits := _most_that_work(workspace, file):
            workspace.set_text(file.path, applied(file.text, edits))
        return file.text


def _offered(workspace: Workspace, file: File, diagnostic: Diagnostic) -> Iterator[Action]:
    for fix in diagnostic.fixes:
        edits = edits_of(fix)
        if edits and all(edit.path == file.path for edit in edits):
            yield Action(fix.title, QUICK_FIX, edits, fix.preferred)
    yield from wider_fixes(workspace, file, diagnostic)


def _preferred(
    workspace: Workspace, file: File, diagnostics: list[Diagnostic], title: str = ""
) -> list[_Candidate]:
    """The one preferred fix of each, or the one with that title, which the user has chosen."""
    found = []
    for diagnostic in diagnostics:
        offered = _offered(workspace, file, diagnostic)
        actions = [one for one in offered if one.preferred or one.title == title]
        found += [
            _Candidate(problem_of(diagnostic), one, diagnostic.span.anchor)
            for one in actions
            if len(actions) == 1
        ]
    return found


def _apart(candidates: list[_Candidate]) -> list[_Candidate]:
    """Without those that touch the stretch that an earlier one edits."""
    kept: list[_Candidate] = []
    for candidate in sorted(candidates, key=lambda one: one.action.edits[0].start):
        if not kept or kept[-1].action.edits[-1].end < candidate.action.edits[0].start:
            kept.append(candidate)
    return kept


def _most_that_work(workspace: Workspace, file: File) -> list[TextEdit]:
    """Tries all at once, less the items that go wrong, so that a long file needs few trials."""

    def tried(some: list[_Candidate]) -> _Outcome:
        return _completed(workspace, file, _apart(some), allows_warnings=True)

    def working(some: list[_Candidate]) -> list[_Candidate]:
        if tried(some).edits:
            return some
        half = len(some) // 2
        return [*working(some[:half]), *working(some[half:])] if half else []

    candidates = hopeful = _preferred(workspace, file, reported(workspace, file))
    while hopeful:
        edits, spoilt = tried(hopeful)
        if edits:
            return edits
        others = [one for one in hopeful if one.item not in spoilt]
        hopeful = others if len(others) < len(hopeful) else []
    groups = [working(list(some)) for _, some in groupby(candidates, key=lambda one: one.item)]
    found = [one for group in groups for one in group]
    return (tried(found).edits or tried(found[:1]).edits) if found else []


def _completed(
    workspace: Workspace, file: File, chosen: list[_Candidate], allows_warnings: bool = False
) -> _Outcome:
    """Applies the fixes, and those for what they uncover.

    `allows_warnings` is for the warnings that an error hid.
    """
    original, first = file.text, _edits(chosen)
    title, codes = chosen[0].action.title, {one.problem.code for one in chosen}
    # How much of the text's start and end no step has touched.
    head = tail = len(original)
    with workspace.speculate({file.path: original}):
        known = [problem_of(one) for one in reported(workspace, file)]
        waiting = {one.problem for one in chosen}
        hiding = {one.item for one in chosen if allows_warnings and one.problem.code[0] == "E"}
        for step in range(_MOST_STEPS):
            edits = _edits(chosen)
            if loses_comments(file.text, edits):
                return _Outcome([], set())
            head, tail = min(head, edits[0].start), min(tail, len(file.text) - edits[-1].end)
            workspace.set_text(file.path, applied(file.text, edits))
            found = reported(workspace, file)
            new = brought(found, [one for one in known if one not in waiting], Shift(edits))
            new = [one for one in new if one.severity == "error" or one.span.anchor not in hiding]
            if not new:
                break
            stuck = [one for one in new if not _may_follow(one, title)]
            chosen = [] if stuck else _apart(_preferred(workspace, file, new, title))
            if not chosen or step == _MOST_STEPS - 1:
                return _Outcome([], {one.span.anchor for one in stuck or new})
            known, waiting = [problem_of(one) for one in found], {problem_of(one) for one in new}
        whole = TextEdit(file.path, head, len(original) - tail, file.text[head : -tail or None])
    result = [whole] if step else first
    # Putting a spelling right can only uncover what was wrong in other files already.
    is_safe = codes <= set(_SPELLINGS) or not breaks_importers(workspace, file, result)
    return _Outcome(result if is_safe and applied(original, result) != original else [], set())


def _may_follow(diagnostic: Diagnostic, title: str) -> bool:
    """Only spellings are put right unasked, or the same mistake in another place."""
    return diagnostic.code in _SPELLINGS or any(fix.title == title for fix in diagnostic.fixes)


def _edits(candidates: list[_Candidate]) -> list[TextEdit]:
    return [edit for candidate in candidates for edit in candidate.action.edits]
