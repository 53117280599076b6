"""The mistakes that code tells apart once they are reported. Codes and messages are for people."""

from shapescript_core.source import Span


class Cause:
    code: str


class UnknownName(Cause):
    code = "E0201"

    def __init__(self, name: str, is_axis: bool = False) -> None:
        self.name, self.is_axis = name, is_axis


class UndeclaredSize(Cause):
    """A generic size that was probably meant to be a `dim`."""

    def __init__(self, code: str, name: str) -> None:
        self.code, self.name = code, name


class MissingModule(Cause):
    code = "E0203"


class ProbabilitiesForLogits(Cause):
    """`source` is the call that made them, for the editor to follow."""

    code = "E0501"

    def __init__(self, source: Span) -> None:
        self.source = source


class Spelling(Cause):
    """The code means something that is written otherwise here. A preferred fix keeps that."""


class PyTorchSpelling(Spelling):
    code = "E0206"


class PyTorchName(PyTorchSpelling, UnknownName):
    pass


class ImpreciseSpelling(Spelling):
    code = "W0503"
