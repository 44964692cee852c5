"""Writing a tracked save's plain files: when that is refused, cut short, or a reconnect."""

import itertools
import mmap
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from disks import Disk
from machines import Machine, synced_pair
from support import MIB, PROGRAM, mount_table, noise, run, tractfs, tractfs_json
from tracked import (STAGED, checkpoint_names, daemon, data_directory,  # noqa: F401
                     default_store, exact, hidden_names, run_with_fault, saves, traced, track)
from trees import read_tree, snapshot, write_tree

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


def restart(work):
    """Each call puts the home back as it was at the first."""
    if not (work / "start").exists():
        shutil.copytree(work / "home", work / "start")
    shutil.rmtree(work / "home")
    shutil.copytree(work / "start", work / "home")


def assert_back_never_ran(root):
    assert read_tree(root) == NEW
    assert "no back or load left to undo" in tractfs("undo", root, status=1).stderr
    tractfs("back", root)
    assert read_tree(root) == OLD


def calls(*quick, long=()):
    return pytest.mark.parametrize(
        "call", [*quick, *(pytest.param(call, marks=pytest.mark.long) for call in long)])


@calls("renameat2", "unlink", long=("fdatasync", "fsync", "pwrite64"))
def test_a_back_that_is_killed_anywhere_takes_effect_whole_or_not_at_all(ruined, work, call):
    for when in itertools.count(1):
        restart(work)
        if run_with_fault(call, "signal=KILL", when, "back", ruined).returncode == 0:
            break
        assert_no_file_is_torn(ruined)
        assert tractfs("list", ruined).stderr == "", when
        assert not hidden_names(ruined)
        if read_tree(ruined) != OLD:
            assert_back_never_ran(ruined)
        tractfs("undo", ruined)
        assert read_tree(ruined) == NEW, when
    assert when > 2


@calls("renameat2", long=("fsync",))
def test_a_back_that_fails_anywhere_has_no_effect(ruined, work, call):
    failures = 0
    for when in range(1, 25):
        restart(work)
        before = snapshot(ruined)
        if run_with_fault(call, "error=EIO", when, "back", ruined).returncode == 0:
            tractfs("list", ruined)
            assert read_tree(ruined) == OLD, when
            continue
        failures += 1
        assert snapshot(ruined) == before, when
        assert_back_never_ran(ruined)
    assert failures > 4


def test_a_back_whose_commit_fails_leaves_the_files_as_they_were(ruined, work):
    for when in range(1, 12):
        restart(work)
        failed = run_with_fault("fdatasync", "error=EIO", when, "back", ruined).stderr
        wanted = NEW if "cannot load" in failed else read_tree(ruined)
        assert read_tree(ruined) == wanted and wanted in (OLD, NEW), when
        tractfs("list", ruined)
        assert read_tree(ruined) == wanted, when


def test_a_rollback_that_is_killed_is_run_again(ruined, work):
    for when in itertools.count(1):
        restart(work)
        run_with_fault("renameat2", "signal=KILL", 6, "back", ruined)
        if run_with_fault("renameat2", "signal=KILL", when, "list", ruined).returncode == 0:
            break
        tractfs("list", ruined)
        assert_back_never_ran(ruined)
    assert when > 2


def test_a_filesystem_that_cannot_exchange_names_gets_two_renames(ruined):
    assert run_with_fault("renameat2", "error=EINVAL", "1+", "back", ruined).returncode == 0
    assert read_tree(ruined) == OLD


@pytest.mark.parametrize("when", [1, 3, 5])
def test_ctrl_c_rolls_back_at_once(ruined, when):
    before = snapshot(ruined)
    assert "interrupted" in run_with_fault("renameat2", "signal=INT", when, "back", ruined).stderr
    assert snapshot(ruined) == before
    assert_back_never_ran(ruined)


