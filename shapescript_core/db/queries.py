"""Cached results that know who used them, so that an edit forgets only what it touched."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from shapescript_core import limits

T = TypeVar("T")
# This many results can always wait on one another, however deep their expressions are.
_SHALLOW = 12


class Cycle(Exception):
    """A result is needed to compute itself."""


class TooDeep(Exception):
    """Too many results wait on one another."""


class Cell(Generic[T]):
    """A result, or without one, an input that results depend on. `cycle` is the one it is on.

    `height` counts the results in the longest line that it waited on, and itself.
    When it is forgotten, its `owner` is added to each of the sets in `watchers`.
    """

    __slots__ = ("cycle", "drop", "height", "owner", "users", "uses", "value", "watchers")

    def __init__(self, owner: object = None, watchers: Sequence[set[Any]] = ()) -> None:
        self.owner = owner
        self.watchers = watchers
        self.drop: Callable[[], None] | None = None
        self.value: T | None = None
        self.users: set[Cell[Any]] = set()
        self.uses: list[Cell[Any]] = []
        self.cycle: list[Cell[Any]] | None = None
        self.height = 1

    def forget(self) -> None:
        pending: list[Cell[Any]] = [self]
        while pending:
            cell = pending.pop()
            cell.value = cell.cycle = None
            cell.height = 1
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
    """Knows which cells are being computed. Unless it `records` who uses them, none may change.

    `order_mattered` says that it has met a cycle or a long line of results. What is reported for
    those depends on where they were entered.
    """

    def __init__(self, records: bool = True) -> None:
        self.records = records
        self.order_mattered = False
        self._running: list[Cell[Any]] = []

    @property
    def current_owner(self) -> object:
        return self._running[-1].owner if self._running else None

    def use(self, cell: Cell[Any]) -> None:
        if self._running and (user := self._running[-1]) not in cell.users:
            cell.users.add(user)
            user.uses.append(cell)

    def use_input(self, cells: dict[str, Cell[None]], key: str, *tables: dict[str, Any]) -> None:
        """An input is kept only while something uses it, in `cells` and in `tables`."""
        if not (self.records and self._running):
            return
        cell = cells.get(key)
        if cell is None:
            cell = cells[key] = Cell()
            cell.drop = partial(_drop, cell, cells, key, tables)
        self.use(cell)

    def demand(self, cell: Cell[T], compute: Callable[..., T], *arguments: object) -> T:
        if self.records:
            self.use(cell)
        running = self._running
        if cell.value is None:
            if running:
                self._require_room(cell)
            running.append(cell)
            try:
                cell.value = compute(*arguments)
            finally:
                running.pop()
        if running and running[-1].height <= cell.height:
            running[-1].height = cell.height + 1
            self.order_mattered |= cell.height >= _SHALLOW
        return cell.value

    def _require_room(self, cell: Cell[Any]) -> None:
        running = self._running
        if cell in running:
            self.order_mattered = True
            loop = running[running.index(cell) :]
            for member in loop:
                member.cycle = member.cycle or loop
            raise Cycle
        if len(running) > limits.DEPENDENCY_DEPTH or (len(running) > _SHALLOW and _is_deep()):
            raise TooDeep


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
