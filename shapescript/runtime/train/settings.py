"""Range checks on the numbers that configure training."""

import math

from shapescript.errors import RunError


def require_at_least(least: int, **settings: float) -> None:
    for name, value in settings.items():
        if not least <= value < math.inf:
            raise RunError(f"`{name}` must be a finite number of at least {least}, not {value}")


def require_fraction(**settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value < 1:
            raise RunError(f"`{name}` must be at least 0 and less than 1, not {value}")
