"""A tracked checkpoint is one instant of all its files, with none half written, or there is none."""

import contextlib
import ctypes
import mmap
import os
import re
import signal
import socket
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest

from machines import synced_pair
from support import (MIB, PROGRAM, checkpoints, noise, require_root, run, tractfs, tractfs_json,
                     wait_until)
from tracked import checkpoint_names, daemon, data_directory, saves, traced, track  # noqa: F401
from trees import read_tree, states, write_tree

# flake8: noqa: F811

QUIET = 0.4
IN_CLOSE_NOWRITE = 0x10


@contextlib.contextmanager
def running(program, *arguments):
    with subprocess.Popen([sys.executable, "-c", program, *map(str, arguments)]) as game:
        try:
            yield game
        finally:
            game.kill()


def watch(daemon, root, quiet=QUIET):
    save = daemon(f"auto={quiet}s") / "game"
    tractfs("track", root, "--as", "game")
    return save


@contextlib.contextmanager
def scan_reading(path):
    """Ends once something has read the file."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init(), "rb", buffering=0) as events:
        libc.inotify_add_watch(events.fileno(), bytes(path), IN_CLOSE_NOWRITE)
        yield
        events.read(999)


def problems():
    return {item["kind"]: item for item in tractfs_json("status")["games"][0]["problems"]}


# Saves a and then z, once the scan is reading the large file between them.
SAVES_DURING_THE_READ = """
import ctypes, os, sys
os.chdir(sys.argv[1])
libc = ctypes.CDLL(None)
events = libc.inotify_init()
libc.inotify_add_watch(events, b"m.world", 1)
open("../ready", "w").close()
os.read(events, 999)
for name in "az":
    with open(name, "w") as file:
        file.write("2")
"""


def test_a_save_that_the_game_makes_during_the_copy_is_taken_whole(daemon, saves):
    write_tree(saves, {"a": "1", "z": "1"})
    track(saves)
    (saves / "m.world").write_bytes(noise(40 * MIB))
    with running(SAVES_DURING_THE_READ, saves):
        wait_until((saves.parent / "ready").exists, "the game")
        tractfs("save", saves, "keep")
    kept = read_tree(daemon("auto=off") / "game/.checkpoints/keep")
    assert (kept["a"], kept["z"]) == (b"2", b"2")


WAITS_FOR_THE_SCAN = """
import ctypes, os, sys
os.chdir(sys.argv[1])
libc = ctypes.CDLL(None)
def await_read(path):
    events = libc.inotify_init()
    libc.inotify_add_watch(events, path, 1)
    open("../ready", "w").close()
    os.read(events, 999)
def write(path, text):
    with open(path, "w") as file:
        file.write(text)
await_read(b"z/maps/world")
"""


def save_beside(moves, daemon, saves):
    """The game makes its moves once a slow scan is reading the world. A read of "a" tells it that
    the next full pass has begun. Gives the checkpoint."""
    write_tree(saves, {"a/options": "", "z/level": "1", "z/maps/world": "first"})
    track(saves)
    (saves / "z/maps/world").write_text("before")
    slowly = ["-o", os.devnull, "-P", saves / "a", "-P", saves / "z/maps/world",
              "-e", "inject=pread64,getdents64:delay_exit=100000"]
    with running(WAITS_FOR_THE_SCAN + moves, saves) as game:
        wait_until((saves.parent / "ready").exists, "the game")
        run(*traced(slowly, "save", saves, "keep"))
        assert game.wait(10) == 0
    return daemon("auto=off") / "game/.checkpoints/keep"


COMMITS_BETWEEN_TWO_PASSES = """
write("z/maps/rollback", "before")
write("z/maps/world", "halfway")
await_read(b"a")
write("z/maps/world", "after")
os.unlink("z/maps/rollback")
"""


def test_a_file_that_comes_and_goes_between_two_passes_is_not_missed(daemon, saves):
    kept = save_beside(COMMITS_BETWEEN_TWO_PASSES, daemon, saves)
    assert read_tree(kept / "z/maps") in ({"world": b"halfway", "rollback": b"before"},
                                          {"world": b"after"})


@pytest.mark.parametrize("wait", ["", "await_read(b'a');"], ids=["at once", "at the next pass"])
def test_a_busy_file_can_move_with_its_directory(daemon, saves, wait):
    moves = f"write('z/maps/world', 'rewritten'); {wait} os.rename('z', 'y')"
    kept = save_beside(moves, daemon, saves)
    assert read_tree(kept / "y") == {"level": b"1", "maps/world": b"rewritten"}
    assert not (kept / "z").exists()


NEVER_RESTS = """
import itertools, os, sys
os.chdir(sys.argv[1])
world = os.open("world", os.O_WRONLY)
level = os.open("level.dat", os.O_WRONLY)
for generation in itertools.count(1):
    os.pwrite(world, b"%020d" % generation, 0)
    os.pwrite(level, b"%020d" % generation, 0)
