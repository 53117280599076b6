"""Items are parsed alone, but a bad paste or a mix of tabs and spaces is one mistake in a file."""

from dataclasses import replace

from shapescript_core.diagnostics import Diagnostic, Fix
from shapescript_core.syntax.pasted import REPLACE_PASTED


def merge_repeats(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """One file's diagnostics, with the first of each such crowd standing for the rest."""
    crowds: dict[object, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        shared = diagnostic.cause and diagnostic.cause.crowd
        crowds.setdefault(shared or diagnostic, []).append(diagnostic)
    return [crowd[0] if len(crowd) == 1 else _merged(crowd) for crowd in crowds.values()]


def _merged(crowd: list[Diagnostic]) -> Diagnostic:
    """A new diagnostic, since those of the items are cached."""
    edits = [edit for diagnostic in crowd for fix in diagnostic.fixes for edit in fix.edits]
    fixes = [Fix(REPLACE_PASTED, edits, preferred=True)] if edits else []
    note = "the same goes for more places further down this file"
    return replace(crowd[0], notes=[*crowd[0].notes, note], fixes=fixes)
