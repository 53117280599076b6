"""Two ways to drive the language server: as a process through pytest-lsp, or a turn at a time."""

import asyncio
import io
import json
import re
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from textwrap import dedent

import pytest_lsp
from lsprotocol import converters, types

from shapescript_lsp.server import Server
from tests.support.cursors import MARK, without_marks

PROGRAM = str(Path(sys.executable).with_name("shapescript-lsp"))
_CONVERTER = converters.get_converter()
_PATIENCE_SECONDS = 60
HEADERS = rb"Content-Length: \d+\r\n(?:[^\r]+\r\n)*\r\n"

_MARKDOWN = ["markdown", "plaintext"]
CAPABILITIES = {
    "textDocument": {
        "publishDiagnostics": {"relatedInformation": True},
        "hover": {"contentFormat": _MARKDOWN},
        "completion": {
            "completionItem": {"snippetSupport": True, "documentationFormat": _MARKDOWN}
        },
        "signatureHelp": {
            "signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}
        },
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}},
        "rename": {"prepareSupport": True},
    },
    "workspace": {"workspaceEdit": {"documentChanges": True}, "workspaceFolders": True},
}


def position(text, offset, encoding="utf-16"):
    """Worked out from the protocol's words, apart from the server's own conversion."""
    *above, line = re.split(r"\r\n|\r|\n", text[:offset])
    codec, width = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}[
        encoding
    ]
    return {"line": len(above), "character": len(line.encode(codec)) // width}


def frames(*bodies):
    return b"".join(b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dedent(text).encode())
    return path.as_uri()


class Editor:
    """Parameters are JSON. So are results, once lsprotocol has read them."""

    def __init__(self, client, folder, capabilities):
        self.client = client
        self.folder = folder
        self.capabilities = capabilities
        self.texts = {}

    async def ask(self, method, **params):
        if method in types.METHOD_TO_TYPES:
            params = _CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])
        answer = self.client.protocol.send_request_async(method, params)
        return _plain(await asyncio.wait_for(answer, _PATIENCE_SECONDS))

    def tell(self, method, **params):
        self.client.protocol.notify(
            method, _CONVERTER.structure(params, types.METHOD_TO_TYPES[method][2])
        )

    def open(self, name, source):
        """Gives the parameters that name the document, and the place of its `$0`."""
        text, offsets = without_marks(dedent(source))
        uri = name if ":" in name else (self.folder / name).as_uri()
        self.texts[uri] = text
        document = {"uri": uri, "languageId": "shapescript", "version": 1, "text": text}
        self.tell("textDocument/didOpen", textDocument=document)
        places = [position(text, at, self.capabilities["positionEncoding"]) for at in offsets]
        if len(places) == 2:
            return {"textDocument": {"uri": uri}, "range": {"start": places[0], "end": places[1]}}
        return {"textDocument": {"uri": uri}} | ({"position": places[0]} if MARK in source else {})

    def close_all(self):
        for uri in self.texts:
            self.tell("textDocument/didClose", textDocument={"uri": uri})
        self.texts = {}

    async def diagnostics(self, uri, *codes):
        """Waits until exactly these codes are published for the document."""
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while uri not in self.client.diagnostics or codes != tuple(
                one.code for one in self.client.diagnostics[uri]
            ):
                await asyncio.sleep(0.005)
        return _plain(self.client.diagnostics[uri])


def _plain(value):
    if hasattr(value, "_asdict"):
        return {key: _plain(one) for key, one in value._asdict().items()}
    if isinstance(value, list | tuple):
        return [_plain(one) for one in value]
    return json.loads(json.dumps(_CONVERTER.unstructure(value)))


@asynccontextmanager
async def running(folder, capabilities=CAPABILITIES):
    client = pytest_lsp.make_test_lsp_client()
    await client.start_io(PROGRAM, "--stdio")
    params = {"capabilities": capabilities, "rootUri": folder.as_uri(), "processId": None}
    try:
        result = await client.initialize_session(
            _CONVERTER.structure(params, types.InitializeParams)
        )
        yield Editor(client, folder, _plain(result.capabilities))
    finally:
        await client.shutdown_session()
        await client.stop()


class Stepper:
    """A server in this process, which does nothing until it is told to take its turns."""

    def __init__(self, *folders, capabilities=CAPABILITIES, options=None, settle=True):
        self.server = Server()
        self._sink = io.BytesIO()
        self.server.protocol.write_to(self._sink)
        self.received = []
        self.shown = {}
        self._asked = 0
        self.capabilities = self.ask(
            "initialize",
            capabilities=capabilities,
            initializationOptions=options,
            workspaceFolders=[{"uri": folder.as_uri(), "name": ""} for folder in folders],
        )["capabilities"]
        self.send("initialized")
        self.turns(None if settle else 1)

    def write(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.protocol.read_from(io.BytesIO(frames(body)))

    def send(self, method, **params):
        self.write(method=method, params=params)

    def request(self, method, **params):
        self._asked += 1
        self.write(id=self._asked, method=method, params=params)
        return self._asked

    def answer(self, request, result=None):
        self.write(id=request["id"], result=result)

    def turns(self, most=None):
        """Until there is nothing to do, or `most` times. Gives what the server sent."""
        while most != 0 and self.server.turn():
            most = most and most - 1
        _, *bodies = re.split(HEADERS, self._sink.getvalue())
        self._sink.seek(0)
        self._sink.truncate()
        messages = [json.loads(body) for body in bodies]
        self.received += messages
        for params in (
            m["params"] for m in messages if m.get("method", "").endswith("shDiagnostics")
        ):
            self.shown[params["uri"]] = params["diagnostics"]
        return messages

    def response(self, number):
        return next((m for m in self.received if m.get("id") == number), None)

    def ask(self, method, **params):
        number = self.request(method, **params)
        (response,) = (message for message in self.turns() if message.get("id") == number)
        assert "error" not in response, response
        return response["result"]

    def sent(self, method):
        return [message for message in self.received if message.get("method") == method]

    def open(self, uri, text, version=1):
        document = {"uri": uri, "languageId": "shapescript", "version": version, "text": text}
        self.send("textDocument/didOpen", textDocument=document)

    def edit(self, uri, version, *changes):
        document = {"uri": uri, "version": version}
        self.send("textDocument/didChange", textDocument=document, contentChanges=list(changes))

    def codes(self, uri):
        """What the client shows for a file once the server is idle."""
        self.turns()
        return [one["code"] for one in self.shown.get(uri, [])]
