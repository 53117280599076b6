"""Orders what may follow `|>`: first whatever accepts the value in the pipe."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from shapescript_core.check.analysis import TypedExpr
from shapescript_core.check.coerce.coercion import coerce
from shapescript_core.check.context import CheckError
from shapescript_core.check.errors.mismatches import Target
from shapescript_core.check.expr.expressions import Checker
from shapescript_core.db.program import Item
from shapescript_core.db.symbols import Symbol
from shapescript_core.ide.completion.builtins import Intake, builtin_completions, builtin_intakes
from shapescript_core.ide.completion.offers import Completion, Rank
from shapescript_core.ide.describing import as_overload_set
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import TooLarge
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.kinds import DTYPE_CLASSES
from shapescript_core.types.printing import show
from shapescript_core.types.substitute import Substitution


@dataclass(slots=True, eq=False, repr=False)
class _Verdicts:
    """On one type of piped value. Types are told apart by spelling: enough for an order."""

    accepted: dict[tuple[str, str, bool], bool] = field(default_factory=dict)
    builtins: dict[str, Completion] = field(default_factory=dict)


@lru_cache(maxsize=32)
def _verdicts_on(piped: str) -> _Verdicts:
    return _Verdicts()


class StageRanker:
    def __init__(self, item: Item, piped: ty.Type | None) -> None:
        self._item = item
        self._piped = piped or ty.UNKNOWN
        self._verdicts = _verdicts_on(show(self._piped))

    def builtin_stages(self) -> dict[str, Completion]:
        stages = self._verdicts.builtins
        for name, intakes in () if stages else builtin_intakes().items():
            rank = self._rank(intakes, Rank.BUILTIN)
            stages[name] = builtin_completions()[name]._replace(rank=rank)
        return stages

    def rank(self, symbol: Symbol, type_: ty.Type, usual: int) -> int | None:
        if symbol.kind == "model" or not ty.is_callable(type_):
            return Rank.UNFITTING if symbol.kind == "module" else None
        overload_set = as_overload_set(type_)
        if overload_set is None:
            return usual
        intakes = [
            Intake(
                Substitution(overload_set.bound)(signature.parameters[0].type),
                signature.generics,
                any(isinstance(one.type, ty.Over) for one in signature.parameters),
            )
            for signature in overload_set.overloads
            if signature.parameters
        ]
        return self._rank(intakes, usual)

    def _rank(self, intakes: list[Intake], usual: int) -> int:
        if ty.is_unknown(self._piped):
            return usual
        taken = [intake.type for intake in intakes if self._accepts(intake)]
        if not taken:
            return Rank.UNFITTING
        if all(isinstance(declared, ty.Simple) for declared in taken):
            # It takes anything, as `print` does, so it is no better a guess for that.
            return Rank.KEYWORD
        kind = _kind_name(self._piped)
        return Rank.FITTING if kind and kind in map(_kind_name, taken) else usual

    def _accepts(self, intake: Intake) -> bool:
        accepted = self._verdicts.accepted
        key = show(intake.type), getattr(intake.type, "dtype", ""), intake.has_axis
        if key not in accepted:
            cx = Checker(self._item, "function")
            value = TypedExpr(self._piped, ir.NOTHING, t.Node(0, 0))
            try:
                coerce(cx, value, self._as_called(intake), Target("the stage"), intake.generics)
                accepted[key] = not cx.analysis.diagnostics
            except (CheckError, TooLarge):
                accepted[key] = False
        return accepted[key]

    def _as_called(self, intake: Intake) -> ty.Type:
        """With the dtype, and the `over=`, that suit the piped value best."""
        declared, piped = intake.type, self._piped
        if not (isinstance(declared, ty.Tensor) and isinstance(piped, ty.Tensor)):
            return declared
        if piped.dtype in DTYPE_CLASSES.get(declared.dtype, ()):
            declared = replace(declared, dtype=piped.dtype)
        if not (intake.has_axis and piped.shape):
            return declared
        kind = declared.kind
        if kind and kind.over is not None:
            kind = replace(kind, over=(piped.kind and piped.kind.over) or 0)
        return ty.Tensor(piped.shape, declared.dtype, kind)


def _kind_name(type_: ty.Type) -> str:
    return type_.kind.name if isinstance(type_, ty.Tensor) and type_.kind else ""
