"""What an analysis knows of each function, kept from one edit to the next."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from shapescript_core.db.program import Item
from shapescript_core.ir.dataflow import Lattice, fixed_point
from shapescript_core.passes.units import Unit, analysis_of, unit_of
from shapescript_core.records import record

if TYPE_CHECKING:
    from shapescript_core.check.analysis import Analysis

Summary = TypeVar("Summary")


@record
class Interprocedural(Generic[Summary]):
    """An analysis. `summarise` is given a function, and the summary of whatever that calls."""

    lattice: Lattice[Summary]
    summarise: Callable[[Unit, Callable[[Item], Summary]], Summary]


@record
class _Entry:
    """A summary, and what it was made from: the bodies in its cycle, and its callees' summaries."""

    summary: Any
    bodies: list["Analysis"]
    callees: dict[Item, Any]


class Summaries:
    """Of a program as it is now, so an edit calls for a new one. `computed` counts the work done.

    A summary is made again only if its function has changed, or the summary of one that it calls.
    """

    def __init__(self) -> None:
        self._current: dict[Interprocedural[Any], dict[Item, Any]] = {}
        self.computed = 0

    def of(self, analysis: Interprocedural[Summary], item: Item) -> Summary:
        current = self._current.setdefault(analysis, {})
        if item not in current:
            for cycle in _cycles(item, current):
                self._update(analysis, cycle, current)
        summary: Summary = current[item]
        return summary

    def _update(
        self, analysis: Interprocedural[Any], cycle: list[Item], current: dict[Item, Any]
    ) -> None:
        units = {item: unit_of(item) for item in cycle}
        bodies = [analysis_of(item) for item in cycle]
        callees = {
            one: current[one] for unit in units.values() for one in unit.callees if one not in units
        }
        entries = [item.memo.get(analysis) for item in cycle]
        if all(one and one.callees == callees and {*one.bodies} == {*bodies} for one in entries):
            current |= {item: item.memo[analysis].summary for item in cycle}
            return

        def transfer(item: Item, own: dict[Item, Any]) -> Any:
            self.computed += 1
            return analysis.summarise(
                units[item], lambda one: (own if one in own else callees)[one]
            )

        callers: dict[Item, list[Item]] = {item: [] for item in cycle}
        for item, unit in units.items():
            for callee in unit.callees.keys() & callers.keys():
                callers[callee].append(item)
        current |= fixed_point(analysis.lattice, cycle, transfer, callers.__getitem__)
        for item in cycle:
            item.memo[analysis] = _Entry(current[item], bodies, callees)


def _cycles(start: Item, done: dict[Item, Any]) -> Iterator[list[Item]]:
    """Functions that call one another, callees first: Tarjan's algorithm, without recursion."""
    depth, lowest, open_ = {start: 0}, {start: 0}, [start]
    calls = [(start, iter(unit_of(start).callees))]
    while calls:
        item, callees = calls[-1]
        callee = next((one for one in callees if one not in done), None)
        if callee is None:
            calls.pop()
            if calls:
                lowest[calls[-1][0]] = min(lowest[calls[-1][0]], lowest[item])
            if lowest[item] == depth[item]:
                cycle, open_[depth[item] :] = open_[depth[item] :], []
                yield cycle
        elif callee in depth:
            lowest[item] = min(lowest[item], depth[callee])
        else:
            depth[callee] = lowest[callee] = len(open_)
            open_.append(callee)
            calls.append((callee, iter(unit_of(callee).callees)))
