"""A summary is made again only if its function has changed, or the summary of one that it calls."""

from shapescript_core.passes.aliasing import ALIASES
from shapescript_core.passes.effects import EFFECTS, Does
from shapescript_core.passes.summaries import Summaries
from tests.support.programs import workspace_of

SOURCE = """\
fn leaf(x: [n], net: Linear(2, 2)) -> [n]:
    return x * 2
fn middle(x: [n], net: Linear(2, 2)) -> [n]:
    return leaf(x, net)
fn top(x: [n], net: Linear(2, 2)) -> [n]:
    return middle(x, net)
"""


def summary_and_work(file, analysis, name="top"):
    summaries = Summaries()
    item = next(one for one in file.items if one.name == name)
    return summaries.of(analysis, item), summaries.computed


def test_an_edit_reaches_callers_only_through_a_changed_summary():
    workspace, file = workspace_of(SOURCE)
    assert summary_and_work(file, ALIASES) == (set(), 3)
    assert summary_and_work(file, ALIASES) == (set(), 0)
    workspace.set_text(file.path, SOURCE.replace("x * 2", "x * 3"))
    assert summary_and_work(file, ALIASES) == (set(), 1)
    workspace.set_text(file.path, SOURCE.replace("x * 2", "+x"))
    assert summary_and_work(file, ALIASES) == ({"x"}, 3)


def test_functions_that_call_one_another_share_their_effects():
    _, file = workspace_of("""
        fn even(n: int, net: Linear(2, 2)):
            if n > 0:
                odd(n - 1, net)
        fn odd(n: int, net: Linear(2, 2)):
            assign(net.weight, 0)
            even(n - 1, net)
        fn apart(n: int):
            if n > 0:
                apart(n - 1)
    """)
    changes = [
        Does.CHANGE_WEIGHTS in summary_and_work(file, EFFECTS, name)[0]
        for name in ("even", "odd", "apart")
    ]
    assert changes == [True, True, False]


def test_a_chain_of_calls_may_be_longer_than_python_s_stack():
    calls = "".join(f"fn f{n}(x: [n]) -> [n]:\n    return f{n + 1}(x)\n" for n in range(1500))
    _, file = workspace_of(f"{calls}fn f1500(x: [n]) -> [n]:\n    return x\n")
    assert summary_and_work(file, ALIASES, "f0") == ({"x"}, 1501)
