from pathlib import Path
from textwrap import dedent

import pytest

from shapescript_core.ide.hover import hover
from shapescript_core.ide.inlay_hints import inlay_hints
from tests.support.cursors import fixture

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").rglob("*.ss"))
PIPES = """
fn f(x: [b d], w: [d e]) -> [e]:
    h = x |> matmul(w) |> sum(over=b)
    return h to [1 e] |> sum(over=all) to [e]
"""


def hinted(source, others=None, **options):
    """The text, with each hint between angle quotes."""
    found = fixture(source, **others or {})
    text = found.file.text
    for hint in reversed(inlay_hints(found.file, found.offset, found.end, **options)):
        text = f"{text[: hint.offset]}«{hint.type}»{text[hint.offset :]}"
    return text


def assert_hinted(expected):
    plain = "".join(part.partition("«")[0] for part in expected.split("»"))
    assert hinted(plain).strip() == dedent(expected).strip()


def test_assignments_unpacking_and_loops_but_not_annotations():
    expected = """
    fn f(x: [b d]):
        y«[b]» = sum(x, over=d)
        p«[b d]», _ = x, y
        known: [b] = y
        for row«[d]» in x:
            if d > 1:
                first«[]» = row[0]
    """
    assert_hinted(expected)


def test_what_the_line_spells_out_is_not_repeated():
    assert_hinted("""
    fn main(b: dim):
        count, name, rest = -3, "a", []
        net, chain = Linear(4, 2), Chain(Linear(4, 2), relu)
        opt«Optimizer» = adam([net, chain])
        x, labels«[b] Index[2]» = randn(b, 4), randint(0, 2, b)
        y = x to [4 b] |> tanh
        z«[b 4] f32» = x to f32
        for i in range(count):
            print(x |> net«[b 2]» |> tanh |> exp«[b 2] Positive» to f32)
    """)


def test_a_long_hint_is_cut_between_axes_and_keeps_its_whole_type():
    whole = "[batch channels frames heights widths colours]"
    found = fixture(f"fn f(x: {whole}):\n    y = x\n")
    [hint] = inlay_hints(found.file, found.offset, found.end)
    assert (hint.type, hint.whole) == ("[batch channels frames heights widths …", whole)
    assert hover(found.file, hint.offset - 1).code == f"y: {whole}"


@pytest.mark.parametrize(
    ("width", "expected"),
    [
        (60, ["[batch] NonNeg", "[batch frames widths]"]),
        (66, ["[batch] NonNeg", "[batch frames …"]),
        (80, ["[batch] NonNeg"]),
        (90, []),
    ],
)
def test_hints_share_what_the_code_leaves_of_its_line(width, expected):
    line = "    a, c = abs(v),".ljust(width - 1) + "x  # A comment takes no room from them."
    found = fixture(f"fn f(v: [batch], x: [batch frames widths]):\n{line}\n")
    assert [hint.type for hint in inlay_hints(found.file, found.offset, found.end)] == expected


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_no_line_of_an_example_is_pushed_past_the_formatters_width(path):
    others = {other.stem: other.read_text("utf-8") for other in path.parent.glob("*.ss")}
    text = hinted(path.read_text("utf-8"), others)
    assert "«" in text and "Never" not in text
    assert max(len(line.partition("  #")[0]) for line in text.split("\n") if "«" in line) <= 100


def test_a_stage_is_not_hinted_where_its_type_stands_already():
    assert hinted(PIPES).split("\n")[1:3] == [
        "    h«[e]» = x |> matmul(w)«[b e]» |> sum(over=b)",
        "    return h to [1 e] |> sum(over=all)«[]» to [e]",
    ]


def test_each_sort_can_be_turned_off():
    assert "h = x |> matmul(w)«[b e]» |> sum(over=b)«[e]»" in hinted(PIPES, assignments=False)
    assert "h«[e]» = x |> matmul(w) |> sum(over=b)\n" in hinted(PIPES, pipelines=False)
    assert "«" not in hinted(PIPES, assignments=False, pipelines=False)


def test_only_the_range_is_hinted():
    text = hinted("fn f(x: [b]):\n    p = x\n$0    q = x$0\n    r = x\n")
    assert text.count("«") == 1 and "q«[b]»" in text


def test_a_mistake_costs_only_its_own_hints():
    source = """
    model M():
        fn forward(x: [b]):
            p = relu(x,
            q = nothing
            r = x
    """
    assert hinted(source).count("«") == 1 and "r«[b]»" in hinted(source)


def test_hints_move_with_their_item():
    found = fixture("fn f(x: [b]):\n    y = x\n")
    before = inlay_hints(found.file, 0, 100)
    found.workspace.set_text(found.file.path, "dim A = 1\n" + found.file.text)
    assert inlay_hints(found.file, 0, 100) == [before[0]._replace(offset=before[0].offset + 10)]
