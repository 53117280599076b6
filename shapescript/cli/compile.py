"""`shapescript compile`. The files that the source imports are compiled with it."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from importlib.util import cache_from_source

from shapescript.cli.saving import save
from shapescript.cli.sources import Sources
from shapescript.cli.terminal import CommandError, write_data
from shapescript.files import SUFFIX, shown
from shapescript.import_order import preloads
from shapescript.runtime import companion_of, portable_source
from shapescript_core.db.imports import imported_by
from shapescript_core.db.program import File
from shapescript_core.emit import HEADER, Options, emit_module
from shapescript_core.source import clean

_STANDARD_OUTPUT = "-"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=os.path.expanduser, metavar="FILE", help="a .ss file")
    parser.add_argument(
        "-o",
        "--output",
        type=os.path.expanduser,
        metavar="OUT",
        help="a file, a folder, or - for standard output (default: beside FILE)",
    )
    parser.add_argument(
        "--no-checks", action="store_true", help="leave out the checks on calls from Python"
    )
    parser.add_argument("--stubs", action="store_true", help="also write a .pyi for editors")


def execute(arguments: Namespace) -> int:
    sources = Sources()
    file = sources.open(arguments.file)
    if status := sources.show(sources.report([file])):
        return status
    is_printed = arguments.output == _STANDARD_OUTPUT
    output = None if is_printed else arguments.output
    targets = _targets(sources, file, output)
    options = Options(
        checks=not arguments.no_checks,
        ops_source=portable_source() if arguments.no_checks else "",
        is_standalone=is_printed,
        modules=_module_names(sources, file, targets),
    )
    only_stubs = bool(output and output.endswith(".pyi"))
    texts = {}
    for one, target in {file: targets[file]}.items() if is_printed else targets.items():
        generated = emit_module(one, options)
        python = generated.source
        if generated.companion and not only_stubs:
            texts[companion_of(target)] = generated.companion
        if not only_stubs:
            texts[target] = _with_preloads(python, file, options) if one is file else python
        if arguments.stubs or only_stubs:
            from shapescript_core.stubs import stub_of

            texts[os.path.splitext(target)[0] + ".pyi"] = stub_of(one, python)
    if is_printed:
        write_data(texts.popitem()[1])
    else:
        _write(texts)
    return 0


def _with_preloads(python: str, file: File, options: Options) -> str:
    names = [options.modules[one.path] for one in preloads(file, imported_by)]
    if not names:
        return python
    header, _, rest = python.partition("\n")
    remarks = [
        "# ruff: noqa: E402",
        "",
        "# Deepest first, since Python cannot nest so many imports.",
    ]
    return "\n".join([header, *remarks, *(f"__import__({name!r})" for name in names), rest])


def _targets(sources: Sources, file: File, output: str | None) -> dict[File, str]:
    """Beside each source; or around `output`, laid out as the sources are around `file`."""
    targets = {
        one: one.path.removesuffix(SUFFIX) + ".py" for one in sources.workspace.with_imports(file)
    }
    if output is not None:
        _move(sources, file, targets, output)
    owners: dict[str, File] = {}
    for one, target in targets.items():
        for path in (target, companion_of(target)):
            if (owner := owners.setdefault(path, one)) is not one:
                raise CommandError(
                    f"`{shown(owner.path)}` and `{shown(one.path)}` would both be written to "
                    f"`{shown(path)}`"
                )
    return targets


def _move(sources: Sources, file: File, targets: dict[File, str], output: str) -> None:
    if os.path.isdir(output) or not os.path.splitext(output)[1]:
        output = os.path.join(output, os.path.basename(targets[file]))
    output = os.path.abspath(output)
    for one, beside in targets.items():
        home = _home(sources, beside, os.path.dirname(file.path))
        moved = os.path.join(os.path.dirname(output), os.path.relpath(beside, home))
        targets[one] = output if one is file else moved


def _module_names(sources: Sources, file: File, targets: dict[File, str]) -> dict[str, str]:
    """As Python finds them when it can import the output itself, or the project's root."""
    top = os.path.dirname(targets[file])
    while os.path.isfile(os.path.join(top, "__init__.py")) and os.path.dirname(top) != top:
        top = os.path.dirname(top)
    names = {}
    for one, target in targets.items():
        parts = os.path.relpath(target, _home(sources, target, top)).split(os.sep)
        names[one.path] = ".".join(parts).removesuffix(".py")
    return names


def _home(sources: Sources, path: str, folder: str) -> str:
    """`folder` if `path` is under it, or else the root of the project that they share."""
    if path.startswith(os.path.join(folder, "")):
        return folder
    return sources.workspace.root(os.path.join(folder, "_")) or folder


def _write(texts: dict[str, str]) -> None:
    """Writes none of them if any would replace a file of the user's."""
    changed = {path: text for path, text in texts.items() if _generated_text(path) != text}
    for path, text in changed.items():
        save(path, text.encode(), shown(path))
        # Python would not notice a change within the second that keeps the size.
        with suppress(OSError):
            os.unlink(cache_from_source(path))


def _generated_text(path: str) -> str | None:
    if not os.path.exists(path):
        return None
    text = ""
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="replace") as file:
                text = clean(file.read())
    except OSError as error:
        raise CommandError(f"cannot read `{shown(path)}`: {error.strerror}") from None
    if not text.startswith(HEADER):
        raise CommandError(
            f"`{shown(path)}` was not written by `shapescript compile`, so it is left alone\n"
            "move it, or choose another place with `-o`"
        )
    return text
