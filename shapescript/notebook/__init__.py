"""The `%%shapescript` cell of IPython and Jupyter."""

from functools import cache
from typing import Any

from shapescript import hook

with hook.room_to_compile():
    from shapescript.notebook.cells import Notebook

# One for each shell, so that the cells outlive `%reload_ext`.
_notebook_of = cache(Notebook)


def register(shell: Any) -> None:
    notebook = _notebook_of(shell)
    notebook.follow_current_folder()
    shell.register_magic_function(notebook.run, "cell", "shapescript")
