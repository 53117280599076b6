"""Notebooks in a real Jupyter kernel. The tests share one, so each has names of its own."""

import os
import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest
from jupyter_client.manager import start_new_kernel


class Shown(NamedTuple):
    title: str
    out: str
    err: str
    failure: str


class Kernel:
    def __init__(self, client, folder):
        self.client = client
        self.folder = folder

    def python(self, code):
        texts = {"stdout": "", "stderr": "", "failure": ""}

        def take(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                texts[content["name"]] += content["text"]
            elif message["msg_type"] == "error":
                texts["failure"] = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(content["traceback"]))

        reply = self.client.execute_interactive(
            code, output_hook=take, timeout=120, stop_on_error=False
        )
        return Shown(f"In[{reply['content']['execution_count']}]", *texts.values())

    def cell(self, source):
        return self.python("%%shapescript\n" + dedent(source).lstrip("\n"))

    def define(self, source):
        """A cell that must have nothing to say."""
        shown = self.cell(source)
        assert shown[1:] == ("", "", "")
        return shown.title

    def value(self, expression):
        shown = self.python(f"print({expression})")
        assert not shown.failure
        return shown.out.strip()

    def write(self, name, text):
        Path(self.folder, name).write_text(text)


@pytest.fixture(scope="module")
def kernel(tmp_path_factory, cache_home):
    folder = tmp_path_factory.mktemp("notebook")
    variables = {"IPYTHONDIR": str(folder / "ipython"), "XDG_CACHE_HOME": str(cache_home)}
    manager, client = start_new_kernel(cwd=folder, env=os.environ | variables)
    try:
        kernel = Kernel(client, folder)
        assert not kernel.python("import pickle, torch\n%load_ext shapescript").failure
        yield kernel
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def left_on_screen(written):
    """As JupyterLab takes a carriage return."""
    lines = []
    for line in written.split("\n"):
        shown = ""
        for stroke in line.split("\r"):
            shown = stroke + shown[len(stroke) :]
        lines.append(shown.rstrip())
    return lines


def test_a_cell_compiles_after_a_traceback(kernel):
    assert "JSONDecodeError" in kernel.python("import json; json.loads('x')").failure
    kernel.define("fn energy(x: [b d]) -> [b]:\n    return sum(x ** 2, over=d)")
    assert kernel.value("energy(torch.ones(1, 3)).item()") == "3.0"


def test_training_shows_a_bar_that_leaves_only_printed_lines(kernel):
    kernel.define("""
        fn fit(xs: [n 1]):
            net = Linear(1, 1)
            opt = sgd(net, lr=0.0)
            for x in batches(xs, size=2):
                minimize(mean(net(x), over=all) * 0 + 2, opt)
                for part in batches(x, size=1):
                    print(sum(part, over=all))
    """)
    shown = kernel.python("fit(torch.ones(6, 1))")
    assert re.search(r"2/3 \[.*loss 2\]", shown.out)
    assert left_on_screen(shown.out) == ["1.0"] * 6 + [""]
    assert (shown.err, shown.failure) == ("", "")


def test_a_size_outlives_reloading_the_extension(kernel):
    kernel.define("dim Kept = 3")
    kernel.python("%reload_ext shapescript")
    kernel.define("fn kept(x: [Kept]) -> [Kept]:\n    return x")
    assert "should be [Kept]" in kernel.python("kept(torch.ones(4))").failure


def test_cells_keep_a_file_as_they_imported_it_until_they_are_run_again(kernel):
    kernel.write("base.ss", "dim Base = 3")
    kernel.write("sizes.ss", "from base import Base\ndim Wide = 2 * Base")
    imports = "from sizes import Wide\ndim Own = 2"
    uses = "fn filled(x: [Own]) -> [Own Wide]:\n    return ones(Own, Wide) * sum(x, over=Own)"
    title = kernel.define(imports)
    kernel.write("base.ss", "dim Base = 4")
    warning = f"warning: {title} still has the earlier `base.ss`; run it again\n"
    assert kernel.cell(uses)[1:] == ("", warning, "")
    assert kernel.value("*filled(torch.ones(2)).shape") == "2 6"
    assert "should be [Own]" in kernel.python("filled(torch.ones(3))").failure
    assert kernel.cell("import sizes\ndim Both = 10 * sizes.Wide + Wide").err == warning
    assert kernel.value("Both") == "86"
    kernel.cell(imports)
    kernel.define(uses)
    assert kernel.value("*filled(torch.ones(2)).shape") == "2 8"


