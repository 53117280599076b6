"""Opening and replacing users' files, with errors that name them. Only process 0 writes."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from shapescript.errors import RunError
from shapescript.runtime.train import ranks, streams

FilePath = str | os.PathLike[str]


def exists(path: FilePath) -> bool:
    """Whether there is a file or folder at `path`. All processes get the same answer."""
    return bool(ranks.first_says(os.path.exists(path), "`exists`"))


@contextmanager
def reading(path: FilePath, expected: str) -> Iterator[BufferedReader]:
    """Open `path`, which should hold what `expected` describes."""
    # Process 0 may still be writing the file, and may replace it as soon as it moves on.
    _meet_around_reading()
    try:
        with open(_checked(path), "rb") as file:
            yield file
    except FileNotFoundError:
        packed = f"{path}.gz"
        hint = f" (there is `{packed}`)" if os.path.exists(packed) else ""
        raise unreadable(path, expected, f"no such file{hint}") from None
    except IsADirectoryError:
        raise unreadable(path, expected, "a folder") from None
    except OSError as error:
        raise RunError(f"cannot read `{path}`: {error.strerror or error}") from None
    _meet_around_reading()


def unreadable(path: FilePath, expected: str, found: str) -> RunError:
    return RunError(f"cannot read `{path}`: expected {expected}, found {found}")


def describe_start(start: bytes) -> str:
    """What a file of the wrong format seems to be, from its first bytes."""
    formats = {
        b"\x93NUMPY": "a NumPy .npy file",
        b"PK\x03\x04": "a zip archive, such as .npz or a `torch.save` file (never unpickled)",
        b"\x1f\x8b\x08": "a gzip file",
        b"version ": "text, perhaps a Git LFS pointer",
    }
    for magic, name in formats.items():
        if start.startswith(magic):
            return name
    return f"a file that starts with {start[:8]!r}" if start else "an empty file"


def replace(path: FilePath, write: Callable[[Path], None]) -> None:
    """Have `write` make a file, then put it at `path` in one step: whole, or not at all."""
    if ranks.world.rank != 0:
        return
    target = Path(os.path.realpath(_checked(path)))
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError("it is read-only")
        with _scratch_folder(target) as scratch:
            draft = scratch / "draft"
            draft.touch()
            mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
            write(draft)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.chmod(mode)
            draft.replace(target)
        _flush_folder(target.parent)
    except OSError as error:
        raise RunError(f"cannot write `{path}`: {error.strerror or error}") from None


def _checked(path: FilePath) -> FilePath:
    if "\0" in os.fspath(path):
        raise RunError(f"{os.fspath(path)!r} is not a file name: it holds a null character")
    return path


def _meet_around_reading() -> None:
    if not streams.is_split():
        ranks.meet("the reading of a file")


@contextmanager
def _scratch_folder(target: Path) -> Iterator[Path]:
    """A private folder beside `target`. Those that killed processes left there are removed."""
    if not target.parent.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name[:50]}."
    for entry in target.parent.iterdir():
        left = re.fullmatch(rf"{re.escape(prefix)}([0-9]{{1,9}})\.partial", entry.name)
        if left and not _is_another_process(int(left[1])):
            shutil.rmtree(entry, ignore_errors=True)
    scratch = target.with_name(f"{prefix}{os.getpid()}.partial")
    scratch.mkdir(mode=0o700)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _is_another_process(pid: int) -> bool:
    if pid == os.getpid():
        return False
    if os.name != "posix":
        return True  # Signal 0 is a harmless question only on POSIX.
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _flush_folder(folder: Path) -> None:
    """Make a rename survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
