"""load --box and log --box: bringing back one place in a Minecraft world."""

import fcntl
import gzip
import os
import random
import shutil
import struct
import zlib

import pytest

from region_files import (EXTERNAL, FOLDERS, GZIP, LZ4, PLAIN, SECTOR, ZLIB, chunk, lz4_stream,
                          mixed, read_dimension, read_folder, slot, write_folder)
from support import OTHER_USER, checkpoints, noise, require, run, tractfs, tractfs_json, version
from tracked import checkpoint_names, hidden_names, track
from trees import read_tree, write_tree

AROUND_THE_ORIGIN = [(x, z) for x in (-33, -2, -1, 0, 1) for z in (-1, 0, 1)]
BORDER = "-29999984,-29999984,29999984,29999984"


def build(directory, age, positions=AROUND_THE_ORIGIN, folders=FOLDERS):
    for name in folders:
        write_folder(directory / name, {at: chunk((age, name, at)) for at in positions})
    return read_dimension(directory)


def load(world, box, *more, name="before"):
    return tractfs_json("load", world, name, "--box", ",".join(map(str, box)), *more)


@pytest.fixture(params=["mounted", "tracked"])
def world(request, work):
    if request.param == "mounted":
        return write_tree(request.getfixturevalue("save"), {"level.dat": "level"})
    world = write_tree(work / "server/world", {"level.dat": "level"})
    track(world, name="world")
    return world


@pytest.fixture
def griefed(save):
    """Every chunk has changed since the checkpoint "before"."""
    build(save, "old")
    tractfs("save", save, "before")
    build(save, "new")
    return save


def test_a_box_comes_back_in_all_three_folders_and_undo_gives_back_the_very_bytes(world):
    old = build(world, "old")
    tractfs("save", world, "before")
    new = build(write_tree(world, {"level.dat": "later"}), "new")
    files = read_tree(world)
    untouched = (world / "region/r.-2.0.mca").stat()

    result = load(world, (15, 0, -1, -16))
    assert (result["chunks"], result["changed"], result["box"]) == (4, 12, "-16,-16,15,15")
    assert read_dimension(world) == mixed(new, old, (15, 0, -1, -16))
    assert (world / "level.dat").read_text() == "later"
    after = (world / "region/r.-2.0.mca").stat()
    assert (after.st_ino, after.st_ctime_ns) == (untouched.st_ino, untouched.st_ctime_ns)
    assert tractfs_json("timeline", world)["undo"]["box"] == "-16,-16,15,15"

    assert "the box -16,-16,15,15" in tractfs("undo", world).stdout
    assert read_tree(world) == files and not hidden_names(world)


def test_undo_leaves_later_play_outside_the_box_even_in_the_same_file(world):
    build(world, "old")
    tractfs("save", world, "before")
    new = build(world, "new")
    load(world, (0, 0, 0, 0))
    write_folder(world / "region", read_folder(world / "region") | {(1, 1): chunk("later")})
    write_tree(world, {"level.dat": "later"})
    tractfs("undo", world)
    assert read_dimension(world) == new | {("region", 1, 1): chunk("later")}
    assert (world / "level.dat").read_text() == "later"


def test_an_unmounted_world_loads_and_undoes_and_only_changed_files_get_a_version(mount, griefed):
    new, old = read_dimension(griefed), read_dimension(griefed / ".checkpoints/before")
    versions = {path: version(path) for path in griefed.glob("*/*.mca")}
    mount.stop()
    stored = mount.store.path / "world"
    load(stored, (0, 0, 5, 5))
    assert load(stored, (0, 0, 5, 5))["changed"] == 0
    tractfs("reclaim", mount.store)
    mount.store.check()
    mount.start()
    assert read_dimension(griefed) == mixed(new, old, (0, 0, 5, 5))
    assert {path: version(path) - (path.name == "r.0.0.mca") for path in versions} == versions
    mount.stop()
    tractfs("undo", stored)
    tractfs("undo", stored)
    mount.start()
    assert read_dimension(griefed) == new
    assert {path: version(path) for path in versions} == versions


def random_dimension(directory, chance):
    """Folders, files and chunks come and go. Some are empty, and some chunks are external."""
    for name in FOLDERS:
        shutil.rmtree(directory / name, ignore_errors=True)
        if name != "region" and chance.random() < 0.3:
            continue
        write_tree(directory / name, {"r.0.0.mca": "", "r.0.0.mca.bak": "a copy"})
        chunks = {}
        for _ in range(chance.randrange(25)):
            at = tuple(chance.choice((-33, -32, -1, 0, 31, 32)) for _ in "xz")
            time, kind, stream = chunk(chance.randrange(2), chance.choice((50, 9000)))
            chunks[at] = (time, kind + EXTERNAL * (chance.random() < 0.25), stream)
        write_folder(directory / name, chunks)
    return read_dimension(directory)


