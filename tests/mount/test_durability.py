"""What a sync promises, and the instant that a crash leaves."""

import contextlib
import mmap
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from disks import Disk
from support import (MIB, PROGRAM, await_release, checkpoints, fsync, noise, run, tractfs, version,
                     wait_until)
from syscalls import fails_with
from trees import read_tree, write_tree


@contextlib.contextmanager
def left_open(path, mode):
    """An unbuffered file that may still be open when its daemon dies."""
    file = open(path, mode, 0)
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):
            file.close()


def commit_by_syncing_another_file(save):
    fsync(write_tree(save.parent, {"loose": noise(10)}) / "loose")


@pytest.fixture
def disk(work):
    return Disk(work / "disk", 256 * MIB)


@pytest.fixture
def mount_on_disk(disk, new_store, new_mount):
    return new_mount(new_store(disk.path / "store"))


def lose_power(disk, mount):
    disk.cut_power()
    mount.kill()
    disk.restore_power()
    mount.start()


# The last case lets the promised five seconds pass.
@pytest.mark.parametrize("sync", [
    lambda file, save: os.fsync(file.fileno()), lambda file, save: os.fdatasync(file.fileno()),
    lambda file, save: fsync(save / "area"), lambda file, save: tractfs("save", save),
    lambda file, save: (save / ".checkpoints/name").mkdir(), lambda file, save: time.sleep(5.5),
], ids=["fsync", "fdatasync", "fsync by a reader", "save", "mkdir", "five seconds"])
def test_written_bytes_survive_power_loss_after(disk, mount_on_disk, sync):
    save = write_tree(mount_on_disk / "world", {})
    with left_open(save / "area", "xb") as file:
        file.write(noise(100_000))
        sync(file, save)
        lose_power(disk, mount_on_disk)
    assert read_tree(save) == {"area": noise(100_000)}


def test_o_sync_and_msync_survive_power_loss(disk, mount_on_disk):
    save = write_tree(mount_on_disk / "world", {"area": bytes(8192)})
    with left_open(save / "area", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:6] = b"mapped"
        mapping.flush()
        lose_power(disk, mount_on_disk)
    with left_open(os.open(save / "area", os.O_WRONLY | os.O_APPEND | os.O_DSYNC), "wb") as file:
        file.write(b"synced")
        lose_power(disk, mount_on_disk)
    assert read_tree(save) == {"area": b"mapped".ljust(8192, b"\0") + b"synced"}


def test_each_command_and_a_directory_sync_survive_power_loss(disk, mount_on_disk):
    mount = mount_on_disk
    save = write_tree(mount / "world", {"area": "first"})
    tractfs("save", save, "first")
    os.rename(save / "area", save / "renamed")
    fsync(save)
    lose_power(disk, mount)
    assert (os.listdir(save), checkpoints(save)) == (["renamed"], ["first"])
    tractfs("load", save, "--discard")
    lose_power(disk, mount)
    assert os.listdir(save) == ["area"]
    tractfs("fork", save, mount / "fork")
    lose_power(disk, mount)
    tractfs("rm", save)
    lose_power(disk, mount)
    tractfs("reclaim", mount)
    lose_power(disk, mount)
    write_tree(mount, {"unsynced": "until the unmount"})
    mount.stop()
    disk.cut_power()
    disk.restore_power()
    assert read_tree(mount.start()) == {"fork/area": b"first", "unsynced": b"until the unmount"}


def test_after_a_failed_sync_the_daemon_takes_no_more_changes_and_says_why(disk, mount_on_disk):
    mount = mount_on_disk
    save = write_tree(mount / "world", {"area": "safe"})
    fsync(save)
    disk.cut_power()
    with fails_with("EIO", "EROFS"):
        fsync(write_tree(save, {"lost": "x"}) / "lost")
    with fails_with("EIO", "EROFS"):
        write_tree(save, {"refused": "x"})
    assert "Input/output error" in tractfs("save", save, status=1).stderr
    assert "Input/output error" in mount.log()
    assert "area" in os.listdir(save)
    mount.kill()
    disk.restore_power()
    assert read_tree(mount.start()) == {"world/area": b"safe"}


def test_a_writer_that_never_rests_is_still_committed_within_five_seconds(mount, save):
    with left_open(save / "log", "xb") as file:
        file.write(b"start")
        deadline = time.monotonic() + 5.5
        while time.monotonic() < deadline:
            file.write(b".")
            time.sleep(0.05)  # the game's pace
        mount.kill()
    assert (mount.start() / "world/log").read_bytes().startswith(b"start")


