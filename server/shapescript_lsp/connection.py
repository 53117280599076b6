"""JSON-RPC over standard input and output. pygls frames it, and lsprotocol validates what arrives.

One thread reads messages into a queue, so that the other, which does all the work, can see what is
waiting: a later edit, or the cancellation of a request.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, NamedTuple, get_args

from cattrs import Converter, transform_error
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcParseError,
)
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


class Call(NamedTuple):
    """A request, or without an `id` a notification. `error` says why it has no `params`."""

    method: str
    params: Any = None
    id: int | str | None = None
    error: JsonRpcException | None = None


Response = JsonRPCResponseMessage | lsp.ResponseErrorMessage
Message = Call | Response


def make_converter() -> Converter:
    """What we send is JSON already, and copying a file's tokens would take ten keystrokes' time."""

    def fields(message: Any) -> Json:
        # `params` may be left out, but may not be null.
        found = {name: getattr(message, name) for name in message.__match_args__}
        if found.get("params", ()) is None:
            del found["params"]
        return found

    converter = converters.get_converter()
    for outgoing in (JsonRPCNotification, JsonRPCRequestMessage, *get_args(Response)):
        converter.register_unstructure_hook(outgoing, fields)
    # A newer client may list values that lsprotocol would refuse, and that a server must ignore.
    for open_ended in (lsp.ClientCapabilities, lsp.TraceValue):
        converter.register_structure_hook(open_ended, lambda value, _: value)
    return converter


class Connection(JsonRPCProtocol):
    """`message_types` has the class of each request and notification that is served."""

    def __init__(self, server: JsonRPCServer, converter: Converter) -> None:
        super().__init__(server, converter)
        self.message_types: Mapping[str, type] = {}
        self.waiting: deque[Message] = deque()
        self._arrival = threading.Condition()
        self._stop = threading.Event()

    def write_to(self, sink: BinaryIO) -> None:
        self.set_writer(StdoutWriter(sink))

    def read_from(self, source: BinaryIO) -> None:
        """Until `exit` or the end of the input."""
        run(self._stop, source, self, log, lambda *_: self.refuse(Call(""), JsonRpcParseError()))

    def get_message_type(self, method: str) -> type | None:
        return self.message_types.get(method)

    def structure_message(self, data: Json) -> Any:
        """Called for each object of a message. pygls alone would leave a bad request unanswered."""
        if "jsonrpc" not in data:
            return data
        method = data.get("method")
        if method is None:
            return super().structure_message(data)
        if not isinstance(method, str):
            return data
        if method not in self.message_types:
            return Call(method, None, data.get("id"))
        data["params"] = data.get("params") or {}
        try:
            return Call(method, super().structure_message(data).params, data.get("id"))
        except JsonRpcException as error:
            faults = "; ".join(transform_error(error.__cause__ or error))
            return Call(method, None, data.get("id"), JsonRpcInvalidParams(faults))

    def handle_message(self, message: Any) -> None:
        """Runs on the reading thread."""
        if not isinstance(message, Message):
            self.refuse(Call(""), JsonRpcInvalidRequest())
            return
        if isinstance(message, Call) and message.method == lsp.EXIT:
            self._stop.set()
        with self._arrival:
            self.waiting.append(message)
            self._arrival.notify()

    def wait(self, seconds: float) -> bool:
        """Whether a message is waiting, by that time."""
        with self._arrival:
            return bool(self.waiting) or self._arrival.wait(seconds)

    def upcoming(self, method: str) -> list[Any]:
        """The parameters of the valid waiting messages that have this method."""
        with self._arrival:
            calls = [one for one in self.waiting if isinstance(one, Call)]
        return [one.params for one in calls if one.method == method and not one.error]

    def ask(self, method: str, params: Json, receive: Callable[[Any], None]) -> None:
        """`receive` gets the result, unless the client answers with an error."""
        answer = self.send_request(method, params)
        answer.add_done_callback(lambda done: None if done.exception() else receive(done.result()))

    def take_response(self, response: Response) -> None:
        super().handle_message(response)  # type: ignore[arg-type]

    def answer(self, request: Call, result: Any) -> None:
        self._send_response(request.id, result)  # type: ignore[arg-type]

    def refuse(self, request: Call, error: JsonRpcException) -> None:
        self._send_response(request.id, error=error.to_response_error())  # type: ignore[arg-type]
