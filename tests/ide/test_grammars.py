"""The editors' grammars list the language's words by hand, so they are held to the checker's."""

import re
from pathlib import Path

import pytest

from shapescript_core.types.kinds import DTYPES, MEANINGS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "grammar", ["grammars/shapescript.tmLanguage.json", "neovim/syntax/shapescript.vim"]
)
@pytest.mark.parametrize(("one", "words"), [("i64", DTYPES), ("NonNeg", tuple(MEANINGS))])
def test_each_list_of_dtypes_or_kinds_is_whole(grammar, one, words):
    lists = re.findall(rf"[\w?|]*\|{one}\b[\w?|]*", (ROOT / grammar).read_text(encoding="utf-8"))
    assert lists
    for alternatives in lists:
        assert [word for word in words if not re.fullmatch(alternatives.strip("?"), word)] == []
