"""Calls that PyTorch would run, but that are almost surely mistakes here."""

from shapescript_core.check.analysis import TypedExpr
from shapescript_core.check.brackets import starts_with_minus
from shapescript_core.check.call.builtins import call_builtin
from shapescript_core.check.call.invocation import Invocation
from shapescript_core.check.coerce.elements import coerce_kind, tensor_of
from shapescript_core.check.context import CheckError
from shapescript_core.check.errors.element_errors import WrongMeaning
from shapescript_core.types import model as ty
from shapescript_core.types.kinds import Intent, Kind
from shapescript_core.types.printing import show


def mistake(call: Invocation) -> TypedExpr:
    """An overload that only points to the function named by its attribute `instead`."""
    cx, name, instead = call.cx, call.site.name, call.attribute("instead")
    message = f"`{name}` reduces one tensor along an axis, which `over=` names"
    diagnostic = cx.pytorch_hint(message, call.site.written)
    diagnostic.help(f"`{instead}` compares two operands, element by element")
    x, other = (value.type for _, value in call.given())
    ranks = {len(one.shape) for one in (x, other) if isinstance(one, ty.Tensor) and one.shape}
    # To PyTorch a whole number is an axis, and operands of two ranks line up from the right.
    if call.site.callee and len(ranks) < 2 and not isinstance(other, ty.Int):
        diagnostic.fix(f"Use `{instead}`", (cx.span(call.site.callee), instead), preferred=True)
    raise CheckError(diagnostic)


def index_width(call: Invocation) -> TypedExpr:
    """PyTorch's `one_hot` and `bincount` are as wide as the largest value, which no type knows."""
    labels, name = call.arguments["i"], call.site.name
    kind = tensor_of(labels).kind
    if kind is None or kind.index is None:
        message = f"`{name}` takes its width from an `Index`, but this is `{show(labels.type)}`"
        advice = "name the set of classes, as in `labels as Index[C]`"
        raise WrongMeaning(call.cx.diagnostic("E0501", message, labels.node).help(advice))
    return call_builtin(call)


def sigmoid(call: Invocation) -> TypedExpr:
    """A probability is never a logit. Other values that are never negative may well be."""
    parameter, value = call.given()[0]
    tensor = tensor_of(value)
    if tensor.kind and tensor.kind.name == "Prob" and tensor.kind.intent is Intent.STATED:
        logits = ty.Tensor(tensor.shape, tensor.dtype, Kind("Logit"))
        coerce_kind(call.cx, value, logits, call.target(parameter))
    return call_builtin(call)


def randint(call: Invocation) -> TypedExpr:
    """`randint(C, n)` would be one number from `C` up to `n`, where PyTorch's are `n` below `C`."""
    cx, given = call.cx, call.site.given
    low, high = call.arguments["low"], call.arguments["high"]
    is_plain_start = ty.size_of(low.type).constant in (0, 1) or starts_with_minus(low.node)
    if len(given) == 2 and not any(one.name for one in given) and not is_plain_start:
        first, second = cx.text(low.node), cx.text(high.node)
        message = "`randint` takes `low` and `high`, and then the sizes"
        diagnostic = cx.pytorch_hint(message, call.site.written)
        diagnostic.help(f"`randint(0, {first}, {second})` gives `{second}` numbers below `{first}`")
        diagnostic.help(f"`randint(low={first}, high={second})` gives one number")
        if not call.site.piped:
            diagnostic.fix("Start from 0", (cx.span(low.node), f"0, {first}"))
        raise CheckError(diagnostic)
    return call_builtin(call)
