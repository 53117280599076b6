"""Orders files so that a long chain of imports never has to be followed on the stack."""

from collections.abc import Callable, Iterable
from typing import TypeVar

# Python spends several of its 1,000 frames on each import.
_MOST_NESTED = 30

File = TypeVar("File")


def imports_first(
    roots: Iterable[File], imports_of: Callable[[File], list[File]]
) -> dict[File, int]:
    """`roots` and all that they import, each after its own imports, with how deep those go."""
    depths: dict[File, int] = {}
    entered: dict[File, list[File]] = {}
    pending = list(roots)[::-1]
    while pending:
        file = pending[-1]
        if file not in entered:
            entered[file] = imports_of(file)
            pending += (one for one in reversed(entered[file]) if one not in entered)
        elif pending.pop() not in depths:
            depths[file] = 1 + max((depths.get(one, 0) for one in entered[file]), default=0)
    return depths


def preloads(root: File, imports_of: Callable[[File], list[File]]) -> list[File]:
    """What to import, in this order, before `root` runs. Nothing, if Python can nest them."""
    depths = imports_first([root], imports_of)
    return list(depths) if depths.pop(root) > _MOST_NESTED else []
