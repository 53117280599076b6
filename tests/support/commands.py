"""Runs the `shapescript` command, and Python, in a folder of a test's own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from shapescript.cli import dispatch


class Done(NamedTuple):
    status: int
    out: str
    err: str


def write(name, text):
    """Under the current folder. Bytes are written as they are."""
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return path


def python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    return Done(done.returncode, done.stdout, done.stderr)


@pytest.fixture(scope="session")
def cache_home(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def folder(tmp_path, cache_home, monkeypatch):
    """The current folder. What is imported from it, and the import hook, are forgotten after."""
    from multiprocessing import spawn, util

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "no-settings"))
    for name in ("NO_COLOR", "FORCE_COLOR", "SHAPESCRIPT_TRACEBACK", "GITHUB_WORKSPACE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("path", "meta_path", "argv"):
        monkeypatch.setattr(sys, name, list(getattr(sys, name)))
    monkeypatch.setattr(spawn, "get_preparation_data", spawn.get_preparation_data)
    monkeypatch.setattr(util, "spawnv_passfds", util.spawnv_passfds)
    main = sys.modules["__main__"]
    yield tmp_path
    forget_modules(tmp_path)
    sys.modules["__main__"] = main


def forget_modules(folder):
    """As a new process would have them."""
    places = {
        name: str((found.get("__file__"), found.get("__path__")))
        for name, module in list(sys.modules.items())
        if (found := getattr(module, "__dict__", None))
    }
    for name, place in places.items():
        if str(folder) in place:
            del sys.modules[name]


@pytest.fixture
def command(capsys):
    """In this process, which is much quicker than a new one."""

    def run(*arguments):
        try:
            status = dispatch([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Done(status, *capsys.readouterr())

    return run
