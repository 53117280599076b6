"""Applies the editor's edits to a fixture."""

from textwrap import dedent

from shapescript_core.ide.changes import edited_texts
from tests.support.programs import rendered, reported


def apply(marked, edits):
    for path, text in edited_texts(marked.workspace, edits).items():
        marked.workspace.set_text(path, text)


def assert_clean(marked):
    found = [
        one for file in marked.workspace.files.values() for one in reported(marked.workspace, file)
    ]
    assert not found, rendered(marked.workspace, found)


def text_of(marked, name="main"):
    return marked.workspace.file(f"/project/{name}.ss").text


def program(source):
    return dedent(source).removeprefix("\n")
