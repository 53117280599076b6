"""Where each tool is, and the peers' installation."""

import compileall
import json
import os
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

_REQUIREMENTS = Path(__file__).with_name("peers.txt")
# Inside a project, Pyrefly would read its stubs under that project's settings, without shapes.
_PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "shapescript-peers")

PEER_PACKAGES = Path(sysconfig.get_path("purelib", "venv", {"base": str(_PEERS)}))
PYREFLY = str(_PEERS / "bin" / "pyrefly")
TORCHSHAPEFLOW = str(_PEERS / "bin" / "tsf")
SHAPESCRIPT = str(Path(sysconfig.get_path("scripts"), "shapescript"))
SERVER = f"{SHAPESCRIPT}-lsp"

# Naming the packages' folder saves Pyrefly from starting Python to ask for it.
PYREFLY_SETTINGS = f"""\
python-version = "3.12"
skip-interpreter-query = true
site-package-path = [{json.dumps(str(PEER_PACKAGES), ensure_ascii=False)}]
"""


def install_peers() -> None:
    """Without their dependencies, so that they share this environment's PyTorch."""
    wanted, stamp = _REQUIREMENTS.read_text() + sys.executable, _PEERS / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing the peers in {_PEERS}", file=sys.stderr)
    venv.create(_PEERS, clear=True, with_pip=True, symlinks=True)
    pip = [str(_PEERS / "bin" / "pip"), "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "-r", str(_REQUIREMENTS)], check=True, stdout=sys.stderr)
    (PEER_PACKAGES / "torch").symlink_to(_folder_of("torch"))
    stamp.write_text(wanted)


def compile_bytecode() -> None:
    """As pip does for a wheel, and has done for the peers."""
    for package in ("shapescript", "shapescript_core", "shapescript_lsp"):
        compileall.compile_dir(_folder_of(package), quiet=2)


def _folder_of(package: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f"`{package}` is not installed: use `./run python -m benchmarks`")
    return Path(spec.origin).parent
