import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import pytest

import shapescript
import shapescript_core
from shapescript import cache, compiler
from tests.support.commands import forget_modules, python, write


@pytest.fixture
def entries(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    return folder / "cache" / "shapescript" / "modules"


@pytest.fixture
def load(folder, entries, monkeypatch):
    """Imports `sizes` afresh. Gives its `N`, and whether it had to be compiled."""
    compiled, emit = [], compiler.emit_module
    monkeypatch.setattr(compiler, "emit_module", lambda *args: compiled.append(args) or emit(*args))
    sys.path[:0] = [str(folder), str(folder / "jobs")]
    shapescript.install()

    def load():
        forget_modules(folder)
        compiled.clear()
        return import_module("sizes").N, bool(compiled)

    return load


def edit_unseen(name, text):
    """Keeps the file's size and time."""
    before = os.stat(name)
    assert write(name, text).stat().st_size == before.st_size
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_an_edit_compiles_again(load):
    write("sizes.ss", "dim N = 1")
    assert [load(), load()] == [(1, True), (1, False)]
    edit_unseen("sizes.ss", "dim N = 2")
    assert [load(), load()] == [(2, True), (2, False)]


def test_an_edit_two_imports_away_is_seen(load):
    write("sizes.ss", "from middle import M\ndim N = M / 2")
    write("middle.ss", "from base import B\ndim M = B + 2")
    write("base.ss", "dim B = 4")
    assert [load(), load()] == [(3, True), (3, False)]
    edit_unseen("base.ss", "dim B = 5")
    with pytest.raises(shapescript.CompileError, match="E0406"):
        load()


def test_each_file_of_a_chain_is_read_once_and_cached_with_its_own_imports(load, monkeypatch):
    write("sizes.ss", "from link1 import N as M\ndim N = M + 1")
    for at in range(1, 9):
        write(f"link{at}.ss", f"from link{at + 1} import N as M\ndim N = M + 1")
    write("link9.ss", "dim N = 1")
    read = []

    def counting(path, *mode, real=open, **settings):
        read.extend([path] if str(path).endswith("link9.ss") else [])
        return real(path, *mode, **settings)

    monkeypatch.setattr("builtins.open", counting)
    assert [load(), load()] == [(10, True), (10, False)]
    assert len(read) == 2
    write("link4.ss", "from link5 import N as M\ndim N = M + 2")
    cached = [cache.load_with_imports(os.path.abspath(f"link{at}.ss")) for at in (3, 5)]
    assert [one is None for one in cached] == [True, False]
    assert load() == (11, True)


def test_an_entry_is_not_used_with_an_import_that_was_compiled_again_since(load):
    write("sizes.ss", "from base import B\ndim N = B / 2")
    write("base.ss", "dim B = 4")
    load()
    write("base.ss", "dim B = 5")
    compiler.compile_with_imports(os.path.abspath("base.ss"))
    with pytest.raises(shapescript.CompileError, match="E0406"):
        load()


def test_a_user_without_a_home_gets_no_folder_called_tilde(load, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setattr(os.path, "expanduser", lambda path: path)
    write("sizes.ss", "dim N = 1")
    assert load() == (1, True)
    assert os.listdir() == ["sizes.ss"]


def test_a_file_that_appears_or_goes_changes_what_an_import_finds(load):
    write("pyproject.toml", "")
    write("base.ss", "dim B = 1")
    write("jobs/sizes.ss", "from base import B\ndim N = B")
    assert load() == (1, True)
    nearer = write("jobs/base.ss", "dim B = 2")
    assert load() == (2, True)
    nearer.unlink()
    assert load() == (1, True)
    write("jobs/pyproject.toml", "")
    with pytest.raises(shapescript.CompileError, match="E0203"):
        load()


@pytest.mark.parametrize(
    "spoil", [lambda d: b"", lambda d: d[: len(d) // 2], lambda d: d[:-9] + b"?" + d[-8:]]
)
def test_a_corrupt_entry_is_replaced(load, entries, spoil):
    write("sizes.ss", "dim N = 1")
    load()
    (entry,) = entries.iterdir()
    entry.write_bytes(spoil(entry.read_bytes()))
    assert [load(), load()] == [(1, True), (1, False)]


def test_a_cache_that_cannot_be_written_is_done_without(load):
    write("cache", "a file where the folder should be")
    write("sizes.ss", "dim N = 1")
    assert [load(), load()] == [(1, True), (1, True)]
    assert sorted(os.listdir()) == ["cache", "sizes.ss"]


def test_a_cache_that_others_can_write_is_not_trusted(load, entries):
    write("sizes.ss", "dim N = 1")
    load()
    entries.chmod(0o777)
    assert load() == (1, True)


def test_old_entries_are_dropped(load, entries):
    write("sizes.ss", "dim N = 1")
    load()
    os.utime(write(entries / "old", ""), (0, 0))
    write("sizes.ss", "dim N = 2")
    load()
    assert len(list(entries.iterdir())) == 1


def test_a_reader_never_sees_half_an_entry(entries):
    path = str(write("sizes.ss", "dim N = 1"))
    compiled = compiler.compile_with_imports(path)[path]

    def store_and_load(_):
        cache.store(path, compiled)
        return cache.load(path)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(store_and_load, range(200))) == [compiled] * 200
    assert len(list(entries.iterdir())) == 1


def test_the_compiler_is_loaded_only_for_a_new_source_or_a_new_compiler(entries):
    for package in (shapescript, shapescript_core):
        shutil.copytree(Path(package.__file__).parent, package.__name__)
    write("sizes.ss", "dim N = 1")
    script = "import sys, shapescript; shapescript.install(); import sizes; print(*sys.modules)"

    def compiles():
        done = python("-c", script)
        assert done.status == 0, done.err
        return "shapescript_core.syntax.parser" in done.out.split()

    assert [compiles(), compiles()] == [True, False]
    library = min(Path("shapescript_core/library").glob("*.ss"))
    edit_unseen(library, library.read_bytes().replace(b"## ", b"##\t", 1))
    assert compiles()
