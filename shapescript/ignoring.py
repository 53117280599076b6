"""Asks git what it ignores, in such a way that a repository cannot make it run anything."""

import os

_GIT = "git.exe" if os.name == "nt" else "git"
# Git would wait for ever on a `.gitignore` that is a named pipe.
_TIMEOUT_SECONDS = 10
_LIST_IGNORED = ("ls-files", "-z", "--others", "--ignored", "--directory")

Paths = frozenset[str]


def repositories_around(path: str) -> list[str]:
    """The roots of the working trees that hold an absolute path, the nearest first."""
    folders = [path]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return [folder for folder in folders if os.path.exists(os.path.join(folder, ".git"))]


def ignored_by_repository(folder: str) -> Paths | None:
    """The files and folders under `folder` that its repository ignores, and does not track.

    None if git gives no answer, or if `folder` is itself ignored.
    """
    for root in repositories_around(os.path.realpath(folder))[:1]:
        ignored = _ask_git(folder, root, os.path.join(root, ".git"), "--exclude-standard")
        return None if ignored == frozenset([folder]) else ignored
    return None


def ignored_by_gitignore(folder: str) -> Paths | None:
    """What the `.gitignore` files name, outside a repository. Git is lent an empty one."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as empty:
        for name in ("objects", "refs"):
            os.mkdir(os.path.join(empty, name))
        with open(os.path.join(empty, "HEAD"), "wb") as head:
            head.write(b"ref: refs/heads/main\n")
        return _ask_git(folder, folder, empty, "--exclude-per-directory=.gitignore")


def _ask_git(folder: str, work_tree: str, git_dir: str, rules: str) -> Paths | None:
    import subprocess

    # Windows, or a `.` in PATH, would find a `git` that the repository holds.
    places = (os.path.join(entry, _GIT) for entry in os.get_exec_path() if os.path.isabs(entry))
    git = next((path for path in places if os.path.isfile(path)), None)
    if git is None:
        return None
    # A git hook's variables describe the repository that started it, which may be another.
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    # Listing files runs a repository's commands in two ways: as the file system's monitor, and to
    # fetch what a partial clone lacks. The empty values turn both off.
    variables["GIT_ALLOW_PROTOCOL"] = ""
    options = ["-c", "core.fsmonitor=", f"--git-dir={git_dir}", f"--work-tree={work_tree}"]
    try:
        listing = subprocess.check_output(
            [git, *options, *_LIST_IGNORED, rules],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    names = os.fsdecode(listing).split("\0")[:-1]
    return frozenset(os.path.normpath(os.path.join(folder, name)) for name in names)
