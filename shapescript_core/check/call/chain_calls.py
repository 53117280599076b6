"""A call of a `Chain`, which checks each stage again against what it gets."""

from dataclasses import replace

from shapescript_core.check.analysis import Argument, CallSite, TypedExpr
from shapescript_core.check.coerce.conversions import cast, once, unchanged
from shapescript_core.check.coerce.joins import escaping
from shapescript_core.check.context import CheckError, Context, known
from shapescript_core.db.symbols import Symbol
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ir import nodes as ir
from shapescript_core.ir import primitives as p
from shapescript_core.sizes import next_serial
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import position, rank_of
from shapescript_core.types.kinds import EXPLICIT_FLOATS
from shapescript_core.types.printing import show


def call_chain(cx: Context, callee: TypedExpr, chain: ty.Chain, site: CallSite) -> TypedExpr:
    if len(site.given) != 1 or site.given[0].name:
        raise cx.error("E0301", "a chain takes one argument", site.written)
    given = site.given[0]
    if given.value is None and isinstance(given.node, t.Expr):
        given.value = cx.infer(given.node)
    assert given.value is not None
    known(given.value)
    type_, argument = given.value.type, given.value.code
    if isinstance(type_, ty.Tensor) and type_.dtype in EXPLICIT_FLOATS:
        type_, argument = replace(type_, dtype="float"), cast(argument, "float")
    is_written = not (isinstance(argument, ir.Local) and argument.symbol.kind == "temporary")
    # A chain within a chain is only looked at by guards.
    is_part = ir.is_op(callee.code, p.STAGE)
    module, wrap = (callee.code, unchanged) if is_part else once(callee.code, "chain")
    serial, guards, stages = next_serial(), [], []
    for index, stage in enumerate(chain.stages):
        held = ir.op(p.STAGE, stage.callee, chain=module, position=ir.Const(index))
        part = TypedExpr(stage.callee, held, callee.node)
        value = TypedExpr(type_, ir.Piped(type_), given.node)
        result = _rerun(cx, stage, part, value, site, at_stage=bool(index) or not is_written)
        guards += [guard for guard in ir.walk(result.code) if isinstance(guard, ir.Guard)]
        type_ = result.type
        ir.locate(result.code, type_, site.node)
        stages.append(result.code)
    # A size that only exists inside the chain is checked by the stages themselves.
    outer = [g for g in guards if all(v.serial < serial for v in g.condition.roots)]
    cx.guards += outer
    code = ir.Call(module, [(None, argument)], "module" if outer == guards else "plain")
    code.stages = stages
    return TypedExpr(
        type_, wrap(cx.bind(cx.guarded(code), type_, escaping(type_, serial))), site.node
    )


def _rerun(
    cx: Context, stage: ty.Stage, part: TypedExpr, value: TypedExpr, site: CallSite, at_stage: bool
) -> TypedExpr:
    node = value.node
    given = [Argument(name, node, _held(part, type_, node)) for name, type_ in stage.arguments]
    outer = cx.layout, cx.guards
    cx.layout, cx.guards = [], []
    try:
        with cx.unrecorded() as warnings:
            result = cx.call(part, [Argument(None, node, value), *given], site.written)
        is_as_compiled = all(
            position(then, guessed) in (rank_of(shape[:index]), -rank_of(shape[index:]))
            for (then, guessed), (shape, index) in zip(stage.layout, cx.layout, strict=False)
        )
        chosen = result.call.signature if result.call else None
        if not is_as_compiled or (
            chosen and chosen.attributes and stage.overload not in (None, chosen)
        ):
            message = (
                f"where the chain is built, nothing says that this stage gets `{show(value.type)}`"
            )
            advice = "give the chain a type, as in `layer body: fn([b C h w]) -> ... = Chain(...)`"
            raise cx.error("E0602", message, node, advice)
        result.code = cx.guarded(result.code)
    except CheckError as error:
        if error.diagnostic:
            _relocate(cx, error.diagnostic, stage, site, at_stage)
        raise
    finally:
        cx.layout, cx.guards = outer
    cx.analysis.diagnostics += [_relocate(cx, one, stage, site, at_stage) for one in warnings]
    return result


def _held(part: TypedExpr, type_: ty.Type, node: t.Node) -> TypedExpr:
    """A stage's other argument. A tensor may be a weight."""
    if not isinstance(type_, ty.Tensor):
        return TypedExpr(type_, ir.NOTHING, node)
    return TypedExpr(type_, ir.Member(part.code, Symbol("held", "parameter", None, type_)), node)


def _relocate(
    cx: Context, diagnostic: Diagnostic, stage: ty.Stage, site: CallSite, at_stage: bool
) -> Diagnostic:
    here = cx.span(site.node)
    is_here = diagnostic.span.path == here.path and here.start <= diagnostic.span.start < here.end
    diagnostic.fixes = []
    diagnostic.related = [label for label in diagnostic.related if label.span != diagnostic.span]
    if not is_here or stage.span == diagnostic.span:
        return diagnostic
    if at_stage and stage.span.path == here.path:
        diagnostic.span = stage.span
        is_inside = here.start <= stage.span.start < here.end
        return diagnostic.also(None if is_inside else here, "for this call")
    return diagnostic.also(stage.span, "in this stage of the chain")
