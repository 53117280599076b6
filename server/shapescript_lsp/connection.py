"""JSON-RPC over standard input and output, on the public parts of pygls.

One thread reads messages into a queue, so that the other, which does all the work, can see what is
waiting: a later edit, or the cancellation of a request. Messages stay plain JSON, since turning
them into lsprotocol's classes and back would take longer than checking an edit does.
"""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, BinaryIO

from cattrs import Converter
from pygls.exceptions import JsonRpcException, JsonRpcInvalidRequest, JsonRpcParseError
from pygls.io_ import StdoutWriter, run
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCProtocol,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
)
from pygls.server import JsonRPCServer

Json = dict[str, Any]

log = logging.getLogger("shapescript")

# The result of a request of ours that the client has answered with an error.
_REFUSED = object()


class Encoded(str):
    """A result that is JSON text already, put together from parts that were kept."""


def plain_converter() -> Converter:
    """Leaves parameters as they are, and out if there are none: they may not be null."""

    def plain(message: JsonRPCNotification | JsonRPCRequestMessage) -> Json:
        fields = {name: getattr(message, name, None) for name in ("id", "method", "params")}
        return {"jsonrpc": "2.0"} | {name: one for name, one in fields.items() if one is not None}

    converter = Converter()
    converter.register_unstructure_hook(JsonRPCNotification, plain)
    converter.register_unstructure_hook(JsonRPCRequestMessage, plain)
    return converter


class Connection(JsonRPCProtocol):
    """Each of the `waiting` messages has an object for its `params`."""

    def __init__(self, server: JsonRPCServer, converter: Converter) -> None:
        super().__init__(server, converter)
        self.waiting: deque[Json] = deque()
        self._arrival = threading.Condition()
        self._stop = threading.Event()

    def write_to(self, sink: BinaryIO) -> None:
        self._sink = StdoutWriter(sink)
        self.set_writer(self._sink)

    def read_from(self, source: BinaryIO) -> None:
        """Until `exit` or the end of the input, which counts as one."""
        try:
            run(self._stop, source, self, log, lambda *_: self.refuse({}, JsonRpcParseError()))
        finally:
            self.handle_message({"method": "exit"})

    def structure_message(self, data: Json) -> Json:
        return data

    def handle_message(self, message: Any) -> None:
        """Runs on the reading thread."""
        if not isinstance(message, dict) or not isinstance(message.get("method", ""), str):
            self.refuse({}, JsonRpcInvalidRequest())
            return
        if not isinstance(message.get("params"), dict):
            message["params"] = {}
        if message.get("method") == "exit":
            self._stop.set()
        with self._arrival:
            self.waiting.append(message)
            self._arrival.notify()

    def wait(self, seconds: float) -> bool:
        """Whether a message is waiting, by that time."""
        with self._arrival:
            return bool(self.waiting) or self._arrival.wait(seconds)

    def upcoming(self, method: str) -> list[Json]:
        """The parameters of the waiting messages that have this method."""
        with self._arrival:
            return [one["params"] for one in self.waiting if one.get("method") == method]

    def ask(self, method: str, params: Json, receive: Callable[[Any], None]) -> None:
        """`receive` gets the result, unless the client answers with an error."""
        self.send_request(method, params, lambda got: None if got is _REFUSED else receive(got))

    def take_response(self, response: Json) -> None:
        result = _REFUSED if response.get("error") else response.get("result")
        super().handle_message(JsonRPCResponseMessage(response.get("id", ""), "2.0", result))

    def answer(self, request: Json, result: Any) -> None:
        text = result if isinstance(result, Encoded) else json.dumps(result)
        self._respond(request, "result", text)

    def refuse(self, request: Json, error: JsonRpcException) -> None:
        self._respond(request, "error", json.dumps({"code": error.code, "message": error.message}))

    def _respond(self, request: Json, key: str, text: str) -> None:
        """pygls has no public way to answer later, or with a text that is JSON already."""
        body = f'{{"jsonrpc":"2.0","id":{json.dumps(request.get("id"))},"{key}":{text}}}'.encode()
        self._sink.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
