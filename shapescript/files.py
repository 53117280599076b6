"""How the command line, the import hook and the server reach files on disk."""

import os
from collections.abc import Callable, Iterator
from itertools import chain

from shapescript.ignoring import Ignored
from shapescript_core import limits

SUFFIX = ".ss"
_FOREIGN_FOLDERS = frozenset([".git", ".hg", ".svn", "__pycache__", "node_modules"])
_ENVIRONMENT_MARKS = frozenset(["pyvenv.cfg", "conda-meta"])


class DiskLoader:
    def read(self, path: str) -> bytes | None:
        try:
            with open(path, "rb") as file:
                # One byte past the limit is enough for the core to refuse it.
                return file.read(limits.FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self, path: str) -> bool:
        return os.path.isfile(path)


class RememberingLoader(DiskLoader):
    """Keeps the bytes that each file had when it was read."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def read(self, path: str) -> bytes | None:
        data = super().read(path)
        if data is not None:
            self.contents[path] = data
        return data


def find_sources(folder: str, on_error: Callable[[OSError], None] | None = None) -> Iterator[str]:
    """The absolute paths of the `.ss` files under `folder`: its own by name, then each folder's.

    Leaves out virtual environments, what git ignores, and links to folders. `on_error` hears of
    each folder that cannot be listed.
    """
    return chain.from_iterable(sources_by_folder(folder, on_error))


def sources_by_folder(
    folder: str, on_error: Callable[[OSError], None] | None = None
) -> Iterator[list[str]]:
    """A list for each folder, even an empty one, so that a caller can pause in a large tree."""
    top = os.path.abspath(folder)
    pending = [(top, Ignored.above(top))]
    while pending:
        path, ignored = pending.pop()
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in listing}
        except OSError as error:
            if on_error:
                on_error(error)
            continue
        if path != top and not _ENVIRONMENT_MARKS.isdisjoint(entries):
            continue
        ignored = ignored.inside(path, entries)
        folders, sources = [], []
        for name, is_folder in sorted(entries.items()):
            child = os.path.join(path, name)
            if is_folder and name not in _FOREIGN_FOLDERS and not ignored.has(child, is_folder):
                folders.append((child, ignored))
            elif name.endswith(SUFFIX) and os.path.isfile(child) and not ignored.has(child):
                sources.append(child)
        pending += reversed(folders)
        yield sources


def shown(path: str) -> str:
    """An absolute path as messages give it: from the current folder, if it is under that."""
    try:
        return path.removeprefix(os.path.join(os.getcwd(), ""))
    except FileNotFoundError:
        return path
