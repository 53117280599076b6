"""debugpy's adapter, with the requests about `.ss` files answered in the user's terms."""

# debugpy has few annotations.
# mypy: disable-error-code="no-untyped-call"

import glob
import json
import os
import secrets
from collections.abc import Callable
from importlib.util import find_spec
from itertools import count
from typing import Any

from debugpy import adapter
from debugpy.adapter import clients, servers, sessions
from debugpy.common import messaging

import shapescript
from shapescript.debugging import SERVICES, debuggee
from shapescript.debugging.breakpoints import hit_test
from shapescript.debugging.build import WRAPPER
from shapescript.debugging.lines import Source
from shapescript.debugging.views import NoValue
from shapescript.files import SUFFIX

_PACKAGE = os.path.dirname(os.path.abspath(shapescript.__file__))
# They would list or jump to generated code.
_UNSUPPORTED = ("supportsStepInTargetsRequest", "supportsGotoTargetsRequest")
# These may lie outside the folders that debugpy takes for libraries.
_LIBRARIES = ("shapescript_core", "lark", "debugpy", "tqdm", "safetensors")
_READ_ONLY = "The variables of a ShapeScript function cannot be changed."
_HIT_COUNTS = "A hit count is a number from 1 up, which may follow ==, <, <=, >, >= or %."

handler: Callable[[Any], Any] = clients.Client.message_handler


def serve() -> None:
    """On the standard streams, until the session ends."""
    adapter.access_token = secrets.token_hex(32)  # type: ignore[assignment]
    Client("stdio")
    sessions.wait_until_ended()
    servers.stop_serving()


def _call(service: str, payload: object) -> str:
    return f"{SERVICES}.{service}('{json.dumps(payload).encode().hex()}')"


