"""Where a declaration is used: in the whole workspace, or in one file."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from shapescript_core.db.program import File, Item
from shapescript_core.ide.occurrences import (
    Occurrence,
    assigned_at,
    items_mentioning,
    occurrence_at,
    occurrences,
    remembered,
)
from shapescript_core.source import Span
from shapescript_core.workspace import Workspace


class Use(NamedTuple):
    path: str
    start: int
    end: int
    is_declaration: bool
    is_write: bool


def references(
    workspace: Workspace, file: File, offset: int, with_declaration: bool = True
) -> list[Use]:
    """Under whatever names imports have given it."""
    uses = _uses(list(workspace.files.values()), file, offset)
    return [use for use in uses if with_declaration or not use.is_declaration]


def highlights(file: File, offset: int) -> list[Use]:
    return _uses([file], file, offset)


def _uses(files: list[File], file: File, offset: int) -> list[Use]:
    found = occurrence_at(file, offset)
    if found is None:
        return []
    uses = []
    for item, one in occurrences_like(files, *found):
        span = Span(item, one.start, one.end)
        is_declaration = span == one.declaration
        is_write = is_declaration or one.start in remembered(item, assigned_at)
        uses.append(Use(item.path, span.start, span.end, is_declaration, is_write))
    return sorted(uses)


def occurrences_like(
    files: Collection[File], home: Item, wanted: Occurrence
) -> Iterator[tuple[Item, Occurrence]]:
    """Those with the same declaration. Only items that have one of its names are checked."""
    if wanted.symbol.kind == "variable":
        yield from ((home, one) for one in occurrences(home) if _is_like(one, wanted))
        return
    names = list({_last_part(wanted.name): 0, _last_part(wanted.symbol.name): 0})
    seen: set[Item] = set()
    for name in names:
        for item in items_mentioning(files, name):
            for one in occurrences(item) if item not in seen else ():
                if _is_like(one, wanted):
                    yield item, one
                    if _last_part(one.name) not in names:
                        names.append(_last_part(one.name))
            seen.add(item)


def _is_like(one: Occurrence, other: Occurrence) -> bool:
    return one.declaration == other.declaration


def _last_part(dotted: str) -> str:
    return dotted.rpartition(".")[2].strip()
