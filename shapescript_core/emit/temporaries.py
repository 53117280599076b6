"""Names the values that need a variable of their own, though the program gives them none."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from shapescript_core.db.program import Item
from shapescript_core.db.symbols import Symbol
from shapescript_core.emit.scope import Module, Scope
from shapescript_core.ir import nodes as ir

_RESULTS = {
    "+": "total",
    "-": "difference",
    "*": "product",
    "@": "product",
    "/": "quotient",
    "//": "quotient",
    "%": "remainder",
    "**": "power",
    "index": "part",
    "cast": "converted",
}
_ANY = "out"


class Temporaries(Scope):
    """A temporary lives until its statement ends. Then its name serves again, which frees it.

    The first one of an assignment is the variable itself, if nothing still needs the old value.
    """

    def __init__(self, module: Module, item: Item, parameters: Iterable[Symbol]) -> None:
        super().__init__(module, item, parameters)
        self.live: frozenset[str] = frozenset()
        self._temporaries: set[str] = set()
        self._goal: Symbol | str = ""
        self._value: ir.Node = ir.NOTHING

    @contextmanager
    def computing(self, goal: Symbol | str = "", value: ir.Node = ir.NOTHING) -> Iterator[None]:
        """For one statement. `goal` is the variable that gets `value`, or else a name for it."""
        outer = self.live, self._goal, self._value
        self._goal, self._value = goal, value
        try:
            yield
        finally:
            self.live, self._goal, self._value = outer

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """For a part of a statement that runs often, and so may read the old value again."""
        outer, self._goal = self._goal, ""
        try:
            yield
        finally:
            self._goal = outer
            # Its own statements have ended, but a line may yet be put ahead of them.
            self.live |= self._temporaries

    def on_the_way(self, code: ir.Node, stem: str = "") -> str:
        """A temporary for the value of `code`, from which that of the statement is made."""
        goal = self._goal
        if not isinstance(goal, Symbol):
            return self.temporary(goal, stem or result_of(code))
        name = self.local(goal).text
        if name in self.live or _reads(self._value, goal) != _reads(code, goal):
            return self.temporary(stem or result_of(code))
        self.live |= {name}
        return name

    def temporary(self, *stems: str) -> str:
        """By the first of `stems` that is free."""
        variables = {symbol.name for symbol in self.assignments}
        last = stems[-1]
        for stem in filter(None, (*stems, f"{last}_value", f"other_{last}", _ANY)):
            if stem in self._temporaries - self.live:
                name = stem
                break
            if not any(stem in some for some in (self.taken, self.names.own, variables)):
                name = self.fresh(stem)
                break
        else:
            name = self.fresh(last)
        self._temporaries.add(name)
        self.live |= {name}
        return name


def _reads(code: ir.Node, variable: Symbol) -> int:
    return sum(isinstance(one, ir.Local) and one.symbol is variable for one in ir.walk(code))


def result_of(code: ir.Node) -> str:
    """A name for its value, from its operation."""
    code = ir.core_of(code)
    if isinstance(code, ir.Op):
        if code.declaration.name in _RESULTS:
            return _RESULTS[code.declaration.name]
        word = _name(code.arguments.get("self")) or code.declaration.name
    else:
        word = _name(code.callee) if isinstance(code, ir.Call) else ""
    return f"{word.strip('_').lower()}_{_ANY}" if word.isidentifier() else _ANY


def _name(code: ir.Node | None) -> str:
    return code.symbol.name if isinstance(code, ir.Local | ir.Member | ir.Global) else ""
