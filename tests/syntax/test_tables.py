import os
import subprocess
import sys
from pathlib import Path

import pytest
from lark import Lark

from shapescript_core.syntax import tables

SMALL = ([{"NAME": 1}], [], 0, 1)
PARSE = """
import sys
from shapescript_core.syntax.parser import parse_expression
print(parse_expression("a + b").op, "lark" in sys.modules)
"""


@pytest.fixture
def generated(tmp_path, monkeypatch):
    """Points the cache at an empty folder, and records each time that tables are made."""
    calls = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(tables, "_generate", lambda grammar: calls.append(grammar) or SMALL)
    return calls


def test_the_grammar_has_no_conflicts(caplog):
    with caplog.at_level("DEBUG", logger="lark"):
        Lark(Path(tables._GRAMMAR).read_text(), parser="lalr", start="line", debug=True)
    assert "conflict" not in caplog.text


def test_tables_are_made_once_and_kept_private(generated, tmp_path):
    assert tables.load_tables() == tables.load_tables() == SMALL
    assert len(generated) == 1
    assert (tmp_path / "shapescript").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1], bytes.swapcase])
def test_a_corrupt_cache_is_made_again(generated, tmp_path, damage):
    tables.load_tables()
    (cached,) = (tmp_path / "shapescript").iterdir()
    cached.write_bytes(damage(cached.read_bytes()))
    assert tables.load_tables() == tables.load_tables() == SMALL
    assert len(generated) == 2


def test_a_folder_that_others_can_write_is_not_trusted(generated, tmp_path):
    tables.load_tables()
    (tmp_path / "shapescript").chmod(0o777)
    assert tables.load_tables() == SMALL
    assert len(generated) == 2


def test_a_cache_that_cannot_be_written_does_no_harm(generated, tmp_path, capsys):
    (tmp_path / "shapescript").write_text("a file in the way")
    assert tables.load_tables() == SMALL
    assert capsys.readouterr() == ("", "")


def test_two_processes_fill_the_cache_at_once_and_a_third_needs_no_lark(tmp_path):
    def start():
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
        command = [sys.executable, "-c", PARSE]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    assert [process.communicate()[0][0] for process in [start(), start()]] == ["+", "+"]
    assert start().communicate()[0] == "+ False\n"
    assert len(list((tmp_path / "shapescript").iterdir())) == 1
