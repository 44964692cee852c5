"""The daemon keeps a store within its limits on size, also while games write."""

import gzip
import os
import sqlite3
import threading
from contextlib import closing, contextmanager

import pytest

from disks import Disk
from support import KIB, MIB, checkpoints, noise, tractfs, tractfs_json, wait_until
from syscalls import fails_with
from trees import read_tree, take_automatic, write_tree

only_by_command = pytest.mark.options("auto=200")


def size_now(store):
    """A file may go between the listing and the stat."""
    while True:
        try:
            return store.size()
        except FileNotFoundError:
            pass


@contextmanager
def watching_size(store):
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(0.002):
            sizes.append(size_now(store))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield sizes
    finally:
        done.set()
        thread.join()


def overwrite(path, data):
    with open(path, "r+b", 0) as file:
        assert file.write(data) == len(data)
        os.fsync(file.fileno())


@pytest.mark.parametrize("with_history", [False, True], ids=["orphans", "history"])
@only_by_command
def test_a_server_that_never_rests_stays_within_a_quarter_over_its_cap(mount, store, save,
                                                                       with_history):
    tractfs("config", mount, "max-size", "30M")
    write_tree(save, {"map": noise(4 * MIB)})
    with watching_size(store) as sizes:
        for turn in range(20):
            overwrite(save / "map", noise(4 * MIB, turn + 1))
            if with_history:
                tractfs("run", save, "--", "true")
    assert 25 * MIB < max(sizes) <= 30 * MIB * 1.25 + 4 * MIB
    assert not with_history or len(checkpoints(save)) >= 6
    assert read_tree(mount.remount() / "world") == {"map": noise(4 * MIB, 20)}
    tractfs("check", mount)


def test_sqlite_commits_do_not_pile_up(mount, store, save):
    tractfs("config", mount, "max-size", "2M")
    with watching_size(store) as sizes, closing(sqlite3.connect(save / "map.sqlite")) as database:
        database.execute("create table blocks (place integer primary key, data blob)")
        for turn in range(60):
            with database:
                database.execute("replace into blocks values (?, ?)",
                                 (turn % 4, noise(64 * KIB, turn)))
    assert 1.5 * MIB < max(sizes) <= 2 * MIB * 1.25 + 256 * KIB
    tractfs("check", mount)


def test_with_no_cap_a_busy_store_still_reclaims(mount, store, save):
    write_tree(save, {"map": noise(4 * MIB)})
    with watching_size(store) as sizes:
        for turn in range(24):
            overwrite(save / "map", noise(4 * MIB, turn + 1))
    assert max(sizes) <= 64 * MIB + 2 * 4 * MIB


def test_a_write_that_finds_the_disk_full_reclaims_first_but_spares_a_removed_save(
        work, new_store, new_mount):
    disk = Disk(work / "disk", 128 * MIB)
    mount = new_mount(new_store(disk.path / "store"))
    tractfs("rm", write_tree(mount / "removed", {"area": noise(4 * MIB, 1000)}))
    save = write_tree(mount / "world", {"map": noise(2 * MIB)})
    disk.fill(leave=12 * MIB)
    for turn in range(30):
        (save / "map").write_bytes(noise(2 * MIB, turn + 1))
        overwrite(save / "map", b"synced")
    with fails_with("ENOSPC"):
        (save / "too large").write_bytes(noise(40 * MIB))
    tractfs("undelete", mount, "removed")
    assert read_tree(mount / "removed") == {"area": noise(4 * MIB, 1000)}
    assert (save / "map").read_bytes()[6:] == noise(2 * MIB, 30)[6:]


def test_replaced_quicksaves_give_way_when_the_disk_is_full(work, new_store, new_mount):
    disk = Disk(work / "disk", 128 * MIB)
    mount = new_mount(new_store(disk.path / "store"))
    tractfs("config", mount, "keep-all", "unlimited")
    disk.fill(leave=16 * MIB)
    for turn in range(30):
        save = write_tree(mount / "world", {"area": noise(MIB, turn)})
        tractfs("save", save, "quick", "--replace")
    assert "because the disk was full" in mount.log()
    tractfs("undelete", mount / "world/.checkpoints/quick", "--as", "before")
    assert read_tree(mount / "world/.checkpoints/before") == {"area": noise(MIB, 28)}


