"""A call of PyTorch's gives the same numbers once `--fix` has rewritten it, if it does that."""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

from shapescript_core.check.torch_names import OPERATORS, RENAMED
from shapescript_core.ide.fixes import apply_preferred
from shapescript_core.prelude import library
from tests.support.programs import reported, workspace_of
from tests.support.running import compiled

ARGUMENTS = [
    "",
    "1",
    "2, 1",
    "1, 0, 2",
    "2, 2, 2",
    "1, True",
    "y",
    "y, 1",
    "1, i",
    "1, keepdim=True",
]
OWNERS = {"x.": torch.Tensor, "F.": F, "torch.linalg.": torch.linalg, "torch.fft.": torch.fft}
NAMES = sorted(
    name for name in {*library().builtin_names(), *RENAMED, *OPERATORS} if name.islower()
)

pytestmark = pytest.mark.filterwarnings("ignore")


def is_fixed_alike(expression):
    """False if PyTorch refuses it, or no fix mends it. Equal sizes hide a wrong axis."""
    torch.manual_seed(0)
    operands = {
        "x": torch.rand(3, 3, 3),
        "y": torch.rand(3, 3, 3),
        "i": torch.randint(3, (3, 3, 3)),
    }
    torch.manual_seed(1)
    try:
        copies = {name: value.clone() for name, value in operands.items()}
        wanted = eval(expression, {"torch": torch, "F": F, **copies})
    except Exception:
        return False
    header = "fn f(x: [a b c], y: [a b c], i: [a b c] Index[b]):"
    workspace, file = workspace_of(f"{header}\n    print({expression})\n")
    workspace.set_text(file.path, apply_preferred(workspace, file))
    if any(one.severity == "error" for one in reported(workspace, file)):
        return False
    module, shown = compiled(file.text), []
    module.train = SimpleNamespace(show=shown.append)
    torch.manual_seed(1)
    module.f(**operands)
    torch.testing.assert_close(
        shown[0], wanted, equal_nan=True, msg=lambda why: f"{expression}: {file.text}{why}"
    )
    return True


@pytest.mark.parametrize("prefix", OWNERS)
def test_every_function_that_has_a_namesake(prefix):
    operand = [] if prefix == "x." else ["x"]
    calls = [
        f"{prefix}{name}({', '.join(filter(None, [*operand, arguments]))})"
        for name in NAMES
        if hasattr(OWNERS[prefix], name)
        for arguments in ARGUMENTS
    ]
    assert sum(map(is_fixed_alike, calls)) > 5


@pytest.mark.parametrize(
    "expression",
    [
        "x - x.mean(1, keepdim=True)",
        "x.mean(1, keepdim=True)[:, 0]",
        "x.mean(1, keepdim=True).sum(1)",
        "torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True)[0]], 2)",
        "x.median(1)[0]",
        "x.cummax(1).values",
        "x.narrow(1, 1, 2)",
        "F.scaled_dot_product_attention(x, y, y)",
        "F.smooth_l1_loss(x, y)",
        "torch.linalg.vector_norm(x, dim=1)",
    ],
)
def test_what_depends_on_its_surroundings_is_fixed(expression):
    assert is_fixed_alike(expression)
