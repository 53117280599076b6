"""What passes want changed. The checker's code is shared, so the changes go into a copy."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shapescript_core.ir import nodes as ir

Change = Callable[[Any], Any]


class Edits:
    """`opening` are statements to put first, and `contexts` go around the whole body."""

    def __init__(self) -> None:
        self.opening: list[ir.Statement] = []
        self.contexts: list[ir.Node] = []
        self._changes: dict[ir.Node, list[Change]] = {}

    def wrap(self, node: ir.Node, change: Change) -> None:
        """`change` gets the node with its parts changed already. None drops a statement."""
        self._changes.setdefault(node, []).append(change)

    def update(self, node: ir.Node, **fields: Any) -> None:
        self._changes.setdefault(node, []).insert(0, lambda new: replace(new, **fields))

    def applied(self, code: Any) -> Any:
        code = self._copied(code) if self._changes else code
        if self.contexts:
            code = [ir.With(code[0].at, self.contexts, code, evaluates=False)]
        return [*self.opening, *code] if self.opening else code

    def _copied(self, old: Any) -> Any:
        if isinstance(old, list | tuple):
            parts = [*map(self._copied, old)]
            kept = [
                new for new, one in zip(parts, old, strict=True) if new is not None or one is None
            ]
            return old if parts == [*old] else type(old)(kept)
        if isinstance(old, dict):
            entries = {name: self._copied(one) for name, one in old.items()}
            return old if entries == old else entries
        if not isinstance(old, ir.Node):
            return old
        fields = {
            name: new
            for name in ir.fields_with_nodes(old)
            if name not in ("targets", "target", "local")
            if (new := self._copied(getattr(old, name))) is not getattr(old, name)
        }
        code = replace(old, **fields) if fields else old
        for change in self._changes.get(old, ()):
            code = change(code)
        return code
