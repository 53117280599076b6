"""Links lead to files and headings that exist, and so do the paths that the code map names."""

import re

import pytest

from tests.docs.pages import PAGES, ROOT, prose


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    without_code = re.sub(r"`[^`]*`", "code", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", without_code) if "://" not in link]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_code_map_names_real_paths():
    named = re.findall(r"`([\w./-]+(?:/|\.py))`", prose(ROOT / "docs" / "code-map.md"))
    folders = [ROOT, ROOT / "shapescript_core", ROOT / "server" / "shapescript_lsp"]
    folders += [ROOT / "shapescript_core" / name for name in ("check", "passes")]
    assert named
    assert [path for path in named if not any((top / path).exists() for top in folders)] == []
