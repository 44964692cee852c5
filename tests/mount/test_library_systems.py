"""The library in a game's process, on Linux and under Wine, and stores that go between the two."""

import os
import random
import re
import shutil
import time

import pytest

import shipped
from disks import Disk
from support import MIB, OTHER_USER, ROOT, noise, require_root, run, tractfs, tractfs_json

PROGRAMS = {source.stem: source for source in (ROOT / "tests/library").rglob("test_*.c")}

# One process runs them all, so that there is one Wine prefix.
pytestmark = pytest.mark.xdist_group("wine")


@pytest.fixture(scope="module")
def linux():
    return shipped.System()


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    home = tmp_path_factory.mktemp("wine")
    with shipped.Wine(home).running() as system:
        yield system
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(scope="module", params=["linux", "wine"])
def system(request):
    return request.getfixturevalue(request.param)


def test_the_dll_exports_the_headers_functions_and_has_what_it_needs_beside_it(wine):
    windows = shipped.BUILD / "windows"
    tables = run("x86_64-w64-mingw32-objdump", "-p", windows / "tractfs.dll").stdout
    assert set(re.findall(r"^\t\[ *\d+\] (\w+)$", tables, re.M)) == shipped.FUNCTIONS
    for dll in windows.glob("*.dll"):
        tables = run("x86_64-w64-mingw32-objdump", "-p", dll).stdout.lower()
        for name in re.findall(r"dll name: (.*)", tables):
            assert re.match(r"kernel32|msvcrt|bcrypt|api-ms-win", name) or (windows / name).exists()
    assert {"tractfs", "zstd", "lz4", "xxhash"} <= set(os.listdir(windows / "licenses"))


@pytest.mark.parametrize("program", sorted(PROGRAMS))
def test_the_librarys_own_tests_pass_under_wine(wine, program, work):
    done = run("wine", shipped.BUILD / f"windows-tests/{program}.exe", wine.path(work),
               env=wine.environment)
    source = PROGRAMS[program].read_text()
    assert done.stdout.count("ok ") >= len(re.findall(r"^TEST\(", source, re.M)) > 0


@pytest.mark.parametrize("version", ["1", "2", "3"])
def test_a_golden_store_reads_as_its_inventory_says(system, version, work):
    store = shutil.copytree(ROOT / "tests/core/golden" / version, work / "store")
    inventory = (store / "inventory.txt").read_text()
    expected = {f"{path} {size} {digest}" for path, size, digest in re.findall(
        r"^(/[^/\n]+/.+) 10\d{4} \d+ \w+ (\d+) (?:\S+ ){5}(\w{8}) ", inventory, re.M)}
    # The inventory has a question mark for each byte that is not plain ASCII.
    listed = set(re.sub(rb"[^\0 -~]", b"?", system.run("list", store)).decode().split("\0")[:-1])
    assert listed <= expected
    assert any("/.checkpoints/" in line for line in listed)
    # Not every checkpoint is a slot, and the other side of a conflict is not a game.
    assert {line for line in expected
            if not re.search(r"/\.checkpoints/|^/\w+\.from-laptop/", line)} <= listed
    tractfs("check", store)


def test_the_librarys_golden_store_reads_as_it_did(system, work):
    store = shutil.copytree(ROOT / "tests/core/golden/3-library", work / "store")
    listing = (ROOT / "tests/mount/golden/library-3/listing.txt").read_bytes()
    assert system.run("list", store).replace(b"\0", b"\n") == listing
    tractfs("check", store)


def test_a_kill_in_mid_save_keeps_what_was_durable_and_tears_no_slot(system, work):
    store, chance, durable = work / "store", random.Random(1), 0
    for _ in range(12):
        with system.start("play", store) as game:
            word, turn = game.stdout.readline().split(maxsplit=1)
            assert word == b"found" and int(turn) >= durable, turn
            lines = [game.stdout.readline() for _ in range(chance.randint(1, 4))]
            time.sleep(chance.random() / 40)
            game.kill()
            lines += game.stdout.readlines()
        assert all(line.startswith(b"durable ") for line in lines), lines
        durable = int(lines[-1].split()[1])
    assert int(system.run("verify", store).split()[1]) >= durable
    tractfs("check", store)


