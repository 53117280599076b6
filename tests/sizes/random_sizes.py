"""Random size expressions as Python text, which `eval` gives a value and `built` a normal form."""

import ast

from shapescript_core.sizes import SizeList, Var, apply, number
from tests.support.evaluation import OPERATIONS

NAMES = {name: Var(name) for name in "abcd"} | {name: Var(name, signed=True) for name in "ij"}
LIST = Var("xs")
_SYMBOLS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
}
_FORMS = ["({}+{})", "({}-{})", "({}*{})", "({}//{})"] * 3 + [
    "({}%{})",
    "min({},{})",
    "max({},{})",
] * 2


def expression(random, depth, names="aabbcdij"):
    if depth == 0 or random.random() < 0.15:
        return random.choice([*names, *"0112234", "(-1)", "(-2)"])
    left = expression(random, depth - 1, names)
    roll = random.random()
    if roll < 0.05:
        return f"({left}**{random.choice(['0', '1', '2', 'a', '(a+1)', '(b%3)'])})"
    if roll < 0.09:
        return random.choice(["len(xs)", f"xs[{left}]", f"[a,{left},2][{random.choice('01b')}]"])
    return random.choice(_FORMS).format(left, expression(random, random.randrange(depth), names))


def built(text, names=NAMES):
    def size(node):
        match node:
            case ast.Name():
                return names[node.id].size
            case ast.Constant():
                return number(node.value)
            case ast.UnaryOp():
                return -size(node.operand)
            case ast.Call(func=ast.Name(id="len")):
                return SizeList(LIST).length
            case ast.Call():
                return apply(node.func.id, *map(size, node.args))
            case ast.Subscript(value=ast.List(elts=elements)):
                return SizeList.of(tuple(map(size, elements))).at(size(node.slice))
            case ast.Subscript():
                return SizeList(LIST).at(size(node.slice))
        op, left, right = _SYMBOLS[type(node.op)], size(node.left), size(node.right)
        return OPERATIONS[op](left, right) if op in ("+", "-", "*") else apply(op, left, right)

    return size(ast.parse(text, mode="eval").body)


def point(random, most=7):
    """A value for each name."""
    values = {name: random.randint(-most if var.signed else 0, most) for name, var in NAMES.items()}
    return values | {"xs": [random.randint(0, most) for _ in range(random.randint(0, 4))]}


def by_var(values):
    return {var: values[name] for name, var in (NAMES | {"xs": LIST}).items()}


def evaluated(text, values):
    """None where Python gives it no value."""
    try:
        return eval(text, dict(values))
    except (ZeroDivisionError, IndexError):
        return None
