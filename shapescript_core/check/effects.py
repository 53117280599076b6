"""What a built-in may do besides giving its result."""

from enum import IntEnum

from shapescript_core.check.outline import outline_of
from shapescript_core.db.symbols import Symbol
from shapescript_core.ir.declarations import Effect as Changes
from shapescript_core.types import model as ty


class Effect(IntEnum):
    """`DRAWS` takes random numbers. `ANY` may also change weights, or see the world outside."""

    NONE = 0
    DRAWS = 1
    ANY = 2


def effect_of_builtin(symbol: Symbol) -> Effect:
    """Of a function, a layer's constructor or its `forward`, in any of its forms."""
    assert isinstance(symbol.type, ty.OverloadSet)
    forms = [outline_of(one).declaration.facts for one in symbol.type.overloads]
    if any(one.changes is not Changes.NOTHING or one.batch_statistics for one in forms):
        return Effect.ANY
    return Effect.DRAWS if any(one.is_random for one in forms) else Effect.NONE
