"""A pasted call of PyTorch's, with its arguments bound to one form of the table."""

from collections.abc import Callable
from typing import NamedTuple

from shapescript_core.check.brackets import bare
from shapescript_core.check.context import Context
from shapescript_core.check.effects import effect_of_builtin
from shapescript_core.pytorch.forms import Form
from shapescript_core.records import record
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Shape


class NoRewrite(Exception):
    """Nothing here is known to give what this call does."""


class Written(NamedTuple):
    """A call as it stands. A method's tensor, or a piped value, is the first of `plain`.

    `lookup` gives an argument's type, and `is_builtin` whether a name means the library's there.
    """

    node: t.Node
    plain: list[t.Node]
    keywords: dict[str, t.Node]
    lookup: Callable[[t.Node], ty.Type]
    is_builtin: Callable[[str], bool]
    is_called: bool = True


@record
class TorchCall:
    """`named` lacks the arguments that only repeat a default. `rest` are those of a `*` parameter.

    `extras` are the keywords that any form may have, such as `dtype`, and a port's own `over`.
    Whatever takes account of an argument adds it to `used`.
    """

    cx: Context
    name: str
    form: Form
    written: Written
    named: dict[str, t.Node]
    rest: list[t.Node]
    extras: dict[str, t.Node]
    used: set[str]

    @property
    def node(self) -> t.Node:
        return self.written.node

    @property
    def arguments(self) -> list[t.Node]:
        """In the order in which they are computed."""
        return sorted([*self.named.values(), *self.rest], key=lambda node: node.start)

    @property
    def operand(self) -> t.Node:
        first = (self.form.parameters or "input").partition(",")[0]
        require(self.arguments)
        return self.named.get(first) or self.arguments[0]

    @property
    def shape(self) -> Shape:
        return self.tensor(self.operand).shape

    def take(self, parameter: str) -> t.Node | None:
        self.used.add(parameter)
        return self.named.get(parameter) or self.extras.get(parameter)

    def tensor(self, node: t.Node) -> ty.Tensor:
        type_ = ty.present(self.written.lookup(node))
        require(isinstance(type_, ty.Tensor))
        assert isinstance(type_, ty.Tensor)
        return type_

    def tensors(self) -> list[ty.Tensor]:
        """Those among the arguments."""
        types = [ty.present(self.written.lookup(node)) for node in self.arguments]
        require(not any(map(ty.is_unknown, types)))
        return [type_ for type_ in types if isinstance(type_, ty.Tensor)]

    def text(self, node: t.Node) -> str:
        return bare(self.cx.item, node)

    def builtin(self, name: str) -> str:
        """The name, unless the user has taken it for something else."""
        require(self.written.is_builtin(name))
        return name

    def applied(self, function: str, arguments: list[str], naming: str = "") -> str:
        """A call on the operand, after the `as` in `naming`. A pipeline goes on as one."""
        function, operand = self.builtin(function), f"{self.text(self.operand)} {naming}".rstrip()
        if self.is_pipeline:
            return f"{operand} |> {function}" + (f"({', '.join(arguments)})" if arguments else "")
        return f"{function}({', '.join([operand, *arguments])})"

    @property
    def is_pipeline(self) -> bool:
        """A call with a piped operand is a plain node."""
        return type(self.node) is t.Node or isinstance(unwrapped(self.operand), t.Pipeline)

    def has_effects(self, node: t.Node) -> bool:
        """Whether it may matter when, or how often, an argument is computed."""
        if not isinstance(node, t.Expr):
            return True
        for one in t.walk(node):
            call = one.target if isinstance(one, t.Pipe) else one
            if isinstance(one, t.Call | t.Pipe):
                callee = call.callee if isinstance(call, t.Call) else call
                name = self.cx.text(callee)
                symbol = self.cx.program.builtin(name) if self.written.is_builtin(name) else None
                if not symbol or effect_of_builtin(symbol):
                    return True
        return False

    def require_order(self, nodes: list[t.Node]) -> None:
        """That computing the arguments in this order changes nothing."""
        starts = [node.start for node in nodes if self.has_effects(node)]
        require(starts == sorted(starts))


def require(condition: object) -> None:
    if not condition:
        raise NoRewrite


def unwrapped(node: t.Node) -> t.Node:
    return t.unwrapped(node) if isinstance(node, t.Expr) else node


def listed(node: t.Node) -> list[t.Node]:
    inner = unwrapped(node)
    return [*inner.elements] if isinstance(inner, t.Tuple | t.List) else [inner]


def normal_text(cx: Context, node: t.Node) -> str:
    """Fit to be compared with a default in the table."""
    return "".join(cx.text(unwrapped(node)).replace("'", '"').split())
