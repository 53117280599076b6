"""Whether the values that a signature describes show each of its generic sizes at run time."""

from collections.abc import Iterable, Sequence

from shapescript_core.check.context import Context
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.diagnostics.causes import UndeclaredSize
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import Size, Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, has_group
from shapescript_core.types.axis_parameters import group_before, operand_of
from shapescript_core.types.equations import Plan, index_sets, parts_of, shown
from shapescript_core.types.printing import size_name
from shapescript_core.types.substitute import mentioned


def sizes_in(type_: ty.Type) -> list[Size]:
    return [one.size for part in ty.parts(type_) for _, one in shown(part) if isinstance(one, Axis)]


def unsolved(types: list[ty.Type], generics: Sequence[ty.Generic]) -> list[ty.Generic]:
    """The generics that no values of `types` show."""
    solved = {one.name for one in Plan(parts_of(types), generics)} if generics else ()
    return [name for name in generics if name not in solved]


def _unsure(types: list[ty.Type], generics: Sequence[ty.Generic]) -> Iterable[ty.Generic]:
    """The generics that some values of `types` do not show."""
    # Most are an axis by themselves, and every signature is asked, so those get no plan.
    shapes = [one.shape for one in types if type(one) is ty.Tensor and not has_group(one.shape)]
    alone = {axis.size.var for shape in shapes for axis in shape if isinstance(axis, Axis)}
    if not (rest := [name for name in generics if name not in alone]):
        return ()
    plan = Plan(parts_of(types), rest)
    for solution in plan:
        if not solution.is_sure:
            break
    return plan.unknown


def only_indexed(types: list[ty.Type], generics: Sequence[ty.Generic]) -> list[Var]:
    """Those that an `Index` has, and no shape is sure to show. Positions say nothing of them."""
    sets = index_sets(types)
    unsure = _unsure(types, generics) if sets else ()
    return [name for name in unsure if isinstance(name, Var) and name in sets]


def first_unshown(code: ir.Node, names: list[Var]) -> Var | None:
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
    given += [
        found[0]
        for one in types
        if type(one) is ty.Over and (found := group_before(signature, one))
    ]
    wanted = [name for name in signature.generics if name not in given]
    if unsure := _unsure(types, wanted):
        sets, is_model = index_sets(types), signature.symbol.kind == "model"
        for name in unsolved(types, wanted):
            if name not in sets:
                _report_unsolved(cx, signature, name)
                return
        # The caller counts on those in the result, even if it passes None or an empty list.
        relied_on = {*sets, *(wanted if is_model else mentioned(signature.result))}
        signature.unmeasured = [one for one in unsure if isinstance(one, Var) and one in relied_on]
    for parameter in signature.parameters:
        if isinstance(parameter.type, ty.Over) and not operand_of(signature, parameter.type):
            message = f"no tensor parameter has the axis `{parameter.type.entries[0]}`"
            span = parameter.span or signature.symbol.span
            cx.analysis.diagnostics.append(Diagnostic("E0402", message, span))
            parameter.type = ty.UNKNOWN


def _report_unsolved(cx: Context, signature: ty.Signature, name: ty.Generic) -> None:
    message = f"the arguments do not determine `{name.name}`"
    diagnostic = Diagnostic.of(
        UndeclaredSize("E0208", name.name), message, name.origin or signature.symbol.span
    )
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
