"""The main loop: messages in the order that they came, and background work between them."""

import gc
import logging
import os
import sys
import threading
from typing import Any, BinaryIO

from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcContentModified,
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcRequestCancelled,
    JsonRpcServerNotInitialized,
)
from pygls.server import JsonRPCServer

from shapescript_lsp import features
from shapescript_lsp.connection import Call, Connection, Message, log, make_converter
from shapescript_lsp.features.lifecycle import initialize
from shapescript_lsp.session import HANDLERS, MESSAGE_TYPES, Session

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
_HANDLED_HERE = (lsp.INITIALIZE, lsp.CANCEL_REQUEST)
_CHANGE_TEXT = (lsp.TEXT_DOCUMENT_DID_CHANGE, lsp.TEXT_DOCUMENT_DID_CLOSE)


class Server(JsonRPCServer):
    protocol: Connection

    def __init__(self) -> None:
        super().__init__(Connection, make_converter)
        self._session: Session | None = None
        self._is_shut_down = self._has_exited = False
        # Requests that wait for the workspace's files to be read.
        self._parked: list[Call] = []
        features.load()
        own = {method: lsp.METHOD_TO_TYPES[method][0] for method in _HANDLED_HERE}
        self.protocol.message_types = own | MESSAGE_TYPES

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

    def listen(self, source: BinaryIO) -> None:
        """The end of the input counts as `exit`."""
        try:
            self.protocol.read_from(source)
        finally:
            self.protocol.handle_message(Call(lsp.EXIT))

    def report_server_error(self, error: Exception, source: object) -> None:
        log.error("Could not send a message", exc_info=error)

    def _receive(self, message: Message) -> None:
        session = self._session
        if not isinstance(message, Call):
            self.protocol.take_response(message)
        elif message.method == lsp.EXIT:
            self._has_exited = True
        elif error := self._objection(message):
            self._refuse(message, error)
        elif message.method == lsp.CANCEL_REQUEST:
            self._drop([one for one in self._parked if one.id == message.params.id], _cancelled())
        elif message.method in _NEED_ALL_FILES and session and session.is_listing:
            self._parked.append(message)
        else:
            if message.method in _CHANGE_TEXT:
                moved = [one for one in self._parked if _uri(one) == _uri(message)]
                self._drop(moved, JsonRpcContentModified("the document has changed"))
            self._dispatch(message)

    def _dispatch(self, call: Call) -> None:
        try:
            result = self._handle(call.method, call.params)
            if call.id is not None:
                self.protocol.answer(call, result)
        except JsonRpcException as error:
            self._refuse(call, error)
        except BrokenPipeError:
            raise
        except Exception as error:
            log.exception("Could not handle %s", call.method)
            told = f"ShapeScript failed with {error!r}; its log has the details"
            self._refuse(call, JsonRpcInternalError(told))

    def _handle(self, method: str, params: Any) -> Any:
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

    def _refuse(self, call: Call, error: JsonRpcException) -> None:
        """A notification gets no answer."""
        if call.id is not None:
            self.protocol.refuse(call, error)
        elif call.error:
            log.error("Ignored a malformed %s: %s", call.method, call.error.message)

    def _objection(self, call: Call) -> JsonRpcException | None:
        if self._is_shut_down:
            return JsonRpcInvalidRequest("the server has been shut down")
        if call.method == lsp.INITIALIZE:
            return JsonRpcInvalidRequest("`initialize` comes once") if self._session else call.error
        if self._session is None:
            return JsonRpcServerNotInitialized("`initialize` must come first")
        cancels = () if call.id is None else self.protocol.upcoming(lsp.CANCEL_REQUEST)
        return _cancelled() if any(one.id == call.id for one in cancels) else call.error

    def _drop(self, requests: list[Call], error: JsonRpcException) -> None:
        for request in requests:
            self._parked.remove(request)
            self._refuse(request, error)


def _cancelled() -> JsonRpcException:
    return JsonRpcRequestCancelled("the request was cancelled")


def _uri(call: Call) -> str | None:
    subject = getattr(call.params, "text_document", None) or getattr(call.params, "item", None)
    return subject.uri if subject else None


def serve() -> int:
    # Whatever else is printed goes to the log, and cannot corrupt the protocol.
    source, sink = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.basicConfig(format="%(asctime)s %(message)s")
    # What goes wrong is logged here, in a line where pygls would write a traceback.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    # An endless recursion would otherwise log every one of its frames, at each keystroke.
    sys.tracebacklimit = 200
    # The reading thread gets its turn this soon, while the other is busy in the background.
    sys.setswitchinterval(0.0002)
    gc.set_threshold(20_000)
    server = Server()
    server.protocol.write_to(sink)
    threading.Thread(target=server.listen, args=(source,), daemon=True).start()
    return server.run()
