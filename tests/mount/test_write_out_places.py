"""Writing plain files where something is in the way, where case is folded, and with holes."""

import os
import shutil
import socket

import pytest

from machines import Machine
from support import MIB, mount_table, require, run, tractfs, tractfs_json
from tracked import data_directory, hidden_names, run_with_fault, saves, track  # noqa: F401
from trees import read_tree, snapshot, write_tree

# flake8: noqa: F811


def assert_refused(root, culprit, what):
    before = snapshot(root)
    assert f"{culprit} is {what}" in tractfs("load", root, "start", status=1).stderr
    assert snapshot(root) == before
    assert "left to undo" in tractfs("undo", root, status=1).stderr


@pytest.fixture
def played(saves):
    track(saves)
    tractfs("save", saves, "start")
    (saves / "maps/0.map").write_text("hills")
    (saves / "slot").unlink()
    return saves


def test_a_fifo_or_a_socket_in_the_way_is_refused_by_name(played, monkeypatch):
    slot = played / "slot"
    os.mkfifo(slot)
    assert_refused(played, slot, "a FIFO")
    slot.unlink()
    monkeypatch.chdir(played)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("slot")
    assert_refused(played, slot, "a socket")
    slot.unlink()
    slot.mkdir()
    os.mkfifo(slot / "pipe")
    assert_refused(played, slot, "a directory that holds what is not tracked")
    slot.rename(played / "elsewhere")
    tractfs("load", played, "start")
    assert slot.read_text() == "first" and (played / "elsewhere/pipe").is_fifo()


def test_a_mount_point_in_the_way_is_refused_by_name(played):
    (played / "slot").mkdir()
    run("mount", "-t", "tmpfs", "none", played / "slot")
    try:
        assert_refused(played, played / "slot", "a mount point")
    finally:
        run("umount", played / "slot")


@pytest.mark.parametrize("mode", [0o755, 0o700])
def test_another_users_directory_is_refused_by_name(work, mode):
    player = Machine(work, "player", 41000)
    write_map = ["sh", "-c", 'mkdir -p "$0"; echo more >>"$0/0.map"', player.saves / "maps"]
    player.run(*write_map)
    player.write("first")
    player.tractfs("track", player.saves)
    player.run(*write_map)
    player.write("second")
    player.tractfs("save", player.saves)
    os.chown(player.saves / "maps", 0, 0)
    (player.saves / "maps").chmod(mode)
    before = snapshot(player.saves)
    assert str(player.saves / "maps") in player.tractfs("back", player.saves, status=1)
    assert snapshot(player.saves) == before


def test_a_followed_link_stays_a_link_however_far_back_goes(saves, work):
    track(saves)
    outside = write_tree(work / "drive/world", {"level": "1"})
    (saves / "world").symlink_to(outside)
    (saves / "slot").write_text("second")
    tractfs("list", saves)
    (outside / "level").write_text("2")
    for command, slot, level in (("back", "second", "1"), ("back", "first", "1"),
                                 ("undo", "second", "1"), ("undo", "second", "2")):
        tractfs(command, saves)
        assert (saves / "world").is_symlink()
        assert ((saves / "slot").read_text(), read_tree(outside)) == (slot, {"level": level.encode()})


def test_a_database_is_loaded_with_its_journal_and_without_a_later_one(saves):
    night = {"map.db": b"half written", "map.db-journal": b"what it was"}
    later = {"map.db": b"later", "map.db-wal": b"later still", "map.db-shm": b"index"}
    write_tree(saves, night)
    track(saves)
    tractfs("save", saves, "night")
    (saves / "map.db-journal").unlink()
    write_tree(saves, {**later, "slot": "second"})
    others = {"slot": b"second", "maps/0.map": b"plains"}
    tractfs("load", saves / "map.db", "night")
    assert read_tree(saves) == {**night, **others}
    tractfs("undo", saves)
    assert read_tree(saves) == {**later, **others}


def test_a_journal_that_is_not_tracked_is_not_left_beside_an_older_database(work):
    root = write_tree(work / "game", {"map.db": "1"})
    track(root / "map.db")
    write_tree(root, {"map.db": "2", "map.db-wal": "for 2"})
    assert "kept as map.db-wal.kept-1" in tractfs("back", root / "map.db").stderr
    assert read_tree(root) == {"map.db": b"1", "map.db-wal.kept-1": b"for 2"}


