"""What checking four arguments adds to a call from Python."""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from timeit import Timer
from typing import Any

import torch

from benchmarks.bench import Bench, MeasurementError, Row, in_turn
from benchmarks.tools import PEER_PACKAGES
from shapescript import install
from shapescript.hook import import_file

_CALLS = 2000
_PROGRAM = """\
dim D = 64
dim C = 10

fn floats(x: [b D], w: [D C], bias: [C], y: [b C]) -> [b D]:
    return x

fn labelled(x: [b D], w: [D C], bias: [C], y: [b] Index[C]) -> [b D]:
    return x
"""

Function = Callable[..., object]


def _unchecked(x: object, w: object, bias: object, y: object) -> object:
    return x


def _with_jaxtyping(last: str) -> Function:
    """Only the arguments are annotated, since ShapeScript has no need to check the result."""
    sys.path.append(str(PEER_PACKAGES))
    from beartype import beartype  # type: ignore[import-not-found]
    from jaxtyping import Float, Int64, jaxtyped  # type: ignore[import-not-found]

    def function(x: object, w: object, bias: object, y: object) -> object:
        return x

    shapes = {"x": "b 64", "w": "64 10", "bias": "10", "y": "b 10"}
    function.__annotations__ = {name: Float[torch.Tensor, axes] for name, axes in shapes.items()}
    if last == "labelled":
        function.__annotations__["y"] = Int64[torch.Tensor, "b"]
    checked: Function = jaxtyped(typechecker=beartype)(function)
    return checked


def checks(bench: Bench) -> Iterator[Row]:
    install()
    ours = import_file(str(bench.project("boundary_benchmark.ss", _PROGRAM)))
    clock = time.process_time if bench.uses_cpu_time else time.perf_counter
    first = torch.rand(32, 64), torch.rand(64, 10), torch.rand(10)
    cases = {
        "floats": ("boundary check of four arguments", torch.rand(32, 10), 1 / 20),
        "labelled": ("the same, with an `Index` range check", torch.randint(10, (32,)), 1 / 8),
    }
    for name, (what, last, limit) in cases.items():
        functions = {"ours": getattr(ours, name), "theirs": _with_jaxtyping(name)}
        for function in functions.values():
            _require_refusal(function, *first, last[1:])
        trials = {
            key: partial(Timer(partial(function, *first, last), timer=clock).timeit, _CALLS)
            for key, function in {**functions, "unchecked": _unchecked}.items()
        }
        seconds = in_turn(trials, rounds=15)
        added = [(seconds[key] - seconds["unchecked"]) / _CALLS for key in functions]
        yield Row(what, "jaxtyping with beartype", added[0], added[1], limit)


def _require_refusal(function: Function, *arguments: Any) -> None:
    try:
        function(*arguments)
    except Exception:
        return
    raise MeasurementError(f"{function.__module__} let two batch sizes through")
