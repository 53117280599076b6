"""What generated code calls. Only the modules inside import torch."""

import os

# These may use only torch, one another, and the standard modules that the emitter can import.
_PORTABLE = (
    "implicit weights members gradients externs ops values norms checks fallbacks losses kernels"
)
_ERRORS = """
class RunError(ValueError):
    pass

class ShapeError(RunError):
    def __str__(self):
        return self.args[0]
"""


def portable_source() -> str:
    """The helpers that a module compiled without checks copies from, so as to need only torch."""
    texts = [_ERRORS]
    for name in _PORTABLE.split():
        with open(os.path.join(os.path.dirname(__file__), f"{name}.py"), encoding="utf-8") as file:
            texts.append(file.read())
    return "\n".join(texts)
