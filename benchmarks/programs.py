"""Seeded programs, each written in the notations of ShapeScript, Pyrefly and torchshapeflow.

A template holds the same definitions in ShapeScript and, after `---`, in Python with Pyrefly's
annotations. Each `$name` in it is drawn anew for every use, and `«right|wrong»` marks one shape
mistake. Nobody profiles or tunes on the `held-out` templates.

`python -m benchmarks.programs FOLDER` writes the `tuning` programs there.
"""

import argparse
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template

TUNING, HELD_OUT = SETS = ("tuning", "held-out")
SIZES = (20, 500, 5000)

# No two slots share a size, so that a mistake is one to a tool that compares only numbers.
_DIMS = {
    "D": {"Width": 64, "Features": 128, "Embed": 256, "Channels": 32},
    "E": {"Hidden": 96, "Inner": 192, "Expanded": 384, "Filters": 48},
    "C": {"Classes": 10, "Actions": 6, "Labels": 100, "Rank": 12},
    "V": {"Vocab": 32000, "Symbols": 5000},
}
_SIZE_OF = {name: size for dims in _DIMS.values() for name, size in dims.items()}
_CHOICES = {
    **{slot: list(dims) for slot, dims in _DIMS.items()},
    "x": ["x", "inputs", "source", "signal", "batch", "data", "given", "feats"],
    "y": ["y", "mid", "inner", "current", "acts", "stem", "early", "lower"],
    "z": ["z", "outputs", "mixed", "result", "late", "upper", "top", "final"],
    "act": ["relu", "gelu", "silu", "elu", "leaky_relu"],
    "rate": ["0.01", "0.02", "0.05", "0.1", "0.125", "0.2", "0.25", "0.5"],
    "heads": ["2", "4", "8"],
}
_IMPORTS = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"
_MISTAKE = re.compile(r"«(.*?)\|(.*?)»")


@dataclass(frozen=True)
class Edit:
    """Puts `new` in place of the `old` that starts at `offset`."""

    offset: int
    old: str
    new: str

    def applied(self, text: str) -> str:
        return text[: self.offset] + self.new + text[self.offset + len(self.old) :]

    def undone(self) -> "Edit":
        return Edit(self.offset, self.new, self.old)


@dataclass(frozen=True)
class Source:
    """A correct text, and edits that each put one shape mistake in it."""

    text: str
    mistakes: list[Edit]

    @staticmethod
    def from_marked(marked: str) -> "Source":
        text, *rest = _MISTAKE.split(marked)
        mistakes = []
        for right, wrong, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            mistakes.append(Edit(len(text), right, wrong))
            text += right + after
        return Source(text, mistakes)


@dataclass(frozen=True)
class Program:
    shapescript: Source
    pyrefly: Source
    torchshapeflow: Source


def program(templates: str, lines: int, seed: int = 0) -> Program:
    """Of about `lines` lines in ShapeScript, with every template used about equally often."""
    ours, theirs = "", ""
    room = lines - 1
    misses = 0
    for our_part, their_part in _instances(templates, seed):
        needed = our_part.count("\n") + 1
        declarations = _declarations(our_part + (ours if room < 100 else "")).count("\n")
        if needed + declarations <= room:
            ours += "\n" + our_part
            theirs += "\n" + their_part
            room -= needed
        elif (misses := misses + 1) > len(_templates(templates)):
            break
    return Program(
        Source.from_marked(_declarations(ours) + ours),
        Source.from_marked(_for_pyrefly(theirs)),
        Source.from_marked(_for_torchshapeflow(theirs)),
    )


def one_model(templates: str, lines: int) -> Source:
    """A ShapeScript model of about `lines` lines, whose methods are the templates' functions."""
    body = ""
    for part, _ in _instances(templates, seed=0):
        if body.count("\n") >= lines:
            break
        if not re.search(r"^model ", part, re.MULTILINE):
            body += "\n" + re.sub(r"(?m)^(?=.)", "    ", part)
    return Source.from_marked(f"{_declarations(body)}\nmodel Everything():{body}")


@cache
def _templates(name: str) -> list[list[Template]]:
    paths = sorted(Path(__file__).with_name("templates").joinpath(name).glob("*.txt"))
    return [[Template(half) for half in p.read_text("utf-8").split("---\n")] for p in paths]


def _instances(templates: str, seed: int) -> Iterator[tuple[str, str]]:
    rng = random.Random(seed)
    pool = _templates(templates)
    number = 0
    while True:
        for ours, theirs in rng.sample(pool, len(pool)):
            number += 1
            drawn = {slot: rng.choice(options) for slot, options in _CHOICES.items()}
            sizes = {slot: _SIZE_OF[drawn[slot]] for slot in _DIMS}
            yield ours.substitute(drawn, n=number), theirs.substitute(drawn | sizes, n=number)


def _declarations(text: str) -> str:
    used = set(re.findall(r"\w+", text))
    return "".join(f"dim {name} = {size}\n" for name, size in _SIZE_OF.items() if name in used)


def _for_pyrefly(code: str) -> str:
    return f"{_IMPORTS}from shape_extensions import Int, IntVar\nfrom torch import Tensor\n{code}"


def _for_torchshapeflow(code: str) -> str:
    """It has no type parameters: an axis is a string, and matches the argument of that name."""

    def annotated(tensor: re.Match[str]) -> str:
        axes = re.sub(r"[A-Za-z]\w*", lambda name: f'"{name[0].lower()}"', tensor[1])
        return f"Annotated[torch.Tensor, Shape({axes})]"

    code = re.sub(r"\[\w+: IntVar[^]]*\]", "", code)
    code = re.sub(r"\bInt\[\w+\]", "int", code)
    code = re.sub(r"Tensor\[\[(.*?)\]\]", annotated, code)
    return f"from typing import Annotated\n{_IMPORTS}from torchshapeflow import Shape\n{code}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes the ShapeScript programs to tune on.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for lines in SIZES:
        (folder / f"lines_{lines}.ss").write_text(program(TUNING, lines).shapescript.text)


if __name__ == "__main__":
    main()
