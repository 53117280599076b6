"""A built-in with a name of PyTorch's gives PyTorch's result, or the manual says otherwise."""

import re
from random import Random

import pytest
import torch

from tests.docs.pages import ROOT
from tests.pytorch.oracle import difference, in_pytorch, printed
from tests.pytorch.sweep import UNCALLED, namesakes, trial

_PAGE = (ROOT / "docs" / "from-pytorch.md").read_text("utf-8")
_ROWS = re.findall(r"^\| (`[^|]*)", _PAGE.partition("## Differences that bite")[2], re.MULTILINE)
LISTED = {name for row in _ROWS for name in re.findall(r"`(\w+)`", row)}
TRIALS = 2


@pytest.mark.parametrize("name", sorted(namesakes().keys() - {*UNCALLED}))
def test_a_call_without_its_module_means_the_same(name):
    for owner in set(namesakes()[name]) - {"Tensor"}:
        random = Random(f"{owner} {name}")
        for _ in range(TRIALS):
            one = trial(owner, name, random, is_ported=True)
            if one and (one.was_fixed or name not in LISTED):
                assert not one.faults, one.faults[0]


OPERANDS = {
    "x": "[a b c]",
    "m": "[a b]",
    "v": "[a]",
    "stack": "[a b c c]",
    "image": "[a b c d]",
    "row": "[1 a]",
    "points": "[a 3]",
    "labels": "[a] Index[5]",
    "logs": "[a b c] LogProb over c",
    "probs": "[a b c] Prob over c",
}
_BY_NAME = "pow maximum minimum atan2 hypot fmod logaddexp xlogy complex polar clamp"
_CTC = "logs, {0}ones(b, 1){1}, {0}full((b,), a), {0}full((b,), 1)"
# For each name in the manual, a call in PyTorch, and its twin here if more than the prefix differs.
WITNESSES = {
    **{name: f"torch.{name}(x)" for name in ("flatten", "diagonal", "rot90")},
    **{
        name: (f"torch.{name}(x, dim=1)", f"{name}(x, over=b)")
        for name in ("max", "min", "median", "mode", "cummax", "cummin")
    },
    **{name: f"torch.{name}(m, v)" for name in _BY_NAME.split()},
    "copysign": "torch.copysign(m, v - v[1])",
    "lerp": "torch.lerp(m, v, 0.5)",
    "where": "torch.where(v > 0.5, m, 0.0)",
    "isclose": ("torch.isclose(v[:, None] + 0 * m, v)", "isclose(v to [a b], v)"),
    "allclose": ("torch.allclose(v[:, None] + 0 * m, v)", "allclose(v to [a b], v)"),
    "cosine_similarity": (
        "F.cosine_similarity(x, x[:, 0], dim=-1)",
        "cosine_similarity(x, x[:, 0], over=c)",
    ),
    "matmul": "torch.matmul(stack, stack[:, 0])",
    "adaptive_max_pool1d": "torch.adaptive_max_pool1d(x, 2)",
    "nonzero": "torch.nonzero(v)",
    "one_hot": "F.one_hot(labels)",
    "bincount": "torch.bincount(labels)",
    "randint_like": "torch.randint_like(x, 0, 5)",
    "range": "torch.range(0, 3)",
    "unfold": ("image.unfold(1, 2, 1)", "unfold(image, 1, 2, 1)"),
    "norm": ("torch.linalg.norm(m, 2, dim=(0, 1))", "norm(m, 2, over=(a, b))"),
    "cross": "torch.cross(points, points * points)",
    "svd": "torch.svd(m)",
    "vander": "torch.vander(v)",
    "lstsq": "torch.linalg.lstsq(m, m)",
    **{name: f"torch.{name}(row)" for name in ("cov", "corrcoef")},
    **{name: f"torch.fft.{name}(x, (a, b))" for name in ("fftn", "ifftn")},
    "kl_div": ("F.kl_div(logs, probs)", "kl_div(logs, probs, over=c)"),
    "ctc_loss": (
        f"torch.ctc_loss({_CTC.format('torch.', '.long()')})",
        f"ctc_loss({_CTC.format('', ' to i64 as Index[c]')})",
    ),
    "dropout": "F.dropout(x)",
    "dropout1d": "F.dropout1d(x)",
    "dropout2d": "F.dropout2d(image)",
    "dropout3d": "F.dropout3d(image[None])",
    "alpha_dropout": "F.alpha_dropout(x)",
}


@pytest.mark.parametrize("name", sorted(LISTED | WITNESSES.keys()))
def test_each_name_that_the_manual_lists_does_differ(name):
    assert name in LISTED
    theirs = WITNESSES[name]
    theirs, ours = (theirs, re.sub(r"^[\w.]*\.", "", theirs)) if isinstance(theirs, str) else theirs
    generator, values = torch.Generator().manual_seed(0), {}
    for operand, type_ in OPERANDS.items():
        axes = type_[1 : type_.index("]")].split()
        values[operand] = torch.rand([1 if a == "1" else 3 for a in axes], generator=generator)
    values |= {"labels": torch.tensor([0, 2, 2]), "a": 3, "b": 3}
    values |= {"logs": values["logs"].log_softmax(2), "probs": values["probs"].softmax(2)}
    parameters = ", ".join(f"{operand}: {type_}" for operand, type_ in OPERANDS.items())
    source = f"model M():\n    fn f({parameters}):\n        print({ours})\n"
    found = printed(source, values, is_training=not name.startswith("dropout"))
    assert found and not isinstance(found[0], str)
    assert difference(found, in_pytorch(f"print({theirs})", values))