@pytest.mark.parametrize("detached", [False, True], ids=["mounted", "lazily unmounted"])
def test_a_dirty_mapped_page_is_committed_within_five_seconds(mount, save, detached):
    fsync(write_tree(save, {"area": bytes(8192)}) / "area")
    with left_open(save / "area", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        if detached:
            run("fusermount3", "-uz", mount)
        mapping[:6] = b"mapped"
        time.sleep(5.5)  # the promised time
        mount.kill()
    assert (mount.start() / "world/area").read_bytes() == b"mapped".ljust(8192, b"\0")


@pytest.mark.parametrize("command", [["fusermount3", "-u"], ["umount"]], ids=" ".join)
def test_a_mount_right_after_an_outside_unmount_waits_and_finds_all(mount, new_mount, command):
    files = {f"world/{number}": noise(MIB, number) for number in range(30)}
    write_tree(mount, files)
    run(*command, mount)
    assert read_tree(new_mount(mount.store)) == files
    mount.wait()


def test_a_daemon_killed_while_it_waits_for_the_kernel_frees_its_mount_and_store(mount, save):
    daemon = mount.process

    def is_waiting():
        states = set()
        for thread in Path(f"/proc/{daemon.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                states.add((thread / "stat").read_text().rpartition(")")[2].split()[0])
        return "D" in states

    def killed_in_the_middle_of_a_save():
        # Starting a process writes the pages back, so they are dirtied after that.
        with subprocess.Popen(["sh", "-c", 'read -r _; exec "$0" save "$1"', PROGRAM, save],
                              stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as command:
            mapping[:] = noise(MIB)
            command.stdin.close()
            while command.poll() is None and not is_waiting():
                pass
            daemon.send_signal(signal.SIGSTOP)
            time.sleep(0.2)  # a short wait, such as for the disk, is over by then
            if not is_waiting():
                return daemon.send_signal(signal.SIGCONT)
            daemon.kill()
            mount.wait(-signal.SIGKILL)
            return True

    write_tree(save, {"area": bytes(MIB)})
    with left_open(save / "area", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        wait_until(killed_in_the_middle_of_a_save, "the daemon to wait for the kernel")
    mount.store.check()


def test_sigterm_keeps_unsynced_writes_and_dirty_pages(mount, save):
    write_tree(save, {"area": bytes(8192)})
    with left_open(save / "area", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        file.write(b"written")
        mapping[-6:] = b"mapped"
        mount.process.send_signal(signal.SIGTERM)
        mount.wait()
    mount.start()
    assert (save / "area").read_bytes() == b"written".ljust(8186, b"\0") + b"mapped"


def test_a_sync_of_one_file_takes_along_all_that_came_before_it(mount, save):
    write_tree(save, {"old": "x", "patched": "old bytes"})
    with left_open(save / "patched", "r+b") as file:
        file.write(b"new")
        os.rename(save / "old", save / "new")
        write_tree(mount, {"second/area": "y"})
        commit_by_syncing_another_file(save)
        mount.kill()
    mount.start()
    assert read_tree(save) == {"new": b"x", "patched": b"new bytes"}
    assert read_tree(mount / "second") == {"area": b"y"}


@pytest.mark.parametrize("written", [0, 100, 40 * MIB])
def test_a_crash_in_the_middle_of_a_rewrite_brings_back_the_previous_bytes(mount, save, written):
    write_tree(save, {"area": noise(100_000, 1)})
    with left_open(save / "area", "wb") as file:
        file.write(noise(written, 2))
        os.close(os.dup(file.fileno()))
        assert (save / "area").stat().st_size == written
        commit_by_syncing_another_file(save)
        tractfs("reclaim", mount)
        mount.kill()
    mount.start()
    assert read_tree(save) == {"area": noise(100_000, 1)}
    assert version(save / "area") == 1


def test_a_close_writes_back_the_mapped_pages_of_a_new_file(mount, save):
    write_tree(save, {"area": "old!"})
    file = os.open(save / "area.tmp", os.O_RDWR | os.O_CREAT)
    os.ftruncate(file, 4)
    with mmap.mmap(file, 4) as pages:
        pages[:] = b"new!"
        os.close(file)
        os.rename(save / "area.tmp", save / "area")
        fsync(save)
        mount.kill()
    assert (mount.start() / "world/area").read_text() == "new!"


def test_an_ftruncate_just_after_the_open_keeps_the_previous_bytes_too(mount, save):
    write_tree(save, {"area": "previous", "kept open": "previous", "map-wal": "previous"})
    with left_open(save / "area", "r+b") as area, left_open(save / "kept open", "r+b") as kept, \
            left_open(save / "map-wal", "r+b") as wal, left_open(save / "new", "wb") as new:
        os.pwrite(kept.fileno(), b"written before", 0)
        for file in (area, kept, wal, new):
            file.truncate(0)
            file.write(b"half")
        commit_by_syncing_another_file(save)
        mount.kill()
    mount.start()
    assert read_tree(save) == {"area": b"previous", "kept open": b"half", "map-wal": b"half",
                               "new": b"half"}


@pytest.mark.parametrize("ending", ["close", "fsync"])
def test_a_rewrite_ends_at_its_last_release_or_a_sync(mount, save, ending):
    write_tree(save, {"area": "previous"})
    with left_open(save / "area", "wb") as file:
        file.write(b"rewritten")
        if ending == "close":
            file.close()
            await_release(save)
            commit_by_syncing_another_file(save)
        else:
            os.fsync(file.fileno())
        mount.kill()
    assert (mount.start() / "world/area").read_text() == "rewritten"


def test_a_rewrite_ends_thirty_seconds_after_its_open(mount, save):
    write_tree(save, {"log": "previous", "young": "previous"})
    with left_open(save / "log", "wb") as log:
        log.write(b"a log that stays open")
        time.sleep(12)  # the two rewrites begin this far apart
        with left_open(save / "young", "wb"):
            time.sleep(23.5)  # only the first is now past its limit and the commit after it
            mount.kill()
    mount.start()
    assert read_tree(save) == {"log": b"a log that stays open", "young": b"previous"}
