"""Each file in programs/ gets exactly the diagnostics that its `# expect: CODE` comments mark."""

import re
from pathlib import Path

import pytest

from tests.support.programs import assert_as_marked, reported, workspace_of
from tests.support.running import generated

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.ss"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_diagnostics_are_as_marked(path):
    assert_as_marked(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_what_is_correct_compiles(path, checks):
    _, file = workspace_of(path.read_text(encoding="utf-8"))
    items = {}
    for item in file.items:
        items[item.parent or item] = items.get(item.parent or item, "") + item.text
    source = "".join(text for text in items.values() if not re.search("# expect: E", text))
    assert not [one for one in reported(*workspace_of(source)) if one.severity == "error"]
    namespace = {"__name__": "generated"}
    exec(compile(generated(source, checks), path.name, "exec"), namespace)
    declared = re.findall(r"^(?:fn|model) (\w+)", source, re.MULTILINE)
    assert declared and all(callable(namespace[name]) for name in declared)
