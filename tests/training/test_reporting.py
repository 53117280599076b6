"""Progress bars, printing, TensorBoard events and the choice of device."""

import os
import pty
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from shapescript.errors import RunError
from shapescript.runtime import train


def loop(losses, say=None):
    weight = nn.Parameter(torch.zeros(()))
    opt = train.sgd(weight, lr=0.0)
    for loss in train.iterate(train.batches(torch.tensor(losses), size=1), split=True):
        train.minimize(weight + loss[0], opt)
        if say:
            say()


def on_a_terminal(action):
    """What `action` writes, which must fit in the terminal's buffer."""
    screen, device = pty.openpty()
    with open(device, "w", encoding="utf-8") as file, redirect_stdout(file), redirect_stderr(file):
        action()
    written = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):
        while chunk := file.read(4096):
            written += chunk
    return written.decode()


def left_on_screen(written):
    lines = []
    for line in written.split("\n"):
        shown = ""
        for stroke in line.split("\r"):
            shown = stroke + shown[len(stroke) :]
        lines.append(shown.rstrip())
    return "\n".join(lines)


def test_a_terminal_gets_a_bar_with_the_running_loss_that_leaves_only_printed_lines():
    written = on_a_terminal(lambda: loop([1.0, 2.0, 6.0], lambda: train.show("turn")))
    assert "2/3" in written
    assert written.index("loss 1]") < written.index("loss 1.5]") < written.index("loss 3]")
    assert left_on_screen(written) == "turn\n" * 3


def test_a_bar_does_not_overwrite_an_unfinished_line():
    def dots():
        loop([1.0, 2.0, 6.0], lambda: train.show(".", end=""))
        train.show()

    assert left_on_screen(on_a_terminal(dots)) == "...\n"


def test_an_error_removes_the_bar():
    def diverge():
        try:
            loop([1.0, float("nan")])
        except RunError:
            print("stopped")

    assert left_on_screen(on_a_terminal(diverge)) == "stopped\n"


def test_a_pipe_gets_only_what_is_printed(capfd):
    loop([1.0, 2.0], lambda: train.show("loss", torch.tensor(0.5, requires_grad=True), sep="="))
    assert capfd.readouterr() == ("loss=0.5\n" * 2, "")


def test_metrics_become_tensorboard_events(tmp_path):
    with pytest.raises(KeyError), train.session("cpu", (), str(tmp_path / "logs")):
        train.log_metric("loss", 0.5)
        train.log_metric("error", 3, step=10)
        train.log_metric("loss", torch.tensor(0.25, dtype=torch.bfloat16, requires_grad=True))
        train.log_metric("error", 2)
        raise KeyError
    events = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert [(e.step, e.value) for e in events.Scalars("loss")] == [(0, 0.5), (1, 0.25)]
    assert [(e.step, e.value) for e in events.Scalars("error")] == [(10, 3), (11, 2)]


@pytest.mark.parametrize("logdir", [None, ""])
def test_without_a_log_folder_nothing_is_written(tmp_path, monkeypatch, logdir):
    monkeypatch.chdir(tmp_path)
    with train.session("cpu", (), logdir):
        train.log_metric("loss", 0.5)
    assert os.listdir() == []


def test_a_log_folder_that_is_a_file(path):
    path.touch()
    with pytest.raises(RunError, match="cannot write metrics"), train.session("cpu", (), str(path)):
        pass


def test_a_log_folder_without_tensorboard(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard.writer", None)
    with pytest.raises(RunError, match="pip install"), train.session("cpu", (), str(tmp_path)):
        pass


def test_the_first_available_device_is_chosen():
    with train.session(None, ("cuda", "cpu"), None) as device:
        assert device.type == ("cuda" if torch.cuda.is_available() else "cpu")


@pytest.mark.parametrize(
    ("device", "devices", "message"),
    [
        ("gpu", (), "`gpu` is not a device"),
        ("cuda:99", (), "cannot run on cuda:99"),
        ("meta", (), "cannot run on meta"),
        ("cpu", ("cuda",), "not among this file's `devices cuda`"),
    ],
)
def test_a_device_that_cannot_be_used(device, devices, message):
    with pytest.raises(RunError, match=message), train.session(device, devices, None):
        pass
