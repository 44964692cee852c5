"""Engines that save without rest until something fails, and what must be true of their files.

`engines.py NAME` plays in the working directory, and prints each turn that it knows to be durable.
"""

import contextlib
import itertools
import os
import random
import sqlite3
import sys
from pathlib import Path

ACCOUNTS = 50


def state_at(turn):
    """Mostly the same from turn to turn, so that it is stored as deltas."""
    state = bytearray(random.Random(0).randbytes(60_000))
    state[:8] = turn.to_bytes(8, "little")
    place = 8 + turn * 7919 % 59_000
    state[place:place] = random.Random(turn).randbytes(turn % 500)
    return bytes(state)


def turn_in(path):
    """The turn that a file holds, which must be whole; 0 if there is no file."""
    if not path.exists():
        return 0
    data = path.read_bytes()
    turn = int.from_bytes(data[:8], "little")
    assert data == state_at(turn), f"{path} holds {len(data)} bytes that were never a whole state"
    return turn


class Database:
    """Moves money between accounts, one transaction a turn."""

    def __init__(self, journal):
        self.journal = journal

    def connect(self, save):
        database = sqlite3.connect(save / f"{self.journal}.sqlite", isolation_level=None)
        database.executescript(f"""
            PRAGMA journal_mode = {self.journal}; PRAGMA synchronous = EXTRA;
            CREATE TABLE IF NOT EXISTS accounts (id INTEGER PRIMARY KEY, money, turn, ballast)""")
        return database

    def play(self, save):
        turn = self.verify(save)
        database = self.connect(save)
        for turn in itertools.count(turn + 1):
            database.execute("BEGIN")
            for account, gain in zip(random.sample(range(ACCOUNTS), 2), (turn, -turn)):
                database.execute(
                    "REPLACE INTO accounts VALUES (:id, :gain + "
                    "ifnull((SELECT money FROM accounts WHERE id = :id), 0), :turn, :ballast)",
                    dict(id=account, gain=gain, turn=turn, ballast=os.urandom(turn % 9000)))
            database.execute("COMMIT")
            # SQLite reports success if it cannot open the directory to sync it.
            os.close(os.open(save, os.O_RDONLY))
            yield turn

    def verify(self, save):
        with contextlib.closing(self.connect(save)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            totals = database.execute("SELECT total(money), max(turn) FROM accounts")
            money, turn = totals.fetchone()
        assert money == 0
        return turn or 0


class Renamer:
    """Saves two areas by temporary file and rename, and syncs the directory now and then."""

    def play(self, save):
        directory = os.open(save, os.O_RDONLY)
        for turn in itertools.count(turn_in(save / "second.area") + 1):
            for name in ("first.area", "second.area"):
                (save / "temporary").write_bytes(state_at(turn))
                os.rename(save / "temporary", save / name)
            if turn % 3 == 0:
                os.fsync(directory)
                yield turn

    def verify(self, save):
        first, second = turn_in(save / "first.area"), turn_in(save / "second.area")
        assert first - second in (0, 1), "the two areas are not from one instant"
        return second


class Rewriter:
    """Truncates its only save and writes it again in pieces."""

    def play(self, save):
        if not (save / "only.sav").exists():
            (save / "only.new").write_bytes(state_at(0))
            os.rename(save / "only.new", save / "only.sav")
        for turn in itertools.count(self.verify(save) + 1):
            state = state_at(turn)
            with open(save / "only.sav", "wb", 0) as file:
                for offset in range(0, len(state), 4096):
                    file.write(state[offset:offset + 4096])
                os.fsync(file.fileno())
            yield turn

    def verify(self, save):
        return turn_in(save / "only.sav")


ENGINES = {"rollback": Database("delete"), "wal": Database("wal"), "renamer": Renamer(),
           "rewriter": Rewriter()}

if __name__ == "__main__":
    for durable in ENGINES[sys.argv[1]].play(Path.cwd()):
        os.write(1, b"%d\n" % durable)
