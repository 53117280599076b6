"""Files that come, go and stop being text, as their importers see them."""

import pytest

from shapescript_core import limits
from tests.workspace.projects import Project

MAIN = "from sizes import D\nfn f(x: [D]) -> [4]:\n    return x\n"
FITS, MISFITS = "dim D = 4\n", "dim D = 5\n"


def test_a_file_is_created_deleted_and_created_again():
    project = Project({"main.ss": MAIN})
    assert project.codes("main.ss") == ["E0203"]
    project.write("sizes.ss", FITS)
    assert project.codes("main.ss") == []
    project.delete("sizes.ss")
    assert project.codes("main.ss") == ["E0203"]
    project.write("sizes.ss", MISFITS)
    assert project.codes("main.ss") == ["E0401"]


@pytest.mark.parametrize(
    ("data", "code"),
    [(b"dim D = 4 # gr\xf6\xdfe\n", "E0102"), (b"#" * (limits.FILE_BYTES + 1), "E0104")],
    ids=["latin-1", "too large"],
)
def test_a_file_is_spoilt_and_mended(data, code):
    project = Project({"main.ss": MAIN, "sizes.ss": MISFITS})
    assert project.codes("main.ss") == ["E0401"]
    project.write("sizes.ss", data)
    assert project.codes("sizes.ss") == [code]
    assert "E0401" not in project.codes("main.ss")
    assert project.report("main.ss") == project.reopened().report("main.ss")
    project.write("sizes.ss", MISFITS)
    assert (project.codes("sizes.ss"), project.codes("main.ss")) == ([], ["E0401"])


def test_a_file_beside_the_importer_hides_one_under_the_root():
    project = Project({"app/main.ss": MAIN, "sizes.ss": MISFITS})
    assert project.codes("app/main.ss") == ["E0203"]
    project.write("pyproject.toml", "")
    assert project.codes("app/main.ss") == ["E0401"]
    project.write("app/sizes.ss", FITS)
    assert project.codes("app/main.ss") == []
    project.delete("app/sizes.ss")
    assert project.codes("app/main.ss") == ["E0401"]
    project.delete("pyproject.toml")
    assert project.codes("app/main.ss") == ["E0203"]


def test_a_cycle_is_made_and_broken():
    project = Project({"main.ss": MAIN, "sizes.ss": FITS})
    assert project.codes("main.ss") == []
    project.write("sizes.ss", "import main\n" + FITS)
    assert project.codes("main.ss") == ["E0204"]
    project.write("sizes.ss", FITS)
    assert project.codes("main.ss") == []


def test_saving_with_a_bom_and_crlf_costs_nothing():
    project = Project({"main.ss": MAIN, "sizes.ss": FITS})
    assert project.codes("main.ss") == []
    checks = project.workspace.checks
    project.write("main.ss", "\ufeff" + MAIN.replace("\n", "\r\n"))
    assert (project.codes("main.ss"), project.workspace.checks) == ([], checks)


def test_speculation_is_undone_after_an_error():
    project = Project({"main.ss": MAIN, "sizes.ss": FITS})
    with pytest.raises(InterruptedError), project.speculate("sizes.ss", MISFITS):
        assert project.codes("main.ss") == ["E0401"]
        raise InterruptedError
    assert (project.file("sizes.ss").text, project.codes("main.ss")) == (FITS, [])
