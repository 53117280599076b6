import os
import random
import shutil
import subprocess

import pytest

from shapescript.files import find_sources
from tests.support.commands import write


def found(folder="."):
    return [os.path.relpath(path) for path in find_sources(folder)]


def touch(*names):
    for name in names:
        write(name, "")


def test_a_folders_own_files_come_first_and_all_by_name():
    touch("z.ss", "a/b/c.ss", "a/z.ss", "b/a.ss", "m.ss", "notes.txt", "odd.ss/inner.ss")
    assert found() == ["m.ss", "z.ss", "a/z.ss", "a/b/c.ss", "b/a.ss", "odd.ss/inner.ss"]


def test_environments_are_known_by_their_contents():
    touch("any/pyvenv.cfg", "any/lib/a.ss", "conda/conda-meta/history", "conda/a.ss", "env/a.ss")
    touch("node_modules/a.ss", ".git/a.ss")
    assert found() == ["env/a.ss"]
    assert found("any") == ["any/lib/a.ss"]


def test_links_that_loop_or_dangle_and_pipes_are_passed_over():
    touch("a/real.ss")
    os.symlink("..", "a/up")
    os.symlink("self.ss", "self.ss")
    os.symlink("nowhere", "dangling.ss")
    os.symlink("a/real.ss", "link.ss")
    os.mkfifo("pipe.ss")
    os.mkfifo(".gitignore")
    assert found() == ["link.ss", "a/real.ss"]


def test_a_folder_that_cannot_be_listed_costs_only_itself(monkeypatch):
    touch("locked/a.ss", "open/a.ss")
    scandir, errors = os.scandir, []

    def refusing(path):
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert list(find_sources(".", errors.append)) == [os.path.abspath("open/a.ss")]
    assert [error.filename for error in errors] == [os.path.abspath("locked")]


def test_rules_come_from_above_up_to_the_repository():
    write(".gitignore", "outer.ss")
    write("repo/.git/info/exclude", "mine.ss")
    write("repo/.gitignore", b"\xef\xbb\xbf/src/old/\r\n\\\r\n[z-a]\r\n*.tmp.ss\r\n")
    touch(*(f"repo/src/{name}.ss" for name in ("outer", "mine", "a.tmp", "old/a", "new/old/a")))
    assert found("repo/src") == ["repo/src/outer.ss", "repo/src/new/old/a.ss"]


def test_an_ignored_folder_is_searched_when_it_is_asked_for():
    touch(".git/HEAD", "build/a.ss")
    write(".gitignore", "build/")
    assert (found(), found("build")) == ([], ["build/a.ss"])


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_agrees():
    subprocess.run(["git", "init", "-q"], check=True)
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/c/"]
    touch(*(f"{folder}{name}.ss" for folder in folders for name in "xy"))
    patterns = ["*", "**", "*/", "*.ss", "x.ss", "/x.ss", "\\x.ss", "[xz].ss", "[^x].ss", "c"]
    patterns += ["a", "a/", "/a", "b/", "a/b", "a/*", "a/**", "**/b", "*/x.ss", "a/**/y.ss"]
    chance = random.Random(0)
    for _ in range(150):
        rules = {
            folder: [chance.choice(["", "!"]) + one for one in chance.sample(patterns, count)]
            for folder, count in (("", 3), ("a/", 2))
        }
        for folder, lines in rules.items():
            write(f"{folder}.gitignore", "\n".join(lines))
        listing = ["git", "ls-files", "--others", "--exclude-standard", "*.ss"]
        expected = subprocess.run(listing, capture_output=True, text=True, check=True).stdout
        assert sorted(found()) == sorted(expected.split()), rules


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("settings", [".gitconfig", "no-settings/git/config", "repo/.git/config"])
def test_git_agrees_on_a_personal_list_with_classes_and_spaces(settings, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    write(settings, '[core]\n\texcludesFile = "~/my list" # a comment\n')
    write("my list", b"run[[:digit:]].ss  \nold\\  \n")
    touch("repo/run1.ss", "repo/runs.ss", "repo/old /a.ss", "repo/old/a.ss")
    listing = ["git", "-C", "repo", "ls-files", "--others", "--exclude-standard"]
    expected = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.split()
    assert expected == ["old/a.ss", "runs.ss"]
    assert sorted(found("repo")) == [f"repo/{name}" for name in expected]
