"""Fits a tensor's dtype and kind to those that are wanted of it."""

from collections.abc import Sequence

from shapescript_core.check import mends
from shapescript_core.check.analysis import Value
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.conversions import cast
from shapescript_core.check.mismatches import Target, difference
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ir import nodes as ir
from shapescript_core.sizes import Condition
from shapescript_core.types import model as ty
from shapescript_core.types import signs
from shapescript_core.types.axes import Axis, matches, show_shape
from shapescript_core.types.kinds import (
    DTYPE_CLASSES,
    EXPLICIT_FLOATS,
    FLOATS,
    INTEGERS,
    Intent,
    Kind,
    implies,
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


def tensor_of(value: Value) -> ty.Tensor:
    assert isinstance(value.type, ty.Tensor)
    return value.type


def _words(dtype: str) -> str:
    return _CLASS_WORDS.get(dtype, f"`{dtype}`")


def wrong_dtype(cx: Context, value: Value, wanted: str) -> Refusal:
    have = tensor_of(value)
    got = "`float`" if have.dtype == "float" and wanted in FLOATS else _words(have.dtype)
    message = f"expected {_words(wanted)}, got {got}"
    diagnostic = cx.diagnostic("E0502", message, value.node, f"this is `{value.shown}`")
    dtype = {"Int": "i64", "Bits": "i64"}.get(
        wanted, "float" if wanted in DTYPE_CLASSES else wanted
    )
    if wanted == "bool":
        diagnostic.help("a comparison makes one, as in `x > 0`; `True` means keep")
    elif have.dtype == "complex":
        diagnostic.help("take its `real`, `imag` or `abs`")
    elif have.dtype in FLOATS and dtype in INTEGERS and not have.whole:
        diagnostic.help(f"use `round`, `floor` or `ceil`, and then `to {dtype}`")
    else:
        diagnostic.code = "E0503" if have.dtype == "bool" else diagnostic.code
        diagnostic.note(
            "`to i64` makes it countable" * (have.dtype == "bool" and wanted in ("Field", "Num"))
        )
        mends.add_stage(
            cx, diagnostic.help(f"convert it with `to {dtype}`"), value.node, f"to {dtype}"
        )
    return Refusal(diagnostic)


def common_dtype(cx: Context, values: Sequence[Value], elementwise: bool) -> str:
    """`f32` and `f64` win over `float` elementwise. Any other explicit float converts to it."""
    first = tensor_of(values[0]).dtype
    for value in values[1:]:
        if tensor_of(value).dtype != first:
            return _mixed_dtype(cx, values, elementwise)
    return first


def _mixed_dtype(cx: Context, values: Sequence[Value], elementwise: bool) -> str:
    dtypes = list(dict.fromkeys(tensor_of(value).dtype for value in values))
    others = [dtype for dtype in dtypes if dtype != "float"]
    if len(others) == 1 and others[0] in (*EXPLICIT_FLOATS, "complex"):
        wins = others[0] == "complex" or (elementwise and others[0] in ("f32", "f64"))
        return others[0] if wins else "float"
    wanted = next((dtype for dtype in (*others, *dtypes) if dtype in FLOATS), others[0])
    wanted = others[-1] if wanted == "bool" else wanted
    fine = (wanted, "float") if wanted in FLOATS else (wanted,)
    refusal = wrong_dtype(cx, next(v for v in values if tensor_of(v).dtype not in fine), wanted)
    other = next(value for value in values if tensor_of(value).dtype == wanted)
    assert refusal.diagnostic
    refusal.diagnostic.also(cx.span(other.node), f"this is `{other.shown}`")
    raise refusal


def with_dtype(value: Value, dtype: str) -> ir.Code:
    return value.code if tensor_of(value).dtype == dtype else cast(value.code, dtype)


def fit_tensor(cx: Context, value: Value, wanted: ty.Tensor, target: Target) -> ir.Code:
    """For tensors of one shape."""
    have = tensor_of(value)
    converts = wanted.dtype == "float" and have.dtype in EXPLICIT_FLOATS
    if have.dtype != wanted.dtype and not converts and not (wanted.kind and wanted.kind.index):
        raise wrong_dtype(cx, value, wanted.dtype)
    code = fit_kind(cx, value, wanted, target)
    return cast(code, "float") if converts else code


def fit_kind(cx: Context, value: Value, wanted: ty.Tensor, target: Target) -> ir.Code:
    tensor = tensor_of(value)
    have, want = tensor.kind, wanted.kind
    if want is None:
        if target.is_result and have and have.name == "Prob" and have.intent is Intent.STATED:
            _warn_declared_plain(cx, value)
        return value.code
    if want.index:
        fit_index(cx, value, want.index)
    elif want.name == "Logit":
        _fit_logits(cx, value, wanted, target)
    elif not implies(have, want, cx.facts):
        raise _wrong_kind(cx, value, wanted, target)
    elif have and have.assumed:
        return ir.Checked(value.code, wanted, [], ir.Const(quoted(cx, value)), "claim")
    return value.code


def quoted(cx: Context, value: Value) -> str:
    """How a message at run time names a value."""
    text = " ".join(cx.text(value.node).split())
    return f"`{text}`" if len(text) <= 60 else "this value"


def _warn_declared_plain(cx: Context, value: Value) -> None:
    tensor = tensor_of(value)
    if tensor.shape and not tensor.claimed:
        kind = show_kind(tensor)
        message = f"this result is a `{kind}`, but is declared plain"
        diagnostic = cx.report("W0505", message, value.node, f"this is `{show(tensor)}`")
        diagnostic.help(f"add `{kind}` to the result type, so that no caller takes it for logits")
        if not isinstance(cx.result, ty.Tuple):
            mends.offer_result_type(cx, diagnostic, show(tensor))


def _fit_logits(cx: Context, value: Value, wanted: ty.Tensor, target: Target) -> None:
    tensor = tensor_of(value)
    have, want = tensor.kind, wanted.kind
    assert want is not None
    if have is None or have.intent is Intent.INCIDENTAL:
        return
    if have.name in ("Logit", "LogProb"):
        is_elementwise = have.name == "Logit" and None in (have.over, want.over)
        if have.over != want.over and not is_elementwise:
            raise _wrong_kind(cx, value, wanted, target)
    elif have.name == "Prob" and have.intent is Intent.STATED:
        raise _wrong_kind(cx, value, wanted, target)
    elif not tensor.claimed:
        message = "values that are never negative are used as logits"
        diagnostic = cx.report("W0501", message, value.node, f"this is `{show(tensor)}`")
        diagnostic.help(
            "is there an activation after the last layer? If it is meant, say so with `as`"
        )
        mends.add_stage(cx, diagnostic, value.node, f"as {show_kind(wanted)}")


def _kind_diagnostic(cx: Context, code: str, value: Value, wanted: str) -> Diagnostic:
    tensor = tensor_of(value)
    is_chance = tensor.kind is not None and tensor.kind.intent is Intent.INCIDENTAL
    have = "" if is_chance and not (tensor.kind and tensor.kind.index) else show_kind(tensor)
    got = f"`{have}`" if have else f"plain {_words(tensor.dtype)}"
    return cx.diagnostic(
        code, f"expected `{wanted}`, got {got}", value.node, f"this is `{value.shown}`"
    )


def _wrong_kind(cx: Context, value: Value, wanted: ty.Tensor, target: Target) -> Refusal:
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
        mends.offer_logits(cx, diagnostic, value)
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
        if want.name == "LogProb" and site and site.name == "softmax" and site.callee:
            diagnostic.fix("Use `log_softmax`", (cx.span(site.callee), "log_softmax"))
        if (have is None or have.name in ("Logit", "NonPos")) and want.name in _SOURCES:
            function = "log_softmax" if want.name == "LogProb" else "softmax"
            stage = (
                "sigmoid" if want.over is None else f"{function}(over={wanted.shape[want.over]})"
            )
            mends.add_stage(cx, diagnostic, value.node, f"|> {stage}")
        if not (have and {have.name, want.name} == {"Prob", "LogProb"}):
            mends.add_stage(cx, diagnostic, value.node, claim)
    if target.is_result:
        mends.offer_result_type(cx, diagnostic, show(value.type))
    return Refusal(diagnostic)


def fit_index(cx: Context, value: Value, axis: Axis, table: Value | None = None) -> None:
    """`value` must hold positions along `axis`, which `table` has."""
    kind = tensor_of(value).kind
    wanted = f"Index[{axis}]"
    if kind is None or kind.index is None:
        diagnostic = _kind_diagnostic(cx, "E0501", value, wanted)
        if tensor_of(value).dtype in INTEGERS:
            claim = f"as {wanted}" if tensor_of(value).dtype == "i64" else f"to i64 as {wanted}"
            diagnostic.help(f"`{claim}` checks at run time that its values are in range")
            mends.add_stage(cx, diagnostic, value.node, claim)
        elif tensor_of(value).dtype in FLOATS:
            declared = f"{show_shape(tensor_of(value).shape)} {wanted}"
            diagnostic.help(f"positions are declared as `{declared}`, or come from `argmax`")
        raise Refusal(diagnostic)
    if matches(kind.index, axis, cx.facts) or _is_bounded(cx, kind, axis, value):
        return
    diagnostic = _kind_diagnostic(cx, "E0507", value, wanted)
    if table:
        diagnostic.also(cx.span(table.node), f"the axis it indexes is {described(axis)}")
    diagnostic.note(difference(cx, kind.index, axis))
    mends.add_stage(cx, diagnostic, value.node, f"as {wanted}")
    raise Refusal(diagnostic, (kind.index, axis))


def _is_bounded(cx: Context, kind: Kind, axis: Axis, value: Value) -> bool:
    """Whether positions that belong to no set, such as literals, are known to lie within `axis`."""
    assert kind.index is not None
    bound = Condition(kind.index.size, "<=", axis.size)
    is_number = kind.index.size.expanded.constant is not None
    if kind.intent is Intent.STATED or (kind.intent is Intent.DERIVED and is_number):
        return False
    if is_number and cx.facts.decide(bound) is None:
        cx.require(bound, "this index", value.node)
    return cx.facts.proves(bound)
