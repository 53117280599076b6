"""What the subcommands share: exit statuses, complaints, colour and the reading of options."""

import argparse
import os
import sys
from functools import partial

FAILED = 1
USAGE = 2
INTERRUPTED = 130


class CommandError(Exception):
    """Bad usage, or a file that cannot be read or written. It ends the command with `USAGE`."""


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str) -> None:
        # Without a width, argparse imports `shutil` and three compression libraries to find one.
        layout = partial(argparse.RawDescriptionHelpFormatter, width=100, max_help_position=32)
        super().__init__(name, description=description, formatter_class=layout, allow_abbrev=False)


def wants_color() -> bool:
    """For standard error."""
    if os.environ.get("NO_COLOR"):
        return False
    is_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return is_terminal or os.environ.get("FORCE_COLOR", "0") not in ("", "0")


def complain(message: str, severity: str = "error") -> None:
    from shapescript_core.diagnostics.render import printable

    style = "1;31" if severity == "error" else "1;33"
    title = f"\x1b[{style}m{severity}\x1b[0m" if wants_color() else severity
    indent = "\n" + " " * (len(severity) + 2)
    print(f"{title}:", indent.join(map(printable, message.split("\n"))), file=sys.stderr)
