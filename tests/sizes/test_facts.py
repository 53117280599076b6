"""What follows from facts: never anything false, and all that real models need."""

import re
from random import Random

import pytest

from shapescript_core.sizes import NO_FACTS, Condition
from tests.sizes.random_sizes import LIST, built, evaluated, expression, point
from tests.support.evaluation import COMPARISONS


def condition(text):
    left, op, right = re.split(" (==|!=|<=|>=|<|>) ", text)
    return Condition(built(left), op, built(right))


def facts_of(texts):
    return NO_FACTS.assuming(map(condition, texts))


def comparison(random, values, names):
    """Close to the edge at `values`, where a wrong proof shows."""
    left, right = (expression(random, random.randint(0, 2), names) for _ in range(2))
    if random.random() < 0.2:
        left, right = f"{left}%{expression(random, 0, names)}", "0"
    gap = evaluated(f"{left}-{right}", values)
    if gap and abs(gap) < 1000 and random.random() < 0.6:
        right = f"{right}+({gap + random.choice((-1, 0, 0, 1))})"
    return f"{left} {random.choice([*COMPARISONS, '==', '=='])} {right}"


def unsound(seed):
    """A description of a false proof, if this seed gives one."""
    random = Random(seed)
    names, most = random.choice(["ab", "abc", "abi", "abcdij"]), random.choice((2, 4, 12))
    values = point(random, most)
    stated = [comparison(random, values, names) for _ in range(random.randint(0, 9))]
    stated = [text for text in stated if evaluated(text, values)]
    facts = facts_of(stated)
    points = [values, *(point(random, most) for _ in range(20))]
    points = [one for one in points if all(evaluated(text, one) for text in stated)]
    for _ in range(8):
        goal = comparison(random, values, names)
        decided = facts.decide(condition(goal))
        for one in points:
            if decided is not None and evaluated(goal, one) not in (None, decided):
                return f"{stated} decide that {goal} is {decided}, but not at {one}"
    return None


@pytest.mark.parametrize("first", range(0, 1200, 300))
def test_nothing_false_follows_from_true_facts(first):
    assert not list(filter(None, map(unsound, range(first, first + 300))))


def test_a_fact_follows_from_itself_among_others():
    missed = []
    for seed in range(1000):
        random = Random(seed)
        values = point(random)
        stated = [comparison(random, values, "abcdi") for _ in range(4)]
        stated = [text for text in stated if evaluated(text, values)]
        facts = facts_of(stated)
        missed += [(text, stated) for text in stated if not facts.proves(condition(text))]
    assert not missed


