"""The editor asks for counts while a file is being typed, and must always get an answer."""

import random
import re

import pytest

from shapescript_core.summary import parameter_count, parameters_built
from shapescript_core.workspace import analyses
from tests.models.examples import source
from tests.support.programs import MAIN, workspace_of

CALLS = {
    "extensible": "ConvNet(12, 2, [3, 4], 2)",
    "neuron_tree": "Tree(2, 2)",
    "gpt2": "GPT2(L=2)",
    "unet": "UNet(Widths=[2, 3])",
    "lstm": "LanguageModel()",
}
EDITS = 30


@pytest.mark.parametrize("name", CALLS)
def test_a_count_is_a_number_or_none_after_any_slip(name):
    rng, tokens = random.Random(name), re.findall(r"\w+|\s+|.", source(name))
    workspace, _ = workspace_of(source(name))
    counts = set()
    for _ in range(EDITS):
        edited = list(tokens)
        edited[rng.randrange(len(tokens))] = rng.choice(["", rng.choice(tokens)])
        file = workspace.set_text(MAIN, "".join(edited))
        counts.add(parameters_built(file, CALLS[name]))
        for item in file.items:
            counts |= {parameter_count(type_) for _, type_ in analyses(item)[0].types}
    assert {type(count) for count in counts} == {int, type(None)}
