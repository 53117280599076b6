"""`with`: what its block may not do, and what must be put right as it ends."""

from collections.abc import Callable

from shapescript_core.check.analysis import TypedExpr, Variable
from shapescript_core.check.context import Context
from shapescript_core.ir import nodes as ir
from shapescript_core.ir.conversions import at_working_precision
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show


def with_block(
    cx: Context, node: t.With, block: Callable[[], list[ir.Statement]]
) -> list[ir.Statement]:
    values = [cx.infer(context) for context in node.contexts]
    for value in values:
        if value.type not in (ty.CONTEXT, ty.UNKNOWN):
            diagnostic = cx.report("E0302", f"`with` cannot take `{show(value.type)}`", value.node)
            diagnostic.help("it takes `eval(net)`, `no_grad()` or `autocast(bf16)`")
    named = {
        value.call.name: value for value in values if value.call and value.call.signature.attributes
    }
    first_call, before, outer = len(cx.analysis.calls), dict(cx.variables), cx.is_autocast
    cx.is_autocast |= "autocast" in named
    body = block()
    cx.is_autocast = outer
    if context := named.get("eval") or named.get("no_grad"):
        _reject_training(cx, context, first_call)
    block_ = ir.With(node.start, [value.code for value in values], body, "eval" in named)
    if "autocast" not in named:
        return [block_]
    assigned = [one for name, one in cx.variables.items() if one is not before.get(name)]
    # An autocast around this one, here or in a caller, may have lowered what the block reads.
    earlier = [one for one in before.values() if not one.leftover]
    entering = _restored(cx, earlier, node) if _may_be_off(named["autocast"]) else []
    return [*entering, block_, *_restored(cx, assigned, node)]


def _may_be_off(autocast: TypedExpr) -> bool:
    assert autocast.call
    precision = autocast.call.arguments["precision"].type
    return not isinstance(precision, ty.Dtype) or precision.value not in ("f16", "bf16")


def _restored(cx: Context, variables: list[Variable], node: t.With) -> list[ir.Statement]:
    """Puts them at the working precision."""
    statements: list[ir.Statement] = []
    for variable in variables:
        local = ir.Local(variable.symbol, variable.type)
        restored = at_working_precision(variable.type, local)
        if not (
            restored is local or variable.unbound_by or variable.conflict or variable.symbol.model
        ):
            statements.append(ir.Assign(node.start, [ir.Local(variable.symbol)], restored, True))
    return statements


def _reject_training(cx: Context, context: TypedExpr, first_call: int) -> None:
    for site in cx.analysis.calls[first_call:]:
        if site.builtin == "minimize":
            diagnostic = cx.report("E0603", "there are no gradients to follow here", site.written)
            diagnostic.also(cx.span(context.node), "this turns them off")
