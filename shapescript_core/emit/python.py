"""Python expressions as text. Users' text only ever reaches them as a literal or a name."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache

from shapescript_core.ir import nodes as ir
from shapescript_core.records import record

# How tightly an expression binds, from the loosest.
TEST, OR, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND = range(8)
SHIFT, SUM, PRODUCT, UNARY, POWER, NUMBER, ATOM = range(8, 15)
_OPERATORS: dict[type, int] = {
    ast.Or: OR,
    ast.And: AND,
    ast.Not: NOT,
    ast.Pow: POWER,
    ast.BitOr: BIT_OR,
    ast.BitXor: BIT_XOR,
    ast.BitAnd: BIT_AND,
    **dict.fromkeys((ast.LShift, ast.RShift), SHIFT),
    **dict.fromkeys((ast.Add, ast.Sub), SUM),
    **dict.fromkeys((ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod), PRODUCT),
    **dict.fromkeys((ast.UAdd, ast.USub, ast.Invert), UNARY),
}
# A string, with the text of an f-string; an attribute; or a word, with the `=` of a keyword.
_WORD = r"[^\0-/:-@\[-^`{-\x7f]++"
_TOKEN = re.compile(rf'f"((?:[^"\\]++|\\.)*)"|"(?:[^"\\]++|\\.)*"|\.{_WORD}|({_WORD}=?)')
_FIELD = re.compile(r"\{([^{}]*)")


@record
class Python(ir.Node):
    """An expression that is written already.

    One that `is_pure` is cheap, and gives the same wherever it is read within a statement. `depth`
    counts its nested operations. `form` is one of `tuple`, `list`, `comprehension`, `starred`,
    `keyword` and `copy`, for `list(x)`; then `items` are what it is made of.
    """

    text: str
    precedence: int = ATOM
    is_pure: bool = False
    depth: int = 0
    form: str = ""
    items: "Sequence[Python]" = ()

    def within(self, precedence: int) -> str:
        """Its text, in a place that binds so tightly."""
        return self.text if self.precedence >= precedence else f"({self.text})"

    @property
    def bare(self) -> str:
        """Its text as a whole target or value, where a tuple needs no brackets."""
        return self.text[1:-1] if self.form == "tuple" and len(self.items) > 1 else self.text


def name(text: str) -> Python:
    return Python(text, ATOM, True)


def attribute(owner: Python, member: str) -> Python:
    return Python(f"{owner.within(ATOM)}.{member}", ATOM, owner.is_pure)


def constant(value: object) -> Python:
    if isinstance(value, str):
        return name(f'"{escaped(value)}"')
    text = repr(value)
    return Python(text, UNARY if text[0] == "-" else NUMBER, True)


def sequence(items: Sequence[Python], is_list: bool = False) -> Python:
    items = spliced(items)
    text = ", ".join([item.text for item in items])
    if is_list:
        return Python(f"[{text}]", ATOM, False, 0, "list", items)
    is_pure = all(item.is_pure for item in items)
    return Python(f"({text}{',' * (len(items) == 1)})", ATOM, is_pure, 0, "tuple", items)


def starred(value: Python) -> Python:
    return Python(f"*{value.within(BIT_OR)}", ATOM, value.is_pure, 0, "starred", [value])


def keyword(word: str, value: Python) -> Python:
    return Python(f"{word}={value.text}", ATOM, value.is_pure, 0, "keyword", [value])


def spliced(items: Sequence[Python]) -> list[Python]:
    """With the elements of each `*[...]` in its place."""
    found: list[Python] = []
    for item in items:
        if item.form == "starred" and item.items[0].form in ("tuple", "list"):
            found += item.items[0].items
        else:
            found.append(item)
    return found


def call(function: Python, *arguments: Python) -> Python:
    ordered = sorted(spliced(arguments), key=lambda one: one.form == "keyword")
    return Python(f"{function.within(ATOM)}({', '.join([one.text for one in ordered])})")


def negated(test: Python) -> Python:
    return Python(f"not {test.within(NOT)}", NOT)


def joined(op: str, *tests: Python) -> Python:
    """One `and` or `or` of them all."""
    if len(tests) == 1:
        return tests[0]
    precedence = AND if op == "and" else OR
    return Python(f" {op} ".join([one.within(precedence) for one in tests]), precedence)


def choice(test: Python, then: Python, otherwise: Python) -> Python:
    return Python(f"{then.within(OR)} if {test.within(OR)} else {otherwise.text}", TEST)


def precedence_of(node: ast.AST) -> int:
    if isinstance(node, ast.BinOp | ast.UnaryOp | ast.BoolOp):
        return _OPERATORS[type(node.op)]
    if isinstance(node, ast.IfExp | ast.Lambda):
        return TEST
    return {ast.Compare: COMPARISON, ast.Constant: NUMBER}.get(type(node), ATOM)


def precedence_in(parent: ast.AST, field: str) -> int:
    """How tightly the expression in this field must bind."""
    match parent, field:
        case (ast.Attribute() | ast.Subscript(), "value") | (ast.Call(), "func"):
            return ATOM
        case ast.BinOp(), _:
            is_nested_side = field == ("right" if isinstance(parent.op, ast.Pow) else "left")
            return precedence_of(parent) + (not is_nested_side)
        case ast.UnaryOp(), _:
            return precedence_of(parent)
        case (ast.BoolOp() | ast.Compare() | ast.IfExp(), _):
            return precedence_of(parent) + 1
        case ast.comprehension(), _:
            return OR
    return BIT_OR if isinstance(parent, ast.Starred) else TEST


@lru_cache(4096)
def arithmetic(text: str) -> Python:
    """An expression without strings, in Python's usual spacing."""
    node = ast.parse(text, mode="eval").body
    is_pure = all(
        isinstance(one, ast.Name | ast.Attribute | ast.Constant | ast.Load)
        for one in ast.walk(node)
    )
    if isinstance(node, ast.List):
        return sequence([arithmetic(ast.unparse(one)) for one in node.elts], is_list=True)
    return Python(ast.unparse(node), precedence_of(node), is_pure)


def names_in(text: str) -> list[str]:
    """The names that an expression reads, in f-strings too."""
    names = []
    for formatted, word in _TOKEN.findall(text):
        if word and word[-1] != "=":
            names.append(word)
        elif formatted:
            names += names_in(" ".join(_FIELD.findall(formatted.replace("{{", ""))))
    return names


def in_f_string(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def escaped(text: str) -> str:
    """`text` as it stands between double quotes."""
    if text.isprintable() and "\\" not in text:
        return text.replace('"', '\\"')
    return "".join('\\"' if c == '"' else c if c == "'" else repr(c)[1:-1] for c in text)
