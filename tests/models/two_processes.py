"""One rank of `test_parallel`: trains each model for two steps under DDP, on half of each batch."""

import os
import sys

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from tests.models.citizens import NAMES, batch, build


def trained(name, wrap, rows):
    """In evaluation mode, so that the result does not depend on how rows are shared out."""
    torch.manual_seed(0)
    model = build(name).eval()
    wrapped, optimizer = wrap(model), torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(2):
        optimizer.zero_grad()
        wrapped(batch(8)[rows]).square().mean().backward()
        optimizer.step()
    return model.state_dict()


def centre_after_training(rank):
    model = DistributedDataParallel(build("Centred"))
    model(torch.full((2, 4), rank + 1.0)).sum().backward()
    model.eval()(batch())
    return model.module.centre


def main(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    found = {name: trained(name, DistributedDataParallel, slice(rank, None, 2)) for name in NAMES}
    torch.save((found, centre_after_training(rank)), f"{folder}/{rank}.pt")
    dist.barrier()
    # DDP keeps gloo's threads alive, and now and then they abort a process as Python shuts down.
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
