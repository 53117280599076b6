"""Code lenses, and the requests that ShapeScript adds to the protocol."""

import os

import attrs
from lsprotocol import types as lsp

from shapescript_core.diagnostics.codes import explain
from shapescript_core.ide.lenses import code_lenses, instance_of
from shapescript_core.summary import SummaryError, summarise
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
            "command": {
                "title": lens.title,
                "command": "shapescript.showSummary" if lens.call else "shapescript.runFile",
                "arguments": [document.uri, lens.call] if lens.call else [document.uri],
            },
        }
        for lens in code_lenses(document.file)
    ]


@handles("shapescript/generatedCode", lsp.TextDocumentIdentifier)
def answer_generated_code(session: Session, params: lsp.TextDocumentIdentifier) -> Json:
    # Only this request needs the emitter, so the server starts without it.
    from shapescript_core.emit import Options, emit_module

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
    models = [item for item in document.file.items if item.keyword == "model"] if document else []
    return [
        {"name": model.name, "call": instance.call}
        for model in models
        if (instance := instance_of(model))
    ]


@handles("shapescript/summary", SummaryParams)
def answer_summary(session: Session, params: SummaryParams) -> Json:
    document = session.document(params.uri)
    if document is None:
        return {"text": None, "reason": _UNREADABLE}
    try:
        return {"text": summarise(session.workspace, document.file, params.call), "reason": None}
    except SummaryError as error:
        return {"text": None, "reason": str(error)}
