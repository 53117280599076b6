"""Calls of what may be Python's code, such as an `extern` names."""

import inspect
from collections.abc import Callable
from typing import Any

from shapescript.errors import RunError


def checked(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls it as Python would, so that it checks its arguments if it is generated."""
    return function(*args, **kwargs)


def call_python(function: Callable[..., Any], positional: int, /, **arguments: Any) -> Any:
    """Passes the first `positional` arguments by position, and the others by name."""
    values = list(arguments.values())
    named = {name: arguments[name] for name in list(arguments)[positional:]}
    try:
        return function(*values[:positional], **named)
    except TypeError:
        position = _last_renamed(function, list(arguments), positional)
        if position is None:
            raise
    return call_python(function, position + 1, **arguments)


def _last_renamed(function: Callable[..., Any], names: list[str], positional: int) -> int | None:
    """The position of the last keyword that Python calls something else, if there is one.

    It may go by position only to a parameter that nothing else could fill.
    """
    try:
        own = inspect.signature(getattr(function, "forward", function)).parameters
    except ValueError:
        return None
    slots = [p for p in own.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in own.values())
    takes_more = any(p.kind is p.VAR_POSITIONAL for p in own.values())
    last = None
    for at, name in list(enumerate(names))[positional:]:
        if name in own and own[name].kind is not own[name].POSITIONAL_ONLY:
            continue
        slot = slots[at] if at < len(slots) else None
        is_unfilled = slot and slot.default is slot.empty and slot.name not in names
        if is_unfilled or (slot.kind is slot.POSITIONAL_ONLY if slot else takes_more):
            last = at
        elif not takes_any:
            title = getattr(function, "__name__", type(function).__name__)
            raise RunError(
                f"Python's `{title}` has no parameter `{name}`\n"
                f"In the `extern`, use its names: {', '.join(f'`{one}`' for one in own)}."
            )
    return last
