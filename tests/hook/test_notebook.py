import sys

import pytest
import torch
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from shapescript import ShapeError
from tests.support.commands import write


@pytest.fixture
def shell(folder, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(folder / "ipython"))
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.colors = "nocolor"
    shell.run_cell("%load_ext shapescript", store_history=True).raise_error()
    yield shell
    shell.cleanup()
    InteractiveShell.clear_instance()


def cell(shell, *lines):
    return shell.run_cell("\n".join(["%%shapescript", *lines]), store_history=True)


def test_functions_models_and_sizes_land_in_the_notebook_and_in_later_cells(shell):
    cell(shell, "dim D = 3", "fn double(x: [b D]) -> [b D]:", "    return x * 2").raise_error()
    model = ["model Net():", "    layer fc = Linear(D, 1)", "    fn forward(x: [b D]) -> [b 1]:"]
    cell(shell, *model, "        return x |> double |> fc").raise_error()
    net, x = shell.user_ns["Net"](), torch.randn(4, shell.user_ns["D"])
    assert torch.equal(net(x), net.fc(x * 2))
    with pytest.raises(ShapeError):
        shell.user_ns["double"](torch.ones(4, 2))


def test_a_cell_run_again_replaces_its_names(shell):
    for size in (3, 4):
        cell(shell, f"dim D = {size}").raise_error()
        cell(shell, "dim Twice = 2 * D").raise_error()
        assert shell.user_ns["Twice"] == 2 * size


def test_an_error_fails_the_cell_and_is_rendered_as_check_does(shell, capsys):
    result = cell(shell, "fn total(x: [b n]) -> [b]:", "    return sum(x, over=b)")
    shown = "".join(capsys.readouterr())
    assert not result.success
    assert "total" not in shell.user_ns
    assert shown.startswith("error[E0401]: mismatched shape")
    assert " --> In[2]:3:12\n" in shown
    assert "Traceback" not in shown


def test_a_warning_is_shown_and_the_cell_runs(shell, capsys):
    cell(shell, "fn chances(x: [b n]) -> [b n]:", "    return softmax(x, over=n)").raise_error()
    assert capsys.readouterr().err.startswith("warning[W0505]")
    assert "chances" in shell.user_ns


def test_a_cell_imports_files_and_follows_their_edits(shell, folder):
    sys.path.insert(0, str(folder))
    for size in (3, 4):
        write("sizes.ss", f"dim D = {size}")
        cell(shell, "import sizes").raise_error()
        cell(shell, "dim Twice = 2 * sizes.D").raise_error()
        shell.run_cell("from sizes import D").raise_error()
        assert (shell.user_ns["D"], shell.user_ns["Twice"]) == (size, 2 * size)


def test_an_extern_may_be_a_function_of_the_notebook(shell):
    shell.run_cell("def flip(x): return x.flip(0)")
    cell(shell, 'extern fn backwards(x: [n]) -> [n] from "__main__:flip"').raise_error()
    assert shell.user_ns["backwards"](torch.tensor([1.0, 2.0])).tolist() == [2, 1]
