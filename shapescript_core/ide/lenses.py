"""What stands above a model or `main`: its parameter count, or an offer to run it."""

from typing import NamedTuple

from shapescript_core.check.cells import Cell
from shapescript_core.check.imports import declared, resolve
from shapescript_core.check.program import File, Item
from shapescript_core.ide.describing import as_routine, counted
from shapescript_core.ide.symbols import entry_of
from shapescript_core.summary import parameter_count
from shapescript_core.types import model as ty
from shapescript_core.types.printing import size_name


class Lens(NamedTuple):
    """`start` and `end` are of the name. `call` builds the model, and is empty for `main`."""

    start: int
    end: int
    title: str
    call: str


class Instance(NamedTuple):
    """A call that builds a model. Without a count of `parameters`, it may lack sizes."""

    call: str
    parameters: int | None


def code_lenses(file: File) -> list[Lens]:
    lenses = []
    for item in file.items:
        is_main = item.name == "main" and item.keyword == "fn" and item.parent is None
        entry = entry_of(item) if is_main or item.keyword == "model" else None
        if entry and is_main:
            lenses.append(Lens(entry.name_start, entry.name_end, "Run", ""))
        elif entry and (instance := instance_of(item)):
            lenses.append(Lens(entry.name_start, entry.name_end, _title(instance), instance.call))
    return lenses


def _title(instance: Instance) -> str:
    if instance.parameters is None:
        return "Summary"
    sizes = "" if instance.call.endswith("()") else f" as {instance.call}"
    return counted(instance.parameters) + sizes


def instance_of(model: Item) -> Instance | None:
    """With its defaults, and for each other size the file's `dim` of that name."""
    program = model.file.program
    if as_routine(declared(model).type) is None:
        return None
    # In a cell, since the count depends on the members and on the models that they build.
    cell: Cell[Instance] = program.header(model).memo.setdefault(instance_of, Cell())
    return program.tracker.demand(cell, lambda: _instance(model))


def _instance(model: Item) -> Instance:
    routine = as_routine(declared(model).type)
    assert routine is not None
    constructor, arguments = routine.overloads[0], []
    bindings: ty.Bindings = {}
    for parameter in constructor.parameters:
        source = parameter.default or resolve(model.file, parameter.name)
        if parameter.default is None:
            arguments.append(parameter.name)
        given = source.type if source else None
        size = getattr(given, "axis", None) or getattr(given, "sizes", None)
        if size and (name := size_name(parameter.type)):
            bindings[name] = size
    count = parameter_count(ty.Model(constructor, bindings))
    return Instance(f"{model.name}({', '.join(arguments)})", count)
