"""Fixtures that mark the cursor with `$0`, or a selection with two of them."""

from dataclasses import dataclass
from textwrap import dedent

from shapescript_core.db.program import File
from shapescript_core.workspace import Workspace
from tests.support.programs import workspace_of

MARK = "$0"


@dataclass
class Fixture:
    """`offset` is the first mark and `end` the last. Without marks they span the whole file."""

    workspace: Workspace
    file: File
    offset: int
    end: int

    def text(self, span):
        return self.workspace.file(span.path).text[span.start : span.end]

    def place(self, span):
        """The file's name without `.ss`, the line from 1, and the text."""
        line, _ = self.workspace.file(span.path).lines.position(span.start)
        return span.path.rpartition("/")[2].removesuffix(".ss"), line + 1, self.text(span)


def without_marks(source):
    """The text, and the offset that each mark has in it."""
    text, offsets = "", []
    *marked, last = source.split(MARK)
    for part in marked:
        text += part
        offsets.append(len(text))
    return text + last, offsets


def fixture(source, **others):
    """`source` is main.ss, and each keyword a file beside it. All of them are loaded."""
    text, offsets = without_marks(dedent(source).removeprefix("\n"))
    others = {name: dedent(other).removeprefix("\n") for name, other in others.items()}
    workspace, file = workspace_of("", **others)
    # Set as it is: `dedent` would empty the line that held only an indented mark.
    workspace.set_text(file.path, text)
    for path in workspace.loader.texts:
        workspace.file(path)
    offsets = offsets or [0, len(text)]
    return Fixture(workspace, file, offsets[0], offsets[-1])
