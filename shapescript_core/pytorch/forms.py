"""One way to call one of PyTorch's functions, and the binding of a call's arguments to it."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

# As a form's `parameters`: the built-in takes each argument as PyTorch does, or refuses it.
ALIKE = "..."


class Form(NamedTuple):
    """A row of the table. Each of its lists of words is one string, with spaces.

    `parameters` are PyTorch's, as Python declares them, up to the last that can be carried over.
    An attribute has None. A method's first parameter is its tensor.

    `ours` is the call here. `$` stands for PyTorch's name, and each argument for the parameter of
    that name. It is left out if PyTorch's was, so the two defaults must agree. `over=` takes a
    position, or a parameter that has positions; with `|all`, None means every axis.

    A parameter that `ours` does not use must have its default, or the value in `only`. `needs` are
    the conditions under which the two calls agree. A `rule` writes what is no call of a built-in.

    `fields` are those of PyTorch's named tuple. If ours gives no tuple, `apart` has the function
    for each field, from the first.
    """

    owners: str
    names: str
    parameters: str | None = ALIKE
    ours: str = "$"
    needs: str = ""
    rule: str = ""
    only: tuple[str, str] | None = None
    fields: str = ""
    apart: str = ""

    def function(self, name: str) -> str:
        return self.ours.partition("(")[0].replace("$", name)

    @property
    def arguments(self) -> list[tuple[str, str]]:
        """Of `ours`: each one's keyword, which may be empty, and what it takes."""
        pairs = (text.rpartition("=") for text in self.ours.partition("(")[2][:-1].split(", "))
        return [(keyword, source) for keyword, _, source in pairs if source]

    @property
    def defaults(self) -> dict[str, str]:
        pairs = (text.partition("=") for text in (self.parameters or "").split(", "))
        return {name: default for name, _, default in pairs if default}


class Bound(NamedTuple, Generic[T]):
    """The arguments by their parameters' names, and those of a `*` parameter."""

    named: dict[str, T]
    rest: list[T]


def bind(form: Form, plain: Sequence[T], keywords: dict[str, T]) -> Bound[T] | None:
    """As Python would. None if the call is not of this form."""
    if form.parameters == ALIKE:
        return Bound(dict(keywords), list(plain))
    names = [text.partition("=")[0] for text in (form.parameters or "input").split(", ")]
    star = next((at for at, name in enumerate(names) if name[0] == "*"), len(names))
    named, rest = dict(zip(names[:star], plain, strict=False)), list(plain[star:])
    if rest and names[star : star + 1] in ([], ["*"]):
        return None
    if not keywords.keys() <= set(names) - named.keys():
        return None
    named |= keywords
    required = {name for name in names if name[0] != "*"} - form.defaults.keys()
    return Bound(named, rest) if required <= named.keys() else None
