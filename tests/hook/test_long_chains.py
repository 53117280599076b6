"""Python nests about 150 imports. A chain of `.ss` files may be of any length."""

import os
import sys
from pathlib import Path

import pytest

from shapescript import cache
from shapescript.compiler import compile_with_imports
from shapescript_core.check.item import imports
from tests.support.commands import python, write
from tests.workspace.projects import Project

CALLS = "import {0}\n\nfn add(x: int) -> int:\n    return {0}.add(x) + 1\n"
SIZES = "from {} import N as M\ndim N = M + 1\n"
PASSED_ON = "from {} import N\n"
LAST = "dim N = 0\n\nfn add(x: int) -> int:\n    return x\n"


def chain(link, length):
    texts = {f"link{at}.ss": link.format(f"link{at + 1}") for at in range(length)}
    return texts | {f"link{length}.ss": LAST}


def write_chain(link, length):
    for name, text in chain(link, length).items():
        write(name, text)


def test_a_call_passes_down_a_thousand_files():
    write_chain(CALLS, 1000)
    write("job.ss", "from link0 import add\n\nfn main():\n    print(add(5))\n")
    assert python("-m", "shapescript", "run", "job.ss") == (0, "1005\n", "")


def test_a_size_passes_up_a_chain_when_imported_and_when_written_out(command):
    write_chain(SIZES, 600)
    script = "import shapescript; shapescript.install(); import link0; print(link0.N)"
    assert python("-c", script) == (0, "600\n", "")
    assert command("compile", "link0.ss") == (0, "", "")
    assert python("-c", "import link0; print(link0.N)") == (0, "600\n", "")


def test_a_chain_is_entered_through_a_package_that_imports_its_top():
    for name, text in chain(SIZES, 200).items():
        write(f"zoo/{name}", text)
    write("zoo/__init__.py", "from .link0 import N")
    write("user.ss", SIZES.format("zoo.link0"))
    script = "import shapescript; shapescript.install(); import user; print(user.N)"
    assert python("-c", script) == (0, "201\n", "")


@pytest.mark.parametrize("link", [CALLS, SIZES, PASSED_ON])
def test_work_and_cache_grow_in_proportion(link, folder, monkeypatch):
    def cost(length):
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / f"cache{length}"))
        write_chain(link, length)
        steps = []
        sys.setprofile(lambda frame, *_: steps.append(frame.f_code.co_filename == imports.__file__))
        try:
            compile_with_imports(os.path.abspath("link0.ss"))
        finally:
            sys.setprofile(None)
        assert len(cache.load_with_imports(os.path.abspath("link0.ss"))) == length + 1
        entries = Path(f"cache{length}/shapescript/modules").iterdir()
        return sum(steps), sum(entry.stat().st_size for entry in entries)

    assert all(long < 2.2 * short for short, long in zip(cost(20), cost(40), strict=True))


def test_an_edit_at_the_far_end_reaches_the_top():
    project = Project(chain(PASSED_ON, 5) | {"top.ss": "from link0 import N\ndim Half = N / 2\n"})
    workspace = project.workspace

    def codes_after(name, text):
        workspace.set_text(f"/project/{name}.ss", text)
        top, link = (workspace.file(f"/project/{one}.ss") for one in ("top", "link0"))
        return [one.code for file in (top, link) for one in workspace.diagnostics(file)]

    assert codes_after("link5", "dim N = 4") == []
    assert codes_after("link5", "dim N = 5") == ["E0406"]
    assert codes_after("link3", "dim N = 6") == []
    assert codes_after("link3", "from link4 import N") == ["E0406"]
    assert codes_after("link5", "from link0 import N") == ["E0204"]
    assert codes_after("link5", "dim N = 7") == ["E0406"]
