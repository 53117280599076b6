"""Compiled modules, kept in the user's cache folder.

An entry is used only if the compiler, the bytes of every file that was read, and the answer to
every search for a file are all as they were. Whatever else is wrong with it, it is made again.
"""

import marshal
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import MAGIC_NUMBER, find_spec, source_hash
from types import CodeType
from typing import NamedTuple

_CHECKSUM_BYTES = 8
_KEPT_SECONDS = 30 * 24 * 60 * 60


class Compiled(NamedTuple):
    """`digests` has each file that was read, and `probed` each that was looked for."""

    code: CodeType
    digests: dict[str, bytes]
    probed: dict[str, bool]


def digest(data: bytes) -> bytes:
    return source_hash(data)


def digests_of(contents: dict[str, bytes]) -> dict[str, bytes]:
    return {path: digest(data) for path, data in contents.items()}


def are_unchanged(digests: dict[str, bytes]) -> bool:
    try:
        return all(digest(_read(path)) == was for path, was in digests.items())
    except OSError:
        return False


def load(path: str) -> Compiled | None:
    with suppress(OSError):
        folder = _private_folder()
        data = _read(os.path.join(folder, _entry_name(path)))
        checksum, body = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if checksum == digest(_COMPILER + os.fsencode(path) + body):
            compiled = Compiled(*marshal.loads(body))
            if _is_current(compiled):
                return compiled
    return None


def store(path: str, compiled: Compiled) -> None:
    body = marshal.dumps(tuple(compiled))
    with suppress(OSError):
        folder = _private_folder(make=True)
        # Renamed into place, so that another process never reads half of it.
        draft = os.path.join(folder, os.urandom(8).hex())
        with open(draft, "xb") as file:
            file.write(digest(_COMPILER + os.fsencode(path) + body) + body)
        os.replace(draft, os.path.join(folder, _entry_name(path)))
        _drop_old_entries(folder)


def _is_current(compiled: Compiled) -> bool:
    finds_the_same = all(os.path.isfile(path) == was for path, was in compiled.probed.items())
    return finds_the_same and are_unchanged(compiled.digests)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _entry_name(path: str) -> str:
    """Each installation has its own entries, so that two of them do not undo each other's."""
    return digest(os.fsencode(f"{__file__}\0{path}")).hex()


def _private_folder(make: bool = False) -> str:
    """Entries are code that will run, so nobody else may be able to write them."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    ours = os.path.join(
        home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "shapescript"
    )
    folder = os.path.join(ours, "modules")
    for path in (ours, folder):
        if make:
            os.makedirs(path, mode=0o700, exist_ok=True)
        status = os.stat(path)
        if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
            raise PermissionError(path)
    return folder


def _drop_old_entries(folder: str) -> None:
    oldest = time.time() - _KEPT_SECONDS
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.stat().st_mtime < oldest:
                os.unlink(entry.path)


def _stamps(folder: str) -> Iterator[tuple[str, int, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith((".py", ".ss", ".lark")) and entry.name[0] != ".":
                status = entry.stat()
                yield entry.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                yield from _stamps(entry.path)


def _fingerprint() -> bytes:
    """Changes with Python, with `-O`, and with any file of ShapeScript's own."""
    core = find_spec("shapescript_core")
    folders = [os.path.dirname(__file__), *((core and core.submodule_search_locations) or ())]
    stamps = sorted(stamp for folder in folders for stamp in _stamps(folder))
    return digest(MAGIC_NUMBER + marshal.dumps((sys.flags.optimize, stamps), 2))


# Taken before the compiler is loaded, so that an edit to it meanwhile cannot pass for this one.
_COMPILER = _fingerprint()
