"""The script that debugpy launches. It does what `shapescript run` does, with the debugger's parts.

It may be run by a Python that has no ShapeScript of its own.
"""

import json
import os
import sys
from importlib import import_module

# The environment variable that says what to run.
LAUNCH = "SHAPESCRIPT_DEBUG_LAUNCH"


def _find_shapescript(folders: list[str]) -> None:
    """The adapter's own copy serves. What lies beside that must not hide the user's packages."""
    sys.path.insert(0, folders[0])
    for package in ("shapescript", "shapescript_core"):
        import_module(package)
    del sys.path[0]
    added = [folder for folder in folders if folder not in sys.path]
    sys.path += added
    # A spawned worker imports ShapeScript before it is given our path.
    inherited = [one for one in added if not os.path.isdir(os.path.join(one, "torch"))]
    if inherited:
        paths = [*filter(None, [os.environ.get("PYTHONPATH")]), *inherited]
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)


def main() -> int:
    launch = json.loads(os.environ.pop(LAUNCH))
    _find_shapescript(launch["folders"])
    if launch["debugs"]:
        from shapescript.debugging import services

        services.install()
    from shapescript import cli

    sys.argv[1:1] = ["run", launch["program"]]
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
