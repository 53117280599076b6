"""Tensor operations that take more than one call of PyTorch. It may use only torch."""

import torch
import torch.nn.functional as F
from torch import Tensor


def clamp(
    x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None
) -> Tensor:
    """Either bound may be a tensor, a number or None."""
    x = x if min is None else x.clamp(min=min)  # type: ignore[arg-type]
    return x if max is None else x.clamp(max=max)  # type: ignore[arg-type]


def lerp(start: Tensor, end: Tensor, weight: Tensor | float) -> Tensor:
    """Under autocast the operands may differ in precision, which PyTorch's refuses."""
    dtype = torch.promote_types(start.dtype, end.dtype)
    if isinstance(weight, Tensor):
        return torch.lerp(start.to(dtype), end.to(dtype), weight.to(dtype))
    return torch.lerp(start.to(dtype), end.to(dtype), weight)


def contract(equation: str, a: Tensor, b: Tensor) -> Tensor:
    dtype = torch.promote_types(a.dtype, b.dtype)
    return torch.einsum(equation, a.to(dtype), b.to(dtype))


def put(x: Tensor, dim: int, index: Tensor, values: Tensor, add: bool) -> Tensor:
    values = values.to(x.dtype)
    return x.scatter_add(dim, index, values) if add else x.scatter(dim, index, values)


def reduced(losses: Tensor, reduction: str) -> Tensor:
    return losses if reduction == "none" else losses.mean() if reduction == "mean" else losses.sum()


def cross_entropy(
    logits: Tensor,
    target: Tensor,
    dim: int,
    weight: Tensor | None = None,
    label_smoothing: float = 0.0,
    reduction: str = "mean",
) -> Tensor:
    """With the classes along any axis."""
    logits = logits.movedim(dim, -1)
    rest = logits.shape[:-1]
    if target.is_floating_point():
        target = target.movedim(dim, -1).reshape(rest.numel(), logits.shape[-1])
    else:
        target = target.reshape(rest.numel())
    rows = logits.reshape(rest.numel(), logits.shape[-1])
    loss = F.cross_entropy(
        rows, target, weight, reduction=reduction, label_smoothing=label_smoothing
    )
    return loss.reshape(rest) if reduction == "none" else loss


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    keep: Tensor | None = None,
    bias: Tensor | None = None,
    scale: float | None = None,
    dropout: float = 0.0,
    grouped: bool = False,
) -> Tensor:
    """`causal` aligns the last query with the last key, and combines with `keep` and `bias`."""
    queries, keys = q.shape[-2], k.shape[-2]
    is_fused = False
    if causal and keep is None and bias is None and queries == keys:
        is_fused = True
    elif causal and queries != 1:
        earlier = torch.ones(queries, keys, dtype=torch.bool, device=q.device).tril(keys - queries)
        keep = earlier if keep is None else keep & earlier
    if bias is not None:
        bias = bias.to(q.dtype)
        keep = bias if keep is None else torch.where(keep, bias, -torch.inf)
    if keep is not None and keep.dim() < 2:
        keep = keep.expand(queries, keys)
    if not grouped and not q.shape[:-2] == k.shape[:-2] == v.shape[:-2]:
        k, v = (one.expand(*q.shape[:-2], *one.shape[-2:]) for one in (k, v))
    return F.scaled_dot_product_attention(
        q, k, v, keep, dropout, is_causal=is_fused, scale=scale, enable_gqa=grouped
    )
