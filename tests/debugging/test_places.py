"""The types at a line, and the debug build, over whole files and without a debugger."""

from pathlib import Path

import pytest

from shapescript.debugging.build import Build
from shapescript.files import DiskLoader
from shapescript_core.emit import Options, emit_module
from shapescript_core.ide.variables import check_at, item_on, line_of, place_at, types_at
from shapescript_core.syntax import tree as t
from shapescript_core.types.printing import show
from shapescript_core.workspace import Workspace
from tests.support.cursors import fixture

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").rglob("*.ss"))
HEAD = "fn f(x: [b d], m: [b] | None, n: int):\n"


@pytest.mark.parametrize("indent", ["    ", "\t"])
@pytest.mark.parametrize(
    ("body", "name", "expected"),
    [
        ("\tx = sum(x, over=b)$0", "x", "[b d]"),
        ("\tx = sum(x, over=b)\n\tprint($0x)", "x", "[d]"),
        ("\tx = sum(\n\t\tx,$0\n\t\tover=b)", "x", "[b d]"),
        ("\tif m is not None:\n\t\tprint($0m)", "m", "[b]"),
        ("\tif m is not None:\n\t\tprint(m)\n\telif n > 0:$0\n\t\tpass", "m", "[b] | None"),
        # The second iteration no longer has probabilities.
        (
            "\tp = softmax(x, over=d)\n\tfor _ in range(n):\n\t\tprint($0p)\n\t\tp = p - 1",
            "p",
            "[b d]",
        ),
        ("\tp = softmax(x, over=d)\n\twhile n > 0: p = p - 1$0", "p", "[b d]"),
        ("\tif n > 0:\n\t\ty = sum(x, over=d)\n\tprint($0x)", "y", "[b]"),
        ("\tif n > 0:\n\t\ty = x\n\t\ty = sum(y, over=d)\n\tprint($0x)", "y", None),
        ("\tfor y in [x]:$0\n\t\ty = sum(y, over=d)", "y", None),
        # Not the built-in of that name.
        ("\tprint($0x)\n\tmean = x\n\tmean = sum(x, over=d)", "mean", None),
    ],
)
def test_the_type_before_a_line(body, name, expected, indent):
    marked = fixture(HEAD + body.replace("\t", indent) + "\n")
    line = marked.file.lines.position(marked.offset)[0] + 1
    found = types_at(item_on(marked.file, line), line).get(name)
    assert (found and show(found)) == expected


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_each_result_of_an_example_has_a_stop_and_checks_as_a_watch(path):
    file = Workspace(DiskLoader()).file(str(path))
    plain = emit_module(file, Options(linked=True)).source
    build = Build(file, Options(linked=True))
    assert build.code().co_filename == str(path)
    assert emit_module(file, Options(linked=True)).source == plain
    for item in file.items:
        for node in t.walk(item.parsed.node) if item.keyword == "fn" else ():
            if isinstance(node, t.Return):
                assert line_of(item, node) in build.stops
                text = item.text[node.value.start : node.value.end]
                _, (checked,) = check_at(place_at(item, line_of(item, node)), [text])
                assert checked.code and not checked.error
