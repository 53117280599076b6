"""JSON-RPC over standard input and output, on pygls.

One thread reads messages into a queue, so that the other, which does all the work, can see what is
waiting: a later edit, or the cancellation of a request. Messages stay plain JSON, since turning
them into lsprotocol's classes and back would take longer than checking an edit does.
"""

import json
import logging
import threading
from collections import deque
from typing import Any, BinaryIO

import attrs
from cattrs import Converter
from pygls.exceptions import JsonRpcException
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


class Encoded(str):
    """A result that is JSON text already, put together from parts that were kept."""


class Connection(JsonRPCProtocol):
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
            run(self._stop, source, self, log)
        finally:
            self.handle_message({"method": "exit"})

    def structure_message(self, data: Json) -> Json:
        return data

    def handle_message(self, message: Any) -> None:
        """Runs on the reading thread."""
        if not isinstance(message, dict):
            log.warning("Ignoring a message that is not a JSON object")
            return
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
            return [one.get("params") or {} for one in self.waiting if one.get("method") == method]

    def dispatch(self, message: Json) -> None:
        """Runs the message's handler, and answers it if it is a request."""
        method, params = message.get("method"), message.get("params") or {}
        if method is None:
            # Each of our requests can do without its answer, so an error is just no result.
            result = message.get("result")
            super().handle_message(JsonRPCResponseMessage(message.get("id", ""), "2.0", result))
        elif "id" in message:
            super().handle_message(JsonRPCRequestMessage(message["id"], method, "2.0", params))
        else:
            super().handle_message(JsonRPCNotification(method, "2.0", params))

    def refuse(self, request: Json, error: JsonRpcException) -> None:
        self._send_response(request["id"], error=error.to_response_error())

    def _send_response(self, msg_id: Any, result: Any = None, error: Any = None) -> None:
        if not isinstance(result, Encoded):
            super()._send_response(msg_id, result, error)
            return
        body = f'{{"jsonrpc":"2.0","id":{json.dumps(msg_id)},"result":{result}}}'.encode()
        self._sink.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    def _serialize_message(self, data: Any) -> Json:
        fields = attrs.asdict(data, recurse=False)
        return {key: value for key, value in fields.items() if value is not None or key == "result"}
