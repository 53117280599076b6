import ast
import os
import shutil
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest
import torch

from shapescript import ShapeError
from tests.support.commands import write

SCALE = "## Scales it.\nfn scale(x: [n]) -> [n]:\n    return x * {}\n"
# Of `project` at 1: `near` gives 5, which `middle` multiplies by 2 * 5 and by 3.
PRODUCT = 150


def listing():
    return sorted(str(path) for path in Path().rglob("*.py*"))


def factor(folder, name):
    """Imported with no hook."""
    sys.path.insert(0, os.path.abspath(folder))
    return import_module(name).scale(torch.ones(1)).item()


@pytest.fixture
def project():
    """`jobs/top.ss` reaches the root's `zoo/middle.ss`, which reaches the file beside it."""
    write("pyproject.toml", "")
    write("zoo/base.ss", SCALE.format(2))
    write("zoo/middle.ss", "import base\n" + SCALE.format("base.scale(x) * 3"))
    write("jobs/near.ss", SCALE.format(5))
    imports = "import near\nfrom zoo.middle import scale as far\n"
    write("jobs/top.ss", imports + SCALE.format("far(near.scale(x))"))


def test_the_output_goes_beside_the_source_and_is_replaced_only_if_it_changes(command):
    write("maths.ss", SCALE.format(1))
    assert command("compile", "maths.ss") == (0, "", "")
    first = os.stat("maths.py").st_ino
    command("compile", "maths.ss")
    assert os.stat("maths.py").st_ino == first
    write("maths.ss", SCALE.format(2))
    command("compile", "maths.ss")
    assert factor(".", "maths") == 2


def assert_checks(module):
    assert module.scale(torch.ones(1)).item() == 2
    with pytest.raises(ShapeError, match="argument `x` of `scale`"):
        module.scale(torch.ones(1, 1))


def by_location(path):
    spec = spec_from_file_location("elsewhere", path)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def test_a_dash_prints_a_module_that_has_its_checks(command):
    write("maths.ss", SCALE.format(2))
    printed = command("compile", "maths.ss", "-o", "-").out
    assert listing() == []
    assert_checks(by_location(write("printed.py", printed)))


@pytest.mark.parametrize("output", ["out/maths.py", "out/maths.v2.py", "out/__init__.py"])
def test_a_module_that_is_loaded_by_its_location_finds_its_checks(command, output):
    write("maths.ss", SCALE.format(2))
    command("compile", "maths.ss", "-o", output)
    assert_checks(by_location(output))


def test_a_module_in_an_archive_finds_its_checks(command):
    write("maths.ss", SCALE.format(2))
    command("compile", "maths.ss", "-o", "out/zipped.py")
    sys.path.insert(0, shutil.make_archive("bundle", "zip", "out"))
    assert_checks(import_module("zipped"))


def test_a_module_does_not_load_without_its_own_checks(command):
    write("maths.ss", SCALE.format(2))
    write("other.ss", SCALE.format(2).replace("[n]", "[m]"))
    for name in ("maths.ss", "other.ss"):
        command("compile", name)
    with pytest.raises(ImportError, match="has no `__file__`"):
        exec(Path("maths.py").read_text(), {})
    os.replace("_other_checks.py", "_maths_checks.py")
    with pytest.raises(ImportError, match=r"_maths_checks\.py`, .* is from another run"):
        by_location("maths.py")
    with pytest.raises(ImportError, match=r"_other_checks\.py`, .* `other\.py`, is missing"):
        by_location("other.py")


def test_nothing_is_written_when_an_imported_file_has_errors(command, project):
    write("zoo/base.ss", SCALE.format("missing"))
    done = command("compile", "jobs/top.ss")
    assert (done.status, listing()) == (1, [])
    assert "zoo/base.ss:3:16" in done.err


@pytest.mark.parametrize("taken", ["jobs/top.py", "zoo/_base_checks.py", "zoo/base.pyi"])
def test_nothing_is_written_when_a_file_of_the_users_is_in_the_way(command, project, taken):
    mine = write(taken, "precious = 1\n")
    done = command("compile", "jobs/top.ss", "--stubs")
    assert (done.status, listing(), mine.read_text()) == (2, [taken], "precious = 1\n")
    assert f"`{taken}` was not written by `shapescript compile`" in done.err


