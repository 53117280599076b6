"""Lets norm layers with weights in half precision take the f32 tensors that autocast makes.

Autocast casts for every other layer. These get a hook, but only in a model that is called that way,
so no other pays for it, and no tensor is rounded before it reaches one.
"""

import weakref
from typing import Any

import torch
from torch import nn

_ON_ANY_DEVICE = (
    *(nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d),
    *(nn.InstanceNorm1d, nn.InstanceNorm2d, nn.InstanceNorm3d),
)
# On a GPU, autocast runs these in f32.
_ON_THE_CPU = (nn.LayerNorm, nn.GroupNorm)
_visited: weakref.WeakSet[nn.Module] = weakref.WeakSet()


def let_norms_cast(holder: object) -> None:
    """`holder` is a model, or any argument that may hold some."""
    if isinstance(holder, list | tuple):
        for element in holder:
            let_norms_cast(element)
    elif isinstance(holder, nn.Module) and not torch.compiler.is_compiling():
        for module in () if holder in _visited else holder.modules():
            _visited.add(module)
            is_norm = type(module) in (*_ON_ANY_DEVICE, *_ON_THE_CPU)
            # A copy of a model has its hooks already.
            if is_norm and _cast_input not in module._forward_pre_hooks.values():
                module.register_forward_pre_hook(_cast_input)


def _cast_input(norm: Any, args: tuple[Any, ...]) -> tuple[Any, ...] | None:
    own = norm.weight if norm.weight is not None else getattr(norm, "running_mean", None)
    if own is None or own.element_size() > 2 or not args:
        return None
    return (args[0].to(own.dtype),) if own.is_cpu or type(norm) in _ON_ANY_DEVICE else None
