import pytest

from shapescript_core.ide.changes import edited_texts
from shapescript_core.ide.moves import fix_imports
from shapescript_core.workspace import Workspace
from tests.support.programs import MemoryLoader, reported

SIZES = "dim D = 2\n"


def loaded(texts):
    workspace = Workspace(MemoryLoader({"/p/pyproject.toml": "", **texts}))
    for path in texts:
        assert not reported(workspace, workspace.file(path))
    return workspace


def after_moving(old, new, texts):
    """The texts by their new paths, once they are known to check there."""
    texts = {f"/p/{path}": text for path, text in texts.items()}
    workspace = loaded(texts)
    texts |= edited_texts(workspace, fix_imports(workspace, {f"/p/{old}": f"/p/{new}"}))
    texts = {path.replace(f"/p/{old}", f"/p/{new}"): text for path, text in texts.items()}
    loaded(texts)
    return {path.removeprefix("/p/"): text for path, text in texts.items()}


@pytest.mark.parametrize(
    ("new", "before", "after"),
    [
        ("dims.ss", "from sizes import D\n", "from dims import D\n"),
        ("a/b/sizes.ss", "from sizes import D\n", "from a.b.sizes import D\n"),
        ("dims.ss", "import sizes as s\ndim E = s.D\n", "import dims as s\ndim E = s.D\n"),
        (
            "a/dims.ss",
            "import sizes\nfn f(x: [sizes.D], sizes: str):\n    print(sizes)\n",
            "import a.dims\nfn f(x: [a.dims.D], sizes: str):\n    print(sizes)\n",
        ),
        ("E.ss", "import sizes\ndim E = sizes.D\n", "import E as sizes\ndim E = sizes.D\n"),
    ],
)
def test_importers_follow_a_file(new, before, after):
    assert after_moving("sizes.ss", new, {"main.ss": before, "sizes.ss": SIZES})["main.ss"] == after


def test_a_file_that_moves_still_finds_its_neighbours():
    texts = {"a/net.ss": "from sizes import D\n", "a/sizes.ss": SIZES}
    assert after_moving("a/net.ss", "b/net.ss", texts)["b/net.ss"] == "from a.sizes import D\n"


def test_a_folder_moves_with_what_is_in_it():
    texts = {
        "main.ss": "import old.net\nimport old.sizes\ndim E = old.net.D + old.sizes.D\n",
        "old/net.ss": "from sizes import D\n",
        "old/sizes.ss": SIZES,
    }
    moved = after_moving("old", "new", texts)
    assert moved["main.ss"] == texts["main.ss"].replace("old", "new")
    assert moved["new/net.ss"] == texts["old/net.ss"]


def test_an_import_that_cannot_be_mended_is_left():
    workspace = loaded({"/p/main.ss": "import sizes\n", "/p/sizes.ss": SIZES})
    for new in ("/elsewhere/sizes.ss", "/p/my sizes.ss", "/p/sizes.txt"):
        assert fix_imports(workspace, {"/p/sizes.ss": new}) == []
