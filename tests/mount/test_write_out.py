"""Writing a tracked save's plain files: when that is refused, cut short, or a reconnect."""

import itertools
import mmap
import os
import shutil
import subprocess
import sys

import pytest

from disks import Disk
from machines import Machine
from support import MIB, mount_table, noise, run, tractfs, tractfs_json
from tracked import (STAGED, checkpoint_names, daemon, default_store, exact,  # noqa: F401
                     run_with_fault, saves, track)
from trees import read_tree, write_tree

# flake8: noqa: F811

OLD = {"slot": noise(1_500_000, 1), "maps/0.map": b"plains", "gone/deep/file": b"back"}
NEW = {"slot": noise(1_200_000, 2), "maps/0.map": b"hills", "leftover": b"x"}


def replace_files(root, files):
    for path in root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    write_tree(root, files)


@pytest.fixture
def ruined(saves):
    """Three states, of which the last is on the disk and in no checkpoint yet."""
    track(saves)
    replace_files(saves, OLD)
    tractfs("list", saves)
    replace_files(saves, NEW)
    return saves


@pytest.fixture
def drive(work):
    disk = Disk(work / "drive", 16 * MIB)
    yield disk
    if disk.path in mount_table():
        run("umount", disk.path)


def assert_no_file_is_torn(root):
    for name, data in read_tree(root).items():
        assert STAGED in name or data in (OLD.get(name), NEW.get(name)), name


@pytest.mark.parametrize("call", ["rename", pytest.param("fdatasync", marks=pytest.mark.long),
                                  pytest.param("fsync", marks=pytest.mark.long),
                                  pytest.param("pwrite64", marks=pytest.mark.long)])
def test_a_back_that_is_killed_anywhere_is_finished_by_running_it_again(ruined, work, call):
    shutil.copytree(work / "home", work / "start")
    for when in itertools.count(1):
        shutil.rmtree(work / "home")
        shutil.copytree(work / "start", work / "home")
        if run_with_fault(call, "signal=KILL", when, "back", ruined).returncode == 0:
            break
        assert_no_file_is_torn(ruined)
        # Only its last commit is left when the record of it has gone.
        if "cut short" in tractfs("list", ruined).stderr or read_tree(ruined) != OLD:
            tractfs("back", ruined)
        assert read_tree(ruined) == OLD, when
        tractfs("undo", ruined)
        assert read_tree(ruined) == NEW, when
    assert when > 2


def test_a_back_that_was_cut_short_can_be_undone_instead(ruined):
    run_with_fault("rename", "error=EIO", 2, "back", ruined)
    assert read_tree(ruined) not in (OLD, NEW)
    assert "cut short" in tractfs("save", ruined, status=1).stderr
    tractfs("undo", ruined)
    assert read_tree(ruined) == NEW


def test_a_game_that_plays_on_from_a_back_that_was_cut_short_keeps_its_files(ruined):
    run_with_fault("rename", "signal=KILL", 2, "back", ruined)
    (ruined / "slot").write_text("played on")
    assert "stay as they are" in tractfs("list", ruined).stderr
    assert tractfs("list", ruined).stderr == ""
    assert (ruined / "slot").read_text() == "played on"
    assert not any(STAGED in name for name in read_tree(ruined))
    tractfs("back", ruined)
    assert read_tree(ruined) == OLD
    tractfs("undo", ruined)
    assert (ruined / "slot").read_text() == "played on"


def test_a_full_disk_changes_no_file(drive):
    root = write_tree(drive.path / "saves", OLD)
    track(root)
    replace_files(root, NEW)
    before = exact(root)
    drive.fill(leave=MIB)
    for _ in range(2):
        assert "No space left" in tractfs("back", root, status=1).stderr
        assert exact(root) == before
    drive.empty()
    assert tractfs_json("back", root)["changed"] == 4
    assert read_tree(root) == OLD


@pytest.mark.parametrize("was_scanned", [False, True])
def test_a_full_disk_under_the_store_too_loses_nothing(work, monkeypatch, was_scanned):
    disk = Disk(work / "drive", 96 * MIB)
    try:
        monkeypatch.setenv("XDG_DATA_HOME", str(disk.path / "data"))
        root = write_tree(disk.path / "saves", OLD)
        track(root)
        replace_files(root, NEW)
        if was_scanned:
            tractfs("list", root)
        disk.fill()
        assert tractfs_json("list", root)["checkpoints"]
        disk.fill()
        if tractfs("back", root, status=None).returncode:
            assert read_tree(root) == NEW
            disk.empty()
            tractfs("back", root)
        else:
            disk.empty()
        assert read_tree(root) == OLD
        tractfs("undo", root)
        assert read_tree(root) == NEW
    finally:
        run("umount", disk.path)


def test_a_back_that_has_returned_survives_a_power_cut(drive):
    root = write_tree(drive.path / "saves", OLD)
    track(root)
    replace_files(root, NEW)
    run("sync", "-f", root)
    tractfs("back", root)
    drive.cut_power()
    drive.restore_power()
    assert read_tree(root) == OLD


