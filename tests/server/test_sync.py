"""The server's copy of a document, and its positions, however the text is spelled."""

import random

import pytest
from lsprotocol import types as lsp
from lsprotocol.types import TextDocumentContentChangePartial as Change

from shapescript_lsp.project import Project
from tests.support.server import Stepper, position

URI = "file:///nowhere/a.ss"
PIECES = ["a", "dim", " ", "é", "😀", "\n", "\n", "\r\n", "\r", "\f", "\u2028", "\x85", "\t", "#"]
OPTIONS = {"tabSize": 4, "insertSpaces": True}


def places(text):
    """Every offset but those inside a line's ending."""
    return [at for at in range(len(text) + 1) if text[at - 1 : at + 1] != "\r\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_random_edits_keep_the_text_and_its_positions(encoding, mark):
    chance, project, text = random.Random(7), Project(encoding, lambda path: None), mark + "x"
    path = project.open(URI, 0, text)
    for version in range(400):
        changes = []
        for _ in range(chance.randint(1, 3)):
            offsets = places(text)[len(mark) * (version < 300) :]
            first = chance.randrange(len(offsets))
            start, end = offsets[first], chance.choice(offsets[first : first + 4])
            new = "".join(chance.choices(PIECES, k=chance.randint(0, 3)))
            ends = (lsp.Position(**position(text, at, encoding)) for at in (start, end))
            changes.append(Change(lsp.Range(*ends), new))
            text = text[:start] + new + text[end:]
        project.edit(URI, version, changes)
        assert project.buffers[path].text == text
        positions = project.positions(path)
        for at in chance.choices(places(text)[text.startswith("\ufeff") :], k=3):
            offset = len(text[:at].removeprefix("\ufeff").replace("\r\n", "\n"))
            assert positions.position(offset) == position(text, at, encoding)
            assert positions.offset(lsp.Position(**position(text, at, encoding))) == offset


def test_a_position_past_a_line_or_the_file_means_its_end():
    project = Project("utf-16", lambda path: None)
    path = project.open(URI, 0, "ab\r\ncd")
    far = [lsp.Position(0, 9), lsp.Position(9, 0)]
    assert [project.positions(path).offset(place) for place in far] == [2, 5]
    project.edit(URI, 1, [Change(lsp.Range(one, one), "!") for one in far])
    assert project.buffers[path].text == "ab!\r\ncd!"


def test_a_file_as_people_save_it_gives_the_same_diagnostics():
    clean = "dim A = 1\n# a note\nfn f(x: [b]):\n    print(nothing)\n"
    saved = "\ufeff" + clean.replace("\n", "\r\n").replace("a note", "a\fno\u2028te")
    stepper = Stepper()
    stepper.open(URI, clean)
    stepper.open("file:///nowhere/b.ss", saved)
    assert stepper.codes(URI) == ["E0201", *stepper.codes(URI)[1:]]
    assert stepper.shown[URI] == stepper.shown["file:///nowhere/b.ss"]


def test_formatting_keeps_line_ends_and_the_byte_order_mark():
    stepper = Stepper()
    stepper.open(URI, "\ufeffdim A=1\r\ndim B=2\r\n")
    (edit,) = stepper.ask("textDocument/formatting", textDocument={"uri": URI}, options=OPTIONS)
    assert edit["newText"] == "dim A = 1\r\ndim B = 2\r\n"
    assert edit["range"]["start"] == {"line": 0, "character": 1}


def test_a_document_that_grows_past_the_limit_recovers():
    stepper = Stepper()
    stepper.open(URI, "dim A = 1\n")
    stepper.edit(URI, 2, {"text": "#" * 4_000_001})
    assert stepper.codes(URI) == ["E0104"]
    stepper.edit(URI, 3, {"text": "dim A = B\n"})
    assert stepper.codes(URI) == ["E0201"]