def test_what_a_game_saves_after_a_back_was_cut_short_outlasts_the_rollback(ruined):
    run_with_fault("renameat2", "signal=KILL", 6, "back", ruined)
    assert (ruined / "maps/0.map").read_bytes() == OLD["maps/0.map"]
    played = {"maps/0.map": b"over a new file", "slot": b"over an old one", "gone/more": b"added"}
    write_tree(ruined, played)
    tractfs("list", ruined)
    assert read_tree(ruined) == {**NEW, **played}


def test_a_game_that_plays_on_from_all_the_files_of_a_killed_back_keeps_them(ruined, work):
    for when in itertools.count(1):
        restart(work)
        assert run_with_fault("fsync", "signal=KILL", when, "back", ruined).returncode
        if (ruined / "slot").read_bytes() == OLD["slot"]:
            break
    (ruined / "slot").write_text("played on")
    assert "stay as they are" in tractfs("list", ruined).stderr
    assert tractfs("list", ruined).stderr == ""
    assert read_tree(ruined) == {**OLD, "slot": b"played on"}


@contextmanager
def paused(root, when, *words):
    """Runs the program up to the end of its nth rename, and gives a function that lets it end."""
    trace = ["-e", "trace=renameat2", "-e", f"inject=renameat2:signal=STOP:when={when}"]
    with subprocess.Popen(traced(trace, *words, root), stderr=subprocess.PIPE, text=True,
                          start_new_session=True) as command:
        def resume():
            os.killpg(command.pid, signal.SIGCONT)
            return command.stderr.read(), command.wait()
        assert any("stopped by SIGSTOP" in line for line in command.stderr)
        try:
            yield resume
        finally:
            if command.poll() is None:
                resume()


@pytest.mark.parametrize("name", ["slot", "leftover", "gone/deep/file"])
def test_back_is_rolled_back_if_the_game_writes_a_file_just_before_it_is_replaced(ruined, name):
    with paused(ruined, 2, "back") as resume:
        write_tree(ruined, {name: "precious"})
        said, status = resume()
    assert status == 1 and f"{ruined / name} has just changed" in said
    assert read_tree(ruined) == {**NEW, name: b"precious"}


@pytest.mark.parametrize("stays_open", [False, True])
def test_back_is_rolled_back_if_the_game_writes_to_a_file_that_was_moved_aside(ruined, stays_open):
    with open(ruined / "maps/0.map", "rb") as old, paused(ruined, 6, "back") as resume:
        with open(f"/proc/self/fd/{old.fileno()}", "ab", buffering=0) as game:
            if not stays_open:
                game.write(b" and more")
                game.close()
            said, status = resume()
            if stays_open:
                game.write(b" and more")
    assert status == 1 and str(ruined / "maps/0.map") in said
    assert read_tree(ruined) == {**NEW, "maps/0.map": b"hills and more"}


def test_writes_to_both_the_old_file_and_the_new_are_both_kept(ruined):
    with open(ruined / "maps/0.map", "rb") as old, paused(ruined, 6, "back") as resume:
        Path(f"/proc/self/fd/{old.fileno()}").write_text("into the old")
        (ruined / "maps/0.map").write_text("into the new")
        said, status = resume()
    assert status == 1 and "is kept as 0.map.kept-1" in said
    assert read_tree(ruined) == {**NEW, "maps/0.map": b"into the new",
                                 "maps/0.map.kept-1": b"into the old"}


def test_a_users_file_is_never_taken_for_a_staged_one(saves):
    own = {STAGED + "1": b"mine", STAGED + "0123456789abcdef-1-0-new/file": b"mine too"}
    write_tree(saves, own)
    before = read_tree(saves)
    assert track(saves)["files"] == 4
    replace_files(saves, NEW)
    tractfs("back", saves)
    tractfs("list", saves)
    assert read_tree(saves) == before


def test_back_refuses_while_the_game_runs_unless_it_is_forced(ruined, work):
    tractfs("save", ruined, "new")
    for words in (["back", ruined], ["undo", ruined], ["load", ruined, "new"]):
        before = read_tree(ruined)
        said = tractfs("run", ruined, "--", PROGRAM, *words, status=1).stderr
        assert "while its game runs" in said and "--force" in said
        assert read_tree(ruined) == before
        tractfs("run", ruined, "--", PROGRAM, *words, "--force")
        assert read_tree(ruined) == (OLD if words[0] == "back" else NEW)
    tractfs("unmount", data_directory() / "mnt")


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


