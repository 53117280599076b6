"""What generated models are built with. It may use only torch, since it is copied into modules."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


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


class Stage(nn.Module):
    """A function as a layer. It gets `captured`, which is not held, and then any `layer`.

    It holds the models that the function is bound to, and tells it its mode, precision and device.
    """

    def __init__(self, function: Callable[..., Any], *captured: Any, layer: Any = None) -> None:
        nn.Module.__init__(self)
        self.function = function
        self.captured = captured
        self.layer = layer
        if models := [one for one in _bound_models([function, layer]) if one is not layer]:
            self.models = nn.ModuleList(models)
        self.told = _ambient(function)
        if "_dtype" in self.told or "_device" in self.told:
            like = torch.empty(0, dtype=self.told.get("_dtype"), device=self.told.get("_device"))
            self.register_buffer("like", like, persistent=False)

    def forward(self, *args: Any) -> Any:
        owned = () if self.layer is None else (self.layer,)
        if not self.told:
            return self.function(*self.captured, *owned, *args)
        told = {
            name: self.training if name == "_training" else getattr(self.like, name[1:])
            for name in self.told
        }
        return self.function(*self.captured, *owned, *args, **told)


def _bound_models(value: Any) -> list[nn.Module]:
    if isinstance(value, partial):
        return _bound_models((value.func, value.args))
    if isinstance(value, list | tuple):
        return [model for one in value for model in _bound_models(one)]
    owner = getattr(value, "__self__", value)
    return [owner] if isinstance(owner, nn.Module) else []


def _ambient(function: Any) -> dict[str, Any]:
    """What a function takes from its caller unseen, with the values that it has if none tells."""
    if isinstance(function, nn.Module):
        return {}
    if isinstance(function, partial):
        keywords = {**_ambient(function.func), **function.keywords}
    else:
        keywords = getattr(function, "__kwdefaults__", None) or {}
    return {name: keywords[name] for name in ("_training", "_dtype", "_device") if name in keywords}


def in_mode(function: Any, training: bool) -> Any:
    """A function follows its caller's mode. A model has its own."""
    return partial(function, _training=training) if "_training" in _ambient(function) else function


def layer(value: Any) -> Any:
    """A list of layers as a `ModuleList`, and a function as a module."""
    if isinstance(value, list | tuple):
        return nn.ModuleList([layer(element) for element in value])
    return value if value is None or isinstance(value, nn.Module) else Stage(value)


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


def placed(model: nn.Module, device: torch.device, dtype: torch.dtype) -> nn.Module:
    """A new model, on `device` at `dtype`. Members that declare a precision keep it."""
    model.to(device)
    own = [
        getattr(one, name) for one in model.modules() for name in getattr(one, "_own_precision", ())
    ]
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.is_floating_point() and not any(tensor is other for other in own):
            tensor.data = tensor.data.to(dtype)
    return model


def grad(function: Callable[..., Tensor], places: int | tuple[int, ...]) -> Callable[..., Any]:
    return partial(_gradients, function, places, **_ambient(function))


def _gradients(
    function: Callable[..., Tensor], places: int | tuple[int, ...], *args: Any, **ambient: Any
) -> Any:
    """`torch.func.grad` refuses a model that updates its state, so it serves only where it must."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return torch.func.grad(function, places)(*args, **ambient)
    is_tracked = torch.is_grad_enabled() and _is_tracked((function, args))
    given = list(args)
    wanted = [places] if isinstance(places, int) else places
    with torch.inference_mode(False), torch.enable_grad():
        for at in wanted:
            given[at] = _mapped(_alias, given[at])
        leaves: list[Tensor] = []
        _mapped(leaves.append, [given[at] for at in wanted])
        result = function(*given, **ambient)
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


def guarded(module: nn.Module, guard: Callable[..., None]) -> nn.Module:
    """`module`, with bounds on its input's sizes checked before each call."""
    module.register_forward_pre_hook(partial(_run_guard, guard))
    return module


def _run_guard(guard: Callable[..., None], module: nn.Module, args: tuple[Any, ...]) -> None:
    guard(module, *args)


def stored(value: Any, old: Any = None) -> Any:
    """A copy that a model can keep: dense, shared with nothing, and of the dtype that `old` had."""
    if value is None:
        return None
    dtype = value.dtype if old is None else old.dtype
    return value.detach().to(dtype, copy=True, memory_format=torch.contiguous_format)


def snapshot(weight: Any) -> Any:
    """The value that a weight has now. A gradient passes through only until the weight changes."""
    if not isinstance(weight, Tensor):
        return None if weight is None else [snapshot(element) for element in weight]
    copy: Any = weight.clone()
    if not torch.compiler.is_compiling():
        copy.snapshot_of = weight
        if copy.requires_grad:
            copy.register_hook(partial(_require_version, weight, weight._version))
    return copy


def _require_version(weight: Tensor, version: int, gradient: Tensor) -> None:
    if weight._version != version:
        raise RuntimeError("a weight was modified by an inplace operation after it was read")


def unshared(value: Any) -> Any:
    """`value`, with a snapshot for each weight or view of one."""
    if isinstance(value, list | tuple | nn.ParameterList):
        elements = [unshared(element) for element in value]
        return tuple(elements) if isinstance(value, tuple) else elements
    base = getattr(value, "_base", None)
    return snapshot(value) if isinstance(value if base is None else base, nn.Parameter) else value


def keep(model: nn.Module, name: str, value: Tensor | None) -> None:
    """Stores a tensor argument. A weight stays one, which ties it; any other is not saved."""
    if isinstance(value, nn.Parameter):
        model.register_parameter(name, value)
    else:
        model.register_buffer(name, value, persistent=False)


def parameter(value: Any) -> Any:
    """One that is a parameter already stays itself, which ties the two."""
    if isinstance(value, list | tuple):
        return nn.ParameterList([parameter(element) for element in value])
    return (
        value if value is None or isinstance(value, nn.Parameter) else nn.Parameter(stored(value))
    )


def first_tensor(holder: Any, floats: bool) -> Tensor | None:
    """The first tensor or weight in `holder`; with `floats`, the first at the working precision."""
    if isinstance(holder, Tensor):
        return holder if not floats or holder.is_floating_point() else None
    if isinstance(holder, nn.Module):
        fixed = getattr(type(holder), "_own_precision", ()) if floats else ()
        for members in (holder._parameters, holder._modules, holder._buffers):
            for name, member in members.items():
                found = None if name in fixed else first_tensor(member, floats)
                if found is not None:
                    return found
    elif isinstance(holder, partial):
        return first_tensor([one for one in holder.args if isinstance(one, nn.Module)], floats)
    elif isinstance(holder, list | tuple):
        for element in holder:
            found = first_tensor(element, floats)
            if found is not None:
                return found
    return None


def dtype_of(callers: torch.dtype | None, *holders: Any) -> torch.dtype:
    found = first_tensor(holders, floats=True)
    return callers or torch.get_default_dtype() if found is None else found.dtype


def device_of(callers: torch.device | None, *holders: Any) -> torch.device:
    found = first_tensor(holders, floats=False)
    return callers or torch.empty(0).device if found is None else found.device


def complex_of(dtype: torch.dtype) -> torch.dtype:
    return torch.complex128 if dtype == torch.float64 else torch.complex64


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
