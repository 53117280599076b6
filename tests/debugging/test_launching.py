"""Ways to start a program, and ways for it to fail."""

import os
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest

from tests.debugging.client import Refused, adapter
from tests.support.commands import python, write

SCORES = """
    extern fn noise(x: [b d]) -> [b d] from "helpers:noise"

    fn pick(x: [b d], row: int) -> [d]:
        noisy = noise(x)
        return noisy[row]

    fn main(row: int = 9):
        print(pick(ones(2, 3), row))
"""
HELPERS = """
    def noise(x):
        return x + 1
"""
SCRIPT = """
    import os
    import torch
    from scores import pick

    x = torch.ones(2, 3)
    first = pick(x, 0)
    if os.fork() == 0:
        os._exit(int(pick(x, 0)[0]))
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
    pick(x[0], 0)
"""


@pytest.fixture(autouse=True)
def files(folder):
    write("scores.ss", SCORES)
    write("helpers.py", HELPERS)


def exception(client):
    return client.ask("exceptionInfo", threadId=client.stop["threadId"])


def test_a_shape_error_stops_at_its_line_and_the_cache_keeps_plain_code(folder):
    home = {"XDG_CACHE_HOME": str(folder / "cache")}
    plain = python("-m", "shapescript", "run", "scores.ss", **home)
    entries = {one: one.read_bytes() for one in folder.glob("cache/*/modules/*")}
    with adapter(**home) as client:
        client.launch("scores.ss", cwd=str(folder))
        client.configure()
        client.set_breakpoints(folder / "scores.ss", "noisy = ")
        assert client.start() == ("pick", "noisy = noise(x)")
        assert client.go() == ("pick", "return noisy[row]")
        assert client.stop["reason"] == "exception"
        assert [name for name, _ in client.places] == ["pick", "main"]
        found = exception(client)
        assert found["exceptionId"] == "ShapeError"
        assert plain.err.startswith(f"error: {found['description']}\n")
        assert client.shown("Locals") == {
            "x": "[b=2 d=3], all 1",
            "row": "9",
            "noisy": "[b=2 d=3], all 2",
        }
        assert client.watch("row - b") == "7"
        assert client.go() is None
        assert (client.status, client.output) == (plain.status, plain.err)
    assert entries and entries == {
        one: one.read_bytes() for one in folder.glob("cache/*/modules/*")
    }


def test_a_script_in_a_terminal_whose_python_has_only_torch(folder):
    """As in the VS Code extension: a folder of pure Python, which only the adapter is told of."""
    bundle, packages = folder / "ext [1]" / "bundle", folder / "site-packages"
    for name in ("shapescript", "shapescript_core", "lark", "debugpy"):
        source = Path(find_spec(name).origin).parent
        copytree(source, bundle / name, ignore=ignore_patterns("*.so", "*.pyd", "*.c", "*.cpp"))
    packages.mkdir()
    for one in Path(find_spec("torch").origin).parents[1].iterdir():
        if not (bundle / one.name).exists():
            (packages / one.name).symlink_to(one)
    venv.create(folder / "env", symlinks=True)
    write(next(folder.glob("env/lib/*/site-packages")) / "torch.pth", f"{packages}\n")
    bare, script = str(folder / "env" / "bin" / "python"), write("script.py", SCRIPT)

    with adapter(bare, PYTHONPATH=str(bundle)) as client:
        client.launch(script, python=bare, console="integratedTerminal")
        asked = client.reverse_request("runInTerminal")
        settings = {"cwd": asked["cwd"], "env": os.environ | asked["env"], "text": True}
        terminal = subprocess.Popen(asked["args"], stderr=subprocess.PIPE, **settings)
        client.configure()
        client.set_breakpoints(script, "first = ")
        assert client.start()[0] == "<module>"
        assert client.watch("x.shape") == "torch.Size([2, 3])"
        assert client.go("stepIn") == ("pick", "noisy = noise(x)")
        assert client.go("stepIn") == ("noise", "return x + 1")
        assert [name for name, _ in client.places] == ["noise", "noise", "pick", "<module>"]
        assert client.go("next") == ("pick", "return noisy[row]")

        # Only a forked worker comes to this one, and it must not wait there.
        client.set_breakpoints(script, "os._exit")
        assert client.go() == ("pick", "fn pick(x: [b d], row: int) -> [d]:")
        assert client.places[1:] == [("<module>", "pick(x[0], 0)")]
        assert exception(client)["exceptionId"] == "ShapeError"
        assert client.shown("Locals") == {"x": "[3], all 1", "row": "0"}
        assert client.go() is None
    assert "script.py:10:6" in terminal.communicate()[1]


def test_no_debug_just_runs(folder):
    with adapter() as client:
        client.launch(folder / "scores.ss", args=["--row", "1"], noDebug=True)
        assert client.launched() is None
        assert (client.status, client.output) == (0, "tensor([2., 2., 2.])\n")


def test_a_missing_program_and_one_with_errors(folder):
    broken = write("broken.ss", "fn main():\n    print(nothing)\n")
    with adapter() as client:
        with pytest.raises(Refused, match=r"There is no file .*gone\.ss"):
            client.ask("launch", program="gone.ss")
        client.launch(broken)
        client.configure()
        (answer,) = client.set_breakpoints(broken, "print")
        assert not answer["verified"] and "has errors" in answer["message"]
        assert client.start() is None
        assert client.status == 1 and "unknown name `nothing`" in client.output


def test_breakpoint_opens_pdb_without_a_debugger():
    write("stops.ss", "fn main():\n    answer = 6 * 7\n    breakpoint()\n    print('on')\n")
    command = [sys.executable, "-m", "shapescript", "run", "stops.ss"]
    done = subprocess.run(command, input="p answer\nc\n", capture_output=True, text=True)
    # From Python 3.13, pdb stops at the call, and before that at the next line.
    assert f"stops.ss({3 if sys.version_info >= (3, 13) else 4})main()" in done.stdout
    assert "(Pdb) 42\n(Pdb) on\n" in done.stdout


def test_the_command_names_what_it_lacks(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "debugpy", None)
    done = command("debug-adapter")
    assert done.status == 2 and "pip install debugpy" in done.err
