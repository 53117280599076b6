"""PyTorch's transformations work on compiled functions, through their boundary checks."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from shapescript.errors import ShapeError
from tests.support.running import compiled

SOURCE = """
    dim C = 3

    fn entropy_of(p: [..b C] Prob over C) -> [..b]:
        return -sum(p * log(p + 1e-9), over=C)

    fn loss(
        w: [d C], x: [b t d], y: [b] Index[C], prior: [C] Prob over C, scale: [] Positive
    ) -> [] where t >= 2:
        ramp = arange(t - 1) to float
        logits = sum(x[:, 1:] * ramp, over=t-1) @ w / scale
        return cross_entropy(logits + log(prior), y, over=C) + entropy_of(prior)
"""


@pytest.fixture(scope="module")
def loss():
    return compiled(SOURCE).loss


def expected_loss(w, x, y, prior, scale):
    logits = torch.einsum("btd,t,dc->bc", x[:, 1:], torch.arange(x.shape[1] - 1.0).to(x), w) / scale
    return F.cross_entropy(logits + prior.log(), y) - (prior * prior.log()).sum()


def arguments(rows=5):
    x, y = torch.randn(rows, 6, 4), torch.randint(3, (rows,))
    return torch.randn(4, 3), x, y, torch.tensor([0.2, 0.3, 0.5]), torch.tensor(2.0)


def test_autograd_to_the_second_order(loss):
    w, x, y, prior, scale = (
        one.double() if one.is_floating_point() else one for one in arguments(2)
    )
    inputs = w.requires_grad_(), x.requires_grad_(), y, prior, scale.requires_grad_()
    assert torch.autograd.gradcheck(loss, inputs)
    assert torch.autograd.gradgradcheck(loss, inputs)


@pytest.mark.parametrize("transform", [torch.func.grad, torch.func.jacfwd, torch.func.jacrev])
def test_functional_gradients(loss, transform):
    given = arguments()
    found, expected = (transform(one, argnums=(0, 3, 4))(*given) for one in (loss, expected_loss))
    assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_vmap_over_every_argument(loss):
    cases = [arguments() for _ in range(3)]
    stacked = [torch.stack(parts) for parts in zip(*cases, strict=True)]
    expected = torch.stack([expected_loss(*case) for case in cases])
    assert_close(torch.func.vmap(loss)(*stacked), expected)
    gradients = torch.stack([torch.func.grad(expected_loss)(*case) for case in cases])
    assert_close(torch.func.vmap(torch.func.grad(loss))(*stacked), gradients)


def test_vmap_still_checks_shapes(loss):
    w, *rest = arguments()
    with pytest.raises(ShapeError, match="`w`"):
        torch.func.vmap(lambda one: loss(one, *rest))(w)


def test_the_meta_device(loss):
    result = loss(*(one.to("meta") for one in arguments()))
    assert (result.shape, result.is_meta) == ((), True)


def test_one_graph_serves_every_batch_size(loss):
    torch.compiler.reset()
    graphs = []
    fast = torch.compile(
        loss, fullgraph=True, dynamic=True, backend=lambda g, _: graphs.append(g) or g
    )
    for rows in (5, 8, 13):
        given = arguments(rows)
        assert_close(fast(*given), expected_loss(*given))
    assert len(graphs) == 1


def test_a_compiled_function_has_gradients(loss):
    torch.compiler.reset()
    w, *rest = arguments()
    torch.compile(loss, fullgraph=True, backend="aot_eager")(w.requires_grad_(), *rest).backward()
    assert_close(w.grad, torch.func.grad(expected_loss)(w, *rest))


def test_a_compiled_function_still_refuses_a_wrong_shape(loss):
    torch.compiler.reset()
    fast = torch.compile(loss, backend="eager")
    w, *rest = arguments()
    fast(w, *rest)
    with pytest.raises(ShapeError, match="`w`"):
        fast(w[:, :2], *rest)
