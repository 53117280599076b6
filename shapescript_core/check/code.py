"""Typed code: what a checked body does, with every axis, conversion and guard decided."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shapescript_core.sizes import Condition, Size, SizeList, Var
from shapescript_core.source import Span
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, Shape

if TYPE_CHECKING:
    from shapescript_core.check.analysis import Symbol


@dataclass(slots=True, eq=False, repr=False)
class Code:
    pass


@dataclass(slots=True, eq=False, repr=False)
class Const(Code):
    value: int | float | bool | str | None


@dataclass(slots=True, eq=False, repr=False)
class Local(Code):
    symbol: "Symbol"


@dataclass(slots=True, eq=False, repr=False)
class Global(Code):
    """A file's declaration, as this file spells it."""

    symbol: "Symbol"
    path: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class External(Code):
    """What `extern` names. Both parts may have dots."""

    module: str
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Member(Code):
    """Without an `owner`, a member of the model that the code is in."""

    owner: Code | None
    symbol: "Symbol"


@dataclass(slots=True, eq=False, repr=False)
class SizeOf(Code):
    value: Size | SizeList | Group


@dataclass(slots=True, eq=False, repr=False)
class Ambient(Code):
    """The call's `dtype` or `device`, or whether it is `training`."""

    name: str


@dataclass(slots=True, eq=False, repr=False)
class Template(Code):
    """A Python expression with `{name}` holes. A keyword whose hole has no part is left out.

    `builds` is the built-in layer that it makes, if it makes one.
    """

    text: str
    parts: dict[str, Code]
    builds: ty.Signature | None = None


@dataclass(slots=True, eq=False, repr=False)
class Spread(Code):
    value: Code


@dataclass(slots=True, eq=False, repr=False)
class Keyword(Code):
    """Among the items that are spread into a call."""

    name: str
    value: Code


@dataclass(slots=True, eq=False, repr=False)
class Items(Code):
    elements: list[Code]
    is_list: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Format(Code):
    """An f-string, or with `value` one of its fields, whose format is then `parts`."""

    parts: list[Code]
    value: Code | None = None
    conversion: str = ""


@dataclass(slots=True, eq=False, repr=False)
class Call(Code):
    """`style` is `trusted` for a function that need not check, `module`, or `plain`.

    `hidden` are keywords that the user does not write. `symbol` is the function or method.
    """

    callee: Code
    arguments: list[tuple[str | None, Code]]
    style: str
    hidden: dict[str, Code] = field(default_factory=dict)
    symbol: "Symbol | None" = None
    bindings: ty.Bindings = field(default_factory=dict)


@dataclass(slots=True, eq=False, repr=False)
class Choice(Code):
    condition: Code
    then: Code
    otherwise: Code


@dataclass(slots=True, eq=False, repr=False)
class Logical(Code):
    op: str
    left: Code
    right: Code


@dataclass(slots=True, eq=False, repr=False)
class Let(Code):
    local: Local
    value: Code
    body: Code


@dataclass(slots=True, eq=False, repr=False)
class Loop(Code):
    """The head of a `for`. Each turn opens with `first`. `turn` counts, if no target does."""

    target: Code
    source: Code
    turn: Var | None = None
    first: "list[Statement]" = field(default_factory=list)
    conditions: list[Code] = field(default_factory=list)


@dataclass(slots=True, eq=False, repr=False)
class Comprehension(Code):
    loops: list[Loop]
    element: Code


@dataclass(slots=True, eq=False, repr=False)
class Turns(Code):
    """A stream as the source of a loop. Processes may split its elements unless it `is_whole`."""

    stream: Code
    is_whole: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Guard(Code):
    """A bound that could not be decided. It applies only `when` that is true, if given."""

    condition: Condition
    reason: str
    span: Span
    when: Code | None = None


@dataclass(slots=True, eq=False, repr=False)
class Guarded(Code):
    """The guards run after `value`'s operands, and before its own operation."""

    guards: list[Guard]
    value: Code


@dataclass(slots=True, eq=False, repr=False)
class Bind(Code):
    """`value`, whose type shows the sizes `names` for the first time."""

    value: Code
    type: ty.Type
    names: list[ty.Generic]


@dataclass(slots=True, eq=False, repr=False)
class Checked(Code):
    """As `Bind`, for a value that may not have its type. `subject` names it in the message.

    `scope` is `claim` for its kind alone, `result` for all but its precision and device, and
    `foreign` or `file` for what enters the program. In a file any integers will do for i64.
    """

    value: Code
    type: ty.Type
    names: list[ty.Generic]
    subject: Code
    scope: str


@dataclass(slots=True, eq=False, repr=False)
class Lambda(Code):
    """A function made here, whose parameters show the sizes `names`.

    As a module it may own a `layer`, which it then takes as its first parameter.
    """

    parameters: list[Local]
    types: list[ty.Type]
    names: list[ty.Generic]
    body: Code
    as_module: bool = False
    layer: Code | None = None
    name: str = ""


@dataclass(slots=True, eq=False, repr=False)
class Statement(Code):
    """`at` is its offset in its item."""

    at: int


@dataclass(slots=True, eq=False, repr=False)
class Assign(Statement):
    targets: list[Code]
    value: Code


@dataclass(slots=True, eq=False, repr=False)
class Evaluate(Statement):
    """With `for_sizes`, only the guards and sizes in `value` matter."""

    value: Code
    for_sizes: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Return(Statement):
    value: Code | None


@dataclass(slots=True, eq=False, repr=False)
class Assert(Statement):
    condition: Code
    message: Code


@dataclass(slots=True, eq=False, repr=False)
class Jump(Statement):
    keyword: str


@dataclass(slots=True, eq=False, repr=False)
class If(Statement):
    condition: Code
    then: list[Statement]
    otherwise: list[Statement]


@dataclass(slots=True, eq=False, repr=False)
class For(Statement):
    loop: Loop
    body: list[Statement]


@dataclass(slots=True, eq=False, repr=False)
class While(Statement):
    """`before` runs at the start of each turn, ahead of the condition."""

    before: list[Statement]
    condition: Code
    body: list[Statement]


@dataclass(slots=True, eq=False, repr=False)
class With(Statement):
    """With `evaluates`, the body is not in training mode."""

    contexts: list[Code]
    body: list[Statement]
    evaluates: bool


@dataclass(slots=True, eq=False, repr=False)
class FromPython(Statement):
    """Runs only in a call that is checked."""

    body: list[Statement]


NOTHING = Const(None)
DTYPE = Ambient("dtype")
DEVICE = Ambient("device")
TRAINING = Ambient("training")


def template(text: str, /, **parts: Code) -> Template:
    return Template(text, parts)


def size(value: Size) -> Code:
    return SizeOf(value) if value.constant is None else Const(value.constant)


def shape(entries: Shape) -> Items:
    return Items([size(e.size) if isinstance(e, Axis) else Spread(SizeOf(e)) for e in entries])


def walk(*roots: Code) -> Iterator[Code]:
    pending: list[object] = list(reversed(roots))
    while pending:
        node = pending.pop()
        if isinstance(node, Code):
            yield node
            pending += [getattr(node, name) for name in reversed(node.__dataclass_fields__)]
        elif isinstance(node, (list, tuple)):
            pending += reversed(node)
        elif isinstance(node, dict):
            pending += reversed(node.values())
