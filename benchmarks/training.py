"""An epoch of a 784-300-100-10 network at batch 64: ShapeScript against two PyTorch loops."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, permutations
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam
from torch.utils.data import DataLoader, TensorDataset

from shapescript.hook import import_file, install

EXAMPLES = 60_000
BATCH = 64
EPOCHS = 6
# Timing an epoch in parts, by turns, lets every loop meet the same noise.
PART = 100 * BATCH
OURS = "ShapeScript"
TUNED = "a hand-tuned loop (batches by index, fused Adam)"
USUAL = "the usual loop (DataLoader, default Adam)"

PROGRAM = f"""
dim Pixels = 784
dim Classes = 10

model Net():
    layer body = Chain(
        Linear(Pixels, 300), sigmoid, Linear(300, 100), sigmoid, Linear(100, Classes)
    )

    fn forward(x: [b Pixels]) -> [b Classes] Logit over Classes:
        return body(x)

fn prepare() -> (Net(), Optimizer):
    net = Net()
    return net, adam(net)

fn train(net: Net(), opt: Optimizer, images: [n Pixels], labels: [n] Index[Classes]):
    for x, y in batches(images, labels, size={BATCH}, shuffle=True):
        minimize(cross_entropy(net(x), y, over=Classes), opt)
"""


def network() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 300), nn.Sigmoid(), nn.Linear(300, 100), nn.Sigmoid(), nn.Linear(100, 10)
    )


def tuned_loop(net: nn.Module, optimizer: Adam, images: Tensor, labels: Tensor) -> None:
    for batch in torch.split(torch.randperm(len(images)), BATCH):
        optimizer.zero_grad()
        F.cross_entropy(net(images[batch]), labels[batch]).backward()
        optimizer.step()


def usual_loop(net: nn.Module, optimizer: Adam, images: Tensor, labels: Tensor) -> None:
    for x, y in DataLoader(TensorDataset(images, labels), batch_size=BATCH, shuffle=True):
        optimizer.zero_grad()
        F.cross_entropy(net(x), y).backward()
        optimizer.step()


def contenders() -> dict[str, Callable[[Tensor, Tensor], None]]:
    install()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "training_benchmark.ss")
        path.write_text(PROGRAM)
        program = import_file(str(path))
    tuned, usual = network(), network()
    return {
        OURS: partial(program.train, *program.prepare()),
        TUNED: partial(tuned_loop, tuned, Adam(tuned.parameters(), fused=True)),
        USUAL: partial(usual_loop, usual, Adam(usual.parameters())),
    }


def timings() -> dict[str, list[float]]:
    """Each loop's CPU seconds for each part, on one thread."""
    torch.manual_seed(0)
    images, labels = torch.rand(EXAMPLES, 784), torch.randint(10, (EXAMPLES,))
    parts = list(zip(torch.split(images, PART), torch.split(labels, PART), strict=True))
    loops = contenders()
    seconds: dict[str, list[float]] = {name: [] for name in loops}
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for part, order in zip(parts * EPOCHS, cycle(permutations(loops))):
        for name in order:
            start = time.process_time()
            loops[name](*part)
            seconds[name].append(time.process_time() - start)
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
