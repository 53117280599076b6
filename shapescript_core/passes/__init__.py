"""Analyses and rewrites of the IR. They read no syntax, and no text of PyTorch's."""

from shapescript_core.passes.lowering import Lowering

__all__ = ["Lowering"]
