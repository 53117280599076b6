"""Orders what may follow `|>`: first whatever accepts the value in the pipe."""

from dataclasses import replace

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Symbol, Value
from shapescript_core.check.context import Refusal
from shapescript_core.check.expressions import Checker
from shapescript_core.check.fitting import Target, fit
from shapescript_core.check.program import Item
from shapescript_core.ide.completion.offers import Rank
from shapescript_core.ide.describing import as_routine
from shapescript_core.sizes import TooLarge
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.kinds import DTYPE_CLASSES
from shapescript_core.types.printing import show
from shapescript_core.types.substitute import Substitution


class StageRanker:
    def __init__(self, item: Item, piped: ty.Type | None) -> None:
        self._item = item
        self._piped = piped or ty.UNKNOWN
        # Most functions' first parameters are written in one of a few ways.
        self._verdicts: dict[tuple[str, bool], bool] = {}

    def rank(self, symbol: Symbol, type_: ty.Type, usual: int) -> int | None:
        if symbol.kind == "module":
            return Rank.UNFITTING
        if not ty.is_callable(type_) or symbol.kind == "model":
            return None
        routine = as_routine(type_)
        if routine is None or ty.is_unknown(self._piped):
            return usual
        taking = [one for one in routine.overloads if self._takes(one, routine.bound)]
        if not taking:
            return Rank.UNFITTING
        if all(isinstance(one.parameters[0].type, ty.Simple) for one in taking):
            # It takes anything, as `print` does, so it is no better a guess for that.
            return Rank.KEYWORD
        return Rank.FITTING if any(map(self._wants_its_kind, taking)) else usual

    def _wants_its_kind(self, signature: ty.Signature) -> bool:
        wanted, have = (
            getattr(x, "kind", None) for x in (signature.parameters[0].type, self._piped)
        )
        return bool(wanted and have and wanted.name == have.name)

    def _takes(self, signature: ty.Signature, bound: ty.Bindings) -> bool:
        if not signature.parameters:
            return False
        declared = Substitution(bound)(signature.parameters[0].type)
        has_axis = any(isinstance(one.type, ty.Over) for one in signature.parameters)
        key = show(declared), has_axis
        if key not in self._verdicts:
            self._verdicts[key] = self._fits(self._as_called(declared, has_axis), signature)
        return self._verdicts[key]

    def _as_called(self, declared: ty.Type, has_axis: bool) -> ty.Type:
        """With the dtype, and the `over=`, that suit the piped value best."""
        piped = self._piped
        if not (isinstance(declared, ty.Tensor) and isinstance(piped, ty.Tensor)):
            return declared
        if piped.dtype in DTYPE_CLASSES.get(declared.dtype, ()):
            declared = replace(declared, dtype=piped.dtype)
        if not (has_axis and piped.shape):
            return declared
        kind = declared.kind
        if kind and kind.over is not None:
            kind = replace(kind, over=(piped.kind and piped.kind.over) or 0)
        return ty.Tensor(piped.shape, declared.dtype, kind)

    def _fits(self, declared: ty.Type, signature: ty.Signature) -> bool:
        cx = Checker(self._item, "function")
        value = Value(self._piped, ir.NOTHING, t.Node(0, 0))
        try:
            fit(cx, value, declared, Target("the stage"), signature.generics)
        except (Refusal, TooLarge):
            return False
        return not cx.analysis.diagnostics
