"""The files that the server knows: open buffers, and the rest as they are on disk."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from urllib.parse import quote

from lsprotocol import types as lsp
from pygls import uris

from shapescript.files import DiskLoader, sources_by_folder
from shapescript_core.check.analysis import Analysis
from shapescript_core.db.program import File, Item
from shapescript_core.db.queries import Cycle, Query, TooDeep
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.prelude import FOLDER as LIBRARY_FOLDER
from shapescript_core.source import Span, clean
from shapescript_core.workspace import Workspace
from shapescript_lsp.buffers import Buffer
from shapescript_lsp.connection import Json, log
from shapescript_lsp.positions import Positions, units

_Stamp = tuple[int, int, int] | None


def fault(span: Span) -> Diagnostic:
    diagnostic = Diagnostic("internal", "the checker failed here, so this is not checked", span)
    return diagnostic.help("this is a bug in ShapeScript; the server's log has the details")


class _GuardedWorkspace(Workspace):
    """A fault in the checker costs one item, and is not met again until that item changes."""

    def header(self, item: Item) -> Analysis:
        return _guarded(super().header, item, item.header)

    def body(self, item: Item) -> Analysis:
        return _guarded(super().body, item, item.body)


def _guarded(check: Callable[[Item], Analysis], item: Item, query: Query[Analysis]) -> Analysis:
    try:
        return check(item)
    except (Cycle, TooDeep):
        raise
    except Exception:
        log.exception("Could not check `%s` in %s", item.name, item.path)
        first_line = Span(item, 0, len(item.text.partition("\n")[0]))
        query.value = Analysis(diagnostics=[fault(first_line)])
        return query.value


class _StampingLoader(DiskLoader):
    def __init__(self) -> None:
        self.stamps: dict[str, _Stamp] = {}

    def read(self, path: str) -> bytes | None:
        self.stamps[path] = _stamp(path)
        return super().read(path)


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


class Project:
    """`listed` are the folders' sources. `changed` hears of a file that is new, edited or gone.

    `has_reloaded` is set when a file is read from the disk again.
    """

    def __init__(self, encoding: str, changed: Callable[[str], None]) -> None:
        self.encoding = encoding
        self.changed = changed
        self._loader = _StampingLoader()
        self.workspace: Workspace = _GuardedWorkspace(self._loader)
        self.folders: list[str] = []
        self.listed: set[str] = set()
        self.buffers: dict[str, Buffer] = {}
        self.has_reloaded = False
        self._paths: dict[str, str] = {}
        self._positions: dict[str, Positions] = {}

    def path(self, uri: str) -> str:
        """A buffer that is no file gets a name in the first folder, so that it can import."""
        if uri in self._paths:
            return self._paths[uri]
        # RFC 8089 has `localhost` mean this machine, but pygls takes it for a network share.
        path = uris.to_fs_path(uri.replace("file://localhost/", "file:///", 1))
        if not path:
            folder = self.folders[0] if self.folders else os.path.abspath(os.sep)
            return os.path.join(folder, quote(uri, safe=""))
        path = os.path.normpath(path)
        # pygls puts a drive's letter in lower case, and the core knows the library as Python does.
        return os.path.join(LIBRARY_FOLDER, os.path.basename(path)) if _is_library(path) else path

    def uri(self, path: str) -> str:
        """An open document's is spelled as the client spelled it."""
        if path in self.buffers:
            return self.buffers[path].uri
        # pygls raises for a name that is not UTF-8, which would fail a whole search.
        return str(uris.from_fs_path(os.fsencode(path).decode(errors="replace")))

    def distinct(self, paths: Collection[str]) -> list[str]:
        """The open ones, and one name for each other file: Neovim would edit a linked one twice."""
        real = {path: os.path.realpath(path) for path in paths}
        chosen = {real[path]: path for path in sorted(paths, key=self.buffers.__contains__)}
        return [path for path in paths if path in self.buffers or chosen[real[path]] == path]

    def is_reported(self, path: str) -> bool:
        return (path in self.buffers or path in self.listed) and not _is_library(path)

    def file(self, path: str) -> File | None:
        """None if it cannot be read, or is a built-in file that has been edited."""
        try:
            file = self.workspace.file(path)
        except Exception as error:
            log.warning("Cannot read %s: %s", path, error, exc_info=not isinstance(error, OSError))
            return None
        is_copy = file and path in self.buffers and _is_library(path)
        return None if file and is_copy and clean(self.buffers[path].text) != file.text else file

    def positions(self, path: str) -> Positions:
        file = self.workspace.file(path)
        text, known = file.text if file else "", self._positions.get(path)
        if known is None or known.text != text:
            known = self._positions[path] = Positions(text, self.encoding, self._margin(path))
        return known

    def _margin(self, path: str) -> int:
        has_mark = path in self.buffers and self.buffers[path].lines[0].startswith("\ufeff")
        return units("\ufeff", self.encoding) * has_mark

    def location(self, path: str, start: int, end: int) -> Json:
        return {"uri": self.uri(path), "range": self.positions(path).range(start, end)}

    def open(self, uri: str, version: int, text: str) -> str:
        path = self._paths[uri] = self.path(uri)
        self.buffers[path] = Buffer(uri, version, text)
        self._positions.pop(path, None)
        self._take_buffer(path, 0)
        return path

    def edit(
        self, uri: str, version: int, changes: Sequence[lsp.TextDocumentContentChangeEvent]
    ) -> str:
        path = self._paths[uri]
        buffer = self.buffers[path]
        buffer.version = version
        lines = [buffer.apply(change, self.encoding) for change in changes]
        self._take_buffer(path, min(lines, default=0))
        return path

    def _take_buffer(self, path: str, first_line: int) -> None:
        if _is_library(path):
            return
        file = self.workspace.set_text(path, self.buffers[path].text)
        known = self._positions.pop(path, None)
        if known and not file.problem and known.text:
            self._positions[path] = known.edited(file.text, self._margin(path), first_line)
        self.changed(path)

    def close(self, uri: str) -> None:
        path = self._paths.pop(uri)
        self.buffers.pop(path, None)
        self._positions.pop(path, None)
        self.reload(path)

    def reload(self, path: str) -> None:
        """Takes a closed file as it now is on disk."""
        if path in self.buffers or _is_library(path):
            return
        self.has_reloaded = True
        try:
            data = self._loader.read(path) if path in self.listed else None
        except OSError:
            data = None
        if data is not None and path in self.workspace.files:
            self.workspace.set_bytes(path, data)
        else:
            # Whatever imports it will read it again.
            self.workspace.remove(path)
            self._loader.stamps.pop(path, None)
            self._positions.pop(path, None)
        self.changed(path)

    def follow_disk(self) -> Iterator[None]:
        """Reloads the files that have changed, and those that an import would now find."""
        for path, stamp in list(self._loader.stamps.items()):
            if _stamp(path) != stamp:
                self.reload(path)
            yield
        for path, was_there in list(self.workspace.probed.items()):
            if path not in self.workspace.files and self._loader.exists(path) != was_there:
                self.reload(path)
            yield

    def catch_up(self) -> None:
        """Edits across files must fit the disk as it is now, even if no watcher has spoken."""
        for _ in chain(self.follow_disk(), self.list_folders()):
            pass

    def list_folders(self) -> Iterator[None]:
        """Reads every source, a step at a time."""
        found = set()
        for sources in chain.from_iterable(map(sources_by_folder, list(self.folders))):
            for path in sources:
                found.add(path)
                if path not in self.listed or path not in self.workspace.files:
                    self.listed.add(path)
                    self.file(path)
                    self.changed(path)
                    yield
            yield
        gone, self.listed = self.listed - found, found
        for path in gone:
            self.reload(path)


def _is_library(path: str) -> bool:
    return os.path.normcase(os.path.dirname(path)) == os.path.normcase(LIBRARY_FOLDER)
