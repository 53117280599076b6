"""An editor's side of the Debug Adapter Protocol, talking to a real `shapescript debug-adapter`."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from queue import Queue
from threading import Thread

PATIENCE = 120


class Refused(Exception):
    """The adapter answered a request with a failure."""


def line_of(path, text):
    """The one line of the file that has `text`."""
    lines = Path(path).read_text("utf-8-sig").split("\n")
    (number,) = [number for number, line in enumerate(lines, 1) if text in line]
    return number


class Client:
    """`stop` is the body of the last `stopped` event, and `stack` the frames at that time."""

    def __init__(self, process):
        self._process = process
        self._serials = count(1)
        self._incoming = Queue()
        self._unread = []
        self.output = ""
        self.stop, self.stack = None, []
        Thread(target=self._read, daemon=True).start()

    def _read(self):
        while header := self._process.stdout.readline():
            self._process.stdout.readline()
            self._incoming.put(json.loads(self._process.stdout.read(int(header.split()[1]))))
        self._incoming.put(None)

    def _write(self, message):
        data = json.dumps({"seq": (serial := next(self._serials)), **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
        self._process.stdin.flush()
        return serial

    def send(self, command, **arguments):
        return self._write({"type": "request", "command": command, "arguments": arguments})

    def _next(self, is_wanted):
        while not (found := next(filter(is_wanted, self._unread), None)):
            message = self._incoming.get(timeout=PATIENCE)
            assert message, f"the adapter has gone\n{self.output}"
            if message.get("event") == "output" and message["body"]["category"] != "telemetry":
                self.output += message["body"]["output"].replace("\r\n", "\n")
            self._unread.append(message)
        self._unread.remove(found)
        return found

    def answer(self, serial):
        response = self._next(lambda message: message.get("request_seq") == serial)
        if not response["success"]:
            raise Refused(response["message"])
        return response.get("body", {})

    def ask(self, command, **arguments):
        return self.answer(self.send(command, **arguments))

    def event(self, *names):
        return self._next(lambda message: message.get("event") in names)

    def reverse_request(self, command):
        request = self._next(lambda one: (one["type"], one.get("command")) == ("request", command))
        reply = {"type": "response", "request_seq": request["seq"], "success": True}
        self._write({**reply, "command": command, "body": {}})
        return request["arguments"]

    def launch(self, program, **arguments):
        """It then waits for `start`."""
        self._launch = self.send("launch", program=str(program), **arguments)

    def configure(self, filters=("uncaught",)):
        self.event("initialized")
        self.ask("setExceptionBreakpoints", filters=list(filters))

    def start(self):
        self.ask("configurationDone")
        return self.launched()

    def launched(self):
        self.answer(self._launch)
        return self._stopped()

    def set_breakpoints(self, path, *wanted):
        """Each is some text of its line, or that with DAP's settings for it."""
        pairs = [(one, {}) if isinstance(one, str) else one for one in wanted]
        breakpoints = [{"line": line_of(path, text), **settings} for text, settings in pairs]
        body = self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=breakpoints)
        return body["breakpoints"]

    def go(self, command="continue"):
        """The place of the next stop. None if the program ends, whose `status` is then known."""
        self.ask(command, threadId=self.stop["threadId"])
        return self._stopped()

    def _stopped(self):
        event = self.event("stopped", "exited")
        if event["event"] == "exited":
            self.status = event["body"]["exitCode"]
            self.event("terminated")
            return None
        self.stop = event["body"]
        self.stack = self.ask("stackTrace", threadId=self.stop["threadId"])["stackFrames"]
        return self.places[0]

    @property
    def places(self):
        """Each frame's name and the text of its line, without a comment."""

        def text(frame):
            lines = Path(frame["source"]["path"]).read_text("utf-8-sig").split("\n")
            return lines[frame["line"] - 1].partition("#")[0].strip()

        return [(frame["name"], text(frame)) for frame in self.stack]

    def rows(self, owner):
        body = self.ask("variables", variablesReference=owner["variablesReference"])
        return {row["name"]: row for row in body["variables"]}

    def scopes(self, depth=0):
        scopes = self.ask("scopes", frameId=self.stack[depth]["id"])["scopes"]
        return {scope["name"]: scope for scope in scopes}

    def shown(self, scope, *path, depth=0):
        """The text of each row of a scope, or of what is at `path` inside it."""
        owner = self.scopes(depth)[scope]
        for name in path:
            owner = self.rows(owner)[name]
        return {name: row["value"] for name, row in self.rows(owner).items()}

    def watch(self, expression, context="watch", depth=0):
        frame = self.stack[depth]["id"]
        return self.ask("evaluate", expression=expression, frameId=frame, context=context)["result"]


@contextmanager
def adapter(python=sys.executable, **variables):
    command = [python, "-m", "shapescript", "debug-adapter"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as process:
        client = Client(process)
        client.capabilities = client.ask(
            "initialize",
            adapterID="shapescript",
            supportsVariableType=True,
            supportsRunInTerminalRequest=True,
        )
        try:
            yield client
        finally:
            client.send("disconnect", terminateDebuggee=True)
            process.stdin.close()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
