"""What is known of an operation, whether the library declares it or the checker has it built in."""

import re
from dataclasses import field
from enum import Enum
from functools import cached_property

from shapescript_core.records import record
from shapescript_core.types import model as ty

# A hole of a template, and the keyword that it is the value of.
_HOLE = re.compile(r"(\w=)?\{(\w+)\}")
_TEMPLATES = ("torch", "plain", "all", "last", "matrix", "mixed", "antialiased")
_EVERY = "*"


class Effect(Enum):
    """`WORLD` is files, the terminal, the clock or the random state. `WEIGHTS` includes those."""

    NOTHING = "nothing"
    WORLD = "world"
    WEIGHTS = "weights"


@record
class Facts:
    """Each default is the worst case. A set names operands or axes, and `*` all of them.

    `shares` are the operands whose memory the result may share, and `gradients` those that its
    gradient reaches. A position of the result depends on the same position along each axis that it
    has in common with an operand, except that it depends on all along those that it `mixes`, and
    on those up to its own along those that it `scans`. With `batch_statistics` it also mixes the
    first axis, in training.
    """

    shares: frozenset[str] = frozenset({_EVERY})
    changes: Effect = Effect.WEIGHTS
    gradients: frozenset[str] = frozenset({_EVERY})
    is_random: bool = True
    mixes: frozenset[str] = frozenset({_EVERY})
    scans: frozenset[str] = frozenset()
    batch_statistics: bool = False
    is_linear: bool = False
    averages: bool = False

    @property
    def is_pure(self) -> bool:
        return self.changes is Effect.NOTHING and not self.is_random


def names(declared: frozenset[str], name: str) -> bool:
    return name in declared or _EVERY in declared


def read_facts(text: str | None) -> Facts:
    """From clauses such as `shares x, mixes d`. What they leave out is the mildest case."""
    if text is None:
        return Facts()
    none = frozenset[str]()
    facts = Facts(none, Effect.NOTHING, is_random=False, mixes=none)
    for word, *rest in map(str.split, filter(None, text.split(", "))):
        if word in ("shares", "mixes", "scans") and rest:
            setattr(facts, word, frozenset(rest))
        elif word == "gradients":
            facts.gradients = frozenset(rest) - {"none"}
        elif word == "changes":
            facts.changes = Effect(*rest)
        else:
            flags = {"random": "is_random", "linear": "is_linear"}
            setattr(facts, flags.get(word, "_".join([word, *rest])), True)
    return facts


class Declaration:
    """`signature` is the library's. Without one it is a primitive, which the emitter spells."""

    def __init__(self, name: str, facts: str | None, signature: ty.Signature | None = None) -> None:
        self.name = name
        self.signature = signature
        self.attributes = (signature and signature.traits) or {}
        self._facts = facts

    @cached_property
    def facts(self) -> Facts:
        return read_facts(self._facts)

    @cached_property
    def variants(self) -> "dict[str, Variant]":
        found = {name: Variant() for name in _TEMPLATES if name in self.attributes}
        for name, variant in found.items():
            for keyword, hole in _HOLE.findall(self.attributes[name]):
                variant.operands[hole] = variant.operands.get(hole, True) and bool(keyword)
        return found

    @property
    def builds_model(self) -> bool:
        return self.signature is not None and self.signature.symbol.kind == "model"


@record
class Variant:
    """One of a built-in's spellings: its operands, and whether each may be left out."""

    operands: dict[str, bool] = field(default_factory=dict)
