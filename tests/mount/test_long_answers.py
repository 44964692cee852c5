"""status, diff and log when their answers are long: memory, slow readers and cancelling."""

import fcntl
import json
import os
import select
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from support import OTHER_USER, PROGRAM, mount_table, require_root, tractfs, tractfs_json
from support import wait_until

AREAS = 200
COPIES = 20

# From fs/control/protocol.h.
PACKET = struct.Struct("HHIQQ8160s")
CONTROL_PROTOCOL = 2
CONTROL_TALK = 3 << 30 | PACKET.size << 16 | ord("t") << 8 | 0xF0
SAY_LAST, SAY_MORE, SAY_CANCEL, HEAR_PROGRESS, HEAR_PART, HEAR_LAST, HEAR_ITEMS = range(1, 8)


def fill(save, copies):
    paths = [f"{copy:03}/area-{area:03}" for copy in range(copies) for area in range(AREAS)]
    for copy in range(copies):
        (save / f"{copy:03}").mkdir()
    for path in paths:
        os.mknod(save / path, 0o644)
    return paths


@pytest.fixture
def paths(save):
    """The save has these new areas since its checkpoint "empty"."""
    tractfs("save", save, "empty")
    return fill(save, COPIES)


class Conversation:
    """A command that asks for each packet only when the test says so."""

    def __init__(self, directory, **request):
        self.descriptor = os.open(directory, os.O_RDONLY)
        self.kind, self.data = self.say(SAY_LAST, json.dumps(request).encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.descriptor)

    def say(self, kind, data=b""):
        packet = bytearray(PACKET.pack(CONTROL_PROTOCOL, kind, len(data), 0, 0, data))
        fcntl.ioctl(self.descriptor, CONTROL_TALK, packet)
        _, kind, size, _, _, data = PACKET.unpack(packet)
        return kind, data[:size]

    def await_items(self):
        while self.kind != HEAR_ITEMS:
            assert self.kind == HEAR_PROGRESS
            self.kind, self.data = self.say(SAY_MORE)

    def finish(self, kind=SAY_MORE):
        """Returns the streamed text and the reply."""
        heard = {HEAR_PROGRESS: b"", HEAR_ITEMS: b"", HEAR_PART: b""}
        while self.kind != HEAR_LAST:
            heard[self.kind] += self.data
            self.kind, self.data = self.say(kind)
        return heard[HEAR_ITEMS], json.loads(heard[HEAR_PART] + self.data)


def assert_laid_out_whole(text):
    """Streamed JSON looks as if it had been printed in one piece."""
    assert text == json.dumps(json.loads(text), indent=2) + "\n"


def test_a_long_answer_is_whole_and_lined_up_mounted_or_not(mount, store, save, paths):
    paths.append("a name that is much longer than the rest")
    (save / paths[-1]).write_text("x")

    def answers(place):
        return [tractfs(*words, *form).stdout for form in ([], ["--json"])
                for words in (["status", place], ["diff", place / ".checkpoints/empty"])]

    status, diff, status_json, diff_json = mounted = answers(save)
    assert status == f"world has {len(paths)} changes since empty:\n" + diff
    assert {line.index("  v1") for line in diff.splitlines()} == {len("added  " + paths[-1])}
    for text in (status_json, diff_json):
        assert [change["path"] for change in json.loads(text)["changes"]] == paths
        assert_laid_out_whole(text)
    mount.stop()
    assert answers(store.path / "world") == mounted


def test_a_log_streams_the_checkpoints_within_each_version(save):
    with open(save / ".checkpoints/.control", "wb", 0) as control:
        for number in range(120):
            if number in (0, 100):
                (save / "hero").write_text(str(number))
            control.write(b"save c%d\n" % number)
    (save / "hero").write_text("unsaved")
    text = tractfs("log", save / "hero", "--json").stdout
    assert_laid_out_whole(text)
    versions = json.loads(text)["versions"]
    assert [(len(each["checkpoints"]), each["next"]) for each in versions] == [
        (100, False), (20, False), (0, True)]
    rows = tractfs("log", save / "hero").stdout.splitlines()
    assert [row.split()[0] for row in rows] == ["VERSION", "v3", "v2", "v1"]
    assert rows[2].endswith(", ".join(f"c{number}" for number in range(119, 99, -1)))
    with Conversation(save, op="log", path="hero") as without_stream:
        items, reply = without_stream.finish()
    assert (items, reply["result"]) == (b"", json.loads(text))


def read_until_blocked(*words):
    command = subprocess.Popen([PROGRAM, *words], stdout=subprocess.PIPE)
    assert select.select([command.stdout], [], [], 60)[0]
    assert command.poll() is None
    return command


