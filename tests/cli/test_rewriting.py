"""`fmt` and `check --fix`."""

import errno
import os

import pytest

from tests.support.commands import write

TIDY = "## Größe\nfn double(x: [n]) -> [n]:\n    return x * 2\n"
UNTIDY = TIDY.replace("x * 2", "x*2")
both = pytest.mark.parametrize(
    ("words", "before"), [(["fmt"], UNTIDY), (["check", "--fix"], TIDY.replace("fn ", "def "))]
)


@both
@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_the_mark_line_ends_and_permissions_stay(command, words, before, mark, end):
    path = write("a.ss", (mark + before.replace("\n", end)).encode())
    path.chmod(0o750)
    assert command(*words).status == 0
    assert path.read_bytes() == (mark + TIDY.replace("\n", end)).encode()
    assert path.stat().st_mode & 0o777 == 0o750
    assert os.listdir() == ["a.ss"]


@both
def test_links_stay(command, words, before):
    real = write("real.ss", before)
    os.symlink("real.ss", "soft.ss")
    os.link("real.ss", "hard.ss")
    assert command(*words, "soft.ss").status == 0
    assert os.readlink("soft.ss") == "real.ss"
    assert real.samefile("hard.ss")
    assert real.read_text() == TIDY
    real.write_text(before)
    assert command(*words).status == 0


@both
def test_a_file_that_needs_nothing_is_not_written(command, words, before):
    path = write("a.ss", TIDY.replace("\n", "\r\n", 1).encode())
    was = path.stat()
    assert command(*words) == (0, "", "")
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (was.st_ino, was.st_mtime_ns)


@both
def test_a_full_disk_loses_nothing(command, words, before, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write("a.ss", before)
    monkeypatch.setattr(os, "fsync", full)
    done = command(*words)
    assert done.status == 2
    assert "cannot write `a.ss`: No space left on device" in done.err
    assert (path.read_text(), os.listdir()) == (before, ["a.ss"])


@both
def test_a_read_only_file_is_left_and_the_others_are_done(command, words, before):
    locked, other = write("a.ss", before), write("b.ss", before)
    locked.chmod(0o444)
    done = command(*words)
    assert done.status == 2
    assert "cannot write `a.ss`: it is read-only" in done.err
    assert (locked.read_text(), other.read_text()) == (before, TIDY)


def test_an_edit_made_meanwhile_is_not_overwritten(command, monkeypatch):
    path = write("a.ss", UNTIDY)

    def slowly(_):
        path.write_text("dim New = 1\n")
        return TIDY

    monkeypatch.setattr("shapescript.cli.fmt.format_source", slowly)
    assert command("fmt").status == 2
    assert path.read_text() == "dim New = 1\n"


def test_fmt_check_only_tells(command):
    path = write("a.ss", UNTIDY)
    write("b.ss", TIDY)
    assert command("fmt", "--check") == (1, "", "would format a.ss\n")
    assert path.read_text() == UNTIDY
    assert command("fmt", "--check", "b.ss") == (0, "", "")


@pytest.mark.parametrize(
    ("data", "code"), [(b"dim A=(1\n", "E0101"), (UNTIDY.encode("latin-1"), "E0102")]
)
def test_fmt_leaves_what_it_cannot_read_and_says_why(command, data, code):
    path = write("a.ss", data)
    done = command("fmt")
    assert (done.status, path.read_bytes()) == (1, data)
    assert done.err.startswith(f"error[{code}]")


def test_fix_reports_what_is_left_and_touches_only_the_files_given(command):
    imported = write("shared.ss", "def f():\n    pass\n")
    path = write("a.ss", "import shared\n\ndef g() -> int:\n    return nothing_like_it\n")
    done = command("check", "--fix", "a.ss")
    assert done.status == 1
    assert "fn g()" in path.read_text()
    assert "--> a.ss:4:12" in done.err
    assert imported.read_text().startswith("def ")
