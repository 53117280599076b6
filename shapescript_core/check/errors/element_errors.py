"""Errors for a tensor whose dtype or kind is not the one that is wanted."""

from shapescript_core.check.analysis import TypedExpr, tensor_of
from shapescript_core.check.context import CheckError, Context
from shapescript_core.check.errors import fixes
from shapescript_core.check.errors.mismatches import Target, difference
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.types import model as ty
from shapescript_core.types import signs
from shapescript_core.types.axes import Axis, show_shape
from shapescript_core.types.kinds import (
    DTYPE_CLASSES,
    FLOATS,
    INTEGERS,
    Intent,
)
from shapescript_core.types.printing import described, show, show_kind

_CLASS_WORDS = {
    "float": "floats",
    "bool": "a `Mask`",
    "Int": "integers",
    "Num": "numbers",
    "Bits": "integers or a `Mask`",
    "Field": "floats",
    "Scalar": "numbers",
    "Real": "real numbers",
}
_SOURCES = {
    "LogProb": "`log_softmax` makes log-probabilities from logits",
    "Prob": "`softmax` and `sigmoid` make probabilities from logits",
}
_MIXING = "`lerp` mixes distributions, and `x / sum(x, over=...)` makes one of weights"


class WrongElements(CheckError):
    """The shapes are right, but not what they hold."""


def _words(dtype: str) -> str:
    return _CLASS_WORDS.get(dtype, f"`{dtype}`")


class WrongDtype(WrongElements):
    """`expected` may be a class of dtypes. `beside` is an operand that has it."""

    def __init__(
        self, cx: Context, found: TypedExpr, expected: str, beside: TypedExpr | None = None
    ) -> None:
        self.cx, self.found, self.expected, self.beside = cx, found, expected, beside

    def message(self) -> str:
        have = tensor_of(self.found).dtype
        got = "`float`" if have == "float" and self.expected in FLOATS else _words(have)
        return f"expected {_words(self.expected)}, got {got}"

    def worded(self) -> Diagnostic:
        cx, wanted, have = self.cx, self.expected, tensor_of(self.found)
        is_mask = have.dtype == "bool" and wanted != "bool"
        diagnostic = cx.about("E0503" if is_mask else "E0502", self.message(), self.found)
        if self.beside:
            diagnostic.also(cx.span(self.beside.node), f"this is `{self.beside.shown}`")
        dtype = (
            "i64" if wanted in ("Int", "Bits") else "float" if wanted in DTYPE_CLASSES else wanted
        )
        if wanted == "bool":
            return diagnostic.help("a comparison makes one, as in `x > 0`; `True` means keep")
        if have.dtype == "complex":
            return diagnostic.help("take its `real`, `imag` or `abs`")
        if have.dtype in FLOATS and dtype in INTEGERS and not have.whole:
            return diagnostic.help(f"use `round`, `floor` or `ceil`, and then `to {dtype}`")
        diagnostic.note("`to i64` makes it countable" * (is_mask and wanted in ("Field", "Num")))
        diagnostic.help(f"convert it with `to {dtype}`")
        return fixes.add_stage(cx, diagnostic, self.found.node, f"to {dtype}")


class MaskInArithmetic(WrongDtype):
    def message(self) -> str:
        return "a `Mask` takes no arithmetic"

    def worded(self) -> Diagnostic:
        advice = "`mask(scores, keep)` hides scores; `&` and `|` combine masks, and `~` flips one"
        return super().worded().help(advice)


def _kind_diagnostic(cx: Context, code: str, value: TypedExpr, wanted: str) -> Diagnostic:
    tensor = tensor_of(value)
    is_chance = tensor.kind is not None and tensor.kind.intent is Intent.INCIDENTAL
    have = "" if is_chance and not (tensor.kind and tensor.kind.index) else show_kind(tensor)
    got = f"`{have}`" if have else f"plain {_words(tensor.dtype)}"
    return cx.about(code, f"expected `{wanted}`, got {got}", value)


class WrongMeaning(WrongElements):
    """The dtype is right too, but not the kind."""


