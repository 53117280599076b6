"""Whole processes: `check` beside its peers, and how the other commands grow with their input."""

import re
import resource
import subprocess
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, MeasurementError, Row, in_turn
from benchmarks.programs import SIZES, Program, Source
from benchmarks.tools import PYREFLY, SHAPESCRIPT, TORCHSHAPEFLOW

_OURS = "ShapeScript"
_CHECKERS = {
    _OURS: ("net.ss", (SHAPESCRIPT, "check")),
    "Pyrefly": ("net.py", (PYREFLY, "check")),
    "torchshapeflow": ("net.py", (TORCHSHAPEFLOW, "check")),
}
_LIMITS = {
    (20, "Pyrefly"): 1 / 2,
    (500, "Pyrefly"): 1 / 2,
    (5000, "Pyrefly"): 1,
    (5000, "torchshapeflow"): 1,
}


def run(bench: Bench, command: Sequence[str], path: Path, *more: str) -> float:
    """How long the command takes on the file. It must succeed."""
    clock = _cpu_of_children if bench.uses_cpu_time else time.perf_counter
    start = clock()
    done = _finished([*command, path.name, *more], path.parent)
    seconds = clock() - start
    if done.returncode:
        raise MeasurementError(f"{' '.join(done.args)} failed:\n{done.stdout[:2000]}")
    return seconds


def _finished(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _source(program: Program, tool: str) -> Source:
    source: Source = getattr(program, tool.lower())
    return source


def check(bench: Bench) -> Iterator[Row]:
    trials: dict[tuple[int, str], Callable[[], float]] = {}
    for lines in SIZES:
        for tool, (name, command) in _CHECKERS.items():
            path = bench.project(name, _source(bench.program(lines), tool).text)
            trials[lines, tool] = partial(run, bench, command, path)
    seconds = in_turn(trials, rounds=5)
    for (lines, tool), theirs in seconds.items():
        if tool != _OURS:
            limit = _LIMITS.get((lines, tool))
            yield Row(f"`check`, {lines:,} lines", tool, seconds[lines, _OURS], theirs, limit)
    yield Row("`check`, 5,000 lines", "500 lines", seconds[5000, _OURS], seconds[500, _OURS], 11)


def mistakes(bench: Bench) -> Iterator[Row]:
    """Shows how much checking the times pay for."""
    program = bench.program(500)
    found = {tool: _reported(bench, tool, _source(program, tool)) for tool in _CHECKERS}
    ours = found.pop(_OURS)
    what = f"shape mistakes reported, of {len(program.shapescript.mistakes)} in 500 lines"
    for tool, theirs in found.items():
        yield Row(what, tool, ours, theirs, unit="found")


def _reported(bench: Bench, tool: str, source: Source) -> int:
    """A report that the correct text lacks counts for the nearest mistake at or above it."""
    name, command = _CHECKERS[tool]

    def lines_reported(text: str) -> set[int]:
        output = _finished([*command, name], bench.project(name, text).parent).stdout
        return {int(line) for line in re.findall(rf"{re.escape(name)}:(\d+)", output)}

    wrong = source.text
    for mistake in reversed(source.mistakes):
        wrong = mistake.applied(wrong)
    starts = [source.text.count("\n", 0, mistake.offset) + 1 for mistake in source.mistakes]
    reported = lines_reported(wrong) - lines_reported(source.text)
    return len({bisect_right(starts, line) for line in reported} - {0})


def growth(bench: Bench) -> Iterator[Row]:
    def on_new_file(lines: int, command: str, *more: str) -> float:
        path = bench.project("net.ss", _with_every_model(bench.program(lines).shapescript.text))
        return run(bench, (SHAPESCRIPT, command), path, *more)

    for command, *more in (("compile",), ("fmt",), ("summary", "Every()")):
        trials = {lines: partial(on_new_file, lines, command, *more) for lines in (500, 5000)}
        seconds = in_turn(trials, rounds=3)
        yield Row(f"`{command}`, 5,000 lines", "500 lines", seconds[5000], seconds[500], 11)


def _with_every_model(text: str) -> str:
    """Adds a model that holds the others, so that its summary grows with the file."""
    names = re.findall(r"^model (\w+)\(\):", text, re.MULTILINE)
    layers = "".join(f"    layer {name.lower()} = {name}()\n" for name in names)
    return f"{text}\nmodel Every():\n{layers}"
