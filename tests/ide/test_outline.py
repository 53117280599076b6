"""Symbols, folds and selections: what follows from a file's structure alone."""

from shapescript_core.ide.folding import folds
from shapescript_core.ide.selection import selection_ranges
from shapescript_core.ide.symbols import outline, search
from tests.support.cursors import fixture

PROGRAM = """
import a
import b
## Two lines
## of words.
model Net(K: dim):
    layer fc = Linear(K, K)

    fn forward(x: [b K]) -> [b K]:
        if training:
            x = relu(x)
        else:
            x = x
                |> tanh
        return 2 * fc($0x)

# About the next.
dim Width = 4
fn half(x: [b
"""


def test_the_outline_nests_members_and_keeps_broken_items():
    found = fixture(PROGRAM)
    net, width, half = outline(found.file)
    assert [(one.name, one.kind) for one in (net, *net.members, width, half)] == [
        ("Net", "model"),
        ("fc", "layer"),
        ("forward", "method"),
        ("Width", "dim"),
        ("half", "function"),
    ]
    text = found.file.text
    assert text[net.name_start : net.name_end] == "Net" and width.detail == "= 4"
    assert text[net.start : net.end].startswith("## Two") and text[: net.end].endswith("fc(x)")


def test_a_search_is_fuzzy_and_covers_every_file():
    found = fixture("dim Widest = 1\ndim Low = 2", other="model W():\n    dim window = 3")
    assert [one.name for one in search(found.workspace, "w")] == ["W", "Widest", "window", "Low"]
    assert [one.name for one in search(found.workspace, "wdw")] == ["window"]
    assert not search(found.workspace, "[^")


def test_folds():
    file = fixture(PROGRAM).file
    lines = [
        (file.lines.position(a)[0] + 1, file.lines.position(b)[0] + 1, k) for a, b, k in folds(file)
    ]
    assert lines == [
        (1, 2, "imports"),
        (3, 4, "comment"),
        (5, 14, ""),
        (8, 14, ""),
        (9, 10, ""),
        (11, 13, ""),
        (12, 13, ""),
    ]


def test_a_selection_grows_through_the_tree_to_the_model_and_the_file():
    found = fixture(PROGRAM)
    texts = [found.file.text[a:b] for a, b in selection_ranges(found.file, found.offset)]
    assert texts[:4] == ["x", "fc(x)", "2 * fc(x)", "return 2 * fc(x)"]
    assert [text.split()[0] for text in texts[4:]] == ["if", "fn", "##", "import"]


def test_a_selection_takes_a_pipeline_stage_by_stage():
    found = fixture("fn f(x: [b]):\n    y = x |> re$0lu |> tanh")
    texts = [found.file.text[a:b] for a, b in selection_ranges(found.file, found.offset)]
    assert texts[:4] == ["relu", "|> relu", "x |> relu", "x |> relu |> tanh"]
