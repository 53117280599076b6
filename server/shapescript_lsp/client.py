"""What the client can do, what its user has set, and text in the form that it can show."""

import re
from collections.abc import Sequence
from typing import Any

from lsprotocol import types as lsp

from shapescript_lsp.connection import Json
from shapescript_lsp.positions import ENCODINGS

_CODE_OR_MARK = re.compile(
    r"((?<!`)`[^`\n]+`(?!`))|[\\`*\[\]<>&~|]|(?<!\w)_|_(?!\w)|^[#+:=-]", re.MULTILINE
)
# Commands that a client may offer to carry out.
DEBUG_FILE = "shapescript.debugFile"
RENAME = "shapescript.rename"
SUGGEST = "shapescript.suggest"


class Client:
    def __init__(self, initialization: lsp.InitializeParams) -> None:
        self._capabilities = initialization.capabilities
        offered = self.capability("general.positionEncodings") or ()
        self.encoding: str = next((one for one in offered if one in ENCODINGS), "utf-16")
        self.hints = {"assignments": True, "pipelines": True}
        self.configure(initialization.initialization_options)
        self._commands = lookup(initialization.initialization_options, "commands")

    def capability(self, path: str) -> Any:
        return lookup(self._capabilities, path)

    def has(self, path: str) -> bool:
        """A capability without options is an empty object."""
        return self.capability(path) not in (None, False)

    def carries_out(self, command: str) -> bool:
        """Others would send the command back to the server, or complain of it."""
        return isinstance(self._commands, list) and command in self._commands

    def configure(self, settings: Any) -> bool:
        """Takes the section `shapescript`, and says whether anything has changed."""
        before = dict(self.hints)
        for name in self.hints:
            if isinstance(value := lookup(settings, f"inlayHints.{name}"), bool):
                self.hints[name] = value
        return self.hints != before

    def shows_markdown(self, formats: str) -> bool:
        """The client lists them in the order that it prefers."""
        return (self.capability(formats) or ())[:1] == ["markdown"]


def lookup(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def markup(is_markdown: bool, paragraphs: Sequence[str], code: str = "") -> Json:
    if not is_markdown:
        return {"kind": "plaintext", "value": "\n\n".join(filter(None, (code, *paragraphs)))}
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    blocks = [code and f"{fence}shapescript\n{code}\n{fence}", *map(inert, paragraphs)]
    return {"kind": "markdown", "value": "\n\n".join(filter(None, blocks))}


def inert(text: str) -> str:
    """Markdown that shows `text` as it is written, with what is in backticks as code."""
    unindented = "\n".join(line.strip() for line in text.splitlines())
    return _CODE_OR_MARK.sub(lambda found: found[1] or "\\" + found[0], unindented)
