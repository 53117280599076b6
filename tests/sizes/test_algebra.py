"""Normal forms, substitution and printing, against Python's integers."""

from random import Random

import pytest

from shapescript_core.sizes import ONE, SizeList, TooLarge, Var, number, show_size
from tests.sizes.random_sizes import LIST, NAMES, built, by_var, evaluated, expression, point
from tests.support.evaluation import value_of

SEEDS = range(4)


def cases(seed, count=600):
    """Each text with its size, and points where it has a value."""
    random = Random(seed)
    for _ in range(count):
        text = expression(random, 4)
        points = [point(random) for _ in range(5)]
        yield random, text, built(text), [one for one in points if evaluated(text, one) is not None]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_normal_form_has_the_value_of_its_expression(seed):
    for _, text, size, points in cases(seed):
        for values in points:
            expected = evaluated(text, values)
            for form in (size, size.expanded):
                assert value_of(form, by_var(values)) == expected, (text, values)
                assert form.signed or expected >= 0, (text, values)


@pytest.mark.parametrize("seed", SEEDS)
def test_printed_text_has_the_same_value_and_form(seed):
    for _, text, size, points in cases(seed):
        for form in (size, size.expanded):
            shown = show_size(form)
            # `xs[-2]` stands for `xs[len(xs)-2]`, where the checker has proved that not negative.
            if "xs[-" in shown and "len(xs)" in text:
                continue
            assert built(shown) == form, (text, shown)
            for values in points:
                assert evaluated(shown, values) == evaluated(text, values), (text, shown, values)


@pytest.mark.parametrize("seed", SEEDS)
def test_substitution_replaces_all_names_at_once(seed):
    for random, text, size, points in cases(seed, 500):
        texts = {name: expression(random, 1) for name in "bci"}
        first, second = (expression(random, 1) for _ in range(2))
        texts["xs"] = f"[{first}, {second}]"
        replacements = {NAMES[name]: built(texts[name]) for name in "bci"}
        replacements[LIST] = SizeList.of((built(first), built(second)))
        replaced = size.substitute(replacements)
        for values in points:
            inner = {name: evaluated(one, values) for name, one in texts.items()}
            if None in inner.values() or min(inner["b"], inner["c"], *inner["xs"]) < 0:
                continue
            if (expected := evaluated(text, values | inner)) is not None:
                assert value_of(replaced, by_var(values)) == expected, (text, texts, values)


def test_sums_and_products_have_one_form_however_they_are_written():
    random = Random(0)
    for _ in range(500):
        a, b, c = (built(expression(random, 2)) for _ in range(3))
        assert a * (b + c) == c * a + b * a
        assert hash((a * b) * c) == hash(c * (b * a))
        assert a + b - a == b


@pytest.mark.parametrize(
    ("text", "simpler"),
    [
        ("(a*b)//b", "a"),
        ("(2*a+1)//2", "a"),
        ("(4*a+2)//4", "a"),
        ("(a//2)//2", "a//4"),
        ("(a//b)//c", "a//(b*c)"),
        ("(a*a-b*b)//(a+b)", "a-b"),
        ("(a+2*1-3)//2+1", "(a+1)//2"),
        ("((a+1)//2+1)//2", "(a+3)//4"),
        ("((a-1)*b+c-c)//b+1", "a"),
        ("(6*a+3)%3", "0"),
        ("a-a%b", "b*(a//b)"),
        ("min(a,a+b)", "a"),
        ("max(a,0)", "a"),
        ("min(a,b)", "min(b,a)"),
        ("2**(a+1)", "2*2**a"),
        ("[a,b,c][1]", "b"),
    ],
)
def test_forms_that_are_the_same(text, simpler):
    assert built(text).expanded == built(simpler).expanded


def test_a_defined_name_follows_what_it_is_made_of():
    half = Var("half", definition=built("a//2"))
    size = half.size * number(3)
    assert size.expanded == built("3*(a//2)")
    assert size.substitute({NAMES["a"]: built("4*b")}) == built("6*b")
    assert size.substitute({NAMES["b"]: ONE}) is size


def test_a_slice_of_a_list_follows_the_list():
    tail = SizeList(LIST, ONE, SizeList(LIST).length - ONE)
    given = tail.substitute({LIST: SizeList.of((built("a"), built("b+1"), number(5)))})
    assert given.items == (built("b+1"), number(5))


def test_an_element_is_shown_as_counted_from_the_end():
    assert show_size(built("xs[len(xs)-2]")) == "xs[-2]"


def test_a_size_is_solved_only_for_a_name_that_is_linear_in_it():
    a = NAMES["a"]
    assert built("3*a*b+c+1").linear_in(a) == (built("3*b"), built("c+1"))
    assert all(built(text).linear_in(a) is None for text in ("a*a", "a+a//2", "b", "min(a,b)"))


@pytest.mark.parametrize("text", ["2**63", "a**65", "(a+b+c+d)**30", "2**2**2**2**2", "3**(a+99)"])
def test_a_size_past_a_limit_is_refused(text):
    with pytest.raises(TooLarge):
        built(text)
