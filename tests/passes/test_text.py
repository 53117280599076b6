"""Each `.ss` file in `golden/` has the single-assignment form of its last function beside it."""

from pathlib import Path

import pytest

from shapescript_core.ir.text import graph_text
from shapescript_core.passes.units import unit_of
from tests.support.programs import reported, workspace_of

GOLDEN = sorted(Path(__file__).with_name("golden").glob("*.ss"))


def text_of(source):
    workspace, file = workspace_of(source)
    assert not reported(workspace, file)
    return graph_text(unit_of(file.items[-1]).graph)


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_golden_files(path):
    assert text_of(path.read_text("utf-8")) == path.with_suffix(".ir").read_text("utf-8")


def test_names_and_brackets_leave_no_trace():
    head = "fn f(x: [b c]) -> [b]:\n"
    named = "    y = (x)\n    square = x * y\n    return (sum(square, over=c))\n"
    assert text_of(head + named) == text_of(head + "    return sum(x * x, over=c)\n")
