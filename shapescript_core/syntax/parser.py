"""Parses one item: each logical line alone, then nested by indentation.

A line that does not parse becomes a `Broken` statement, and costs nothing else.
"""

from dataclasses import dataclass

from shapescript_core import limits
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.source import Anchor, Span
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.errors import LOOKALIKES, Refused, missing_colon, stray_character
from shapescript_core.syntax.lexer import Line, Token, logical_lines
from shapescript_core.syntax.line import check_brackets, parse_line


@dataclass(slots=True, eq=False, repr=False)
class Parsed:
    """`node` is None for an item without code. `header` is the text that other items rely on."""

    node: t.Statement | None
    header: str
    diagnostics: list[Diagnostic]


def parse_item(text: str, anchor: Anchor, declares: bool = True) -> Parsed:
    """Parses an item's text. `declares` is False for the text above a file's first item."""
    return _ItemParser(text, anchor).parse(declares)


def parse_expression(text: str) -> t.Expr | None:
    """The tree of a lone expression, or None if `text` is anything else."""
    parsed = parse_item(text, Anchor(""))
    sound = isinstance(parsed.node, t.Evaluate) and not parsed.diagnostics
    return parsed.node.value if sound and isinstance(parsed.node, t.Evaluate) else None


class _ItemParser:
    def __init__(self, text: str, anchor: Anchor) -> None:
        self.text = text
        self.anchor = anchor
        self.lines = logical_lines(text)
        self.position = 0
        self.diagnostics: list[Diagnostic] = []
        self.pasted: Diagnostic | None = None
        self.indentation_failed = False

    def parse(self, declares: bool) -> Parsed:
        node = None
        header = self.text
        if self.lines and declares:
            first = self.lines[0]
            node = self._statement(depth=0)
            if isinstance(node, t.Callable):
                # One character more, since text added straight after could extend the header.
                header = self.text[: node.header_end + 1]
            elif isinstance(node, t.Broken):
                header = self.text[: first.tokens[-1].end + 1]
        self._strays(node)
        return Parsed(node, header, self.diagnostics)

    def _strays(self, node: t.Statement | None) -> None:
        """Reports the first line that belongs to no declaration."""
        rest = self.lines[self.position :]
        in_model = isinstance(node, t.Callable) and node.keyword == "model"
        if in_model and rest and rest[0].indent and rest[0].tokens[0].text == "pass":
            rest = rest[1:]
        if not rest or isinstance(node, t.Broken):
            return
        line = rest[0]
        first = line.tokens[0]
        whole = t.Node(first.start, line.tokens[-1].end)
        if first.text in ("(", ";") and not line.indent and node is None:
            advice = "ShapeScript and Scheme share the `.ss` suffix; leave this file out"
            self._report(Refused(first, "this looks like a Scheme file", advice, "E0102"))
        elif first.type == "STRAY":
            self._stray(first)
        elif line.indent and (in_model or self.lines[0].indent) and node is not None:
            advice = "a model holds `param`, `state`, `layer`, `dim`, `const` and `fn` members"
            self._report(Refused(whole, "expected a member of the model", advice, "E0106"))
        elif line.indent:
            self._report(Refused(first, "this line is indented for no reason", code="E0103"))
        else:
            advice = "a file holds `fn`, `model`, `dim`, `const`, `import` and `devices`"
            self._report(Refused(whole, "expected a declaration", advice, "E0106"))

    def _statement(self, depth: int) -> t.Statement:
        line = self.lines[self.position]
        self.position += 1
        statement = self._line(line)
        if not isinstance(statement, t.Block) or statement.body:
            return statement
        has_body = self._next_is_deeper_than(line.indent)
        if isinstance(statement, t.Callable):
            if not statement.has_colon and (has_body or statement.keyword == "model"):
                self._report(missing_colon(line.tokens[-1]))
            if statement.keyword == "model" or not (statement.has_colon or has_body):
                return statement
        if has_body:
            statement.body = self._body(line, depth + 1)
            statement.end = statement.body[-1].end
        elif not isinstance(statement, t.Broken):
            if line.tokens[-1].type == "COLON" and not _is_broken(statement):
                message = "expected an indented block after this line"
                self._report(Refused(line.tokens[-1], message, code="E0103"))
            statement.body = [t.Broken(statement.end, statement.end, [], [])]
        return statement

    def _next_is_deeper_than(self, indent: str) -> bool:
        if self.position == len(self.lines):
            return False
        following = self.lines[self.position]
        if following.tokens[0].text in LOOKALIKES:
            return True
        return len(following.indent.expandtabs()) > len(indent.expandtabs())

    def _body(self, opener: Line, depth: int) -> list[t.Statement]:
        first = self.lines[self.position]
        if depth > limits.BLOCK_DEPTH:
            message = f"blocks are nested more than {limits.BLOCK_DEPTH} deep"
            self._report(Refused(first.tokens[0], message, code="E0104"))
            while self._next_is_deeper_than(opener.indent):
                self.position += 1
            return [t.Broken(first.tokens[0].start, first.tokens[-1].end, [], [])]
        body: list[t.Statement] = []
        while self._next_is_deeper_than(opener.indent):
            line = self.lines[self.position]
            if line.indent != first.indent or not line.indent.startswith(opener.indent):
                self._misindented(line, opener.indent + first.indent)
            self._append(body, self._statement(depth))
        return body

    def _misindented(self, line: Line, neighbours: str) -> None:
        if self.indentation_failed or self.pasted or line.tokens[0].type == "STRAY":
            return
        self.indentation_failed = True
        mixed = len(set(line.indent + neighbours)) > 1
        message = "tabs and spaces are mixed here" if mixed else "this line is not lined up"
        advice = "indent it exactly as the other lines of its block"
        self._report(Refused(line.tokens[0], message, advice, "E0103"))

    def _append(self, body: list[t.Statement], statement: t.Statement) -> None:
        if not isinstance(statement, t.Branch):
            body.append(statement)
            return
        last = body[-1] if body else None
        if statement.keyword == "if":
            body.append(t.If(statement.start, statement.end, [statement]))
            return
        keyword = t.Node(statement.start, statement.start + len(statement.keyword))
        if not isinstance(last, t.If) or last.branches[-1].condition is None:
            if not isinstance(last, t.Broken):
                self._report(Refused(keyword, f"this `{statement.keyword}` follows no `if`"))
        elif len(last.branches) < limits.BRANCHES:
            last.branches.append(statement)
            last.end = statement.end
            return
        else:
            message = f"this `if` has more than {limits.BRANCHES} branches"
            self._report(Refused(keyword, message, code="E0104"))
        body.append(t.Broken(statement.start, statement.end, statement.body, []))

    def _line(self, line: Line) -> t.Statement:
        tokens = line.tokens
        first = tokens[0]
        if first.text in ("def", "class"):
            self._python_keyword(first)
        try:
            if line.unclosed:
                check_brackets(tokens)
                raise Refused(line.unclosed, f"this `{line.unclosed.text}` is never closed")
            statement = parse_line(tokens)
        except Refused as refusal:
            pasted = [token for token in tokens if token.text in LOOKALIKES]
            for token in pasted:
                self._stray(token)
            if not pasted and first.text not in ("def", "class"):
                self._report(refusal)
            return _broken(tokens)
        if commas := [token for token in tokens if token.type == "SHAPE_COMMA"]:
            self._shape_commas(commas)
        return statement

    def _python_keyword(self, token: Token) -> None:
        ours = "fn" if token.text == "def" else "model"
        refusal = Refused(token, f"`{token.text}` is Python's", f"write `{ours}`", "E0105")
        if ours == "fn":
            refusal.mended_by("Write `fn`", (token.start, token.end, ours))
            token.type = "FN"
        else:
            refusal.help = "write `model Name(In: dim):`, with `layer` and `param` members"
        self._report(refusal)

    def _shape_commas(self, commas: list[Token]) -> None:
        advice = "axes are separated by spaces, as in `[b D]`"
        refusal = Refused(commas[0], "a shape has no commas", advice, "E0105")
        edits = [(c.start, c.end, "" if self.text[c.end] in " \n]" else " ") for c in commas]
        self._report(refusal.mended_by("Remove the commas", *edits))

    def _stray(self, token: Token) -> None:
        """Pasted characters come in crowds, so one diagnostic mends all of an item's."""
        if self.pasted is None:
            self.pasted = self._report(stray_character(token))
        if token.text in LOOKALIKES:
            edit = (Span(self.anchor, token.start, token.end), LOOKALIKES[token.text])
            self.pasted.fix("Replace the pasted characters", edit, preferred=True)
            if len(self.pasted.fixes) > 1:
                self.pasted.fixes[0].edits += self.pasted.fixes.pop().edits

    def _report(self, refusal: Refused) -> Diagnostic:
        span = Span(self.anchor, refusal.start, refusal.end)
        diagnostic = Diagnostic(refusal.code, refusal.message, span).help(refusal.help)
        if refusal.edits:
            edits = [(Span(self.anchor, start, end), text) for start, end, text in refusal.edits]
            diagnostic.fix(refusal.fix_title, *edits, preferred=True)
        self.diagnostics.append(diagnostic)
        return diagnostic


def _is_broken(statement: t.Statement) -> bool:
    return isinstance(statement, t.Branch) and isinstance(statement.condition, t.Invalid)


def _broken(tokens: list[Token]) -> t.Statement:
    """What can be saved of a line that does not parse."""
    first = tokens[0]
    start, end = first.start, tokens[-1].end
    if first.type in ("IF", "ELIF", "ELSE"):
        condition = None if first.type == "ELSE" else t.Invalid(first.end, end)
        return t.Branch(start, end, [], first.text, condition)
    binding = tokens
    if first.text not in ("fn", "def", "model", "class", "extern", "from", "import"):
        stops = (i for i, token in enumerate(tokens) if token.type in ("_EQUAL", "IN"))
        binding = tokens[: next(stops, 0)]
    names = [
        t.Name(token.start, token.end, token.text) for token in binding if token.type == "NAME"
    ]
    return t.Broken(start, end, [], names)
