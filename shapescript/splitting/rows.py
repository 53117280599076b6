"""Where the rows of a batch stand in types, and what built-in calls do with them."""

from collections.abc import Iterable

from shapescript_core.check.analysis import CallSite
from shapescript_core.sizes import Var
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Entry, Group

# These treat the positions of a last axis alike, though their signatures single it out.
_EVEN_HANDED = ("cdist", "matmul", "outer", "transpose")


class Rows:
    """The names that stand for the batch's axis in one function, or for a group that holds it."""

    def __init__(self, names: Iterable[ty.Generic] = ()) -> None:
        self.names = frozenset(name.count if isinstance(name, Group) else name for name in names)

    @staticmethod
    def leading(types: Iterable[ty.Type]) -> "Rows":
        """The first axes of the tensors in `types`."""
        tensors = (part for one in types for part in ty.parts(one) if isinstance(part, ty.Tensor))
        return Rows(var for tensor in tensors for axis in tensor.shape[:1] for var in _vars(axis))

    def inside(self, site: CallSite) -> "Rows":
        """As the function that `site` calls names them."""
        return Rows(name for name, bound in site.bindings.items() if self._in_binding(bound))

    def in_entry(self, entry: Entry | None) -> bool:
        return entry is not None and not self.names.isdisjoint(_vars(entry))

    def in_type(self, type_: ty.Type) -> bool:
        return any(map(self._entries_with, ty.parts(type_)))

    def fill(self, type_: ty.Type) -> bool:
        """Whether every tensor and number in a value of this type has the rows."""
        leaves = ty.Tensor | ty.Int | ty.Float | ty.Bool | ty.Str
        return all(self.in_type(part) for part in ty.parts(type_) if isinstance(part, leaves))

    def are_apart(self, type_: ty.Type) -> bool:
        """Whether each row has an equal part of the value, which refers to no other row."""
        for part in ty.parts(type_):
            if isinstance(part, ty.List | ty.Range) and self.in_entry(part.length):
                return False
            if isinstance(part, ty.Tensor) and part.kind and self.in_entry(part.kind.index):
                return False
            entries = self._entries_with(part)
            if len(entries) > 1 or not all(map(self._is_multiple, entries)):
                return False
        return True

    def follow_an_axis(self, type_: ty.Type) -> bool:
        return isinstance(type_, ty.Tensor) and any(map(self.in_entry, type_.shape[1:]))

    def are_named_by(self, site: CallSite) -> bool:
        """Whether the call has an `over=` that takes in the rows."""
        overs = [one.type for one in site.arguments.values() if isinstance(one.type, ty.Over)]
        return any(not over.entries or any(map(self.in_entry, over.entries)) for over in overs)

    def are_worked_along(self, site: CallSite) -> bool:
        """Whether a built-in gets the rows for an axis of its own, as `tril` and `conv1d` have.

        Those are all but the first, and the `b` that a recurrent layer may have second.
        """
        inner = self.inside(site)
        return site.name not in _EVEN_HANDED and any(
            isinstance(axis, Axis)
            and inner.in_entry(axis)
            and (str(axis) != "b" or isinstance(tensor.shape[0], Group))
            for parameter in site.signature.parameters
            if isinstance(tensor := parameter.type, ty.Tensor)
            for axis in tensor.shape[1:]
        )

    def _in_binding(self, bound: ty.Binding) -> bool:
        entries = bound if isinstance(bound, tuple) else [bound] if isinstance(bound, Axis) else []
        return any(map(self.in_entry, entries))

    def _entries_with(self, part: ty.Type) -> list[Entry]:
        if isinstance(part, ty.Int):
            return [part.axis] if part.axis and self.in_entry(part.axis) else []
        return list(filter(self.in_entry, part.shape)) if isinstance(part, ty.Tensor) else []

    def _is_multiple(self, entry: Entry) -> bool:
        if isinstance(entry, Group):
            return True
        name, *others = self.names & _vars(entry)
        line = entry.size.expanded.linear_in(name)
        return not others and line is not None and line[1].constant == 0


def is_mean(site: CallSite) -> bool:
    """With `weight=` or `ignore=` a loss divides by a total that depends on the labels."""
    how = site.arguments.get("reduce")
    is_loss = (site.signature.traits or {}).get("rule") == "loss" and "weight" not in site.arguments
    return site.name == "mean" or (
        is_loss and (how is None or getattr(how.type, "value", None) == "mean")
    )


def takes_shape(site: CallSite) -> bool:
    """As `zeros` and `randn` do."""
    return any(one.variadic and isinstance(one.type, ty.Over) for one in site.signature.parameters)


def _vars(entry: Entry) -> frozenset[Var]:
    return frozenset([entry.count] if isinstance(entry, Group) else entry.size.expanded.variables)
