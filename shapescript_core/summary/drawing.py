"""Writes a tree of rows as a table, as a Mermaid diagram, or for an editor to fold."""

import re
from typing import NamedTuple

from shapescript_core.summary.building import Totals
from shapescript_core.summary.rows import Row, walk

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")
# A longer label pushes only its own row's figures to the right.
_LABEL_WIDTH = 72


class Branch(NamedTuple):
    """A row's texts. It starts open unless all that it holds is weights."""

    label: str
    parameters: str
    memory: str
    shape: str
    is_open: bool
    children: "list[Branch]"


def as_text(root: Row) -> str:
    table = [("layer", "parameters", "memory", "shape")]
    for depth, row in walk(root):
        label, count, memory, shape = _cells(row)
        table.append(("  " * depth + label, count, memory, shape))
    labels, counts, memories = (max(len(cells[at]) for cells in table) for at in range(3))
    labels = min(labels, _LABEL_WIDTH)
    lines = [
        f"{label:<{labels}}  {count:>{counts}}  {memory:>{memories}}  {shape}".rstrip()
        for label, count, memory, shape in table
    ]
    return "\n".join([*lines, "", total(root), ""])


def as_mermaid(root: Row) -> str:
    lines = ["flowchart LR"]
    ancestors: list[int] = []
    for number, (depth, row) in enumerate(walk(root)):
        figures = _described(row.totals) if row.totals and row.totals.memory else ""
        texts = [_escaped(text) for text in (row.label, row.shape, figures) if text]
        lines.append(f'    n{number}["{"<br/>".join(texts)}"]')
        ancestors[depth:] = [number]
        if depth:
            lines.append(f"    n{ancestors[depth - 1]} --> n{number}")
    return "\n".join([*lines, ""])


def as_tree(row: Row) -> Branch:
    children = [as_tree(child) for child in row.children]
    holds_layers = any(not child.is_weight for child in row.children)
    return Branch(*_cells(row), holds_layers, children)


def total(root: Row) -> str:
    totals = root.totals or Totals()
    ending = ", and whatever the extern models hold" if totals.has_extern else ""
    return f"{_described(totals)} of weights at f32{ending}"


def _cells(row: Row) -> tuple[str, str, str, str]:
    totals = row.totals or Totals()
    count = _count(totals) if totals.parameters or totals.has_extern else ""
    return row.label, count, show_memory(totals.memory) if totals.memory else "", row.shape


def _count(totals: Totals) -> str:
    return f"{totals.parameters:,}{' + ?' * totals.has_extern}".removeprefix("0 + ")


def _described(totals: Totals) -> str:
    plural = "s" * (totals.parameters != 1)
    return f"{totals.parameters:,} parameter{plural}, {show_memory(totals.memory)}"


def show_memory(size: int) -> str:
    """In whole numbers throughout, since a recursive model's size may overflow a float."""
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS) - 1)
    unit = 1024**power
    whole, tenths = divmod((10 * size + unit // 2) // unit, 10)
    return f"{whole:,}.{tenths} {_UNITS[power]}" if power else f"{size} B"


def _escaped(text: str) -> str:
    """Mermaid reads quotes, HTML, Markdown, icons and directives in a label, but no entity."""
    return re.sub(r"[^\w ,.=+()\[\]-]|(?<!\w)_|_(?![^\W_])", lambda m: f"#{ord(m[0])};", text)
