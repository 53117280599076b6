"""The shape rules that no signature can state. A declaration names one with `rule = "..."`."""

from collections.abc import Callable

from shapescript_core.check.analysis import Value
from shapescript_core.check.chains import build_chain
from shapescript_core.check.invocation import Invocation
from shapescript_core.check.rules import (
    attention,
    by_index,
    elementwise,
    images,
    joining,
    lists,
    losses,
    mistakes,
    moving,
    products,
    training,
)

RULES: dict[str, Callable[[Invocation], Value]] = {
    "broadcast": elementwise.broadcast,
    "clamp": elementwise.clamp,
    "spread": elementwise.spread,
    "loss": losses.loss,
    "ignoring_loss": losses.ignoring_loss,
    "mistake": mistakes.mistake,
    "randint": mistakes.randint,
    "pad": moving.pad,
    "roll": moving.roll,
    "each_axis": moving.each_axis,
    "resample": images.resample,
    "rescale": images.rescale,
    "group_norm": images.group_norm,
    "multihead": attention.multihead,
    "power": lists.power,
    "listed_sizes": lists.listed_sizes,
    "folded": lists.folded,
    "matmul": products.matmul_call,
    "dot": products.dot,
    "concat": joining.concat,
    "split": joining.split,
    "flatten": joining.flatten,
    "gather": by_index.gather,
    "put": by_index.put,
    "attention": attention.attention,
    "range": lists.range_,
    "zip": lists.zip_,
    "enumerate": lists.enumerate_,
    "reversed": lists.reversed_,
    "len": lists.length,
    "extreme": lists.extreme,
    "rounding": lists.rounding,
    "tensor": lists.tensor,
    "grad": training.grad,
    "batches": training.batches,
    "optimizer": training.optimizer,
    "assign": training.assign,
    "checkpoint": training.checkpoint,
    "copy": training.copy,
    "blend": training.blend,
    "chain": build_chain,
}
