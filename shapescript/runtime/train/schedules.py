"""Learning rates as functions of the number of steps already taken."""

import math
from collections.abc import Callable

from shapescript.runtime.train.settings import require_at_least

Schedule = Callable[[int], float]


def cosine_schedule(peak: float, steps: int, warmup: int = 0, final: float = 0.0) -> Schedule:
    """Rise to `peak` over `warmup` steps, then follow half a cosine to `final` at `steps`."""
    return _rise_and_fall(peak, steps, warmup, final, lambda t: (1 + math.cos(math.pi * t)) / 2)


def linear_schedule(peak: float, steps: int, warmup: int = 0, final: float = 0.0) -> Schedule:
    """Rise to `peak` over `warmup` steps, then follow a line to `final` at `steps`."""
    return _rise_and_fall(peak, steps, warmup, final, lambda t: 1 - t)


def step_schedule(start: float, every: int, factor: float) -> Schedule:
    """Multiply the rate by `factor` after each `every` steps."""
    require_at_least(0, start=start, factor=factor)
    require_at_least(1, every=every)
    return lambda step: start * factor ** (step // every)


def exponential_schedule(start: float, factor: float) -> Schedule:
    """Multiply the rate by `factor` after each step."""
    return step_schedule(start, 1, factor)


def _rise_and_fall(
    peak: float, steps: int, warmup: int, final: float, height: Callable[[float], float]
) -> Schedule:
    require_at_least(0, peak=peak, steps=steps, warmup=warmup, final=final)

    def rate(step: int) -> float:
        if step < warmup:
            return peak * (step + 1) / warmup
        if step >= steps:
            return final
        return final + (peak - final) * height((step - warmup) / (steps - warmup))

    return rate
