"""Operations that a device lacks or gets wrong, which are then done on the CPU."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

# By the function's name. Products come here only with integers.
_ON_ANY_ACCELERATOR = ("matmul", "einsum", "linalg_lstsq")
_ON_MPS = (
    *("linalg_eig", "linalg_eigvals", "linalg_eigh", "linalg_eigvalsh", "linalg_svdvals"),
    *("linalg_cond", "linalg_matrix_rank", "linalg_matrix_exp", "mode", "ctc_loss"),
    *("adaptive_avg_pool3d", "adaptive_max_pool3d"),
)
# MPS has these only for windows of one size.
_EVEN_POOLS = (
    *("adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_max_pool1d", "adaptive_max_pool2d"),
)


def anywhere(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """The result is on the device of the operands, and gradients reach them."""
    x = args[0] if isinstance(args[0], Tensor) else args[1]
    if x.is_cpu or x.is_meta or not _needs_cpu(function.__name__, x, args[-1]):
        return function(*args, **kwargs)
    result = function(*[one.cpu() if isinstance(one, Tensor) else one for one in args], **kwargs)
    if isinstance(result, Tensor):
        return result.to(x.device)
    return tuple([part.to(x.device) for part in result])


def _needs_cpu(name: str, x: Tensor, last: Any) -> bool:
    if x.device.type != "mps":
        return name in _ON_ANY_ACCELERATOR
    if name not in _EVEN_POOLS:
        return name in _ON_MPS or name in _ON_ANY_ACCELERATOR
    counts = last if isinstance(last, tuple | list) else [last] * (x.dim() - 2)
    return any(size % count for size, count in zip(x.shape[2:], counts, strict=True))
