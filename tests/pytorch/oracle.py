"""Runs a pasted call in PyTorch, and here after each fix that is on offer."""

import math
import warnings
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from shapescript import ShapeError
from shapescript.runtime import train
from shapescript_core.ide.changes import applied
from shapescript_core.ide.fixes import apply_preferred, quick_fixes
from tests.support.programs import reported, workspace_of
from tests.support.running import compiled

NAMES = {"torch": torch, "F": F, "nn": nn, "math": math, "np": np}
# `torch.manual_seed` takes far longer, as it also visits every accelerator.
seed = torch.default_generator.manual_seed


def outcomes(source):
    """The texts that check, of all that `--fix` and the editor's fixes of spellings lead to."""
    workspace, file = workspace_of(source)
    found, pending = set(), [file.text]
    for text in pending:
        workspace.set_text(file.path, text)
        errors = [one for one in reported(workspace, file) if one.severity == "error"]
        if not errors:
            found.add(text)
            continue
        later = [apply_preferred(workspace, file)] if text is pending[0] else []
        # With one preferred fix and no other, the editor offers what `--fix` has applied.
        if len(errors) > 1 or not all(fix.preferred for fix in errors[0].fixes):
            fixes = quick_fixes(workspace, file, 0, len(text))
            later += [applied(text, one.edits) for problem, one in fixes if problem.code == "E0206"]
        pending += [one for one in dict.fromkeys(later) if one not in pending]
    return found


def printed(source, values, is_training=True):
    """What the function `f` prints, or that method of a model `M`. None if a check stops it."""
    shown, module = [], compiled(source)
    seed(1)
    with patch.object(train, "show", lambda *parts: shown.extend(parts)), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            owner = module.M().train(is_training) if hasattr(module, "M") else module
            owner.f(**{name: one.clone() for name, one in values.items() if torch.is_tensor(one)})
        except ShapeError:
            return None
        except Exception as error:
            return [repr(error)]
    return shown


def in_pytorch(lines, values, is_training=True):
    """What the lines print. NumPy's functions get arrays."""
    convert = np.array if "np." in lines else torch.clone
    shown = []
    names = {name: convert(one) if torch.is_tensor(one) else one for name, one in values.items()}
    names |= {
        "print": lambda *parts: shown.extend(parts),
        "self": SimpleNamespace(training=is_training),
    }
    seed(1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(lines, NAMES | names)
    return shown


def difference(found, expected, same_dtypes=True):
    """Empty if they agree. A list serves for a tuple."""
    if isinstance(expected, np.ndarray | np.generic):
        return difference(found, torch.as_tensor(expected), same_dtypes=False)
    if isinstance(expected, tuple | list):
        if not isinstance(found, tuple | list) or len(found) != len(expected):
            return f"expected {len(expected)} parts, found {str(found)[:200]}"
        return "".join(difference(a, b, same_dtypes) for a, b in zip(found, expected, strict=True))
    if getattr(found, "requires_grad", False) != getattr(expected, "requires_grad", False):
        return "only one of them has a gradient"
    if not same_dtypes and isinstance(found, int | float):
        found = torch.tensor(found)
    # Doubles must not have passed through f32.
    tolerance = 1e-9 if same_dtypes and getattr(expected, "dtype", None) == torch.float64 else 1e-4
    try:
        torch.testing.assert_close(
            found, expected, rtol=tolerance, atol=tolerance, equal_nan=True, check_dtype=same_dtypes
        )
    except (AssertionError, TypeError) as error:
        return str(error)
    return ""
