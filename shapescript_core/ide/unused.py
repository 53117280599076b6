"""Hints for unused imports, and for the unused local names that the checker leaves alone."""

from collections import Counter
from collections.abc import Iterator

from shapescript_core.check.program import IMPORTS, File, Item
from shapescript_core.diagnostics import UNUSED, Diagnostic
from shapescript_core.ide.lookup import references_in, span_of
from shapescript_core.ide.occurrences import is_local, remembered, words_in
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.workspace import analyses


def unused(file: File) -> list[Diagnostic]:
    """To be shown beside the file's diagnostics."""
    hints = [hint for item in file.items for hint in remembered(item, _unused_locals)]
    for item, _, alias in unused_imports(file):
        name = (alias.alias or alias.path[-1]).id
        hints.append(
            Diagnostic(UNUSED, f"`{name}` is imported but never used", span_of(item, alias))
        )
    return hints


def unused_imports(file: File) -> Iterator[tuple[Item, t.Import, t.Alias]]:
    waiting = {
        alias: (item, node)
        for item in file.scope.items(IMPORTS)
        if isinstance(node := item.parsed.node, t.Import) and not analyses(item)[1].diagnostics
        for alias in node.aliases
    }
    names = {(alias.alias or alias.path[0]).id for alias in waiting}
    for user in file.items:
        if not names:
            return
        if user.keyword != "import":
            names -= remembered(user, _names_from_the_file)
    for alias, (item, node) in waiting.items():
        if (alias.alias or alias.path[0]).id in names:
            yield item, node, alias


def _names_from_the_file(item: Item) -> frozenset[str]:
    """In code with mistakes, any word may be one."""
    header, body = analyses(item)
    found = (*item.parsed.diagnostics, *header.diagnostics, *body.diagnostics)
    if not header.references or any(one.severity == "error" for one in found):
        return frozenset(words_in(item.text))
    names = {
        node.id
        for node, symbol in (*header.references, *body.references)
        if isinstance(node, t.Name) and not is_local(symbol) and not symbol.model
    }
    # A folder of modules is no declaration, so only its type is recorded.
    names.update(
        node.id
        for node, type_ in (*header.types, *body.types)
        if isinstance(node, t.Name) and isinstance(type_, ty.Namespace)
    )
    return frozenset(names)


def _unused_locals(item: Item) -> list[Diagnostic]:
    """Sizes of a function that nothing uses, and the variables of comprehensions."""
    header, body = analyses(item)
    node, found = item.parsed.node, [*header.diagnostics, *body.diagnostics]
    if item.parsed.diagnostics or any(one.code != UNUSED for one in found):
        return []
    if isinstance(node, t.Callable) and not node.body:
        return []
    symbols = [symbol for _, symbol in references_in(item) if is_local(symbol)]
    counts = Counter(symbol.span for symbol in symbols)
    counts.update(one.span for one in found)
    return [
        Diagnostic(UNUSED, f"`{symbol.name}` is never used", symbol.span)
        for symbol in symbols
        if symbol.span
        and symbol.span.anchor is item
        and counts[symbol.span] == 1
        and symbol.kind in ("variable", "dim", "parameter")
        and not symbol.name.startswith("_")
    ]
