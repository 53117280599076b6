"""Reads the manual's pages and their fenced blocks.

A block whose first line is a comment such as `# net.ss` is a file of that name, which later blocks
of the page can import or run. `# net.ss, continued` adds to it.
"""

import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"# (\w+\.(?:ss|py))(, continued)?\n")


class Block(NamedTuple):
    """`whole` is the text of the block's file so far, and `files` holds every named file so far."""

    page: Path
    line: int
    language: str
    text: str
    name: str
    whole: str
    files: dict

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks(page):
    source = page.read_text("utf-8")
    files = {}
    for fenced in FENCED.finditer(source):
        text = whole = dedent(fenced[3])
        name = ""
        if named := _FILE_NAME.match(text):
            name = named[1]
            if named[2]:
                whole = f"{files[name]}\n{text[named.end() :]}"
            files = files | {name: whole}
        line = source.count("\n", 0, fenced.start()) + 1
        yield Block(page, line, fenced[2], text, name, whole, files)


def blocks_of(page, language):
    return [block for block in blocks(page) if block.language == language]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))
