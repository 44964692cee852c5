"""A database goes with its journal or WAL, when only one of its files is loaded."""

import contextlib
import sqlite3

import pytest

from support import tractfs
from trees import read_tree, write_tree


def fill(database, generation):
    rows = [(place, generation, bytes(500 + place * generation * 37 % 2000))
            for place in range(1000)]
    database.executemany("REPLACE INTO blocks VALUES (?, ?, ?)", rows)


@pytest.mark.parametrize("journal, synchronous", [("delete", "full"), ("delete", "off"),
                                                  ("wal", "normal")])
def test_a_database_from_the_middle_of_a_transaction_is_sound(save, journal, synchronous):
    path = save / "map.sqlite"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("CREATE TABLE blocks (place INTEGER PRIMARY KEY, generation, data)")
        database.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA cache_size = 10; "
                               f"PRAGMA synchronous = {synchronous}")
        for generation in (1, 2, 3):
            database.execute("BEGIN")
            fill(database, generation)
            if generation == 2:
                tractfs("save", save, "night")
            database.execute("COMMIT")
    tractfs("load", path, "night")
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("SELECT DISTINCT generation FROM blocks").fetchall() == [(1,)]


@pytest.mark.parametrize("named", ["db/map", "db/map-journal"])
def test_loading_a_database_loads_its_side_files_too_and_undo_puts_them_back(mount, save, named):
    old = {"db/map": b"1", "db/map-journal": b"1"}
    new = {"db/map": b"2", "db/map-shm": b"2", "db/map-wal": b"2"}
    bystanders = {"db/map-backup": b"2", "db/other-wal": b"2", "map-wal": b"2"}
    tractfs("save", write_tree(save, old), "old")
    (save / "db/map-journal").unlink()
    write_tree(save, new | bystanders)
    tractfs("load", save / named, "old")
    assert read_tree(save) == old | bystanders
    tractfs("undo", save)
    assert read_tree(save) == new | bystanders
    tractfs("check", mount)


def test_undo_removes_the_directory_that_loading_a_database_made(save):
    tractfs("save", write_tree(save, {"db/map": "1", "db/map-wal": "1", "other": "1"}), "old")
    for name in ("db/map", "db/map-wal"):
        (save / name).unlink()
    (save / "db").rmdir()
    tractfs("load", save / "db/map", "old")
    assert (save / "db/map-wal").exists()
    tractfs("undo", save)
    assert [path.name for path in save.iterdir()] == ["other"]


def test_loading_a_database_is_refused_while_a_side_file_is_open_for_writing(save):
    tractfs("save", write_tree(save, {"map": "1"}), "old")
    with open(write_tree(save, {"map": "2"}) / "map-wal", "wb"):
        assert "map-wal is open for writing" in tractfs("load", save / "map", "old",
                                                        status=1).stderr
    assert (save / "map").read_text() == "2"