def test_random_worlds_agree_with_an_independent_reader(world):
    seed = int(os.environ.get("SEED", random.randrange(10**6)))
    print(f"SEED={seed}")
    chance = random.Random(seed)
    for turn in range(int(os.environ.get("TURNS", 6))):
        old = random_dimension(world, chance)
        tractfs("save", world, f"turn{turn}")
        new = random_dimension(world, chance)
        files = read_tree(world)
        box = [chance.randrange(-600, 600) for _ in range(4)] if turn else [-999, -999, 999, 999]
        foreseen = load(world, box, "--dry-run", name=f"turn{turn}")
        assert read_tree(world) == files
        done = load(world, box, name=f"turn{turn}")
        wanted, now = mixed(new, old, box), read_tree(world)
        assert read_dimension(world) == wanted
        assert {path for path in now if path.endswith(".mcc")} == {
            f"{name}/c.{x}.{z}.mcc" for (name, x, z), found in wanted.items()
            if found[1] & EXTERNAL}
        differing = {path for path in {*files, *now} if files.get(path) != now.get(path)}
        assert {change["path"] for change in foreseen["changes"]} == differing
        assert foreseen["chunks"] == done["chunks"] == len(
            {key[1:] for key in {*new, *wanted} if new.get(key) != wanted.get(key)})
        folders = {change["path"].split("/")[0] for change in done["changes"]}
        tractfs("undo", world)
        assert read_tree(world) == files
        assert all((world / name).exists() == (f"{name}/r.0.0.mca" in files) for name in folders)


def test_a_box_as_large_as_the_world_removes_and_makes_whole_files(world):
    build(world, "old", [(0, 0), (-1874999, 1874999)])
    tractfs("save", world, "before")
    files = read_tree(world)
    shutil.rmtree(world / "poi")
    build(world, "new", [(0, 0), (999, 999)], ["region"])
    tractfs("load", world, "before", "--box", BORDER)
    assert read_tree(world) == files


@pytest.mark.parametrize("typed, meant", [
    ("-1,-17,16,15", "-16,-32,31,15"), ("16,15,-1,-17", "-16,-32,31,15"),
    (" -16, -16 , +0,\t0\r", "-16,-16,15,15"), ("-0.500,-16.000,15.999,-16.001", "-16,-32,15,-1")])
def test_corners_are_blocks_as_people_type_them(griefed, typed, meant):
    assert tractfs_json("load", griefed, "--box", typed, "-n")["box"] == meant


def test_wrong_usage_is_refused(griefed):
    files = read_tree(griefed)
    for box in ("", "1,2,3", "1,64,2,3,70,4", "1,2,3,4,", "a,2,3,4", "1e3,2,3,4", "~,~,1,1",
                "9" * 30 + ",0,0,0"):
        assert "is not a box" in tractfs("load", griefed, "--box", box, status=2).stderr
    for dimension in ("", "../..", "a:b/../c", "a:", "x" * 300):
        assert "not a dimension" in tractfs("log", griefed, "--box", "0,0,0,0", "--dimension",
                                            dimension, status=2).stderr
    tractfs("load", griefed, "--dimension", "end", status=2)
    tractfs("load", griefed, "--box", "0,0,0,0", "--version", 1, status=2)
    tractfs("load", griefed / "region", griefed / "poi", "--box", "0,0,0,0", status=2)
    for command in ("load", "log"):
        assert "minecraft:nehter" in tractfs(command, griefed, "--box", "0,0,0,0", "--dimension",
                                             "nehter", status=1).stderr
        assert "no Minecraft world" in tractfs(command, griefed / "nowhere", "--box", "0,0,0,0",
                                               status=1).stderr
    assert read_tree(griefed) == files and checkpoints(griefed) == ["before"]


NEW_NETHER = "world/dimensions/minecraft/the_nether"


