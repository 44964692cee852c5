"""The disk under the store fills up."""

import errno
import mmap
import os

import pytest

from disks import COMMON_KINDS, Disk
from support import KIB, MIB, Store, checkpoints, fsync, noise, run, tractfs, tractfs_json
from syscalls import fails_with
from trees import read_tree, write_tree

PIECE = 64 * 1024


@pytest.fixture(params=COMMON_KINDS)
def disk(request, work):
    return Disk(work / "disk", 128 * MIB, request.param)


@pytest.fixture
def store(disk, new_store):
    return new_store(disk.path / "store")


def write_until_full(file):
    """Returns the bytes that were accepted."""
    accepted = bytearray()
    with fails_with("ENOSPC"):
        while True:
            piece = noise(PIECE, len(accepted) + 1000)
            accepted += piece[:file.write(piece)]
    return accepted


def test_enospc_arrives_at_write_and_every_accepted_byte_is_kept(disk, mount, save):
    disk.fill(leave=24 * MIB)
    # btrfs may have given some of that to its metadata on the way.
    room = min(24 * MIB, disk.free())
    with open(save / "area", "xb", 0) as file:
        accepted = write_until_full(file)
        os.fsync(file.fileno())
    assert len(accepted) > room // 2 > 0
    mount.remount()
    assert (save / "area").read_bytes() == accepted
    tractfs("check", mount)


def test_small_files_are_refused_before_any_is_lost(disk, mount, save):
    disk.fill(leave=8 * MIB)
    accepted = {}
    with fails_with("ENOSPC"):
        while True:
            name, data = f"{len(accepted)}.area", noise(5000, len(accepted))
            (save / name).write_bytes(data)
            accepted[name] = data
    mount.remount()
    assert accepted
    assert {name: data for name, data in read_tree(save).items() if data} == accepted


@pytest.mark.parametrize("sync", [False, True], ids=["closed", "synced and closed"])
def test_a_rewrite_that_runs_out_of_space_leaves_the_previous_bytes(disk, mount, save, sync):
    write_tree(save, {"only.sav": noise(MIB)})
    mount.remount()
    disk.fill(leave=12 * MIB)
    with open(save / "only.sav", "wb", 0) as file:
        write_until_full(file)
        try:
            if sync:
                os.fsync(file.fileno())
        except OSError as error:
            assert error.errno == errno.ENOSPC
    tractfs("check", mount)
    assert read_tree(save) == {"only.sav": noise(MIB)}
    mount.remount()
    assert read_tree(save) == {"only.sav": noise(MIB)}


def test_a_rewrite_that_begins_on_a_full_disk_leaves_the_previous_bytes(disk, mount, save):
    write_tree(save, {"only.sav": noise(MIB)})
    mount.remount()
    disk.fill()
    with fails_with("ENOSPC"):
        (save / "only.sav").write_bytes(noise(MIB, 1))
    mount.remount()
    assert read_tree(save) == {"only.sav": noise(MIB)}


