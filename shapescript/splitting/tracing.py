"""Follows a batch's rows through a training loop, and through the functions that it calls.

A process may hold its own rows, and means over them. Weighted by rows, such means add up to the
mean over the batch, and so do their gradients: that is the sum that `minimize` takes. Any other use
of either would differ from one process's, and is an `Obstacle`.

A chain, an `extern` or a value of a function type is not looked into. If it gives back as many rows
as it took, it is trusted to treat them one by one.
"""

from collections.abc import Hashable, Iterable
from enum import Flag, auto
from functools import reduce
from operator import or_

from shapescript.splitting.rows import Rows, is_mean, takes_shape
from shapescript_core.check.analysis import CallSite
from shapescript_core.check.program import Item
from shapescript_core.source import Span
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty

_LINEAR = ("detach", "float", "item", "mean", "stack", "sum")
_MIXES = "needs all the rows of a batch, or their number"
_USES_MEAN = "needs a mean over the whole batch"


class Held(Flag):
    """What a value has that differs between processes. `STALE` is either, from an earlier turn."""

    NOTHING = 0
    ROWS = auto()
    MEAN = auto()
    STALE = auto()


Variables = dict[str, Held]
Arguments = list[tuple[t.Node, Held]]


class Obstacle(Exception):
    """`reason` says what the code at `span` does."""

    def __init__(self, span: Span, reason: str) -> None:
        self.span = span
        self.reason = reason