def test_an_unplugged_drive_is_no_deletion_and_is_not_written_to(drive, saves):
    write_tree(drive.path / "world", {"level": "1"})
    (saves / "world").symlink_to(drive.path / "world")
    track(saves)
    (drive.path / "all").mkdir()
    whole = write_tree(drive.path / "all", {"slot": "1"})
    track(whole, name="whole")
    (saves / "slot").write_text("second")
    run("umount", drive.path)
    for path in (saves, whole):
        assert "which is not there" in tractfs("list", path).stderr
        assert "plug it in" in tractfs("load", path, checkpoint_names(path)[0], status=1).stderr
    assert "level" not in tractfs("diff", saves / ".checkpoints" / checkpoint_names(saves)[0],
                                  saves).stdout
    assert len(checkpoint_names(whole)) == 1 and not os.listdir(drive.path)
    drive.attach()
    assert tractfs("list", whole).stderr == "" and len(checkpoint_names(whole)) == 1


def test_a_file_that_is_open_for_writing_stops_a_load_of_it(ruined):
    with open(ruined / "slot", "ab"):
        said = tractfs("back", ruined, status=1).stderr
        assert f"{ruined / 'slot'} is open for writing by process {os.getpid()}" in said
        assert read_tree(ruined) == NEW
        tractfs("back", ruined / "maps")
    with open(ruined / "slot", "rb"):
        tractfs("back", ruined / "slot")
    assert read_tree(ruined) == {**NEW, "slot": OLD["slot"], "maps/0.map": b"plains"}


MAPPER = """
import ctypes, os, sys
file = os.open(sys.argv[1], os.O_RDWR)
libc = ctypes.CDLL(None)
libc.mmap(None, ctypes.c_size_t(4096), 3, 1, file, ctypes.c_long(0))
os.close(file)
print(flush=True)
input()
"""


def test_so_does_a_mapping_whose_descriptor_is_closed(ruined):
    with subprocess.Popen([sys.executable, "-c", MAPPER, ruined / "slot"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        game.stdout.readline()
        try:
            assert "open for writing" in tractfs("back", ruined, status=1).stderr
        finally:
            game.communicate(b"\n")


def test_a_second_write_through_a_mapping_is_seen(drive):
    root = write_tree(drive.path / "saves", {"slot": "first"})
    track(root)
    with open(root / "slot", "r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
        for count, text in enumerate((b"again", b"third"), 2):
            pages[:] = text
            assert len(checkpoint_names(root)) == count


def test_a_reconnect_puts_the_files_in_a_directory_that_does_not_exist(saves):
    track(saves, name=None)
    before = exact(saves)
    for untracks in (False, True):
        if untracks:
            tractfs("untrack", saves)
        shutil.rmtree(saves.parent)
        result = track(saves, name=None)
        assert (result["outcome"], result["written"], result["kept"]) == ("reconnected", 2, None)
        assert exact(saves) == before
    assert len(tractfs_json("list", default_store())["saves"]) == 1


def test_a_reconnect_keeps_the_files_that_were_there(saves):
    name = track(saves, name=None)["save"]
    stored = read_tree(saves)
    tractfs("untrack", saves)
    assert track(saves, name=None)["kept"] is None
    tractfs("untrack", saves)
    replace_files(saves, NEW)
    with open(saves / "slot", "ab"):
        assert "quit the game" in track_failure(saves)
    said = tractfs("track", saves).stdout
    assert read_tree(saves) == stored and f"tractfs load {saves} found-here" in said
    tractfs("load", saves, "found-here")
    assert read_tree(saves) == NEW
    assert [save["name"] for save in tractfs_json("list", default_store())["saves"]] == [name]
    assert not tractfs_json("list", default_store(), "--removed")["saves"]
    track(saves, name=None)


def track_failure(path):
    return tractfs("track", path, status=1).stderr


def test_each_path_of_a_game_reconnects_to_its_own_files(work):
    first = write_tree(work / "home/one/saves", {"slot": "1"})
    second = write_tree(work / "home/two/saves", {"slot": "2"})
    single = write_tree(work / "home/.config/quest", {"game.ini": "3"}) / "game.ini"
    track(first, second, single)
    tractfs("untrack", first)
    for root in (first, second, single.parent):
        shutil.rmtree(root)
    track(second)
    assert read_tree(second) == {"slot": b"2"} and not first.exists()
    (second / "slot").write_text("played")
    track(single, first)
    assert read_tree(first) == {"slot": b"1"} and single.read_text() == "3"
    assert read_tree(second) == {"slot": b"played"}


def test_a_link_from_a_strangers_save_is_never_followed(daemon, work):
    private = write_tree(work / "private", {"key": "secret"})
    mount = daemon("auto=off")
    save = write_tree(mount / "game", {"door/key": "theirs", "tool": "x"})
    (save / "tool").chmod(0o4755)
    tractfs("save", save, "directory")
    shutil.rmtree(save / "door")
    (save / "door").symlink_to(private)
    root = work / "saves"
    tractfs("track", root, "--as", "game")
    tractfs("track", root)
    assert (root / "door").is_symlink() and (save / "door").is_symlink()
    tractfs("load", root, "directory")
    assert read_tree(root)["door/key"] == b"theirs" and read_tree(private) == {"key": b"secret"}
    assert (root / "tool").stat().st_mode & 0o7777 == 0o755


def test_back_sets_a_file_that_cannot_be_read_aside(work):
    player = Machine(work, "player", 41000)
    player.write("first")
    player.tractfs("track", player.saves)
    for turn in (1, 2):
        player.write("second")
        player.tractfs("save", player.saves)
        player.write("locked")
        (player.saves / "slot").chmod(0)
        assert f"kept as slot.unreadable-{turn}" in player.tractfs("back", player.saves)
        assert player.slot() == ["first"]
    assert read_tree(player.saves) == {"slot": b"first\n", "slot.unreadable-1": b"locked\n",
                                       "slot.unreadable-2": b"locked\n"}
