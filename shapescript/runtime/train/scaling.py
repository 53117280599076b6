"""Loss scaling, without which small gradients round to 0 on their way through f16."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.amp.grad_scaler import GradScaler

# How many `with autocast(f16)` blocks have begun. A loss is only looked into after a new one.
_blocks = 0


def note_f16_block() -> None:
    global _blocks
    _blocks += 1


class LossScale:
    """PyTorch's scaler for one optimiser. It starts with the first loss that passes through f16."""

    def __init__(self, weights: list[Any]) -> None:
        self.scaler: GradScaler | None = None
        self._device = weights[0].device
        # A gradient that is itself f16 cannot be scaled back without the same loss.
        self._is_possible = all(w.dtype != torch.float16 and not w.is_complex() for w in weights)
        self._blocks_seen = -1

    def scaled(self, loss: Tensor) -> Tensor:
        if self.scaler is None and self._blocks_seen != _blocks:
            self._blocks_seen = _blocks
            if self._is_possible and _passes_through_f16(loss):
                self.scaler = GradScaler(self._device.type)
        return loss if self.scaler is None else self.scaler.scale(loss)

    def unscale(self, gradients: list[Tensor]) -> bool:
        """In place. False if the scale made them overflow: it is then lowered for the next call."""
        if self.scaler is None or not gradients:
            return True
        # The scaler reads them from an optimiser's weights.
        holders = [gradient.detach() for gradient in gradients]
        for holder, gradient in zip(holders, gradients, strict=True):
            holder.grad = gradient
        optimizer: Any = SimpleNamespace(param_groups=[{"params": holders}], step=lambda: True)
        is_finite = bool(self.scaler.step(optimizer))
        if is_finite or self.scaler.get_scale() > 1:
            self.scaler.update()
            return is_finite
        # The scale is not to blame, and the caller reports the gradient that is.
        self.scaler.update(1.0)
        return True

    def state(self) -> dict[str, Tensor]:
        if self.scaler is None:
            return {}
        state = self.scaler.state_dict()
        return {
            "loss_scale": torch.tensor([state["scale"], state["_growth_tracker"]], device="cpu")
        }

    def restore(self, saved: Tensor | None) -> None:
        self.scaler, self._blocks_seen = None, -1
        if saved is not None and self._is_possible:
            self.scaler = GradScaler(self._device.type)
            scale, steps = saved.tolist()
            state = {"scale": scale, "_growth_tracker": int(steps)}
            self.scaler.load_state_dict(self.scaler.state_dict() | state)


def _passes_through_f16(loss: Tensor) -> bool:
    pending: list[Any] = [loss.grad_fn] if loss.grad_fn else []
    seen = set(pending)
    for node in pending:
        if any(gradient.dtype == torch.float16 for gradient in node._input_metadata):
            return True
        new = {source for source, _ in node.next_functions if source is not None} - seen
        seen |= new
        pending += new
    return False
