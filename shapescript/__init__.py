"""ShapeScript from Python: `install()` makes `.ss` files importable."""

from typing import Any

from shapescript.errors import RunError, ShapeError

__all__ = ["CompileError", "RunError", "ShapeError", "install"]


class CompileError(ImportError):
    """A `.ss` file has errors. The message is what `shapescript check` prints."""

    def __init__(self, message: str, colored: str = "") -> None:
        super().__init__(message)
        self.colored = colored or message

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [str(self)]


def install() -> None:
    """Lets `import` find `.ss` files, in this process and the workers that it starts."""
    from shapescript import hook

    hook.install()


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext shapescript` calls."""
    from shapescript import notebook

    notebook.register(shell)
