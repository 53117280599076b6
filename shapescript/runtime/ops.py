"""What generated models are built with and call."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor, nn

from shapescript.runtime.externs import call_python as call_python
from shapescript.runtime.externs import extern as extern
from shapescript.runtime.gradients import grad as grad
from shapescript.runtime.implicit import anchor as anchor
from shapescript.runtime.implicit import complex_of as complex_of
from shapescript.runtime.implicit import device_of as device_of
from shapescript.runtime.implicit import dtype_of as dtype_of
from shapescript.runtime.implicit import in_mode as in_mode
from shapescript.runtime.implicit import precision as precision
from shapescript.runtime.implicit import training_of as training_of
from shapescript.runtime.implicit import wide as wide
from shapescript.runtime.members import Stage as Stage
from shapescript.runtime.members import apply_keeping_precision as apply_keeping_precision
from shapescript.runtime.members import keep as keep
from shapescript.runtime.members import layer as layer
from shapescript.runtime.members import parameter as parameter
from shapescript.runtime.members import placed as placed
from shapescript.runtime.members import stored as stored
from shapescript.runtime.members import unpacked as unpacked
from shapescript.runtime.weights import Updating as Updating
from shapescript.runtime.weights import present as present
from shapescript.runtime.weights import snapshot as snapshot
from shapescript.runtime.weights import unshared as unshared


def checks_once(forward: Any) -> Any:
    """Marks a `forward` that takes `_checked`."""
    forward.takes_checked = True
    return forward


def call(module: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a model, with its hooks. Only one of ours is told not to check again."""
    if getattr(module.forward, "takes_checked", False):
        return module(*args, **kwargs, _checked=True)
    if not kwargs:
        return module(*args)
    return module(*args, **{name: value for name, value in kwargs.items() if name[0] != "_"})


class Chain(nn.Sequential):
    def __init__(self, *stages: Any) -> None:
        # Slicing a `Sequential` passes it a dictionary.
        modules: list[Any] = [one if isinstance(one, dict) else layer(one) for one in stages]
        nn.Sequential.__init__(self, *modules)

    @checks_once
    def forward(self, x: Any, *, _checked: bool = False) -> Any:
        for stage in self:
            x = call(stage, x) if _checked else stage(x)
        return x


def guarded(module: nn.Module, guard: Callable[..., None]) -> nn.Module:
    """`module`, with bounds on its input's sizes checked before each call."""
    module.register_forward_pre_hook(partial(_run_guard, guard))
    return module


def _run_guard(guard: Callable[..., None], module: nn.Module, args: tuple[Any, ...]) -> None:
    guard(module, *args)


def size_of(module: nn.Module, name: str) -> int:
    """An argument that one of PyTorch's layers was built with, as a number."""
    value = getattr(module, name, None)
    if value is None or isinstance(value, Tensor):
        return int(value is not None)
    return int(value[0] if isinstance(value, tuple) else value)


def told(size: int | None, keyword: str, function: str) -> int:
    """A size that only an `Index` has. Its values cannot show it."""
    if size is None:
        raise TypeError(
            f"`{function}` needs the size of an `Index`, which no argument's shape gives: "
            f"pass it as `{keyword}=...`, or make it a `dim` parameter"
        )
    return size
