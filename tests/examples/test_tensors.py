"""The programs in examples/tensors, against plain PyTorch."""

from functools import cache
from itertools import product
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from tests.support.running import compiled

EXAMPLES = Path(__file__).parents[2] / "examples" / "tensors"


@cache
def example(name):
    return compiled((EXAMPLES / f"{name}.ss").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def rotated(x, start=0):
    t, d = x.shape[-2:]
    angles = torch.arange(start, start + t)[:, None] / 10000 ** (torch.arange(0, d, 2) / d)
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * torch.exp(1j * angles)).flatten(-2)


@pytest.mark.parametrize("shape", [(5, 8), (2, 3, 4, 6), (2, 2, 2)])
def test_rotation_is_a_complex_product(shape):
    x = torch.randn(shape)
    assert_close(example("rotary").rotate(x, start=3), rotated(x, start=3))


def test_rotation_in_bf16_keeps_far_positions_apart():
    x = torch.randn(4, 8)
    found = example("rotary").rotate(x.bfloat16(), start=1001)
    assert_close(found, rotated(x, start=1001).bfloat16(), rtol=0, atol=0.05)


@pytest.mark.parametrize("queries", [1, 2, 5])
def test_rotary_attention_works_with_a_cache(queries):
    q, k, v = torch.randn(3, 2, 4, 5, 8)
    whole = F.scaled_dot_product_attention(rotated(q), rotated(k), v, is_causal=True)
    assert_close(example("rotary").attend(q[:, :, -queries:], k, v), whole[:, :, -queries:])


def test_the_paired_loss():
    a, b = torch.randn(2, 6, 6)
    scores = F.cosine_similarity(a[:, None], b[None], dim=2) / 0.07
    expected = -(scores.log_softmax(0).diag() + scores.log_softmax(1).diag()).mean() / 2
    assert_close(example("contrastive").paired_loss(a, b), expected)


def test_the_two_view_loss():
    views = torch.randn(8, 5)
    weights = (F.cosine_similarity(views[:, None], views[None], dim=2) / 0.5).exp()
    chances = [weights[i, (i + 4) % 8] / (weights[i].sum() - weights[i, i]) for i in range(8)]
    expected = -torch.stack(chances).log().mean()
    assert_close(example("contrastive").two_view_loss(views[:4], views[4:]), expected)


@pytest.mark.parametrize("features", [2, 4])
def test_kmeans_with_an_empty_cluster(features):
    points = torch.randn(60, features)
    start = torch.cat([points[:3], torch.full((1, features), 100.0)])
    expected = start.clone()
    for _ in range(100):
        cluster = (points[:, None] - expected).square().sum(2).argmin(1)
        expected[:3] = torch.stack([points[cluster == k].mean(0) for k in range(3)])
    assert_close(example("kmeans").kmeans(points, start), (expected, cluster))


def random_boxes(n):
    corners = torch.randint(8, (n, 2))
    return torch.cat([corners, corners + torch.randint(1, 8, (n, 2))], 1).float()


def counted_iou(first, second):
    """By counting the unit squares that each box covers."""
    a, b = torch.zeros(2, 16, 16, dtype=torch.bool)
    for grid, box in ((a, first), (b, second)):
        left, top, right, bottom = box.long()
        grid[left:right, top:bottom] = True
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize(("n", "m"), [(3, 5), (4, 4), (1, 2)])
def test_iou(n, m):
    first, second = random_boxes(n), random_boxes(m)
    expected = torch.tensor([[counted_iou(a, b) for b in second] for a in first])
    assert_close(example("boxes").iou(first, second), expected)


@pytest.mark.parametrize("n", [0, 1, 30])
def test_suppression(n):
    boxes, scores = random_boxes(n), torch.rand(n)
    kept = []
    for i in scores.argsort(descending=True).tolist():
        if all(counted_iou(boxes[i], boxes[j]) <= 0.27 for j in kept):
            kept.append(i)
    assert example("boxes").suppress(boxes, scores, 0.27).tolist() == kept


@pytest.mark.parametrize("width", [1, 3, 4, 16])
def test_beam_search(width):
    trigrams = torch.randn(4, 4, 4)
    log_probs = trigrams.log_softmax(2)
    best = [(0.0, [2, 0])]
    for _ in range(3):
        longer = [
            (total + log_probs[*row[-2:], token].item(), [*row, token])
            for (total, row), token in product(best, range(4))
        ]
        best = sorted(longer, reverse=True)[:width]
    beams, totals = example("beam_search").beam_search(
        lambda rows: trigrams[rows[:, -2], rows[:, -1]], torch.tensor([2, 0]), 4, width, 3
    )
    assert beams.tolist() == [row for _, row in best]
    assert totals.tolist() == pytest.approx([total for total, _ in best])
