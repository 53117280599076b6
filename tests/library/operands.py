"""The operands that the tables' expressions use, each with its type and a way to make it."""

import re

import torch

DIMS = {"C": 4, "D": 6, "Three": 3}
UNEQUAL = {"b": 2, "t": 5, "d": 3, "h": 7, "w": 8}
EQUAL = dict.fromkeys(UNEQUAL, 6)


def _normal(shape):
    return torch.randn(shape)


def _unit(shape):
    return torch.rand(shape) * 0.9 + 0.05


def _positive(shape):
    return torch.rand(shape) * 2 + 0.5


def _whole(shape):
    return torch.randint(-3, 4, shape)


def _mask(shape):
    """The first along the last axis is kept, so that no row of scores is empty."""
    return (torch.rand(shape) < 0.6) | (torch.arange(shape[-1]) == 0)


def _complex(shape):
    return torch.randn(shape, dtype=torch.complex64)


def _definite(shape):
    root = torch.randn(shape) / 4
    return root @ root.mT + torch.eye(shape[-1])


def _soft(dim):
    return lambda shape: torch.randn(shape).softmax(dim)


def _log_soft(dim):
    return lambda shape: torch.randn(shape).log_softmax(dim)


OPERANDS = {
    "x": ("[b t d]", _normal),
    "y": ("[b t d]", _normal),
    "z": ("[b t d]", _normal),
    "pos": ("[b t d] Positive", _positive),
    "p": ("[b t d] Prob", _unit),
    "p2": ("[b t d] Prob", _unit),
    "soft": ("[b t d] Prob over t", _soft(1)),
    "logs": ("[b t d] LogProb over t", _log_soft(1)),
    "logs2": ("[b t d] LogProb over t", _log_soft(1)),
    "i": ("[b t d] i64", _whole),
    "j": ("[b t d] i64", _whole),
    "keep": ("[b t d] Mask", _mask),
    "seen": ("[b t] Mask", _mask),
    "cx": ("[b t d] complex", _complex),
    "one": ("[]", _normal),
    "vd": ("[d]", _normal),
    "vt": ("[t]", _normal),
    "vt2": ("[t]", _normal),
    "wt": ("[t] Positive", _positive),
    "bt": ("[b t]", _normal),
    "bd": ("[b d]", _normal),
    "td": ("[t d]", _normal),
    "hd": ("[h d]", _normal),
    "bhd": ("[b h d]", _normal),
    "bth": ("[b t h]", _normal),
    "spd": ("[b t t]", _definite),
    "label": ("[b] Index[t]", None),
    "labels": ("[b d] Index[t]", None),
    "picks": ("[h] Index[t]", None),
    "vC": ("[C]", _normal),
    "bC": ("[b C]", _normal),
    "bD": ("[b D]", _normal),
    "seq": ("[b C t]", _normal),
    "img": ("[b C h w]", _normal),
    "img2": ("[b C h w]", _normal),
    "vol": ("[b C t h w]", _normal),
    "tok": ("[b t D]", _normal),
    "mem": ("[b h D]", _normal),
    "ids": ("[b t] Index[C]", None),
    "k1": ("[D C 3]", _normal),
    "k2": ("[D C 3 2]", _normal),
    "k3": ("[D C 3 2 3]", _normal),
    "vD": ("[D]", _normal),
    "xyz": ("[b Three t]", _normal),
    "uvw": ("[b Three t]", _normal),
    "grid": ("[b t d 2]", _normal),
    "theta": ("[b 2 3]", _normal),
}


def declared(name, dtype=""):
    """Its type, where floats have the explicit `dtype` if one is given."""
    shape, _, element = OPERANDS[name][0].partition("]")
    is_float = not re.search("i64|Mask|Index|complex", element)
    return f"{shape}] {dtype if is_float else ''}{element}"


def made(name, sizes, dtype=torch.float32):
    """None for an index into an empty axis, or a distribution along one."""
    text, make = OPERANDS[name]
    sizes = DIMS | sizes
    shape = [sizes.get(axis, axis) for axis in text[1 : text.index("]")].split()]
    shape = [int(size) for size in shape]
    if axis := re.search(r"(?:Index\[|over )(\w+)", text):
        if not sizes[axis[1]]:
            return None
        make = make or (lambda shape: torch.randint(sizes[axis[1]], shape))
    value = make(shape)
    if value.is_complex():
        return value.to(torch.promote_types(dtype, torch.complex64))
    return value.to(dtype) if value.is_floating_point() else value