def test_cells_outlive_a_file_that_is_broken_or_deleted(kernel):
    kernel.write("gone.ss", "fn triple(x: int) -> int:\n    return 3 * x")
    kernel.define("import gone")
    for spoil in (lambda: kernel.write("gone.ss", "fn ("), (kernel.folder / "gone.ss").unlink):
        spoil()
        assert not kernel.cell("fn nine() -> int:\n    return gone.triple(3)").failure
        assert kernel.value("nine()") == "9"


def test_a_redefined_model_is_told_from_the_earlier_one(kernel):
    model = "model Net(W: dim):\n    layer fc = Linear(W, {})"
    takes = "fn width(net: Net(16)) -> int:\n    return net.W"
    gives = "fn built() -> int:\n    return width(Net(16))"
    first, taker = kernel.define(model.format(1)), kernel.define(takes)
    warning = f"warning: {taker} still has the earlier `Net`; run it again\n"
    second = kernel.cell(model.format(2))
    assert second.err == warning
    shown = kernel.cell(gives)
    assert shown.err == warning
    assert shown.failure.startswith("error[E0302]: expected `Net(16)`, found another model called")
    assert re.findall(r"::: (\S+):2:7", shown.failure) == [first, second.title]
    kernel.define(takes)
    kernel.define(gives)
    assert kernel.value("built()") == "16"


def test_a_cell_that_is_run_again_unchanged_keeps_its_models(kernel):
    model = "model Same():\n    layer fc = Linear(2, 1)"
    kernel.define(model)
    kernel.define("fn made() -> Same():\n    return Same()")
    kernel.python("same = Same()")
    kernel.define(model)
    kernel.define("fn again() -> Same():\n    return made()")
    assert kernel.value("type(pickle.loads(pickle.dumps(same))) is Same") == "True"


def test_a_wrong_argument_reads_as_in_a_terminal_and_names_both_cells(kernel, command):
    source = "\nfn total(x: [b C]) -> [b]:\n    return sum(x, over=C)\n"
    script = "import torch\ntotal(torch.ones(2))\n"
    declared = kernel.define(source)
    shown = kernel.python(script)
    Path("maths.ss").write_text(source)
    Path("use.py").write_text(script.replace("torch\n", "torch; from maths import total\n"))
    expected = command("run", "use.py").err
    expected = expected.replace("use.py", shown.title).replace("maths.ss", declared)
    assert f"--> {shown.title}:2:7" in expected
    assert shown.failure.partition("= note")[0] == expected.partition("= note")[0]


def test_a_failed_bound_points_at_its_line_and_the_traceback_can_be_had(kernel):
    title = kernel.define("fn short(x: [n]) -> [n]:\n    assert n <= 2\n    return x")
    failure = kernel.python("short(torch.ones(3))").failure
    assert f"--> {title}:3:5\n" in failure
    assert "Traceback" not in failure
    failure = kernel.python(
        "%env SHAPESCRIPT_TRACEBACK=1\n%tb\n%env SHAPESCRIPT_TRACEBACK=0"
    ).failure
    assert f"Cell {title}, line 3" in failure


def test_a_cell_relies_only_on_the_names_that_it_uses(kernel):
    size, spelled = (
        "dim Depth = {}",
        "fn deep(x: [Depth]) -> [Depth]:\n    score = x\n    return score",
    )
    scores = "fn score(x: [Depth]) -> [Depth]:\n    return x * {}"
    kernel.define(size.format(2))
    kernel.define(scores.format(1))
    speller = kernel.define(spelled)
    scorer = kernel.define(scores.format(2))
    assert re.findall(r"In\[\d+\]", kernel.cell(size.format(3)).err) == [scorer, speller]


def test_a_timed_cell_is_not_blamed_on_ipython(kernel):
    title = kernel.define("fn timed(x: [2]) -> [2]:\n    return x")
    failure = kernel.python("%%time\ntimed(torch.ones(3))").failure
    assert f"--> {title}:2:10\n" in failure
