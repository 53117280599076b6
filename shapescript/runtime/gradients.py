"""`grad`: the function that gives another's gradients."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from shapescript.runtime.implicit import implicit_keywords


def grad(function: Callable[..., Tensor], places: int | tuple[int, ...]) -> Callable[..., Any]:
    return partial(_gradients, function, places, **implicit_keywords(function))


def _gradients(
    function: Callable[..., Tensor], places: int | tuple[int, ...], *args: Any, **implicit: Any
) -> Any:
    """`torch.func.grad` refuses a model that updates its state, so it serves only where it must."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return torch.func.grad(function, places)(*args, **implicit)
    is_tracked = torch.is_grad_enabled() and _is_tracked((function, args))
    given = list(args)
    wanted = [places] if isinstance(places, int) else places
    with torch.inference_mode(False), torch.enable_grad():
        for at in wanted:
            given[at] = _mapped(_alias, given[at])
        leaves: list[Tensor] = []
        _mapped(leaves.append, [given[at] for at in wanted])
        result = function(*given, **implicit)
        if result.requires_grad and leaves:
            found = iter(
                torch.autograd.grad(result, leaves, create_graph=is_tracked, materialize_grads=True)
            )
        else:
            found = iter([torch.zeros_like(leaf) for leaf in leaves])
    gradients = _mapped(lambda _: next(found), [given[at] for at in wanted])
    return gradients[0] if isinstance(places, int) else tuple(gradients)


def _alias(x: Tensor) -> Tensor:
    """So that the gradient is for this one use of `x`."""
    return x.view_as(x) if x.requires_grad else x.clone().requires_grad_()


def _mapped(change: Callable[[Tensor], Any], value: Any) -> Any:
    return change(value) if isinstance(value, Tensor) else [_mapped(change, one) for one in value]


def _is_tracked(value: Any) -> bool:
    """Whether anything in `value` may want gradients of its own."""
    if isinstance(value, partial):
        return _is_tracked((value.func, value.args))
    if isinstance(value, list | tuple):
        return any(_is_tracked(one) for one in value)
    if isinstance(value, Tensor):
        return value.requires_grad
    return callable(value) and not getattr(value, "__name__", "").startswith("_")
