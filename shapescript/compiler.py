"""Turns a `.ss` file into a code object whose line numbers are the file's own."""

import ast
from types import CodeType

from shapescript import CompileError
from shapescript.cache import Compiled, digests_of
from shapescript.files import RememberingLoader, shown
from shapescript.report import Report
from shapescript_core.check.program import File
from shapescript_core.workspace import Workspace


def compile_path(path: str) -> Compiled:
    loader = RememberingLoader()
    workspace = Workspace(loader)
    try:
        file = workspace.file(path)
    except OSError as error:
        raise CompileError(f"error: cannot read `{shown(path)}`: {error.strerror}") from None
    if file is None:
        raise CompileError(f"error: cannot read `{shown(path)}`: no such file")
    code = compile_file(file, Report(workspace, [file]))
    return Compiled(code, digests_of(loader.contents), workspace.probed)


def compile_file(file: File, report: Report) -> CodeType:
    if report.has_errors:
        raise CompileError(report.text().rstrip("\n"), report.text(color=True).rstrip("\n"))
    from shapescript_core.emit import Options, emit_module

    emitted = emit_module(file, Options(linked=True))
    tree = ast.parse(emitted.source)
    _relocate(tree, emitted.lines)
    return compile(tree, file.path, "exec", dont_inherit=True)


def _relocate(tree: ast.Module, lines: list[int]) -> None:
    """Columns are dropped: they are those of the Python, and would underline the wrong text."""
    pending: list[tuple[ast.AST, int]] = [(tree, 1)]
    while pending:
        node, line = pending.pop()
        if hasattr(node, "lineno"):
            line = lines[node.lineno - 1] or line
            vars(node).update(lineno=line, end_lineno=line, col_offset=-1, end_col_offset=-1)
        pending += ((child, line) for child in ast.iter_child_nodes(node))
