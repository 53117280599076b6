"""What generated code calls. Only the modules inside import torch."""

import os


def portable_source() -> str:
    """The helpers that need only torch, which a module compiled without checks copies from."""
    texts = []
    for name in ("ops.py", "kernels.py"):
        with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
            texts.append(file.read())
    return "\n".join(texts)
