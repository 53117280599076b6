import pytest

from tests.support.commands import write


@pytest.fixture(autouse=True)
def nets(folder):
    write("nets.ss", "model Net(Width: dim):\n    layer hidden = Linear(100, Width)\n")


def test_the_table_has_the_layers_and_their_count(command):
    done = command("summary", "nets.ss", "Net(Width=30)")
    assert (done.status, done.err) == (0, "")
    assert "hidden" in done.out
    assert f"{100 * 30 + 30:,}" in done.out


def test_mermaid_is_a_diagram(command):
    assert command("summary", "nets.ss", "--format", "mermaid", "Net(1)").out.startswith(
        "flowchart"
    )


def test_a_wrong_call_is_named(command):
    done = command("summary", "nets.ss", "Nett(1)")
    assert (done.status, done.out) == (1, "")
    assert done.err.startswith("error: unknown name `Nett`")


def test_errors_in_the_file_are_shown_as_check_shows_them(command):
    write("nets.ss", "model Net():\n    layer hidden = Missing()\n")
    assert command("summary", "nets.ss", "Net()") == command("check", "nets.ss")
