"""Prints, as JSON, what this Python lacks to run a program, and how packages can be added to it."""

import json
import os
import re
import sys
from importlib.metadata import PackageNotFoundError, distributions, version
from importlib.util import find_spec

BUNDLED = [os.path.join(os.path.dirname(__file__), name) for name in ("run", "server")]


def numbers(text: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", text)[:3]]


def missing() -> list[dict[str, str | None]]:
    """Those of ShapeScript's requirements that are not bundled, and are absent or too old."""
    bundled = {one.name.lower(): one for one in distributions(path=BUNDLED)}
    found = []
    requirements = bundled["shapescript"].requires or []
    for requirement in sorted(requirements, key=lambda one: not one.startswith("torch")):
        parts = re.fullmatch(r"([\w-]+)[^;]*?>=([\d.]+)[^;]*", requirement)
        if not parts or parts[1] in bundled:
            continue
        name, least = parts.groups()
        try:
            installed = version(name)
        except PackageNotFoundError:
            # One that was built from source may have no record of its version.
            if find_spec(name) is None:
                found.append({"name": name, "least": least, "installed": None})
            continue
        if numbers(installed) < numbers(least):
            found.append({"name": name, "least": least, "installed": installed})
    return found


is_conda = os.path.isdir(os.path.join(sys.prefix, "conda-meta"))
report = {
    "missing": missing(),
    "isEnvironment": sys.prefix != sys.base_prefix or is_conda,
    "hasPip": find_spec("pip") is not None,
    "hasEnsurepip": find_spec("ensurepip") is not None,
}
print(json.dumps(report))
