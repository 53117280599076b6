"""What functions take from their callers unseen: the precision, the device and the mode."""

from shapescript_core.db.program import Item
from shapescript_core.db.symbols import MEMBER_KINDS
from shapescript_core.types import model as ty

IMPLICIT = ("dtype", "device", "training")
DEFAULTS = {"dtype": None, "device": None, "training": True}


def shows(type_: ty.Type, name: str) -> bool:
    """Whether a value of this type always has the call's dtype or device."""
    return isinstance(type_, ty.Tensor) and (
        name == "device" or (name == "dtype" and type_.dtype == "float")
    )


def may_show(type_: ty.Type, name: str) -> bool:
    lazy = any(isinstance(part, ty.Stream) for part in ty.parts(type_))
    return (
        name != "training"
        and not lazy
        and any(shows(part, name) or ty.is_callable(part) for part in ty.parts(type_))
    )


def has_models(type_: ty.Type) -> bool:
    return any(map(ty.is_callable, ty.parts(type_)))


def has_weights(model: Item | None) -> bool:
    members = model.members.each() if model and model.members else ()
    return any(member.keyword in MEMBER_KINDS for member in members)
