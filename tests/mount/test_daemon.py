"""Reaching a daemon whose mount is out of sight, a daemon with no mount, and upgrades."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import struct
from pathlib import Path

import pytest

from players import default_mount, stand_in
from support import (MIB, PROGRAM, Store, checkpoints, mount_table, records, require,
                     require_root, run, tractfs, tractfs_json, wait_until)
from tracked import default_store, saves  # noqa: F401
from trees import read_tree, write_tree


@contextlib.contextmanager
def detached(mount):
    """Takes the mount out of sight, and gives a path by which this process still has it."""
    directory = os.open(mount, os.O_RDONLY)
    try:
        run("fusermount3", "-uz", mount)
        yield Path(f"/proc/self/fd/{directory}")
    finally:
        os.close(directory)
    mount.wait()


def test_commands_reach_a_daemon_whose_mount_is_detached(new_store, new_mount, work, remote):
    store = new_store(work / ("long" * 50) / "store")
    mount = new_mount(store)
    world = store.path / "world"
    write_tree(mount / "world", {"area": "one"})
    with detached(mount) as held:
        tractfs("save", world, "first")
        names = [f"new-{number:03}" for number in range(500)]
        write_tree(held / "world", dict.fromkeys(["area", *names], "two"))
        changes = tractfs_json("status", world)["changes"]
        assert [change["path"] for change in changes] == ["area", *names]
        tractfs("load", world, "first")
        assert read_tree(held / "world") == {"area": b"one"}
        assert "no checkpoint 'missing'" in tractfs("load", world, "missing", status=1).stderr
        tractfs("push", store, remote)
        store.check()
        assert "still has its mount" in tractfs("unmount", store, status=1).stderr
        assert all(path.is_file() for path in store.path.iterdir())
    tractfs("pull", other := new_mount(), remote)
    assert read_tree(other.path) == {"world/area": b"one"}


def socket_name(store):
    """From fs/control/store_socket.c."""
    lock = (store.path / "lock").stat()
    return f"\0tractfs/{lock.st_dev}/{lock.st_ino}"


@contextlib.contextmanager
def as_another_user():
    require_root()
    os.seteuid(41000)
    try:
        yield
    finally:
        os.seteuid(0)


def is_welcome(store, *files):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(socket_name(store))
        try:
            socket.send_fds(connection, [b"\0"], [file.fileno() for file in files])
            return connection.recv(8) == struct.pack("ii", 0, 1)
        except ConnectionError:
            return False


def test_the_socket_serves_only_those_who_can_write_the_store(mount, store, work):
    lock = store.path / "lock"
    with open(lock, "r+b") as writable, open(lock, "rb") as readable, \
            open(work / "other", "w+b") as other:
        assert is_welcome(store, writable)
        assert not is_welcome(store)
        assert not is_welcome(store, readable)
        assert not is_welcome(store, other)


@pytest.mark.options("allow_other")
def test_the_socket_serves_no_other_user_even_in_an_open_store(mount, store):
    store.path.chmod(0o755)
    with open(store.path / "lock", "r+b") as writable, as_another_user():
        assert not is_welcome(store, writable)


def test_another_users_socket_of_that_name_is_told_nothing_and_stops_no_mount(mount, store, save):
    mount.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
        stranger.bind(socket_name(store))
        with as_another_user():
            stranger.listen()
        mount.start()
        assert "cannot make the socket" in mount.log()
        tractfs("save", store.path / "world", "first")
        assert checkpoints(save) == ["first"]
        stranger.settimeout(30)
        connection, _ = stranger.accept()
        with connection:
            assert connection.recv(100) == b""


@pytest.fixture(params=["absent", "refused"])
def without_fuse(request, work, monkeypatch):
    """Gives a function that runs a command where FUSE cannot be used."""
    require_root()
    require("unshare", "setpriv")
    script = "mount -t tmpfs none /dev && mknod -m 666 /dev/null c 1 3 && exec"
    if request.param == "refused":
        # With this capability gone, neither the daemon nor fusermount3 may mount.
        script = "exec setpriv --bounding-set -sys_admin --inh-caps -sys_admin"

    def start(*words, **options):
        return run("unshare", "--mount", "sh", "-c", script + ' "$@"', "sh", *words, **options)
    stand_in(monkeypatch, work / "bin", "systemctl", ":")
    yield start
    tractfs("unmount", default_store(), status=None)


def daemon_pid():
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(socket_name(Store(default_store())))
        return struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED,
                                                          12))[0]


def is_running():
    return tractfs_json("status")["running"]


def test_with_no_fuse_the_daemon_watches_pushes_and_stops(without_fuse, saves, work):  # noqa: F811
    assert json.loads(without_fuse(PROGRAM, "track", saves, "--as", "game",
                                   "--json").stdout)["watched"]
    status = tractfs_json("status")
    assert (status["running"], status["mounted"]) == (True, False)
    assert [problem["kind"] for problem in status["problems"]] == ["no-autostart"]
    assert "no mount" in tractfs("status").stdout
    assert not tractfs_json("stats", default_store())["mounted"]

    remote = work / "remote"
    tractfs("sync", remote)
    tractfs("config", default_store(), "push-interval", "1")
    # Only the remote is asked, since a command on the game would itself look for changes.
    write_tree(saves, {"new": "seen by the daemon"})
    wait_until(lambda: tractfs_json("list", remote)["saves"][0]["areas"] == 3, "a push")
    tractfs("back", saves)
    assert not (saves / "new").exists()

    assert "no mount" in tractfs("mount", default_store(), default_mount(), status=1).stderr
    tractfs("unmount", default_mount())
    assert not is_running()
    assert "fuse" in without_fuse(PROGRAM, "mount", default_store(), default_mount(),
                                  status=1).stderr
    assert not is_running()
    tractfs("check", default_store())


def test_with_no_fuse_run_and_autostart_start_a_daemon(without_fuse, saves):  # noqa: F811
    without_fuse(PROGRAM, "track", saves)
    os.kill(daemon_pid(), signal.SIGKILL)
    wait_until(lambda: not is_running(), "the daemon to die")
    without_fuse(PROGRAM, "run", saves, "--", "true")
    started_by_run = daemon_pid()

    unit = Path(tractfs_json("autostart", "on")["unit"]).read_text()
    for command in re.findall(r"^ExecStart\w*=-?(.*)", unit, re.M):
        without_fuse("sh", "-c", command)
    assert daemon_pid() != started_by_run
    assert not tractfs_json("status")["problems"]
    [stop] = re.findall(r"^ExecStop=-?(.*)", unit, re.M)
    without_fuse("sh", "-c", stop)
    assert not is_running()


def remedies():
    return {each["kind"]: each["remedy"] for each in tractfs_json("status")["problems"]}


def test_with_no_fuse_the_daemon_shrinks_the_store(without_fuse, saves):  # noqa: F811
    def stats():
        return tractfs_json("stats", default_store())

    without_fuse(PROGRAM, "track", saves)
    tractfs("config", default_store(), "shrink", "off")
    files = read_tree(write_tree(saves, {"units": records(MIB // 4)}))
    tractfs("save", saves, "kept")
    written = stats()["pack_bytes"]
    tractfs("config", default_store(), "shrink", "on")
    wait_until(lambda: stats()["pack_bytes"] < written * 0.7, "the shrinking", seconds=120)
    assert is_running() and not stats()["mounted"]

    write_tree(saves, {"units": "ruined"})
    tractfs("load", saves, "kept")
    assert read_tree(saves) == files
    tractfs("check", default_store())


def test_status_says_that_an_adopted_game_needs_the_mount_and_its_remedy_works(
        without_fuse, saves, monkeypatch):  # noqa: F811
    monkeypatch.setenv("PATH", str(Path(PROGRAM).parent), prepend=":")
    files = read_tree(saves)
    tractfs("adopt", saves)
    assert "not-mounted" not in remedies()
    tractfs("unmount", default_mount())
    without_fuse(PROGRAM, "mount", "-o", "fuse_optional", default_store(), default_mount())
    assert is_running() and not saves.exists()
    assert "not-running" not in remedies()
    assert "the links of adopted games dangle" in tractfs("status").stdout

    run("sh", "-ec", remedies()["not-mounted"])
    assert "not-mounted" not in remedies() and read_tree(saves) == files
    tractfs("unmount", default_mount())


def test_status_says_how_to_restart_a_replaced_program(saves, work, new_mount,  # noqa: F811
                                                       monkeypatch):
    monkeypatch.setenv("PATH", str(Path(PROGRAM).parent), prepend=":")
    installed = shutil.copy(PROGRAM, work / "installed")
    run(installed, "track", saves)
    assert "program-replaced" not in remedies()
    os.replace(shutil.copy(PROGRAM, work / "upgrade"), installed)
    run("sh", "-ec", remedies()["program-replaced"])
    assert "program-replaced" not in remedies() and default_mount() in mount_table()
    tractfs("unmount", default_mount())


# Makes the program speak as another release would.
OTHER_PROTOCOL = """
#include <sys/syscall.h>
#include <unistd.h>
int ioctl(int file, unsigned long command, unsigned short *packet)
{
    if ((command & 0xFFFF) == ('t' << 8 | 0xF0))
        packet[0]++;
    return syscall(SYS_ioctl, file, command, packet);
}
"""


def test_a_command_of_another_version_refuses_but_can_start_a_game_and_unmount(mount, save, work):
    require("cc")
    run("cc", "-shared", "-fPIC", "-o", work / "other.so", "-x", "c", "-", input=OTHER_PROTOCOL)
    other = {**os.environ, "LD_PRELOAD": str(work / "other.so")}
    other["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    said = tractfs("save", save, "first", env=other, status=1).stderr
    assert "another version" in said and "tractfs unmount" in said
    assert checkpoints(save) == []
    assert "another version" in tractfs("run", save, "--", "sh", "-c", "exit 9", env=other,
                                        status=9).stderr
    tractfs("unmount", mount, env=other)
    mount.wait()
