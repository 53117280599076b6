"""What every group of rows is given, and what it gives back."""

import statistics
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.programs import Program, program
from benchmarks.tools import PYREFLY_SETTINGS

Key = TypeVar("Key")


class MeasurementError(Exception):
    """A tool did not do the work that was to be timed."""


@dataclass(frozen=True)
class Row:
    """`limit` is the largest ratio that meets the target. With no `unit`, only the ratio counts."""

    what: str
    against: str
    ours: float
    theirs: float
    limit: float | None = None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


@dataclass(frozen=True)
class Bench:
    templates: str
    scratch: Path
    uses_cpu_time: bool

    def program(self, lines: int, seed: int = 0) -> Program:
        return program(self.templates, lines, seed)

    def project(self, name: str, text: str) -> Path:
        """Writes a file in a folder of its own, so that no tool finds anything else to do."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "pyrefly.toml").write_text(PYREFLY_SETTINGS)
        (folder / name).write_text(text)
        return folder / name


def in_turn(trials: Mapping[Key, Callable[[], float]], rounds: int) -> dict[Key, float]:
    """Each trial's median. They take turns, to meet the same noise, after one round to warm up."""
    results: dict[Key, list[float]] = {key: [] for key in trials}
    for round_ in range(rounds + 1):
        for key in list(trials)[:: -1 if round_ % 2 else 1]:
            results[key].append(trials[key]())
    return {key: statistics.median(figures[1:]) for key, figures in results.items()}
