"""The processes of one run, and what they exchange.

Every exchange starts with `barrier`, so processes that took different paths through the program get
an error, not a hang or each other's unrelated numbers.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor
from torch.utils.data import get_worker_info

from shapescript.errors import RunError

_PLACE_BYTES = 96

Value = TypeVar("Value")
Number = TypeVar("Number", int, float)


@dataclass
class World:
    """This process's position. It computes on `own_device`, and exchanges on `device`."""

    rank: int = 0
    size: int = 1
    device: str = "cpu"
    own_device: str = "cpu"


world = World()


@contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Join the other processes that `torchrun` started, if there are any."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or not dist.is_torchelastic_launched():
        yield
        return
    # Without NCCL, as on Windows, tensors are exchanged through the CPU.
    has_nccl = device.type == "cuda" and dist.is_nccl_available()
    with _reaching_others():
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo")
    world.rank, world.size = dist.get_rank(), dist.get_world_size()
    world.own_device = str(device)
    world.device = str(device) if has_nccl else "cpu"
    try:
        yield
        barrier("the end of the program")
    finally:
        world.rank, world.size, world.device = 0, 1, "cpu"
        dist.destroy_process_group()


def barrier(place: str) -> None:
    """Wait for the other processes, which must have come to the same place."""
    if world.size == 1:
        return
    text = bytearray(place.encode().ljust(_PLACE_BYTES))
    mine = torch.frombuffer(text, dtype=torch.uint8, count=_PLACE_BYTES)
    places = [torch.empty_like(mine) for _ in range(world.size)]
    with _reaching_others():
        dist.all_gather(places, mine)
    for rank, theirs in enumerate(places):
        if not torch.equal(theirs, mine):
            raise RunError(
                f"the processes took different paths: process {world.rank} is at {place}, and "
                f"process {rank} is at {bytes(theirs.tolist()).decode().rstrip()}\n"
                "In a training loop each process has its own rows and random numbers, so a "
                "condition on them can differ. Decide on a value computed outside that loop."
            )


def all_gather(value: Value) -> list[Value]:
    """What each process passed, by rank. They must have met."""
    values: list[Any] = [None] * world.size
    with _reaching_others():
        dist.all_gather_object(values, value)
    return values


def all_reduce(values: Tensor) -> None:
    """Overwrite `values`, which is on `world.device`, with its sum over all processes."""
    with _reaching_others():
        dist.all_reduce(values)


def broadcast(tensors: Iterable[Tensor]) -> None:
    """Overwrite `tensors` with those of process 0."""
    if world.size == 1:
        return
    by_dtype = defaultdict(list)
    for tensor in tensors:
        by_dtype[tensor.dtype].append(tensor)
    for group in by_dtype.values():
        flat = torch.cat([tensor.detach().reshape(-1).to(world.device) for tensor in group])
        with _reaching_others():
            dist.broadcast(flat.view(torch.uint8), src=0)
        sizes = [tensor.numel() for tensor in group]
        for tensor, values in zip(group, torch.split(flat, sizes), strict=True):
            # Through `data`: batch norm's graph holds its statistics, and would refuse to run
            # backward after a write that autograd sees, though it does not read them.
            tensor.data.copy_(values.view_as(tensor))


def first_says(number: Number, place: str) -> Number:
    """Meet at `place`, and return the `number` that process 0 passed."""
    if world.size == 1:
        return number
    barrier(place)
    dtype = torch.float64 if isinstance(number, float) else torch.int64
    answer = torch.tensor([number], dtype=dtype, device="cpu")
    broadcast([answer])
    return type(number)(answer.item())


def warn(message: str) -> None:
    """Once for the whole run."""
    if world.rank == 0:
        print(f"warning: {message}", file=sys.stderr)


def shared_time(reading: float) -> float:
    """Process 0's `reading` of the clock, so that all of them run out of time together."""
    return first_says(reading, "`time`") if get_worker_info() is None else reading


@contextmanager
def _reaching_others() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(f"another process of this run has stopped or is silent: {error}") from None