@only_by_command
def test_a_cap_frees_a_removed_save_first_and_the_log_says_so(mount, save):
    for turn in range(5):
        take_automatic(save, f"turn {turn}")
    tractfs("rm", write_tree(mount / "large", {"area": noise(8 * MIB)}))
    tractfs("config", mount, "max-size", "6M")
    wait_until(lambda: "the removed save 'large' is gone" in mount.log(), "the cap")
    assert tractfs_json("du", mount)["total"] < MIB
    assert len(checkpoints(save)) == 5


@only_by_command
def test_a_cap_takes_few_checkpoints_of_a_save_that_the_game_deflates(mount, save):
    common = noise(30_000).hex()
    for turn in range(12):
        text = noise(8000, turn + 1).hex() + common
        take_automatic(save, gzip.compress(text.encode(), mtime=0))
    tractfs("reclaim", mount, "--compact")
    size = tractfs_json("du", mount)["total"]
    assert size < 12 * 20_000
    cap = (size - 20_000) // KIB
    tractfs("config", mount, "max-size", f"{cap}K")
    wait_until(lambda: tractfs_json("du", mount)["total"] <= cap * KIB, "the cap")
    assert 8 <= len(checkpoints(save)) <= 10
    tractfs("check", mount)


@only_by_command
def test_a_cap_takes_nothing_that_fits_once_it_is_shrunk(mount, save):
    common = noise(30_000).hex()
    for turn in range(12):
        take_automatic(save, gzip.compress((str(turn) + common).encode(), mtime=0))
    tractfs("config", mount, "max-size", "200K")
    wait_until(lambda: tractfs_json("du", mount)["total"] <= 200 * KIB, "the cap", seconds=120)
    assert len(checkpoints(save)) == 12
    assert not tractfs_json("stats", mount)["cap_thinned"]


@only_by_command
def test_a_cap_that_cannot_be_met_shows_in_the_log_and_in_stats(mount, store, save):
    for turn in range(5):
        take_automatic(save, f"turn {turn}")
    write_tree(mount / "large", {"area": noise(8 * MIB)})
    assert not tractfs_json("stats", mount)["cap_unmet"]
    tractfs("config", mount, "max-size", "6M")
    wait_until(lambda: "cap cannot be met" in mount.log(), "the cap")
    assert len(checkpoints(save)) == 5
    assert "cap cannot be met" in tractfs("stats", mount).stdout
    mount.stop()
    stats = tractfs_json("stats", store)
    assert (stats["cap_unmet"], stats["max_size"]) == (True, 6 * MIB)
    tractfs("config", store, "max-size", "unlimited")
    assert "cannot be met" not in tractfs("stats", store).stdout


@only_by_command
def test_a_cap_on_one_save_leaves_the_others_alone(mount, save):
    for turn in range(6):
        take_automatic(save, noise(MIB, turn))
        take_automatic(mount / "other", noise(MIB, 100 + turn))
    tractfs("config", save, "max-size", "3.5M")
    wait_until(lambda: len(checkpoints(save)) == 3, "the cap")
    assert len(checkpoints(mount / "other")) == 6
    wait_until(lambda: "max-size of 'world' has taken" in tractfs("stats", mount).stdout,
               "the note")
    tractfs("config", save, "max-size", "1M")
    wait_until(lambda: tractfs_json("stats", mount)["saves_over_cap"] == [{"name": "world"}],
               "the report")
    assert "the save 'world' needs more" in tractfs("stats", mount).stdout


def test_du_and_stats_name_the_reserve(mount, store):
    reserve = (store.path / "reserve").stat().st_size
    assert reserve > 0
    for command in ("du", "stats"):
        assert tractfs_json(command, mount)["reserve"] == reserve
        assert "reserve" in tractfs(command, mount).stdout
