"""One call of one signature: its arguments, the sizes that they solve, and its `where`."""

from dataclasses import dataclass, field, replace
from typing import Any

from shapescript_core.check import code as ir
from shapescript_core.check import layout, mends
from shapescript_core.check.analysis import CallSite, Given, Value
from shapescript_core.check.arguments import Assigned, assign_arguments, refuse_missing
from shapescript_core.check.context import Context, Refusal, clash_in, known, values_in
from shapescript_core.check.elements import tensor_of
from shapescript_core.check.fitting import as_sizes, has_form, require_form
from shapescript_core.check.mismatches import Target, shape_mismatch
from shapescript_core.check.numbers import constant_of
from shapescript_core.check.over import Merge, positions, read_over
from shapescript_core.check.signatures import index_of, operand_of
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.sizes import ZERO, Condition, SizeList, Var
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, has_group, show_shape
from shapescript_core.types.kinds import moved
from shapescript_core.types.printing import show
from shapescript_core.types.solver import Clash, Solver
from shapescript_core.types.substitute import Substitution, renamed


@dataclass(slots=True, eq=False, repr=False)
class Invocation:
    """`arguments` has a tuple for a variadic parameter, and nothing for one that is left out.

    `bound` are the sizes of a method's model. `merge` is how the axes of `over=` became one.
    `needs_checks` says that the callee must check at run time what could not be proved here.
    `varying` has, for each operand that was broadcast, the positions of its own axes.
    """

    cx: Context
    callee: Value
    site: CallSite
    bound: ty.Bindings
    assigned: Assigned = field(default_factory=dict)
    merge: Merge | None = None
    is_merged_in_code: bool = False
    needs_checks: bool = False
    fresh: list[ty.Generic] = field(default_factory=list)
    varying: dict[str, list[int | None]] = field(default_factory=dict)
    _solver: Solver | None = None

    @property
    def signature(self) -> ty.Signature:
        return self.site.signature

    @property
    def arguments(self) -> dict[str, Value]:
        return self.site.arguments

    @property
    def node(self) -> t.Node:
        return self.site.node

    def trait(self, name: str) -> Any:
        traits = self.site.signature.traits
        return traits.get(name) if traits else None

    def target(self, parameter: ty.Parameter) -> Target:
        label = (
            f"parameter {parameter.name[1:]}" if parameter.name[0] == "#" else f"`{parameter.name}`"
        )
        return Target(f"{label} of `{self.site.name}`", parameter.span, self.site.name)

    def given(self) -> list[tuple[ty.Parameter, Value]]:
        arguments, parameters = self.site.arguments, self.site.signature.parameters
        return [(p, arguments[p.name]) for p in parameters if p.name in arguments]

    def argument(self, name: str) -> Value:
        """The value of a parameter, or its default."""
        if name in self.arguments:
            return self.arguments[name]
        default: Value = next(p.default for p in self.signature.parameters if p.name == name)
        return Value(default.type, default.code, self.site.written)

    def variadic(self, name: str) -> list[Value]:
        return self.arguments[name].elements or []

    def read_arguments(self) -> None:
        """Checks each argument, once for all overloads."""
        cx, site = self.cx, self.site
        self.assigned = assign_arguments(
            cx, self.signature, site.given, site.written, site.name, site
        )
        parameters, raw = {p.name: p for p in site.signature.parameters}, self.trait("raw")
        axes: list[tuple[ty.Parameter, Given]] = []
        for name, some in self.assigned.items():
            parameter = parameters[name]
            for given in some:
                if type(parameter.type) is ty.Over and not parameter.variadic:
                    axes.append((parameter, given))
                elif given.value is None and name != raw:
                    given.value = self._infer(parameter, given)
        for parameter, given in axes:
            if given.value is None:
                assert isinstance(parameter.type, ty.Over)
                operand = operand_of(self.signature, parameter.type)
                first = self.assigned.get(operand.name, site.given)[0] if operand else site.given[0]
                given.value = Value(ty.UNKNOWN, ir.NOTHING, given.node)
                given.value = read_over(cx, given, first.value.type if first.value else None)
        known(*(given.value for given in site.given if given.value))
        refuse_missing(cx, site, self.assigned)

    def _infer(self, parameter: ty.Parameter, given: Given) -> Value:
        assert isinstance(given.node, t.Expr)
        cx, declared = self.cx, ty.present(parameter.type)
        is_size = isinstance(declared, ty.Over) or getattr(declared, "word", "") == "dim"
        is_size |= isinstance(declared, ty.List) and declared.sizes is not None
        outer = cx.wants_size
        cx.wants_size = is_size or (outer and bool(self.trait("sizes")))
        is_closed = (
            isinstance(declared, ty.Signature) and not self.signature.generics and not self.bound
        )
        expected = declared if is_closed or declared is ty.WEIGHTS else None
        value = cx.infer(given.node, ty.LAZY if self.trait("lazy") else expected)
        cx.wants_size = outer
        return value

    def require_forms(self) -> None:
        """Fills `arguments`. A refusal's progress is the number of arguments that fitted."""
        for count, parameter in enumerate(self.signature.parameters):
            declared, assigned = parameter.type, self.assigned.get(parameter.name, ())
            if ty.is_unknown(declared) or (
                not assigned and parameter.default and parameter.default.type is ty.UNKNOWN
            ):
                raise Refusal(None)
            if not assigned and not parameter.variadic:
                continue
            values = [given.value for given in assigned if given.value]
            if parameter.variadic and isinstance(declared, ty.Over):
                declared = ty.Int(word="dim")
                if len(values) == 1 and values[0].elements is not None:
                    values = values[0].elements
            try:
                for value in values:
                    self.cx.escapes(value.type)
                    are_tensors = type(declared) is type(value.type) is ty.Tensor
                    if not are_tensors and not self._takes_number(declared, value):
                        self._require_form(value, declared, parameter)
            except Refusal as refusal:
                refusal.progress = 1 + count
                raise
            if parameter.variadic:
                keywords = {given.value: given.name for given in assigned}
                types = tuple(value.type for value in values)
                codes = [
                    ir.Keyword(name, v.code) if (name := keywords.get(v)) else v.code
                    for v in values
                ]
                node = (
                    t.Node(values[0].node.start, values[-1].node.end)
                    if values
                    else self.site.written
                )
                self.arguments[parameter.name] = Value(
                    ty.Tuple(types), ir.Items(codes), node, elements=values
                )
            elif values:
                self.arguments[parameter.name] = as_sizes(self.cx, values[0], declared)

    def _require_form(self, value: Value, declared: ty.Type, parameter: ty.Parameter) -> None:
        is_number = isinstance(value.type, (ty.Int, ty.Float))
        if (
            is_number
            and isinstance(declared, ty.Tensor)
            and not declared.shape
            and self.signature.traits
        ):
            advice = "a number from `item` has no gradient" * bool(
                value.call and value.call.name == "item"
            )
            message = f"expected a tensor `{show(declared)}`, found `{show(value.type)}`"
            raise self.cx.refusal("E0302", message, value.node, advice)
        if not has_form(value.type, declared):
            require_form(self.cx, value, Substitution(self.bound)(declared), self.target(parameter))

    def _takes_number(self, declared: ty.Type, value: Value) -> bool:
        """Where operands broadcast, a number is a `[]`."""
        is_number = isinstance(value.type, (ty.Int, ty.Float)) and isinstance(declared, ty.Tensor)
        return is_number and self.trait("rule") in ("broadcast", "put")

    def solve(self) -> Substitution:
        """Solves the generics from the arguments, and gives the `?` names new sizes."""
        solver = self._solver = Solver(self.signature.generics, self.cx.facts, self.bound)
        for parameter, value in self.given():
            if isinstance(parameter.type, ty.Over):
                locate = self._bind_sizes if parameter.variadic else self._locate
                locate(solver, parameter, value)
        pairs = self.given()
        try:
            for parameter, value in pairs:
                solver.tag = value
                solver.types(parameter.type, value.type)
            solver.tag = None
            for parameter in self.signature.parameters:
                if parameter.name not in self.arguments and isinstance(
                    parameter.type, (ty.Int, ty.List)
                ):
                    default = self.argument(parameter.name)
                    if constant_of(default.type) is None:
                        default.type = Substitution(solver.bindings)(default.type)
                    solver.types(parameter.type, as_sizes(self.cx, default, parameter.type).type)
            solver.finish()
        except Clash as clash:
            raise self._mismatch(clash, solver, pairs) from None
        defaulted = solver.default_the_rest()
        if defaulted:
            solver.generics = [name for name in solver.generics if name not in defaulted]
        self.site.bindings = solver.bindings
        if not self.signature.fresh:
            return Substitution(solver.bindings)
        fresh, self.fresh = renamed(self.signature.fresh, self.cx.span(self.site.written))
        return Substitution(solver.bindings | fresh)

    def _bind_sizes(self, solver: Solver, parameter: ty.Parameter, sizes: Value) -> None:
        assert isinstance(parameter.type, ty.Over)
        group = parameter.type.entries[0]
        assert isinstance(group, Group)
        values = sizes.elements or []
        for value in values:
            self.cx.require(
                Condition(ty.size_of(value.type), ">=", ZERO), "a size", value.node, "E0411"
            )
        solver.bindings[group] = tuple(ty.axis_of(value.type) for value in values)

    def _locate(self, solver: Solver, parameter: ty.Parameter, over: Value) -> None:
        """Binds the group before the axis that `over` names, and passes its position."""
        assert isinstance(parameter.type, ty.Over)
        cx, operand = self.cx, operand_of(self.signature, parameter.type)
        assert operand is not None and isinstance(operand.type, ty.Tensor)
        value = self.arguments[operand.name]
        shape = tensor_of(value).shape
        chosen = positions(cx, value, over)
        cx.layout += [(shape, at) for at in chosen]
        if len(chosen) == 1 and isinstance(shape[chosen[0]], Axis):
            index, code = chosen[0], layout.dim(shape, chosen[0])
        else:
            self.merge = merge = Merge.of(shape, chosen)
            as_tuple = self.trait("many") and chosen and not has_group(shape[at] for at in chosen)
            self.is_merged_in_code = not as_tuple and not (
                self.trait("all") and len(merge.shape) == 1
            )
            operand_code = merge.done(value.code) if self.is_merged_in_code else value.code
            self.arguments[operand.name] = Value(
                merge.type(tensor_of(value)), operand_code, value.node, written=value.type
            )
            code = ir.Items([layout.dim(shape, at) for at in chosen])
            shape, index = merge.shape, merge.index
            code = code if as_tuple else layout.dim(shape, index)
        self.arguments[parameter.name] = replace(over, code=code)
        before = operand.type.shape[: index_of(operand.type.shape, parameter.type)]
        groups = [at for at, entry in enumerate(before) if isinstance(entry, Group)]
        spare = index - len(before) + len(groups)
        if spare < 0 or (spare and not groups):
            place = f"`{show_shape(operand.type.shape)}` has `{parameter.type.entries[0]}`"
            message = f"`{self.site.name}` needs this axis where {place}"
            diagnostic = cx.diagnostic("E0401", message, over.node)
            raise Refusal(diagnostic.also(cx.span(value.node), f"this is `{show(value.type)}`"))
        if groups and isinstance(group := before[groups[0]], Group):
            solver.bindings[group] = shape[groups[0] : groups[0] + spare]

    def _mismatch(
        self, clash: Clash, solver: Solver, pairs: list[tuple[ty.Parameter, Value]]
    ) -> Refusal:
        parameter, value = next((pair for pair in pairs if pair[1] is clash.tag), pairs[0])
        refusal = shape_mismatch(
            self.cx, clash, solver, value, parameter.type, self.target(parameter)
        )
        if refusal.diagnostic:
            self._offer_swaps(refusal.diagnostic, parameter, value)
        return refusal

    def _offer_swaps(self, diagnostic: Diagnostic, parameter: ty.Parameter, value: Value) -> None:
        cx = self.cx
        written = [given.node for given in self.site.given[self.site.piped :]]
        for other, other_value in self.given():
            if other is parameter or value.node not in written or other_value.node not in written:
                continue
            solver = Solver(self.signature.generics, cx.facts, self.bound)
            swapped = {parameter: other_value, other: value}
            try:
                for one, argument in self.given():
                    solver.types(one.type, swapped.get(one, argument).type)
                solver.finish()
            except Clash:
                continue
            if type(value.type) is type(other_value.type):
                offer_swap(cx, diagnostic, value.node, other_value.node)

    def require_where(self, substitute: Substitution) -> None:
        solver = self._solver
        assert solver is not None
        for need in solver.needs:
            self.cx.require(need, f"`{self.site.name}`", self.site.written)
        absent = [name for name in self.signature.generics if name not in solver.generics]
        for stated in self.signature.where:
            if stated.variables.isdisjoint(absent):
                for condition in self._instances(stated, substitute):
                    self._require(condition, stated)

    def _instances(self, stated: Condition, substitute: Substitution) -> list[Condition]:
        conditions = instances(stated, substitute)
        if conditions is not None:
            return conditions
        assert stated.each is not None
        sizes = substitute.sizes.get(stated.each, SizeList(stated.each))
        assert isinstance(sizes, SizeList)
        any_one = stated.substitute(
            substitute.sizes | {stated.each: sizes.at(Var("i", nominal=False).size)}
        )
        self.needs_checks |= self.cx.facts.decide(any_one) is None
        return [] if self.cx.facts.decide(any_one) is None else [any_one]

    def _require(self, condition: Condition, stated: Condition) -> None:
        cx, name = self.cx, self.site.name
        decided = cx.facts.decide(condition)
        if decided:
            return
        if decided is None and condition.op != "==":
            cx.require(condition, f"`{name}`", self.site.written)
            return
        outcome = "never holds" if decided is False else "cannot be proved"
        label = (
            f"`{condition}` {outcome}"
            if str(condition) != str(stated) and condition.variables
            else f"this {outcome}"
        )
        diagnostic = cx.diagnostic("E0405", f"`{name}` needs `{stated}`", self.site.written, label)
        bindings = {
            var: self.site.bindings.get(var)
            for var in sorted(stated.variables, key=lambda v: v.serial)
        }
        values = [
            f"`{var.name}` is `{axis}`" for var, axis in bindings.items() if isinstance(axis, Axis)
        ]
        diagnostic.note(f"here {' and '.join(values)}" if values else "").note(values_in(condition))
        if decided is None:
            mends.offer_where(cx, diagnostic, condition)
        raise Refusal(diagnostic, clash_in(condition))

    def finish(self, type_: ty.Type, code: ir.Code) -> Value:
        """The call's value. Axes that were merged for it and are still there come apart again."""
        merge = self.merge
        if (
            merge
            and isinstance(type_, ty.Tensor)
            and mends.same_shape(self.cx, type_.shape, merge.shape)
        ):
            type_ = replace(type_, shape=merge.original, kind=moved(type_.kind, None))
            code = merge.undone(code) if self.is_merged_in_code else code
        code = self.cx.bind(code, type_, self.fresh)
        return self.cx.opened(Value(type_, code, self.node, self.site), f"{self.site.name}(...)")


def instances(stated: Condition, substitute: Substitution) -> list[Condition] | None:
    """What a `where` asks at one call. None if it is about a list of unknown length."""
    if stated.each is None:
        return [stated.substitute(substitute.sizes)]
    sizes = substitute.sizes.get(stated.each)
    if not isinstance(sizes, SizeList) or sizes.items is None:
        return None
    return [stated.substitute(substitute.sizes | {stated.each: item}) for item in sizes.items]


def offer_swap(cx: Context, diagnostic: Diagnostic, a: t.Node, b: t.Node) -> None:
    first, second = cx.text(a), cx.text(b)
    diagnostic.fix(f"Swap `{first}` and `{second}`", (cx.span(a), second), (cx.span(b), first))