def test_an_untracked_journal_is_not_left_beside_a_deleted_database_that_comes_back(work):
    root = write_tree(work / "game", {"map.db": "1"})
    track(root / "map.db")
    write_tree(root, {"map.db-wal": "for 2"})
    (root / "map.db").unlink()
    tractfs("back", root / "map.db")
    assert read_tree(root) == {"map.db": b"1", "map.db-wal.kept-1": b"for 2"}


@pytest.fixture
def folding(work):
    """A directory on exFAT, which folds letter case and cannot exchange names."""
    require("mkfs.exfat", "mount.exfat-fuse")
    image, path = work / "exfat.img", work / "exfat"
    path.mkdir()
    run("truncate", "-s", 32 * MIB, image)
    run("mkfs.exfat", image)
    device = run("losetup", "--find", "--show", image).stdout.strip()
    try:
        run("mount.exfat-fuse", device, path)
        yield path
    finally:
        run("umount", path, status=None)
        run("losetup", "--detach", device)


def respell(path, name):
    path.rename(path.with_name("moving")).rename(path.with_name(name))


def test_two_spellings_are_one_file_where_case_is_folded(folding):
    first = {"Slots/one": b"knight", "Slots/Über": b"mage", "Progress": b"1"}
    second = {"slots/one": b"knight", "slots/über": b"mage", "progress": b"2"}
    root = write_tree(folding / "Quest", first)
    track(root)
    respell(root / "Slots/Über", "über")
    respell(root / "Slots", "slots")
    respell(root / "Progress", "progress")
    (root / "progress").write_text("2")
    assert track(root)["files"] == 3
    for command, files in (("back", first), ("undo", second)):
        tractfs(command, root)
        assert read_tree(root) == files
        assert track(root)["files"] == 3


def test_a_single_file_stays_tracked_under_another_spelling(folding):
    root = write_tree(folding / "Quest", {"Hero.sav": "1"})
    track(root / "Hero.sav")
    respell(root / "Hero.sav", "hero.sav")
    (root / "hero.sav").write_text("22")
    tractfs("back", root / "Hero.sav")
    assert read_tree(root) == {"Hero.sav": b"1"}


def test_a_pull_respells_a_name_and_refuses_two_that_fold_together(folding, work, monkeypatch):
    def on(machine, *words, **options):
        monkeypatch.setenv("XDG_DATA_HOME", str(work / machine))
        try:
            return tractfs(*words, **options)
        finally:
            if data_directory() / "mnt" in mount_table():
                tractfs("unmount", data_directory() / "mnt")

    desktop = write_tree(work / "saves", {"Slots/one": "knight", "Slots/two": "mage"})
    deck = folding / "saves"
    on("desktop", "track", desktop, "--as", "game")
    on("desktop", "sync", work / "remote")
    on("deck", "sync", work / "remote")
    on("deck", "track", deck, "--as", "game")
    respell(desktop / "Slots", "slots")
    on("desktop", "sync")
    on("deck", "sync")
    pulled = read_tree(desktop)
    assert read_tree(deck) == pulled
    for twins in ({"slots/ONE": "thief"}, {"New": "1", "new": "2"}):
        write_tree(desktop, twins)
        on("desktop", "sync")
        done = on("deck", "sync", status=None)
        said = done.stdout + done.stderr
        assert done.returncode and "letter case" in said
        assert all(os.path.basename(name) in said for name in twins)
        assert read_tree(deck) == pulled and not hidden_names(deck)
        for name in twins:
            (desktop / name).unlink()
    on("desktop", "sync")
    on("deck", "sync")
    assert not tractfs_json("status")["sync"]["conflicts"]


def test_holes_cost_nothing(saves):
    size = 2 << 40

    def write(text):
        with open(saves / "disk", "r+b" if (saves / "disk").exists() else "wb") as file:
            file.truncate(size)
            os.pwrite(file.fileno(), text, size // 2)

    def read():
        with open(saves / "disk", "rb") as file:
            return os.fstat(file.fileno()).st_size, os.pread(file.fileno(), 3, size // 2)

    write(b"one")
    track(saves)
    write(b"two")
    tractfs("save", saves)
    tractfs("back", saves)
    assert read() == (size, b"one")
    for command in ("untrack", "adopt", "eject"):
        tractfs(command, saves)
    shutil.rmtree(saves.with_name("saves.before-tractfs"))
    track(saves)
    assert read() == (size, b"one") and (saves / "disk").stat().st_blocks < 10_000


def test_ctrl_c_stops_the_reading_of_one_large_file(saves):
    track(saves)
    (saves / "large").write_bytes(b"x" * 200 * MIB)
    assert "interrupted" in run_with_fault("pread64", "signal=INT", 100, "save", saves).stderr
