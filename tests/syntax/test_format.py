from textwrap import dedent

import pytest

from shapescript_core.source import Anchor
from shapescript_core.syntax.format import format_node, format_source
from shapescript_core.syntax.lexer import comment_spans
from shapescript_core.syntax.parser import parse_item
from tests.support.random_syntax import RandomSyntax
from tests.support.syntax import in_function, meaning

A, B, C = "a" * 40, "b" * 40, "c" * 40


def assert_formats(before, after):
    assert format_source(before) == after
    assert format_source(after) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y=f( a,k = -1 ) [ 0 ] . w", "y = f(a, k=-1)[0].w"),
        ("y+=a**2*b", "y += a ** 2 * b"),
        ("y = Linear(3 * D,D+1)", "y = Linear(3*D, D + 1)"),
        ("y = x[ i : i + T , : : 2 ]", "y = x[i:i+T, ::2]"),
        ("y : [ .. b  d + 1 ? n ]f32 Index[ C ]=x", "y: [..b d+1 ?n] f32 Index[C] = x"),
        ("y = x|>f to[b H * Dh]", "y = x |> f to [b H*Dh]"),
        ("y = a is  not None and not(b)", "y = a is not None and not (b)"),
        ("y = 'a', 'say \"a\"', f'{ x }', 1E3", 'y = "a", \'say "a"\', f"{ x }", 1E3'),
        ("y = ( a, ),", "y = (a,),"),
        ("y = 1 .real", "y = 1 .real"),
        ("y = a + \\\n b", "y = a + b"),
        ("y = f(\n  a,\n  b\n)", "y = f(a, b)"),
        ("y = f(a, b,)", "y = f(\n    a,\n    b,\n)"),
        ("if a: return 1 # one\nelse: pass", "if a:\n    return 1  # one\nelse:\n    pass"),
        (f"y = f({A}, {B}, 12345)", f"y = f({A}, {B}, 12345)"),
        (f"y = f({A}, {B}, 123456)", f"y = f(\n    {A}, {B}, 123456\n)"),
        (f"y = f({A}, {B}, {C})", f"y = f(\n    {A},\n    {B},\n    {C},\n)"),
        (f"y = f([{A}, {B}, {C}])", f"y = f([\n    {A},\n    {B},\n    {C},\n])"),
        (f"y = {A} |> {B} to [n] |> {C}", f"y = {A}\n    |> {B} to [n]\n    |> {C}"),
        ("y = x\n|> f |> g\n |> h", "y = x\n    |> f |> g\n    |> h"),
        (f"y = ({A} + {B} * {C})", f"y = (\n    {A}\n    + {B} * {C}\n)"),
        (f"y = ({A} if {B} else {C})", f"y = (\n    {A} if {B}\n    else {C}\n)"),
        (f"y = [{A} for i in {B} if {C}]", f"y = [\n    {A}\n    for i in {B}\n    if {C}\n]"),
        (f"y = f(x) # {A} {B} {C}", f"y = f(x)  # {A} {B} {C}"),
        ("y = f(a, # one\n# two\nb)", "y = f(\n    a,  # one\n    # two\n    b,\n)"),
        ("y = f([a]\n# one\n)", "y = f(\n    [a],\n    # one\n)"),
        ("y = x # one\n# two\n|> f", "y = x  # one\n    # two\n    |> f"),
        ("y: [b # batch\n D] = x", "y: [\n    b  # batch\n    D\n] = x"),
    ],
)
def test_statements(before, after):
    assert_formats(in_function(before), in_function(after))


def test_a_signature_breaks_at_its_parameters_first():
    assert_formats(
        f"fn f({A}:[b D],{B}:int=1)->([b],[D])where b>1:\n\tpass",
        f"fn f(\n    {A}: [b D],\n    {B}: int = 1,\n) -> ([b], [D]) where b > 1:\n    pass\n",
    )


def test_blank_lines_and_the_comments_between_statements():
    before = """\


        from a import (b,c,)
        dim D=1
        # about M
        ## M
        model M():

          layer a=b
          fn f():
            if x:
              y=1
              # ends the `if`
        # in the body


            return y
            # ends f
          dim E=2
        model Empty(): pass # for now
        # the end

        """
    after = """\
        from a import b, c
        dim D = 1

        # about M
        ## M
        model M():
            layer a = b

            fn f():
                if x:
                    y = 1
                    # ends the `if`
                # in the body

                return y
                # ends f

            dim E = 2

        model Empty():  # for now
            pass

        # the end
        """
    assert_formats(dedent(before), dedent(after))


@pytest.mark.parametrize(("before", "after"), [("", ""), (" \n\n", ""), ("  # a ", "# a\n")])
def test_files_without_code(before, after):
    assert_formats(before, after)


@pytest.mark.parametrize("text", ["dim D = (", "x = 1", "fn f(x: [a, b]):\n    pass\n"])
def test_a_file_with_a_syntax_error_is_left_alone(text):
    assert format_source(text) is None


def test_one_node_goes_on_one_line():
    text = "y:[b  D]|None = f(a, # one\n b,)\n |> g"
    statement = parse_item(text, Anchor("")).node
    assert format_node(statement.annotation, text) == "[b D] | None"
    assert format_node(statement.value, text) == "f(a, b) |> g"


def comments(text):
    return [text[start:end].rstrip() for start, end in comment_spans(text)]


@pytest.mark.parametrize("seed", range(150))
def test_formatting_keeps_the_tree_and_the_comments_and_is_idempotent(seed):
    text = RandomSyntax(seed).program()
    formatted = format_source(text)
    assert meaning(formatted) == meaning(text)
    assert comments(formatted) == comments(text)
    assert format_source(formatted) == formatted
