"""`shapescript fmt`."""

import sys
from argparse import ArgumentParser, Namespace
from os.path import expanduser

from shapescript.cli.saving import rewrite
from shapescript.cli.sources import Sources
from shapescript.cli.terminal import FAILED, complain, wants_color
from shapescript_core.db.program import File
from shapescript_core.diagnostics.render import printable, render
from shapescript_core.syntax.format import format_source
from shapescript_core.syntax.repeats import merge_repeats


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=expanduser, metavar="PATH", help="files or folders (default: .)"
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="change nothing, and exit with 1 if a file would change",
    )


def execute(arguments: Namespace) -> int:
    sources = Sources(is_edited=True)
    status = 0
    for file in sources.open_all(arguments.paths):
        name = printable(sources.name(file.path))
        text = None if file.problem else format_source(file.text)
        if text is None:
            _show_syntax_errors(file, name)
            status = FAILED
        elif arguments.check and text != file.text:
            print(f"would format {name}", file=sys.stderr)
            status = FAILED
        elif rewrite(sources, file, text):
            print(f"formatted {name}", file=sys.stderr)
    return sources.status or status


def _show_syntax_errors(file: File, name: str) -> None:
    found = [one for item in file.items for one in item.parsed.diagnostics]
    for one in [file.problem] if file.problem else merge_repeats(found):
        print(render(one, lambda _: (name, file.lines), wants_color()), file=sys.stderr)
    complain(f"`{name}` cannot be formatted until that is fixed")
