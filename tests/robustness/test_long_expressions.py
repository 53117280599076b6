"""The emitter gives parts of a long expression lines of their own, wherever the expression is."""

from textwrap import indent

import pytest
import torch

from tests.support.running import compiled

# In each body, `§(v)` is a long expression whose value is `v`'s. `x` is 3. Each returns the number.
BODIES = [
    ("return sum(stack([§(x * i) for i in range(3)]), over=all)", 9),
    ("return x * len([i for i in range(9) if §(x * i) > 10])", 15),
    ("return x * len([j for i in range(3) for j in range(int(item(§(x * i))))])", 27),
    ("return [[§(x * i * j) for i in range(3)] for j in range(3)][2][2]", 12),
    ("y = x\nwhile §(y) < 10:\n    y = y + 2\nreturn y", 11),
    ("y = x\nwhile y < 20 and §(y) < 10:\n    y = y + 2\n    continue\nreturn y", 11),
    ("if x > 5:\n    return x\nelif §(x) > 2:\n    return §(x + 1)\nreturn x", 4),
    ("return §(x) + §(x * 2) if x > 0 else §(x * 5)", 9),
    ("return (§(x) if x < 0 else §(x * 5)) + §(x)", 18),
    ("return x * 2 if x < 0 or §(x) < §(x + 1) < §(x + 2) else x", 6),
    ('assert §(x) > 0, f"{§(x * 2)}"\nreturn x * len(f"{§(x):.1f}{§(x * 4):.0f}")', 15),
    ("a, b = §(x), §(x * 2)\na, b = §(b), §(a)\nreturn a - b", 3),
    ("y = §(x)\ny += §(y)\ny *= §(y) - §(x)\nreturn y", 18),
    ("ys = []\nfor i in range(3):\n    ys += [§(x * i)]\nreturn ys[2]", 6),
    ("with no_grad():\n    y = §(x)\nreturn §(y) * y", 9),
    ("return §(§(x) + §(x * 2)) * §(x)", 27),
    ("return (arange(9) to float)[int(item(§(x)))] + §(x)", 6),
    ("return clamp(§(x), min=item(§(x + 1)), max=item(§(x + 2)))", 4),
    ("y = §(x) |> lerp(§(x * 3), 0.5)\nreturn y |> minimum(§(y + 1))", 6),
]


def lengthened(body, stages):
    """Writes each `§(v)` as a pipeline that keeps a number that is not negative."""
    while (start := body.rfind("§(")) >= 0:
        end = next(
            end
            for end in range(start + 2, len(body) + 1)
            if body.count("(", start, end) == body.count(")", start, end)
        )
        body = f"{body[:start]}({body[start + 1 : end]}{' |> relu' * stages}){body[end:]}"
    return body


@pytest.mark.parametrize(("body", "expected"), BODIES)
def test_a_long_expression_runs_where_it_is_written(body, expected):
    lengths = range(3, 12)
    module = compiled(
        "".join(
            f"fn f{stages}(x: []) -> []:\n{indent(lengthened(body, stages), '    ')}\n"
            for stages in lengths
        )
    )
    found = [getattr(module, f"f{stages}")(torch.tensor(3.0)).item() for stages in lengths]
    assert found == [expected] * len(lengths)
