"""Whether processes may share out the rows of a training loop, and still give the results of one.

Only a run under `torchrun` asks, so no other run or import pays for the answer.
"""

from shapescript.splitting.tracing import Obstacle, Tracer
from shapescript_core.check.program import File, Item
from shapescript_core.syntax import tree as t


def obstacle_to_splitting(file: File, line: int) -> Obstacle | None:
    """Of the `for` whose head is on `line`, in a file without errors."""
    try:
        Tracer(*_loop_at(file, line)).run({})
    except Obstacle as obstacle:
        return obstacle
    return None


def _loop_at(file: File, line: int) -> tuple[Item, t.For]:
    def covers(item: Item, start: int, end: int) -> bool:
        first, last = (file.lines.position(item.offset + at)[0] + 1 for at in (start, end))
        return first <= line <= last

    for item in file.items:
        if item.parsed.node and covers(item, 0, len(item.text)):
            for node in t.walk(item.parsed.node):
                if isinstance(node, t.For) and covers(item, node.start, node.source.end):
                    return item, node
    raise LookupError(f"no loop starts at {file.path}:{line}")