"""


def test_files_that_never_hold_still_get_no_checkpoint_and_status_says_since_when(daemon, saves):
    write_tree(saves, {"world": b"0" * 20 + noise(16 * MIB), "level.dat": "0" * 20})
    before = read_tree(saves)
    save = watch(daemon, saves)
    with running(NEVER_RESTS, saves):
        wait_until(lambda: (saves / "level.dat").read_text() != "0" * 20, "the game")
        (saves / "slot").write_text("second")
        assert "changed each time" in tractfs("save", saves, status=1).stderr
        first = problems()["changing"]
        assert re.search(r"'game' has been unprotected since \d{4}-.*:\d\d$", first["message"])
        assert "pause or quit" in first["remedy"]
        since = first["message"][-19:]
        wait_until(lambda: time.strftime("%F %T") > since, "a later second")
        assert problems()["changing"]["message"].endswith(since)
        assert states(save) == [before]
    wait_until(lambda: read_tree(saves) in states(save), "the checkpoint")
    assert "changing" not in problems()


def test_a_copy_that_is_killed_leaves_the_state_from_before(daemon, saves):
    write_tree(saves, {"world": noise(32 * MIB), "level.dat": "0" * 20})
    before = read_tree(saves)
    mount = daemon("auto=off")
    tractfs("track", saves, "--as", "game")
    with running(NEVER_RESTS, saves):
        (saves / "slot").write_text("second")
        wait_until(lambda: (saves / "level.dat").read_text() != "0" * 20, "the game")
        with scan_reading(saves / "slot"):
            saving = subprocess.Popen([PROGRAM, "save", saves])
        assert read_tree(mount / "game") == before
        (mount / "other").mkdir()
        tractfs("save", mount / "other")
        mount.kill()
        assert saving.wait() != 0
    mount.start()
    assert read_tree(mount / "game") == before


TRANSFERS = """
import random, sqlite3, sys, time
base = sqlite3.connect(sys.argv[1], isolation_level=None)
base.execute("PRAGMA synchronous=OFF")
base.execute("PRAGMA cache_size=2")
while True:
    base.execute("BEGIN")
    for change in (1, -1) * 10:
        base.execute("UPDATE t SET n = n + ? WHERE rowid = ?", (change, random.randint(1, 4000)))
    base.execute("COMMIT")
    time.sleep(random.choice((0, 0, 0.01, 0.1)))  # the game's pace
"""


@pytest.mark.parametrize("mode", ["DELETE", "WAL"])
def test_no_save_of_a_busy_database_breaks_a_transaction(daemon, saves, work, mode):
    with contextlib.closing(sqlite3.connect(saves / "map.sqlite", isolation_level=None)) as base:
        base.execute(f"PRAGMA journal_mode={mode}")
        base.execute("CREATE TABLE t(n, padding)")
        base.executescript("BEGIN;" + "INSERT INTO t VALUES(0, randomblob(500));" * 4000 + "COMMIT")
    save = watch(daemon, saves)
    with running(TRANSFERS, saves / "map.sqlite"):
        taken = [tractfs("save", saves, status=None).returncode for _ in range(30)].count(0)
    assert taken > 0
    for number, state in enumerate(states(save)):
        copy = write_tree(work / f"copy{number}", state) / "map.sqlite"
        with contextlib.closing(sqlite3.connect(copy)) as base:
            assert base.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert base.execute("SELECT sum(n) FROM t").fetchone() == (0,)


HEARTBEAT = """
import itertools, os, sys, time
file = os.open(sys.argv[1], os.O_WRONLY)
for beat in itertools.count():
    os.pwrite(file, b"%020d" % beat, 0)
    time.sleep(0.1)  # the game's pace
