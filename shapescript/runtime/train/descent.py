"""One step of gradient descent: differentiate, combine the processes, check, clip and update."""

import math
from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor

from shapescript.errors import RunError
from shapescript.runtime.train import ranks, streams, terminal
from shapescript.runtime.train.optimizers import Optimizer
from shapescript.runtime.train.settings import require_at_least

Gradients = dict[str, Tensor]

# How autograd says that a graph was freed, or that a weight in it has changed since.
_STALE_GRAPH = ("through the graph a second time", "modified by an inplace operation")


def minimize(loss: Tensor, opt: Optimizer, clip: float | None = None, every: int = 1) -> None:
    """Move `opt`'s weights, and no others, down the gradient of `loss`.

    The weights move once in `every` calls, by the mean of those calls' gradients. `clip` limits
    the norm of that mean.
    """
    require_at_least(1, every=every)
    if clip is not None and not clip > 0:
        raise RunError(f"`clip` must be above 0, not {clip}")
    gradients = _differentiate(loss, opt)
    loss = loss.detach()
    if ranks.world.size > 1:
        loss, gradients = _combine_processes(loss, gradients, opt)
    value = loss.item()
    _require_usable(value, gradients, opt)
    terminal.report_loss(opt, value)

    if every > 1 or opt.accumulated_losses:
        _accumulate(gradients, opt)
        if opt.accumulated_losses < every:
            return
        gradients = _take_mean(opt)
    if clip is not None:
        _limit_norm(gradients, clip)
    opt.step(gradients)


def _differentiate(loss: Tensor, opt: Optimizer) -> Gradients:
    """The gradients of the parameters that `loss` depends on."""
    unfrozen = [parameter for parameter in opt.parameters.values() if parameter.requires_grad]
    if not loss.requires_grad or not unfrozen:
        return {}
    if torch.is_autocast_enabled(loss.device.type):
        with torch.autocast(loss.device.type, enabled=False):
            return _differentiate(loss, opt)
    for parameter in opt.parameters.values():
        parameter.grad = None
    try:
        # Unlike `autograd.grad`, this gives each gradient its own memory, laid out as its
        # parameter is, which fused updates rely on.
        torch.autograd.backward(loss, inputs=unfrozen)
    except RuntimeError as error:
        if not any(symptom in str(error) for symptom in _STALE_GRAPH):
            raise
        raise RunError(
            "this loss uses a value from before an earlier `minimize` or change of the weights\n"
            "Compute that value again, `detach` it, or add the losses and minimize once."
        ) from None
    gradients = {}
    for name, parameter in opt.parameters.items():
        if parameter.grad is not None:
            gradients[name] = parameter.grad.to_dense()
            parameter.grad = None
    return gradients


def _combine_processes(loss: Tensor, own: Gradients, opt: Optimizer) -> tuple[Tensor, Gradients]:
    """The loss and gradients of the whole batch, from each process's mean over its rows."""
    weight = streams.join_step(opt)
    parameters = opt.parameters
    dtype = reduce(torch.promote_types, (p.dtype for p in parameters.values()), torch.float32)
    sizes = [1, len(parameters), *(p.numel() for p in parameters.values())]
    flat = torch.zeros(sum(sizes), dtype=dtype, device=ranks.world.device)
    total_loss, used, *pieces = torch.split(flat, sizes)
    if weight:
        total_loss.copy_(loss)
        used.copy_(torch.tensor([name in own for name in parameters]))
        for name, piece in zip(parameters, pieces, strict=True):
            if name in own:
                piece.view_as(own[name]).copy_(own[name])
    ranks.add_up(flat.mul_(weight))
    ranks.take_from_first(opt.buffers())
    return total_loss, {
        name: torch.empty_like(p).copy_(piece.view_as(p))
        for (name, p), piece, users in zip(parameters.items(), pieces, used.tolist(), strict=True)
        if users
    }


def _require_usable(loss: float, gradients: Gradients, opt: Optimizer) -> None:
    if not math.isfinite(loss):
        raise RunError(
            f"the loss is {loss} at step {opt.steps + 1}; the weights were left as they were\n"
            "Look for a learning rate that is too high, a `log` or a division of 0, or bad data."
        )
    if not gradients:
        raise RunError(
            "this loss does not depend on any weight of this optimiser\n"
            "It comes from another model, or from inside `eval` or `no_grad`, or through a step "
            "without a gradient, such as `detach`, `argmax` or a comparison."
        )
    # A sum is the cheapest full pass. It can overflow, so a failure is only a reason to look.
    if math.isfinite(torch.stack([gradient.sum() for gradient in gradients.values()]).sum()):
        return
    for name, gradient in gradients.items():
        if not gradient.isfinite().all():
            raise RunError(
                f"the loss is {loss:.4g} at step {opt.steps + 1}, but the gradient of "
                f"`{name or 'the weight'}` is not finite; the weights were left as they were\n"
                "Look for a `sqrt`, `log` or division at 0, also in the unused half of a `where`."
            )


def _accumulate(gradients: Gradients, opt: Optimizer) -> None:
    for name, gradient in gradients.items():
        if name in opt.accumulated:
            gradient.add_(opt.accumulated[name])
        opt.accumulated[name] = gradient
    opt.accumulated_losses += 1


def _take_mean(opt: Optimizer) -> Gradients:
    sums, count = opt.accumulated, opt.accumulated_losses
    opt.accumulated, opt.accumulated_losses = {}, 0
    # In the parameters' order, so that the norm rounds the same way after a checkpoint.
    return {name: sums[name].div_(count) for name in opt.parameters if name in sums}


def _limit_norm(gradients: Gradients, limit: float) -> None:
    """What `clip_grad_norm_` does, but a norm that overflows does not wipe the gradients out."""
    norm = _norm(gradients.values())
    if math.isinf(norm):
        norm = _norm(gradient.cpu().double() for gradient in gradients.values())
    if (scale := limit / (norm + 1e-6)) < 1:
        for gradient in gradients.values():
            gradient.mul_(scale)


def _norm(tensors: Iterable[Tensor]) -> float:
    norms = [
        torch.linalg.vector_norm(t, dtype=torch.promote_types(t.dtype, torch.float32))
        for t in tensors
    ]
    return float(torch.linalg.vector_norm(torch.stack(norms)))
