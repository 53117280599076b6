"""ShapeScript from Python: `install()` makes `.ss` files importable."""

from typing import Any

from shapescript.errors import CompileError, RunError, ShapeError

__all__ = ["CompileError", "RunError", "ShapeError", "install"]


def install() -> None:
    """Lets `import` find `.ss` files, in this process and the workers that it starts."""
    from shapescript import hook

    hook.install()
    RunError._render_traceback_ = _render_in_ipython  # type: ignore[attr-defined]


def _render_in_ipython(error: RunError) -> list[str]:
    from shapescript.notebook.failures import render_failure

    return render_failure(error)


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext shapescript` calls."""
    from shapescript import notebook

    install()
    notebook.register(shell)
