"""Values as the debugger lists them, and the pydevd plugin that hands them to the editor."""

# pydevd can be imported only once debugpy has loaded it.
# mypy: disable-error-code="import-not-found"

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple


class NoValue(Exception):
    """An expression cannot be evaluated. The message says why, for the user."""


class Row(NamedTuple):
    """`expression` gives its value again, for a watch or the clipboard."""

    name: str
    view: object
    expression: str | None = None


class View(str):
    """One line of text. pydevd offers to expand anything that is not a string."""


class Tree(View):
    rows: Callable[[], Iterable[Row]]


def view(text: str, type_name: str = "", rows: Callable[[], Iterable[Row]] | None = None) -> View:
    made: View = _named(Tree if rows else View, type_name)(text)
    if rows:
        vars(made)["rows"] = rows
    return made


@cache
def _named(base: type[View], type_name: str) -> Any:
    """pydevd reports the name of a value's class as its type."""
    return type(type_name or " ", (base,), {})


class _Texts:
    def can_provide(self, class_: type, name: str) -> bool:
        return issubclass(class_, View)

    def get_str(self, value: View) -> str:
        return str(value)


class _Rows:
    def can_provide(self, class_: type, name: str) -> bool:
        return issubclass(class_, Tree)

    def get_contents_debug_adapter_protocol(self, value: Tree, fmt: Any = None) -> list[Any]:
        def whole(expression: str) -> Callable[[str], str]:
            return lambda parent: expression

        return [(name, one, text and whole(text)) for name, one, text in value.rows()]


def install() -> None:
    from _pydevd_bundle.pydevd_extension_api import StrPresentationProvider, TypeResolveProvider
    from _pydevd_bundle.pydevd_extension_utils import extensions_of_type

    extensions_of_type(StrPresentationProvider).insert(0, _Texts())
    extensions_of_type(TypeResolveProvider).insert(0, _Rows())
