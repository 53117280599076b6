"""The least that a server on pygls can do: it reports one error in whatever is opened."""

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

server = LanguageServer("bare", "1")


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def did_open(params: lsp.DidOpenTextDocumentParams) -> None:
    start = lsp.Position(0, 0)
    error = lsp.Diagnostic(lsp.Range(start, start), "opened", lsp.DiagnosticSeverity.Error)
    opened = params.text_document
    server.text_document_publish_diagnostics(
        lsp.PublishDiagnosticsParams(opened.uri, [error], opened.version)
    )


if __name__ == "__main__":
    server.start_io()
