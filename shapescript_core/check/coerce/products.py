"""The order of the factors in a tensor's axis, which only `to` may change."""

from functools import partial

from shapescript_core import limits
from shapescript_core.db.program import Item
from shapescript_core.db.queries import Cycle, TooDeep
from shapescript_core.db.symbols import Symbol
from shapescript_core.sizes import TooLarge
from shapescript_core.types.axes import Axis, Entry, Firmness, Layout, Shape


def factors_of(entry: Entry) -> tuple[Axis, ...]:
    """The axes merged into a product, or into a name that was declared as one."""
    while isinstance(entry, Axis):
        owner = entry.size.var.owner if entry.size.var else None
        if entry.factors or not isinstance(owner, Symbol) or owner.alias_of is None:
            return entry.factors
        entry = owner.alias_of
    return ()


def as_written(axis: Axis, item: Item) -> Axis:
    """An axis of a shape that `item` writes. A product there says how the elements lie."""
    if axis.layout or not factors_of(axis):
        return axis
    factors, pending = [], [axis]
    while pending:
        inner = factors_of(pending[-1])
        factors += [pending[-1]] * (not inner)
        pending[-1:] = reversed(inner)
        if len(factors) + len(pending) > 4 * limits.TENSOR_RANK:
            raise TooLarge
    return axis.with_layout(Layout(tuple(factors), partial(_firmness, item)))


def _firmness(item: Item) -> Firmness:
    program = item.file.program
    if program.tracker.current_owner is item:
        return Firmness.WRITTEN
    pending, seen = [item], {item}
    for one in pending:
        try:
            body = one.file.program.body(one)
        except (Cycle, TooDeep):
            return Firmness.FIRM
        if body.regroups or one.is_extern:
            return Firmness.FIRM
        symbols = (site.signature.symbol for site in body.calls)
        callees = {symbol.item for symbol in symbols if symbol and not symbol.is_builtin}
        pending += callees - seen
        seen |= callees
    return Firmness.LOOSE


def keeping_layouts(new: Shape, old: Shape) -> Shape:
    """A tensor's shape under new names. A layout that says less does not replace a firm one."""
    return tuple(map(_keeping_layout, new, old)) if len(new) == len(old) else new


def _keeping_layout(new: Entry, old: Entry) -> Entry:
    if not isinstance(new, Axis) or not isinstance(old, Axis) or old.layout is None:
        return new
    if new.layout is None:
        return new.with_layout(old.layout)
    finer = max(new.layout.factors, old.layout.factors, key=len)
    is_firm = old.layout.firmness() is Firmness.FIRM
    return new.with_layout(Layout(finer)) if is_firm else new
