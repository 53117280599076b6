"""The LALR tables that lark makes of `shapescript.lark`, as plain data.

Importing lark takes longer than checking a file, so the tables are kept in the user's cache folder.
The cache is only ever a short cut: whatever is wrong with it, the tables are made again.
The import hook keeps its entries in the same folder, so this module loads no other of ours.
"""

import marshal
import os
import sys
import zlib
from contextlib import suppress

# For each symbol, the state to go to, or `~n` to reduce by rule `n`.
State = dict[str, int]
# Where a child comes from (None for an absent `[optional]`), and whether it is a list to splice.
Pick = tuple[int | None, bool]
# The symbol made, how many symbols it takes (0 if it only renames the last), its children (None for
# all, as they are), and the builder's method (empty to keep them as a list).
Rule = tuple[str, int, list[Pick] | None, str]
# The states, the rules, the first state and the state that accepts.
Tables = tuple[list[State], list[Rule], int, int]

_GRAMMAR = os.path.join(os.path.dirname(__file__), "shapescript.lark")
# Raise this whenever the layout of `Tables` changes.
_FORMAT = 2
_START = "line"


def load_tables() -> Tables:
    with open(_GRAMMAR, "rb") as file:
        grammar = file.read()
    name = f"grammar-{_FORMAT}-{marshal.version}-{zlib.crc32(grammar):08x}"
    with suppress(OSError), open(os.path.join(cache_folder(), name), "rb") as file:
        checksum, data = file.read(4), file.read()
        if data and checksum == _checksum(data):
            tables: Tables = marshal.loads(data)
            return tables
    tables = _generate(grammar.decode())
    data = marshal.dumps(tables)
    with suppress(OSError):
        write_entry(cache_folder(make=True), name, _checksum(data) + data)
    return tables


def cache_folder(*inner: str, make: bool = False) -> str:
    """Ours, or one inside it. What it holds is trusted, so `OSError` if others can write there."""
    folder = os.environ.get("XDG_CACHE_HOME", "")
    folder = folder if os.path.isabs(folder) else os.path.expanduser("~/.cache")
    if not os.path.isabs(folder):
        raise FileNotFoundError("this user has no home folder")
    for name in ("shapescript", *inner):
        folder = os.path.join(folder, name)
        if make:
            os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.stat(folder)
        if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
            raise PermissionError(folder)
    return folder


def write_entry(folder: str, name: str, data: bytes) -> None:
    """It is renamed into place, so that another process never reads half of it."""
    draft = os.path.join(folder, os.urandom(8).hex())
    try:
        with open(draft, "xb") as file:
            file.write(data)
        os.replace(draft, os.path.join(folder, name))
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _generate(grammar: str) -> Tables:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    lark = Lark(grammar, parser="lalr", lexer="basic", start=_START)
    table = lark.parse_interactive().parser_state.parse_conf.parse_table
    numbers = {rule: number for number, rule in enumerate(lark.rules)}
    states = [
        {
            sys.intern(str(symbol)): target if action is Shift else ~numbers[target]
            for symbol, (action, target) in table.states[number].items()
        }
        for number in range(len(table.states))
    ]
    rules: list[Rule] = []
    for rule in lark.rules:
        origin = sys.intern(str(rule.origin.name))
        size = len(rule.expansion)
        symbols = enumerate(rule.expansion)
        picks: list[Pick] = []
        for is_absent in rule.options.empty_indices or [False] * size:
            index, symbol = (None, None) if is_absent else next(symbols)
            is_hidden = symbol is not None and symbol.name.startswith("_")
            if not (symbol and is_hidden and symbol.is_term):
                picks.append((index, is_hidden))
        as_they_are = picks == [(index, False) for index in range(size)]
        method = "" if origin.startswith("_") else str(rule.alias or origin)
        if rule.options.expand1 and not rule.alias and as_they_are and size == 1:
            size, method = 0, ""
        rules.append((origin, size, None if as_they_are else picks, method))
    return states, rules, table.start_states[_START], table.end_states[_START]