def test_a_pager_that_is_left_open_holds_up_no_unmount_and_no_mount(mount, store, save, paths):
    with read_until_blocked("status", save, "--json") as on_mount:
        mount.stop()
        with read_until_blocked("status", store.path / "world", "--json") as on_store:
            mount.start()
            on_store.send_signal(signal.SIGTERM)
            assert on_store.wait(30) == -signal.SIGTERM
        assert len(json.load(on_mount.stdout)["changes"]) == len(paths)
    assert on_mount.returncode == 0


def status_of(pid, field):
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{field}:")[1].split()[0]


def test_ctrl_z_suspends_a_command_only_once_it_has_let_go_of_the_mount(mount, save):
    (save / "hero").write_text("1")
    # With the daemon stopped, the command is sure to be at work when the signal comes.
    mount.process.send_signal(signal.SIGSTOP)
    command = subprocess.Popen([PROGRAM, "status", save], stdout=subprocess.PIPE,
                               preexec_fn=os.setpgrp)
    try:
        wait_until(lambda: int(status_of(command.pid, "SigBlk"), 16) >> signal.SIGTSTP - 1 & 1,
                   "the command to start its work")
        command.send_signal(signal.SIGTSTP)
        mount.process.send_signal(signal.SIGCONT)
        wait_until(lambda: status_of(command.pid, "State") == "T", "the command to be suspended")
        mount.stop()
    finally:
        if mount.process:
            mount.process.send_signal(signal.SIGCONT)
        command.send_signal(signal.SIGCONT)
    assert b"hero" in command.communicate()[0]


def test_a_suspended_command_blocks_no_game_and_its_answer_is_of_one_instant(mount, save, paths):
    with Conversation(save, op="status", stream=True) as stopped:
        stopped.await_items()
        (save / "later").write_text("x")
        tractfs("load", save, "--discard")
        tractfs("reclaim", mount)
        items, reply = stopped.finish()
    assert [json.loads(line.split(b" ", 1)[1])["path"] for line in items.splitlines()] == paths
    assert (reply["error"], reply["result"]["changes"]) == (0, [])


def test_a_stream_ends_when_it_is_cancelled_or_closed_or_the_daemon_leaves(mount, save, paths):
    with Conversation(save, op="status", stream=True) as cancelled:
        cancelled.await_items()
        items, reply = cancelled.finish(SAY_CANCEL)
    assert reply["error"] < 0 and len(items.splitlines()) < len(paths) / 4
    with Conversation(save, op="status", stream=True) as closed:
        closed.await_items()
    with Conversation(save, op="status", stream=True) as stopped:
        stopped.await_items()
        mount.process.terminate()
        mount.wait()
    wait_until(lambda: mount.path not in mount_table(), "the unmount")


@pytest.mark.options("allow_other")
def test_another_user_gets_a_long_answer_about_their_own_save(save):
    require_root()
    paths = fill(save, 3)
    subprocess.run(["chown", OTHER_USER, save], check=True)
    changes = tractfs_json("status", save, user=OTHER_USER)["changes"]
    assert [change["path"] for change in changes] == paths


def peak_memory(pid):
    return int(status_of(pid, "VmHWM")) << 10


@pytest.mark.long
@pytest.mark.watchdog(600)
@pytest.mark.options("cache=16M")
def test_200_000_changes_take_little_memory_at_either_end(mount, save):
    """Not for a build with a sanitizer, which holds on to freed memory."""
    count = len(fill(save, 1000))
    mount.remount()
    with read_until_blocked("status", save, "--json") as command:
        lines = sum(b'"added"' in command.stdout.readline() for _ in range(11 * count))
        assert peak_memory(command.pid) < 16 << 20
        lines += command.stdout.read().count(b'"added"')
    assert lines == count
    assert peak_memory(mount.process.pid) < 32 << 20


@pytest.mark.options("cache=1M")
def test_a_log_with_a_small_cache_does_not_decode_again_for_each_checkpoint(mount, save):
    (save / "a/b").mkdir(parents=True)
    directories = [save, save / "a", save / "a/b"]
    for directory in directories:
        for area in range(AREAS):
            (directory / str(area)).write_text("0")
    with open(save / ".checkpoints/.control", "wb", 0) as control:
        for number in range(300):
            for directory in directories:
                (directory / str(number % 7)).write_text(f"{number:03}")
            control.write(b"save\n")
    tractfs("reclaim", mount, "--compact")

    def decoded(cache, path):
        mount.remount(f"cache={cache}")
        before = tractfs_json("stats", mount)["decoded_bytes"]
        assert len(tractfs_json("log", save / path)["versions"]) > 40
        return tractfs_json("stats", mount)["decoded_bytes"] - before

    # Each round of the search decodes a record once, and with it the records that it is based on.
    for path in ("a/b/3", "a"):
        assert decoded("1M", path) < 20 * decoded("256M", path)
