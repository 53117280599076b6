"""The one fixed point that every analysis uses, over values, over blocks and over functions."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from shapescript_core.ir.ssa import Block, Graph, Role, Value
from shapescript_core.records import record

Key = TypeVar("Key", bound=Hashable)
Fact = TypeVar("Fact")


@record
class Lattice(Generic[Fact]):
    """A fact only ever rises from `bottom`, by `join`, and cannot do so for ever."""

    bottom: Fact
    join: Callable[[Fact, Fact], Fact]


SETS: Lattice[frozenset[Any]] = Lattice(frozenset(), frozenset.union)
FLAGS: Lattice[bool] = Lattice(False, max)
BITS: Lattice[int] = Lattice(0, int.__or__)


def fixed_point(
    lattice: Lattice[Fact],
    keys: Sequence[Key],
    transfer: Callable[[Key, dict[Key, Fact]], Fact],
    dependents: Callable[[Key], Iterable[Key]],
) -> dict[Key, Fact]:
    """The least facts that `transfer` adds nothing to. It is quickest with `keys` in order."""
    facts = dict.fromkeys(keys, lattice.bottom)
    pending, waiting = deque(keys), set(keys)
    while pending:
        waiting.remove(key := pending.popleft())
        risen = lattice.join(facts[key], transfer(key, facts))
        if risen != facts[key]:
            facts[key] = risen
            for other in dependents(key):
                if other not in waiting:
                    waiting.add(other)
                    pending.append(other)
    return facts


def forwards(
    graph: Graph, lattice: Lattice[Fact], transfer: Callable[[Value, dict[Value, Fact]], Fact]
) -> dict[Value, Fact]:
    """For facts that follow from those of a value's operands."""
    return fixed_point(lattice, graph.values, transfer, lambda value: value.users)


def backwards(
    graph: Graph, lattice: Lattice[Fact], transfer: Callable[[Value, dict[Value, Fact]], Fact]
) -> dict[Value, Fact]:
    """For facts that follow from those of a value's users."""
    return fixed_point(lattice, graph.values[::-1], transfer, lambda value: value.operands)


def along_paths(graph: Graph, step: Callable[[Value, int], int]) -> Iterator[tuple[Value, int]]:
    """Each value, with the bits that `step` may have set on some path that reaches it."""

    def on_entry(block: Block, on_exit: dict[Block, int]) -> int:
        bits = 0
        for source in block.sources:
            bits |= on_exit[source]
        return bits

    def transfer(block: Block, on_exit: dict[Block, int]) -> int:
        bits = on_entry(block, on_exit)
        for value in block.values:
            bits = step(value, bits)
        return bits

    on_exit = fixed_point(BITS, graph.blocks, transfer, lambda block: block.targets)
    for block in graph.blocks:
        bits = on_entry(block, on_exit)
        for value in block.values:
            yield value, bits
            bits = step(value, bits)


def uses_across(graph: Graph, is_event: Callable[[Value], bool]) -> Iterator[tuple[Value, Value]]:
    """Each value and a user of it, where an event may happen between the two."""

    def step(value: Value, crossed: int) -> int:
        return (-1 if is_event(value) else crossed) & ~(1 << value.number)

    for user, crossed in along_paths(graph, step):
        if crossed and user.role is not Role.PHI:
            yield from ((one, user) for one in user.operands if crossed >> one.number & 1)