def _folder_of(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return os.path.dirname(os.path.dirname(os.path.abspath(spec.origin)))


class Client(clients.Client):
    """debugpy calls the method that is named after a request."""

    def __init__(self, stream: str) -> None:
        # The file and the line of each `.ss` frame.
        self._frames: dict[int, tuple[str, int]] = {}
        self._sources: dict[str, Source] = {}
        # Of the scopes and values that came from `.ss` frames.
        self._references: set[int] = set()
        self._serials = count()
        super().__init__(stream)

    def report_sockets(self) -> None:
        """Unlike debugpy's own adapter, this one opens no port for more editors."""

    def initialize_request(self, request: Any) -> Any:
        return super().initialize_request(request) | dict.fromkeys(_UNSUPPORTED, False)

    def attach_request(self, request: Any) -> Any:
        raise request.cant_handle("ShapeScript can only debug a program that it launches.")

    def launch_request(self, request: Any) -> Any:
        arguments, typed = request.arguments, request("program", str)
        cwd = request("cwd", "") or os.path.dirname(os.path.abspath(typed))
        program = os.path.abspath(os.path.join(cwd, typed) if arguments.get("cwd") else typed)
        if not os.path.isdir(cwd):
            raise request.cant_handle("There is no folder {0}", cwd)
        if not os.path.isfile(program):
            raise request.cant_handle("There is no file {0}", program)
        folders = list(dict.fromkeys(map(_folder_of, ("shapescript", "lark"))))
        launch = {"program": program, "folders": folders, "debugs": not request("noDebug", False)}
        rules = [
            {"path": os.path.join(glob.escape(_PACKAGE), "**"), "include": False},
            {"path": f"**/*{SUFFIX}", "include": True},
            *({"module": name, "include": False} for name in _LIBRARIES),
        ]
        arguments.update(
            program=os.path.abspath(debuggee.__file__),
            cwd=cwd,
            env={**(arguments.get("env") or {}), debuggee.LAUNCH: json.dumps(launch)},
            rules=[*(arguments.get("rules") or ()), *rules],
            subProcess=False,
        )
        arguments.setdefault("consoleTitle", "ShapeScript Debug")
        return super().launch_request(request)

    @handler
    def setBreakpoints_request(self, request: Any) -> Any:
        path = request("source", dict).get("path") or ""
        if not path.endswith(SUFFIX):
            return self.request(request)
        wanted = [dict(one) for one in request.arguments.get("breakpoints") or ()]
        lines = Source(path).bind([one["line"] for one in wanted]) if wanted else []
        bound: dict[int, dict[str, Any]] = {}
        for at, (one, line) in enumerate(zip(wanted, lines, strict=True)):
            # pydevd keeps one for each line, and the one that was set there comes first.
            is_taken = line in bound or (
                line != one["line"] and any(w["line"] == line for w in wanted)
            )
            if hit_test(one.get("hitCondition") or "") is None:
                lines[at] = _HIT_COUNTS
            elif is_taken:
                lines[at] = f"Line {line}, where this would stop, has a breakpoint already."
            elif isinstance(line, int):
                call = _call("reach", one | {"serial": next(self._serials)})
                gate = (
                    {"logMessage": f"{{{call}}}"} if one.get("logMessage") else {"condition": call}
                )
                bound[line] = {"line": line, **gate}
        request.arguments["breakpoints"] = list(bound.values())
        answers = dict(zip(bound, self.request(request)["breakpoints"], strict=True))
        return {
            "breakpoints": [
                answers[line] if isinstance(line, int) else {"verified": False, "message": line}
                for line in lines
            ]
        }

    @handler
    def stackTrace_request(self, request: Any) -> Any:
        # Whole, since the positions that the editor asks for do not count the wrappers.
        start, levels = (request.arguments.pop(key, 0) for key in ("startFrame", "levels"))
        frames = self.request(request)["stackFrames"]
        # A wrapper shows only where it has refused a call.
        frames[1:] = [frame for frame in frames[1:] if frame["name"] != WRAPPER]
        body = {"stackFrames": frames[start:][: levels or None], "totalFrames": len(frames)}
        for frame in body["stackFrames"]:
            path, line = frame.get("source", {}).get("path", ""), frame["line"]
            self._frames.pop(frame["id"], None)
            if path.endswith(SUFFIX):
                if path not in self._sources:
                    self._sources[path] = Source(path)
                frame["name"] = self._sources[path].frame_name(line, frame["name"])
                self._frames[frame["id"]] = path, line
                frame.pop("endColumn", None)
        return body

    def _inspection(self, frame_id: int, method: str, *arguments: object) -> dict[str, Any]:
        path, line = self._frames[frame_id]
        expression = _call("inspect", [path, line, method, *arguments])
        return {"expression": expression, "frameId": frame_id, "context": "watch"}

    @handler
    def scopes_request(self, request: Any) -> Any:
        frame_id = request("frameId", int)
        if frame_id not in self._frames:
            return self.request(request)
        ask = self.server.channel.request
        root = ask("evaluate", self._inspection(frame_id, "scopes"))["variablesReference"]
        scopes = [
            {
                "name": row["name"],
                "variablesReference": row["variablesReference"],
                "expensive": False,
            }
            for row in ask("variables", {"variablesReference": root})["variables"]
        ]
        self._references.update(scope["variablesReference"] for scope in scopes)
        scopes[0]["presentationHint"] = "locals"
        return {"scopes": scopes}

    @handler
    def variables_request(self, request: Any) -> Any:
        body = self.request(request)
        is_ours = request("variablesReference", int) in self._references
        for variable in body["variables"]:
            self._note(variable, is_ours)
        return body

    def _note(self, value: dict[str, Any], is_ours: bool) -> None:
        """pydevd's numbers stand for addresses, so one that was ours may come back as Python's."""
        (self._references.add if is_ours else self._references.discard)(value["variablesReference"])
        if is_ours:
            value["presentationHint"] = {"attributes": ["readOnly"]}
            value["type"] = (value.get("type") or "").strip()

    @handler
    def evaluate_request(self, request: Any) -> Any:
        frame_id = request.arguments.get("frameId")
        if frame_id not in self._frames:
            return super().evaluate_request(request)
        whole = request("context", "") in ("repl", "clipboard")
        inspection = self._inspection(frame_id, "watch", request("expression", str), whole)

        def respond(response: Any) -> None:
            if response.success:
                self._note(response.body, is_ours=True)
                request.respond(response.body)
            else:
                reason = getattr(response.body, "reason", str(response.body))
                request.respond(Exception(reason.partition(f"{NoValue.__name__}: ")[2] or reason))

        # Without waiting, so that a slow expression can be ended by ending the session.
        self.server.channel.send_request("evaluate", inspection).on_response(respond)
        return messaging.NO_RESPONSE

    @handler
    def completions_request(self, request: Any) -> Any:
        frame_id = request.arguments.get("frameId")
        if frame_id not in self._frames:
            return self.request(request)
        answer = self.server.channel.request("evaluate", self._inspection(frame_id, "names"))
        return {"targets": [{"label": name} for name in dict.fromkeys(answer["result"].split())]}

    @handler
    def setVariable_request(self, request: Any) -> Any:
        if request("variablesReference", int) in self._references:
            raise request.cant_handle(_READ_ONLY, silent=True)
        return self.request(request)

    @handler
    def setExpression_request(self, request: Any) -> Any:
        if request.arguments.get("frameId") in self._frames:
            raise request.cant_handle(_READ_ONLY, silent=True)
        return self.request(request)
