"""Gives compiled code the line numbers of its `.ss` file.

It writes the code's table of locations, which takes a fraction of the time and the memory that
changing a syntax tree does. CPython describes the format in `InternalDocs/code_objects.md`.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from types import CodeType

# An entry's first byte, less the number of its instructions beyond the first.
_LINE_ONLY = 0b1_1101_000
_NOWHERE = 0b1_1111_000
_MOST_INSTRUCTIONS = 8


def relocated(code: CodeType, origins: Sequence[int]) -> CodeType:
    """`origins` has the new line for each of the code's own, or 0 for that of the one before.

    Columns are dropped: they are those of the Python, and would underline the wrong text.
    """
    return _relocated(code, [*accumulate(origins, lambda last, new: new or last, initial=1)])


def _relocated(code: CodeType, lines: list[int]) -> CodeType:
    # The offset at which each run of instructions ends, and its line.
    ends: list[int] = []
    places: list[int | None] = []
    for _, end, line in code.co_lines():
        place = line and lines[line]
        if places and places[-1] == place:
            ends[-1] = end
        else:
            ends.append(end)
            places.append(place)
    first = last = lines[code.co_firstlineno]
    table = []
    for start, end, place in zip([0, *ends], ends, places, strict=False):
        table.append(_entries((end - start) // 2, None if place is None else place - last))
        last = last if place is None else place
    constants = [_relocated(one, lines) if type(one) is CodeType else one for one in code.co_consts]
    return code.replace(
        co_firstlineno=first, co_linetable=b"".join(table), co_consts=tuple(constants)
    )


@cache
def _entries(instructions: int, step: int | None) -> bytes:
    """For instructions that lie `step` lines after those before them, or on no line."""
    entries = bytearray()
    for done in range(0, instructions, _MOST_INSTRUCTIONS):
        count = min(instructions - done, _MOST_INSTRUCTIONS)
        entries.append((_NOWHERE if step is None else _LINE_ONLY) + count - 1)
        if step is not None:
            # Six bits at a time, with the sign in the lowest.
            rest = 0 if done else abs(step) << 1 | (step < 0)
            while rest >= 64:
                entries.append(64 | rest & 63)
                rest >>= 6
            entries.append(rest)
    return bytes(entries)
