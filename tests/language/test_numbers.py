"""Arithmetic on Python numbers, where Python's own result would have another type."""

import pytest

from tests.support.running import compiled


def test_a_root_of_a_negative_number_is_never_complex():
    ss = compiled("fn root(a: float, b: float) -> float:\n    return (a - b) ** 0.5\n")
    assert ss.root(5.0, 1.0) == 2.0
    with pytest.raises(ValueError):
        ss.root(1.0, 5.0)