@pytest.mark.parametrize("then, now, path, typed", [
    ("world/DIM-1", "world/DIM-1", "world", "Nether"),
    ("world/DIM1", "world/DIM1", "", "The End"),
    (NEW_NETHER, NEW_NETHER, "world", "DIM-1"),
    ("world/DIM-1", NEW_NETHER, "", "minecraft:the_nether"),
    (NEW_NETHER, "world/DIM-1", "world/DIM-1", None),
    ("world", "world/dimensions/minecraft/overworld", "world", None),
    ("world_nether/DIM-1", "world_nether/DIM-1", "", "nether"),
    ("world/DIM-1", "world_nether/DIM-1", "world", "nether"),
    ("world_nether/DIM-1", "world_nether/DIM-1", "world_nether", None),
    ("world/dimensions/mod/a/b", "world/dimensions/mod/a/b", "world", "Mod:a/b"),
    ("world/dimensions/mod/x", "world/dimensions/mod/x", "world/dimensions/mod/x/poi", None)])
def test_a_dimension_is_found_in_any_layout(save, then, now, path, typed):
    write_tree(save, {"world/level.dat": "level", "logs/latest.log": "text"})
    if then != "world":
        build(save / "world", "other", [(0, 0)])
    old = build(save / then, "old", [(0, 0), (1, 0)])
    tractfs("save", save, "before")
    for name in FOLDERS:
        shutil.rmtree(save / then / name)
        (save / then / name).mkdir()
    new = build(save / now, "new", [(0, 0), (1, 0)])
    files = read_tree(save)
    flags = ["--dimension", typed] if typed else []
    log = tractfs_json("log", save / path, "--box", "0,0,1,1", *flags)
    assert [change["chunks"] for change in log["changes"]] == [1, 1]
    assert load(save / path, (0, 0, 1, 1), *flags)["path"] == now
    assert read_dimension(save / now) == mixed(new, old, (0, 0, 1, 1))
    assert sum(files[name] != data for name, data in read_tree(save).items()) == 3
    tractfs("undo", save)
    assert read_tree(save) == files


def test_a_dimension_that_is_gone_is_made_in_the_layout_of_the_live_world(world):
    old = build(world / "DIM1", "old", [(0, 0)])
    tractfs("save", world, "before")
    shutil.rmtree(world / "DIM1")
    build(world / "dimensions/minecraft/overworld", "new", [(0, 0)])
    load(world, (0, 0, 1, 1), "--dimension", "end")
    assert read_dimension(world / "dimensions/minecraft/the_end") == old
    tractfs("undo", world)
    assert os.listdir(world / "dimensions/minecraft") == ["overworld"]


@pytest.mark.parametrize("at_once", [True, False])
def test_papers_worlds_are_told_apart_when_they_are_tracked_as_one_save(work, at_once):
    overworld, nether = (write_tree(work / "paper" / name, {"level.dat": "level"})
                         for name in ("world", "world_nether"))
    old = build(nether / "DIM-1", "old", [(0, 0)])
    build(overworld, "old", [(0, 0)])
    if not at_once:
        track(overworld)
    track(overworld, nether)
    tractfs("save", "game", "before")
    kept = build(overworld, "new", [(0, 0)])
    for path, flags in ((nether, []), (overworld, ["--dimension", "nether"])):
        build(nether / "DIM-1", "new", [(0, 0)])
        assert tractfs_json("log", path, "--box", "0,0,0,0", *flags)["path"] == "world_nether/DIM-1"
        load(path, (0, 0, 0, 0), *flags)
        assert (read_dimension(overworld), read_dimension(nether / "DIM-1")) == (kept, old)


def test_a_mount_of_one_save_takes_a_box_and_several_paths(mount, griefed):
    new, old = read_dimension(griefed), read_dimension(griefed / ".checkpoints/before")
    world = mount.remount("save=world").path
    assert len(tractfs_json("log", world, "--box", "0,0,0,0")["changes"]) == 2
    load(world, (0, 0, 0, 0))
    assert read_dimension(world) == mixed(new, old, (0, 0, 0, 0))
    tractfs("load", *FOLDERS, "before", cwd=world)
    assert read_dimension(world) == old


def test_one_of_several_worlds_must_be_named_and_a_checkpoint_must_have_it(save):
    write_tree(save, {"one/level.dat": "level"})
    tractfs("save", save, "before")
    build(save / "two", "new")
    assert "one and two" in tractfs("load", save, "--box", "0,0,1,1", status=1).stderr
    error = tractfs("load", save / "two", "--box", "0,0,1,1", status=1).stderr
    assert "world/two at before" in error


def put(offset, data):
    def damage(path):
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(data)
    return damage