@pytest.mark.parametrize("when", [1, 4, 6])
def test_a_back_that_loses_power_is_rolled_back_once_its_drive_is_there(drive, when):
    root = write_tree(drive.path / "saves", OLD)
    track(root)
    replace_files(root, NEW)
    run("sync", "-f", root)
    run_with_fault("renameat2", "signal=KILL", when, "back", root)
    if when > 4:
        run("sync", "-f", root)
    drive.cut_power()
    drive.unmount()
    assert "is not cleared up yet" in tractfs("list", root).stderr
    drive.attach()
    assert tractfs("list", root).stderr == ""
    assert_back_never_ran(root)


def test_a_track_that_is_killed_is_rolled_back_by_status(saves):
    track(saves)
    tractfs("untrack", saves)
    replace_files(saves, NEW)
    run_with_fault("renameat2", "signal=KILL", 3, "track", saves, "--keep", "there")
    tractfs("unmount", data_directory() / "mnt", status=None)
    assert hidden_names(saves)
    tractfs("status")
    assert read_tree(saves) == NEW


def test_a_pull_that_fails_has_no_effect(work):
    desktop, deck = synced_pair(work, work / "remote", {"slot": "1\n", "map": "plains"})
    write_tree(desktop.saves, {"slot": "2\n", "map": "hills"})
    desktop.tractfs("sync")
    deck.tractfs("unmount", deck.store.with_name("mnt"))
    before = snapshot(deck.saves), deck.tractfs("list", deck.saves, "--json")
    fault = ["-o", os.devnull, "-e", "trace=renameat2", "-e", "inject=renameat2:error=EIO:when=2"]
    pull = traced(fault, "pull", deck.store, work / "remote")
    assert str(deck.saves / "slot") in deck.run(*pull, status=1)
    assert (snapshot(deck.saves), deck.tractfs("list", deck.saves, "--json")) == before
    deck.tractfs("sync")
    assert read_tree(deck.saves) == read_tree(desktop.saves)


def test_resolve_refuses_while_the_game_runs_unless_it_is_forced(work):
    desktop, deck = synced_pair(work, work / "remote", {"slot": "1\n"})
    deck.write("deck")
    desktop.play("desktop")
    resolve = ["run", deck.saves, "--", deck.program, "resolve", deck.saves, "--keep", "there"]
    assert "or give --force" in deck.tractfs(*resolve, status=1)
    assert deck.slot() == ["deck"]
    deck.tractfs(*resolve, "--force")
    assert deck.slot() == ["1", "desktop"]


def test_an_unplugged_drive_is_not_taken_for_a_deletion_and_is_not_written_to(drive, saves):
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


def test_a_mapping_whose_descriptor_is_closed_stops_a_load_of_its_file(ruined):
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


def test_a_reconnect_that_takes_the_stores_side_keeps_the_files_that_were_there(saves):
    name = track(saves, name=None)["save"]
    stored = read_tree(saves)
    tractfs("untrack", saves)
    assert track(saves, name=None)["kept"] is None
    tractfs("untrack", saves)
    replace_files(saves, NEW)
    with open(saves / "slot", "ab"):
        assert "quit the game" in track_failure(saves)
    said = tractfs("track", saves, "--keep", "there").stdout
    assert read_tree(saves) == stored and f"tractfs load {saves} found-here" in said
    tractfs("load", saves, "found-here")
    assert read_tree(saves) == NEW
    assert [save["name"] for save in tractfs_json("list", default_store())["saves"]] == [name]
    assert not tractfs_json("list", default_store(), "--removed")["saves"]
    track(saves, name=None)


def track_failure(path):
    return tractfs("track", path, "--keep", "there", status=1).stderr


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
