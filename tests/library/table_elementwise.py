"""Each elementwise expression, with the same in PyTorch. Formulas stand in for simple calls."""

import math

import torch
import torch.nn.functional as F


def _normal_cdf(x):
    return 0.5 * (1 + (x / math.sqrt(2)).erf())


def _method(name):
    return lambda x: getattr(x, name)()


def _method_below_one(name):
    return lambda p: getattr(p, name)()


_ANYWHERE = (
    "abs sign exp expm1 sin cos atan sinh cosh tanh asinh sinc erf erfc i0 floor ceil round trunc"
    " frac relu sigmoid deg2rad rad2deg detach"
)
_BELOW_ONE = "sqrt log log2 log10 log1p tan asin acos atanh erfinv lgamma digamma"

CASES = {
    **{f"{name}(x)": _method(name) for name in _ANYWHERE.split()},
    **{f"{name}(p)": _method_below_one(name) for name in _BELOW_ONE.split()},
    "abs(i)": lambda i: i.abs(),
    "relu(i)": lambda i: i * (i > 0),
    "floor(i)": lambda i: i,
    "square(x)": lambda x: x * x,
    "rsqrt(pos)": lambda pos: pos**-0.5,
    "reciprocal(pos)": lambda pos: 1 / pos,
    "pow(x, 2)": lambda x: x * x,
    "pow(10000, x / d)": lambda x, d: 10000 ** (x / d),
    "pow(pos, vt)": lambda pos, vt: pos ** vt[:, None],
    "exp2(x)": lambda x: 2**x,
    "acosh(pos + 1)": lambda pos: (pos + 1).acosh(),
    "logaddexp(x, bt)": lambda x, bt: (x.exp() + bt[..., None].exp()).log(),
    "xlogy(x, pos)": lambda x, pos: x * pos.log(),
    "logit(p)": lambda p: (p / (1 - p)).log(),
    "logit(p, eps=0.2)": lambda p: p.clamp(0.2, 0.8).logit(),
    "atan2(x, y)": lambda x, y: torch.complex(y, x).angle(),
    "hypot(x, 2)": lambda x: (x * x + 4).sqrt(),
    "ndtr(x)": _normal_cdf,
    "ndtri(p)": lambda p: math.sqrt(2) * (2 * p - 1).erfinv(),
    "round(x, decimals=1)": lambda x: (x * 10).round() / 10,
    "fmod(x, pos)": lambda x, pos: x - (x / pos).trunc() * pos,
    "copysign(x, vt)": lambda x, vt: x.abs() * vt.sign()[:, None],
    "maximum(x, vt)": lambda x, vt: torch.where(x > vt[:, None], x, vt[:, None]),
    "maximum(i, 0)": lambda i: i.relu(),
    "minimum(x, y)": lambda x, y: torch.where(x < y, x, y),
    "minimum(0.5, x)": lambda x: x.clamp(max=0.5),
    "clamp(x, -0.5, 1)": lambda x: x.clamp(-0.5, 1),
    "clamp(x, max=y)": lambda x, y: torch.minimum(x, y),
    "clamp(x, bt, 0.5)": lambda x, bt: torch.maximum(x, bt[..., None]).clamp(max=0.5),
    "clamp(x, -1e9, 1e9)": lambda x: x,
    "threshold(x, 0, -1e9)": lambda x: x.masked_fill(x <= 0, -1e9),
    "clamp(i, 0, 2)": lambda i: i.clamp(0, 2),
    "lerp(x, y, 0.25)": lambda x, y: 0.75 * x + 0.25 * y,
    "lerp(x, y, vt)": lambda x, y, vt: x + (y - x) * vt[:, None],
    "where(keep, x, y)": lambda keep, x, y: keep * x + ~keep * y,
    "where(seen, x, 0.5)": lambda seen, x: x.masked_fill(~seen[..., None], 0.5),
    "where(keep, -1, i)": lambda keep, i: i.masked_fill(keep, -1),
    "where(keep, 1, 0)": lambda keep: keep.long(),
    "where(keep, 1.5, 0)": lambda keep: keep * 1.5,
    "mask(x, seen)": lambda x, seen: x.masked_fill(~seen[..., None], -math.inf),
    "nan_to_num(mask(x, keep), neginf=-9)": lambda x, keep: x.masked_fill(~keep, -9),
    "nan_to_num(acos(x), 2)": lambda x: x.acos().masked_fill(x.abs() > 1, 2),
    "isnan(acos(x))": lambda x: x.abs() > 1,
    "isinf(mask(x, keep))": lambda keep: ~keep,
    "isfinite(mask(x, keep))": lambda keep: keep,
    "isclose(x, y, rtol=0.5, atol=0.1)": lambda x, y: (x - y).abs() <= 0.1 + 0.5 * y.abs(),
    "relu6(8 * x)": lambda x: (8 * x).clamp(0, 6),
    "leaky_relu(x)": lambda x: torch.where(x > 0, x, 0.01 * x),
    "leaky_relu(x, 0.2)": lambda x: torch.where(x > 0, x, 0.2 * x),
    "elu(x, 2)": lambda x: torch.where(x > 0, x, 2 * x.expm1()),
    "celu(x, 2)": lambda x: torch.where(x > 0, x, 2 * (x / 2).expm1()),
    "selu(x)": lambda x: 1.0507009873554805 * F.elu(x, 1.6732632423543772),
    "gelu(x)": lambda x: x * _normal_cdf(x),
    'gelu(x, approximate="tanh")': lambda x: F.gelu(x, approximate="tanh"),
    "silu(x)": lambda x: x * x.sigmoid(),
    "mish(x)": lambda x: x * x.exp().log1p().tanh(),
    "logsigmoid(x)": lambda x: x.sigmoid().log(),
    "hardsigmoid(3 * x)": lambda x: (x / 2 + 0.5).clamp(0, 1),
    "hardswish(x)": lambda x: x * (x / 6 + 0.5).clamp(0, 1),
    "hardtanh(x, max_val=0.5)": lambda x: x.clamp(-1, 0.5),
    "softplus(x, beta=2)": lambda x: (2 * x).exp().log1p() / 2,
    "softsign(x)": lambda x: x / (1 + x.abs()),
    "tanhshrink(x)": lambda x: x - x.tanh(),
    "softshrink(x)": lambda x: x.sign() * (x.abs() - 0.5).relu(),
    "hardshrink(x, 1)": lambda x: x * (x.abs() > 1),
    "threshold(x, 0.5, -2)": lambda x: x.masked_fill(x <= 0.5, -2),
    "prelu(img, vC)": lambda img, vC: torch.where(img > 0, img, vC[:, None, None] * img),
    "glu(seq, over=C)": lambda seq: seq[:, :2] * seq[:, 2:].sigmoid(),
    "dropout(x, 0.3)": lambda x: F.dropout(x, 0.3),
    "dropout1d(seq)": lambda seq: F.dropout1d(seq),
    "dropout2d(img, 0.3)": lambda img: F.dropout2d(img, 0.3),
    "dropout3d(vol, p=0.3)": lambda vol: F.dropout3d(vol, 0.3),
    "alpha_dropout(x, 0.3)": lambda x: F.alpha_dropout(x, 0.3, training=True),
    "complex(x, vt)": lambda x, vt: x + 1j * vt[:, None],
    "polar(pos, x)": lambda pos, x: pos * (1j * x).exp(),
    "real(cx)": lambda cx: cx.real,
    "imag(conj(cx))": lambda cx: -cx.imag,
    "abs(cx)": lambda cx: cx.real.hypot(cx.imag),
    "angle(cx)": lambda cx: cx.imag.atan2(cx.real),
    "exp(cx)": lambda cx: torch.polar(cx.real.exp(), cx.imag),
    "view_as_complex(grid)": lambda grid: grid[..., 0] + 1j * grid[..., 1],
    "view_as_real(cx)": lambda cx: torch.stack([cx.real, cx.imag], -1),
}
