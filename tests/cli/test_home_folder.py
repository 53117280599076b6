"""A shell leaves `~` as it is after `=`, inside quotes, and on Windows."""

import os

import pytest

from tests.support.commands import write

PROGRAM = """
model Net():
    layer fc = Linear(2, 2)


fn main():
    log_metric("loss", 0.5)
"""


@pytest.fixture(autouse=True)
def home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder / "home"))
    write("home/net.ss", PROGRAM)
    write("home/script.py", "")


@pytest.mark.parametrize(
    "line",
    ["check ~", "check ~/net.ss", "fmt ~/net.ss", "summary ~/net.ss Net()", "run ~/script.py"],
)
def test_it_is_read_from(command, line):
    done = command(*line.split())
    assert done.status == 0, done.err


@pytest.mark.parametrize(
    "line",
    [
        "compile ~/net.ss --output=~/out/",
        "run --logdir=~/out ~/net.ss",
        "run ~/net.ss --logdir=~/out",
    ],
)
def test_it_is_written_to(command, line):
    done = command(*line.split())
    assert done.status == 0, done.err
    assert os.listdir() == ["home"]
    assert os.listdir("home/out")
