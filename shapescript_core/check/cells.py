"""Cached results that know who used them, so that an edit forgets only what it touched."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from shapescript_core import limits

T = TypeVar("T")


class Cycle(Exception):
    """A result is needed to compute itself."""


class TooDeep(Exception):
    """Too many results wait on one another."""


class Cell(Generic[T]):
    """A result, or without one, an input that results depend on. `cycle` is the one it is on.

    When it is forgotten, its `owner` is added to each of the sets in `watchers`.
    """

    __slots__ = ("cycle", "drop", "owner", "users", "uses", "value", "watchers")

    def __init__(self, owner: object = None, watchers: Sequence[set[Any]] = ()) -> None:
        self.owner = owner
        self.watchers = watchers
        self.drop: Callable[[], None] | None = None
        self.value: T | None = None
        self.users: set[Cell[Any]] = set()
        self.uses: list[Cell[Any]] = []
        self.cycle: list[Cell[Any]] | None = None

    def forget(self) -> None:
        pending: list[Cell[Any]] = [self]
        while pending:
            cell = pending.pop()
            cell.value = cell.cycle = None
            for watcher in cell.watchers:
                watcher.add(cell.owner)
            for used in cell.uses:
                used.users.discard(cell)
                if used.drop and not used.users:
                    used.drop()
            cell.uses = []
            pending += cell.users
            cell.users = set()


class Tracker:
    """Knows which cells are being computed."""

    def __init__(self) -> None:
        self._running: list[Cell[Any]] = []

    def use(self, cell: Cell[Any]) -> None:
        if self._running and (user := self._running[-1]) not in cell.users:
            cell.users.add(user)
            user.uses.append(cell)

    def use_input(self, cells: dict[str, Cell[None]], key: str, *tables: dict[str, Any]) -> None:
        """An input is kept only while something uses it, in `cells` and in `tables`."""
        if not self._running:
            return
        cell = cells.get(key)
        if cell is None:
            cell = cells[key] = Cell()
            cell.drop = partial(_drop, cell, cells, key, tables)
        self.use(cell)

    def demand(self, cell: Cell[T], compute: Callable[..., T], *arguments: object) -> T:
        self.use(cell)
        if cell.value is not None:
            return cell.value
        if cell in self._running:
            loop = self._running[self._running.index(cell) :]
            for member in loop:
                member.cycle = member.cycle or loop
            raise Cycle
        if len(self._running) > limits.DEPENDENCY_DEPTH or (len(self._running) > 8 and _is_deep()):
            raise TooDeep
        self._running.append(cell)
        try:
            cell.value = compute(*arguments)
        finally:
            self._running.pop()
        return cell.value


def _is_deep() -> bool:
    """Whether the stack leaves too little room for one more result."""
    try:
        return bool(sys._getframe(limits.PYTHON_FRAMES // 2))
    except ValueError:
        return False


def _drop(
    cell: Cell[None], cells: dict[str, Cell[None]], key: str, tables: Sequence[dict[str, Any]]
) -> None:
    cell.drop = None
    if cells.get(key) is cell:
        for table in (cells, *tables):
            table.pop(key, None)