"""


def test_a_heartbeat_does_not_keep_a_large_save_from_being_copied(saves):
    write_tree(saves, {f"maps/{number}": "map" for number in range(10000)} | {"beat": "0" * 20})
    track(saves)
    with running(HEARTBEAT, saves / "beat"):
        (saves / "slot").write_text("second")
        tractfs("save", saves, "kept")


def test_a_deletion_gets_a_checkpoint_of_the_whole_save_as_it_was_before(daemon, saves):
    save = watch(daemon, saves, 60)
    write_tree(saves, {"maps/1.map": "hills", "slot": "names 1.map"})
    whole = read_tree(saves)
    wait_until(lambda: read_tree(save) == whole, "the copy")
    (saves / "slot").unlink()
    wait_until(lambda: len(checkpoints(save)) == 2, "the checkpoint")
    assert states(save)[1] == whole


def truncating_open(path):
    return os.open(path, os.O_WRONLY | os.O_TRUNC)


def truncation_after_open(path):
    file = os.open(path, os.O_RDWR)
    os.ftruncate(file, 0)
    return file


def creation_after_backup(path):
    path.rename(path.with_suffix(".bak"))
    return os.open(path, os.O_RDWR | os.O_CREAT)


WAYS_TO_BEGIN = [truncating_open, truncation_after_open, creation_after_backup]


@pytest.mark.parametrize("begin", WAYS_TO_BEGIN)
@pytest.mark.parametrize("half", [b"", b"ha", b"a half that is longer than the old file"])
@pytest.mark.parametrize("watched", [False, True])
def test_no_command_takes_a_half_written_file(daemon, saves, begin, half, watched):
    track(saves)
    mount = daemon(f"auto={QUIET}s") if watched else None
    tractfs("list", saves)
    file = begin(saves / "slot")
    os.write(file, half)
    assert "is still being written by process" in tractfs("list", saves).stderr
    os.write(file, b" and the rest")
    os.close(file)
    tractfs("save", saves)
    save = (mount or daemon("auto=off")) / "game"
    assert {state["slot"] for state in states(save)} == {b"first", half + b" and the rest"}


def test_the_watcher_detects_an_unfinished_rewrite_that_a_scan_cannot(daemon, saves):
    save = watch(daemon, saves)
    file = truncation_after_open(saves / "slot")
    assert "being written" in tractfs("list", saves).stderr
    os.pwrite(file, b"first, and half of the rest", 0)
    assert "being written" in tractfs("list", saves).stderr
    os.close(file)
    wait_until(lambda: read_tree(saves) in states(save), "the checkpoint")


def test_a_writer_that_proc_does_not_show_is_known_to_the_watcher(daemon, saves):
    save = watch(daemon, saves)
    ours, theirs = socket.socketpair()
    # A descriptor that is on its way through a socket is open, and is no process's.
    with open(saves / "new", "wb", buffering=0) as new:
        new.write(b"ha")
        socket.send_fds(ours, [b"x"], [new.fileno()])
    wait_until(lambda: "being written" in tractfs("list", saves).stderr, "the watcher")
    assert "only its previous bytes" in tractfs("save", saves).stderr
    with ours, theirs, open(socket.recv_fds(theirs, 1, 1)[1][0], "wb") as new:
        new.write(b"lf")
    wait_until(lambda: read_tree(saves) in states(save), "the checkpoint")
    assert {state.get("new") for state in states(save)} == {None, b"half"}


def test_ctrl_c_ends_a_save_that_is_given_by_its_path_in_the_mount(daemon, saves):
    save = daemon("auto=off") / "game"
    tractfs("track", saves, "--as", "game")
    with open(saves / "slot", "wb", buffering=0):
        with scan_reading(saves / "slot"):
            saving = subprocess.Popen([PROGRAM, "save", save, "kept"])
        saving.send_signal(signal.SIGINT)
        assert saving.wait() != 0
        assert "kept" not in checkpoint_names(saves)


def test_save_waits_for_a_write_under_way(daemon, saves):
    save = daemon("auto=off") / "game"
    tractfs("track", saves, "--as", "game")
    with open(saves / "slot", "wb", buffering=0) as slot:
        slot.write(b"ha")
        with scan_reading(saves / "slot"):
            saving = subprocess.Popen([PROGRAM, "save", saves, "kept"])
        slot.write(b"lf")
    assert saving.wait() == 0
    assert (save / ".checkpoints/kept/slot").read_text() == "half"


def test_save_takes_the_previous_bytes_of_a_stalled_write_unless_that_mixes_saves(daemon, saves):
    save = watch(daemon, saves, 60)
    before = read_tree(saves)
    with open(saves / "slot", "wb", buffering=0) as slot:
        slot.write(b"ha")
        assert "only its previous bytes" in tractfs("save", saves, "kept").stderr
        (saves / "maps/0.map").write_text("hills")
        assert "still being written" in tractfs("save", saves, "mixed", status=1).stderr
    assert read_tree(save / ".checkpoints/kept") == before
    assert "mixed" not in checkpoint_names(saves)


def test_sync_sends_no_half_written_file(work, remote, new_mount):
    desktop, deck = synced_pair(work, remote, {"slot": "first whole save"})
    with open(desktop.saves / "slot", "wb", buffering=0) as slot:
        slot.write(b"second")
        for machine in (desktop, deck):
            machine.tractfs("sync")
        assert deck.slot() == ["first", "whole", "save"]


def test_files_that_are_kept_open_and_always_whole_hold_nothing_back(daemon, saves):
    write_tree(saves, {"moves": "e4\n", "region": "." * 4096})
    save = watch(daemon, saves)
    with open(saves / "session.lock", "wb", buffering=0) as lock, \
            open(saves / "moves", "r+b", buffering=0) as moves, \
            open(saves / "diary", "ab", buffering=0) as diary, \
            open(saves / "region", "r+b", buffering=0) as region:
        moves.seek(0, os.SEEK_END)
        for file in (lock, moves, diary, region):
            file.write(b"more\n")
        assert tractfs("save", saves, "kept").stderr == ""
        assert read_tree(save / ".checkpoints/kept") == read_tree(saves)


@pytest.fixture(params=["track", "adopt"])
def either(request, daemon, saves):
    """The save in the mount, of a game that is tracked or adopted."""
    save = daemon(f"auto={QUIET}s") / "game"
    tractfs(request.param, saves, "--as", "game")
    return save


def slots(save):
    return [state["slot"] for state in states(save)]


def test_a_slot_that_is_kept_open_and_emptied_for_each_save_gets_checkpoints(either, saves):
    with open(saves / "slot", "r+b", buffering=0) as slot:
        for turn in range(4):
            slot.seek(0)
            slot.truncate()
            slot.write(b"save %d" % turn)
            if turn:
                wait_until(lambda: b"save %d" % turn in slots(either), "the checkpoint", 10)
            else:
                # Until the next save, nothing tells this one from a write that has stalled.
                time.sleep(1.5)  # the game's pause between two saves


@pytest.mark.parametrize("name", ["stderr.txt", "game.pid", "MANIFEST-000002"])
def test_a_new_file_that_is_never_closed_does_not_cost_the_later_saves(daemon, saves, name):
    save = watch(daemon, saves)
    with open(saves / name, "wb", buffering=0) as kept_open:
        kept_open.write(b"started\n")
        time.sleep(2.5)  # the game plays for a while before its first save
        for turn in range(2):
            (saves / "slot").write_text(f"save {turn}")
            wait_until(lambda: b"save %d" % turn in slots(save), "the checkpoint", 10)
        assert (name in states(save)[-1]) == (name != "stderr.txt")
    wait_until(lambda: read_tree(saves) in states(save), "the closed file")


def test_a_file_that_is_written_over_from_its_start_is_half_written(daemon, saves):
    track(saves)
    with open(os.open(saves / "slot", os.O_WRONLY), "wb", buffering=0) as slot:
        slot.write(b"FI")
        assert "being written" in tractfs("list", saves).stderr
    assert slots(daemon("auto=off") / "game")[0] == b"first"


@pytest.mark.parametrize("vacate", [os.unlink, lambda path: os.rename(path, f"{path}.bak")])
def test_a_name_that_is_made_again_has_the_bytes_that_it_had_just_before(new_mount, vacate):
    save = write_tree(new_mount() / "world", {"area": "0", "level": "0"})
    tractfs("save", save)
    write_tree(save, {"area": "1", "level": "1", "new": "1"})
    for name in ("area", "new"):
        vacate(save / name)
    with open(save / "area", "wb", buffering=0) as area, open(save / "new", "wb"):
        area.write(b"half")
        tractfs("save", save, "kept")
    assert set(read_tree(save / ".checkpoints/kept").values()) == {b"1"}
    assert {"area", "new"} < set(read_tree(save / ".checkpoints/kept"))


def test_a_temporary_name_that_is_used_again_does_not_come_back(new_mount):
    save = write_tree(new_mount() / "world", {"stats.tmp": "0"})
    tractfs("save", save)
    (save / "stats.tmp").write_text("1")
    (save / "stats.tmp").rename(save / "stats")
    with open(save / "stats.tmp", "wb"):
        tractfs("save", save, "kept")
    assert read_tree(save / ".checkpoints/kept") == {"stats": b"1"}


@pytest.fixture(params=["disk", "tmpfs", "overlay", "overlay on tmpfs"])
def ground(request, work):
    """A directory on each kind of filesystem."""
    point = work / "ground"
    point.mkdir()
    if request.param == "disk":
        yield point
        return
    require_root()
    below = work / "below"
    below.mkdir()
    memory = {"tmpfs": point, "overlay on tmpfs": below}.get(request.param)
    with contextlib.ExitStack() as mounts:
        if memory:
            run("mount", "-t", "tmpfs", "none", memory)
            mounts.callback(run, "umount", "-l", memory)
        if memory != point:
            layers = [below / name for name in ("lower", "upper", "scratch")]
            for layer in layers:
                layer.mkdir()
            options = "lowerdir={},upperdir={},workdir={}".format(*layers)
            run("mount", "-t", "overlay", "none", point, "-o", options)
            mounts.callback(run, "umount", "-l", point)
        yield point


@pytest.mark.parametrize("keeps_descriptor", [True, False])
def test_a_mapped_save_gets_its_checkpoints_while_it_is_open(ground, daemon, keeps_descriptor):
    root = write_tree(ground / "saves", {"cart.srm": bytes(8192)})
    save = watch(daemon, root)
    with open(root / "cart.srm", "r+b") as file:
        memory = mmap.mmap(file.fileno(), 0)
    if not keeps_descriptor:
        # Python keeps a copy of the descriptor, which a C program would not.
        for name in os.listdir("/proc/self/fd"):
            if os.path.realpath(f"/proc/self/fd/{name}") == str(root / "cart.srm"):
                with open(os.devnull) as nothing:
                    os.dup2(nothing.fileno(), int(name))
    with memory:
        for turn in range(1, 4):
            memory[100] = memory[100] + 1
            wait_until(lambda: any(state["cart.srm"][100] == turn for state in states(save)), "it")
        memory[100] = 9
    wait_until(lambda: states(save)[-1]["cart.srm"][100] == 9, "the last write")
    assert len(states(save)) == 5


def test_a_mapped_write_that_nothing_watched_is_found(ground, daemon):
    root = write_tree(ground / "saves", {"cart.srm": bytes(8192)})
    track(root)
    with open(root / "cart.srm", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[100] = memory[100] + 1
    tractfs("save", root, "kept")
    assert (daemon("auto=off") / "game/.checkpoints/kept/cart.srm").read_bytes()[100] == 1


def test_the_stamps_file_does_not_grow_while_a_tracked_directory_is_missing(saves, work):
    options = write_tree(work / "home/options", {"keys": "wasd"})
    track(saves, options)
    shutil.rmtree(options)
    for turn in range(5):
        (saves / "slot").write_text(str(turn))
        tractfs("list", saves)
    [stamps] = data_directory().rglob("*stamps")
    assert stamps.stat().st_size == 8 * len(read_tree(saves))
