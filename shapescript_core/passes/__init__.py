"""Analyses and rewrites of the IR. They read no syntax, and no text of PyTorch's."""
