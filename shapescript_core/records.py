"""The one form of dataclass that the core's data takes."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Equal only to itself. Each method that `dataclass` need not write makes start-up shorter."""
    # Without a docstring, `dataclass` takes as long again to make one up.
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclass(slots=True, eq=False, repr=False, match_args=False)(cls)
