"""An epoch of a 784-300-100-10 network at batch 64: ShapeScript against two PyTorch loops."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from shapescript.hook import import_file, install

EXAMPLES = 60_000
BATCH = 64
ROUNDS = 9
OURS = "ShapeScript"

PROGRAM = f"""
dim Pixels = 784
dim Classes = 10

model Net():
    layer body = Chain(
        Linear(Pixels, 300), sigmoid, Linear(300, 100), sigmoid, Linear(100, Classes)
    )

    fn forward(x: [b Pixels]) -> [b Classes] Logit over Classes:
        return body(x)

fn epoch(images: [n Pixels], labels: [n] Index[Classes]):
    net = Net()
    opt = adam(net)
    for x, y in batches(images, labels, size={BATCH}, shuffle=True):
        minimize(cross_entropy(net(x), y, over=Classes), opt)
"""


def network() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 300), nn.Sigmoid(), nn.Linear(300, 100), nn.Sigmoid(), nn.Linear(100, 10)
    )


def tuned_epoch(images: Tensor, labels: Tensor) -> None:
    net = network()
    optimizer = torch.optim.Adam(net.parameters(), fused=True)
    for batch in torch.randperm(len(images)).split(BATCH):
        optimizer.zero_grad()
        F.cross_entropy(net(images[batch]), labels[batch]).backward()
        optimizer.step()


def usual_epoch(images: Tensor, labels: Tensor) -> None:
    net = network()
    optimizer = torch.optim.Adam(net.parameters())
    for x, y in DataLoader(TensorDataset(images, labels), batch_size=BATCH, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(net(x), y).backward()
        optimizer.step()


def cpu_seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def timings() -> dict[str, list[float]]:
    """Each loop's CPU time on one thread, in rounds, so that all meet the same noise."""
    install()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "training_benchmark.ss")
        path.write_text(PROGRAM)
        program = import_file(str(path))
    loops = {
        OURS: program.epoch,
        "a hand-tuned loop (batches by index, fused Adam)": tuned_epoch,
        "the usual loop (DataLoader, default Adam)": usual_epoch,
    }
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    images, labels = torch.rand(EXAMPLES, 784), torch.randint(10, (EXAMPLES,))
    for loop in loops.values():
        loop(images[: 4 * BATCH], labels[: 4 * BATCH])
    seconds: dict[str, list[float]] = {name: [] for name in loops}
    for round_ in range(ROUNDS):
        for name in reversed(loops) if round_ % 2 else loops:
            seconds[name].append(cpu_seconds(partial(loops[name], images, labels)))
    torch.set_num_threads(threads)
    return seconds


def rows() -> list[tuple[str, str, float]]:
    """What was timed, against what, and the median of our time divided by theirs."""
    seconds = timings()
    ours = seconds.pop(OURS)
    return [
        (
            "an epoch of the 784-300-100-10 network",
            name,
            statistics.median(a / b for a, b in zip(ours, theirs, strict=True)),
        )
        for name, theirs in seconds.items()
    ]


if __name__ == "__main__":
    for what, against, ratio in rows():
        print(f"{what}: {ratio:.2f} times the time of {against}")
