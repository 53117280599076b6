"""Fixes of PyTorch's spellings compute what PyTorch does, and refactorings change no result."""

import math

import pytest
import torch

from shapescript_core.ide.changes import applied
from shapescript_core.ide.fixes import apply_preferred
from shapescript_core.ide.refactorings import refactorings
from shapescript_core.syntax import tree as t
from tests.support.programs import workspace_of
from tests.support.running import compiled

HEADER = """\
dim H = 2
dim Dh = 3
dim D = H*Dh
dim C = 5
fn f(x: [b D], w: [C D], z: [b C], y: [b] Index[C], q: [b H t Dh], e: [b t D], s: [b t t],
     m: [t t] Mask, v: [b], col: [b 1], img: [b 2 3 3], show: fn([..any] f64)):
"""
SIZES = {"b": 4, "t": 7, "H": 2, "Dh": 3, "D": 6, "C": 5}

SPELLINGS = """
x @ w.T
q @ q.transpose(-2, -1) / math.sqrt(Dh)
q.transpose(1, 2).contiguous().view(b, t, D)
q.permute(2, 0, 3, 1).reshape(t, -1, H)
q.transpose(0, 1).transpose(1, 2).flatten(0, 1)
q.flatten(1, 2).transpose(0, 1)
q.reshape(b*H, t, Dh).transpose(0, 2)
e.view(b, t, H, Dh).transpose(1, 2)
e.view(b, t, Dh, H).permute(3, 0, 1, 2)
e.view(b, t, -1, Dh).view(-1, Dh)
e.view(b*t, 1, 2, 3)
e.view(-1, D) @ w.t()
s.transpose(1, 2)
s.permute(1, 0, 2)
img.view(-1, 18)
img.view(img.shape[0], 6, 3)
torch.flatten(F.relu(img), start_dim=1)
img.flatten(2)
torch.flatten(img)
img.mean(dim=(2, 3))
img.sum(2)
v.view(-1, 1) * x
v.unsqueeze(-1).unsqueeze(0)
col.squeeze(-1) - v
torch.squeeze(col, 1)
F.softmax(s, dim=-1) @ e
F.softmax(s, dim=1)
z.log_softmax(1)
z.sum()
torch.mean(torch.sum(e, dim=(0, 2)))
z / z.exp().sum(dim=1, keepdim=True)
z.max(dim=1)[0]
z.max(0)[1]
torch.max(z, 1).indices
z.max()
(z.argmax(1) == y).float().mean()
(v > 0).float() * v
F.cross_entropy(z, y)
F.cross_entropy(z, y, reduction="none")
F.nll_loss(F.log_softmax(z, dim=1), y)
F.mse_loss(x, x * 2)
F.binary_cross_entropy_with_logits(x, x.sigmoid())
torch.cat([x, z], dim=1)
torch.cat((x, -x))
torch.stack([x, -x])
s.masked_fill(m == 0, float("-inf"))
s.masked_fill(m, -math.inf)
s.masked_fill(~m, 2.0)
z.gather(1, y.unsqueeze(1))
F.scaled_dot_product_attention(q, q, q, is_causal=True)
x * x.size(0) / x.shape[-1] + 1 / x.numel()
torch.zeros((b, D), dtype=torch.long) + 1
-x.pow(2).sub(x - 1)
x.add(1).mul(x).double()
x.matmul(w.T).clamp(min=0).sqrt()
""".strip().split("\n")


def arguments():
    torch.manual_seed(0)
    shapes = {"x": "b D", "w": "C D", "z": "b C", "q": "b H t Dh", "e": "b t D", "s": "b t t"}
    shapes |= {"v": "b", "col": "b 1", "img": "b 2 3 3"}
    values = {
        name: torch.randn([SIZES.get(axis) or int(axis) for axis in shape.split()])
        for name, shape in shapes.items()
    }
    return {**values, "y": torch.tensor([0, 4, 2, 2]), "m": torch.rand(7, 7) > 0.4}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_fixed_spelling_computes_what_pytorch_does(spelling):
    source = apply_preferred(*workspace_of(f"{HEADER}    show(({spelling}) to f64)\n"))
    printed, values = [], arguments()
    compiled(source).f(**values, show=printed.append)
    names = {"torch": torch, "F": torch.nn.functional, "math": math, **SIZES, **values}
    torch.testing.assert_close(printed[0], eval(spelling, names).double(), rtol=1e-5, atol=1e-5)


PROGRAM = """\
dim D = 4

fn step(x: [b D], w: [D D], turns: int) -> ([b D], []):
    total = sum(x, over=all) * 2
    y = x
    for i in range(turns):
        if i % 2 == 0:
            y = tanh(relu(y @ w) - (x - 1)) / (i + 1)
        else:
            x = -(x ** 2) |> sigmoid |> lerp(y, 0.25)
        total += mean(y - x, over=all)
    parts = [y * k for k in range(3)]
    return (parts[2] to [D b] |> transpose) - zeros(b, 4), total
"""


def test_no_refactoring_changes_the_result():
    workspace, file = workspace_of(PROGRAM)
    nodes = list(t.walk(file.items[1].parsed.node))
    stretches = {(node.start, node.end) for node in nodes}
    for block in (node for node in nodes if isinstance(node, t.Block)):
        stretches |= {(a.start, b.end) for a in block.body for b in block.body if a.start < b.end}
    offset = file.items[1].offset
    variants = {
        applied(PROGRAM, action.edits)
        for start, end in stretches
        for action in refactorings(workspace, file, offset + start, offset + end)
    }
    assert len(variants) > 70
    torch.manual_seed(0)
    given = torch.randn(3, 4), torch.randn(4, 4), 4
    expected = compiled(PROGRAM).step(*given)
    for variant in sorted(variants):
        torch.testing.assert_close(compiled(variant).step(*given), expected, msg=variant)
