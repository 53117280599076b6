"""Expressions, held to Python's own parser wherever the two languages agree."""

import ast
import warnings
from random import Random

import pytest

from shapescript_core.syntax import tree as t
from shapescript_core.syntax.parser import parse_expression

INFIX = ["or", "and", "<", ">=", "==", "!=", "in", "not in", "is", "is not", "|", "^", "&"]
INFIX += ["<<", ">>", "+", "-", "*", "/", "//", "%", "@", "**"]


def bracketed(node):
    """Python's spelling of a tree, with every operation in brackets."""
    match node:
        case t.Name():
            return node.id
        case t.Literal():
            return repr(node.value)
        case t.Paren():
            return bracketed(node.inner)
        case t.Unary():
            return f"({node.op} {bracketed(node.operand)})"
        case t.Binary():
            return f"({bracketed(node.left)} {node.op} {bracketed(node.right)})"
        case t.ChainedComparison():
            rest = "".join(f" {link.op} {bracketed(link.right)}" for link in node.links)
            return f"({bracketed(node.links[0].left)}{rest})"
        case t.Conditional():
            then, condition, otherwise = map(bracketed, t.children(node))
            return f"({then} if {condition} else {otherwise})"
        case t.Subscript():
            return f"{bracketed(node.value)}[{bracketed(node.indices[0])}]"
        case t.Attribute():
            return f"{bracketed(node.value)}.{node.name.id}"


class InPairs(ast.NodeTransformer):
    """Python keeps `a and b and c` flat."""

    def visit_BoolOp(self, node):
        left, *rest = map(self.visit, node.values)
        for right in rest:
            left = ast.BoolOp(node.op, [left, right])
        return left


def python_tree(text):
    try:
        return ast.dump(InPairs().visit(ast.parse(text, mode="eval")))
    except SyntaxError:
        return None


def random_operation(random, depth):
    def operand():
        prefixes = "".join(
            random.choices(["-", "+", "~", "not "], k=random.choice([0, 0, 0, 1, 2]))
        )
        nested = depth and random.random() < 0.2
        atom = f"({random_operation(random, depth - 1)})" if nested else random.choice("abcd")
        return prefixes + atom + random.choice(["", "", "", ".w", "[0]"])

    text = operand()
    for _ in range(random.randint(0, 4)):
        text += f" {random.choice([*INFIX, 'if p else'])} {operand()}"
    return text


def test_precedence_is_pythons():
    random = Random(0)
    for _ in range(2000):
        text = random_operation(random, 2)
        ours = parse_expression(text)
        assert (ours and python_tree(bracketed(ours))) == python_tree(text), text


@pytest.mark.parametrize(
    "text",
    [
        *("0", "00", "1_000", "0xFe", "0o17", "0b101", "1.", ".5", "1e5", "1.5E-3", "1_0.0_1e+1_0"),
        *("True", "None", "''", "\"a\" 'b'", "u'a'", r"r'\n\''", '"""a\n"b" """', "'a\\\nb'"),
        *(r'"\n\t\\\"\x41\101\0\u00e9\U0001F600\N{DEGREE SIGN}é"', 'f"{{a}}"', "'#'"),
    ],
)
def test_literals_have_pythons_values(text):
    assert repr(parse_expression(text).value) == repr(eval(text))


@pytest.mark.parametrize("text", ["01", "1_", "1__0", "0x", "0b2", "1e", "1.2.3", "1٣", r'"\x4"'])
def test_literals_that_python_refuses(text):
    assert python_tree(text) is None
    assert parse_expression(text) is None


def interpolated(parts, names):
    text = ""
    for part in parts:
        if isinstance(part, t.Field):
            convert = {"": lambda value: value, "r": repr, "s": str, "a": ascii}[part.conversion]
            value = convert(eval(bracketed(part.value), names))
            part = format(value, interpolated(part.spec, names))
        text += part
    return text


@pytest.mark.parametrize(
    "text",
    [
        'f"a{x}b{{c}}{{{x}}}"',
        'f"{x:.2f} {s!r:>{w}} {x:{w}.{w}f}"',
        'f"{s=} { x = :.1f} {s=!s} {x!=w} {x >= w}"',
        "f\"{'a:}' if x else s[0]}\"",
        r'f"\N{DEGREE SIGN}\t{x:\t>6}\{x}"',
        r'rf"\N{x}\n"',
        "'{a}' f'{x}' 'b'",
        'f"""a\n{x\n+ w}"""',
    ],
)
def test_f_strings_give_what_pythons_do(text):
    names = {"x": 1.5, "w": 7, "s": "é"}
    with warnings.catch_warnings(action="ignore"):
        expected = eval(text, names)
    assert interpolated(parse_expression(text).parts, names) == expected


def test_the_names_in_an_f_string_have_their_own_spans():
    text = "g(f\"é {one:{two}} {f'{three}'}\")"
    names = [node for node in t.walk(parse_expression(text)) if isinstance(node, t.Name)]
    assert [text[name.start : name.end] for name in names] == ["g", "one", "two", "three"]


def test_stages_bind_last_and_read_from_the_left():
    text = "a @ w + b |> f(1) as [b H*d] to float |> g"
    pipeline = parse_expression(text)
    assert [text[node.start : node.end] for node in t.children(pipeline)] == [
        *("a @ w + b", "|> f(1)", "as [b H*d]", "to float", "|> g"),
    ]


def test_spaces_separate_axes_and_operators_join_them():
    text = "x to [..b h // 2+1 (w-1)*2 ?n min(a, b) Hidden[0] 3]"
    axes = parse_expression(text).stages[0].type.shape.axes
    assert [text[axis.start : axis.end] for axis in axes] == [
        *("..b", "h // 2+1", "(w-1)*2", "?n", "min(a, b)", "Hidden[0]", "3"),
    ]


def test_a_walk_meets_the_middle_of_a_chain_once():
    nodes = t.walk(parse_expression("a < b < c"))
    assert [node.id for node in nodes if isinstance(node, t.Name)] == ["a", "b", "c"]


@pytest.mark.parametrize("text", ["", "a = 1", "a\nb", "a +", "return a", "x to [a, b]"])
def test_only_a_lone_expression_is_one(text):
    assert parse_expression(text) is None
