"""What holds for the library as a whole."""

from pathlib import Path

import pytest

from shapescript_core.prelude import library
from shapescript_core.reference import reference_page
from shapescript_core.workspace import analyses
from tests.library.harness import checked
from tests.library.tables import CASES
from tests.library.training_programs import PROGRAM
from tests.support.programs import workspace_of

ITEMS = [
    item
    for file in library().files.values()
    for item in file.items
    if item.name not in ("", "facts")
]


def test_every_declaration_checks():
    found = [
        f"{item.name}: {one.message}"
        for item in ITEMS
        for one in (*item.parsed.diagnostics, *library().header(item).diagnostics)
    ]
    assert found == []


def test_every_declaration_has_a_doc_comment():
    assert [item.name for item in ITEMS if not item.parent and not item.doc] == []


def test_every_declaration_is_found_by_its_name():
    assert set(library().builtin_names()) == {item.name for item in ITEMS if not item.parent}


def test_there_are_over_250_functions():
    assert len({item.name for item in ITEMS if item.keyword == "fn" and not item.parent}) > 250


def test_every_overload_has_a_case():
    _, file = workspace_of(PROGRAM)
    calls = [call for item in file.items for one in analyses(item) for call in one.calls]
    covered = {call.signature.symbol.item for call in calls if call.signature.symbol}
    covered.update(*(checked(case.expression, case.layer, "")[1] for case in CASES))
    wanted = [item for item in ITEMS if item.keyword in ("fn", "model")]
    missing = [item for item in wanted if item not in covered and "instead =" not in item.text]
    assert [item.parsed.header for item in missing] == []


def test_the_reference_is_up_to_date():
    page = Path(__file__).parents[2] / "docs" / "library.md"
    assert page.read_text(encoding="utf-8") == reference_page()


@pytest.mark.parametrize("name", ["softmax", "LSTM", "pi"])
def test_the_reference_describes(name):
    item = library().builtin(name).item
    entry = reference_page().partition(f"### `{name}`")[2].partition("###")[0]
    assert f"{item.keyword} {name}" in entry and item.doc in entry and "torch" not in entry
