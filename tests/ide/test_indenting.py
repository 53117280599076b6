import pytest

from shapescript_core.ide.changes import applied
from shapescript_core.ide.indenting import indent_on_type
from tests.support.cursors import fixture

HEAD = "fn f(x: [b]) -> [b]:\n"


def typed(body, unit="    ", head=HEAD):
    """The body's lines once the editor has applied the edits. `·` is four spaces."""
    text = head + body.replace("·", "    ").replace(" / ", "\n")
    found = fixture("")
    found.workspace.set_text(found.file.path, text.replace("$0", ""))
    offset = text.index("$0")
    character = text[:offset].rstrip(" \t")[-1]
    edits = indent_on_type(found.file, offset, character, unit)
    result = applied(found.file.text, edits).removeprefix(head)
    return result.replace("    ", "·").replace("\n", " / ")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("·if a: / ··x = 1 / ··else:$0", "·if a: / ··x = 1 / ·else:"),
        ("·if a: / ··x = 1 / ··elif b:$0 / ·y = 2", "·if a: / ··x = 1 / ·elif b: / ·y = 2"),
        (
            "·if a: / ··for i in r: / ···f() / ···else:$0",
            "·if a: / ··for i in r: / ···f() / ·else:",
        ),
        (
            "·if a: / ··if b: / ···f() / ··else: / ···g() / ···else:$0",
            "·if a: / ··if b: / ···f() / ··else: / ···g() / ·else:",
        ),
        ("·if a: / ··x = 1 / ··else: / ···$0", "·if a: / ··x = 1 / ·else: / ··"),
        ("·y = x / ·|>$0", "·y = x / ··|>"),
        ("·return x / |>$0", "·return x / ··|>"),
        ("·y = x / ···|> f / ·|>$0", "·y = x / ···|> f / ···|>"),
        ("·y = f( / ··x / ··|>$0 / ·)", "·y = f( / ··x / ···|> / ·)"),
        ("·y = f( / ··x, / ·) / ·|>$0", "·y = f( / ··x, / ·) / ··|>"),
        ("·y = x / ··|> f / ··$0", "·y = x / ··|> f / ·"),
        ("·if a: / ··return x / ···|> f / ··$0 / ·g()", "·if a: / ··return x / ···|> f / · / ·g()"),
        ("·if f(a, / ···b): / ····$0", "·if f(a, / ···b): / ··"),
    ],
)
def test_a_line_moves_to_where_it_belongs(before, after):
    assert typed(before) == after


@pytest.mark.parametrize(
    "body",
    [
        "·if a: / ··if b: / ···f() / ·else:$0",
        "·if a: / ··if b: / ···f() / ··else:$0",
        "·if a: / ··f() / ·g() / ·else:$0",
        "·if a: / ··f() / ··# else:$0",
        '·if a: / ··print(""" / ··else:$0 / """)',
        "·if a: / ··y = x[1 if b / ··else 2:$0]",
        "·y = x / ·z = y |>$0",
        "·y = f( / ··x, / ··$0 / ·)",
        "·y = x / ··|> f /  / $0",
    ],
)
def test_other_lines_stay(body):
    assert typed(body) == body.replace("$0", "")


def test_a_level_is_what_the_editor_says():
    assert typed("\ty = x / \t|>$0", "\t") == "\ty = x / \t\t|>"


def test_it_works_in_a_method_and_above_another():
    head = "model M():\n    fn f(x: [b]) -> [b]:\n"
    below = " / ·fn g(): / ··pass"
    assert typed(f"··return x / ·|>$0{below}", head=head) == f"··return x / ···|>{below}"
