"""Saves that a game compresses are shared by their plain bytes, and read back exactly."""

import gzip
import io
import lzma
import mmap
import random
import subprocess
import zipfile
import zlib

import pytest

from support import MIB, noise, tractfs, tractfs_json, wait_until

VERSIONS = 6


def world(version):
    chance = random.Random(1)
    lines = [b"unit %d at %d,%d\n" % (i, chance.randrange(9999), chance.randrange(9999))
             for i in range(20_000)]
    for turn in range(version):
        lines[turn * 7::3001] = [b"moved in turn %d\n" % turn] * len(lines[turn * 7::3001])
    return b"".join(lines)


def zipped(plain):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr(zipfile.ZipInfo("level"), plain[:200_000], zipfile.ZIP_DEFLATED, 1)
        members.writestr(zipfile.ZipInfo("stored"), zlib.compress(plain[200_000:], 9))
    return archive.getvalue()


PACKERS = {"gzip": lambda plain: gzip.compress(plain, 6, mtime=0), "zip": zipped,
           "nested": lambda plain: zlib.compress(zlib.compress(plain))}


def play(save, pack):
    files = [pack(world(version)) for version in range(VERSIONS)]
    for version, data in enumerate(files):
        (save / "game.sav").write_bytes(data)
        tractfs("save", save, f"v{version}")
    return files


def assert_history(save, files):
    for version, data in enumerate(files):
        assert (save / ".checkpoints" / f"v{version}" / "game.sav").read_bytes() == data


@pytest.mark.parametrize("packer", PACKERS)
def test_history_is_small_and_every_checkpoint_is_exact(mount, save, packer):
    files = play(save, PACKERS[packer])
    tractfs("reclaim", mount, "--compact")
    mount.remount()
    assert_history(save, files)
    report = tractfs_json("du", mount)["saves"][0]
    assert report["stored"] < 1.3 * len(files[0]) and not report["packing"]

    tractfs("load", save, "v1")
    assert (save / "game.sav").read_bytes() == files[1]
    tractfs("reclaim", mount)
    mount.remount()
    assert (save / "game.sav").read_bytes() == files[1]
    assert_history(save, files)
    assert tractfs_json("du", mount)["saves"][0]["stored"] < 1.5 * len(files[0])
    tractfs("check", mount)


@pytest.mark.long
def test_an_idle_daemon_shrinks_compressed_saves_with_no_command(mount, save, store):
    files = play(save, lambda plain: gzip.compress(plain + noise(MIB).hex().encode(), mtime=0))
    wait_until(lambda: store.size() < 1.3 * len(files[0]), "the store to shrink", seconds=100)
    assert_history(save, files)


def test_a_remote_is_small_and_gives_the_same_bytes(mount, save, work, new_mount):
    files = play(save, PACKERS["gzip"])
    tractfs("reclaim", mount)
    tractfs("push", mount, work / "remote")
    objects = [path for path in (work / "remote").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in objects) < 1.3 * len(files[0])
    other = new_mount()
    tractfs("pull", other, work / "remote")
    assert_history(other / "world", files)


@pytest.mark.parametrize("packing", ["xz", "unknown"])
def test_du_says_when_the_games_compression_prevents_sharing(mount, save, packing):
    play(save, {"xz": lambda plain: lzma.compress(plain, preset=0),
                "unknown": lambda plain: noise(100_000, zlib.crc32(plain))}[packing])
    tractfs("reclaim", mount)
    assert tractfs_json("du", mount)["saves"][0]["packing"] == packing
    for path in (mount, save):
        assert "Turning the game's compression off would help" in tractfs("du", path).stdout


@pytest.mark.parametrize("packer", [bytes, PACKERS["gzip"]], ids=["plain", "not_yet_shrunk"])
def test_du_does_not_blame_compression_that_costs_no_space(mount, save, packer):
    play(save, packer)
    assert not tractfs_json("du", mount)["saves"][0]["packing"]
    assert "compression off" not in tractfs("du", mount).stdout


def fill_slots(directory, pack):
    slots = {f"slot{version}.sav": pack(world(version)) for version in range(VERSIONS)}
    for name, data in slots.items():
        (directory / name).write_bytes(data)
    return slots


def assert_slots(directory, slots):
    assert {name: (directory / name).read_bytes() for name in slots} == slots


def stored_size(mount):
    tractfs("reclaim", mount)
    return tractfs_json("du", mount)["saves"][0]["stored"]


@pytest.mark.parametrize("packer", PACKERS)
def test_older_slots_are_small_and_exact_even_extracted(mount, save, store, work, packer):
    slots = fill_slots(save, PACKERS[packer])
    assert stored_size(mount) < 0.7 * sum(map(len, slots.values()))
    mount.remount()
    assert_slots(save, slots)
    tractfs("check", mount)
    tractfs("extract", store, save.name, work / "out")
    assert_slots(work / "out", slots)


def test_a_backup_leaves_slots_small_and_a_load_makes_one_fast_across_a_remount(mount, save, work):
    slots = fill_slots(save, PACKERS["gzip"])
    small, one = stored_size(mount), len(slots["slot1.sav"])
    mount.remount()
    subprocess.run(["tar", "-cf", work / "backup.tar", "-C", save, "."], check=True)
    assert stored_size(mount) == small

    mount.remount()
    assert (save / "slot1.sav").read_bytes() == slots["slot1.sav"]
    mount.remount()
    assert small + one / 4 < stored_size(mount) < small + one
    mount.remount()
    assert (save / "slot1.sav").read_bytes() == slots["slot1.sav"]
    assert tractfs_json("stats", mount)["decoded_bytes"] < len(world(1))


@pytest.mark.parametrize("is_mapped", [False, True])
def test_the_kernel_reads_nothing_ahead_of_a_menu_that_would_rebuild_a_slot(mount, save, is_mapped):
    slots = fill_slots(save, PACKERS["gzip"])
    small = stored_size(mount)
    mount.remount()
    for name in list(slots)[:3]:
        with open(save / name, "rb", buffering=0) as file:
            source = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) if is_mapped else file
            with source:
                assert b"".join(source.read(4096) for _ in range(8)) == slots[name][:32768]
    assert tractfs_json("stats", mount)["decoded_bytes"] < len(world(1))
    mount.remount()
    assert stored_size(mount) == small


def test_an_older_slot_can_be_changed_in_place(mount, save):
    slots = fill_slots(save, PACKERS["gzip"])
    stored_size(mount)
    mount.remount()
    with open(save / "slot0.sav", "r+b") as file:
        file.seek(70_000)
        file.write(b"patch")
    slots["slot0.sav"] = slots["slot0.sav"][:70_000] + b"patch" + slots["slot0.sav"][70_005:]
    stored_size(mount)
    mount.remount()
    assert_slots(save, slots)
    tractfs("check", mount)
