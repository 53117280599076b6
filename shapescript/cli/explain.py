"""`shapescript explain`."""

from argparse import ArgumentParser, Namespace

from shapescript.cli.terminal import CommandError
from shapescript_core.diagnostics.codes import explain, titles


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("code", nargs="?", metavar="CODE", help="such as E0401 (default: list all)")


def execute(arguments: Namespace) -> int:
    if arguments.code is None:
        for code, title in titles().items():
            print(f"{code}  {title}")
    elif text := explain(arguments.code):
        print(text, end="")
    else:
        raise CommandError(f"`{arguments.code}` is not a code; `shapescript explain` lists them")
    return 0
