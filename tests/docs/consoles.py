"""Replays the `console` blocks of a page, in the current folder.

The folder holds the page's named files so far. A `.ss` file that a command names, and that is not
there, is the nearest `shapescript` block above that declares the model which the command names, if
it names one. A `diff` block changes a file for the next `console` block alone.
"""

import re
import shlex
from pathlib import Path

from tests.docs.pages import ROOT, blocks
from tests.support.commands import forget_modules, write

_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def replay(page, command):
    """Gives each block, command line, shown output and real output."""
    Path("examples").symlink_to(ROOT / "examples")
    programs, change = [], ""
    for block in blocks(page):
        if block.language == "shapescript":
            programs.append(block.whole)
        elif block.language == "diff":
            change = block.text
        elif block.language == "console":
            for name, text in _changed(block.files, change).items():
                write(name, text)
            change = ""
            for line, shown in _COMMAND.findall(block.text):
                program, *arguments = shlex.split(line.removeprefix("./run "))
                assert program == "shapescript", f"{block}: only `shapescript` is replayed"
                for name in arguments:
                    if re.fullmatch(r"\w+\.ss", name) and name not in block.files:
                        write(name, _nearest(programs, line))
                done = command(*arguments)
                forget_modules(Path.cwd())
                yield block, line, shown, done.out + done.err


def _nearest(programs, line):
    built = re.search(r"\w+\(", line)
    return [text for text in programs if not built or f"model {built[0]}" in text][-1]


def _changed(files, change):
    if not change:
        return files
    lines = change.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    [name] = [name for name, text in files.items() if old in text]
    return files | {name: files[name].replace(old, new)}
