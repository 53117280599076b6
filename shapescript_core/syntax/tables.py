"""The LALR tables that lark makes of `shapescript.lark`, as plain data.

Importing lark takes longer than checking a file, so the tables are kept in the user's cache folder.
The cache is only ever a short cut: whatever is wrong with it, the tables are made again.
"""

import marshal
import os
import sys
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING

from shapescript_core.caching import cache_folder, write_entry

if TYPE_CHECKING:
    import lark.grammar

# For each symbol, the state to go to, or `~n` to reduce by rule `n`.
State = dict[str, int]
# The symbol made, how many symbols it takes after the first, the builder's method (empty if its
# children pass on as they are), and the places among them of each absent `[optional]`.
Rule = tuple[str, int, str, list[int]]
# The states, the rules, the first state and the state that accepts.
Tables = tuple[list[State], list[Rule], int, int]

_GRAMMAR = os.path.join(os.path.dirname(__file__), "shapescript.lark")
# Raise this whenever the layout of `Tables` changes.
_FORMAT = 3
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


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _generate(grammar: str) -> Tables:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    parser = Lark(grammar, parser="lalr", lexer="basic", start=_START)
    table = parser.parse_interactive().parser_state.parse_conf.parse_table
    numbers = {rule: number for number, rule in enumerate(parser.rules)}
    states = [
        {
            sys.intern(str(symbol)): target if action is Shift else ~numbers[target]
            for symbol, (action, target) in table.states[number].items()
        }
        for number in range(len(table.states))
    ]
    rules = [_rule(rule) for rule in parser.rules]
    return states, rules, table.start_states[_START], table.end_states[_START]


def _rule(rule: "lark.grammar.Rule") -> Rule:
    """As in lark, a terminal that starts with `_` is dropped, and such a rule is spliced in."""
    origin, symbols = sys.intern(str(rule.origin.name)), iter(rule.expansion)
    absent = rule.options.empty_indices or [False] * len(rule.expansion)
    written = [None if is_absent else next(symbols) for is_absent in absent]
    children = [one for one in written if not (one and one.is_term and one.name[0] == "_")]
    spliced = [at for at, one in enumerate(children) if one and one.name[0] == "_"]
    gaps = [at for at, one in enumerate(children) if one is None]
    if spliced and gaps:
        # After a list of any length only the end is a fixed place.
        assert gaps == [len(children) - 1]
        gaps = [sys.maxsize]
    only_renames = rule.options.expand1 and not rule.alias and len(written) == 1 and not spliced
    method = "" if origin[0] == "_" or only_renames else str(rule.alias or origin)
    return origin, len(rule.expansion) - 1, method, gaps
