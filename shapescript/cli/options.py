"""The parameters of `main`, as options of the command line."""

import re
from argparse import SUPPRESS, ArgumentTypeError, Namespace
from functools import partial
from typing import Any

from shapescript.cli.session_options import SESSION_OPTIONS, add_session_option
from shapescript.cli.terminal import Parser
from shapescript_core.db.symbols import Symbol
from shapescript_core.diagnostics.render import printable
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.format import format_node
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# argparse takes `-1e-3` for an option, so such a word is marked until it is converted.
_NEGATIVE = re.compile(r"-(\.?\d|inf$)")
_MARK = "\0"


def read_options(main: Symbol, name: str, words: list[str], settings: Namespace) -> dict[str, Any]:
    """The arguments that `words` give. Those left out take their defaults when `main` is called."""
    assert main.item and isinstance(main.type, ty.OverloadSet)
    node = main.item.parsed.node
    assert isinstance(node, t.Callable)
    types = {parameter.name: parameter.type for parameter in main.type.overloads[0].parameters}
    doc = "\n".join(map(printable, main.item.doc.split("\n")))
    # argparse formats a description only if it has this in it.
    parser = Parser(name.replace("%", "%%"), doc.replace("%", "%%") if "%(prog)" in doc else doc)
    group = parser.add_argument_group("options of `main`", conflict_handler="resolve")
    for one in node.parameters:
        default = format_node(one.default, main.item.text) if one.default else None
        _add_option(group, one.name.id, types, default)
    for option in SESSION_OPTIONS:
        if option not in types:
            add_session_option(parser, option, default=SUPPRESS)
    given, unknown = parser.parse_known_args([_MARK * bool(_NEGATIVE.match(w)) + w for w in words])
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown).replace(_MARK, '')}")
    values = vars(given)
    for option in values.keys() - types.keys():
        setattr(settings, option, values.pop(option))
    for key, value in values.items():
        if isinstance(listed := ty.present(types[key]), ty.List):
            try:
                values[key] = _listed(types[key], listed, value)
            except ArgumentTypeError as error:
                parser.error(f"argument --{key.replace('_', '-')}: {error}")
    return values


def _add_option(group: Any, name: str, types: dict[str, ty.Type], default: str | None) -> None:
    type_ = types[name]
    inner = ty.present(type_)
    remark = f"default: {printable(default)}" if default else "required"
    settings: dict[str, Any] = {
        "dest": name,
        "default": SUPPRESS,
        "help": f"{show(type_)} ({remark})".replace("%", "%%"),
    }
    if isinstance(inner, ty.Bool):
        # `--no-x` may stand in for `--x`, so argparse is told that one of the two is needed.
        group = group.add_mutually_exclusive_group(required=not default)
        group.add_argument(
            *_flags(name), nargs="?", const=True, type=partial(_value, type_), **settings
        )
        if f"no_{name}" not in types:
            settings["help"] = f"the same as {_flags(name)[0]} false"
            group.add_argument(*_flags(f"no_{name}"), action="store_false", **settings)
    elif isinstance(inner, ty.List):
        group.add_argument(*_flags(name), nargs="*", required=not default, **settings)
    else:
        convert = partial(_value, type_)
        group.add_argument(*_flags(name), type=convert, required=not default, **settings)


def _flags(name: str) -> list[str]:
    short = [f"-{name}"] if len(name) == 1 and name != "h" else []
    return [*dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"]), *short]


def _listed(type_: ty.Type, listed: ty.List, words: list[str]) -> list[Any] | None:
    """Numbers may be separated by commas too."""
    if isinstance(type_, ty.Union) and words == ["None"]:
        return None
    if not isinstance(ty.present(listed.element), ty.Str | ty.List):
        words = re.findall(r"[^\s,\[\]\0]+", " ".join(words))
    return [_value(listed.element, word) for word in words]


def _value(type_: ty.Type, word: str) -> Any:
    word = word.removeprefix(_MARK)
    inner = ty.present(type_)
    if isinstance(type_, ty.Union) and word == "None":
        return None
    if isinstance(inner, ty.List):
        return _listed(inner, inner, word.split(","))
    if isinstance(inner, ty.Str):
        return word
    try:
        if isinstance(inner, ty.Bool):
            wanted = "true or false"
            return _TRUTHS[word.lower()]
        if isinstance(inner, ty.Int):
            is_size = inner.word == "dim"
            wanted = "a whole number" + (" of at least 0" if is_size else "")
            if is_size and int(word) < 0:
                raise ValueError
            return int(word)
        wanted = "a number"
        return float(word)
    except (KeyError, ValueError):
        raise ArgumentTypeError(f"expected {wanted}, got `{printable(word)}`") from None
