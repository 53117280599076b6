"""Tensors are immutable, but training changes weights in place. So a variable that would only be a
view of a weight gets a copy, in a function that may change weights."""

import re

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import CallSite
from shapescript_core.types import model as ty

_VIEW = re.compile(
    r"\{x\}(\[|\.(mT|transpose|permute|movedim|unsqueeze|squeeze|expand|flatten|unflatten|reshape"
    r"|detach|to|unbind|split)\b)|list\(\{x\}\."
)


def copy_views_of_weights(body: list[ir.Statement], calls: list[CallSite]) -> None:
    if not any(map(_may_change_weights, calls)):
        return
    # What goes to an optimiser must stay the weight itself.
    trained = [
        value.code
        for site in calls
        for parameter in site.signature.parameters
        if parameter.type in (ty.WEIGHTS, ty.MODULE)
        and (value := site.arguments.get(parameter.name))
    ]
    spared = {code.symbol for code in ir.walk(*trained) if isinstance(code, ir.Local)}
    for statement in ir.walk(*body):
        if isinstance(statement, ir.Assign) and not any(
            isinstance(target, ir.Local) and target.symbol in spared
            for target in ir.walk(*statement.targets)
        ):
            statement.value = _copied(statement.value)


def _may_change_weights(site: CallSite) -> bool:
    if site.signature.traits is not None:
        return site.name in ("minimize", "blend", "load", "assign")
    parts = [part for value in site.arguments.values() for part in ty.parts(value.type)]
    return any(part is ty.OPTIMIZER or isinstance(part, ty.Model) for part in parts)


def _copied(code: ir.Code) -> ir.Code:
    match code:
        case ir.Member() if code.symbol.kind in ("param", "state"):
            is_plain = isinstance(code.symbol.type, ty.Tensor)
            return ir.template("ops.snapshot({x})", x=code) if is_plain else code
        case ir.Template() if _VIEW.match(code.text):
            code.parts["x"] = _copied(code.parts["x"])
        case ir.Items():
            code.elements = [_copied(element) for element in code.elements]
        case ir.Guarded() | ir.Bind() | ir.Checked() | ir.Spread():
            code.value = _copied(code.value)
        case ir.Comprehension():
            code.element = _copied(code.element)
        case ir.Choice():
            code.then, code.otherwise = _copied(code.then), _copied(code.otherwise)
    return code
