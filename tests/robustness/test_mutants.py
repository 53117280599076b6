"""A small, seeded sample of what `fuzz.py` does at length."""

from random import Random

import pytest

from shapescript.files import DiskLoader
from shapescript_core.workspace import Workspace
from tests.robustness.exercising import exercise
from tests.robustness.mutating import mutated, programs

SAMPLES = programs()


@pytest.mark.parametrize("seed", range(30))
def test_no_part_of_the_core_fails_on_a_damaged_program(seed):
    random, workspace = Random(seed), Workspace(DiskLoader())
    path, text = random.choice(SAMPLES)
    for _ in range(12):
        changed, offset = mutated(text, random, workspace.builtin_names())
        file = workspace.set_text(path, changed)
        if exercise(workspace, file, min(offset, len(changed))):
            text = changed
