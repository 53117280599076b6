"""Hover, inlay hints, folding and selection."""

from lsprotocol import types as lsp

from shapescript_core.ide.folding import folds
from shapescript_core.ide.hover import hover
from shapescript_core.ide.inlay_hints import inlay_hints
from shapescript_core.ide.selection import selection_ranges
from shapescript_lsp.client import markup
from shapescript_lsp.connection import Json
from shapescript_lsp.session import Document, Session, answers


@answers(lsp.TEXT_DOCUMENT_HOVER)
def answer_hover(session: Session, document: Document, params: lsp.HoverParams) -> Json | None:
    found = hover(document.file, document.positions.offset(params.position))
    if found is None:
        return None
    is_markdown = session.client.shows_markdown("textDocument.hover.contentFormat")
    return {
        "contents": markup(is_markdown, found.paragraphs, found.code),
        "range": document.positions.range(found.start, found.end),
    }


@answers(lsp.TEXT_DOCUMENT_INLAY_HINT)
def answer_hints(session: Session, document: Document, params: lsp.InlayHintParams) -> list[Json]:
    start, end = document.positions.offsets(params.range)
    return [
        {
            "position": document.positions.position(hint.offset),
            "label": f": {hint.type}" if hint.sort == "assignment" else hint.type,
            "kind": lsp.InlayHintKind.Type,
            "paddingLeft": hint.sort != "assignment",
        }
        | ({} if hint.whole == hint.type else {"tooltip": hint.whole})
        for hint in inlay_hints(document.file, start, end, **session.client.hints)
    ]


@answers(lsp.TEXT_DOCUMENT_FOLDING_RANGE)
def answer_folding(
    session: Session, document: Document, params: lsp.FoldingRangeParams
) -> list[Json]:
    position = document.positions.position
    return [
        {"startLine": position(fold.start)["line"], "endLine": position(fold.end)["line"]}
        | ({"kind": fold.kind} if fold.kind else {})
        for fold in folds(document.file)
    ]


@answers(lsp.TEXT_DOCUMENT_SELECTION_RANGE)
def answer_selection(
    session: Session, document: Document, params: lsp.SelectionRangeParams
) -> list[Json]:
    chains = []
    for position in params.positions:
        chain: Json = {}
        offset = document.positions.offset(position)
        for start, end in reversed(selection_ranges(document.file, offset)):
            chain = {"range": document.positions.range(start, end)} | (chain and {"parent": chain})
        chains.append(chain)
    return chains
