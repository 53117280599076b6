"""Shows a `RunError` in IPython as `shapescript run` does, with cells in place of files."""

from functools import partial
from itertools import takewhile
from typing import Any

from shapescript.cli.failures import TRACEBACK, diagnose, wants_traceback
from shapescript.cli.frames import frames_of, lines_of
from shapescript.errors import RunError
from shapescript.files import shown
from shapescript_core.diagnostics.render import render


def cell_numbers(shell: Any) -> dict[str, int]:
    """IPython's table of the cell that each file name stands for, which its tracebacks read."""
    numbers: dict[str, int] = vars(shell.compile).setdefault("_filename_map", {})
    return numbers


def title_of(shell: Any, path: str) -> str:
    number = cell_numbers(shell).get(path)
    return shown(path) if number is None else f"In[{number}]"


def render_failure(error: RunError) -> list[str]:
    from IPython.core.getipython import get_ipython

    shell: Any = get_ipython()
    frames = frames_of(error)
    # What runs a cell, or a magic such as `%%time`, is not to blame for an argument.
    inner = takewhile(lambda frame: not frame.module.startswith("IPython."), reversed(frames))
    diagnostic = diagnose(error, list(inner)[::-1])
    pieces: list[str] = []
    if diagnostic is None or wants_traceback():
        pieces += shell.InteractiveTB.structured_traceback(type(error), error, error.__traceback__)
    else:
        diagnostic.note(f"run `%env {TRACEBACK}=1` and then `%tb` to see the Python traceback")
    if diagnostic:
        title = partial(title_of, shell)
        pieces.append(render(diagnostic, lambda path: (title(path), lines_of(path))).rstrip("\n"))
    return pieces
