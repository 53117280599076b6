"""Gives a file to every part of the core. An exception from any of these is a fault."""

import builtins
import dis
import inspect
from contextlib import suppress

from shapescript.runtime import portable_source
from shapescript_core.emit import Options, emit_module
from shapescript_core.ide import call_hierarchy
from shapescript_core.ide.completion import completions
from shapescript_core.ide.definition import definition, type_definition
from shapescript_core.ide.fixes import quick_fixes
from shapescript_core.ide.folding import folds
from shapescript_core.ide.hover import hover
from shapescript_core.ide.inlay_hints import inlay_hints
from shapescript_core.ide.lenses import code_lenses
from shapescript_core.ide.lookup import items_between
from shapescript_core.ide.refactorings import refactorings
from shapescript_core.ide.references import highlights, references
from shapescript_core.ide.rename import CannotRename, rename
from shapescript_core.ide.selection import selection_ranges
from shapescript_core.ide.semantic_tokens import semantic_tokens
from shapescript_core.ide.signature_help import signature_help
from shapescript_core.ide.symbols import outline
from shapescript_core.ide.unused import unused
from shapescript_core.stubs import stub_of
from shapescript_core.summary import SummaryError, summarise
from shapescript_core.syntax.format import format_source
from tests.support.programs import rendered
from tests.support.syntax import meaning


def exercise(workspace, file, offset):
    """With the cursor at `offset`. Tells whether the file was free of errors."""
    is_correct = check_and_compile(workspace, file)
    reformat(file.text)
    read(workspace, file, offset)
    change(workspace, file, offset)
    return is_correct


def check_and_compile(workspace, file):
    found = [one for part in workspace.with_imports(file) for one in workspace.diagnostics(part)]
    rendered(workspace, [one for one in found if one.severity != "hint"])
    if any(one.severity == "error" for one in found):
        return False
    for options in (
        Options(is_standalone=True),
        Options(checks=False, ops_source=portable_source()),
    ):
        python = emit_module(file, options).source
        module = compile(python, "<generated>", "exec")
        assert_names_are_bound(module, _stored(module) | {*dir(builtins), "__file__"})
    compile(stub_of(file, python), "<stub>", "exec")
    return True


def assert_names_are_bound(code, known):
    """Each global exists, and each local is stored above the first line that reads it."""
    parameters = code.co_argcount + code.co_kwonlyargcount
    parameters += (code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)).bit_count()
    stored = {*code.co_varnames[:parameters], *code.co_cellvars, *code.co_freevars}
    for one in dis.get_instructions(code):
        if one.opname.startswith("STORE_FAST"):
            stored.update(one.argval if isinstance(one.argval, tuple) else [one.argval])
        elif one.opname in ("LOAD_FAST", "LOAD_GLOBAL"):
            bound = known if one.opname == "LOAD_GLOBAL" else stored
            assert one.argval in bound, f"`{code.co_name}` reads `{one.argval}` too early"
    for inner in filter(inspect.iscode, code.co_consts):
        assert_names_are_bound(inner, known)


def _stored(module):
    return {one.argval for one in dis.get_instructions(module) if one.opname == "STORE_NAME"}


def reformat(text):
    if (formatted := format_source(text)) is not None and formatted != text:
        assert meaning(formatted) == meaning(text)
        assert format_source(formatted) == formatted


def read(workspace, file, offset):
    for feature in (outline, folds, unused):
        feature(file)
    for lens in code_lenses(file):
        with suppress(SummaryError):
            summarise(workspace, file, lens.call, "mermaid" if offset % 2 else "text")
    for item in items_between(file, offset, offset + 1):
        semantic_tokens(item)
    inlay_hints(file, 0, len(file.text))
    for feature in (hover, definition, type_definition, highlights, signature_help):
        feature(file, offset)
    call_hierarchy.outgoing_calls(file, offset)
    for feature in (completions, references, call_hierarchy.incoming_calls):
        feature(workspace, file, offset)


def change(workspace, file, offset):
    text = file.text
    quick_fixes(workspace, file, offset, min(offset + 80, len(text)))
    around = [(offset, offset), *selection_ranges(file, offset)[:4]]
    refactorings(workspace, file, *around[offset % len(around)])
    with suppress(CannotRename):
        rename(workspace, file, offset, "renamed")
    assert file.text == text
