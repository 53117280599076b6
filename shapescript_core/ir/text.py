"""A graph as text, for tests and for whoever debugs a pass."""

from shapescript_core.ir import nodes as ir
from shapescript_core.ir.ssa import Graph, Role, Value
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show

_LEAVES = (ir.Const, ir.SizeOf, ir.Implicit, ir.Dtype, ir.Global)


def graph_text(graph: Graph) -> str:
    """Copies and constants are written where they are used, and unused phis are left out."""
    shown = [value for value in graph.values if _has_line(value)]
    numbers = {value: number for number, value in enumerate(shown)}
    blocks = {block: f"b{number}" for number, block in enumerate(graph.blocks)}

    def operand(value: Value) -> str:
        if value in numbers:
            return f"%{numbers[value]}"
        if isinstance(value.node, ir.Items):
            return f"({', '.join(map(operand, value.operands))})"
        return operand(value.operands[0]) if value.operands else _head(value)

    lines = []
    for block, name in blocks.items():
        sources = " ".join(blocks[source] for source in block.sources)
        lines.append(f"{name}:{f' from {sources}' * bool(sources)}")
        for value in (one for one in block.values if one in numbers):
            names = [f"{own}=" for own, _ in value.by_name()] or [""] * len(value.operands)
            operands = ", ".join(map(str.__add__, names, map(operand, value.operands)))
            type_ = f" : {show(value.type)}" * (value.type not in (ty.UNKNOWN, ty.NONE))
            lines.append(f"    %{numbers[value]} = {_head(value)}({operands}){type_}")
    return "\n".join(lines) + "\n"


def _has_line(value: Value) -> bool:
    if value.role is Role.PHI:
        return any(user.node or user.role is not Role.COPY for user in value.users)
    return value.role is not Role.COPY and not isinstance(value.node, (*_LEAVES, ir.Items))


def _head(value: Value) -> str:
    match value.node:
        case ir.Op(declaration=declaration):
            return declaration.name
        case ir.Member(symbol=symbol) | ir.Global(symbol=symbol):
            verb = "store " if value.role is Role.USE else ""
            return f"{verb}{'.' * isinstance(value.node, ir.Member)}{symbol.name}"
        case ir.Const(value=constant):
            return repr(constant)
        case ir.SizeOf():
            return show(value.type) if value.type is ty.UNKNOWN else str(ty.axis_of(value.type))
        case ir.Implicit(name=name) | ir.Dtype(name=name):
            return name
    return (
        type(value.node).__name__.lower()
        if value.role is Role.COMPUTED
        else value.role.name.lower()
    )
