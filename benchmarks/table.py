"""The results, as Markdown."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks.bench import Row

HEADING = (
    "| what | against | ours | theirs | ratio | held-out ratio | target | met |\n"
    "| --- | --- | ---: | ---: | ---: | ---: | ---: | --- |"
)


def machine(uses_cpu_time: bool) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"Python {platform.python_version()}, torch {version('torch')}. "
        f"{'CPU' if uses_cpu_time else 'Elapsed'} time; "
        f"the load average was {os.getloadavg()[0]:.1f} at the start."
    )


def line(row: Row, held_out: Row | None = None) -> str:
    cells = [row.what, row.against, _figure(row.ours, row.unit), _figure(row.theirs, row.unit)]
    cells += [_ratio(row.ratio), _ratio(held_out.ratio) if held_out else ""]
    if row.limit is None:
        cells += ["", ""]
    else:
        worst = max(row.ratio, (held_out or row).ratio)
        cells += [f"≤ {row.limit:g}", "yes" if worst <= row.limit else "**no**"]
    return f"| {' | '.join(cells)} |"


def _ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:#.2g}"


def _figure(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:.0f} {unit}" if unit else ""
    if value >= 1:
        return f"{value:.2f} s"
    return f"{value * 1e3:.3g} ms" if value >= 1e-4 else f"{value * 1e6:.3g} µs"
