"""Tries the program of one seed, and shrinks one that fails."""

from collections import Counter

from tests.promise.drafts import CheckerCrash
from tests.promise.generator import generate
from tests.promise.trial import trial


def try_seed(seed, counts, called, modes):
    """Gives the failure, if any. `called` gains the names that a finished run has called."""
    counts["programs"] += 1
    try:
        program = generate(seed)
    except CheckerCrash as crash:
        return crash.failure
    runs = Counter()
    failure = trial(program.text, seed, modes, runs)
    counts.update(program.counts + runs)
    if runs["runs finished"]:
        counts["programs with a finished run"] += 1
        called.update(program.built_ins)
    return failure


def shrunk(failure, seed, modes):
    """Deletes lines and blocks for as long as the program fails in the same way."""
    before = None
    while before != failure.source:
        before = failure.source
        for at in reversed(range(before.count("\n"))):
            for source in _without(failure.source.splitlines(keepends=True), at):
                smaller = trial(source, seed, modes, runs=16)
                if smaller and smaller.cause == failure.cause:
                    failure = smaller
                    break
    return failure


def _without(lines, at):
    """The text without line `at` and what stands under it, and with only that, moved out."""
    if at >= len(lines):
        return

    def indent(line):
        return len(line) - len(line.lstrip(" ")) + line.lstrip().startswith(")")

    end = at + 1
    while end < len(lines) and indent(lines[end]) > indent(lines[at]):
        end += 1
    yield "".join(lines[:at] + lines[end:])
    if end > at + 1:
        yield "".join(lines[:at] + [line[4:] for line in lines[at + 1 : end]] + lines[end:])
