from textwrap import dedent

from shapescript_core.ide.inlay_hints import inlay_hints
from tests.support.cursors import fixture

PIPES = """
fn f(x: [b d], w: [d e]) -> [e]:
    h = x |> matmul(w) |> sum(over=b)
    return h to [1 e] |> sum(over=all) to [e]
"""


def hinted(source, **options):
    """The text, with each hint between angle quotes."""
    found = fixture(source)
    text = found.file.text
    for hint in reversed(inlay_hints(found.file, found.offset, found.end, **options)):
        text = f"{text[: hint.offset]}«{hint.type}»{text[hint.offset :]}"
    return text


def test_assignments_unpacking_and_loops_but_not_annotations():
    expected = """
    fn f(x: [b d]):
        y«[b]» = sum(x, over=d)
        p«[b d]», _ = x, y
        known: [b] = y
        for i«int» in range(3):
            if i > 1:
                row«[d]» = x[i]
    """
    plain = "".join(part.partition("«")[0] for part in expected.split("»"))
    assert hinted(plain) == dedent(expected).lstrip("\n")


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
