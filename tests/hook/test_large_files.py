"""A large file is compiled in parts, by several processes, to the same effect."""

import os
import sys
from importlib import import_module
from types import CodeType

import pytest
import torch

import shapescript
from shapescript import CompileError, ShapeError, compiler
from shapescript.relocating import relocated
from tests.support.commands import write

COUNT = 12
FUNCTIONS = "".join(
    f"fn f{n}(x: [D]) -> [D]:\n    return f{n + 1}(x) + ones(D)\n" for n in range(COUNT)
)
PROGRAM = f"{FUNCTIONS}fn f{COUNT}(x: [D]) -> [D]:\n    return x\ndim D = 2\n"


@pytest.fixture(params=[0, 2], ids=["alone", "with workers"])
def load(request, folder, monkeypatch):
    monkeypatch.setattr(compiler, "_TEXT_PER_PART", 1)
    monkeypatch.setattr(compiler, "_PYTHON_AT_ONCE", 1)
    monkeypatch.setattr(compiler, "_worker_count", lambda *_: request.param)
    sys.path.insert(0, str(folder))
    shapescript.install()

    def load(text):
        write("large.ss", text)
        return import_module("large")

    return load


def test_the_parts_are_one_module(load):
    large = load(PROGRAM)
    assert large.f0(torch.zeros(2).double()).tolist() == [COUNT, COUNT]
    with pytest.raises(ShapeError, match="`f7`") as caught:
        large.f7(torch.zeros(3))
    assert caught.traceback[-1].lineno + 1 == 2 * 7 + 1


def test_an_error_in_any_part_stops_the_import(load):
    with pytest.raises(CompileError, match=r"large\.ss:12:"):
        load(PROGRAM.replace("f6(x) +", "f6(x, x) +"))


def test_parts_may_want_one_name_for_different_things(load):
    for name, factor in ("two", 2), ("three", 3):
        write(f"{name}.ss", f"fn scale(n: int) -> int:\n    return {factor} * n\n")
    callers = (f"fn by_{m}() -> int:\n    return {m}.scale(1)\n" for m in ("two", "three"))
    large = load("import two\nimport three\n" + "".join(callers))
    assert (large.by_two(), large.by_three()) == (2, 3)


def test_what_a_worker_leaves_undone_is_done_here(load, monkeypatch):
    monkeypatch.setattr(compiler, "write_entry", lambda *_: os._exit(1))
    assert load(PROGRAM).f0(torch.zeros(2)).tolist() == [COUNT, COUNT]


def lines_of(code):
    own = [line for start, end, line in code.co_lines() for _ in range(start, end)]
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return [code.co_firstlineno, *own, *(line for one in inner for line in lines_of(one))]


def test_every_instruction_is_given_its_new_line():
    with open(os.__file__, encoding="utf-8") as file:
        text = file.read()
    code = compile(text, "os.py", "exec")
    # Steps of every size, in both directions.
    origins = [line**3 % 100_003 + 1 for line in range(1, text.count("\n") + 2)]
    expected = [line and origins[line - 1] for line in lines_of(code)]
    assert lines_of(relocated(code, origins)) == expected
