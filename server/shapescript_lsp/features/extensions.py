"""Code lenses, and the requests that ShapeScript adds to the protocol."""

import os
from collections.abc import Iterator

import attrs
from lsprotocol import types as lsp

from shapescript_core.diagnostics.codes import explain
from shapescript_core.ide.lenses import Lens, code_lenses, suggested_calls
from shapescript_core.ide.options import options_of_main
from shapescript_core.summary import SummaryError, outline
from shapescript_core.summary.drawing import Branch
from shapescript_lsp.client import DEBUG_FILE
from shapescript_lsp.connection import Json
from shapescript_lsp.session import Document, Session, answers, handles

_UNREADABLE = "The file cannot be read."


@attrs.define
class ExplainParams:
    code: str


@attrs.define
class SummaryParams:
    uri: str
    call: str


@answers(lsp.TEXT_DOCUMENT_CODE_LENS)
def answer_lenses(session: Session, document: Document, params: lsp.CodeLensParams) -> list[Json]:
    if not session.project.is_reported(document.file.path):
        return []
    return [
        {
            "range": document.positions.range(lens.start, lens.end),
            "command": {"title": title, "command": command, "arguments": [document.uri, *more]},
        }
        for lens in code_lenses(document.file)
        for title, command, *more in _commands(session, lens)
    ]


def _commands(session: Session, lens: Lens) -> Iterator[tuple[str, ...]]:
    if lens.call:
        yield lens.title, "shapescript.showSummary", lens.call
        return
    yield lens.title, "shapescript.runFile"
    if session.client.carries_out(DEBUG_FILE):
        yield "Debug", DEBUG_FILE


@handles("shapescript/generatedCode", lsp.TextDocumentIdentifier)
def answer_generated_code(session: Session, params: lsp.TextDocumentIdentifier) -> Json:
    # Only this request needs the emitter, so the server starts without it.
    from shapescript_core.emit import Options, emit_module

    session.has_views = True
    document = session.document(params.uri)
    reason = _first_error(session, document) if document else _UNREADABLE
    if reason or document is None:
        return {"code": None, "reason": reason}
    return {"code": emit_module(document.file, Options()).source, "reason": None}


def _first_error(session: Session, document: Document) -> str | None:
    for file in session.workspace.with_imports(document.file):
        for found in session.workspace.diagnostics(file):
            if found.severity == "error":
                line = session.project.positions(file.path).position(found.span.start)["line"] + 1
                name = "" if file is document.file else f" of {os.path.basename(file.path)}"
                return f"Line {line}{name} has an error: {found.message}"
    return None


@handles("shapescript/explain", ExplainParams)
def answer_explain(session: Session, params: ExplainParams) -> Json | None:
    text = explain(params.code)
    return {"markdown": text} if text else None


@handles("shapescript/models", lsp.TextDocumentIdentifier)
def answer_models(session: Session, params: lsp.TextDocumentIdentifier) -> list[Json]:
    document = session.document(params.uri)
    calls = suggested_calls(document.file) if document else {}
    return [{"name": name, "call": call} for name, call in calls.items()]


@handles("shapescript/summary", SummaryParams)
def answer_summary(session: Session, params: SummaryParams) -> Json:
    session.has_views = True
    document = session.document(params.uri)
    reason = _first_error(session, document) if document else _UNREADABLE
    if reason or document is None:
        return {"text": None, "reason": reason}
    try:
        text, total, tree = outline(session.workspace, document.file, params.call)
        return {"text": text, "total": total, "tree": _branch(tree), "reason": None}
    except SummaryError as error:
        return {"text": None, "reason": str(error)}


def _branch(branch: Branch) -> Json:
    return {
        "label": branch.label,
        "parameters": branch.parameters,
        "memory": branch.memory,
        "shape": branch.shape,
        "open": branch.is_open,
        "children": [_branch(child) for child in branch.children],
    }


@handles("shapescript/options", lsp.TextDocumentIdentifier)
def answer_options(session: Session, params: lsp.TextDocumentIdentifier) -> list[Json] | None:
    document = session.document(params.uri)
    options = options_of_main(document.file) if document else None
    return None if options is None else [option._asdict() for option in options]
