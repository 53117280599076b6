"""The syntax tree. Nodes are never changed once an item is parsed.

`start` and `end` are offsets from the start of the node's item. Sizes inside shapes use the same
nodes as other expressions.
"""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(slots=True, eq=False, repr=False)
class Node:
    start: int
    end: int


class Expr(Node):
    __slots__ = ()


class TypeExpr(Node):
    __slots__ = ()


class Statement(Node):
    __slots__ = ()


# Expressions


@dataclass(slots=True, eq=False, repr=False)
class Name(Expr):
    id: str


@dataclass(slots=True, eq=False, repr=False)
class Literal(Expr):
    value: int | float | bool | str | None


class Dots(Expr):
    """`...`"""

    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Field(Node):
    """`{value!conversion:spec}` in an f-string."""

    value: Expr
    conversion: str
    spec: "list[str | Field]"


@dataclass(slots=True, eq=False, repr=False)
class FString(Expr):
    parts: list[str | Field]


@dataclass(slots=True, eq=False, repr=False)
class Paren(Expr):
    inner: Expr


@dataclass(slots=True, eq=False, repr=False)
class Tuple(Expr):
    elements: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class List(Expr):
    elements: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class Clause(Node):
    """`for target in source if condition ...` in a comprehension."""

    target: Expr
    source: Expr
    conditions: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class Comprehension(Expr):
    element: Expr
    clauses: list[Clause]


@dataclass(slots=True, eq=False, repr=False)
class Unary(Expr):
    op: str
    operand: Expr


@dataclass(slots=True, eq=False, repr=False)
class Binary(Expr):
    """Arithmetic, `and`, `or`, or one comparison."""

    left: Expr
    op: str
    right: Expr


@dataclass(slots=True, eq=False, repr=False)
class ChainedComparison(Expr):
    """`a < b <= c`. Neighbouring links share an operand."""

    links: list[Binary]


@dataclass(slots=True, eq=False, repr=False)
class Conditional(Expr):
    then: Expr
    condition: Expr
    otherwise: Expr


@dataclass(slots=True, eq=False, repr=False)
class Argument(Node):
    name: Name | None
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Call(Expr):
    callee: Expr
    arguments: list[Argument]


@dataclass(slots=True, eq=False, repr=False)
class Attribute(Expr):
    value: Expr
    name: Name


@dataclass(slots=True, eq=False, repr=False)
class Slice(Expr):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Subscript(Expr):
    value: Expr
    indices: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class Pipe(Node):
    """The stage `|> target`."""

    target: Expr


@dataclass(slots=True, eq=False, repr=False)
class Retype(Node):
    """The stage `to type` or `as type`."""

    keyword: str
    type: TypeExpr


@dataclass(slots=True, eq=False, repr=False)
class Pipeline(Expr):
    """Flat, so that a long one needs no deep recursion."""

    head: Expr
    stages: list[Pipe | Retype]


# Types


@dataclass(slots=True, eq=False, repr=False)
class Group(Expr):
    """`..name` in a shape."""

    name: Name


@dataclass(slots=True, eq=False, repr=False)
class Decided(Expr):
    """`?name` in a shape."""

    name: Name


@dataclass(slots=True, eq=False, repr=False)
class Shape(Node):
    axes: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class Word(Node):
    """A dtype or a kind. `axis` is the `C` of `Prob over C` or `Index[C]`."""

    name: Name
    axis: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class TensorType(TypeExpr):
    """Without a shape it may also be one plain word, such as `int` or a model's name."""

    shape: Shape | None
    words: list[Word]


@dataclass(slots=True, eq=False, repr=False)
class ModelType(TypeExpr):
    model: Expr
    arguments: list[Argument]


@dataclass(slots=True, eq=False, repr=False)
class TupleType(TypeExpr):
    elements: list[TypeExpr]


@dataclass(slots=True, eq=False, repr=False)
class ParenType(TypeExpr):
    inner: TypeExpr


@dataclass(slots=True, eq=False, repr=False)
class ContainerType(TypeExpr):
    """`List[element, length]` or `Stream[element]`."""

    name: Name
    element: TypeExpr
    length: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class FunctionType(TypeExpr):
    parameters: list[TypeExpr]
    result: TypeExpr | None


@dataclass(slots=True, eq=False, repr=False)
class UnionType(TypeExpr):
    options: list[TypeExpr]


class NoneType(TypeExpr):
    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class AxisType(TypeExpr):
    name: Name


# Statements


@dataclass(slots=True, eq=False, repr=False)
class Assign(Statement):
    targets: list[Expr]
    annotation: TypeExpr | None
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Update(Statement):
    """`target += value` and the like. `op` has no `=`."""

    target: Expr
    op: str
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Evaluate(Statement):
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Return(Statement):
    value: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Assert(Statement):
    condition: Expr
    message: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Jump(Statement):
    """`break`, `continue` or `pass`."""

    keyword: str


@dataclass(slots=True, eq=False, repr=False)
class Block(Statement):
    """A line that ends in `:`, with its body. The span covers both."""

    body: list[Statement]


@dataclass(slots=True, eq=False, repr=False)
class Branch(Block):
    """One `if`, `elif` or `else` (which has no condition)."""

    keyword: str
    condition: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class If(Statement):
    branches: list[Branch]


@dataclass(slots=True, eq=False, repr=False)
class For(Block):
    target: Expr
    source: Expr


@dataclass(slots=True, eq=False, repr=False)
class While(Block):
    condition: Expr


@dataclass(slots=True, eq=False, repr=False)
class With(Block):
    contexts: list[Expr]


@dataclass(slots=True, eq=False, repr=False)
class Broken(Block):
    """A line that did not parse, with any lines under it. `names` are those it seems to bind."""

    names: list[Name]


class Invalid(Expr):
    """Stands for the condition of a branch that did not parse."""

    __slots__ = ()


# Declarations


@dataclass(slots=True, eq=False, repr=False)
class Devices(Statement):
    names: list[Name]


@dataclass(slots=True, eq=False, repr=False)
class Alias(Node):
    """`path` or `path as alias`. In a `from` import the path is one name."""

    path: list[Name]
    alias: Name | None


@dataclass(slots=True, eq=False, repr=False)
class Import(Statement):
    """`import aliases`, or `from module import aliases` if `module` is not empty."""

    module: list[Name]
    aliases: list[Alias]


@dataclass(slots=True, eq=False, repr=False)
class Definition(Statement):
    """A `dim`, `const`, `param`, `state` or `layer`. A `dim` may also stand in a body."""

    keyword: str
    name: Name
    annotation: TypeExpr | None
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Parameter(Node):
    name: Name
    annotation: TypeExpr | None
    default: Expr | None
    variadic: bool


@dataclass(slots=True, eq=False, repr=False)
class Callable(Block):
    """A function, a method or a model's first line. A model's members are items of their own."""

    keyword: str
    name: Name
    parameters: list[Parameter]
    parameters_end: int
    result: TypeExpr | None
    where: list[Expr]
    extern: bool
    source: Literal | None
    has_colon: bool
    header_end: int


def children(node: Node) -> Iterator[Node]:
    for field in node.__dataclass_fields__:
        value = getattr(node, field)
        if isinstance(value, Node):
            yield value
        elif isinstance(value, list):
            yield from (child for child in value if isinstance(child, Node))


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node under it, once each, parents first."""
    pending = [root]
    seen = set()
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending.extend(reversed(list(children(node))))


def unwrapped(expr: Expr) -> Expr:
    while isinstance(expr, Paren):
        expr = expr.inner
    return expr
