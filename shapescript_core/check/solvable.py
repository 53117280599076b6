"""Whether the values that a signature describes show each of its generic sizes at run time."""

from collections.abc import Sequence

from shapescript_core.check.context import Context
from shapescript_core.check.outline import index_of, operand_of
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import Size, Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group
from shapescript_core.types.printing import size_name
from shapescript_core.types.substitute import mentioned


def sizes_in(type_: ty.Type) -> list[Size]:
    return [size for part in ty.parts(type_) for size in _own_sizes(part)]


def _own_sizes(type_: ty.Type) -> list[Size]:
    if isinstance(type_, ty.Tensor):
        return [entry.size for entry in type_.shape if isinstance(entry, Axis)]
    if isinstance(type_, ty.List) and type_.length and not type_.sizes:
        return [type_.length.size]
    values = type_.arguments.values() if isinstance(type_, ty.Model) else ()
    held = [value for value in values if not isinstance(value, tuple)]
    return [value.size if isinstance(value, Axis) else value.base.size for value in held]


def _measurable(type_: ty.Type) -> list[ty.Type]:
    """Its parts, but for those in a stream, which only come when it is read."""
    if isinstance(type_, (ty.Tuple, ty.Union)):
        inner = type_.elements if isinstance(type_, ty.Tuple) else type_.options
        return [part for one in inner for part in _measurable(one)]
    return [type_, *_measurable(type_.element)] if isinstance(type_, ty.List) else [type_]


def unsolved(
    types: list[ty.Type], generics: Sequence[ty.Generic], surely: bool = False
) -> list[ty.Generic]:
    """The generics that values of `types` do not show. With `surely`, no factor may be 0."""
    unknown = set(generics)
    parts = [part for type_ in types for part in _measurable(type_)] if unknown else []
    before = 0
    while unknown and len(unknown) != before:
        before = len(unknown)
        for part in parts:
            if isinstance(part, ty.Tensor) and not unknown.isdisjoint(part.shape):
                groups = [entry for entry in part.shape if entry in unknown]
                unknown.difference_update(groups if len(groups) == 1 else ())
            for size in _own_sizes(part):
                names = size.variables & unknown
                line = size.linear_in(*names) if len(names) == 1 else None
                if line and (not surely or line[0].expanded.constant):
                    unknown -= names
    return [name for name in generics if name in unknown]


def index_sets(types: list[ty.Type]) -> set[Var | None]:
    return {_index_set(part) for type_ in types for part in _measurable(type_)}


def _unsure(types: list[ty.Type], generics: Sequence[ty.Generic]) -> list[Var]:
    """The sizes that some values of `types` do not show."""
    certain = [part for type_ in types for part in _always_there(type_)]
    return [name for name in unsolved(certain, generics, surely=True) if isinstance(name, Var)]


def only_indexed(types: list[ty.Type], generics: Sequence[ty.Generic]) -> list[Var]:
    """Those that an `Index` has, and no shape is sure to show. Positions say nothing of them."""
    return [name for name in _unsure(types, generics) if name in index_sets(types)]


def _always_there(type_: ty.Type) -> list[ty.Type]:
    """An optional value may be absent, and a list empty."""
    if isinstance(type_, ty.Tuple):
        return [part for element in type_.elements for part in _always_there(element)]
    if isinstance(type_, ty.List):
        return [ty.List(ty.NEVER, type_.length, type_.sizes)]
    return [] if isinstance(type_, ty.Union) else [type_]


def first_unshown(code: ir.Code, names: list[Var]) -> Var | None:
    """For a function made here, which is not told the sizes `names`: one that `code` needs.

    Those that it only hands on become None, which a callee that needs them refuses.
    """
    for node in ir.walk(code) if names else ():
        read: list[ty.Generic] = []
        if isinstance(node, ir.Call):
            for keyword, size in node.hidden.items():
                if isinstance(size, ir.SizeOf) and getattr(size.value, "var", None) in names:
                    node.hidden[keyword] = ir.NOTHING
        elif isinstance(node, ir.SizeOf) and isinstance(node.value, Size):
            read += node.value.expanded.variables
        elif isinstance(node, ir.Guard):
            read += node.condition.variables
        elif isinstance(node, ir.Checked):
            read += mentioned(node.type)
        if needed := [name for name in names if name in read]:
            return needed[0]
    return None


def check_solvable(cx: Context, signature: ty.Signature) -> None:
    types = [parameter.type for parameter in signature.parameters]
    given: list[ty.Generic | None] = list(map(size_name, types))
    for type_ in types:
        if isinstance(type_, ty.Over):
            given += _groups_beside(signature, type_)
    wanted = [name for name in signature.generics if name not in given]
    if unsolved([part for type_ in types for part in _always_there(type_)], wanted, surely=True):
        sets, is_model = index_sets(types), signature.symbol.kind == "model"
        for name in unsolved(types, wanted):
            if name not in sets:
                _report_unsolved(cx, signature, name)
                return
        # The caller counts on those in the result, even if it passes None or an empty list.
        relied_on = {*sets, *(wanted if is_model else mentioned(signature.result))}
        signature.unmeasured = [name for name in _unsure(types, wanted) if name in relied_on]
    for parameter in signature.parameters:
        if isinstance(parameter.type, ty.Over) and not operand_of(signature, parameter.type):
            message = f"no tensor parameter has the axis `{parameter.type.entries[0]}`"
            span = parameter.span or signature.symbol.span
            cx.analysis.diagnostics.append(Diagnostic("E0402", message, span))
            parameter.type = ty.UNKNOWN


def _groups_beside(signature: ty.Signature, over: ty.Over) -> list[Group]:
    """Those that the position of an `axis` parameter shows: one on each side of it."""
    operand = operand_of(signature, over)
    if operand is None or not isinstance(operand.type, ty.Tensor):
        return []
    shape = operand.type.shape
    at = index_of(shape, over)
    sides = [[e for e in side if isinstance(e, Group)] for side in (shape[:at], shape[at:])]
    return [side[0] for side in sides if len(side) == 1]


def _index_set(type_: ty.Type) -> Var | None:
    kind = type_.kind if isinstance(type_, ty.Tensor) else None
    return kind.index.size.var if kind and kind.index else None


def _report_unsolved(cx: Context, signature: ty.Signature, name: ty.Generic) -> None:
    message = f"the arguments do not determine `{name.name}`"
    diagnostic = Diagnostic("E0208", message, name.origin or signature.symbol.span)
    if isinstance(name, Group):
        diagnostic.help("a shape has one group, or two around an `axis` parameter")
    else:
        if any(
            isinstance(p, ty.Stream) for one in signature.parameters for p in ty.parts(one.type)
        ):
            diagnostic.note("a `Stream` shows no size until it is read")
        diagnostic.help(f"declare `dim {name.name}`, or add a parameter `{name.name}: dim`")
    cx.analysis.diagnostics.append(diagnostic)
    for parameter in signature.parameters:
        if name in mentioned(parameter.type):
            parameter.type = parameter.symbol.type = ty.UNKNOWN
