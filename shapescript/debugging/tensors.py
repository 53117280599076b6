"""A tensor in one line: its type with the run's sizes, what is not finite, and its range."""

from collections.abc import Iterator
from contextlib import suppress

import torch
from torch import Tensor

from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Entry, Group, Shape
from shapescript_core.types.kinds import TORCH_DTYPES
from shapescript_core.types.printing import show_element

_DTYPE_WORDS = {getattr(torch, name): word for word, name in TORCH_DTYPES.items()}


def dtype_word(x: Tensor) -> str:
    """As a type would have it."""
    if x.dtype in (torch.float32, torch.bool) or x.is_complex():
        return "complex" if x.is_complex() else "float" if x.is_floating_point() else "Mask"
    return _DTYPE_WORDS.get(x.dtype) or str(x.dtype).removeprefix("torch.")


def fits(x: Tensor, type_: ty.Tensor) -> bool:
    """As far as its rank and its known sizes show."""
    axes = sum(isinstance(entry, Axis) for entry in type_.shape)
    if x.dim() < axes or (x.dim() > axes == len(type_.shape)):
        return False
    return all(
        entry.size.expanded.constant in (None, sizes[0])
        for entry, sizes in _paired(type_.shape, x) or ()
        if isinstance(entry, Axis)
    )


def _paired(shape: Shape, x: Tensor) -> list[tuple[Entry, list[int]]] | None:
    """Each entry with its sizes. None if there are several groups, whose ends nothing shows."""
    groups = sum(isinstance(entry, Group) for entry in shape)
    if groups > 1:
        return None
    sizes = iter(x.shape)
    counts = [x.dim() - len(shape) + 1 if isinstance(entry, Group) else 1 for entry in shape]
    return [(one, [next(sizes) for _ in range(n)]) for one, n in zip(shape, counts, strict=True)]


def _axis_text(entry: Entry, sizes: list[int]) -> str:
    text = " ".join(map(str, sizes))
    if isinstance(entry, Group):
        return f"{entry}=({text})"
    return text if str(entry) == text else f"{entry}={text}"


def type_text(x: Tensor, type_: ty.Tensor | None) -> str:
    shape, word = f"[{' '.join(map(str, x.shape))}]", dtype_word(x)
    words = [word] * (word != "float")
    if type_ is not None:
        if (pairs := _paired(type_.shape, x)) is None:
            shape = f"[{' '.join(map(str, type_.shape))}]={shape}"
        else:
            shape = f"[{' '.join(_axis_text(*pair) for pair in pairs)}]"
        # `float` stands for any precision, so one other than the usual is shown.
        words = [*words * (type_.dtype == "float"), show_element(type_)]
    place = [f"on {x.device}"] * (x.device.type != "cpu")
    return " ".join(filter(None, [shape, *words, *place]))


def number_text(number: object) -> str:
    if isinstance(number, float | complex):
        return f"{number:.4g}".replace("nan", "NaN")
    return str(number)


def summary(x: Tensor, type_: ty.Tensor | None) -> str:
    text = type_text(x, type_)
    # A meta or a fake tensor has no values, and one under `vmap` refuses to give them.
    with suppress(RuntimeError):
        if x.dim() == 0:
            return f"{text} = {number_text(x.item())}"
        return ", ".join([text, *_contents(x.detach())]) if x.numel() else text
    return text


def _contents(x: Tensor) -> Iterator[str]:
    if x.dtype == torch.bool:
        yield f"{x.sum().item():,} of {x.numel():,} true"
        return
    prefix = "abs " * x.is_complex()
    x = x.abs() if x.is_complex() else x
    if faults := non_finite(x):
        yield from (f"{count:,} {name}" for name, count in faults.items())
        x = x[x.isfinite()]
    if x.numel():
        low, high = (one.item() for one in torch.aminmax(x))
        ends = f"{number_text(low)} to {number_text(high)}"
        yield prefix + (f"all {number_text(low)}" if low == high and not faults else ends)


def non_finite(x: Tensor) -> dict[str, int]:
    """How many of each there are, of those that there are."""
    x = x.detach()
    # The sum is the quickest way to learn that there are none.
    with suppress(RuntimeError):
        if (x.is_floating_point() or x.is_complex()) and not x.sum().isfinite():
            x = x.abs() if x.is_complex() else x
            masks = {"NaN": x.isnan(), "inf": x.isposinf(), "-inf": x.isneginf()}
            return {name: count for name, mask in masks.items() if (count := int(mask.sum()))}
    return {}


def statistics(x: Tensor) -> dict[str, str]:
    found = {"dtype": str(x.dtype), "device": str(x.device)}
    if x.is_floating_point() and x.numel() > 1:
        with suppress(RuntimeError):
            wide = x.detach().to(torch.promote_types(x.dtype, torch.float32))
            found |= {
                "mean": number_text(wide.mean().item()),
                "std": number_text(wide.std().item()),
            }
    return found
