"""The main loop: messages in the order that they came, and background work between them."""

import gc
import logging
import os
import sys
import threading
from typing import Any

from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcContentModified,
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.server import JsonRPCServer

from shapescript_lsp import features
from shapescript_lsp.client import lookup
from shapescript_lsp.connection import Connection, Json, log, plain_converter
from shapescript_lsp.features.lifecycle import initialize
from shapescript_lsp.session import HANDLERS, Session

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
        super().__init__(Connection, plain_converter)
        self._session: Session | None = None
        self._is_shut_down = self._has_exited = False
        # Requests that wait for the workspace's files to be read.
        self._parked: list[Json] = []
        features.load()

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
        if method is None:
            self.protocol.take_response(message)
        elif method == lsp.EXIT:
            self._has_exited = True
        elif error := self._objection(message):
            self._refuse(message, error)
        elif method == lsp.CANCEL_REQUEST:
            wanted = message["params"].get("id")
            self._drop([one for one in self._parked if one["id"] == wanted], _cancelled())
        elif "id" in message and method in _NEED_ALL_FILES and session and session.is_listing:
            self._parked.append(message)
        else:
            if method in _CHANGE_TEXT:
                moved = [one for one in self._parked if _uri(one) == _uri(message)]
                self._drop(moved, JsonRpcContentModified("the document has changed"))
            self._dispatch(message)

    def _dispatch(self, message: Json) -> None:
        method, params = message["method"], message["params"]
        try:
            result = self._handle(method, params)
            if "id" in message:
                self.protocol.answer(message, result)
        except JsonRpcException as refusal:
            self._refuse(message, refusal)
        except BrokenPipeError:
            raise
        except Exception as error:
            log.exception("Could not handle %s", method)
            self._refuse(message, _blamed(method, params, error))

    def _handle(self, method: str, params: Json) -> Any:
        if self._session is None:
            session = Session(self.protocol, params)
            result, self._session = initialize(session, params), session
            return result
        if method == lsp.SHUTDOWN:
            self._is_shut_down = True
            return None
        if method not in HANDLERS:
            raise JsonRpcMethodNotFound.of(method)
        self._session.interrupt()
        return HANDLERS[method](self._session, params)

    def _refuse(self, message: Json, error: JsonRpcException) -> None:
        """A notification gets no answer."""
        if "id" in message:
            self.protocol.refuse(message, error)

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


def _uri(message: Json) -> Any:
    return lookup(message, "params.textDocument.uri") or lookup(message, "params.item.uri")


def _blamed(method: str, params: Json, error: Exception) -> JsonRpcException:
    """Parameters are held to the protocol only once a handler has failed, since that is slow."""
    described: Any = lsp.METHOD_TO_TYPES.get(method)
    try:
        if described and described[2]:
            converters.get_converter().structure(params, described[2])
    except Exception:
        return JsonRpcInvalidParams(f"these are not the parameters of `{method}`")
    return JsonRpcInternalError(f"ShapeScript failed with {error!r}; its log has the details")


def serve() -> int:
    # Whatever else is printed goes to the log, and cannot corrupt the protocol.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.basicConfig(format="%(asctime)s %(message)s")
    # An endless recursion would otherwise log every one of its frames, at each keystroke.
    sys.tracebacklimit = 200
    # The reading thread gets its turn this soon, while the other is busy in the background.
    sys.setswitchinterval(0.0002)
    gc.set_threshold(20_000)
    server = Server()
    server.protocol.write_to(sink)
    threading.Thread(target=server.protocol.read_from, args=(source,), daemon=True).start()
    return server.run()
