"""Lays a built model out as a tree of rows, in which nothing is spelled out twice."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from shapescript_core.check.resolve.members import find_member
from shapescript_core.sizes import Size
from shapescript_core.summary.building import Builder, Totals
from shapescript_core.summary.values import Container, Function, Instance, Value, Weight
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, literal
from shapescript_core.types.printing import show
from shapescript_core.types.substitute import Substitution


@dataclass(slots=True, eq=False, repr=False)
class Row:
    """With `repeats` it stands for the elements from `name` on, and `totals` are of each one.

    A weight or layer that an earlier row has counted has no `totals`.
    """

    name: str
    title: str
    shape: str
    totals: Totals | None
    is_weight: bool
    repeats: int = 1
    children: "list[Row]" = field(default_factory=list)

    @property
    def label(self) -> str:
        if self.repeats > 1:
            return f"{self.name}-{int(self.name) + self.repeats - 1}: {self.repeats} x {self.title}"
        return ": ".join(filter(None, (self.name, self.title)))


def walk(root: Row) -> Iterator[tuple[int, Row]]:
    """Each row from the top, with its depth."""
    pending = [(0, root)]
    while pending:
        depth, row = pending.pop()
        yield depth, row
        pending += [(depth + 1, child) for child in reversed(row.children)]


class Layout:
    """`_paths` has where each weight and layer first stands, and each way of building a model."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._paths: dict[Hashable, str] = {}

    def row(self, value: Value, name: str = "", path: str = "") -> Row:
        title, shape, is_weight = _title(value), _shape(value), isinstance(value, Weight)
        self._builder.budget.spend()
        if _has_identity(value):
            if value in self._paths:
                return Row(name, title, f"shared with {self._paths[value]}", None, is_weight)
            self._paths[value] = path
        row = Row(name, title, shape, self._builder.totals(value), is_weight)
        if isinstance(value, Instance) and not value.is_extern:
            recipe = value.recipe() if value.members is None else None
            members = self._builder.members(value)
            if recipe in self._paths and any(map(_is_layer, members.values())):
                row.title += f", like {self._paths[recipe]}"
            else:
                self._paths[recipe or value] = path
                row.children = self._rows(members, path)
        elif isinstance(value, Container):
            row.children = self._rows(value.members, path)
        elif isinstance(value, list):
            row.children = self._rows({str(at): one for at, one in enumerate(value)}, path)
        return row

    def _rows(self, members: dict[str, Value], path: str) -> list[Row]:
        rows: list[Row] = []
        before = None
        for name, value in members.items():
            form, here = self._form(value), f"{path}.{name}" if path else name
            if name.isdecimal() and form is not None and form == before:
                rows[-1].repeats += 1
                if _has_identity(value):
                    self._paths.setdefault(value, here)
            elif value is not None:
                rows.append(self.row(value, name, here))
            before = form
        return rows

    def _form(self, value: Value) -> Hashable:
        """Equal for values that would be shown alike."""
        if _has_identity(value) and value in self._paths:
            return ("shared", value)
        if isinstance(value, Instance):
            return value.recipe() if value.members is None else None
        if isinstance(value, Container | list):
            parts = value if isinstance(value, list) else value.members.values()
            self._builder.budget.spend(len(parts))
            forms = [self._form(part) for part in parts]
            return None if None in forms else (_title(value), *forms)
        return None if value is None else (_title(value), _shape(value))


def _has_identity(value: Value) -> bool:
    return isinstance(value, Weight | Container | Instance)


def _is_layer(value: Value) -> bool:
    return isinstance(value, Container | Instance | list)


def _title(value: Value) -> str:
    if isinstance(value, Weight):
        return "param" if value.is_trained else "state"
    if isinstance(value, Container | Function):
        text = value.title if isinstance(value, Container) else value.name
        return " ".join(text.split())
    if not isinstance(value, Instance):
        return "list"
    texts = []
    for parameter in value.constructor.parameters:
        given = value.arguments[parameter.name]
        default = getattr(parameter.default and parameter.default.code, "value", ...)
        if not _is_plain(given):
            texts += ["..."] * (parameter.default is None)
        elif parameter.default is None:
            texts.append(repr(given))
        elif given != default or (not value.constructor.symbol.is_builtin and _is_dim(parameter)):
            texts.append(f"{parameter.name}={given!r}")
    return f"{'extern ' * value.is_extern}{value.item.name}({', '.join(texts)})"


def _is_dim(parameter: ty.Parameter) -> bool:
    return isinstance(parameter.type, ty.Int) and parameter.type.word == "dim"


def _is_plain(value: Value) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str)


def _shape(value: Value) -> str:
    if isinstance(value, Weight):
        dtype = {"float": "", "bool": " Mask"}.get(value.dtype, f" {value.dtype}")
        return f"[{' '.join(map(str, value.shape))}]{dtype}"
    if not isinstance(value, Instance):
        return ""
    forward = find_member(ty.Model(value.constructor, {}), "forward")
    if forward is None or not isinstance(forward.type, ty.OverloadSet):
        return ""
    substitute = _Numbers(
        {var: Axis(size) if isinstance(size, Size) else size for var, size in value.sizes.items()}
    )
    signature = forward.type.overloads[0]
    needed = [one.type for one in signature.parameters if one.default is None]
    inputs = [show(substitute(one)) for one in needed if not isinstance(one, ty.Over)]
    return f"{', '.join(inputs)} -> {show(substitute(signature.result))}".lstrip()


class _Numbers(Substitution):
    """Spells each axis whose size is known as that number."""

    def axis(self, axis: Axis) -> Axis:
        found = super().axis(axis)
        known = found.size.expanded.constant
        return found if known is None else literal(known)
