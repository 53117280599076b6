"""Checks a large input on several cores.

This process goes through the items in order. Forked workers start from the other end, and only mark
the items that have nothing to report, which it then skips. So it finds every diagnostic itself,
never waits for a worker, and gives the same report if one of them dies.
"""

import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from shapescript_core.check.program import File, Item
from shapescript_core.workspace import Workspace, check_items, diagnostics_of

# With less text for each, a worker spends more on reading the library than it saves.
_TEXT_PER_PROCESS = 8_000
_MOST_PROCESSES = 8
_BATCH = 32
# The same on every system that forks. Importing `signal` takes a millisecond.
_SIGKILL = 9
_FREE, _TAKEN, _QUIET = range(3)


def process_count(files: Sequence[File]) -> int:
    if not hasattr(os, "fork"):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = sum(len(file.text) for file in files) // _TEXT_PER_PROCESS
    return min(cores or 1, wanted, _MOST_PROCESSES)


def check_ahead(workspace: Workspace, files: Sequence[File], processes: int) -> None:
    """Leaves no item of `files` unchecked. The editor's hints may be missing afterwards."""
    items = [item for file in files for item in file.items]
    batches = [range(len(items))[at : at + _BATCH] for at in range(0, len(items), _BATCH)]
    marks = mmap.mmap(-1, len(items) + 1)
    workers = []
    try:
        with suppress(OSError):
            for _ in range(processes - 1):
                workers.append(os.fork() or _work(workspace, items, batches[::-1], marks))
        for batch in batches:
            needed = [items[at] for at in batch if marks[at] != _QUIET]
            marks[batch.start] = _TAKEN
            check_items(needed)
        for file in files:
            file.unchecked.clear()
    finally:
        for worker in workers:
            with suppress(OSError):
                os.kill(worker, _SIGKILL)
                os.waitpid(worker, 0)


def _work(
    workspace: Workspace, items: list[Item], batches: list[range], marks: mmap.mmap
) -> NoReturn:
    """Two processes may take one batch at the same moment, which only wastes it."""
    try:
        for batch in batches:
            if marks[batch.start] != _FREE:
                continue
            marks[batch.start] = _TAKEN
            check_items(items[batch.start : batch.stop])
            if workspace.tracker.order_mattered:
                break
            for at in batch:
                if all(one.severity == "hint" for one in diagnostics_of(items[at])):
                    marks[at] = _QUIET
    finally:
        # Whatever went wrong, the first process meets it too, and reports it.
        os._exit(0)
