import pytest

from shapescript_core.ide.definition import definition, type_definition
from tests.support.cursors import MARK, fixture

OTHER = """
dim C = 3
model Head(In: dim):
    layer fc = Linear(In, C)
    fn forward(x: [b In]) -> [b C]:
        return fc(x)
"""
MAIN = """
from other import C, Head
import other
fn f(x: [n 4], heads: List[Head(4), 2], k: [n other.C]) -> [n]:
    z = heads[0](x=x)
    half = relu(z,
    w = heads[0].fc.weight
    return sum(z, over=C)
"""


def marking(marked):
    return fixture(MAIN.replace(marked.replace(MARK, ""), marked, 1), other=OTHER)


@pytest.mark.parametrize(
    ("marked", "place"),
    [
        ("over=$0C", ("other", 1, "C")),
        ("import $0C", ("other", 1, "C")),
        ("other.$0C", ("other", 1, "C")),
        ("from $0other", ("other", 1, "")),
        ("-> [$0n]", ("main", 3, "n")),
        ("sum(z$0", ("main", 4, "z")),
        ("($0x=x", ("other", 4, "x")),
        ("(x=$0x", ("main", 3, "x")),
        ("].$0fc", ("other", 3, "fc")),
        ("relu($0z,", ("main", 4, "z")),
        ("List[$0Head", ("other", 2, "Head")),
    ],
)
def test_a_name_leads_to_its_declaration(marked, place):
    found = marking(marked)
    assert found.place(definition(found.file, found.offset)) == place


def test_a_built_in_leads_to_the_overload_that_the_call_uses():
    lines = set()
    for dtype in ("float", "i64"):
        found = fixture(f"fn f(x: [n] {dtype}):\n    y = $0sum(x, over=n)")
        span = definition(found.file, found.offset)
        assert "library" in span.path and found.text(span) == "sum"
        lines.add(found.place(span))
    assert len(lines) == 2


def test_a_built_in_in_a_half_typed_line_leads_to_the_library():
    found = marking("$0relu(z,")
    assert found.text(definition(found.file, found.offset)) == "relu"


def test_a_keyword_leads_nowhere():
    found = marking("$0return")
    assert definition(found.file, found.offset) is None


@pytest.mark.parametrize(
    ("marked", "places"),
    [
        ("= $0heads", [("other", 2, "Head")]),
        ("sum($0z", [("main", 3, "n"), ("other", 1, "C")]),
    ],
)
def test_a_value_leads_to_its_model_or_its_axes(marked, places):
    found = marking(marked)
    assert [found.place(span) for span in type_definition(found.file, found.offset)] == places
