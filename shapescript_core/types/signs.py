"""The kinds that arithmetic keeps true. Operands have one shape, so their `over`s compare."""

from collections.abc import Sequence
from dataclasses import replace

from shapescript_core.types.kinds import Intent, Kind, moved

Operands = Sequence[Kind | None]


def of_values(values: Sequence[float]) -> Kind | None:
    if not all(value >= 0 for value in values):
        return None
    positive = all(values)
    if all(value <= 1 for value in values):
        return Kind("Prob", intent=Intent.INCIDENTAL, positive=positive)
    return Kind("Positive" if positive else "NonNeg", intent=Intent.INCIDENTAL)


def non_negative(kind: Kind | None) -> bool:
    return kind is not None and kind.is_non_negative


def positive(kind: Kind | None) -> bool:
    return kind is not None and kind.is_positive


def is_prob(kind: Kind | None) -> bool:
    return kind is not None and kind.name == "Prob"


def derived(sources: Operands, is_positive: bool, below_one: bool = False) -> Kind:
    """The kind of a non-negative result, which follows from `sources`."""
    known = [kind for kind in sources if kind]
    intent = min(Intent.DERIVED, max((kind.intent for kind in known), default=Intent.DERIVED))
    name = "Prob" if below_one else "Positive" if is_positive else "NonNeg"
    return Kind(name, None, None, intent, is_positive, assumed=any(kind.assumed for kind in known))


def sign_of(sources: Operands, keeps_positive: bool = True) -> Kind | None:
    """For sums and products of the sources."""
    if not all(map(non_negative, sources)):
        return None
    return derived(sources, keeps_positive and all(map(positive, sources)))


def as_logits(*operands: Kind | None) -> Kind | None:
    """Scores stay scores when they are shifted or scaled."""
    overs = {kind.over for kind in operands if kind and kind.name in ("Logit", "LogProb")}
    return Kind("Logit", overs.pop()) if len(overs) == 1 else None


def elementwise(kind: Kind | None) -> Kind | None:
    """What is true of each element alone, or of elements picked one by one."""
    if kind is not None and kind.name in ("Logit", "LogProb"):
        return as_logits(kind)
    return moved(kind, None)


def of_operation(
    op: str, a: Kind | None, b: Kind | None, x: float | None = None, y: float | None = None
) -> Kind | None:
    """`x` and `y` are the operands' values, where they are known numbers."""
    if op == "**":
        if y is not None and y % 2 == 0 and not (a and a.is_non_negative and not a.assumed):
            return derived((), is_positive=False)
        if not non_negative(a):
            return None
        is_small = is_prob(a) and non_negative(b)
        return derived((a, b) if is_small else (a,), positive(a), is_small)
    if op == "-" and x == 1 and b is not None and is_prob(b):
        return replace(b, over=None, positive=b.assumed, softmax=False)
    if op in ("+", "*") and (scores := as_logits(a, b)):
        return scores
    if op in ("-", "/") and (scores := as_logits(a)):
        return scores
    if op == "%":
        return derived((b,), is_positive=False) if non_negative(b) else None
    if op not in ("+", "*", "/", "//") or not (non_negative(a) and non_negative(b)):
        return None
    if op == "+":
        return derived((a, b), positive(a) or positive(b))
    is_small = is_prob(a) and ((op == "*" and is_prob(b)) or (op == "/" and (y or 0) >= 1))
    return derived((a, b), op != "//" and positive(a) and (op == "/" or positive(b)), is_small)


def of_negation(kind: Kind | None) -> Kind | None:
    if kind is not None and kind.name == "LogProb":
        return derived((kind,), is_positive=False)
    return as_logits(kind)
