"""Debugs `.ss` files with debugpy.

`adapter` runs in the process that the editor starts. It launches `debuggee`, and asks that about a
stopped `.ss` frame through DAP's own `evaluate`, which `services` answers.
"""

# The built-in name under which the debugged process keeps the `services` module.
SERVICES = "__shapescript_debugger__"