# In convolutions `a` is the size, `b` the stride, `c` the kernel and `d` the padding.
NEEDED = """
    : (a+2*1-3)//1+1 == a
    : (a+2*d-(2*d+1))//1+1 == a
    b >= 1: (a+2*1-3)//b+1 == (a-1)//b+1
    b >= 1: (a+2*d-(2*d+1))//b+1 == (a+b-1)//b
    c % 2 == 1: a+2*(c//2)-c+1 == a
    c % 2 == 1: a+2*((c-1)//2)-c+1 == a
    c % 2 == 1, b >= 1: (a+2*(c//2)-c)//b+1 == (a-1)//b+1
    c % 2 == 1: a+2*(d*(c//2))-d*(c-1)-1+1 == a
    c % 2 == 1: a+2*(d*(c-1)//2)-d*(c-1) == a
    c % 2 == 1: c >= 1
    c % 2 != 0: c % 2 == 1
    c % 2 != 1: 2*(c//2) == c
    b >= 1: (a-b)//b+1 == a//b
    b >= 1, a % b == 0: ((a-b)//b+1)*b == a
    b >= 1, a % b == 0: (a-1)//b+1 == a//b
    b >= 1, a % b == 0: (a+b-1)//b == a//b
    b >= 1: (a*b-1)//b+1 == a
    b >= 1, a >= 1: (a-1)//b+1 >= 1
    b >= 1, a >= 1: (a-1)//b+1 <= a
    b >= 1, a+2*d >= c: (a+2*d-c)//b+1 >= 1
    b >= 1, a >= 1, c >= 1: (a-1)*b+c >= 1
    b >= 1, a >= c, (a-c) % b == 0: ((a-c)//b)*b+c == a
    a % 2 == 0: (a+2-3)//2+1 == a//2
    a % 2 == 0: ((a+2-4)//2+1-1)*2-2+4 == a
    a % 4 == 0: (a//2) % 2 == 0
    a % 4 == 0: 2*(a//2//2) == a//2
    a % 32 == 0: ((((a+1)//2+1)//2+1)//2)*8 == a
    a % 8 == 0, a >= 1: a//8 >= 1
    a >= 28: (a-4)//2-4 >= 2
    : 2*(c//2) <= c
    a % 6 == 0: a % 3 == 0
    a % 2 == 0, a % 3 == 0: a % 6 == 0
    a % 4 == 0, a % 6 == 0: a % 12 == 0
    a % 4 == 0, a % 2 == 0: 4*(a//4) == a
    a % b == 0: (3*a) % b == 0
    a % b == 0: (a*c) % b == 0
    a % b == 0, c % b == 0: (a+c) % b == 0
    a % b == 0, b % c == 0: a % c == 0
    a % (b*c) == 0: a % b == 0
    a % (2*b) == 0: (a//b) % 2 == 0
    a % b == 0, (a//b) % 2 == 0: 2*b*(a//b//2) == a
    a % b == 0, b % c == 0: (b//c)*c*(a//b) == a
    a % b == 0, a % c == 0: c*(a//c) == b*(a//b)
    a % b == 0, a % c == 0: a % b == 0
    a % b == 0, a % c == 0: a % c == 0
    a % b == 0, c % b == 0: (a//b)*(c//b)*b*b == a*c
    a % b == 0, a >= 1, b >= 1: a//b >= 1
    a % b == 0, a >= 1, b >= 1: a >= b
    a == b*c: a//b == c
    2*a == b: b//2 == a
    2*a == 2*b: a == b
    a == b, b == c: (a+1)//d == (c+1)//d
    a <= b, b <= a: a == b
    a % 2**b == 0, b >= 1: a % 2 == 0
    a % 2**(b+1) == 0: (a//2) % 2**b == 0
    a % 2**b == 0, b >= 1: (a//2) % 2**(b-1) == 0
    b >= 1: 2*2**(b-1) == 2**b
    : 2**a >= 1
    a >= 1, b >= 1: a*b >= 1
    a >= 2, b >= 1, c >= 1: a*b*c >= 2
    a >= 1, b >= 1, c >= 2: a*b*c >= 2
    a >= 1, b >= 1, c >= 1, d >= 2: a*b*c*d >= 2
    a >= 2, b >= 2: a*b >= 4
    a*b >= 1: a >= 1
    b >= 1: a*b >= a
    a <= b: a*c <= b*c
    i >= 0, i < a: i*b+b <= a*b
    i >= 0, i < a//b, b >= 1: i*b+b <= a
    b >= 1: i % b < b
    b >= 1: i % b >= 0
    b >= 1: (a//b)*b <= a
    b >= 1: ((a+b-1)//b)*b >= a
    b >= 1: (a+(b-a%b)%b) % b == 0
    b >= 1: (a+(-a)%b) % b == 0
    : min(a,b) <= b
    : a-min(a,b) >= 0
    : a-max(a-b,0) == min(a,b)
    : min(a,b)+max(a,b) == a+b
    a <= b: min(a,b) == a
    a <= b: min(a,b)//2 == a//2
    a >= 1, b >= 1: min(a,b) >= 1
    a != 0: a >= 1
    a < b, b < c: a+2 <= c
    a+b <= c: a <= c
    len(xs) > 0: len(xs)-1 >= 0
    len(xs) >= 1, len(xs) <= 1: xs[0] == xs[len(xs)-1]
    b <= 0: a//2**b == a
    a <= b, b <= a: a//c == b//c
    a//2 == 3: a >= 6
    a*b == 6: a >= 1
"""


def parsed(table):
    rows = (line.strip().split(": ") for line in table.strip().splitlines())
    return [([one for one in stated.split(", ") if one], goal) for stated, goal in rows]


@pytest.mark.parametrize(("stated", "goal"), parsed(NEEDED), ids=str)
def test_what_models_need_is_proved(stated, goal):
    random = Random(0)
    for values in (point(random, 8) for _ in range(100)):
        if all(evaluated(text, values) for text in stated):
            assert evaluated(goal, values) in (True, None), "the table is wrong"
    for order in (stated, stated[::-1]):
        assert facts_of(order).decide(condition(goal)) is True


UNDECIDED = """
    : 2*(a//2) == a
    : a >= 1
    : i >= 0
    a % 2 == 0: a % 4 == 0
    a % 2 == 0, a % 4 == 0: a % 8 == 0
    a % b == 0, a % c == 0: a % (b*c) == 0
    a*b == c*d: a == c
    a*b == a*c: b == c
    b >= 1: a*b >= 1
    b >= 1: (a-1)//b+1 == a//b
"""


@pytest.mark.parametrize(("stated", "goal"), parsed(UNDECIDED), ids=str)
def test_what_may_be_either_is_undecided(stated, goal):
    assert facts_of(stated).decide(condition(goal)) is None


def test_a_fact_about_a_list_holds_for_each_element():
    even = Condition(built("a%2", {"a": LIST}), "==", built("0"), each=LIST)
    facts = NO_FACTS.assuming([even])
    assert facts.proves(condition("2*(xs[a]//2) == xs[a]"))
    assert not facts.proves(condition("xs[a] == xs[b]"))
    assert not facts.proves(condition("len(xs)%2 == 0"))


def test_anything_holds_where_facts_contradict_each_other():
    assert facts_of(["a < b", "b <= a"]).proves(condition("c == d"))
