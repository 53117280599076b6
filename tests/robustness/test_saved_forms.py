"""A file gives the same results however an editor saved it, and wherever it lies."""

import subprocess
import sys
from unicodedata import normalize

import pytest

from tests.support.commands import write

CORRECT = '''## Où.
fn main():
    café = ones(2, 3)
        |> relu
    print(f"{sum(café, over=all):.0f}", """a
b""")
'''
WRONG = "fn f(数据: [b]) -> [b]:\n    é = 数据\n    return é + 数据 + missing\n"
FORMS = {
    "clean": lambda text: text,
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed ends": lambda text: text.replace("\n", "\r\n", 2),
    "tabs": lambda text: text.replace("    ", "\t"),
    "no last newline": lambda text: text.removesuffix("\n"),
    "trailing spaces": lambda text: text.replace(":\n", ": \t\n  \n") + "  ",
    "decomposed": lambda text: text.replace("é", normalize("NFD", "é"), 1),
    "all decomposed": lambda text: normalize("NFD", text),
}
PATH = "my models (copy)/сеть 2.ss"


@pytest.mark.parametrize("form", FORMS)
def test_it_runs_alike_before_and_after_formatting(command, form):
    write(PATH, FORMS[form](CORRECT).encode())
    assert command("run", PATH) == (0, "6 a\nb\n", "")
    assert command("fmt", PATH).status == 0
    assert command("fmt", "--check", PATH).status == 0
    assert command("run", PATH) == (0, "6 a\nb\n", "")


@pytest.mark.parametrize("form", FORMS)
def test_the_carets_are_under_the_mistake(command, form):
    write(PATH, FORMS[form](WRONG).encode())
    done = command("check", "my models (copy)")
    # Each of the two Chinese characters takes two cells.
    assert " |     return é + 数据 + missing\n" in normalize("NFC", done.err)
    assert f" | {' ' * len('    return e + wwww + ')}^^^^^^^\n" in done.err
    assert (done.status, done.err.count("error[")) == (1, 1)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("words", [["check"], ["check", "--fix"], ["fmt"], ["run"]])
def test_another_encoding_gets_one_error_and_is_left_alone(command, encoding, words):
    path = write(PATH, CORRECT.encode(encoding))
    done = command(*words, PATH)
    assert (done.status, done.err.count("error["), "UTF-8" in done.err) == (1, 1, True)
    assert path.read_bytes() == CORRECT.encode(encoding)


def test_processes_that_compile_at_once_all_succeed(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "new cache"))
    path = write("net.ss", CORRECT)
    arguments = [sys.executable, "-m", "shapescript", "compile", path]
    running = [subprocess.Popen(arguments, stderr=subprocess.PIPE) for _ in range(3)]
    errors = [process.communicate(timeout=120)[1] for process in running]
    assert [process.returncode for process in running] == [0, 0, 0], errors
    written = sorted(one.name for one in folder.iterdir())
    assert written == ["_net_checks.py", "net.py", "net.ss", "new cache"]
    assert "def main(" in path.with_suffix(".py").read_text("utf-8")
