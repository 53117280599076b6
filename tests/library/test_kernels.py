"""Where a kernel goes beyond PyTorch's function."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from shapescript.runtime import kernels
from tests.library.harness import seed
from tests.support.running import compiled


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize(("n_fft", "hop", "width"), [(8, 2, 8), (9, 3, 6), (16, 4, 11), (6, 6, 6)])
def test_istft_is_pytorchs(n_fft, hop, width, normalized):
    seed(0)
    x = torch.randn(3, n_fft // 2 + 1, 7, dtype=torch.complex128)
    window, length = torch.rand(width, dtype=torch.float64) + 0.1, 6 * hop + 1
    expected = torch.istft(x, n_fft, hop, width, window, True, normalized, length=length)
    assert_close(kernels.istft(x, n_fft, hop, length, window, normalized), expected)


def test_istft_gives_zeros_beyond_its_windows():
    module = compiled("""
        fn again(x: [16]) -> [40]:
            return istft(stft(x, 8, 2, hann_window(6)), 8, 2, hann_window(6), length=40)
    """)
    seed(0)
    x = torch.randn(16)
    found = module.again(x)
    assert_close(found[:16], x)
    # The last window is centred on sample 16, and reaches two further.
    assert not found[19:].any()


def test_kl_div_is_never_negative_and_keeps_its_gradient():
    seed(0)
    logits = torch.randn(200, 10).bfloat16()
    logs, target = logits.log_softmax(1).requires_grad_(), logits.softmax(1)
    assert F.kl_div(logs, target, reduction="none").sum(1).min() < 0
    found = kernels.kl_div(logs, target, 1)
    assert found.min() == 0
    found.sum().backward()
    assert_close(logs.grad, -target)


def test_a_rate_that_rounding_took_below_zero():
    module = compiled("fn draw(rate: [n] NonNeg) -> [n]:\n    return poisson(rate)\n")
    assert module.draw(torch.tensor([-1e-7])).tolist() == [0]
