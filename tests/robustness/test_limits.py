"""Past a limit there is a diagnostic. Just below it, a program checks, compiles and runs."""

import json
import re

import pytest

from shapescript_core import limits
from shapescript_core.ide.lenses import code_lenses
from shapescript_core.summary import SummaryError, summarise
from tests.robustness.excess import PROGRAMS
from tests.robustness.exercising import check_and_compile, reformat
from tests.robustness.mutating import ROOT
from tests.support.commands import python
from tests.support.programs import rendered, reported, workspace_of
from tests.support.running import compiled, generated

# Less what the programs put around their excess: `print(...)`, `main`'s body, and the like.
BRACKETS = limits.BRACKET_DEPTH - 1
BLOCKS = limits.BLOCK_DEPTH - 1
DEPTH = limits.EXPRESSION_DEPTH - 5

# The most that is allowed, and a count that is refused.
BOUNDS = {
    "brackets": (BRACKETS, BRACKETS + 1),
    "calls": (BRACKETS, 200),
    "calls with helpers": (BRACKETS, 200),
    "nested lists": (BRACKETS, 10_000),
    "nested comprehensions": (BLOCKS, BLOCKS + 1),
    "clauses": (BLOCKS, 3_000),
    "ifs": (BLOCKS, BLOCKS + 1),
    "loops": (BLOCKS, BLOCKS + 1),
    "loops that grow a list": (BLOCKS, 200),
    "whiles": (BLOCKS, 200),
    "withs": (BLOCKS // 2, BLOCKS // 2 + 1),
    "contexts": (BLOCKS, BLOCKS + 1),
    "elifs": (limits.BRANCHES, limits.BRANCHES + 1),
    "elifs with bounds": (limits.BRANCHES, 1_000),
    "elifs in loops": (limits.BRANCHES, limits.BRANCHES + 1),
    "conditionals": (limits.BRANCHES, limits.BRANCHES + 1),
    "conditionals with pipelines": (limits.BRANCHES, 200),
    "nested types": (limits.TYPE_DEPTH, limits.TYPE_DEPTH + 1),
    "result types": (limits.TYPE_DEPTH, limits.TYPE_DEPTH + 1),
    "sum": (DEPTH, 10_000),
    "sum of sizes": (DEPTH, 10_000),
    "powers": (DEPTH, 10_000),
    "signs": (DEPTH, 10_000),
    "ands": (DEPTH, 10_000),
    "comparisons with pipelines": (DEPTH, 1_000),
    "subscripts": (DEPTH, 10_000),
    "pipeline": (limits.PIPELINE_STAGES, limits.PIPELINE_STAGES + 1),
    "dims": (limits.DEPENDENCY_DEPTH - 5, 2 * limits.DEPENDENCY_DEPTH),
    "squares": (5, 40),
    "product of sums": (7, 30),
    "rank": (limits.TENSOR_RANK, limits.TENSOR_RANK + 1),
    "rank by stacking": (limits.TENSOR_RANK - 1, limits.TENSOR_RANK),
    "rank by indexing": (limits.TENSOR_RANK - 1, limits.TENSOR_RANK),
    "wrapped lists": (BRACKETS, 1_000),
    "wrapped tuples": (BRACKETS, 100),
    "doubled tuples": (10, 40),
    "doubled chains": (6, 40),
    "squares of one": (5, 40),
    "digits": (18, 10_000),
}
REFUSED = {
    **{name: past for name, (_, past) in BOUNDS.items()},
    "open brackets": 100_000,
    "tower": 5,
    "generic squares": 40,
    "minima": 40,
    "deep dims": 40,
    "doubled tensors": 70,
    "blank lines": limits.FILE_BYTES,
}
ALLOWED = {
    **{name: most for name, (most, _) in BOUNDS.items()},
    **dict.fromkeys(("tuple", "unpacking", "tensor literal", "fields", "list of sizes"), 1_000),
    **dict.fromkeys(("parameters", "members", "chain", "statements", "concatenation"), 300),
    **dict.fromkeys(("overloaded calls", "nested function types"), limits.TYPE_DEPTH),
    **dict.fromkeys(("size conditions", "elifs on sizes", "models", "assertions"), 50),
    **dict.fromkeys(("pipeline of claims", "pipeline in a branch", "pipeline in a condition"), 300),
    **dict.fromkeys(("pipeline in a comprehension", "pipeline in a member"), 300),
    **dict.fromkeys(("variables and branches", "loops in a row", "dims in order"), 200),
    "pipeline of numbers": 300,
    "nested tensor literal": BRACKETS - 2,
    "huge slice": 10**12,
    "huge split": 10**12,
    "nested chains": BRACKETS,
    "doubled lists": 14,
    "recursion": 100,
}
NEVER_BUILT = {
    **dict.fromkeys(("doubled lists", "doubled strings", "squared variables"), 40),
    **dict.fromkeys(("repeated sizes", "repeated list", "repeated string", "huge range"), 10**10),
    "tower of constants": 5,
}


@pytest.mark.parametrize("name", REFUSED)
def test_past_a_limit_there_is_only_its_diagnostic(name):
    found = reported(*workspace_of(PROGRAMS[name](REFUSED[name])))
    assert {one.code for one in found} == {"E0104"}
    assert len(found) <= 2


@pytest.mark.parametrize("name", ALLOWED)
def test_within_the_limits_a_program_compiles_and_runs(name):
    source = PROGRAMS[name](ALLOWED[name])
    reformat(source)
    assert check_and_compile(*workspace_of(source))
    compiled(source).main()


@pytest.mark.parametrize("name", NEVER_BUILT)
def test_a_value_too_large_to_build_is_checked_without_building_it(name):
    assert check_and_compile(*workspace_of(PROGRAMS[name](NEVER_BUILT[name])))


def test_a_huge_name_does_not_flood_the_terminal():
    workspace, file = workspace_of(PROGRAMS["long unknown name"](20_000))
    shown = rendered(workspace, reported(workspace, file))
    assert shown.startswith("error[E0201]: unknown name `aaa")
    assert len(shown) < 3_000


def test_a_plain_python_compiles_the_deepest_programs(tmp_path):
    """The core raises the recursion limit, which a user's process does not."""
    names = ("calls", "sum", "sum of sizes", "powers", "signs", "ands", "elifs", "conditionals")
    sources = [generated(PROGRAMS[name](ALLOWED[name])) for name in names]
    path = tmp_path / "sources.json"
    path.write_text(json.dumps(sources))
    script = "import json, sys\nfor one in json.load(open(sys.argv[1])): compile(one, '', 'exec')"
    assert python("-c", script, path) == (0, "", "")


def test_a_huge_tree_is_counted_without_being_built():
    source = (ROOT / "examples/models/neuron_tree.ss").read_text("utf-8")
    workspace, file = workspace_of(source + "\nfn main():\n    print(Tree(10, 100)(ones(10)))\n")
    # Each neuron has 10 weights and a threshold, and level `i` has `10**i` neurons.
    parameters = f"{11 * sum(10**level for level in range(101)):,}"
    assert parameters in summarise(workspace, file, "Tree(10, 100)")
    assert any(parameters in lens.title for lens in code_lenses(file))


def test_a_model_that_recurs_for_ever_has_no_summary_and_no_count():
    workspace, file = workspace_of(PROGRAMS["endless model"](1))
    with pytest.raises(SummaryError, match="never ends"):
        summarise(workspace, file, "M(1)")
    assert [lens.title for lens in code_lenses(file)] == ["Summary", "Run"]


def test_the_manual_states_every_limit():
    stated = set(re.findall(r"\| ([\d,]+)", (ROOT / "docs/limits.md").read_text("utf-8")))
    numbers = [value for name, value in vars(limits).items() if name.isupper()]
    numbers.remove(limits.PYTHON_FRAMES)
    assert {f"{number:,}" for number in numbers} <= stated
