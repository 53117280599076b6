"""Turns a `.ss` file into a code object whose line numbers are the file's own."""

import ast
from types import CodeType

from shapescript import CompileError
from shapescript.cache import Compiled, digests_of
from shapescript.files import RememberingLoader, shown
from shapescript.report import Report
from shapescript_core.check.program import File
from shapescript_core.emit import Options, emit_module
from shapescript_core.workspace import Workspace


class Compiler:
    """One file, read and checked once with all that it imports. Any of them can be compiled."""

    def __init__(self, path: str) -> None:
        loader = RememberingLoader()
        self._workspace = Workspace(loader)
        try:
            file = self._workspace.file(path)
        except OSError as error:
            raise CompileError(f"error: cannot read `{shown(path)}`: {error.strerror}") from None
        if file is None:
            raise CompileError(f"error: cannot read `{shown(path)}`: no such file")
        refuse_errors(Report(self._workspace, [file]))
        self._digests = digests_of(loader.contents)
        self._options = Options(linked=True)

    def has(self, path: str) -> bool:
        return path in self._digests

    def compiled(self, path: str) -> Compiled:
        files = self._workspace.with_imports(self._workspace.files[path])
        digests = {one.path: self._digests[one.path] for one in files if self.has(one.path)}
        return Compiled(code_of(files[0], self._options), digests, dict(self._workspace.probed))


def refuse_errors(report: Report) -> None:
    if report.has_errors:
        raise CompileError(report.text().rstrip("\n"), report.text(color=True).rstrip("\n"))


def code_of(file: File, options: Options | None = None) -> CodeType:
    emitted = emit_module(file, options or Options(linked=True))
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
