"""Evaluates the Python expressions in typed code, as far as they are about plain values."""

import ast
import math
import operator
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from shapescript_core import limits
from shapescript_core.summary.values import (
    COMPUTED,
    UNKNOWN,
    Budget,
    Container,
    Function,
    Instance,
    Opaque,
    Value,
    Weight,
)

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
# These never look at the elements of a list, which may therefore be opaque.
_ON_LISTS = (bool, enumerate, len, list, reversed, zip)
_STRUCTURAL = (*_ON_LISTS, operator.add, operator.getitem, operator.mul, operator.not_)
_ON_VALUES = (abs, all, any, float, int, max, min, range, round, sum)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (*_ON_LISTS, *_ON_VALUES)},
    **{f"math.{name}": one for name, one in vars(math).items() if callable(one)},
}
# Each gives back its first argument, as far as its weights and layers go.
_WRAPPERS = ("ops.guarded", "ops.layer", "ops.parameter", "ops.placed", "ops.stored")
_HOLE = re.compile(r"\{(\w+)\}")


@cache
def _parsed(text: str) -> ast.expr:
    return ast.parse(_HOLE.sub(r"_\1", text), mode="eval").body


@cache
def _name_of(callee: ast.expr) -> str:
    return ast.unparse(callee)


class Template:
    """One expression, with the values of its holes."""

    def __init__(self, parts: dict[str, Value], budget: Budget) -> None:
        self._parts = {f"_{name}": value for name, value in parts.items()}
        self._budget = budget

    def evaluate(self, text: str) -> Value:
        """May raise what the operation would, such as `ZeroDivisionError`."""
        return self._value(_parsed(text))

    def _value(self, node: ast.expr | None) -> Value:
        match node:
            case None:
                return None
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._parts.get(node.id, COMPUTED)
            case ast.Compare(ops=[ast.Is() | ast.IsNot() as op]):
                left = self._value(node.left)
                return UNKNOWN if left is UNKNOWN else (left is None) == isinstance(op, ast.Is)
            case ast.Compare(ops=[op], comparators=[right]) | ast.BinOp(op=op, right=right):
                return self._apply(_OPERATORS.get(type(op)), [node.left, right])
            case ast.UnaryOp():
                return self._apply(_OPERATORS.get(type(node.op)), [node.operand])
            case ast.Slice():
                return self._apply(slice, [node.lower, node.upper, node.step])
            case ast.Subscript():
                return self._apply(operator.getitem, [node.value, node.slice], UNKNOWN)
            case ast.Call():
                return self._call(node)
        return COMPUTED

    def _call(self, node: ast.Call) -> Value:
        name = _name_of(node.func)
        if name == "ops.Chain":
            stages = self._values(node.args)
            return Container("Chain", {str(at): stage for at, stage in enumerate(stages)})
        if name in _WRAPPERS:
            return self._value(node.args[0])
        if isinstance(node.func, ast.Attribute) and node.func.attr == "to":
            # It stays the same weight where its dtype turns out unchanged.
            converted = self._value(node.func.value)
            return converted if isinstance(converted, Weight) else COMPUTED
        if name not in _FUNCTIONS:
            return COMPUTED
        given = [one.value for one in node.keywords if getattr(one.value, "id", "") in self._parts]
        return self._apply(_FUNCTIONS[name], [*node.args, *given])

    def _values(self, nodes: list[Any]) -> list[Value]:
        values: list[Value] = []
        for node in nodes:
            value = self._value(node.value if isinstance(node, ast.Starred) else node)
            values += spread(value) if isinstance(node, ast.Starred) else [value]
        return values

    def _apply(
        self, function: Callable[..., Any] | None, nodes: list[Any], otherwise: Opaque = COMPUTED
    ) -> Value:
        values = self._values(nodes)
        if function is None or any(map(_is_opaque, values)):
            return otherwise
        if function not in _STRUCTURAL:
            self._budget.spend_on(values)
            if _holds_opaque(values):
                return otherwise
        numbers = [value for value in values if isinstance(value, int)]
        if function in (operator.pow, operator.lshift) and len(numbers) == 2 and numbers[1] > 64:
            return otherwise
        # Paid for first, since the result may be huge.
        if function not in (len, operator.getitem):
            length = sum(len(value) for value in values if isinstance(value, list | tuple | str))
            self._budget.spend(length * max([0, *numbers]) if function is operator.mul else length)
        result = function(*values)
        if isinstance(result, int) and abs(result) > limits.SIZE_VALUE:
            return otherwise
        if isinstance(result, range | zip | enumerate) or function is reversed:
            self._budget.spend(len(result) if isinstance(result, range) else 0)
            return list(result)
        return result


def spread(value: Value) -> list[Value]:
    return list(value) if isinstance(value, list | tuple) else [UNKNOWN]


def _is_opaque(value: Value) -> bool:
    return isinstance(value, Opaque | Weight | Instance | Container | Function)


def _holds_opaque(value: Value) -> bool:
    return any(map(_holds_opaque, value)) if isinstance(value, list | tuple) else _is_opaque(value)
