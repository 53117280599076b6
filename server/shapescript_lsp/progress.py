"""Shows the user how far a long round of checking has got."""

import time
from itertools import count

from lsprotocol import types as lsp

from shapescript_lsp.client import Client
from shapescript_lsp.connection import Connection, Json

# After the first round, only one that takes this long is worth showing.
_PATIENCE_SECONDS = 0.5


class Progress:
    def __init__(self, connection: Connection, client: Client) -> None:
        self._connection = connection
        self._is_wanted = client.has("window.workDoneProgress")
        self._tokens = (f"shapescript/{number}" for number in count())
        self._token = ""
        self._has_begun = False
        self._due: float | None = 0.0
        self._left = self._total = self._percent = 0

    def update(self, left: int) -> None:
        """`left` is the number of files still to check."""
        self._left, self._total = left, max(self._total, left)
        if not left:
            if self._has_begun:
                self._send({"kind": "end"})
            self._token, self._has_begun, self._due, self._total = "", False, None, 0
        elif self._due is None:
            self._due = time.monotonic() + _PATIENCE_SECONDS
        elif self._has_begun:
            self._report()
        elif self._is_wanted and not self._token and time.monotonic() >= self._due:
            self._token = token = next(self._tokens)
            self._connection.ask(
                lsp.WINDOW_WORK_DONE_PROGRESS_CREATE, {"token": token}, lambda _: self._begin(token)
            )

    def _begin(self, token: str) -> None:
        """A token is used only once the client has taken it, and ended even if the work is done."""
        self._send({"kind": "begin", "title": "Checking ShapeScript", "percentage": 0}, token)
        if token == self._token:
            self._has_begun, self._percent = True, 0
        else:
            self._send({"kind": "end"}, token)

    def _report(self) -> None:
        done = self._total - self._left
        if (percent := 100 * done // self._total) > self._percent:
            self._percent = percent
            message = f"{done} of {self._total} files"
            self._send({"kind": "report", "message": message, "percentage": percent})

    def _send(self, value: Json, token: str = "") -> None:
        self._connection.notify(lsp.PROGRESS, {"token": token or self._token, "value": value})