@pytest.mark.parametrize("other", ["linux", "wine"])
def test_a_writer_keeps_other_processes_out_and_readers_share(system, other, request, work):
    """A game under Proton and a command on Linux meet in the same way."""
    store, other = work / "store", request.getfixturevalue(other)
    system.run("save", store, b"first")
    with system.start("hold", store) as game:
        assert game.stdout.readline() == b"open\n"
        for verb in ("hold", "hold-read-only"):
            assert re.match(rb"failed 5: .* in use", other.run(verb, store, status=1))
    with system.start("hold-read-only", store) as game:
        assert game.stdout.readline() == b"open\n"
        assert other.run("hold-read-only", store) == b"open\n"
        assert other.run("hold", store, status=1).startswith(b"failed 5: ")
    assert other.run("load", store) == b"first"


@pytest.mark.parametrize("name", ["Zoë/セーブ 🎮/store", "/".join(["long" * 20] * 5)],
                         ids=["not ASCII", "long"])
def test_a_store_goes_between_the_systems_whatever_its_path(linux, wine, name, work):
    store = work / name
    wine.run("save", store, noise(MIB))
    assert (store / "catalog.0").exists()
    assert linux.run("load", store) == noise(MIB)
    linux.run("save", store, b"from\r\nLinux\x1a")
    assert wine.run("load", store) == b"from\r\nLinux\x1a"
    tractfs("check", store)


def test_a_path_that_is_not_utf_8_is_refused_on_windows(wine, work):
    assert wine.run("save", work / os.fsdecode(b"Zo\xeb"), status=1).startswith(b"failed 3: ")


def test_a_store_from_windows_belongs_to_whoever_opens_it(wine, work, new_mount):
    require_root()
    store, point = work / "player/store", work / "player/mnt"
    wine.run("save", store, b"from Windows")
    point.mkdir()
    run("chown", "-R", f"{OTHER_USER}:", store.parent)
    assert [save["name"] for save in tractfs_json("list", store, user=OTHER_USER)["saves"]] == [
        "world"]
    tractfs("save", store / "world", "second", user=OTHER_USER)
    tractfs("load", store / "world", "slot", user=OTHER_USER)
    tractfs("extract", store, "world", store.parent / "out", user=OTHER_USER)
    assert (store.parent / "out/maps/a").owner() == OTHER_USER
    # Where only root may mount, it is root who must seem to own it all.
    may_mount = run("test", "-w", "/dev/fuse", user=OTHER_USER, status=None).returncode == 0
    player = OTHER_USER if may_mount else "root"
    tractfs("mount", store, point, user=player)
    owners = run("sh", "-ec", '''cd "$0"; mkdir second; cd world
        stat -c %U .. . maps maps/a .checkpoints .checkpoints/slot/maps/a
        printf ' and Linux' >>maps/a; chmod 600 maps/a; touch -d 2020-01-01 maps; echo >maps/b
        rmdir .checkpoints/slot; mkdir .checkpoints/slot''', point, user=player).stdout
    tractfs("unmount", point, user=player)
    assert set(owners.split()) == {player}
    run("chown", "-R", "root:", store)
    assert wine.run("load", store) == b"from Windows and Linux"


@pytest.mark.parametrize("room", [0, MIB])
def test_a_full_disk_fails_a_save_cleanly_and_keeps_the_old_one(system, room, work):
    disk = Disk(work / "disk", 32 * MIB)
    store = disk.path / "store"
    system.run("save", store, b"old")
    disk.fill(leave=room)
    assert re.match(rb"failed 4: .*full", system.run("save", store, noise(4 * MIB), status=1))
    disk.empty()
    assert system.run("load", store) == b"old"
    system.run("save", store, noise(4 * MIB))
    assert system.run("load", store) == noise(4 * MIB)
    tractfs("check", store)
