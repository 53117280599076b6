"""Whether two expressions give the same value, whatever names and brackets stand in between."""

from shapescript_core.ir import nodes as ir

# A model's other members can change between two statements.
_FIXED_MEMBERS = ("const", "dim", "parameter", "layer")


def definition_of(code: ir.Node) -> ir.Node:
    """The expression that gave a variable its value, as far back as that is known."""
    code = ir.core_of(code)
    while isinstance(code, ir.Local) and isinstance(code.origin, ir.Node):
        code = ir.core_of(code.origin)
    return code


def operand_of(code: ir.Node, operand: ir.Node) -> ir.Node:
    """An operand of the definition of `code`, as `same_value` should see it from here."""
    read = ir.core_of(code)
    return ir.Local(read.symbol, origin=operand) if isinstance(read, ir.Local) else operand


def same_value(a: ir.Node, b: ir.Node) -> bool:
    pending, seen = [(a, b, False)], set()
    for first, second, is_apart in pending:
        ours, theirs = definition_of(first), definition_of(second)
        if ours is theirs or (ours, theirs) in seen:
            continue
        seen.add((ours, theirs))
        is_apart |= ours is not ir.core_of(first) or theirs is not ir.core_of(second)
        operands = _operands_if_alike(ours, theirs, is_apart)
        if operands is None:
            return False
        pending += [(*pair, is_apart) for pair in operands]
    return True


def _operands_if_alike(
    a: ir.Node, b: ir.Node, is_apart: bool
) -> list[tuple[ir.Node, ir.Node]] | None:
    match a, b:
        case ir.Op(), ir.Op() if a.declaration is b.declaration and a.variant == b.variant:
            is_pure = a.declaration.facts.is_pure and "self" not in a.arguments
            if is_pure and a.arguments.keys() == b.arguments.keys():
                return [(one, b.arguments[name]) for name, one in a.arguments.items()]
        case ir.Items(), ir.Items() if len(a.elements) == len(b.elements):
            return [*zip(a.elements, b.elements, strict=True)]
        case ir.Slice(), ir.Slice():
            ends = (a.lower, b.lower), (a.upper, b.upper), (a.step, b.step)
            return [(ours or ir.NOTHING, theirs or ir.NOTHING) for ours, theirs in ends]
        case ir.Spread(), ir.Spread():
            return [(a.value, b.value)]
        case ir.Member(), ir.Member() if a.symbol is b.symbol:
            if a.symbol.kind in _FIXED_MEMBERS or not is_apart:
                return [(a.owner or ir.NOTHING, b.owner or ir.NOTHING)]
        case ir.Local(), ir.Local() if a.symbol is b.symbol and a.origin is b.origin:
            return []
        case ir.Global(), ir.Global() if a.symbol is b.symbol:
            return []
        case ir.Const(), ir.Const() if a.value == b.value:
            return []
        case ir.SizeOf(), ir.SizeOf() if a.value == b.value:
            return []
        case (ir.Dtype(), ir.Dtype()) if a.name == b.name:
            return []
    return None
