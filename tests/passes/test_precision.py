"""What is computed from integers, masks or ranges is rounded once, where it meets a half type."""

from textwrap import indent

import pytest
import torch
from torch.testing import assert_close

from tests.support.running import compiled

BF16, F16 = torch.bfloat16, torch.float16
STEPS = torch.tensor([997, 998, 999])
# The body of a function of `t`, and the same in PyTorch, in f32.
BODIES = {
    "cast": ("return sin(t to float)", lambda t: t.sin()),
    "named": ("u = t to float\nv = u\nreturn sin(v)", lambda t: t.sin()),
    "divided": ("return sin(t / 1)", lambda t: t.sin()),
    "counted": ("return sin((arange(3) + 997) to float)", lambda t: t.sin()),
    "spaced": ("return sin(linspace(997, 999, 3))", lambda t: t.sin()),
    "constant": ("return sin(tensor([997.0, 998.0, 999.0]))", lambda t: t.sin()),
    "viewed": ("return sin(flip(t to float as [k], over=k))", lambda t: t.flip(0).sin()),
    "listed": ("both = [t to float, ones(3)]\nreturn sin(both[0])", lambda t: t.sin()),
    "unpacked": ("u, v = t to float, ones(3)\nreturn sin(u + v)", lambda t: (t + 1).sin()),
    "chosen": ("u = (t to float) if n > 0 else zeros(3)\nreturn sin(u)", lambda t: t.sin()),
    "summed": (
        "u = zeros(3)\nfor _ in range(n):\n    u += t to float\nreturn sin(u)",
        lambda t: (2 * t).sin(),
    ),
    "collected": (
        "us = [(t + i) to float for i in range(2)]\nreturn sin(us[1])",
        lambda t: (t + 1).sin(),
    ),
    "product": ("return sin(eye(3) @ (t to float))", lambda t: t.sin()),
    "masked": (
        "keep = ones(997, 3) > 0 as [k 3]\nreturn sin(sum(keep to float, over=k))",
        lambda t: t[:1].sin(),
    ),
    "passed": ("return halved(sin(t to float)) * 2", lambda t: t.sin()),
}
ss = compiled(
    "fn halved(x: [n]) -> [n]:\n    return x / 2\n"
    + "".join(
        f"fn {name}(t: [3] i64, x: [3], n: int) -> [3]:\n{indent(body, '    ')}\n"
        for name, (body, _) in BODIES.items()
    )
    + """
fn meets(t: [3] i64, x: [3]) -> [3]:
    return x * cos(t to float)
fn share(x: [n], keep: [n] Mask) -> []:
    return sum(where(keep, x, 0), over=n) / sum(keep to float, over=n)
"""
)


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("dtype", [BF16, F16, torch.float32, torch.float64])
def test_at_any_working_precision(name, dtype):
    found = getattr(ss, name)(STEPS, torch.ones(3, dtype=dtype), 2)
    assert found.dtype == dtype
    assert_close(found.double(), BODIES[name][1](STEPS.double()).expand(3), atol=0.01, rtol=0)


@pytest.mark.parametrize("name", BODIES)
def test_under_autocast(name):
    with torch.autocast("cpu", BF16):
        found = getattr(ss, name)(STEPS, torch.ones(3), 2)
    assert_close(found.double(), BODIES[name][1](STEPS.double()).expand(3), atol=0.01, rtol=0)


def test_an_activation_is_not_widened_by_what_it_meets():
    x = torch.tensor([1.0, 2.0, 3.0], dtype=BF16)
    assert_close(ss.meets(STEPS, x), x * STEPS.float().cos().to(BF16))


def test_a_count_that_f16_cannot_hold_still_divides():
    x = torch.full((70_000,), 0.5, dtype=F16)
    found = ss.share(x, torch.ones(70_000, dtype=torch.bool))
    assert_close(found, torch.tensor(0.5, dtype=F16), atol=1e-3, rtol=0)


mixed = compiled("""
    fn scaled(x: [n], gain: [n] bf16) -> [n]:
        return x * gain
    fn exact(x: [n n]) -> [n n]:
        with autocast(bf16):
            with autocast(f32):
                y = x @ x
            return y + 0 * (x @ x)
""")


def test_an_explicit_half_type_never_narrows_a_float():
    assert mixed.scaled(STEPS.float(), torch.ones(3, dtype=BF16)).tolist() == STEPS.tolist()


def test_autocast_to_f32_turns_off_the_one_around_it():
    assert mixed.exact(torch.tensor([[31.0]])).item() == 31 * 31
