"""IR in, Python source and a line map out. It infers nothing."""

from shapescript_core.emit.module import HEADER, Generated, emit_module
from shapescript_core.emit.names import Options

__all__ = ["HEADER", "Generated", "Options", "emit_module"]
