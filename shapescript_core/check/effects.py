"""What a built-in may do besides giving its result. One that is not listed may do anything."""

import os
from collections.abc import Collection
from enum import IntEnum

from shapescript_core.check.analysis import Symbol


class Effect(IntEnum):
    """`DRAWS` takes random numbers. `ANY` may also change weights, or see the world outside."""

    NONE = 0
    DRAWS = 1
    ANY = 2


# By the library file that declares the function or the layer.
_OF_FILES = {
    **dict.fromkeys(
        (
            *("activations", "axes", "convolution", "elementwise", "fourier", "image", "linalg"),
            *("losses", "make", "normalise", "pooling", "products", "python", "reduce", "sorting"),
            *("totals", "layers", "layers_convolution", "layers_normalising", "layers_transposed"),
        ),
        Effect.NONE,
    ),
    **dict.fromkeys(("random", "layers_sequence"), Effect.DRAWS),
}


def effect_of_builtin(symbol: Symbol, keywords: Collection[str] = ()) -> Effect:
    """For a function, a layer's constructor or its `forward`, given arguments of those names."""
    assert symbol.item is not None
    name = (symbol.item.parent or symbol.item).name
    if name == "print" or (name.startswith("BatchNorm") and symbol.kind == "method"):
        return Effect.ANY
    is_random = symbol.kind == "model" or "dropout" in name.lower() or "dropout" in keywords
    home = os.path.basename(symbol.item.file.path).removesuffix(".ss")
    return max(_OF_FILES.get(home, Effect.ANY), Effect.DRAWS if is_random else Effect.NONE)
