"""A file is replaced whole or not at all."""

import multiprocessing
import os
import random
import resource
import signal
import stat
import time
from contextlib import contextmanager

import pytest
import torch
from torch import nn

from shapescript.errors import RunError
from shapescript.runtime import train
from shapescript.runtime.train import files

FORK = multiprocessing.get_context("fork")


def save(path, x):
    train.save(path, x=nn.Parameter(x))


@contextmanager
def forked(work):
    """Run `work` in a process that is killed once it has called back and the block has ended."""
    ready = FORK.Event()
    process = FORK.Process(target=work, args=(ready.set,))
    process.start()
    try:
        assert ready.wait(60)
        yield
    finally:
        process.kill()
        process.join()
    assert process.exitcode == -signal.SIGKILL


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def stall_while_writing(path):
    def work(ready):
        def write(draft):
            draft.write_bytes(b"half")
            ready()
            signal.pause()

        files.replace(path, write)

    return forked(work)


def test_a_kill_at_any_moment_leaves_a_whole_checkpoint(path):
    versions = [torch.full((500_000,), value) for value in (1.0, 2.0)]

    def save_forever(ready):
        torch.set_num_threads(1)
        ready()
        while True:
            for version in versions:
                save(path, version)

    save(path, versions[0])
    draw = random.Random(0)
    for _ in range(20):
        with forked(save_forever):
            time.sleep(draw.uniform(0, 0.02))
        assert any(map(train.read_safetensors(path, "x").equal, versions))


def test_the_next_save_removes_what_a_killed_one_left(path):
    with stall_while_writing(path):
        pass
    assert not path.exists()
    assert len(os.listdir(path.parent)) == 1
    save(path, torch.ones(2))
    assert os.listdir(path.parent) == [path.name]


def test_a_save_leaves_that_of_a_living_process_alone(path):
    with stall_while_writing(path):
        save(path, torch.ones(2))
        assert [p.read_bytes() for p in path.parent.glob(".*/*")] == [b"half"]


def test_a_save_leaves_the_draft_of_a_similar_name_alone(tmp_path):
    # Its process may be alive on another machine that shares the folder.
    with stall_while_writing(tmp_path / ("雪" * 80 + "a")):
        pass
    save(tmp_path / ("雪" * 80 + "b"), torch.ones(2))
    assert [p.read_bytes() for p in tmp_path.glob(".*/*")] == [b"half"]


@pytest.mark.parametrize("write", [save, train.write_npy])
@pytest.mark.parametrize("count", [100, 100_001])
def test_a_full_disk_leaves_the_previous_file(path, write, count):
    write(path, torch.zeros(count))
    before = path.read_bytes()
    for room in (0, 50, len(before) // 2, len(before) - 1):
        with pytest.raises(RunError, match=r"write `.*`: File too large"), disk_full_at(room):
            write(path, torch.ones(count))
        assert path.read_bytes() == before
        assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("write", [save, train.write_npy])
def test_permissions_follow_the_umask_and_are_then_kept(path, write):
    umask = os.umask(0o027)
    try:
        write(path, torch.ones(2))
    finally:
        os.umask(umask)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    for mode in (0o600, 0o664):
        path.chmod(mode)
        write(path, torch.ones(2))
        assert stat.S_IMODE(path.stat().st_mode) == mode


def test_the_owner_and_group_are_kept(path):
    others = [(os.geteuid(), group) for group in os.getgroups() if group != os.getegid()]
    if not (owners := [(1234, 5678)] if os.geteuid() == 0 else others):
        pytest.skip("this user has only one group")
    path.touch()
    os.chown(path, *owners[0])
    save(path, torch.ones(2))
    assert (path.stat().st_uid, path.stat().st_gid) == owners[0]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_kept(path):
    path.touch(0o444)
    with pytest.raises(RunError, match="read-only"):
        save(path, torch.ones(2))
    assert path.read_bytes() == b""


def test_links_are_followed_and_folders_made(tmp_path, path):
    path.symlink_to("new/folder/real")
    assert not train.exists(path)
    save(path, torch.ones(2))
    assert path.is_symlink()
    assert train.exists(tmp_path / "new/folder/real")


def test_what_cannot_be_a_file(tmp_path, path):
    with pytest.raises(RunError, match="it is a folder"):
        save(tmp_path, torch.ones(2))
    path.touch()
    with pytest.raises(RunError, match="Not a directory"):
        save(path / "inside", torch.ones(2))


def test_a_disk_without_modes_or_flushable_folders_takes_files(path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    def flush(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            refuse()

    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(os, "fsync", flush)
    for text in ("first", "second"):
        files.replace(path, lambda draft, text=text: draft.write_text(text))
        assert path.read_text() == text
