"""Runs a `Chain` in a frame of its own, whose lines are those of its stages."""

import ast
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import torch

from shapescript.debugging.build import located, mark
from shapescript.runtime.boundary import is_outside
from shapescript.runtime.ops import Chain, checked

# Its file, its name, and each stage's line with whether the debugger may stop there.
Label = tuple[str, str, tuple[tuple[int, bool], ...]]
INPUT = "input"
# A local that only such a frame has.
RUN_STAGE = "__run_stage__"
_LABEL = "_shapescript_label"
_plain_forward = Chain.forward
# Of each file that has built a chain.
_globals: dict[str, dict[str, Any]] = {}


def labelled(label: Label, chain: Chain, module: dict[str, Any]) -> Chain:
    """The label is plain data, so a copy of the chain has it too, and pickle can save it."""
    setattr(chain, _LABEL, label)
    _globals[label[0]] = module
    Chain.forward = _forward  # type: ignore[method-assign]
    return chain


@wraps(_plain_forward)
def _forward(self: Chain, x: Any) -> Any:
    label = getattr(self, _LABEL, None)
    if torch.compiler.is_compiling() or label is None or len(label[2]) != len(self):
        return _plain_forward(self, x)
    if is_outside(sys._getframe(1), is_dispatched=True):
        return _function(label)(x, lambda at, x: checked(self[at], x))
    return _function(label)(x, lambda at, x: self[at](x))


@cache
def _function(label: Label) -> Callable[..., Any]:
    path, name, stages = label

    def parsed(text: str, line: int) -> ast.stmt:
        return located(ast.parse(text).body[0], line)

    first_line, first_stops = stages[0]
    function = parsed(f"def chain({INPUT}, {RUN_STAGE}): pass", first_line - first_stops)
    assert isinstance(function, ast.FunctionDef)
    function.body = []
    for at, (line, stops) in enumerate(stages):
        function.body += [mark(line)] * stops
        function.body.append(parsed(f"{INPUT} = {RUN_STAGE}({at}, {INPUT})", line))
    function.body.append(parsed(f"return {INPUT}", stages[-1][0]))
    namespace: dict[str, Any] = {}
    exec(compile(ast.Module([function], []), path, "exec"), _globals.get(path, {}), namespace)
    made: Callable[..., Any] = namespace["chain"]
    made.__code__ = made.__code__.replace(co_name=name, co_qualname=name)
    return made
