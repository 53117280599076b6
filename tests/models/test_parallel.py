"""`DistributedDataParallel` and FSDP2, on two processes over the loopback interface."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import torch
from torch.testing import assert_close

from tests.models.citizens import NAMES
from tests.models.two_processes import CAN_SHARD, trained, trained_llama


def test_two_processes_train_as_one_does(tmp_path):
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.models.two_processes", str(rank), str(tmp_path)],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "GLOO_SOCKET_IFNAME": loopback},
        )
        for rank in range(2)
    ]
    try:
        assert [rank.wait(timeout=240) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    alone = {name: trained(name, lambda model: model, slice(None)) for name in NAMES}
    if CAN_SHARD:
        alone["Llama"] = trained_llama(slice(None), is_sharded=False)
    for rank in range(2):
        weights, centre = torch.load(tmp_path / f"{rank}.pt")
        assert_close(weights, alone)
        # As for any buffer, DDP gives every rank the first one's state.
        assert_close(centre, torch.full((4,), 0.1))
