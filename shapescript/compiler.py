"""Turns a `.ss` file into a code object whose line numbers are the file's own."""

import ast
from collections.abc import Sequence
from types import CodeType

from shapescript import CompileError, cache
from shapescript.cache import Compiled
from shapescript.files import RememberingLoader, shown
from shapescript.import_order import imports_first
from shapescript.report import Report
from shapescript_core.check.imports import imported_by
from shapescript_core.check.program import File
from shapescript_core.emit import Options, emit_module
from shapescript_core.workspace import Workspace


class _ProbingWorkspace(Workspace):
    """`probes` has, for each file, the part of `probed` that its own imports asked for."""

    def __init__(self, loader: RememberingLoader) -> None:
        super().__init__(loader, is_edited=False)
        self.probes: dict[File, dict[str, bool]] = {}
        self._asked: dict[str, bool] = {}

    def module(self, importer: File, path: Sequence[str]) -> File | None:
        self._asked = self.probes.setdefault(importer, {})
        return super().module(importer, path)

    def _exists(self, path: str) -> bool:
        self._asked[path] = found = super()._exists(path)
        return found


def compile_with_imports(path: str) -> dict[str, Compiled]:
    """Reads and checks each file once. Only those whose cached code is outdated are compiled."""
    loader = RememberingLoader()
    workspace = _ProbingWorkspace(loader)
    try:
        root = workspace.file(path)
    except OSError as error:
        raise CompileError(f"error: cannot read `{shown(path)}`: {error.strerror}") from None
    if root is None:
        raise CompileError(f"error: cannot read `{shown(path)}`: no such file")
    refuse_errors(Report(workspace, [root]))
    cache.drop_old_entries()
    options = Options(linked=True)
    found: dict[str, Compiled] = {}
    for file in imports_first([root], imported_by):
        # The workspace has no need to read a file of the library.
        source = cache.digest(loader.contents.get(file.path, file.text.encode()))
        versions = {one.path: found[one.path].version for one in imported_by(file)}
        probed = dict(workspace.probes.get(file, {}))
        compiled = cache.load(file.path)
        if compiled is None or compiled[1:] != (source, versions, probed):
            compiled = Compiled(code_of(file, options), source, versions, probed)
            cache.store(file.path, compiled)
        found[file.path] = compiled
    return found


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
