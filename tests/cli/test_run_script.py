"""`shapescript run script.py`, and how failures are shown."""

import sys
from textwrap import dedent

import pytest

from tests.support.commands import python, write

NETS = """
dim D = 2

fn mix(x: [b D], w: [D 3]) -> [b 3]:
    return x @ w

model Net():
    param w: [D 3] = ones(D, 3)

    fn forward(x: [b D]) -> [b 3]:
        return x @ w

    fn blend(x: [b D], y: [b D]) -> [b 3]:
        return (x + y) @ w

fn front(x: [n], k: dim) -> [k]:
    y = x * 2
    return y[:k]

model Tower(Depth: dim):
    layer body: fn([b D]) -> [b D] = Identity() if Depth == 0 else Tower(Depth + 1)

    fn forward(x: [b D]) -> [b D]:
        return body(x)
"""
OPENING = """\
import functools, torch, nets
from nets import Net, mix
x, w, bad, net = torch.ones(4, 2), torch.ones(2, 3), torch.ones(5, 5), Net()
"""


@pytest.fixture
def run(command):
    def run(code):
        write("nets.ss", NETS)
        write("script.py", OPENING + code + "\n")
        return command("run", "script.py")

    return run


def underlined(err):
    lines = err.splitlines()
    at = next(index for index, line in enumerate(lines) if "^" in line)
    return lines[at - 1][lines[at].index("^") : lines[at].rindex("^") + 1]


def test_a_script_sees_what_python_would_give_it():
    script = """
        import atexit, sys
        atexit.register(lambda: print(sys.modules["__main__"].marker))
        marker = "still main"
        print(__name__, __file__, __spec__, sys.argv, sys.path, sys.getrecursionlimit())
        sys.exit(7)
    """
    write("jobs/a script.py", script)
    words = ["jobs/a script.py", "--", "--help", "--device", "x", "-h", ""]
    done = python("-m", "shapescript", "run", *words)
    assert done == python(*words)
    assert done.status == 7


@pytest.mark.parametrize("script", ["def f():\n    return 1 / 0\nf()\n", "def f(:\n"])
def test_pythons_own_errors_look_as_they_do_in_python(script):
    write("script.py", script)
    assert python("-m", "shapescript", "run", "script.py") == python("script.py")


def test_a_missing_script_is_bad_usage(command):
    assert command("run", "a.py") == (
        2,
        "",
        "error: cannot read `a.py`: No such file or directory\n",
    )


def test_errors_in_an_imported_file_are_shown_as_check_shows_them(command):
    write("nets.ss", "dim D = Missing")
    write("script.py", "import nets")
    assert command("run", "script.py") == command("check", "nets.ss")


def test_a_wrong_argument_is_shown_with_its_parameter(run):
    expected = """\
        error: argument `w` of `mix` should be [D 3] = (2, 3), got shape (5, 5)
         --> script.py:4:12
          |
        4 | y = mix(x, bad)
          |            ^^^ expected [D 3] = (2, 3), got shape (5, 5)
          |
         ::: nets.ss:3:18
          |
        3 | fn mix(x: [b D], w: [D 3]) -> [b 3]:
          |                  -------- parameter declared here
          |
          = note: run with `SHAPESCRIPT_TRACEBACK=1` to see the Python traceback
    """
    assert run("y = mix(x, bad)") == (1, "", dedent(expected))


@pytest.mark.parametrize(
    ("code", "culprit"),
    [
        ("mix(w=bad, x=x)", "bad"),
        ("nets.mix(bad.t(), w)", "bad.t()"),
        ("é = 'ü'; mix(mix(x, w), w).sum()", "mix(x, w)"),
        ("print(mix(x, w).shape, mix(x, bad))", "bad"),
        ("(net\n  .blend(x,\n    bad,\n))", "bad"),
        ("net(bad)", "bad"),
        ("Net()(x=bad + 1)", "bad + 1"),
        ("Net.blend(net, bad, x)", "bad"),
        ("Net(); nets.Tower(-1)", "-1"),
        ("half = functools.partial(mix, x); half(bad)", "bad"),
        ("[mix(x, one) for one in (w, bad)]", "one"),
        ("torch.no_grad()(mix)(x, bad)", "bad"),
        ("mix(*[x], bad)", "mix(*[x], bad)"),
        ("list(map(net, [bad]))", "list(map(net, [bad]))"),
        ("two = torch.nn.Sequential(net, net); two(x)", "two(x)"),
    ],
)
def test_the_argument_is_underlined_or_else_the_call(run, code, culprit):
    done = run(code)
    assert (done.status, underlined(done.err)) == (1, culprit), done.err


def test_a_bound_that_fails_points_at_its_line(run):
    done = run("nets.front(torch.ones(2), 5)")
    assert " --> nets.ss:17:5\n" in done.err
    assert underlined(done.err) == "return y[:k]"


def test_the_traceback_is_added_on_request(run, monkeypatch):
    monkeypatch.setenv("SHAPESCRIPT_TRACEBACK", "1")
    done = run("mix(x, bad)")
    assert done.err.startswith("Traceback (most recent call last):\n  File ")
    assert 'script.py", line 4' in done.err.splitlines()[1]
    assert "parameter declared here" in done.err
    assert "SHAPESCRIPT_TRACEBACK" not in done.err


def test_a_model_that_recurs_for_ever_gets_one_short_message(run):
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    try:
        done = run("nets.Tower(1)")
    finally:
        sys.setrecursionlimit(before)
    assert done.err.startswith("error: `Tower` keeps building itself\n  --> nets.ss:20:5\n")
    assert len(done.err.splitlines()) < 10


def test_a_function_may_be_named_like_a_generated_check(command):
    write("nets.ss", "fn _check_pair(x: [2], y: [2]) -> [2]:\n    return x + y")
    call = "nets._check_pair(torch.ones(2), torch.ones(3))"
    write("script.py", f"import nets, torch\n{call}")
    assert underlined(command("run", "script.py").err) == "torch.ones(3)"
