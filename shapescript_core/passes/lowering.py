"""The code that is emitted: what the checker made, with all that the passes add to it."""

from typing import Any

from shapescript_core.check.program import Item
from shapescript_core.ir import nodes as ir
from shapescript_core.passes.growing import unshared_lists
from shapescript_core.passes.implicit import Ambience


class Lowering:
    """Of a program as it is now, so an edit calls for a new one. `codes` has what is done."""

    def __init__(self) -> None:
        self.codes: dict[Item, Any] = {}
        self._ambience = Ambience()
        self.implicit_parameters = self._ambience.hidden
        self.asks_its_model = self._ambience.asks_its_model

    def code(self, item: Item) -> Any:
        """The statements of a function, or the expression of any other item."""
        if item not in self.codes:
            program = item.file.program
            is_body = item.keyword in ("fn", "model")
            code = (program.body(item) if is_body else program.header(item)).code
            if item.keyword == "fn":
                unshared = unshared_lists(code)
                for node in ir.walk(*code):
                    if isinstance(node, ir.Assign) and isinstance(node.targets[0], ir.Local):
                        node.may_grow = node.targets[0].symbol in unshared
                    elif isinstance(node, ir.For):
                        found = [one for one in ir.walk(node.loop.source) if type(one) is ir.Turns]
                        for one in found:
                            one.trains = self._ambience.minimizes(node.body)
                            one.splits = one.trains and len(found) == 1 and not one.is_whole
            self.codes[item] = code
        return self.codes[item]
