"""Where the axis of an `axis` parameter stands in a signature."""

from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, Shape


def operand_of(signature: ty.Signature, over: ty.Over) -> ty.Parameter | None:
    """The first parameter that has the axis of an `axis` parameter."""
    for parameter in signature.parameters:
        if isinstance(parameter.type, ty.Tensor) and index_of(parameter.type.shape, over) >= 0:
            return parameter
    return None


def index_of(shape: Shape, over: ty.Over) -> int:
    wanted = over.entries[0] if over.entries else None
    for index, entry in enumerate(shape):
        if isinstance(entry, Axis) and isinstance(wanted, Axis) and entry.size == wanted.size:
            return index
    return -1


def group_before(
    signature: ty.Signature, over: ty.Type
) -> tuple[Group, ty.Parameter, int, int] | None:
    """The group whose end an `axis` parameter shows, if there is just one before that axis.

    It comes with the tensor that has it, its place there, and how many axes lie between the two.
    """
    if not isinstance(over, ty.Over) or not (operand := operand_of(signature, over)):
        return None
    assert isinstance(operand.type, ty.Tensor)
    before = operand.type.shape[: index_of(operand.type.shape, over)]
    groups = [(one, at) for at, one in enumerate(before) if isinstance(one, Group)]
    if len(groups) != 1:
        return None
    ((group, at),) = groups
    return group, operand, at, len(before) - at - 1
