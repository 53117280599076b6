"""Elements end up where their axes' names say, by an oracle that only knows `einsum`.

An axis is one letter, and `g` is a group that stands for some of the letters `x` and `y`. Each
program runs with equal sizes too, where PyTorch would not notice two axes swapped.
"""

from math import prod
from random import Random

import pytest
import torch

from tests.support.running import compiled

PROGRAMS = 40


class Layout:
    """Sizes for the letters. A shape is a list of axes, and a merged axis a string of letters."""

    def __init__(self, random, is_equal):
        self.group = "xy"[: random.randint(0, 2)]
        self.sizes = {letter: 3 if is_equal else random.randint(2, 4) for letter in "abcdnmxy"}
        self.sizes["1"] = 1

    def letters(self, shape):
        return "".join(shape).replace("g", self.group).replace("1", "")

    def measure(self, shape):
        axes = [one for axis in shape for one in (self.group if axis == "g" else [axis])]
        return [prod(self.sizes[letter] for letter in axis) for axis in axes]

    def tensor(self, shape):
        return torch.randn(self.measure(shape), dtype=torch.float64)

    def moved(self, x, source, target):
        """Repeats along the letters that only `target` has."""
        old, new = self.letters(source), self.letters(target)
        ones = torch.ones(self.measure(new), dtype=x.dtype)
        product = torch.einsum(f"{old},{new}->{new}", x.reshape(self.measure(old)), ones)
        return product.reshape(self.measure(target))


def written(shape):
    return f"[{' '.join('..g' if axis == 'g' else '*'.join(axis) for axis in shape)}]"


def function(parameters, result, body):
    lines = f"fn f({', '.join(parameters)}) -> {written(result)}:\n    return {body}\n"
    return compiled(lines).f, lines


def cases(least=1):
    """A source of randomness, some axes, and the layouts to run at."""
    torch.manual_seed(0)
    for seed in range(PROGRAMS):
        random = Random(seed)
        axes = random.sample("abcdg", random.randint(least, 4))
        yield random, axes, [Layout(random, is_equal) for is_equal in (True, False, False)]


def assert_same(found, expected, source):
    torch.testing.assert_close(found, expected, msg=lambda text: f"{text}\n{source}")


def with_ones(random, shape):
    return [one for axis in shape for one in [axis, "1"][: 1 + (random.random() < 0.15)]]


def with_merges(random, axes):
    shape = []
    for axis in axes:
        if shape and "g" not in (axis, shape[-1]) and random.random() < 0.35:
            shape[-1] += axis
        else:
            shape.append(axis)
    return with_ones(random, shape)


def test_to_splits_moves_repeats_and_merges():
    for random, axes, layouts in cases():
        moved = axes + ["n"] * (random.random() < 0.3)
        source = with_merges(random, axes)
        target = with_merges(random, random.sample(moved, len(moved)))
        parameters = [f"v: {written(source)}", *(f"{name}: dim" for name in "abcdn")]
        f, text = function(parameters, target, f"v to {written(target)}")
        for layout in layouts:
            v = layout.tensor(source)
            found = f(v, *(layout.sizes[name] for name in "abcdn"))
            assert_same(found, layout.moved(v, source, target), text)


@pytest.mark.parametrize("body", ["v - w", "w / v * u", "where(w > 0, u, v)", "lerp(u, v, w)"])
def test_broadcasting_pairs_axes_by_name(body):
    def part(random, axes):
        if random.random() < 0.3:
            return [axis if axis == "g" or random.random() < 0.5 else "1" for axis in axes]
        return [axis for axis in axes if random.random() < 0.5]

    for random, axes, layouts in cases():
        shapes = {"v": axes, "w": part(random, axes), "u": part(random, axes)}
        f, text = function([f"{n}: {written(s)}" for n, s in shapes.items()], axes, body)
        for layout in layouts:
            given = {name: layout.tensor(shape) for name, shape in shapes.items()}
            whole = {name: layout.moved(given[name], shapes[name], axes) for name in shapes}
            expected = eval(body, {"where": torch.where, "lerp": torch.lerp, **whole})
            assert_same(f(**given), expected, text)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("sum", lambda x: x.sum(-1)),
        ("mean", lambda x: x.mean(-1)),
        ("max", lambda x: x.amax(-1)),
        ("prod", lambda x: x.prod(-1)),
        ("logsumexp", lambda x: x.logsumexp(-1)),
        ("norm", lambda x: x.square().sum(-1).sqrt()),
    ],
)
def test_over_reduces_the_axes_that_it_names(name, oracle):
    for random, axes, layouts in cases():
        chosen = random.sample(axes, random.randint(1, len(axes)))
        kept = [axis for axis in axes if axis not in chosen]
        f, text = function([f"v: {written(axes)}"], kept, f"{name}(v, over=({', '.join(chosen)}))")
        for layout in layouts:
            v = layout.tensor(axes)
            last = layout.moved(v, axes, [*kept, layout.letters(chosen)])
            assert_same(f(v), oracle(last), text)


# Each index as it is written, the positions that it takes of `size`, and the axes that it leaves.
INDICES = [
    (":", lambda size: range(size), "{}"),
    ("1:", lambda size: range(1, size), "{}-1"),
    (":-1", lambda size: range(size - 1), "{}-1"),
    (":-k", lambda size: range(size), "{}-k"),
    ("-k:", lambda size: [], "k"),
    ("1::2", lambda size: range(1, size, 2), "{}//2"),
    ("1", lambda size: 1, ""),
    ("-1", lambda size: size - 1, ""),
    ("None, :", lambda size: [list(range(size))], "1 {}"),
    ("i", lambda size: [[size - 1, 0, 1], [0, 0, 1]], "2 3"),
]


def test_indexing_takes_each_axis_on_its_own():
    """`k` is 0, where `-k` means the end and not, as in Python, the start."""
    for random, axes, layouts in cases(least=2):
        chosen = dict(zip(axes, random.sample(INDICES, len(axes)), strict=True))
        chosen |= {"g": ("...", None, "..g")} if "g" in axes else {}
        indexed = [axis for axis in axes if chosen[axis][0] == "i"]
        parameters = [f"v: {written(axes)}", "k: dim", *(f"i: [2 3] Index[{a}]" for a in indexed)]
        result = " ".join(filter(None, (chosen[axis][2].format(axis) for axis in axes)))
        body = f"v[{', '.join(chosen[axis][0] for axis in axes)}]"
        text = f"fn f({', '.join(parameters)}) -> [{result}]:\n    return {body}\n"
        f = compiled(text).f
        for layout in layouts:
            expected = v = layout.tensor(axes)
            positions = {}
            for dim, letter in reversed(list(enumerate(layout.letters(axes)))):
                if letter in chosen:
                    taken = torch.tensor(chosen[letter][1](v.shape[dim]), dtype=torch.int64)
                    shape = (*expected.shape[:dim], *taken.shape, *expected.shape[dim + 1 :])
                    expected = expected.index_select(dim, taken.flatten()).reshape(shape)
                    positions[letter] = taken
            assert_same(f(v, 0, *(positions[axis] for axis in indexed)), expected, text)
