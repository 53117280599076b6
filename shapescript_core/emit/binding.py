"""Writes the lines that give sizes their names."""

from collections.abc import Iterable, Sequence

from shapescript_core.db.program import Item
from shapescript_core.db.symbols import Symbol
from shapescript_core.emit import python as py
from shapescript_core.emit.guards import GuardWriter
from shapescript_core.emit.measuring import Step
from shapescript_core.emit.python import Python
from shapescript_core.emit.scope import Module
from shapescript_core.ir import nodes as ir
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, has_group


class SizeWriter(GuardWriter):
    """`measured` has the variables that sizes were just read from, and the `Bind` that did it."""

    def __init__(self, module: Module, item: Item, parameters: Iterable[Symbol]) -> None:
        super().__init__(module, item, parameters)
        self.measured: dict[Symbol, ir.Bind] = {}

    def bind(self, steps: Iterable[Step], may_be_unused: bool = False) -> None:
        for step in steps:
            if step.name not in self.needed:
                continue
            expr, owner = self.expr(step.code), getattr(step.name, "owner", None)
            source = step.code.symbol if isinstance(step.code, ir.Local) else None
            if isinstance(owner, Symbol) and owner.model:
                name = self.member(owner).text
            elif source and self.assignments.get(source, 0) <= 1 and self.is_lasting(expr):
                self.sizes[step.name] = expr.text
                continue
            else:
                name = self.sizes.get(step.name) or self.fresh(step.name.name)
            self.sizes[step.name] = name
            self.write(f"{name} = ", expr)
            self.lines[-1].defines = name if may_be_unused and name.isidentifier() else ""

    def is_lasting(self, expr: Python) -> bool:
        """Whether it is a variable, and no temporary."""
        return expr.text.isidentifier() and expr.text != "_" and expr.text not in self.live

    def bind_parameters(self, steps: Sequence[Step]) -> None:
        """Several axes of one tensor are named in one line."""
        for local, type_ in self.typed if len(self.needed) > 1 and self.may_discard else ():
            if not isinstance(type_, ty.Tensor) or has_group(type_.shape):
                continue
            axes = [entry.size.var for entry in type_.shape if isinstance(entry, Axis)]
            own = [
                step.name
                for step in steps
                if step.name in self.needed and step.name in axes and step.sources == [type_]
            ]
            if len(own) > 1:
                self.sizes |= {name: self.fresh(name.name) for name in own}
                self.unpack([self.sizes[var] if var and var in own else "_" for var in axes], local)
                steps = [step for step in steps if step.name not in own]
        self.bind(steps, may_be_unused=True)

    @property
    def may_discard(self) -> bool:
        """Whether `_` is free to take what nothing reads."""
        return "_" not in self.parameters and "_" not in self.names.own

    def unpack(self, targets: Sequence[str], tensor: ir.Node) -> None:
        names = py.sequence([*map(py.name, targets)]).bare
        self.write(f"{names} = ", py.attribute(self.expr(tensor), "shape"))
        self.lines[-1].unpacks = self.may_discard
