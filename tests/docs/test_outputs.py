"""What the manual shows a command printing is what it prints."""

import re

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.docs.consoles import replay
from tests.docs.pages import PAGES, ROOT, blocks_of
from tests.support.commands import write

_DECIMAL = re.compile(r"\d+\.\d+")


def figures(output):
    return [float(figure) for figure in _DECIMAL.findall(output)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page, "console")], ids=lambda page: page.name
)
def test_console_blocks_are_real(page, command):
    for block, line, shown, real in replay(page, command):
        if "shapescript run" in line:
            # Rounding differs between processors, and training magnifies it.
            assert _DECIMAL.sub("#", real) == _DECIMAL.sub("#", shown), str(block)
            assert figures(real) == pytest.approx(figures(shown), rel=0.05), str(block)
        else:
            assert real == shown, str(block)


def test_the_training_page_shows_a_bad_label(command):
    page = ROOT / "docs" / "training.md"
    write("train.ss", blocks_of(page, "shapescript")[0].text)
    np.save("features.npy", np.zeros((2, 8)))
    np.save("labels.npy", np.array([0, 7]))
    real = command("run", "train.ss", "--folder", ".").err
    assert real.replace("`./", "`").startswith(blocks_of(page, "text")[0].text)


def test_the_checkpoints_page_shows_a_file_that_does_not_fit(command):
    program = """
        model Net():
            layer first = Linear(2, 5)
            layer last = Linear(5, 1)

        fn main():
            load("run.safetensors", Net())
    """
    write("main.ss", program)
    shapes = {"first.weight": (5, 2), "first.bias": 7, "last.weight": (1, 5), "extra": 1}
    save_file({key: np.zeros(shape, "f4") for key, shape in shapes.items()}, "run.safetensors")
    [shown] = blocks_of(ROOT / "docs" / "checkpoints.md", "text")
    real = command("run", "main.ss").err.partition("-->")[0]
    assert real.split() == ["error:", *shown.text.split()]
