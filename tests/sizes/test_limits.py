"""Sizes that would take for ever to multiply out are refused, or left undecided."""

import pytest

from tests.support.programs import assert_as_marked, reported, workspace_of

THIRTY = range(30)


def codes(source):
    return [one.code for one in reported(*workspace_of(source))]


def chain(first, form):
    lines = [f"dim d{n + 1} = {form.format(f'd{n}', n)}" for n in range(40)]
    return [f"dim d0 = {first}", *lines]


def test_a_product_of_thirty_sums():
    parameters = ", ".join(f"a{n}: dim" for n in THIRTY)
    product = "*".join(f"(a{n}+1)" for n in THIRTY)
    assert_as_marked(f"fn f({parameters}, x: [{product}]):  # expect: E0104\n    pass\n")


def test_forty_dims_that_each_square_the_last():
    assert codes("\n".join(chain(2, "{0} * {0}"))) == ["E0104"]


@pytest.mark.parametrize("form", ["{0} * {0}", "({0} + 1) * ({0} + 2)", "min({0}, {1}) + {0} // b"])
def test_forty_local_dims_that_each_double_the_last(form):
    body = "".join(f"    {line}\n" for line in chain("a", form))
    assert codes(f"fn f(a: dim, b: dim) where b >= 1:\n{body}") == ["E0104"]


def test_forty_strided_convolutions_are_no_trouble():
    body = "".join(f"    {line}\n" for line in chain("a", "({0} + 2 - 3) // 2 + 1"))
    assert codes(f"fn f(a: dim) where a >= 1:\n{body}    x = zeros(d40)[0]\n") == []


def test_many_tangled_facts_are_no_trouble():
    parameters = ", ".join(f"a{n}: dim" for n in THIRTY)
    facts = ", ".join(
        f"min(a{n}, a{(n + 7) % 30}) + a{(n + 3) % 30} // 2 <= a{(n + 1) % 30} * a{(n + 11) % 30}"
        for n in THIRTY
    )
    assert codes(f"fn f({parameters}) where {facts}:\n    x = zeros(a0 * a1 - a2)\n") == []