FIRST, LAST = 2 * SECTOR, 3 * SECTOR
# Each is done to the chunk 1,0, which is the second and last in its file.
DAMAGES = {
    "location is impossible": put(slot(1, 0), struct.pack(">I", 1 << 8 | 1)),
    "past the end": put(slot(1, 0), struct.pack(">I", 0xffffff01)),
    "overlap": put(slot(1, 0), struct.pack(">I", 2 << 8 | 1)),
    "length does not fit": put(LAST, struct.pack(">I", SECTOR)),
    "does not fit its sectors": lambda path: os.truncate(path, LAST + 100),
    "type of compression": put(LAST + 4, b"\x09"),
    ".mcc file is missing": put(LAST + 4, bytes([EXTERNAL + ZLIB])),
    "does not inflate": put(LAST + 100, b"rot"),
    "header is cut short": lambda path: os.truncate(path, 100)}


@pytest.mark.parametrize("words", DAMAGES)
def test_damage_is_refused_in_the_source_and_mended_in_the_live_world(save, words):
    sound = build(save, "old", [(0, 0), (1, 0)])
    tractfs("save", save, "sound")
    DAMAGES[words](save / "poi/r.0.0.mca")
    tractfs("save", save, "damaged")
    for _ in ("the same as the source", "another"):
        files = read_tree(save)
        for flags in ([], ["--dry-run"]):
            error = tractfs("load", save, "damaged", "--box", "16,0,16,0", *flags, status=1).stderr
            assert words in error and "chunk 1,0 in poi/r.0.0.mca" in error and "'damaged'" in error
        assert read_tree(save) == files and checkpoints(save) == ["damaged", "sound"]
        build(save, "new", [(0, 0), (1, 0)])

    tractfs("load", save, "damaged", "--discard")
    files = read_tree(save)
    load(save, (16, 0, 16, 0), name="sound")
    if "header" in words:
        # It went with the header, and lies outside the box.
        sound["poi", 0, 0] = (0, 0, b"")
    assert read_dimension(save) == sound
    tractfs("undo", save)
    assert read_tree(save) == files


def test_damage_outside_the_box_is_left_alone_and_its_sectors_are_not_used(save):
    write_folder(save / "region", {(0, 0): chunk("large", 9000), (1, 0): chunk("old")})
    put(slot(5, 5), b"\xff" * 4)(save / "region/r.0.0.mca")
    tractfs("save", save, "before")
    write_folder(save / "region", {(0, 0): chunk("small"), (1, 0): chunk("new")})
    put(slot(6, 6), struct.pack(">I", 5 << 8 | 2))(save / "region/r.0.0.mca")
    load(save, (0, 0, 0, 0))
    data = (save / "region/r.0.0.mca").read_bytes()
    assert struct.unpack_from(">I", data, slot(6, 6))[0] == 5 << 8 | 2
    assert struct.unpack_from(">I", data, slot(0, 0))[0] == 7 << 8 | 3


def test_every_type_of_compression_moves_as_it_is(save):
    plain = noise(5000) * 700
    old = {(0, 0): (1, GZIP, gzip.compress(b"text" * 99)), (1, 0): (2, PLAIN, b"plain"),
           (2, 0): (3, LZ4, b"of a mod"), (3, 0): (4, 127, b"\0\3a:bc"),
           (4, 0): (5, EXTERNAL + ZLIB, zlib.compress(noise(3 << 20) + plain))}
    write_folder(save / "region", old | {(9, 9): chunk("old")})
    tractfs("save", save, "before")
    write_folder(save / "region", {(0, 0): (1, GZIP, old[0, 0][2][:-8] + bytes(8))})
    tractfs("save", save, "wrong-checksum")
    write_folder(save / "region", {(9, 9): chunk("new")})
    load(save, (0, 0, 99, 0))
    assert read_folder(save / "region") == old | {(9, 9): chunk("new")}
    assert "does not inflate" in tractfs("load", save, "wrong-checksum", "--box", "0,0,0,0",
                                         status=1).stderr


def test_lz4_chunks_are_verified_and_compared_by_what_they_hold(save):
    require("lz4")
    data = b"stone" * 20000 + noise(40000)
    sound = lz4_stream(data)
    streams = {"before": sound, "cut": sound[:-21], "garbled": sound[:25] + b"?" + sound[26:],
               "flipped": sound[:-99] + bytes([sound[-99] ^ 1]) + sound[-98:]}
    write_folder(save / "region", {(0, 0): (1, ZLIB, zlib.compress(data))})
    tractfs("save", save, "zlib")
    for name, stream in streams.items():
        write_folder(save / "region", {(0, 0): (1, LZ4, stream)})
        tractfs("save", save, name)
    for name in ("cut", "garbled", "flipped"):
        assert "is damaged" in tractfs("load", save, name, "--box", "0,0,0,0", status=1).stderr
    changes = tractfs_json("log", save, "--box", "0,0,0,0")["changes"]
    assert [item["checkpoint"]["name"] for item in changes] == ["zlib", "cut", "garbled", "flipped"]
    load(save, (0, 0, 0, 0))
    assert read_folder(save / "region") == {(0, 0): (1, LZ4, sound)}