class Tracer:
    """Of one call of a function: that with the `loop` to split, or one that `caller` gave rows."""

    def __init__(self, item: Item, loop: t.For | None, caller: "Tracer | None" = None) -> None:
        analysis = item.file.program.body(item)
        self._item, self._loop = item, loop
        self._types = dict(analysis.types)
        self._kinds = {node: symbol.kind for node, symbol in analysis.references}
        self._sites = {(site.written, site.piped): site for site in analysis.calls}
        self._traced: dict[Hashable, Held] = caller._traced if caller else {}
        self._has_grad: bool = any(site.name == "grad" for site in analysis.calls) or bool(
            caller and caller._has_grad
        )
        self._rows = Rows()
        self._variables: Variables = {}
        self._at_jumps: Variables = {}
        self._result = Held.NOTHING

    def run(self, arguments: Variables, rows: Rows | None = None) -> Held:
        node = self._item.parsed.node
        assert isinstance(node, t.Callable)
        self._variables, self._rows = arguments, rows or Rows()
        self._block(node.body)
        return self._result

    def _refuse(self, node: t.Node, reason: str) -> Obstacle:
        return Obstacle(Span(self._item, node.start, node.end), reason)

    def _type(self, node: t.Node) -> ty.Type:
        return self._types.get(node, ty.NONE)

    def _block(self, statements: list[t.Statement]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: t.Statement) -> None:
        match node:
            case t.Assign():
                held = self._value(node.value)
                for target in node.targets:
                    self._bind(target, held, self._type(node.value))
            case t.Update():
                self._bind(node.target, self._arithmetic(node.target, node), ty.NONE)
            case t.Evaluate() | t.Definition():
                self._value(node.value)
            case t.Return(value=t.Expr() as value) if self._loop is None:
                self._result |= self._value(value)
            case t.Jump():
                self._at_jumps = _joined(self._at_jumps, self._variables)
            case t.If():
                self._branches(node.branches)
            case t.For() | t.While():
                self._turns(node)
            case t.With():
                self._require_alike(node.contexts)
                self._block(node.body)
            case _:
                self._require_alike(t.children(node))

    def _branches(self, branches: list[t.Branch]) -> None:
        before = self._variables
        after = before if branches[-1].condition else {}
        for branch in branches:
            self._variables = dict(before)
            self._require_alike(filter(None, [branch.condition]))
            self._block(branch.body)
            after = _joined(after, self._variables)
        self._variables = after

    def _turns(self, node: t.For | t.While) -> None:
        """Goes round until the variables settle."""
        outer, before = self._at_jumps, None
        while before != self._variables:
            before, self._at_jumps = dict(self._variables), {}
            if isinstance(node, t.While):
                self._require_alike([node.condition])
            elif node is self._loop:
                self._take_batch(node)
            else:
                self._take_element(node.target, node.source)
            self._block(node.body)
            after = _joined(self._at_jumps, self._variables)
            if node is self._loop:
                self._rows = Rows()
                after = {name: Held.STALE for name, held in after.items() if held}
            self._variables = _joined(before, after)
        self._at_jumps = outer

    def _take_batch(self, loop: t.For) -> None:
        self._require_alike([loop.source])
        names = [node for node in t.walk(loop.target) if isinstance(node, t.Name)]
        self._rows = Rows.leading(map(self._type, names))
        for name in names:
            self._variables[name.id] = self._part(Held.ROWS, self._type(name))

    def _take_element(self, target: t.Expr, source: t.Expr) -> None:
        held, type_ = self._value(source), self._type(source)
        if isinstance(type_, ty.Tensor) and self._rows.in_entry(type_.shape[0]):
            raise self._refuse(source, _MIXES)
        self._bind(
            target, held, type_.element if isinstance(type_, ty.List | ty.Range) else ty.NONE
        )

    def _bind(self, target: t.Expr, held: Held, type_: ty.Type) -> None:
        target = t.unwrapped(target)
        if isinstance(target, t.Tuple | t.List):
            for at, element in enumerate(target.elements):
                if isinstance(type_, ty.Tuple):
                    self._bind(element, self._part(held, type_.elements[at]), type_.elements[at])
                else:
                    self._bind(element, held, ty.NONE)
        elif held and self._kinds.get(target) == "state":
            raise self._refuse(target, "would keep what one process has seen")
        elif isinstance(target, t.Name):
            self._variables[target.id] = held

    def _part(self, held: Held, type_: ty.Type) -> Held:
        """Of one element of a tuple or list."""
        if not self._rows.in_type(type_):
            return held & ~Held.ROWS
        return Held.ROWS if isinstance(type_, ty.Tensor) else held | Held.ROWS

    def _require_alike(self, nodes: Iterable[t.Node]) -> None:
        """For values that all processes must agree on, such as conditions."""
        for node in nodes:
            if held := self._value(node):
                raise self._refuse(node, _MIXES if Held.ROWS in held else _USES_MEAN)

    def _value(self, node: t.Node) -> Held:
        match node:
            case t.Name():
                return self._variable(node)
            case t.Paren() | t.Unary() | t.Tuple() | t.List():
                return self._result_of(node, _union(map(self._value, t.children(node))))
            case t.Attribute():
                return self._value(node.value)
            case t.Binary():
                return self._arithmetic(node, node)
            case t.Conditional():
                self._require_alike([node.condition])
                return self._result_of(node, self._value(node.then) | self._value(node.otherwise))
            case t.Subscript():
                return self._subscript(node)
            case t.Comprehension():
                return self._comprehension(node)
            case t.Call():
                return self._call(node, node, [])
            case t.Pipeline():
                return self._pipeline(node)
        self._require_alike(t.children(node))
        return Held.NOTHING

    def _variable(self, name: t.Name) -> Held:
        is_variable = self._kinds.get(name) in ("variable", "parameter")
        held = self._variables.get(name.id, Held.NOTHING) if is_variable else Held.NOTHING
        if Held.STALE in held:
            raise self._refuse(name, "outlives the batch that it comes from")
        return self._result_of(name, held)

    def _result_of(self, node: t.Node, operands: Held) -> Held:
        """The rows must come out as they went in."""
        type_ = self._type(node)
        has_rows = self._rows.in_type(type_)
        if not self._rows.are_apart(type_) or (Held.ROWS in operands and not has_rows):
            raise self._refuse(node, _MIXES)
        if has_rows and Held.MEAN in operands and isinstance(type_, ty.Tensor):
            raise self._refuse(node, _USES_MEAN)
        return operands | Held.ROWS if has_rows else operands

    def _counts_rows(self, node: t.Node) -> bool:
        return isinstance(type_ := self._type(node), ty.Int) and self._rows.in_type(type_)

    def _is_given_count(self, given: Arguments) -> bool:
        return any(held and self._counts_rows(node) for node, held in given)

    def _arithmetic(self, result: t.Node, node: t.Binary | t.Update) -> Held:
        operands = list(t.children(node))
        left, right = map(self._value, operands)
        is_linear = (
            node.op in ("+", "-")
            or (node.op in ("*", "@") and Held.MEAN not in left & right)
            or (node.op == "/" and Held.MEAN not in right)
        )
        if Held.MEAN in left | right and not is_linear:
            raise self._refuse(node, _USES_MEAN)
        if any(map(self._counts_rows, operands)) and not self._counts_rows(result):
            raise self._refuse(node, _MIXES)
        return self._result_of(result, left | right)

    def _subscript(self, node: t.Subscript) -> Held:
        held = self._value(node.value)
        if not isinstance(self._type(node.value), ty.Tensor):
            self._require_alike(node.indices)
            return self._part(held, self._type(node))
        indices = _union(map(self._value, node.indices))
        if Held.MEAN in indices or any(map(self._counts_rows, node.indices)):
            raise self._refuse(node, _MIXES)
        return self._result_of(node, held | indices)

    def _comprehension(self, node: t.Comprehension) -> Held:
        outer, self._variables = self._variables, dict(self._variables)
        for clause in node.clauses:
            self._take_element(clause.target, clause.source)
            self._require_alike(clause.conditions)
        held = self._value(node.element)
        self._variables = outer
        return self._result_of(node, held)

    def _pipeline(self, node: t.Pipeline) -> Held:
        piped: t.Node = node.head
        held = self._value(piped)
        for stage in node.stages:
            if isinstance(stage, t.Pipe):
                held = self._call(stage, stage.target, [(piped, held)])
            elif Held.MEAN in held and getattr(self._type(stage), "dtype", "") in ("i32", "i64"):
                raise self._refuse(stage, _USES_MEAN)
            else:
                held = self._result_of(stage, held)
            piped = stage
        return held

    def _call(self, node: t.Node, written: t.Expr, given: Arguments) -> Held:
        """`node` has the result's type. `given` starts with the piped argument, if there is one."""
        if site := self._sites.get((written, bool(given))):
            self._require_alike(filter(None, [site.callee]))
            for one in site.given[len(given) :]:
                is_axis = one.value is not None and isinstance(one.value.type, ty.Over)
                given.append((one.node, Held.NOTHING if is_axis else self._value(one.node)))
        elif isinstance(written, t.Call) and not given:
            # The call of a chain, like the stage below, has no site.
            self._require_alike([written.callee])
            given += [(one.value, self._value(one.value)) for one in written.arguments]
        else:
            self._require_alike([written])
        held = _union(own for _, own in given)
        if not held:
            return self._result_of(node, held)
        symbol = site and site.signature.symbol
        if site and symbol and symbol.is_builtin:
            return self._builtin(node, site, given)
        if site and symbol and symbol.kind != "model" and not symbol.item.is_extern:
            held = self._follow(site, given, self._type(node))
            # A `?n` in the result may hide the rows.
            return (self._row_by_row if site.signature.fresh else self._result_of)(node, held)
        # The gradient of a mean for each row is divided by the number of rows.
        is_gradient = self._has_grad and site is not None and symbol is None
        # The convolutions and pools of a chain work along every axis but the first.
        is_along = site is None and self._rows.follow_an_axis(self._type(given[0][0]))
        if Held.MEAN in held or is_gradient or is_along or self._is_given_count(given):
            raise self._refuse(node, _USES_MEAN if Held.MEAN in held else _MIXES)
        return self._row_by_row(node, held)

    def _row_by_row(self, node: t.Node, held: Held) -> Held:
        """For a result of which any part may be made from any of the rows."""
        if Held.ROWS in held and not self._rows.fill(self._type(node)):
            raise self._refuse(node, _MIXES)
        return self._result_of(node, held)

    def _builtin(self, node: t.Node, site: CallSite, given: Arguments) -> Held:
        held, rows = _union(own for _, own in given), self._rows
        if site.name == "minimize" and held == Held.MEAN:
            self._minimize(site, given)
            return Held.NOTHING
        if Held.MEAN in held and (site.name not in _LINEAR or Held.ROWS in held):
            raise self._refuse(node, _USES_MEAN)
        if Held.ROWS not in held:
            return held
        is_along = rows.are_named_by(site) or rows.are_worked_along(site)
        is_counted = self._is_given_count(given) and not takes_shape(site)
        if is_counted or (is_along and site.name != "mean"):
            raise self._refuse(node, _MIXES)
        if is_mean(site) and not rows.in_type(self._type(node)):
            return Held.MEAN
        return self._row_by_row(node, held)

    def _minimize(self, site: CallSite, given: Arguments) -> None:
        """It leaves the mean over the whole batch in the tensor that it is given."""
        loss = site.arguments["loss"]
        for (node, held), argument in zip(given, site.given, strict=True):
            if argument.value is not loss and held:
                raise self._refuse(node, _USES_MEAN)
            if argument.value is loss and isinstance(node, t.Name):
                self._variables[node.id] = Held.NOTHING

    def _follow(self, site: CallSite, given: Arguments, result: ty.Type) -> Held:
        parameters, item = site.signature.parameters, site.signature.symbol.item
        arguments = {
            argument.name or parameters[at].name: held
            for at, (argument, (_, held)) in enumerate(zip(site.given, given, strict=True))
        }
        rows = self._rows.inside(site)
        key = item, rows.names, tuple(arguments.items())
        if key not in self._traced:
            # What a function that calls itself is taken to give: the most that it could.
            self._traced[key] = self._part(Held.MEAN, result)
            self._traced[key] = Tracer(item, None, self).run(arguments, rows)
        return self._traced[key]


def _union(helds: Iterable[Held]) -> Held:
    return reduce(or_, helds, Held.NOTHING)


def _joined(a: Variables, b: Variables) -> Variables:
    return {name: a.get(name, Held.NOTHING) | b.get(name, Held.NOTHING) for name in a | b}
