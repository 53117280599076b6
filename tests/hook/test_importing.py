import importlib
import io
import os
import sys
import traceback
from importlib import import_module

import pytest
import torch

import shapescript
from tests.support.commands import forget_modules, write

SCALE = "fn scale(x: [n]) -> [n]:\n    return x * {}\n"
NET = """
model Net():
    layer body = Chain(Linear(2, 3), relu)

    fn forward(x: [b 2]) -> [b 3]:
        return body(x)
"""
USER = "from {} import Net\n\nfn make() -> Net():\n    return Net()\n"


@pytest.fixture(autouse=True)
def installed(folder):
    sys.path.insert(0, str(folder))
    shapescript.install()


def factor(name):
    importlib.invalidate_caches()
    return import_module(name).scale(torch.ones(1)).item()


def test_installing_twice_adds_one_finder():
    before = list(sys.meta_path)
    shapescript.install()
    assert sys.meta_path == before


def test_a_wrong_argument_raises_shape_error():
    write("maths.ss", SCALE.format(2))
    with pytest.raises(shapescript.ShapeError, match=r"`x` of `scale` should be \[n\].*\(2, 3\)"):
        import_module("maths").scale(torch.ones(2, 3))


def test_errors_are_those_that_check_prints_and_the_file_imports_once_mended(command):
    write("maths.ss", SCALE.format("factor"))
    with pytest.raises(shapescript.CompileError) as caught:
        import_module("maths")
    assert f"{caught.value}\n" == command("check", "maths.ss").err
    write("maths.ss", SCALE.format(2))
    assert factor("maths") == 2


def test_generated_python_never_shadows_the_source(command):
    write("maths.ss", SCALE.format(2))
    command("compile", "maths.ss")
    write("maths.ss", SCALE.format(3))
    assert factor("maths") == 3


def test_the_order_of_the_path_holds(folder):
    write("early/first.py", "def scale(x): return x * 7")
    write("late/second.py", "def scale(x): return x * 7")
    write("early/second/checkpoint.bin", "")
    write("third/__init__.py", "def scale(x): return x * 7")
    for name in ("first", "second", "third"):
        write(f"{name}.ss", SCALE.format(2))
    sys.path[:] = [str(folder / "early"), *sys.path, str(folder / "late")]
    assert [factor(name) for name in ("first", "second", "third")] == [7, 2, 7]


def test_a_file_named_like_a_standard_module_serves_other_files_and_hides_nothing():
    write("colorsys.ss", SCALE.format(2))
    write("user.ss", "import colorsys\n" + SCALE.format("colorsys.scale(x)"))
    sys.modules.pop("colorsys", None)
    assert factor("user") == 2
    assert hasattr(import_module("colorsys"), "rgb_to_hsv")


def test_files_in_a_package_are_its_modules():
    write("zoo/__init__.py", "from .user import make")
    write("zoo/user.ss", USER.format("parts.nets"))
    write("zoo/parts/nets.ss", NET)
    net = import_module("zoo").make()
    assert type(net).__module__ == "zoo.parts.nets"
    assert type(net) is import_module("zoo.parts.nets").Net


@pytest.mark.parametrize("names", [("zoo.nets", "nets", "alias"), ("alias", "nets", "zoo.nets")])
def test_one_file_is_one_module_by_every_route(folder, names):
    write("zoo/nets.ss", NET)
    write("user.ss", USER.format("zoo.nets"))
    os.symlink("zoo/nets.ss", "alias.ss")
    sys.path.append(str(folder / "zoo"))
    assert len({import_module(name) for name in names}) == 1
    assert type(import_module("user").make()) is import_module("nets").Net


def test_a_model_from_a_file_that_import_cannot_name_is_still_pickled(folder):
    write("project/pyproject.toml", "")
    write("project/zoo/nets.ss", NET)
    write("project/jobs/user.ss", USER.format("zoo.nets"))
    sys.path[0] = str(folder / "project" / "jobs")
    net, saved, x = import_module("user").make(), io.BytesIO(), torch.randn(4, 2)
    torch.save(net, saved)
    forget_modules(folder)
    saved.seek(0)
    assert torch.equal(torch.load(saved, weights_only=False)(x), net(x))


def test_reloading_follows_an_edit_to_an_imported_file():
    write("base.ss", SCALE.format(2))
    write("maths.ss", "import base\n" + SCALE.format("base.scale(x)"))
    assert factor("maths") == 2
    write("base.ss", SCALE.format(3))
    importlib.reload(sys.modules["maths"])
    assert (factor("maths"), factor("base")) == (3, 3)


@pytest.mark.parametrize(
    ("source", "helper"), [("maths", "helper"), ("maths", "maths"), ("zoo/maths", "zoo/helper")]
)
def test_an_extern_is_found_beside_its_file(source, helper):
    module = os.path.basename(helper)
    write(f"{source}.ss", f'extern fn scale(x: [n]) -> [n] from "{module}:times_five"')
    write(f"{helper}.py", "def times_five(x): return x * 5")
    assert factor(source.replace("/", ".")) == 5


def test_an_extern_is_never_stale_generated_code(command):
    write("base.ss", SCALE.format(2))
    command("compile", "base.ss")
    write("base.ss", SCALE.format(3))
    write("maths.ss", 'extern fn scale(x: [n]) -> [n] from "base:scale"')
    assert factor("maths") == 3


def test_an_extern_may_import_the_file_that_declares_it():
    write("maths.ss", 'const k = 5\nextern fn scale(x: [n]) -> [n] from "helper:scale"')
    write("helper.py", "from maths import k\ndef scale(x): return x * k")
    assert factor("helper") == factor("maths") == 5


def test_tracebacks_show_the_source_lines_without_columns():
    source = """
        extern fn fail(x: [n]) -> [n] from "helper:fail"

        ## Two lines
        ## of comment.
        fn outer(x: [n]) -> [n]:
            y = x + 1

            return fail(y) * 2
    """
    write("maths.ss", source)
    write("helper.py", "def fail(x): raise KeyError(1)")
    with pytest.raises(KeyError) as caught:
        import_module("maths").outer(torch.ones(1))
    frames = [f for f in traceback.extract_tb(caught.tb) if f.filename.endswith("maths.ss")]
    assert [(f.name, f.lineno, f.colno) for f in frames] == [
        ("checked_outer", 5, None),
        ("outer", 8, None),
        ("checked_fail", 1, None),
        ("fail", 1, None),
    ]
    assert frames[1].line == "return fail(y) * 2"


def test_a_long_pipeline_runs_and_the_recursion_limit_is_left_alone():
    write("maths.ss", "fn scale(x: [n]) -> [n]:\n    return x" + " |> relu" * 1000)
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    try:
        assert (factor("maths"), sys.getrecursionlimit()) == (1, 1000)
    finally:
        sys.setrecursionlimit(before)
