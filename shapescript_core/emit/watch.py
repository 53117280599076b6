"""Writes one expression as a module, for a debugger to run on the locals of a stopped function."""

from collections.abc import Sequence
from typing import NamedTuple

from shapescript_core.db.symbols import Symbol
from shapescript_core.emit import python as py
from shapescript_core.emit.measuring import measure
from shapescript_core.emit.names import ModuleNames, Options
from shapescript_core.emit.page import Line, indented, rendered
from shapescript_core.emit.scope import Module
from shapescript_core.emit.statements import Writer
from shapescript_core.ir import nodes as ir
from shapescript_core.passes.implicit import DEFAULTS, IMPLICIT
from shapescript_core.types import model as ty
from shapescript_core.types.substitute import mentioned

WATCH = "__shapescript_watch__"
_LOCALS = "__locals__"


class Operand(NamedTuple):
    """A variable, and the Python local that holds it."""

    symbol: Symbol
    type: ty.Type
    local: str


class UnknownSizeError(Exception):
    """The expression needs a size that no operand shows."""


def emit_watch(
    function: Symbol, code: ir.Node, operands: Sequence[Operand], sizes: Sequence[str], model: str
) -> str:
    """A module whose function `WATCH` takes the locals, as a dictionary, and gives the value.

    It runs in a copy of the globals of the function's module. `model` is the local that holds the
    instance. `sizes` has the local for each generic size, or "" where there is none.
    """
    item, overload_set = function.item, function.type
    assert item is not None and isinstance(overload_set, ty.OverloadSet)
    module = Module(ModuleNames(item.file, Options(linked=True), item.file.items))
    writer = Writer(module, item, ())
    writer.hidden = list(IMPLICIT)
    for name in IMPLICIT:
        writer.write(f"_{name} = {_LOCALS}.get('_{name}', {DEFAULTS[name]})")
    if writer.model:
        writer.write(f"{writer.self_name} = {_LOCALS}.get({model!r})")
    for operand in operands:
        writer.write(f"{writer.local(operand.symbol).text} = {_LOCALS}[{operand.local!r}]")
        writer.typed.append((ir.Local(operand.symbol), operand.type))
    for size, local in zip(overload_set.overloads[0].generics, sizes, strict=False):
        if local:
            writer.sizes[size] = writer.fresh(size.name)
            writer.write(f"{writer.sizes[size]} = {_LOCALS}[{local!r}]")
    first, writer.lines = writer.lines, []
    _measure_sizes(writer, code)
    writer.write("return ", writer.expr(code))
    body = indented([*first, *writer.opening, *writer.lines])
    helpers = [line for helper in module.helpers for line in helper]
    lines = [Line(f"def {WATCH}({_LOCALS}):"), *body]
    return rendered([*module.names.import_lines(), *lines, *helpers, *module.constants.values()])[0]


def _measure_sizes(writer: Writer, code: ir.Node) -> None:
    values = [(writer.expr(local), type_) for local, type_ in writer.typed]
    names = [root for _, type_ in values for one in mentioned(type_) for root in writer.roots(one)]
    steps = measure(values, [name for name in names if name not in writer.sizes])
    steps = [step for step in steps if step.sources]
    writer.survey([code], steps)
    known = {*writer.sizes, *(step.name for step in steps)}
    for node in ir.walk(code):
        if isinstance(node, ir.Bind | ir.Checked | ir.Lambda):
            known.update(node.names)
        elif isinstance(node, ir.Loop) and node.iteration:
            known.add(node.iteration)
    if missing := writer.needed - known:
        raise UnknownSizeError(_unshown(min(name.name for name in missing)))
    for step in steps:
        # An empty list or an absent value shows no size, and a guess would mislead.
        if step.when and step.name in writer.needed:
            is_absent = py.negated(writer.expr(step.when))
            writer.fail(is_absent, ir.Const(_unshown(step.name.name)))
        writer.bind([step])


def _unshown(size: str) -> str:
    return f"no variable here shows the size `{size}`"
