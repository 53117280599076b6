"""Fuzzes the core for as long as you like, and keeps one input for each distinct fault.

    python -m tests.robustness.fuzz tokens FINDS --minutes 10 [--also FOLDER]
    python -m tests.robustness.fuzz atheris FINDS --minutes 10     # after `pip install atheris`

A find is a `.ss` file and a `.txt` file with the cursor's offset and the traceback.
"""

import argparse
import signal
import sys
import time
import traceback
import zlib
from pathlib import Path
from random import Random

from tests.robustness.mutating import SAMPLES, mutated, programs

# Of processor time, so that a busy machine makes no false finds.
HANG_SECONDS = 10


class Hang(BaseException):
    pass


def _interrupt(*_):
    raise Hang


class Fuzzer:
    def __init__(self, finds):
        # Imported late, so that atheris can instrument them.
        from shapescript.files import DiskLoader
        from shapescript_core.workspace import Workspace
        from tests.robustness.exercising import exercise

        self.new_workspace = lambda: Workspace(DiskLoader())
        self.exercise = exercise
        self.names = self.new_workspace().builtin_names()
        self.finds = finds
        signal.signal(signal.SIGPROF, _interrupt)

    def attempt(self, workspace, path, text, offset):
        """Whether the text was free of errors, or None after a fault."""
        signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
        try:
            file = workspace.set_text(path, text)
            return self.exercise(workspace, file, min(offset, len(file.text)))
        except (Exception, Hang) as fault:
            self._keep(fault, text, offset)
            return None
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)

    def _keep(self, fault, text, offset):
        frame = traceback.extract_tb(fault.__traceback__)[-1 - isinstance(fault, Hang)]
        name = f"{type(fault).__name__}-{Path(frame.filename).stem}-{frame.name.strip('<>')}"
        if isinstance(fault, SyntaxError | AssertionError) and fault.args:
            name += f"-{zlib.crc32(str(fault.args[0]).encode()):x}"
        kept = self.finds / f"{name}.ss"
        if not kept.exists() or len(text.encode()) < kept.stat().st_size:
            kept.write_bytes(text.encode())
            story = "".join(traceback.format_exception(fault, limit=-12))
            kept.with_suffix(".txt").write_text(f"offset {offset}\n{story}", "utf-8")


def by_tokens(finds, samples, seconds):
    """Edits each sample in one workspace, as an editor would, and builds on edits that check."""
    fuzzer, random = Fuzzer(finds), Random()
    runs = correct = 0
    stop = time.monotonic() + seconds
    while time.monotonic() < stop:
        path, text = random.choice(samples)
        workspace = fuzzer.new_workspace()
        for _ in range(30):
            changed, offset = mutated(text, random, fuzzer.names)
            outcome = fuzzer.attempt(workspace, path, changed, offset + random.randrange(3))
            runs, correct = runs + 1, correct + bool(outcome)
            if outcome is None:
                break
            if outcome or random.random() < 0.05:
                text = changed
    print(f"{runs} runs, {correct} without errors, {time.process_time():.0f} s of processor time")


def by_coverage(finds, samples, seconds):
    import atheris

    with atheris.instrument_imports(include=["shapescript_core"]):
        fuzzer = Fuzzer(finds)
    corpus = finds / "corpus"
    corpus.mkdir(exist_ok=True)
    for _, text in samples:
        if len(data := text.encode()) < 1000:
            (corpus / f"{zlib.crc32(data):x}").write_bytes(data)

    def attempt(data):
        text = data.decode(errors="replace")
        offset = zlib.crc32(data) % (len(text) + 1)
        fuzzer.attempt(fuzzer.new_workspace(), str(corpus / "main.ss"), text, offset)

    def mutate(data, most, seed):
        if seed % 2:
            return atheris.Mutate(data, most)
        return mutated(data.decode(errors="replace"), Random(seed), fuzzer.names)[0].encode()[:most]

    flags = [f"-max_total_time={seconds}", "-max_len=1500", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], attempt, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    modes = {"tokens": by_tokens, "atheris": by_coverage}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("mode", choices=modes)
    parser.add_argument("finds", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--also", type=Path, action="append", default=[], help="more samples")
    options = parser.parse_args()
    options.finds.mkdir(parents=True, exist_ok=True)
    found = programs([*SAMPLES, *(folder.resolve() for folder in options.also)])
    modes[options.mode](options.finds.resolve(), found, round(options.minutes * 60))
