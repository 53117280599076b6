"""`shapescript debug-adapter`."""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from shapescript.cli.terminal import CommandError
from shapescript_core import limits


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "An editor starts it, and speaks the Debug Adapter Protocol on its streams."


def execute(arguments: Namespace) -> int:
    if find_spec("debugpy") is None:
        raise CommandError(f"debugging needs debugpy: `{sys.executable} -m pip install debugpy`")
    # An editor need not read it, and a full pipe would hold up the session.
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    # Unlike other commands, this one lasts, and checks a file again for each breakpoint.
    gc.enable()
    sys.setrecursionlimit(max(sys.getrecursionlimit(), limits.PYTHON_FRAMES))
    from shapescript.debugging.adapter import serve

    serve()
    return 0
