"""The signature of the call that the cursor is in, and the parameter that it is at."""

from typing import NamedTuple

from shapescript_core import limits
from shapescript_core.check.analysis import Analysis
from shapescript_core.db.program import File, Item
from shapescript_core.ide import describing
from shapescript_core.ide.lookup import item_at
from shapescript_core.ide.speculation import Statement, speculate, statement_at
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.lexer import NESTING, Token
from shapescript_core.types import model as ty
from shapescript_core.workspace import analyses

_CALLEES = (t.Name, t.Attribute, t.Subscript, t.Call, t.Paren)


class Overload(NamedTuple):
    """`parameters` are stretches of `label`. `active` is None where no parameter is left."""

    label: str
    parameters: list[tuple[int, int]]
    active: int | None
    doc: str


class Help(NamedTuple):
    overloads: list[Overload]
    active: int


class _Callee(NamedTuple):
    """`chosen` is the overload that best fits the call as it is written."""

    node: t.Node
    overload_set: ty.OverloadSet
    piped: bool
    chosen: ty.Signature | None


def signature_help(file: File, offset: int) -> Help | None:
    item = item_at(file, offset)
    if item is None:
        return None
    at = offset - item.offset
    statement = statement_at(item, at, at)
    if len(statement.brackets) > limits.BRACKET_DEPTH:
        return None
    tokens = statement.before
    for bracket in reversed(statement.brackets):
        index = tokens.index(bracket)
        if bracket.text == "(" and index and tokens[index - 1].type in ("NAME", "RPAR", "RSQB"):
            callee = _callee(item, statement, index)
            return callee and _help(item, callee, _keywords(item, tokens[index + 1 :], at))
    return None


def _callee(item: Item, statement: Statement, index: int) -> _Callee | None:
    """Of the call whose bracket is the statement's token `index`."""
    name, bracket = statement.before[index - 1 : index + 1]
    for analysis in analyses(item):
        if found := _callee_in(analysis, name.end):
            return found
    opened = statement.brackets[: statement.brackets.index(bracket) + 1]
    # With the arguments so far, which tell the overloads apart, or else without any.
    for last in dict.fromkeys((_last_comma(statement, index), index)):
        end = statement.before[last].end
        cut = Statement(statement.start, end, statement.before[: last + 1], opened)
        repaired = speculate(item, cut, end, end)
        if found := repaired and _callee_in(repaired.analysis, name.end):
            return found
    return None


def _last_comma(statement: Statement, index: int) -> int:
    """Among the arguments after the bracket at `index`. Without one, that bracket."""
    return index + sum(len(one) + 1 for one in _arguments(statement.before[index + 1 :])[:-1])


def _callee_in(analysis: Analysis, end: int) -> _Callee | None:
    written = [pair for pair in analysis.types if pair[0].end == end and type(pair[0]) in _CALLEES]
    if not written:
        return None
    node, type_ = min(written, key=lambda pair: pair[0].start)
    overload_set = describing.as_overload_set(type_)
    site = next((s for s in analysis.calls if s.callee and s.callee.end == end), None)
    chosen = describing.likely_overloads(site)[0] if site else None
    return _Callee(node, overload_set, bool(site and site.piped), chosen) if overload_set else None


def _arguments(tokens: list[Token]) -> list[list[str]]:
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += NESTING.get(token.type, 0)
        if token.text == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token.text)
    return arguments


def _keywords(item: Item, tokens: list[Token], at: int) -> list[str | None]:
    """The keyword of each argument up to the cursor's, which is the last."""
    arguments = _arguments(tokens)
    keywords = [texts[0] if texts[1:2] == ["="] else None for texts in arguments]
    if len(arguments[-1]) < 2:
        name, equals, rest = item.text[at:].partition("=")
        name = ("".join(arguments[-1]) + name).strip()
        if equals and name.isidentifier() and not rest.startswith("="):
            keywords[-1] = name
    return keywords


def _help(item: Item, callee: _Callee, keywords: list[str | None]) -> Help:
    name = item.text[callee.node.start : callee.node.end].rpartition(".")[2].strip()
    keywords = [None] * callee.piped + keywords
    signatures, overloads = describing.real_overloads(callee.overload_set), []
    for signature in signatures:
        parts = describing.heading(signature, name, callee.overload_set.bound)
        stretches, start = [], len(name) + 1
        for text in parts.parameters:
            stretches.append((start, start + len(text)))
            start += len(text) + 2
        active = _active(signature.parameters, keywords)
        overloads.append(
            Overload(str(parts), stretches, active, describing.doc_of(signature.symbol))
        )
    best = max(
        range(len(overloads)),
        key=lambda i: (overloads[i].active is not None, signatures[i] is callee.chosen),
    )
    return Help(overloads, best)


def _active(parameters: list[ty.Parameter], keywords: list[str | None]) -> int | None:
    names = [parameter.name for parameter in parameters]
    if keywords[-1] is not None:
        return names.index(keywords[-1]) if keywords[-1] in names else None
    position = keywords[:-1].count(None)
    has_keywords = any(keywords)
    for index, parameter in enumerate(parameters):
        if parameter.variadic:
            position = 0
            if not has_keywords:
                return index
        elif position:
            position -= 1
        elif parameter.name not in keywords:
            return index
    return None
