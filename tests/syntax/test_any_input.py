"""Huge, deep and damaged input gets an answer."""

import pytest

from shapescript_core import limits
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.format import format_source
from tests.support.random_syntax import RandomSyntax
from tests.support.syntax import diagnose, in_function, meaning, parse_file


def nested_blocks(depth):
    return "".join(f"{' ' * level}if a:\n" for level in range(depth - 1)) + " " * depth + "pass"


def branches(count):
    return "if a: pass" + "\nelif a: pass" * (count - 1)


PAST_A_LIMIT = {
    "open brackets": "y = " + "(" * 100_000,
    "a bracket on each line": "y = " + "[\n" * 10_000,
    "closed brackets": "y = "
    + "f(" * (limits.BRACKET_DEPTH + 1)
    + ")" * (limits.BRACKET_DEPTH + 1),
    "brackets in an f-string": 'y = f"{' + "(" * 1000 + "a" + ")" * 1000 + '}"',
    "sum": "y = a" + " + a" * 10_000,
    "size": "y: [a" + "*a" * 10_000 + "] = x",
    "signs": "y = " + "-" * 10_000 + "a",
    "powers": "y = a" + " ** a" * 10_000,
    "members": "y = a" + ".b" * 10_000,
    "conditionals": "y = " + "a if b else " * 10_000 + "c",
    "function types": "y: " + "fn() -> " * 10_000 + "int = f",
    "chains in chains": "y = " + "(a < " * 40 + "b" + " < c)" * 40,
    "blocks": nested_blocks(200),
    "branches": branches(1000),
    "digits": "y = " + "9" * 100,
    "more digits than Python reads": "y = " + "9" * 10_000,
}
WITHIN_THE_LIMITS = {
    "brackets": "y = " + "f(" * limits.BRACKET_DEPTH + ")" * limits.BRACKET_DEPTH,
    "sum": "y = a" + " + a" * (limits.EXPRESSION_DEPTH - 5),
    "powers": "y = a" + " ** a" * (limits.EXPRESSION_DEPTH - 50),
    "calls": "y = a" + "()" * (limits.EXPRESSION_DEPTH - 5),
    "pipeline": "y = a" + " |> f" * 5000,
    "list": "y = [" + "-1.0, " * 5000 + "]",
    "blocks": nested_blocks(limits.BLOCK_DEPTH),
    "branches": branches(limits.BRANCHES),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_there_is_one_diagnostic(name):
    assert [found.code for found in diagnose(in_function(PAST_A_LIMIT[name]))] == ["E0104"]


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_within_the_limits_a_file_parses_and_formats(name):
    assert diagnose(format_source(in_function(WITHIN_THE_LIMITS[name]))) == []


def test_an_item_full_of_rubbish_is_no_flood():
    assert 0 < len(diagnose(in_function("a b\n" * 1000))) <= 20


@pytest.mark.parametrize("seed", range(60))
def test_damaged_programs_are_refused_or_formatted(seed):
    syntax = RandomSyntax(seed)
    program = syntax.program()
    for _ in range(5):
        text = syntax.damaged(program)
        diagnostics = diagnose(text)
        for found in diagnostics:
            assert 0 <= found.span.start <= found.span.end <= len(text)
        if not diagnostics:
            nodes = [node for item in parse_file(text) if item.node for node in t.walk(item.node)]
            assert not any(isinstance(node, t.Broken | t.Invalid) for node in nodes)
            assert meaning(format_source(text)) == meaning(text)
