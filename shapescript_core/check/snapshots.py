"""Tensors are immutable, but training changes weights in place. So a variable that would only be a
view of a weight gets a copy, in a function that may change weights."""

from collections.abc import Iterable

from shapescript_core.check.analysis import CallSite, Symbol
from shapescript_core.check.context import Context
from shapescript_core.ir import nodes as ir
from shapescript_core.ir import primitives as p
from shapescript_core.types import model as ty

_VIEWS = [
    "transpose",
    "detach",
    "forward",
    "unstack",
    "split",
    "chunk",
    "diagonal",
    "narrow",
    "unfold",
    "real",
    "imag",
    "conj",
    "dropout",
    "enumerate",
]


def _is_view(code: ir.Op) -> bool:
    own = code.declaration
    return own.name in _VIEWS if own.signature else bool(own.facts.shares)


def copy_views_of_weights(cx: Context) -> None:
    changes = any(_may_change_weights(site, cx.role) for site in cx.analysis.calls)
    if not changes and not any(symbol.kind == "state" for _, symbol in cx.analysis.references):
        return
    statements = list(ir.walk(*cx.analysis.code))
    spared = _trained(statements, cx.analysis.calls)
    kept, passing = _Copier(changes), _Copier(changes=False)
    for node in statements:
        if isinstance(node, ir.Loop) and kept.may_be_weight(node.source):
            kept.aliases |= _variables([node.target])
        elif isinstance(node, ir.Return) and node.value:
            node.value = passing.copied(node.value)
        elif isinstance(node, ir.Assign) and spared.isdisjoint(_variables(node.targets)):
            is_state = isinstance(node.targets[0], ir.Member)
            node.value = node.value if is_state else kept.copied(node.value)
        elif isinstance(node, ir.Assign) and kept.may_be_weight(node.value):
            kept.aliases |= _variables(node.targets)


def _may_change_weights(site: CallSite, role: str) -> bool:
    if site.signature.traits is not None:
        return site.name in ("minimize", "blend", "load", "assign")
    parts = [part for value in site.arguments.values() for part in ty.parts(value.type)]
    if any(part is ty.OPTIMIZER or isinstance(part, ty.Model) for part in parts):
        return True
    # Rarer ways to train. Code that only computes, as a model's does, is spared the copies.
    if role != "function" or any(
        getattr(one, "shape", ()) for one in ty.parts(site.signature.result)
    ):
        return False
    symbol = site.signature.symbol
    is_method = symbol is not None and symbol.kind == "method" and symbol.name != "forward"
    return is_method or any(map(ty.is_callable, parts))


def _variables(codes: Iterable[ir.Code]) -> set[Symbol]:
    return {code.symbol for code in ir.walk(*codes) if isinstance(code, ir.Local)}


def _trained(statements: list[ir.Code], calls: list[CallSite]) -> set[Symbol]:
    """The variables whose values go to an optimiser, and so must stay the weights themselves."""
    found = _variables(
        value.code
        for site in calls
        for parameter in site.signature.parameters
        if parameter.type in (ty.WEIGHTS, ty.MODULE)
        or (site.signature.traits and (site.name, parameter.name) == ("assign", "weight"))
        if (value := site.arguments.get(parameter.name))
    )
    # A model ties a weight that it is given.
    found |= _variables(
        value.code
        for site in calls
        if site.signature.symbol and site.signature.symbol.kind == "model"
        for value in site.arguments.values()
        if isinstance(value.code, ir.Local) and isinstance(value.type, ty.Tensor)
    )
    for node in reversed(statements):
        if isinstance(node, ir.Loop) and found & _variables([node.target]):
            found |= _variables([node.source])
        elif isinstance(node, ir.Assign) and found & _variables(node.targets):
            is_passed_on = not any(isinstance(part, ir.Call) for part in ir.walk(node.value))
            found |= _variables([node.value] * is_passed_on)
    return found


class _Copier:
    """Unless the code `changes` weights, it only copies batch norm's statistics.

    `aliases` are the variables that may hold weights themselves.
    """

    def __init__(self, changes: bool) -> None:
        self.changes = changes
        self.aliases: set[Symbol] = set()

    def may_be_weight(self, code: ir.Code) -> bool:
        match code:
            case ir.Member():
                return code.symbol.kind == "param"
            case ir.Local():
                return code.symbol in self.aliases
            case ir.Op():
                return _is_view(code) and any(map(self.may_be_weight, code.arguments.values()))
            case ir.Call():
                return _is_getter(code) or any(self.may_be_weight(x) for _, x in code.arguments)
            case ir.Items():
                return any(map(self.may_be_weight, code.elements))
            case ir.Guarded() | ir.Bind() | ir.Checked() | ir.Spread():
                return self.may_be_weight(code.value)
        return False

    def copied(self, code: ir.Code) -> ir.Code:
        match code:
            case ir.Member() if code.symbol.kind in ("param", "state"):
                # Batch norm moves its statistics whenever it is called.
                is_moving = code.symbol.kind == "state" and code.symbol.is_builtin
                if self.changes or is_moving:
                    return ir.op(p.SNAPSHOT, code.type, x=code)
            case ir.Local() | ir.Call() if self.changes and self.may_be_weight(code):
                return ir.op(p.UNSHARED, code.type, x=code)
            case ir.Op() if _is_view(code) and "x" in code.arguments:
                code.arguments["x"] = self.copied(code.arguments["x"])
            case ir.Items():
                code.elements = [self.copied(element) for element in code.elements]
            case ir.Guarded() | ir.Bind() | ir.Checked() | ir.Spread():
                code.value = self.copied(code.value)
            case ir.Let():
                code.body = self.copied(code.body)
            case ir.Comprehension():
                for loop in (one for one in code.loops if self.may_be_weight(one.source)):
                    self.aliases |= _variables([loop.target])
                code.element = self.copied(code.element)
            case ir.Choice():
                code.then, code.otherwise = self.copied(code.then), self.copied(code.otherwise)
        return code


def _is_getter(call: ir.Call) -> bool:
    """Whether it is given a model and no tensor."""
    symbol = call.symbol
    if symbol is None or not isinstance(symbol.type, ty.Routine):
        return False
    signature = symbol.type.overloads[0]
    given = [part for one in signature.parameters for part in ty.parts(one.type)]
    has_model = symbol.kind == "method" or any(map(ty.is_callable, given))
    gives_tensor = ty.first_tensor(signature.result) is not None
    return has_model and gives_tensor and not any(isinstance(one, ty.Tensor) for one in given)