class WrongKind(WrongMeaning):
    def __init__(self, cx: Context, found: TypedExpr, expected: ty.Tensor, target: Target) -> None:
        self.cx, self.found, self.expected, self.target = cx, found, expected, target

    def worded(self) -> Diagnostic:
        cx, value, wanted, target = self.cx, self.found, self.expected, self.target
        have, want = tensor_of(value).kind, wanted.kind
        assert want is not None
        diagnostic = _kind_diagnostic(cx, "E0501", value, show_kind(wanted))
        if want.name == "Logit" and have and have.name == "Prob":
            source = "softmax" if have.over is not None else "sigmoid"
            advice = f"{source} applied before {target.callee}?"
            if have.over is None and value.builtin != "sigmoid" and target.callee:
                advice = f"`{target.callee}` takes the scores before any softmax or sigmoid"
                advice += ", or the `log` of probabilities" * (want.over is not None)
            diagnostic.help(advice if target.callee else f"logits are the scores before {source}")
            fixes.offer_logits(cx, diagnostic, value)
        elif have and None not in (have.over, want.over) and have.over != want.over:
            diagnostic.help("a kind over one axis does not serve over another: is `over=` right?")
        else:
            claim = f"as {show_kind(wanted)}"
            is_scores = not signs.non_negative(have)
            diagnostic.help(
                _SOURCES.get(want.name, "") if is_scores or want.name != "Prob" else _MIXING
            )
            diagnostic.help(f"if you know that it is one, `{claim}` checks that at run time")
            site = value.call
            if want.name == "LogProb" and site and site.builtin == "softmax" and site.callee:
                diagnostic.fix("Use `log_softmax`", (cx.span(site.callee), "log_softmax"))
            if (have is None or have.name in ("Logit", "NonPos")) and want.name in _SOURCES:
                function = "log_softmax" if want.name == "LogProb" else "softmax"
                stage = (
                    "sigmoid"
                    if want.over is None
                    else f"{function}(over={wanted.shape[want.over]})"
                )
                fixes.add_stage(cx, diagnostic, value.node, f"|> {stage}")
            if not (have and {have.name, want.name} == {"Prob", "LogProb"}):
                fixes.add_stage(cx, diagnostic, value.node, claim)
        if target.is_result:
            fixes.offer_result_type(cx, diagnostic, show(value.type))
        return diagnostic


class NoIndex(WrongMeaning):
    """`found` is not known to hold positions along any axis."""

    def __init__(self, cx: Context, found: TypedExpr, expected: Axis) -> None:
        self.cx, self.found, self.expected = cx, found, expected

    def worded(self) -> Diagnostic:
        tensor, wanted = tensor_of(self.found), f"Index[{self.expected}]"
        diagnostic = _kind_diagnostic(self.cx, "E0501", self.found, wanted)
        if tensor.dtype in INTEGERS:
            claim = f"as {wanted}" if tensor.dtype == "i64" else f"to i64 as {wanted}"
            diagnostic.help(f"`{claim}` checks at run time that its values are in range")
            fixes.add_stage(self.cx, diagnostic, self.found.node, claim)
        elif tensor.dtype in FLOATS:
            declared = f"{show_shape(tensor.shape)} {wanted}"
            diagnostic.help(f"positions are declared as `{declared}`, or come from `argmax`")
        return diagnostic


class WrongIndex(WrongMeaning):
    """`found` holds positions along the first axis of `mismatch`, where `table` has the second."""

    def __init__(
        self, cx: Context, found: TypedExpr, mismatch: tuple[Axis, Axis], table: TypedExpr | None
    ) -> None:
        self.cx, self.found, self.mismatch, self.table = cx, found, mismatch, table

    def worded(self) -> Diagnostic:
        cx, (own, axis) = self.cx, self.mismatch
        diagnostic = _kind_diagnostic(cx, "E0507", self.found, f"Index[{axis}]")
        if self.table:
            diagnostic.also(cx.span(self.table.node), f"the axis it indexes is {described(axis)}")
        diagnostic.note(difference(cx, own, axis))
        return fixes.add_stage(cx, diagnostic, self.found.node, f"as Index[{axis}]")
