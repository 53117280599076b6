"""What functions take from their callers unseen: the precision, the device and the mode."""

from collections.abc import Iterable

from shapescript_core.check.analysis import MEMBER_KINDS
from shapescript_core.check.imports import signature_of
from shapescript_core.check.program import Item
from shapescript_core.ir import nodes as ir
from shapescript_core.types import model as ty

AMBIENT = ("dtype", "device", "training")
DEFAULTS = {"dtype": None, "device": None, "training": True}
_MINIMIZES = "minimizes"


def shows(type_: ty.Type, name: str) -> bool:
    """Whether a value of this type always has the call's dtype or device."""
    return isinstance(type_, ty.Tensor) and (
        name == "device" or (name == "dtype" and type_.dtype == "float")
    )


def may_show(type_: ty.Type, name: str) -> bool:
    lazy = any(isinstance(part, ty.Stream) for part in ty.parts(type_))
    return (
        name != "training"
        and not lazy
        and any(shows(part, name) or ty.is_callable(part) for part in ty.parts(type_))
    )


def has_models(type_: ty.Type) -> bool:
    return any(map(ty.is_callable, ty.parts(type_)))


def has_weights(model: Item | None) -> bool:
    members = model.members.all().values() if model and model.members else ()
    return any(member.keyword in MEMBER_KINDS for member in members)


class Ambience:
    """Follows calls through every file."""

    def __init__(self) -> None:
        self._needs: dict[Item, set[str]] = {}

    def hidden(self, item: Item) -> list[str]:
        """The keywords that a function takes beyond its own."""
        needs = self._of(item)
        return [name for name in AMBIENT if name in needs]

    def asks_its_model(self, method: Item) -> bool:
        """Whether it needs a precision or a device that no argument of its own shows."""
        own, callees = _direct(method.file.program.body(method).code or ())
        needs = own.union(*map(self._of, callees))
        types = [parameter.type for parameter in signature_of(method).parameters]
        return any(
            name in needs and not any(shows(type_, name) for type_ in types)
            for name in ("dtype", "device")
        )

    def minimizes(self, code: Iterable[ir.Code]) -> bool:
        own, callees = _direct(code)
        return _MINIMIZES in own or any(_MINIMIZES in self._of(callee) for callee in callees)

    def _of(self, item: Item) -> set[str]:
        if item in self._needs:
            return self._needs[item]
        calls: dict[Item, list[Item]] = {}
        pending = [item]
        for one in pending:
            if one not in self._needs:
                own, calls[one] = _direct(one.file.program.body(one).code or ())
                self._needs[one] = own - _provided(one)
                pending += calls[one]
        changed = True
        while changed:
            changed = False
            for one, callees in reversed(calls.items()):
                passed = set().union(*(self._needs[callee] for callee in callees)) - _provided(one)
                changed |= not passed <= self._needs[one]
                self._needs[one] |= passed
        return self._needs[item]


def _provided(item: Item) -> set[str]:
    types = [parameter.type for parameter in signature_of(item).parameters]
    found = {name for name in AMBIENT if any(shows(type_, name) for type_ in types)}
    if item.parent:
        found |= set(AMBIENT) if has_weights(item.parent) else {"training"}
    return found


def _direct(code: Iterable[ir.Code]) -> tuple[set[str], list[Item]]:
    needs: set[str] = set()
    callees: list[Item] = []
    for node in ir.walk(*code):
        if isinstance(node, ir.Ambient):
            needs.add(node.name)
        elif (
            isinstance(node, ir.Checked) and node.scope == "result" and ty.holds_tensors(node.type)
        ):
            needs |= {"dtype", "device"}
        elif isinstance(node, ir.Op) and node.declaration.name == "minimize":
            needs.add(_MINIMIZES)
        elif isinstance(node, ir.Call) and node.symbol and node.symbol.item:
            callees.append(node.symbol.item)
        elif isinstance(node, ir.Call) and node.style == "value":
            needs.add("training")
    return needs, callees
