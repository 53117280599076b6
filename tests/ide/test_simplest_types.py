"""Hints, hovers and messages show a computed size in its simplest form."""

import pytest
import torch
from torch.testing import assert_close

from shapescript_core.ide.hover import hover
from shapescript_core.ide.inlay_hints import inlay_hints
from tests.support.cursors import fixture
from tests.support.programs import assert_as_marked, reported
from tests.support.running import compiled

DECLARATIONS = """
fn twice(n: dim) -> [2*n]:
    return zeros(2*n)

fn grid(a: dim, c: dim) -> [a*c]:
    return zeros(a*c)

fn halved(x: [n]) -> [(n+1)//2]:
    return x[::2]

fn f(x: [H], v: [m], P: dim) where H % 2 == 0, P >= 1, H % P == 0:
"""
SIZES = {
    "twice(H / 2)": "[H]",
    "twice(m // 2)": "[2*(m//2)]",
    "twice(8 * m)": "[16*m]",
    "grid(4, H // 2)": "[2*H]",
    "grid(H / P, P)": "[H]",
    "grid(H * 2, m * 3)": "[H*2*m*3]",
    "halved(x)": "[H//2]",
    "halved(v)": "[(m+1)//2]",
    "x[H // 2:]": "[H//2]",
    "v[max(0, m - P):]": "[min(P, m)]",
    "x[:min(H, H // 2)]": "[H//2]",
    "(twice(H / 2), 1)": "([H], int)",
}


@pytest.mark.parametrize("value", SIZES)
def test_a_size_reads_alike_everywhere(value):
    found = fixture(f"{DECLARATIONS}    $0y = {value}\n    print(y.nothing)\n")
    [hint] = inlay_hints(found.file, found.offset, len(found.file.text))
    [error] = reported(found.workspace, found.file)
    assert hint.type == SIZES[value]
    assert hover(found.file, found.offset).code == f"y: {SIZES[value]}"
    assert error.message.startswith(f"`{SIZES[value]}`")


def test_what_one_branch_knows_does_not_simplify_after_it():
    found = fixture(f"""{DECLARATIONS}
    if m % 2 == 0:
        y = twice(m // 2)
    else:
        y = twice(m // 2) + 1
    z = y
""")
    hints = inlay_hints(found.file, 0, len(found.file.text))
    assert [hint.type for hint in hints] == ["[m]", "[2*(m//2)]", "[2*(m//2)]"]


def test_a_simplified_axis_is_found_by_its_name_and_still_splits():
    assert_as_marked(f"""{DECLARATIONS}
    print(sum(twice(H / 2), over=H), twice(H / 2) to [H/2 2])
    print(outer(x, twice(H / 2)) to [H 2 H/2])
""")


def test_to_takes_an_axis_as_it_is_shown_or_as_it_was_computed():
    module = compiled("""
        fn doubled(x: [n]) -> [2*n]:
            return concat(x, x + 100, over=n)

        fn f(x: [3*m], h: [H]) -> ([6 m], [2 3*m], [1 6*m], [1 H]) where H % 2 == 0:
            y = doubled(x)
            return y to [6 m], y to [2 3*m], y to [1 6*m], doubled(h[:H/2]) to [1 H]
        """)
    x, h = torch.arange(6.0), torch.arange(4.0)
    y, halves = torch.cat([x, x + 100]), torch.cat([h[:2], h[:2] + 100])
    assert_close(module.f(x, h), (y.view(6, 2), y.view(2, 6), y[None], halves[None]))


def test_a_method_shows_its_models_sizes_multiplied_out():
    found = fixture("""
        model Wide(D: dim):
            fn widen(x: [D]) -> [4*D]:
                return zeros(4*D)

        fn f(net: Wide(8*w), x: [8*w]):
            print(net.$0widen(x))
        """)
    assert hover(found.file, found.offset).code == "fn widen(x: [8*w]) -> [32*w]"
