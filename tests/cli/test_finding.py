import os
import random
import subprocess

import pytest

from shapescript.files import find_sources
from tests.support.commands import write


def found(folder="."):
    return [os.path.relpath(path) for path in find_sources(folder)]


def touch(*names):
    for name in names:
        write(name, "")


def git(*arguments):
    return subprocess.check_output(["git", *arguments], text=True)


def trap(name):
    """A command that leaves a file called `ran` in the current folder."""
    path = write(name, f"#!/bin/sh\n: > '{os.path.abspath('ran')}'\n")
    path.chmod(0o755)
    return str(path)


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
    git("init", "-q", "repo")
    write("repo/.git/info/exclude", "mine.ss")
    write("repo/.gitignore", b"\xef\xbb\xbf/src/old/\r\n\\\r\n[z-a]\r\n*.tmp.ss\r\n")
    touch(*(f"repo/src/{name}.ss" for name in ("outer", "mine", "a.tmp", "old/a", "new/old/a")))
    assert found("repo/src") == ["repo/src/outer.ss", "repo/src/new/old/a.ss"]


def test_an_ignored_folder_is_searched_when_it_is_asked_for():
    git("init", "-q")
    touch("build/a.ss", "build/deep/a.ss", "build/old.ss")
    write(".gitignore", "build/")
    write("build/.gitignore", "old.ss")
    assert found() == []
    assert found("build") == ["build/a.ss", "build/deep/a.ss"]
    assert found("build/deep") == ["build/deep/a.ss"]


def test_a_tracked_file_is_never_ignored():
    git("init", "-q")
    touch("models/kept.ss", "models/spare.ss", "a.tmp.ss", "b.tmp.ss")
    write(".gitignore", "models/\n*.tmp.ss")
    git("add", "--force", "models/kept.ss", "a.tmp.ss")
    assert found() == ["a.tmp.ss", "models/kept.ss"]


@pytest.mark.parametrize("is_repository", [True, False])
def test_a_file_is_let_back_in_after_two_stars(is_repository):
    if is_repository:
        git("init", "-q")
    touch("top.ss", "kept.ss", "src/a.ss")
    write(".gitignore", "/**\n!/kept.ss")
    assert found() == ["kept.ss"]


def test_a_repository_inside_another_has_its_own_rules(monkeypatch):
    for root, name in ((".", "a"), ("inner", "b")):
        git("init", "-q", root)
        write(f"{root}/.gitignore", f"{name}.ss")
        touch(f"{root}/a.ss", f"{root}/b.ss")
    git("add", "--force", "a.ss")
    git("-C", "inner", "add", "--force", "a.ss")
    # As when git runs a hook.
    monkeypatch.setenv("GIT_INDEX_FILE", os.path.abspath("another"))
    assert found() == ["a.ss", "b.ss", "inner/a.ss"]


def test_without_git_nothing_is_ignored_and_no_git_of_the_folders_is_run(monkeypatch):
    git("init", "-q")
    touch("a.ss")
    write(".gitignore", "a.ss")
    trap("git")
    monkeypatch.setenv("PATH", f".{os.pathsep}")
    assert found() == ["a.ss"]
    assert not os.path.exists("ran")


def watched(command):
    git("config", "core.fsmonitor", command)


def partly_cloned(command):
    """Its `.gitignore` is known only by a hash, so git would fetch it from the remote."""
    git("update-index", "--add", "--cacheinfo", f"100644,{'1' * 40},.gitignore")
    git("update-index", "--skip-worktree", ".gitignore")
    git("config", "remote.origin.url", os.getcwd())
    git("config", "remote.origin.promisor", "true")
    git("config", "remote.origin.uploadpack", command)


@pytest.mark.parametrize("configure", [watched, partly_cloned])
def test_a_repositorys_commands_are_not_run(configure):
    git("init", "-q")
    touch("a.ss", "b.ss")
    write(".git/info/exclude", "b.ss")
    configure(trap("command"))
    assert found() in (["a.ss"], ["a.ss", "b.ss"])
    assert not os.path.exists("ran")
    subprocess.run(["git", "ls-files", "--others", "--exclude-standard"], capture_output=True)
    assert os.path.exists("ran")


def test_what_is_found_is_what_git_lists():
    git("init", "-q")
    folders = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/c/"]
    names = [f"{folder}{name}.ss" for folder in folders for name in "xy"]
    touch(*names)
    patterns = ["*", "**", "/**", "*/", "*.ss", "x.ss", "/x.ss", "[xz].ss", "[^x].ss", "c"]
    patterns += ["a", "a/", "/a", "b/", "a/b", "a/*", "a/**", "**/b", "*/x.ss", "a/**/y.ss"]
    chance = random.Random(0)
    for _ in range(60):
        rules = {
            folder: [chance.choice(["", "!"]) + one for one in chance.sample(patterns, count)]
            for folder, count in (("", 3), ("a/", 2))
        }
        for folder, lines in rules.items():
            write(f"{folder}.gitignore", "\n".join(lines))
        git("read-tree", "--empty")
        git("add", "--force", *chance.sample(names, 2))
        expected = git("ls-files", "--cached", "--others", "--exclude-standard", "*.ss")
        assert sorted(found()) == sorted(expected.split()), rules


def test_a_personal_list_counts(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    git("init", "-q", "repo")
    write(".gitconfig", '[core]\n\texcludesFile = "~/my list"\n')
    write("my list", "run[[:digit:]].ss")
    touch("repo/run1.ss", "repo/runs.ss")
    assert found("repo") == ["repo/runs.ss"]
