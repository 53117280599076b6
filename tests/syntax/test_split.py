import pytest

from shapescript_core.syntax.split import doc_comment, split
from tests.support.random_syntax import RandomSyntax


def outline(text):
    return [(piece.keyword, piece.name, piece.is_member) for piece in split(text)]


def test_items_and_members_start_at_their_doc_comments():
    parts = [
        "# a file\n## not a doc\n\n",
        "from a import b\n",
        "## One.\n##   Two.\nmodel M():\n",
        "    ## A member.\n    layer a = b\n",
        "    fn f():\n        dim n = 1\n    # loose\n",
        'extern fn g() from "a:b"',
    ]
    text = "".join(parts)
    assert [text[piece.start : piece.end] for piece in split(text)] == parts
    assert outline(text) == [
        *[("", "", False), ("import", "", False), ("model", "M", False)],
        *[("layer", "a", True), ("fn", "f", True), ("fn", "g", False)],
    ]
    assert [doc_comment(part) for part in parts[1:4]] == ["", "One.\n  Two.", "A member."]


@pytest.mark.parametrize("quote", ['"""', "'''"])
def test_a_string_may_hold_lines_that_look_like_items(quote):
    text = f"model M():\n    const a = {quote}\n    fn no():\nfn no():\n## no{quote}\ndim D = 1\n"
    assert outline(text) == [("model", "M", False), ("const", "a", True), ("dim", "D", False)]
    assert text[split(text)[-1].start :] == "dim D = 1\n"


@pytest.mark.parametrize("value", ["(", "[f(", '"', '"""', "1 # '''", "\"'''\""])
def test_nothing_left_open_swallows_the_next_item(value):
    text = f"const a = {value}\nconst b = 2 # '''\n"
    assert [name for _, name, _ in outline(text)] == ["a", "b"]


def test_a_doc_comment_may_follow_a_form_feed():
    assert outline("\f## A size.\ndim D = 1\n") == [("dim", "D", False)]


def test_a_function_inside_a_method_is_no_member():
    text = "model M():\n    fn f():\n        fn g():\n            pass\n    fn h():\n        pass\n"
    assert [name for _, name, _ in outline(text)] == ["M", "f", "h"]


@pytest.mark.parametrize("seed", range(30))
def test_splitting_from_an_item_gives_the_same_pieces(seed):
    text = RandomSyntax(seed).program()
    pieces = split(text)
    for index, piece in enumerate(pieces):
        if not piece.is_member:
            assert split(text, piece.start) == pieces[index:]
            assert index == 0 or split(text, 0, piece.start) == pieces[:index]
