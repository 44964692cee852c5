"""The ways in which real games save, one step at a time.

Each pattern is a generator that plays one session in a directory, with a save for each of `turns`.
It yields after every change to the files, so that its caller sees each state that lies on the disk:

    None       no file is half written
    a path     that file is half written
    AT_REST    a save is complete

A pattern goes on from any state that it passes through, since a crash or a pull can leave one.
"""

import contextlib
import fcntl
import mmap
import os
import sqlite3

AT_REST = "at rest"
PAGE = 4096
# What every game has before its first session.
FIRST_FILES = {"options": "volume 7\n", "slot": "new game\n", "session.lock": "",
               "battery.srm": bytes(2 * PAGE), "level.dat": bytes(8), "r.0.0.mca": bytes(PAGE)}


def content(turn, size=20_000):
    return (b"turn %d; " % turn * size)[:size]


def fill(file, path, turn, size=20_000):
    """Writes a file that has just been opened empty, in two halves, and closes it."""
    data = content(turn, size)
    with file:
        yield path
        file.write(data[:size // 2])
        yield path
        file.write(data[size // 2:])
    yield


def write(path, turn, size=20_000):
    yield from fill(open(path, "wb", 0), path, turn, size)


def cataclysm(directory, turns):
    """Many areas, each by a temporary file and a rename."""
    for turn in turns:
        for area in (turn % 5, 5 + turn % 3, "hero"):
            yield from write(directory / f"{area}.map.temp", turn, 3000)
            os.rename(directory / f"{area}.map.temp", directory / f"{area}.map")
            yield
        yield AT_REST


def minetest(directory, turns):
    """SQLite with a rollback journal, and a cache so small that pages land before the commit."""
    with contextlib.closing(sqlite3.connect(directory / "map.sqlite",
                                            isolation_level=None)) as database:
        database.execute("PRAGMA cache_size = 5")
        database.execute("SELECT count(*) FROM blocks").fetchall()
        yield
        for turn in turns:
            database.execute("BEGIN")
            for half in (0, 1):
                database.execute("UPDATE blocks SET turn = ?, data = ? WHERE place % 2 = ?",
                                 (turn, content(turn, 2000), half))
                yield
            database.execute("COMMIT")
            yield AT_REST


def make_map(directory):
    with contextlib.closing(sqlite3.connect(directory / "map.sqlite")) as database, database:
        database.execute("CREATE TABLE blocks (place INTEGER PRIMARY KEY, turn, data)")
        database.executemany("INSERT INTO blocks VALUES (?, 0, ?)",
                             [(place, content(0, 2000)) for place in range(40)])


def freeciv(directory, turns):
    """Truncates its only save, and writes it again."""
    for turn in turns:
        yield from write(directory / "slot", turn, 100_000)
        yield AT_REST


def dotnet(directory, turns):
    """Opens its save, locks it, and only then empties it."""
    for turn in turns:
        with open(directory / "slot", "r+b", 0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.truncate(0)
            yield from fill(file, directory / "slot", turn)
        yield AT_REST


def backup(directory, turns):
    """Renames its save to a backup, and creates it again."""
    for turn in turns:
        if (directory / "slot").exists():
            os.rename(directory / "slot", directory / "slot.bak")
            yield
        yield from write(directory / "slot", turn)
        yield AT_REST


def roguelike(directory, turns):
    """Deletes the character at its death."""
    for turn in turns:
        yield from write(directory / "hero", turn, 2000)
        if turn % 2:
            yield from write(directory / "morgue", turn, 100)
            os.unlink(directory / "hero")
        yield AT_REST


def unity(directory, turns):
    """Appends to a log all the time, beside a save of two files."""
    with open(directory / "Player.log", "wb", 0) as log:
        for turn in turns:
            for name in ("slot", "inventory"):
                with contextlib.closing(write(directory / name, turn)) as steps:
                    for step in steps:
                        log.write(b"a frame\n")
                        yield step
            yield AT_REST


def mono(directory, turns):
    """Moves a file by a link and an unlink."""
    slot, temporary = directory / "slot", directory / "slot.new"
    for turn in turns:
        temporary.unlink(missing_ok=True)
        yield
        yield from write(temporary, turn)
        slot.unlink(missing_ok=True)
        yield
        os.link(temporary, slot)
        yield
        temporary.unlink()
        yield AT_REST


def wine(directory, turns):
    """ReplaceFile, which changes the letter case of the name."""
    for turn in turns:
        yield from write(directory / "replacement", turn)
        for name in ("slot", "SLOT"):
            if (directory / name).exists():
                os.rename(directory / name, directory / "replaced")
                yield
        os.rename(directory / "replacement", directory / ("slot", "SLOT")[turn % 2])
        yield
        (directory / "replaced").unlink(missing_ok=True)
        yield AT_REST


def emulator(directory, turns):
    """Keeps its save mapped."""
    with open(directory / "battery.srm", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        for turn in turns:
            memory[PAGE:PAGE + 8] = turn.to_bytes(8, "little")
            yield AT_REST


def server(directory, turns):
    """Holds a lock, and writes two files in place, many times over with no rest."""
    with open(directory / "session.lock", "r+b") as lock, \
            open(directory / "r.0.0.mca", "r+b") as region, \
            open(directory / "level.dat", "r+b") as level:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for turn in turns:
            for tick in range(40):
                for file in (region, level):
                    os.pwrite(file.fileno(), b"%04d%04d" % (turn, tick), 0)
                    yield
            yield AT_REST


def chess(directory, turns):
    """A text save that grows by a line."""
    for turn in turns:
        with open(directory / "slot", "ab", 0) as record:
            record.write(b"move %d\n" % turn)
        yield AT_REST


PATTERNS = [cataclysm, minetest, freeciv, dotnet, backup, roguelike, unity, mono, wine, emulator,
            server, chess]