def test_the_source_is_never_the_output(command):
    source = write("maths.ss", SCALE.format(2))
    assert command("compile", "maths.ss", "-o", "maths.ss").status == 2
    assert source.read_text() == SCALE.format(2)


def test_imported_files_are_compiled_beside_their_sources(command, project, folder):
    assert command("compile", "jobs/top.ss").status == 0
    assert listing() == [
        *("jobs/_near_checks.py", "jobs/_top_checks.py", "jobs/near.py", "jobs/top.py"),
        *("zoo/_base_checks.py", "zoo/_middle_checks.py", "zoo/base.py", "zoo/middle.py"),
    ]
    sys.path.append(str(folder))
    assert factor("jobs", "top") == PRODUCT


@pytest.mark.parametrize(
    ("output", "name"), [("out/", "top"), ("out", "top"), ("out/renamed.py", "renamed")]
)
def test_an_output_elsewhere_has_all_that_it_imports_with_it(command, project, output, name):
    assert command("compile", "jobs/top.ss", "-o", output).status == 0
    assert all(path.startswith("out/") for path in listing())
    assert factor("out", name) == PRODUCT


def test_an_output_in_a_package_imports_through_the_package(command, project):
    write("src/app/__init__.py", "")
    assert command("compile", "jobs/top.ss", "-o", "src/app").status == 0
    assert factor("src", "app.top") == PRODUCT


def test_two_files_are_not_written_to_one_place(command, project):
    done = command("compile", "jobs/top.ss", "-o", "out/near.py")
    assert (done.status, listing()) == (2, [])
    assert "would both be written to `out/near.py`" in done.err


def test_without_checks_the_output_needs_only_torch(command):
    write(
        "maths.ss", "fn loss(z: [b c], y: [b] Index[c]) -> []:\n return cross_entropy(z, y, over=c)"
    )
    assert command("compile", "maths.ss", "--no-checks").status == 0
    tree = ast.parse(Path("maths.py").read_text())
    imports = [ast.unparse(n) for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert "shapescript" not in " ".join(imports)
    sys.path.insert(0, os.getcwd())
    z, y = torch.randn(4, 3), torch.tensor([0, 1, 2, 0])
    assert torch.equal(import_module("maths").loss(z, y), torch.nn.functional.cross_entropy(z, y))


def test_stubs_have_each_public_name_with_its_signature(command):
    source = '''
        ## The "width", or \\N """.
        dim D = 2

        model Net(Out: dim = 3):
            layer fc = Linear(D, Out)

            ## Scores.
            fn forward(x: [b D]) -> [b Out] Logit over Out:
                return fc(x)
    '''
    write("nets.ss", source)
    assert command("compile", "nets.ss", "--stubs").status == 0
    assert listing() == ["_nets_checks.py", "nets.py", "nets.pyi"]
    *_, size, size_doc, net = ast.parse(Path("nets.pyi").read_text()).body
    assert ast.unparse(size) == "D: int"
    assert size_doc.value.value == 'The "width", or \\N """.\n\ndim D = 2'
    methods = {node.name: node for node in net.body if isinstance(node, ast.FunctionDef)}
    assert ast.unparse(methods["__init__"].args) == "self, Out: int=3"
    assert "fc: _nn.Linear" in ast.unparse(net)
    for name in ("forward", "__call__"):
        assert ast.unparse(methods[name].args) == "self, x: Tensor"
        doc = "Scores.\n\nfn forward(x: [b D]) -> [b Out] Logit over Out"
        assert ast.get_docstring(methods[name]) == doc


def test_an_output_named_pyi_is_the_stub_alone(command):
    write("maths.ss", SCALE.format(2))
    assert command("compile", "maths.ss", "-o", "typings/maths.pyi").status == 0
    assert listing() == ["typings/maths.pyi"]
