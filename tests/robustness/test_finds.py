"""What the fuzzer once found, made small. `$0` is the cursor."""

import pytest

from tests.robustness.exercising import exercise
from tests.support.cursors import without_marks
from tests.support.programs import assert_as_marked, workspace_of

# Each program, and whether it is free of errors.
FINDS = {
    "completing a stage after a number": ("fn f(k: int) -> int:\n    return k |> $0abs\n", True),
    "extracting from a method of a broken model": (
        "model M(a b):\n    fn f(x: [n]) -> [n]:\n        re$0turn x\n",
        False,
    ),
    "moving a layer in a model without methods": (
        "fn twice(x: [4], f: fn([4]) -> [4]) -> [4]:\n    return f(f(x))\n"
        "model M():\n    layer net = Chain(Linear(4, 4), twice($0Linear(4, 4)))\n",
        False,
    ),
    "`Chain` given a function type": ("fn f():\n    g: fn([2]) -> [2] = $0Chain\n", False),
    "`Chain` as its own stage": ("fn f():\n    print(Chain($0Chain, relu)(ones(2)))\n", False),
}


@pytest.mark.parametrize("name", FINDS)
def test_every_part_of_the_core_answers(name):
    marked, is_correct = FINDS[name]
    text, (offset,) = without_marks(marked)
    workspace, file = workspace_of(text)
    # Nearby offsets select different things.
    for nearby in range(offset, offset + 4):
        assert exercise(workspace, file, nearby) == is_correct


def test_a_power_with_a_huge_exponent_is_left_to_run_time():
    assert_as_marked("""
        fn f(x: [n]) -> [n]:
            assert 2 ** (1000000000000000 - n) > n
            return x
    """)
