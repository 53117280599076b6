"""The checker accepts just the convolutions and pools that PyTorch does, with PyTorch's sizes."""

import random

import pytest
import torch
import torch.nn.functional as F

from shapescript_core.types.printing import show
from shapescript_core.workspace import analyses
from tests.support.programs import reported, workspace_of

OPTIONS = {
    "conv{}d": ("stride", "padding", "dilation"),
    "conv_transpose{}d": ("stride", "padding", "dilation", "output_padding"),
    "max_pool{}d": ("stride", "padding", "dilation", "ceil_mode"),
    "avg_pool{}d": ("stride", "padding", "ceil_mode"),
}


def _inferred(shape, call):
    workspace, file = workspace_of(f"fn f(x: [{' '.join(map(str, shape))}]):\n    y = {call}\n")
    if reported(workspace, file):
        return None
    return show(next(s.type for _, s in analyses(file.items[0])[1].references if s.name == "y"))


def _computed(name, shape, second, options):
    try:
        sizes = getattr(F, name)(torch.zeros(shape), second, **options).shape
    except RuntimeError:
        return None
    return f"[{' '.join(map(str, sizes))}]" if all(sizes) else None


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("family", OPTIONS)
def test_sizes(family, rank):
    draw, name = random.Random(0).randint, family.format(rank)
    for _ in range(40):
        shape, kernel = [1, 2, *(draw(1, 7) for _ in range(rank))], draw(1, 4)
        drawn = {
            "stride": draw(1, 3),
            "padding": draw(0, 2),
            "dilation": draw(1, 2),
            "output_padding": draw(0, 2),
            "ceil_mode": bool(draw(0, 1)),
        }
        options = {option: drawn[option] for option in OPTIONS[family]}
        filters = (2, 2, *[kernel] * rank)
        is_pool = "pool" in name
        written = ", ".join(f"{option}={value}" for option, value in options.items())
        call = f"{name}(x, {kernel if is_pool else f'randn{filters}'}, {written})"
        expected = _computed(name, shape, kernel if is_pool else torch.zeros(filters), options)
        assert _inferred(shape, call) == expected, f"{call} of {shape}"