@pytest.mark.parametrize("mounted", [True, False], ids=["mounted", "unmounted"])
def test_with_no_block_free_mount_read_rm_and_reclaim_work_and_give_space_back(
        disk, store, mount, save, mounted):
    kept = {}
    for number in range(40):
        kept[str(number)] = noise(MIB // 2, number)
        write_tree(mount, {f"world/{number}": kept[str(number)],
                           f"doomed/{number}": noise(MIB // 2, 100 + number)})
    tractfs("save", save, "first")
    tractfs("save", save, "second")
    mount.stop()
    disk.fill()
    assert not disk.takes_a_block()
    mount.start()
    assert read_tree(save) == kept
    with fails_with("ENOSPC"):
        write_tree(mount, {"doomed/more": noise(MIB, 999)})
    (mount / "doomed/0").unlink()
    tractfs("rm", save / ".checkpoints/first")
    tractfs("rm", mount / "doomed")
    if not mounted:
        mount.stop()
    disk.fill()
    tractfs("reclaim", mount if mounted else store)
    # btrfs counts what is freed once its transaction has ended.
    run("sync", "-f", disk.path)
    assert disk.free() > 16 * MIB
    if not mounted:
        mount.start()
    write_tree(save, {"new": noise(MIB, 999)})
    mount.remount()
    assert read_tree(save) == {**kept, "new": noise(MIB, 999)}
    assert checkpoints(save) == ["second"]
    tractfs("check", mount)


def test_writing_goes_on_without_a_remount_once_there_is_room_again(disk, mount, save):
    write_tree(save, {"unsynced": noise(100_000)})
    disk.fill()
    with open(save / "unsynced", "ab", 0) as file:
        accepted = write_until_full(file)
    disk.empty()
    tractfs("save", write_tree(save, {"later": noise(MIB)}))
    mount.remount()
    assert read_tree(save) == {"unsynced": noise(100_000) + accepted, "later": noise(MIB)}


def test_statfs_follows_the_disk_under_the_store(disk, mount):
    for leave in (60 * MIB, 20 * MIB):
        disk.fill(leave)
        seen, real = os.statvfs(mount), os.statvfs(disk.path)
        assert seen.f_blocks * seen.f_frsize == real.f_blocks * real.f_frsize
        assert disk.free() - 8 * MIB <= seen.f_bavail * seen.f_frsize <= disk.free()


def test_a_save_fails_once_after_mapped_pages_met_a_full_disk(disk, mount, save):
    write_tree(save, {"tiles": bytes(8 * MIB)})
    with open(save / "tiles", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        disk.fill(leave=MIB)
        mapping[:] = noise(8 * MIB)
        with fails_with("ENOSPC"):
            mapping.flush()
    disk.empty()
    assert "through a mapping" in tractfs("save", save, status=1).stderr
    assert "tiles" in mount.log()
    tractfs("save", save)


only_btrfs = pytest.mark.parametrize("disk", ["btrfs"], indirect=True)


def take_snapshot(disk):
    disk.snapshot("hourly")


def copy_sharing_blocks(disk):
    run("cp", "-a", "--reflink=auto", disk.path / "store", disk.path / "copy")


@pytest.mark.parametrize("disk, share", [("btrfs", take_snapshot), ("btrfs", copy_sharing_blocks),
                                         ("xfs", copy_sharing_blocks)], indirect=["disk"])
def test_a_snapshot_or_a_copy_does_not_take_the_reserve_away(disk, mount, save, share):
    write_tree(mount, {"world/old": noise(MIB, 1), "doomed/area": noise(4 * MIB, 2)})
    tractfs("save", save)
    share(disk)
    disk.fill(leave=32 * MIB)
    with open(save / "area", "xb", 0) as file:
        accepted = noise(2 * MIB, 3)
        assert file.write(accepted) == len(accepted)
        disk.fill()
        accepted += write_until_full(file)
        os.fsync(file.fileno())
    tractfs("rm", mount / "doomed")
    tractfs("reclaim", mount)
    assert read_tree(mount.remount() / "world") == {"old": noise(MIB, 1), "area": accepted}
    tractfs("check", mount)


@only_btrfs
def test_a_removal_on_a_full_disk_uses_little_of_the_reserve(disk, mount, save):
    write_tree(mount, {"world/area": noise(MIB), "doomed/area": noise(MIB, 1)})
    tractfs("save", save)
    mount.remount()
    disk.fill()
    before = tractfs_json("stats", mount)["reserve"]
    tractfs("rm", mount / "doomed")
    assert tractfs_json("stats", mount)["reserve"] > before - MIB > 0


@only_btrfs
def test_a_snapshot_or_a_copy_of_a_store_gets_a_reserve_of_its_own(disk, mount, save, new_mount):
    tractfs("save", write_tree(save, {"area": "kept"}))
    mount.stop()
    run("cp", "-a", disk.path / "store", disk.path / "copy")
    for path in (disk.snapshot("rolled back") / "store", disk.path / "copy"):
        again = new_mount(Store(path))
        assert read_tree(again / "world") == {"area": b"kept"}
        assert (path / "reserve.d").stat().st_ino == 256
        assert (path / "reserve.d/reserve").stat().st_size > MIB


@pytest.mark.parametrize("disk", ["ext3"], indirect=True)
def test_without_fallocate_a_small_save_writes_little(disk, mount, save):
    for turn in range(3):
        before = disk.bytes_written()
        fsync(write_tree(save, {"area": noise(KIB, turn)}) / "area")
        mount.remount()
        assert disk.bytes_written() - before < 512 * KIB


@pytest.mark.parametrize("disk", ["ext3"], indirect=True)
def test_without_fallocate_a_reclaim_does_not_grow_the_reserve(disk, mount, save):
    for turn in range(2):
        tractfs("save", write_tree(save, {"area": noise(KIB, turn), "kept": noise(KIB, 9)}), turn)
    tractfs("rm", save / ".checkpoints/0")
    before = tractfs_json("stats", mount)["reserve"]
    assert tractfs_json("reclaim", mount)["freed"] > 0
    assert tractfs_json("stats", mount)["reserve"] == before


@pytest.mark.parametrize("disk", ["ext4"], indirect=True)
def test_where_fallocate_holds_nothing_a_write_needs_free_space(disk, store, work, new_mount,
                                                                monkeypatch):
    source = write_tree(work, {"hollow.c": """
        #include <unistd.h>
        int fallocate64(int file, int mode, long at, long size) {
            return ftruncate(file, at + size);
        }"""}) / "hollow.c"
    run("cc", "-shared", "-fPIC", "-o", work / "hollow.so", source)
    monkeypatch.setenv("LD_PRELOAD", str(work / "hollow.so"))
    monkeypatch.setenv("ASAN_OPTIONS", os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0")
    mount = new_mount(store)
    assert tractfs_json("stats", mount)["reserve"] == 0
    disk.fill(leave=16 * MIB)
    with open(write_tree(mount / "world", {"area": ""}) / "area", "ab", 0) as file:
        accepted = write_until_full(file)
        os.fsync(file.fileno())
    assert len(accepted) > 6 * MIB
    assert read_tree(mount.remount() / "world") == {"area": accepted}
