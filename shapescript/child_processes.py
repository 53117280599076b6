"""Installs the import hook in the processes that `multiprocessing` starts.

A forked one inherits it. A new interpreter must have it before it imports the user's script.
"""

import os
from multiprocessing import spawn, util
from typing import Any

_HOME = os.path.dirname(os.path.dirname(__file__))
_INSTALL = f"import sys; sys.path.append({_HOME!a}); import shapescript; shapescript.install(); "


def pass_hook_on() -> None:
    """Python has no public way to run code that early, so two of its functions are wrapped."""
    get_preparation_data, spawnv_passfds = spawn.get_preparation_data, util.spawnv_passfds

    def with_installer(name: str) -> dict[str, Any]:
        """A spawned worker unpickles these settings first of all."""
        return {**get_preparation_data(name), "shapescript": _Installer()}

    def start_interpreter(path: Any, args: Any, passfds: Any) -> int:
        """The fork server gets no such settings, yet imports the script and what it preloads."""
        if "-c" in args and "multiprocessing.forkserver" in args[at := args.index("-c") + 1]:
            args = [*args[:at], _INSTALL + args[at], *args[at + 1 :]]
        return spawnv_passfds(path, args, passfds)

    spawn.get_preparation_data, util.spawnv_passfds = with_installer, start_interpreter


class _Installer:
    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (_INSTALL, {})
