"""List comprehensions."""

from shapescript_core.check.analysis import TypedExpr
from shapescript_core.check.coerce.joins import escaping
from shapescript_core.check.context import Context, known
from shapescript_core.check.values import conditions
from shapescript_core.check.values.assignments import target_names
from shapescript_core.check.values.loop_heads import enter_loop, loop_source
from shapescript_core.check.values.sequences import element_of, kept_element
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import next_serial
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, merged


def comprehension(cx: Context, node: t.Comprehension, expected: ty.Type | None) -> TypedExpr:
    first = loop_source(cx, node.clauses[0].source)
    serial = first[0].iteration.serial - 1 if first else next_serial()
    loops: list[ir.Loop] = []
    lengths: list[Axis | None] = []
    own = [name.id for clause in node.clauses for name in target_names(clause.target)]
    hidden = {name: cx.locals.pop(name) for name in own if name in cx.locals}
    with cx.branch():
        for clause in node.clauses:
            source = loop_source(cx, clause.source) if loops else first
            for name in target_names(clause.target):
                cx.variables.pop(name.id, None)
            loops.append(enter_loop(cx, clause.target, source))
            for written in clause.conditions:
                test = conditions.test(cx, written)
                loops[-1].conditions.append(test.code)
                cx.learn(conditions.outcomes(test)[True])
            lengths.append(source[0].length if source and not clause.conditions else None)
        element = element_of(cx, node.element, expected)
    for text in own:
        cx.locals.pop(text, None)
    cx.locals |= hidden
    known(element)
    counts = [one for one in lengths[:1] if one]
    counts += [one for one in lengths[1:] if one and not escaping(ty.Int(one), serial)]
    length = merged(counts) if len(counts) == len(lengths) else None
    is_weights = expected is ty.WEIGHTS
    type_ = ty.List(
        element.type if is_weights else kept_element(cx, element.type, serial, node.element), length
    )
    return cx.unpacked(TypedExpr(type_, ir.Comprehension(loops, element.code), node))
