"""Correct programs that a careless parser would refuse."""

import pytest

from shapescript_core.source import clean
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.parser import parse_expression
from tests.support.syntax import diagnose, in_function, meaning, parse_file

SOFT_KEYWORDS = ["fn", "model", "layer", "param", "state", "dim", "const", "where", "axis", "over"]
SOFT_KEYWORDS += ["self", "extern", "devices", "Index", "List", "Stream", "min", "len", "match"]
EVERY_PLACE = """\
import NAME.NAME as NAME
from NAME import NAME
dim NAME = NAME
model NAME(NAME: dim) where NAME > 1:
    layer NAME = NAME(NAME=NAME)
    fn NAME(NAME: [b NAME NAME*2 ..NAME] Prob over NAME, a: axis NAME) -> [NAME] where NAME > 1:
        NAME = NAME.NAME[NAME]
        NAME, a = NAME
        NAME: [b ?NAME] Index[NAME] = NAME |> NAME
        NAME += 1
        NAME(NAME)
        NAME to [NAME] |> NAME
        NAME if a else NAME
        for NAME in [NAME for NAME in NAME if NAME]:
            return (
NAME,
NAME is None,
    NAME and NAME,
NAME(f"{NAME}"))
"""


@pytest.mark.parametrize("name", [*SOFT_KEYWORDS, "größe", "幅", "μ", "चौड़ाई", "กว้าง", "عَرْض"])
def test_a_name_may_stand_anywhere(name):
    ordinary = repr(meaning(EVERY_PLACE.replace("NAME", "plain")))
    spelled = parse_expression(name).id
    assert repr(meaning(EVERY_PLACE.replace("NAME", name))) == ordinary.replace("plain", spelled)


@pytest.mark.parametrize(("one", "other"), [("é", "e\u0301"), ("\u00b5", "\u03bc"), ("ϵ", "ε")])
def test_names_that_python_takes_for_one_are_one(one, other):
    assert meaning(f"dim {one} = {one}") == meaning(f"dim {other} = {other}")


PLAIN = """\
model M():
    layer a = b
    fn f(x: [b D]) -> [b D]:
        if x:
            y = g(x, 1) |> h
        else:
            y = x
        return y
"""


@pytest.mark.parametrize(
    "text",
    [
        clean("\ufeff" + PLAIN.replace("\n", "\r\n")),
        PLAIN.rstrip(),
        PLAIN.replace("    ", "\t"),
        PLAIN.replace("    ", " "),
        PLAIN.replace("\n", " \t\n"),
        PLAIN.replace("\n", "\n\n\f\n   \n"),
        PLAIN.replace("\n", '  # it\'s (“fine”\n# fn x():\n           # """\n'),
        PLAIN.replace("(x, 1)", "(\nx,  # one\n\n# two\n  1,\n)"),
        PLAIN.replace(" |> h", "\n\n# why\n                |> h"),
        PLAIN.replace(" |> h", "\n            |> h"),
        PLAIN.replace("y = x", "y = \\\nx"),
        PLAIN.replace("else:\n            y", "else: y"),
    ],
)
def test_layout_does_not_change_the_tree(text):
    assert meaning(text) == meaning(PLAIN)


@pytest.mark.parametrize(
    "line",
    [
        "y = (a not\n in b, a is\n not b)",
        "print(\"\u00a0“quoted” — ok\", 'it’s')",
        "y = [f(a) for a in x to [n b] |> unstack if a]",
        "y: [n - 1 n-1] = x",
        "y: fn([b D]) -> [b] | None = g",
        "y: List[([b], int), n] = []",
        "dim n = len(xs)",
    ],
)
def test_statements_that_parse(line):
    assert diagnose(in_function(line)) == []


def test_branches_gather_under_their_if():
    (parsed,) = parse_file(in_function("if a:\n if b: pass\nelif c: pass\nelse: pass\nif d: pass"))
    assert [[branch.keyword for branch in node.branches] for node in parsed.node.body] == [
        ["if", "elif", "else"],
        ["if"],
    ]


def test_a_method_of_an_extern_model_has_no_body():
    _, method = parse_file('extern model B() from "a:b":\n    fn forward(x: [b]) -> [b]\n')
    assert isinstance(method.node, t.Callable)
    assert (method.node.has_colon, method.node.body, method.diagnostics) == (False, [], [])


def test_the_header_ignores_edits_to_the_body():
    one, other, third = (
        parse_file(f"fn f(x: {type}):\n    return {value}\n")[0].header
        for type, value in [("int", "1"), ("int", "(2"), ("str", "1")]
    )
    assert one == other != third
