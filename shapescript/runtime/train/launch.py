"""The setting in which `main` runs: its device, the other processes, and the log folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from shapescript.errors import RunError
from shapescript.runtime.train import metrics, randomness, ranks, streams

_BEST_FIRST = ("cuda", "mps", "cpu")


@contextmanager
def session(
    device: str | None,
    devices: tuple[str, ...],
    logdir: str | None,
    judge: streams.Judge | None = None,
) -> Iterator[torch.device]:
    """Prepare a run and yield its device: `device`, or the first available one of `devices`."""
    chosen = _first_available(devices) if device is None else _requested(device, devices)
    if chosen.type == "cuda":
        torch.cuda.set_device(chosen)
    with ranks.joined(chosen), metrics.logging_to(logdir), streams.judged_by(judge):
        randomness.agree_on_seed()
        yield chosen


def _first_available(devices: tuple[str, ...]) -> torch.device:
    for name in devices or _BEST_FIRST:
        if _count(name):
            return _located(torch.device(name))
    raise RunError(f"this program runs on {' or '.join(devices)}, which this machine does not have")


def _requested(name: str, devices: tuple[str, ...]) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise RunError(f"`{name}` is not a device; try cpu, cuda, cuda:1 or mps") from None
    if devices and device.type not in devices:
        raise RunError(f"`--device {name}` is not among this file's `devices {', '.join(devices)}`")
    return _located(device)


def _located(device: torch.device) -> torch.device:
    """`device` as its tensors report it. Under `torchrun` each process takes its own."""
    if device.type == "cpu":
        return torch.device("cpu")
    index = int(os.environ.get("LOCAL_RANK", "0")) if device.index is None else device.index
    if index >= (count := _count(device.type)):
        raise RunError(
            f"cannot run on {device.type}:{index}: PyTorch finds {count or 'no'} {device.type} "
            f"device{'' if count == 1 else 's'} on this machine"
        )
    return torch.device(device.type, index)


def _count(device_type: str) -> int:
    try:
        backend = torch.get_device_module(device_type)
    except RuntimeError:
        return 0
    return int(backend.device_count())
