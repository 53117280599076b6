"""The simplest form of a size has its value wherever the facts hold, and is never longer."""

from random import Random

from shapescript_core.sizes import show_size
from shapescript_core.sizes.simplifying import simplest
from tests.sizes.random_sizes import built, evaluated, expression, point
from tests.sizes.test_facts import comparison, facts_of


def test_the_value_is_kept():
    changed = 0
    for seed in range(1500):
        random = Random(seed)
        values, text = point(random), expression(random, 3, "abi")
        stated = [comparison(random, values, "abi") for _ in range(random.randint(0, 3))]
        stated = [one for one in (*stated, "a%2 == 0", "a%b == 0") if evaluated(one, values)]
        if (expected := evaluated(text, values)) is not None:
            plain, simple = map(show_size, (size := built(text), simplest(size, facts_of(stated))))
            assert evaluated(simple, values) == expected, (stated, plain, simple)
            assert len(simple) <= len(plain)
            changed += simple != plain
    assert changed > 30


def test_nothing_changes_where_the_facts_contradict_each_other():
    assert simplest(size := built("min(a,b)"), facts_of(["a > 1", "a < 1"])) is size
