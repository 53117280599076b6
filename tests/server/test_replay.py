"""Types the examples a character at a time, and asks for everything on the way.

By default one stretch of each is typed. `SHAPESCRIPT_REPLAY=all` types them whole.
"""

import os
import random
from pathlib import Path

import pytest

from shapescript.files import DiskLoader
from shapescript_core.workspace import Workspace
from tests.support.server import Stepper, position

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLE_LENGTH = 60


def ask_for_everything(stepper, uri, cursor):
    document = {"textDocument": {"uri": uri}}
    before = {**cursor, "character": max(cursor["character"] - 1, 0)}
    screen = {"start": {"line": max(cursor["line"] - 40, 0), "character": 0}, "end": cursor}
    for method in ("hover", "definition", "typeDefinition", "documentHighlight"):
        stepper.request(f"textDocument/{method}", **document, position=before)
    for method in ("completion", "signatureHelp"):
        stepper.request(f"textDocument/{method}", **document, position=cursor)
    for method in ("inlayHint", "semanticTokens/range"):
        stepper.request(f"textDocument/{method}", **document, range=screen)
    for method in ("semanticTokens/full", "documentSymbol", "foldingRange", "codeLens"):
        stepper.request(f"textDocument/{method}", **document)
    stepper.request("textDocument/selectionRange", **document, positions=[cursor])
    touched = {"start": before, "end": cursor}
    stepper.request(
        "textDocument/codeAction", **document, range=touched, context={"diagnostics": []}
    )


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.ss")), ids=lambda path: path.name)
def test_typing_an_example(path, caplog):
    text, uri = path.read_text(encoding="utf-8"), path.as_uri()
    start, end = 0, len(text)
    if os.environ.get("SHAPESCRIPT_REPLAY") != "all":
        start = random.Random(path.name).randrange(max(len(text) - SAMPLE_LENGTH, 1))
        end = min(start + SAMPLE_LENGTH, len(text))
    stepper = Stepper()
    stepper.open(uri, text[:start] + text[end:])
    for at in range(start, end):
        cursor = position(text, at)
        stepper.edit(uri, at + 2, {"range": {"start": cursor, "end": cursor}, "text": text[at]})
        ask_for_everything(stepper, uri, position(text, at + 1))
        failures = [message for message in stepper.turns() if "error" in message]
        assert not failures and not caplog.text, f"after typing {text[max(at - 80, 0) : at + 1]!r}"
        stepper.received.clear()
    fresh = Workspace(DiskLoader())
    expected = [one for one in fresh.diagnostics(fresh.file(str(path))) if one.severity != "hint"]
    shown = [one for one in stepper.shown[uri] if one["severity"] < 4]
    assert [one["code"] for one in shown] == [one.code for one in expected]
