"""A program that checks runs as its types say. `python -m tests.promise` tries many more."""

from collections import Counter
from textwrap import dedent

import pytest

from shapescript_core.types import model as ty
from shapescript_core.types.axes import literal
from shapescript_core.types.kinds import Kind
from tests.promise import trial as trials
from tests.promise.campaign import shrunk, try_seed
from tests.promise.probes import read_types
from tests.promise.trial import ON_CPU, trial

BATCH = 50


@pytest.mark.parametrize("first", range(0, 4 * BATCH, BATCH))
def test_generated_programs_keep_the_promise(first):
    counts = Counter()
    for seed in range(first, first + BATCH):
        if failure := try_seed(seed, counts, Counter(), ON_CPU):
            pytest.fail(f"seed {seed}: {shrunk(failure, seed, ON_CPU)}", pytrace=False)
    assert counts["programs with a finished run"] > 0.8 * BATCH
    assert 0.5 < counts["texts accepted"] / counts["texts judged"] < 0.95


@pytest.mark.parametrize(
    ("lie", "cause"),
    [
        (lambda b, t: ty.Tensor((t, b)), "wrong shape"),
        (lambda b, t: ty.Tensor((b, literal(1))), "wrong shape"),
        (lambda b, t: ty.Tensor((b, t), "f32"), "wrong dtype"),
        (lambda b, t: ty.Tensor((b, t), kind=Kind("Prob", over=0)), "wrong kind"),
        (lambda b, t: ty.Tensor((b, t), kind=Kind("LogProb", over=1)), "wrong kind"),
        (lambda b, t: ty.List(ty.Tensor((t,)), b), "wrong Python type"),
    ],
)
def test_a_wrong_inference_is_caught_and_shrunk(monkeypatch, lie, cause):
    def misread(file, probes):
        read_types(file, probes)
        for probe in probes:
            probe.type = lie(*probe.type.shape) if probe.name == "p" else probe.type

    source = """\
        fn f(x: [b t]):
            y = x + 1
            if b > 0:
                p = softmax(x, over=t)
    """
    assert trial(dedent(source)) is None
    monkeypatch.setattr(trials, "read_types", misread)
    failure = shrunk(trial(dedent(source)), 0, ON_CPU)
    assert (failure.cause, failure.source) == (
        cause,
        "fn f(x: [b t]):\n    p = softmax(x, over=t)\n",
    )
