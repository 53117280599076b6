"""One client's state, and the work that is done while no message waits."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import attrs
from lsprotocol import types as lsp

from shapescript_core.db.program import File
from shapescript_lsp.client import Client
from shapescript_lsp.connection import Connection, log
from shapescript_lsp.diagnostics import Reporter
from shapescript_lsp.positions import Positions
from shapescript_lsp.progress import Progress

# What a client is asked to fetch again when a file changes under an open one, and its capability.
_REFRESHES = {
    lsp.WORKSPACE_DIAGNOSTIC_REFRESH: "diagnostics",
    lsp.WORKSPACE_INLAY_HINT_REFRESH: "inlayHint",
    lsp.WORKSPACE_SEMANTIC_TOKENS_REFRESH: "semanticTokens",
    lsp.WORKSPACE_CODE_LENS_REFRESH: "codeLens",
}


class Document(NamedTuple):
    uri: str
    file: File
    positions: Positions


class SentTokens(NamedTuple):
    """The last semantic tokens that were sent for a whole file, in pieces."""

    id: str
    pieces: list[list[int]]


class Session:
    """`edited` has the documents whose diagnostics the client is waiting for.

    `has_views` says that it has shown generated code or a summary, which must follow the disk.
    """

    def __init__(self, connection: Connection, initialization: lsp.InitializeParams) -> None:
        self.connection = connection
        self.client = Client(initialization)
        self.reporter = Reporter(connection, self.client)
        self.project = self.reporter.project
        self.workspace = self.project.workspace
        self.edited: dict[str, None] = {}
        self.has_views = False
        self.sent_tokens = SentTokens("", [])
        self._progress = Progress(connection, self.client)
        self._listing: Iterator[None] | None = None
        self._following: Iterator[None] | None = None
        self._checking: Iterator[None] | None = None

    def document(self, uri: str) -> Document | None:
        file = self.project.file(self.project.path(uri))
        return Document(uri, file, self.project.positions(file.path)) if file else None

    def report_edits(self) -> None:
        """Leaves a document for later if a newer version of it is already waiting."""
        newer = self.connection.upcoming(lsp.TEXT_DOCUMENT_DID_CHANGE)
        uris = [params.text_document.uri for params in newer]
        for path in [path for path in self.edited if self.project.uri(path) not in uris]:
            del self.edited[path]
            self.reporter.report_edit(path)

    def refresh(self, method: str) -> None:
        if self.client.has(f"workspace.{_REFRESHES[method]}.refreshSupport"):
            self.connection.send_request(method)

    @property
    def is_listing(self) -> bool:
        return self._listing is not None

    def list_folders(self) -> None:
        self._listing = self.project.list_folders()

    def follow_disk(self) -> None:
        self._following = self.project.follow_disk()

    def interrupt(self) -> None:
        """A message may change the items that a check was going through."""
        self._checking = None

    def step(self) -> bool:
        """Does a little of the work that is left, and says whether there was any."""
        if self._following:
            self._following, self._checking = _advanced(self._following), None
        elif self._listing:
            self._listing, self._checking = _advanced(self._listing), None
        elif self._checking or self.reporter.stale:
            self._checking = _advanced(self._checking or self.reporter.work())
            self._progress.update(len(self.reporter.stale))
        elif self.reporter.has_affected_others:
            self.reporter.has_affected_others = False
            for method in _REFRESHES:
                self.refresh(method)
        elif self.has_views and self.project.has_reloaded:
            self.project.has_reloaded = False
            self.connection.notify("$/shapescript/filesChanged", {})
        else:
            return False
        return True


def _advanced(steps: Iterator[None]) -> Iterator[None] | None:
    """None once it has ended."""
    try:
        next(steps)
    except StopIteration:
        return None
    except Exception:
        log.exception("Work in the background failed")
        return None
    return steps


Handler = Callable[[Session, Any], Any]
DocumentHandler = Callable[[Session, Document, Any], Any]
H = TypeVar("H", bound=Handler)
D = TypeVar("D", bound=DocumentHandler)

HANDLERS: dict[str, Handler] = {}
MESSAGE_TYPES: dict[str, type] = {}


def handles(method: str, params: type | None = None) -> Callable[[H], H]:
    """`params` is the class of the parameters, for a request that is not the protocol's own."""

    def register(handler: H) -> H:
        HANDLERS[method] = handler
        if params is None:
            MESSAGE_TYPES[method] = lsp.METHOD_TO_TYPES[method][0]
        else:
            field = {"params": attrs.field(type=params)}
            MESSAGE_TYPES[method] = attrs.make_class("Request", field, eq=False, repr=False)
        return handler

    return register


def answers(method: str) -> Callable[[D], D]:
    """For a request about a `textDocument`. The answer is null if there is no such document."""

    def register(handler: D) -> D:
        @handles(method)
        def handle(session: Session, params: Any) -> Any:
            document = session.document(params.text_document.uri)
            return document and handler(session, document, params)

        return handler

    return register
