"""The daemon's watching of tracked saves. The tests look only at the mount, since a command on a
tracked path would scan it."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from chatter import noisy
from disks import Disk
from support import (MIB, PROGRAM, checkpoints, mount_table, require_root, run, tractfs, version,
                     wait_until)
from tracked import daemon, data_directory, default_store, saves, traced, track  # noqa: F401
from trees import read_tree, states, write_tree
from witness import await_quiet_times

# flake8: noqa: F811

QUIET = 0.4


@pytest.fixture
def mount(daemon):
    return daemon(f"auto={QUIET}s")


@pytest.fixture
def save(mount, saves):
    tractfs("track", saves, "--as", "game")
    return mount / "game"


def wait_for_checkpoint(save, root):
    wait_until(lambda: read_tree(root) in states(save), "a checkpoint of the files")


def test_the_mount_shows_the_save_read_only_and_up_to_date(save, saves):
    assert read_tree(save) == read_tree(saves) and not (save / "new").exists()
    for change in (lambda: (save / "slot").write_text("x"), lambda: (save / "made").mkdir(),
                   lambda: open(save / "slot", "r+"), (save / "slot").unlink, save.rmdir,
                   lambda: (save / "slot").chmod(0o600), lambda: save.rename(save.parent / "other"),
                   lambda: (save / "slot").rename(save.parent / "loose"),
                   (save / ".checkpoints/made").mkdir,
                   (save / ".checkpoints" / checkpoints(save)[0]).rmdir):
        with pytest.raises(OSError) as refusal:
            change()
        assert refusal.value.errno == errno.EROFS
    shutil.rmtree(saves / "maps")
    write_tree(saves, {"slot": "second", "new/deep/er/file": "made"})
    wait_for_checkpoint(save, saves)
    assert read_tree(save) == read_tree(saves) and version(save / "slot") == 2
    (saves / "new/deep/er/file").write_text("changed")
    wait_for_checkpoint(save, saves)
    (saves / "new").rename(saves / "moved")
    wait_for_checkpoint(save, saves)
    (saves / "moved/deep/er/file").write_text("again")
    wait_for_checkpoint(save, saves)
    tractfs("untrack", saves)
    (save / "slot").write_text("an ordinary save again")


def test_each_save_gets_a_checkpoint_whatever_the_noise(save, saves):
    names, turns = ("a", "b", "c"), 4
    with noisy(saves, QUIET / 4, renames=False):
        await_quiet_times(save, 3, tracked=True)
        before = len(checkpoints(save))
        for turn in range(turns):
            for name in names:
                (saves / "temporary").write_text(f"turn {turn}")
                (saves / "temporary").rename(saves / name)
                time.sleep(QUIET / 10)  # the game's pace within a save
            time.sleep(3 * QUIET)  # and between two saves
        kept = [{state.get(name) for name in names} for state in states(save)[before:]]
    assert all({b"turn %d" % turn} in kept for turn in range(turns))
    assert all(len(state) == 1 for state in kept) and len(kept) <= 2 * turns
    # Nothing but the user can say that a restless file is no save.
    tractfs("config", save, "ignore", "heartbeat")
    tractfs("back", saves)
    assert (saves / "a").read_text() == f"turn {turns - 2}"


def test_a_save_that_only_grows_is_not_mistaken_for_a_log(save, saves):
    for turn in range(2, 5):
        (saves / "slot").write_text("a move\n" * turn)
        wait_for_checkpoint(save, saves)
    tractfs("back", saves)
    assert (saves / "slot").read_text() == "a move\n" * 3


def test_a_half_written_file_holds_the_checkpoint_back(save, saves):
    with open(saves / "slot", "w") as slot:
        time.sleep(QUIET / 4)  # the game is slow to begin
        slot.write("half")
        slot.flush()
        await_quiet_times(save, 3, tracked=True)
        slot.write(" and whole")
    wait_for_checkpoint(save, saves)
    assert [state["slot"] for state in states(save)] == [b"first", b"half and whole"]


@contextlib.contextmanager
def faulty_daemon(call, fault, *options):
    """Mounts the default store, with the fault in each such system call."""
    point = data_directory() / "mnt"
    trace = ["-o", os.devnull, "-e", f"trace={call}", "--seccomp-bpf", "-e",
             f"inject={call}:{fault}"]
    command = traced(trace, "mount", default_store(), point, "-f", *options)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: point in mount_table(), "the mount")
            yield process
        finally:
            tractfs("unmount", point)
            process.log = process.stderr.read()


def test_a_file_that_is_deleted_just_after_it_is_saved_can_be_brought_back(daemon, saves):
    save = daemon("auto=60s") / "game"
    tractfs("track", saves, "--as", "game")
    tractfs("save", saves)
    (saves / "slot").write_text("last words")
    wait_until(lambda: (save / "slot").read_text() == "last words", "the copy")
    (saves / "slot").unlink()
    wait_until(lambda: len(checkpoints(save)) == 3, "the checkpoint")
    tractfs("back", saves / "slot")
    assert (saves / "slot").read_text() == "last words"


def test_a_file_that_is_saved_as_a_command_ends_is_kept_when_it_is_deleted(daemon, saves):
    mount = daemon("auto=60s")
    for turn in range(10):
        root = write_tree(saves / str(turn), {"slot": "first", "scores": "none"})
        save = mount / f"game{turn}"
        tractfs("track", root, "--as", save.name)
        (root / "slot").write_text("last words")
        wait_until(lambda: (save / "slot").read_text() == "last words", "the copy")
        (root / "slot").unlink()
        wait_until(lambda: read_tree(save) in states(save), "the checkpoint", 10)


def test_a_command_that_sees_a_deletion_before_the_watcher_keeps_the_last_version(saves):
    track(saves)
    save = data_directory() / "mnt/game"
    with faulty_daemon("ppoll", "delay_exit=500ms", "-o", "auto=60s"):
        (saves / "slot").write_text("second")
        wait_until(lambda: (save / "slot").read_text() == "second", "the watcher to begin")
        (saves / "slot").write_text("last words")
        wait_until(lambda: (save / "slot").read_text() == "last words", "the copy")
        (saves / "slot").unlink()
        tractfs("save", saves)
        tractfs("back", saves / "slot")
    assert (saves / "slot").read_text() == "last words"


def test_ignored_files_and_files_outside_a_glob_cause_no_checkpoint(mount, saves):
    tractfs("track", saves / "s*", "--as", "game")
    tractfs("config", saves / "s*", "ignore", "*.png")
    await_quiet_times(mount / "game", 2, tracked=True)
    write_tree(saves, {"shot.png": "ignored", "other": "not tracked"})
    await_quiet_times(mount / "game", 3, tracked=True)
    assert len(checkpoints(mount / "game")) == 1
    (saves / "slot").write_text("second")
    wait_until(lambda: {"slot": b"second", "shot.png": b"ignored"} in states(mount / "game"), "it")


def test_a_directory_that_is_deleted_and_made_again_is_still_watched(save, saves):
    held = os.open(saves, os.O_RDONLY)
    for turn, removed in enumerate((saves, saves.parent, saves)):
        shutil.rmtree(removed)
        time.sleep(turn * QUIET)  # the directory is away for longer each time
        write_tree(saves, {"slot": f"new game {turn}"})
        wait_for_checkpoint(save, saves)
        (saves / "slot").write_text(f"played {turn}")
        wait_for_checkpoint(save, saves)
    os.close(held)
    saves.parent.rename(saves.parent.with_name("old"))
    write_tree(saves, {"slot": "after a rotation"})
    wait_for_checkpoint(save, saves)


def test_a_new_link_to_an_outside_directory_is_watched(save, saves, work):
    outside = write_tree(work / "outside", {"level": "1"})
    (saves / "world").symlink_to(outside)
    for text in (b"1", b"2"):
        (outside / "level").write_bytes(text)
        wait_until(lambda: any(state.get("world/level") == text for state in states(save)), "it")


def test_an_overflow_of_the_queue_loses_nothing(mount, save, saves):
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    mount.process.send_signal(signal.SIGSTOP)
    try:
        for count in range(limit + 100):
            os.utime(saves / ("slot" if count % 2 else "maps/0.map"))
        write_tree(saves, {"unheard/of": "1"})
    finally:
        mount.process.send_signal(signal.SIGCONT)
    wait_for_checkpoint(save, saves)
    (saves / "unheard/of").write_text("2")
    wait_for_checkpoint(save, saves)


def test_untrack_gives_every_watch_back(mount, save, saves):
    def watches():
        count = 0
        for info in Path(f"/proc/{mount.process.pid}/fdinfo").iterdir():
            with contextlib.suppress(FileNotFoundError):
                count += info.read_text().count("inotify wd:")
        return count
    assert watches()
    tractfs("untrack", saves)
    wait_until(lambda: not watches(), "the end of the watches")


def test_with_no_watches_left_the_files_are_polled(saves):
    track(saves)
    with faulty_daemon("inotify_add_watch", "error=ENOSPC", "-o", f"auto={QUIET}s") as process:
        for text in ("second", "third"):
            (saves / "slot").write_text(text)
            wait_for_checkpoint(data_directory() / "mnt/game", saves)
        assert "max_user_watches" in tractfs("list", saves).stderr
    assert process.log.count("max_user_watches") == 1


def test_a_drive_is_watched_again_when_it_is_plugged_in(mount, work):
    drive = Disk(work / "drive", 16 * MIB)
    try:
        root = write_tree(drive.path / "saves", {"slot": "first"})
        tractfs("track", root, "--as", "game")
        await_quiet_times(mount / "game", 2, tracked=True)
        run("umount", drive.path)
        wait_until(lambda: "which is not there" in mount.log(), "the daemon to notice")
        assert read_tree(mount / "game") == {"slot": b"first"}
        drive.attach()
        for text in ("second", "third"):
            (root / "slot").write_text(text)
            wait_for_checkpoint(mount / "game", root)
        assert len(checkpoints(mount / "game")) == 3
    finally:
        run("umount", "-l", drive.path, status=None)


def test_changes_around_a_restart_get_checkpoints(daemon, saves):
    mount = daemon("auto=60s")
    tractfs("track", saves, "--as", "game")
    (saves / "slot").write_text("just before the end")
    mount.stop()
    (saves / "slot").write_text("while it was away")
    mount.start()
    wait_for_checkpoint(mount / "game", saves)
    assert [state["slot"] for state in states(mount / "game")] == [
        b"first", b"just before the end", b"while it was away"]


def test_loads_in_a_row_take_no_checkpoints_and_each_goes_further(save, saves):
    for turn in range(7):
        (saves / "slot").write_text(f"turn {turn}")
        tractfs("save", saves)
    count = len(checkpoints(save))
    for turn in reversed(range(6)):
        tractfs("back", saves)
        assert (saves / "slot").read_text() == (save / "slot").read_text() == f"turn {turn}"
        time.sleep(QUIET / 4)  # the player's pace
    await_quiet_times(save, 2, tracked=True)
    assert len(checkpoints(save)) == count


def test_an_idle_watcher_never_wakes(saves):
    require_root()
    track(saves)

    def switches():
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            if (task / "comm").read_text() == "tractfs-watch\n":
                return (task / "status").read_text().split("voluntary_ctxt_switches:")[1]

    def sleeps():
        before = switches()
        time.sleep(5 * QUIET)  # only real time shows that no timer is set
        return before and switches() == before
    # The other tests' mounts would wake it, so it has a namespace of its own.
    with subprocess.Popen(["unshare", "-m", PROGRAM, "mount", default_store(),
                           data_directory() / "mnt", "-f", "-o", f"auto={QUIET}s"]) as process:
        try:
            wait_until(sleeps, "the watcher to sleep")
        finally:
            process.terminate()


def test_a_large_save_is_scanned_only_where_the_watcher_heard_of_changes(mount, saves, work):
    write_tree(saves, {f"world/{number % 20}/{number}": "area" for number in range(2100)})
    # A write through a name outside the save raises no event in it, so only a walk can find it.
    os.link(saves / "world/0/0", work / "outside")
    tractfs("track", saves, "--as", "game")
    save = mount / "game"

    def play(change):
        count = len(checkpoints(save))
        change()
        wait_until(lambda: len(checkpoints(save)) > count and not differences(), "the checkpoint")

    def differences():
        kept = read_tree(save / ".checkpoints" / checkpoints(save)[-1])
        return {name for name, _ in kept.items() ^ read_tree(saves).items()} - {"world/0/0"}

    play(lambda: (saves / "slot").write_text("a walk may follow track"))
    (work / "outside").write_text("unheard")
    play(lambda: (saves / "world/1/1").write_text("changed"))
    play(lambda: write_tree(saves, {"new/deep/file": "made", "world/2/2": "too"}))
    play(lambda: (saves / "world/3/3").rename(saves / "world/4/4"))
    play(lambda: shutil.rmtree(saves / "new"))
    assert (save / "world/0/0").read_text() == "area"
    play(lambda: (saves / "maps").rename(saves / "moved"))
    assert (save / "world/0/0").read_text() == "unheard"
