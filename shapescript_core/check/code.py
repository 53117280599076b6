"""Typed code: what a checked body does, with every axis, conversion and guard decided."""

from collections.abc import Iterator
from dataclasses import field
from typing import TYPE_CHECKING

from shapescript_core.records import record
from shapescript_core.sizes import Condition, Size, SizeList, Var
from shapescript_core.source import Span
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, Shape

if TYPE_CHECKING:
    from shapescript_core.check.analysis import Symbol


@record
class Code:
    pass


@record
class Const(Code):
    value: int | float | bool | str | None


@record
class Local(Code):
    symbol: "Symbol"


@record
class Global(Code):
    """A file's declaration, as this file spells it."""

    symbol: "Symbol"
    path: tuple[str, ...]


@record
class External(Code):
    """What `extern` names. Both parts may have dots."""

    module: str
    name: str


@record
class Member(Code):
    """Without an `owner`, a member of the model that the code is in."""

    owner: Code | None
    symbol: "Symbol"


@record
class SizeOf(Code):
    value: Size | SizeList | Group


@record
class Ambient(Code):
    """The call's `dtype` or `device`, or whether it is `training`."""

    name: str


@record
class Template(Code):
    """A Python expression with `{name}` holes. A keyword whose hole has no part is left out.

    `builds` is the built-in layer that it makes, if it makes one.
    """

    text: str
    parts: dict[str, Code]
    builds: ty.Signature | None = None


@record
class Spread(Code):
    value: Code


@record
class Keyword(Code):
    """Among the items that are spread into a call."""

    name: str
    value: Code


@record
class Items(Code):
    elements: list[Code]
    is_list: bool = False


@record
class Format(Code):
    """An f-string, or with `value` one of its fields, whose format is then `parts`."""

    parts: list[Code]
    value: Code | None = None
    conversion: str = ""


@record
class Call(Code):
    """`style` is `trusted` for a function that need not check, `module`, `plain`, or `value` for
    a value of a function type that no model holds.

    `hidden` are keywords that the user does not write. `symbol` is the function or method.
    """

    callee: Code
    arguments: list[tuple[str | None, Code]]
    style: str
    hidden: dict[str, Code] = field(default_factory=dict)
    symbol: "Symbol | None" = None
    bindings: ty.Bindings = field(default_factory=dict)


@record
class Choice(Code):
    condition: Code
    then: Code
    otherwise: Code


@record
class Logical(Code):
    op: str
    left: Code
    right: Code


@record
class Let(Code):
    local: Local
    value: Code
    body: Code


@record
class Loop(Code):
    """The head of a `for`. Each turn opens with `first`. `turn` counts, if no target does."""

    target: Code
    source: Code
    turn: Var | None = None
    first: "list[Statement]" = field(default_factory=list)
    conditions: list[Code] = field(default_factory=list)


@record
class Comprehension(Code):
    loops: list[Loop]
    element: Code


@record
class Turns(Code):
    """A stream as the source of a loop. Processes may split its elements unless it `is_whole`."""

    stream: Code
    is_whole: bool = False


@record
class Guard(Code):
    """A bound that could not be decided. It applies only `when` that is true, if given."""

    condition: Condition
    reason: str
    span: Span
    when: Code | None = None


@record
class Guarded(Code):
    """The guards run after `value`'s operands, and before its own operation."""

    guards: list[Guard]
    value: Code


@record
class Bind(Code):
    """`value`, whose type shows the sizes `names` for the first time."""

    value: Code
    type: ty.Type
    names: list[ty.Generic]


@record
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


@record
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


@record
class Statement(Code):
    """`at` is its offset in its item."""

    at: int


@record
class Assign(Statement):
    targets: list[Code]
    value: Code


@record
class Evaluate(Statement):
    """With `for_sizes`, only the guards and sizes in `value` matter."""

    value: Code
    for_sizes: bool = False


@record
class Return(Statement):
    value: Code | None


@record
class Assert(Statement):
    condition: Code
    message: Code


@record
class Jump(Statement):
    keyword: str


@record
class If(Statement):
    condition: Code
    then: list[Statement]
    otherwise: list[Statement]


@record
class For(Statement):
    loop: Loop
    body: list[Statement]


@record
class While(Statement):
    """`before` runs at the start of each turn, ahead of the condition."""

    before: list[Statement]
    condition: Code
    body: list[Statement]


@record
class With(Statement):
    """With `evaluates`, the body is not in training mode."""

    contexts: list[Code]
    body: list[Statement]
    evaluates: bool


@record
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
