"""Code that moves, merges and adds axes, given where they stand."""

from collections.abc import Sequence

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Value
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


def dim(shape: Shape, index: int) -> ir.Code:
    return ir.size(position(shape, index))


def along(method: str, code: ir.Code, shape: Shape, index: int) -> ir.Code:
    return ir.template(f"{{x}}.{method}({{dim}})", x=code, dim=dim(shape, index))


def permuted(code: ir.Code, shape: Shape, order: Sequence[int]) -> ir.Code:
    """With the entries of `shape` in the order of those positions."""
    changed = [at for at, source in enumerate(order) if at != source]
    if not changed:
        return code
    low, high = changed[0], changed[-1]
    target = tuple(shape[source] for source in order)
    if len(changed) == 2 and not has_group((shape[low], shape[high])):
        return ir.template("{x}.transpose({a}, {b})", x=code, a=dim(shape, low), b=dim(shape, high))
    for source, destination in ((low, high), (high, low)):
        rest = [at for at in order if at != source]
        if (
            order[destination] == source
            and rest == sorted(rest)
            and isinstance(shape[source], Axis)
        ):
            ends = {"a": dim(shape, source), "b": dim(target, destination)}
            return ir.template("{x}.movedim({a}, {b})", x=code, **ends)
    return ir.template("{x}.permute({dims})", x=code, dims=_dims(shape, order))


def _dims(shape: Shape, indices: Sequence[int]) -> ir.Items:
    codes: list[ir.Code] = []
    for index in indices:
        start = ir.size(rank_of(shape[:index]))
        if isinstance(shape[index], Group):
            stop = ir.size(rank_of(shape[: index + 1]))
            start = ir.Spread(ir.template("range({a}, {b})", a=start, b=stop))
        codes.append(start)
    return ir.Items(codes)


def flattened(code: ir.Code, shape: Shape, start: int, stop: int) -> ir.Code:
    """With the entries from `start` up to `stop` merged into one axis."""
    if start == 0 and stop == len(shape):
        return ir.template("{x}.flatten()", x=code)
    if start == stop or has_group(shape[start:stop]):
        return reshaped(code, (*shape[:start], merged(shape[start:stop]), *shape[stop:]))
    if stop == start + 1:
        return code
    if stop == len(shape):
        return along("flatten", code, shape, start)
    return ir.template("{x}.flatten({a}, {b})", x=code, a=dim(shape, start), b=dim(shape, stop - 1))


def reshaped(code: ir.Code, shape: Shape) -> ir.Code:
    return ir.template("{x}.reshape({shape})", x=code, shape=ir.shape(shape))


def expanded(code: ir.Code, shape: Shape) -> ir.Code:
    return ir.template("{x}.expand({shape})", x=code, shape=ir.shape(shape))


def aligned(
    code: ir.Code, shape: Shape, placement: Placement, result: Shape, full_rank: bool = False
) -> ir.Code:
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
            code, shape = along("squeeze", code, shape, index), shape[:index] + shape[index + 1 :]
    places = [at for at in placement if at is not None]
    span = range(0 if full_rank else min(places, default=len(result)), len(result))
    if any(isinstance(result[at], Group) and at not in places for at in span):
        sizes = dict(zip(places, ir.shape(shape).elements, strict=True))
        padded = [sizes.get(at) or _ones(result[at : at + 1]) for at in span]
        return ir.template("{x}.reshape({shape})", x=code, shape=ir.Items(padded))
    for index, at in enumerate(span):
        if at not in places:
            shape = (*shape[:index], UNIT, *shape[index:])
            code = along("unsqueeze", code, shape, index)
    return code


def _ones(entries: Shape) -> ir.Code:
    count = rank_of(entries)
    return ir.Const(1) if count == ONE else ir.Spread(ir.template("[1] * {n}", n=ir.size(count)))


def spread(value: Value, placement: Placement, result: Shape, full_rank: bool = False) -> Value:
    """A tensor as an operand of the shape `result`."""
    tensor = value.type
    assert isinstance(tensor, ty.Tensor)
    over = tensor.kind.over if tensor.kind else None
    place = None if over is None or is_one(tensor.shape[over]) else placement[over]
    code = aligned(value.code, tensor.shape, placement, result, full_rank)
    seen = ty.Tensor(result, tensor.dtype, moved(tensor.kind, place), tensor.claimed, tensor.whole)
    return Value(seen, code, value.node, value.call, written=value.written or tensor)
