"""Parity through a real mount: reads, check and extract heal, and the daemon repairs."""

import gzip
import mmap
import os
import shutil

import pytest

from disks import COMMON_KINDS, Disk
from support import KIB, MIB, Store, noise, run, tractfs, tractfs_json, wait_until
from trees import read_tree, write_tree

SECTOR = 4 * KIB


def zero(path, offset, size):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), bytes(min(size, path.stat().st_size - offset)), offset)


def largest_pack(store):
    return max(store.path.glob("*.pack"), key=lambda path: path.stat().st_size)


@pytest.fixture
def hurt(mount, store, save):
    """An unmounted store with a run of 64 KiB zeroed. Gives the save's files."""
    files = {"area": noise(3 * MIB)}
    tractfs("save", write_tree(save, files))
    mount.stop()
    zero(largest_pack(store), MIB + 100, 64 * KIB)
    return files


def test_a_read_heals_and_the_daemon_repairs_the_pack_and_logs_it(mount, store, save, hurt):
    pack = largest_pack(store)
    mount.start()
    assert read_tree(save) == hurt
    wait_until(lambda: f"{pack.name}: repaired" in mount.log(), "the repair")
    mount.stop()
    assert not pack.exists()
    store.remove_parity()
    assert "all is sound" in tractfs("check", store).stdout


def test_check_and_extract_heal_without_writing_and_a_repair_ends_the_damage(store, work, hurt):
    before = {path: path.read_bytes() for path in store.files()}
    assert "17 sectors are damaged; its parity restores" in tractfs("check", store).stdout
    tractfs("extract", store, "world", work / "out")
    assert read_tree(work / "out") == hurt
    assert {path: path.read_bytes() for path in store.files()} == before
    [damage] = tractfs_json("check", store, "--repair")["damage"]
    assert damage["healed"] and damage["repaired"]
    assert not list(store.path.glob("*.damaged"))
    store.remove_parity()
    assert "all is sound" in tractfs("check", store).stdout


def test_a_save_that_the_game_deflated_survives_damage_to_any_one_sector(mount, store, save, work):
    states = {}
    for turn in range(3):
        text = noise(9000).hex().replace("a%d" % turn, "changed")
        states[str(turn)] = {"slot.gz": gzip.compress(text.encode(), mtime=0)}
        tractfs("save", write_tree(save, states[str(turn)]), str(turn))
    mount.stop()
    tractfs("reclaim", store, "--compact")
    copy = Store(work / "damaged")
    for file in store.files():
        for offset in range(0, file.stat().st_size, SECTOR):
            shutil.copytree(store, copy, ignore=shutil.ignore_patterns("reserve"))
            zero(copy.path / file.name, offset, SECTOR)
            for name, files in states.items():
                tractfs("extract", copy, f"world/.checkpoints/{name}", copy.path.with_name("out"))
                assert read_tree(work / "out") == files, f"{file.name} at {offset}"
                shutil.rmtree(work / "out")
            shutil.rmtree(copy)


def test_check_reads_the_device_and_not_the_kernels_cache(work, new_store, new_mount):
    disk = Disk(work / "disk", 64 * MIB)
    mount = new_mount(new_store(disk.path / "store"))
    data = noise(MIB)
    tractfs("save", write_tree(mount / "world", {"area": data}))
    assert "all is sound" in tractfs("check", mount).stdout
    mount.store.remove_parity()
    run("sync", "-f", disk.path)
    zero(disk.image, disk.image.read_bytes().index(data[500_000:500_032]), 32)
    assert "world/area" in tractfs("check", mount, status=1).stdout


@pytest.mark.parametrize("kind", COMMON_KINDS)
def test_a_sector_that_the_device_cannot_read_takes_no_others_with_it(work, new_store, new_mount,
                                                                      kind):
    disk = Disk(work / "disk", 256 * MIB, kind)
    mount = new_mount(new_store(disk.path / "store"))
    files = {"area": noise(6 * MIB)}
    tractfs("save", write_tree(mount / "world", files))
    mount.stop()
    run("sync", "-f", disk.path)
    sector = largest_pack(mount.store).read_bytes()[5 * MIB:][:SECTOR]
    with open(disk.image, "rb") as image, mmap.mmap(image.fileno(), 0, prot=mmap.PROT_READ) as raw:
        offset = raw.find(sector)
    disk.spoil(offset, SECTOR)
    assert "1 sector is damaged; its parity restores" in tractfs("check", mount.store).stdout
    assert read_tree(mount.start() / "world") == files


@pytest.mark.parametrize("name", ["catalog.0", "catalog.1"])
def test_check_reads_the_catalogs_of_a_mounted_store(mount, store, save, name):
    tractfs("save", write_tree(save, {"area": "kept"}))
    zero(store.path / name, 0, SECTOR)
    assert name in tractfs("check", mount, status=1).stdout
    tractfs("check", mount, "--repair")
    assert "all is sound" in tractfs("check", mount).stdout


def test_packs_that_a_killed_daemon_left_without_parity_get_it_at_the_next_unmount(
        mount, store, save):
    files = {"area": noise(20 * MIB)}
    tractfs("save", write_tree(save, files))
    mount.kill()
    mount.start().stop()
    for pack in store.path.glob("*.pack"):
        zero(pack, SECTOR, SECTOR)
    assert read_tree(mount.start() / "world") == files


def test_du_and_stats_tell_of_the_parity_and_the_scrub(mount, store, save):
    assert tractfs_json("stats", mount)["scrub"]["time"] is None
    tractfs("save", write_tree(save, {"area": noise(3 * MIB)}))
    wait_until(lambda: tractfs_json("stats", mount)["scrub"]["time"], "the first scrub", 60)
    assert "0 repaired, 0 damaged" in tractfs("stats", mount).stdout
    mount.stop()
    parity = sum(path.stat().st_size for path in store.path.glob("*.parity"))
    assert 0 < parity == tractfs_json("du", store)["parity"] <= 0.03 * store.size() + 16 * KIB