def test_a_server_that_holds_only_its_lock_is_refused_and_a_dry_run_says_so(world):
    build(world, "old")
    tractfs("save", write_tree(world, {"session.lock": "\N{SNOWMAN}"}), "before")
    build(world, "new")
    files = read_tree(world)
    with open(world / "session.lock", "r+b") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        result = tractfs_json("load", world, "before", "--box", "0,0,0,0", status=1)
        assert result["error"]["code"] == "EBUSY" and "session.lock" in result["error"]["message"]
        dry = tractfs("load", world, "before", "--box", "0,0,0,0", "--dry-run")
        assert "1 chunk in 3 files would change" in dry.stdout and "session.lock" in dry.stderr
    assert read_tree(world) == files
    assert not any(name.startswith("undo") for name in checkpoint_names(world))


def test_the_log_lists_only_changes_of_contents_and_says_what_to_load(world):
    def checkpoint(name, chunks, folder="region"):
        write_folder(world / folder, chunks)
        tractfs("save", world, name)
    house, field = {(0, 0): chunk("house")}, {(5, 5): chunk("field")}
    checkpoint("wilderness", field)
    checkpoint("built", house | field)
    checkpoint("elsewhere", {(5, 5): chunk("ploughed", 9000)} | house)
    checkpoint("touched", {(0, 0): chunk("house", time=7)})
    checkpoint("recompressed", {(0, 0): chunk("house", level=0)})
    plain = zlib.decompress(house[0, 0][2])
    checkpoint("moved", {(0, 0): (1, EXTERNAL + GZIP, gzip.compress(plain))})
    checkpoint("burnt", {(0, 0): (1, EXTERNAL + GZIP, gzip.compress(b"ashes"))})
    checkpoint("quiet", {})
    printed = tractfs("log", world, "--box", "0,0,15,15").stdout.splitlines()
    assert [line.split()[0] for line in printed[2:-2]] == ["burnt", "built"]
    assert printed[-1].split() == ["tractfs", "load", "--box", "0,0,15,15", str(world), "built"]

    checkpoint("cow", {(0, 0): chunk("cow")}, "entities")
    put(FIRST, bytes(4))(world / "entities/r.0.0.mca")
    changes = tractfs_json("log", world, "--box", "0,0,15,15")["changes"]
    assert [change["checkpoint"]["name"] for change in changes[:-1]] == ["built", "burnt", "cow"]
    assert [(change["chunks"], change["damaged"]) for change in changes[-2:]] == [(1, 0), (1, 1)]
    assert "No checkpoint has" in tractfs("log", world, "--box", "-9,-9,-1,-1").stdout


@pytest.mark.options("allow_other")
def test_an_owner_moves_only_chunks_that_ordinary_calls_could(save):
    def as_owner(command, status=0):
        return tractfs(command, save, "--box", "0,0,0,0", user=OTHER_USER, status=status)
    old = build(save, "old", [(0, 0), (1, 0)])
    as_owner("log", status=1)
    run("chown", "-R", OTHER_USER, save)
    tractfs("save", save, "before")
    new = build(save, "new", [(0, 0), (1, 0)])
    as_owner("load")
    assert read_dimension(save) == mixed(new, old, (0, 0, 0, 0))
    assert (save / "poi/r.0.0.mca").owner() == OTHER_USER
    tractfs("undo", save, user=OTHER_USER)
    assert "before" in as_owner("log").stdout

    os.chown(save / "poi", 0, 0)
    assert "permission denied" in as_owner("load", status=1).stderr
    build(save, "secret", [(0, 0)], ["region"])
    os.chown(save / "region/r.0.0.mca", 0, 0)
    os.chmod(save / "region/r.0.0.mca", 0o600)
    tractfs("save", save, "secret")
    build(save, "new", [(0, 0), (1, 0)])
    run("chown", "-R", OTHER_USER, save)
    assert "permission denied" in as_owner("load", status=1).stderr
    assert read_dimension(save) == new
