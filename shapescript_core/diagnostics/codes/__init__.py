"""Every diagnostic's code, declared once in the Markdown files beside this one.

A file is one family. A code is a section `### CODE: title`, which says what it means and ends with
a wrong and a fixed example. In the wrong one, `# expect: CODE` tells the tests which line gets it.
"""

import os
import re
from functools import cache

_FOLDER = os.path.dirname(__file__)
_CODE_HEADING = "### "
_MARK = r"# expect: \w+"


@cache
def marked_families() -> list[str]:
    texts = []
    for name in sorted(os.listdir(_FOLDER)):
        if name.endswith(".md"):
            with open(os.path.join(_FOLDER, name), encoding="utf-8") as file:
                texts.append(file.read())
    return texts


def families() -> list[str]:
    """As users read them."""
    return [re.sub(_MARK, "# <- here", text) for text in marked_families()]


@cache
def _sections() -> dict[str, str]:
    sections = (one for family in families() for one in family.split(f"\n{_CODE_HEADING}")[1:])
    return {section.partition(":")[0]: section for section in sections}


def titles() -> dict[str, str]:
    return {code: text.partition("\n")[0].partition(": ")[2] for code, text in _sections().items()}


def explain(code: str) -> str | None:
    """As Markdown, or None if there is no such code."""
    section = _sections().get(code.strip().upper())
    return section and f"# {section}"
