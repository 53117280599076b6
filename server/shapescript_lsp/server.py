"""The main loop: messages in the order that they came, and background work between them."""

import gc
import logging
import os
import sys
import threading
from typing import Any

import cattrs
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcContentModified,
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidRequest,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.server import JsonRPCServer

from shapescript_lsp import features
from shapescript_lsp.client import lookup
from shapescript_lsp.connection import Connection, Json, log
from shapescript_lsp.features.lifecycle import capabilities, folders_of
from shapescript_lsp.session import HANDLERS, Handler, Session

# How often an idle server looks for changes on disk that no watcher has told it of.
_POLL_SECONDS = 2.0
# Their answers would be wrong before every file of the workspace is known.
_NEED_ALL_FILES = (
    lsp.TEXT_DOCUMENT_REFERENCES,
    lsp.TEXT_DOCUMENT_RENAME,
    lsp.CALL_HIERARCHY_INCOMING_CALLS,
    lsp.WORKSPACE_SYMBOL,
    lsp.WORKSPACE_WILL_RENAME_FILES,
)
_CHANGE_TEXT = (lsp.TEXT_DOCUMENT_DID_CHANGE, lsp.TEXT_DOCUMENT_DID_CLOSE)


class Server(JsonRPCServer):
    protocol: Connection

    def __init__(self) -> None:
        super().__init__(Connection, cattrs.Converter)
        self._session: Session | None = None
        self._is_shut_down = self._has_exited = False
        # Requests that wait for the workspace's files to be read.
        self._parked: list[Json] = []
        self.feature(lsp.INITIALIZE)(lambda params: self._initialize(params))
        self.feature(lsp.SHUTDOWN)(lambda _: setattr(self, "_is_shut_down", True))
        features.load()
        for method, handler in HANDLERS.items():
            self._register(method, handler)

    def _register(self, method: str, handler: Handler) -> None:
        def handle(params: Json) -> Any:
            assert self._session is not None
            return handler(self._session, params)

        self.feature(method)(handle)

    def _initialize(self, params: Json) -> Json:
        self._session = session = Session(self.protocol, params)
        session.project.folders = folders_of(session, params)
        return {"capabilities": capabilities(session), "serverInfo": {"name": "shapescript-lsp"}}

    def report_server_error(self, error: Exception, source: Any) -> None:
        """The other errors are answers, such as a refusal to rename."""
        if isinstance(error, JsonRpcInternalError) or not isinstance(error, JsonRpcException):
            log.exception("Could not handle a message")

    def run(self) -> int:
        """Gives the exit code."""
        while not self._has_exited:
            try:
                if not self.turn() and not self.protocol.wait(_POLL_SECONDS) and self._session:
                    self._session.follow_disk()
            except BrokenPipeError:
                break
            except Exception:
                log.exception("Could not handle a message")
        return int(not self._is_shut_down)

    def turn(self) -> bool:
        """Handles a message, or takes a step of other work. False if there is neither."""
        session = None if self._is_shut_down else self._session
        if self.protocol.waiting:
            self._receive(self.protocol.waiting.popleft())
            if session and session.edited:
                session.report_edits()
        elif self._parked and not (session and session.is_listing):
            self._receive(self._parked.pop(0))
        else:
            return session is not None and session.step()
        return True

    def _receive(self, message: Json) -> None:
        method, session = message.get("method"), self._session
        is_request = method is not None and "id" in message
        if method == lsp.EXIT:
            self._has_exited = True
        elif error := self._objection(message) if method else None:
            if is_request:
                self.protocol.refuse(message, error)
        elif method == lsp.CANCEL_REQUEST:
            wanted = lookup(message, "params.id")
            self._drop([one for one in self._parked if one["id"] == wanted], _cancelled())
        elif is_request and method in _NEED_ALL_FILES and session and session.is_listing:
            self._parked.append(message)
        else:
            if method in _CHANGE_TEXT:
                placed = [one for one in self._parked if "position" in one.get("params", ())]
                self._drop(placed, JsonRpcContentModified("the document has changed"))
            if session:
                session.interrupt()
            self.protocol.dispatch(message)

    def _objection(self, message: Json) -> JsonRpcException | None:
        if self._is_shut_down:
            return JsonRpcInvalidRequest("the server has been shut down")
        if message["method"] == lsp.INITIALIZE:
            return JsonRpcInvalidRequest("`initialize` comes once") if self._session else None
        if self._session is None:
            return JsonRpcServerNotInitialized("`initialize` must come first")
        cancels = self.protocol.upcoming(lsp.CANCEL_REQUEST) if "id" in message else ()
        return _cancelled() if any(one.get("id") == message["id"] for one in cancels) else None

    def _drop(self, requests: list[Json], error: JsonRpcException) -> None:
        for request in requests:
            self._parked.remove(request)
            self.protocol.refuse(request, error)


def _cancelled() -> JsonRpcException:
    return JsonRpcRequestCancelled("the request was cancelled")


def serve() -> int:
    # Whatever else is printed goes to the log, and cannot corrupt the protocol.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.basicConfig(format="%(asctime)s %(message)s")
    # An endless recursion would otherwise log every one of its frames, at each keystroke.
    sys.tracebacklimit = 200
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # The reading thread gets its turn this soon, while the other is busy in the background.
    sys.setswitchinterval(0.0002)
    gc.set_threshold(20_000)
    server = Server()
    server.protocol.write_to(sink)
    threading.Thread(target=server.protocol.read_from, args=(source,), daemon=True).start()
    return server.run()
