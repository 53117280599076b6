"""An import means the same on the disks of macOS and Windows, which ignore case, as on Linux."""

import builtins
import os
import sys
from importlib import import_module

import pytest
import torch

import shapescript
from shapescript.files import is_miscased
from tests.support.commands import forget_modules, write


@pytest.fixture(autouse=True)
def disk_ignores_case(folder, monkeypatch):
    listdir = os.listdir

    def respelled(path):
        if not (isinstance(path, str) and os.path.abspath(path).startswith(f"{folder}{os.sep}")):
            return path
        parent, name = os.path.split(os.path.abspath(path))
        parent = respelled(parent)
        names = [one for one in listdir(parent) if one.lower() == name.lower()]
        return os.path.join(parent, *names or [name])

    for owner, name in ((os, "stat"), (os, "listdir"), (builtins, "open")):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda path=".", *a, real=real, **k: real(respelled(path), *a, **k)
        )
    write("Probe", "")
    assert os.path.isfile("probe")
    sys.path.insert(0, str(folder))
    shapescript.install()


def test_python_finds_its_own_module(folder):
    write("Model.ss", "dim N = 1")
    write("later/model.py", "N = 2")
    sys.path.append(str(folder / "later"))
    assert (import_module("model").N, import_module("Model").N) == (2, 1)


def test_a_package_in_another_case_hides_no_file():
    write("Model/__init__.py", "N = 1")
    write("model.ss", "dim N = 2")
    assert import_module("model").N == 2


def test_an_extern_passes_over_a_neighbour_in_another_case(folder):
    write("maths.ss", 'extern fn scale(x: [n]) -> [n] from "helper:scale"')
    write("Helper.py", "def scale(x): return x * 2")
    write("later/helper.py", "def scale(x): return x * 3")
    sys.path.append(str(folder / "later"))
    assert import_module("maths").scale(torch.ones(1)).item() == 3


@pytest.mark.parametrize(("module", "status"), [("Zoo.Nets", 0), ("Zoo.nets", 1), ("zoo.Nets", 1)])
def test_the_checker_wants_each_part_as_it_is_spelled(command, module, status):
    write("app/Zoo/Nets.ss", "dim N = 1")
    write("app/user.ss", f"from {module} import N\ndim M = N")
    # The case of what the user typed is no part of an import.
    done = command("check", "APP/user.ss")
    assert (done.status, "E0203" in done.err) == (status, bool(status))


def test_the_roots_file_is_found_past_a_neighbour_in_another_case(folder):
    write("pyproject.toml", "")
    write("sizes.ss", "dim N = 1")
    write("jobs/user.ss", "from sizes import N\ndim M = N")
    nearer = write("jobs/sizes.ss", "dim N = 2")
    assert import_module("jobs.user").M == 2
    nearer.rename("jobs/Sizes.ss")
    forget_modules(folder)
    assert import_module("jobs.user").M == 1


def test_an_accent_that_the_disk_stores_apart_is_no_other_case():
    write("cafe\u0301.ss", "")
    assert (is_miscased("caf\u00e9.ss"), is_miscased("Caf\u00e9.ss")) == (False, True)
