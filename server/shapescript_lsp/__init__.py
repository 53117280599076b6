"""The language server: protocol, positions and scheduling. It knows nothing of the language."""

import gc
import re
import sys

_USAGE = """usage: shapescript-lsp [--stdio] [--version]

The ShapeScript language server. An editor starts it, and uses its standard input and output.
"""


def main() -> int:
    options = sys.argv[1:]
    if options == ["--version"]:
        print(f"shapescript-lsp {version()}")
        return 0
    if options in (["--help"], ["-h"]):
        print(_USAGE, end="")
        return 0
    # Some clients add their process id, for a server that would not notice the end of its input.
    if not re.fullmatch(r"( --stdio| --clientProcessId[= ]\d+)*", " ".join(["", *options])):
        print(_USAGE, end="", file=sys.stderr)
        return 2
    # Imports make objects that live for ever, which the collector would search again and again.
    gc.disable()
    from shapescript_lsp.server import serve

    gc.freeze()
    gc.enable()
    return serve()


def version() -> str:
    from importlib.metadata import version

    return version("shapescript")
