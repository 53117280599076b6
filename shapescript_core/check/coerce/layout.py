"""Code that moves, merges and adds axes, given where they stand."""

from collections.abc import Sequence

from shapescript_core.check.analysis import TypedExpr
from shapescript_core.ir import nodes as ir
from shapescript_core.ir import primitives as p
from shapescript_core.ir.declarations import Declaration
from shapescript_core.sizes import ONE
from shapescript_core.types import model as ty
from shapescript_core.types.axes import (
    UNIT,
    Axis,
    Group,
    Shape,
    has_group,
    is_one,
    merged,
    position,
    rank_of,
)
from shapescript_core.types.broadcast import Placement
from shapescript_core.types.kinds import moved

_NUMBERS = ty.List(ty.Int())


def dim(shape: Shape, index: int) -> ir.Node:
    return ir.size(position(shape, index))


def _moved(declaration: Declaration, x: ir.Node, result: Shape, **arguments: ir.Node) -> ir.Node:
    dtype = getattr(ty.present(ir.type_of(x)), "dtype", "float")
    return ir.Op(declaration, {"x": x, **arguments}, ty.Tensor(result, dtype))


def squeezed(code: ir.Node, shape: Shape, index: int) -> ir.Node:
    """Without the axis at `index` of `shape`."""
    return _moved(p.SQUEEZE, code, shape[:index] + shape[index + 1 :], dim=dim(shape, index))


def unsqueezed(code: ir.Node, result: Shape, index: int) -> ir.Node:
    """With the axis at `index` of `result` added."""
    return _moved(p.UNSQUEEZE, code, result, dim=dim(result, index))


def unflattened(code: ir.Node, shape: Shape, index: int, parts: Shape) -> ir.Node:
    result = (*shape[:index], *parts, *shape[index + 1 :])
    return _moved(p.UNFLATTEN, code, result, dim=dim(shape, index), sizes=ir.shape(parts))


def permuted(code: ir.Node, shape: Shape, order: Sequence[int]) -> ir.Node:
    """With the entries of `shape` in the order of those positions."""
    changed = [at for at, source in enumerate(order) if at != source]
    if not changed:
        return code
    low, high = changed[0], changed[-1]
    target = tuple(shape[source] for source in order)
    if len(changed) == 2 and not has_group((shape[low], shape[high])):
        return _moved(p.TRANSPOSE, code, target, a=dim(shape, low), b=dim(shape, high))
    for source, destination in ((low, high), (high, low)):
        rest = [at for at in order if at != source]
        if (
            order[destination] == source
            and rest == sorted(rest)
            and isinstance(shape[source], Axis)
        ):
            ends = {"a": dim(shape, source), "b": dim(target, destination)}
            return _moved(p.MOVE_AXIS, code, target, **ends)
    return _moved(p.PERMUTE, code, target, dims=_dims(shape, order))


def _dims(shape: Shape, indices: Sequence[int]) -> ir.Items:
    codes: list[ir.Node] = []
    for index in indices:
        start = ir.size(rank_of(shape[:index]))
        if isinstance(shape[index], Group):
            stop = ir.size(rank_of(shape[: index + 1]))
            start = ir.Spread(ir.op(p.RANGE, _NUMBERS, start=start, stop=stop))
        codes.append(start)
    return ir.Items(codes)


def flattened(code: ir.Node, shape: Shape, start: int, stop: int) -> ir.Node:
    """With the entries from `start` up to `stop` merged into one axis."""
    result = (*shape[:start], merged(shape[start:stop]), *shape[stop:])
    ends = [start] if stop == len(shape) else [start, stop - 1]
    if start == 0 and stop == len(shape):
        ends = []
    elif start == stop or has_group(shape[start:stop]):
        return reshaped(code, result)
    elif stop == start + 1:
        return code
    return _moved(p.FLATTEN, code, result, dims=ir.Items([dim(shape, at) for at in ends]))


def reshaped(code: ir.Node, shape: Shape) -> ir.Node:
    return _moved(p.RESHAPE, code, shape, shape=ir.shape(shape))


def expanded(code: ir.Node, shape: Shape) -> ir.Node:
    return _moved(p.EXPAND, code, shape, shape=ir.shape(shape))


def aligned(
    code: ir.Node, shape: Shape, placement: Placement, result: Shape, full_rank: bool = False
) -> ir.Node:
    """So that PyTorch, which aligns from the right, puts each axis where `placement` says."""
    if shape == result and placement == list(range(len(shape))):
        return code
    shift = len(result) - len(shape)
    skipped = result[max(shift, 0) :]
    if shift >= 0 and not (full_rank and shift):
        pairs = zip(placement, skipped, strict=True)
        in_place = (
            at == index + shift or (at is None and isinstance(there, Axis))
            for index, (at, there) in enumerate(pairs)
        )
        if all(in_place):
            return code
    for index in reversed(range(len(shape))):
        if placement[index] is None:
            code, shape = squeezed(code, shape, index), shape[:index] + shape[index + 1 :]
    places = [at for at in placement if at is not None]
    span = range(0 if full_rank else min(places, default=len(result)), len(result))
    if any(isinstance(result[at], Group) and at not in places for at in span):
        sizes = dict(zip(places, ir.shape(shape).elements, strict=True))
        padded = [sizes.get(at) or _ones(result[at : at + 1]) for at in span]
        seen = tuple(result[at] if at in places else UNIT for at in span)
        return _moved(p.RESHAPE, code, seen, shape=ir.Items(padded))
    for index, at in enumerate(span):
        if at not in places:
            shape = (*shape[:index], UNIT, *shape[index:])
            code = unsqueezed(code, shape, index)
    return code


def _ones(entries: Shape) -> ir.Node:
    count = rank_of(entries)
    if count == ONE:
        return ir.Const(1)
    one = ir.Items([ir.Const(1)], is_list=True)
    return ir.Spread(ir.op(p.REPEAT, _NUMBERS, items=one, count=ir.size(count)))


def spread(
    value: TypedExpr, placement: Placement, result: Shape, full_rank: bool = False
) -> TypedExpr:
    """A tensor as an operand of the shape `result`."""
    tensor = value.type
    assert isinstance(tensor, ty.Tensor)
    over = tensor.kind.over if tensor.kind else None
    place = None if over is None or is_one(tensor.shape[over]) else placement[over]
    code = aligned(value.code, tensor.shape, placement, result, full_rank)
    seen = ty.Tensor(result, tensor.dtype, moved(tensor.kind, place), tensor.claimed, tensor.whole)
    return TypedExpr(seen, code, value.node, value.call, written=value.written or tensor)
