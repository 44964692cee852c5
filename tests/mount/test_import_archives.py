"""Archives that are odd, broken or made to do harm."""

import gzip
import json
import os
import stat
import struct
import tarfile
import zipfile

import pytest

from backups import contents, history, member, tar_of, world, zip_of
from support import noise, require, run, tractfs, tractfs_json, wait_until
from trees import read_tree, write_tree

MIB = 1 << 20
GIB = 1 << 30


@pytest.fixture
def refusal(store):
    """Why a backup is refused. It must be named, and the store must get nothing."""
    def attempt(path):
        done = tractfs("import", store.path / "world", path, "--json", status=1)
        problem = json.loads(done.stdout)["backups"][0]["problem"]
        assert f"cannot import {path}: {problem}" in done.stderr
        assert tractfs_json("list", store)["saves"] == []
        return problem
    return attempt


def link(name, target, kind=tarfile.SYMTYPE):
    return member(name, type=kind, linkname=target)


def test_no_path_leads_out(refusal, work):
    assert "leads out" in refusal(tar_of(work / "a.tar", world(1) | {"region/../../out": b"x"}))
    assert "leads out" in refusal(zip_of(work / "b.zip", world(1) | {"..\\..\\out": b"x"}))
    assert "absolute" in refusal(tar_of(work / "c.tar", world(1) | {f"{work}/out": b"x"}))
    assert "both a folder" in refusal(
        tar_of(work / "d.tar", world(1), link("door", str(work)), member("door/out")))
    assert "outside it" in refusal(
        tar_of(work / "e.tar", world(1), link("secret", f"{work}/a.tar", tarfile.LNKTYPE)))
    assert not (work / "out").exists()


def test_only_files_folders_and_links_that_stay_inside_are_taken(save, work):
    archive = tar_of(
        work / "2024-03-01.tar", world(1, "world") | {"shared": b"shared"},
        member("world/run", mode=0o6777), member("world/empty", type=tarfile.DIRTYPE, mode=0o500),
        member("world/disk", type=tarfile.BLKTYPE), member("world/pipe", type=tarfile.FIFOTYPE),
        link("world/region/up", "../level.dat"), link("world/here", "."),
        link("world/out", "../shared"), link("world/root", "/"),
        link("world/sly", "here/../shared"),
        link("world/copy", "world/level.dat", tarfile.LNKTYPE),
        link("world/linked", "shared", tarfile.LNKTYPE))
    warning = tractfs("import", save, archive).stderr
    assert all(f"'world/{name}'" in warning for name in ("disk", "pipe", "out", "root", "sly"))
    tractfs("back", save)
    assert read_tree(save) == world(1) | {"run": b"", "copy": b"level 1", "linked": b"shared"}
    assert sorted(os.listdir(save)) == [
        "copy", "empty", "here", "level.dat", "linked", "playerdata", "region", "run"]
    assert os.readlink(save / "region/up") == "../level.dat"
    modes = [stat.S_IMODE((save / name).stat().st_mode) for name in ("run", "empty")]
    assert modes == [0o775, 0o700]


def test_names_from_other_systems_are_kept_or_translated(store, work, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    with zipfile.ZipFile(work / "2024-03-01.zip", "w") as archive:
        for name in ("Welt\\", "Welt\\level.dat", "Welt\\spieler\\J#rg", "Welt/世界"):
            made = zipfile.ZipInfo(name)
            made.create_system = 0
            archive.writestr(made, "" if name.endswith("\\") else "x")
    (work / "2024-03-01.zip").write_bytes((work / "2024-03-01.zip").read_bytes().replace(
        b"J#rg", "Jörg".encode("cp437")))
    unix = {"level.dat": b"x", os.fsdecode(b"J\xf6rg"): b"x", "a\\b\n": b"x", "é/" * 60 + "z": b"x"}
    tar_of(work / "2024-03-02.tar", {f"/srv/{name}": data for name, data in unix.items()})
    tractfs("import", store.path / "world", work / "2024-03-01.zip", work / "2024-03-02.tar")
    assert contents(store.path / "world") == [
        {"level.dat": b"x", "spieler/Jörg": b"x", "世界": b"x"}, unix]


@pytest.mark.parametrize("ending", ["zip", "tar.gz", "tar.xz", "tar.bz2"])
def test_an_archive_that_is_cut_short_or_has_a_wrong_byte_is_refused(refusal, work, ending):
    archive_of = zip_of if ending == "zip" else tar_of
    path = archive_of(work / f"a.{ending}", {"level.dat": noise(300000)})
    whole = path.read_bytes()
    middle = len(whole) // 2
    for broken in (whole[:middle], whole[:-5], b"",
                   whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:]):
        path.write_bytes(broken)
        assert "truncated or damaged" in refusal(path)


def test_what_is_no_whole_archive_is_named(refusal, work):
    require("zip")
    path = tar_of(work / "a.tar", world(1))
    os.truncate(path, 2048)
    assert "lacks its end" in refusal(path)
    path.write_bytes(gzip.compress(b"only a file" * 100))
    assert "not a zip" in refusal(path)
    assert "no files" in refusal(zip_of(work / "empty.zip", {"folder/": b""}))
    run("zip", "-qrP", "secret", work / "locked.zip", ".", cwd=write_tree(work / "w", world(1)))
    assert "encrypted" in refusal(work / "locked.zip")


def test_an_incremental_tar_is_refused_and_the_full_one_before_it_is_not(refusal, store, work):
    folder = write_tree(work / "world", world(1))
    run("tar", "-g", "listed", "-cf", "full.tar", "world", cwd=work)

    # tar takes a file again if it changed in the very instant of the last run.
    def leaves_files_out():
        write_tree(folder, {"level.dat": "later"})
        done = run("tar", "-g", "listed", "-cvf", "changes.tar", "world", cwd=work)
        return "r.0.0.mca" not in done.stdout
    wait_until(leaves_files_out, "a tar of only the changes")
    assert "incremental" in refusal(work / "changes.tar")
    tractfs("import", store.path / "world", work / "full.tar")
    assert contents(store.path / "world") == [world(1)]


def test_the_sound_ones_of_a_folder_are_imported_all_the_same(store, work):
    for day in (1, 2, 3):
        zip_of(work / f"backups/2024-03-0{day}.zip", world(day))
    os.truncate(work / "backups/2024-03-02.zip", 100)
    result = tractfs_json("import", store.path / "world", work / "backups", status=1)
    assert (result["imported"], result["refused"]) == (2, 1)
    assert contents(store.path / "world") == [world(1), world(3)]


def test_bombs_are_refused_with_the_limit(refusal, work):
    require("zstd")
    # Only their headers are ever read.
    (work / "a.tar").write_bytes(member("level.dat", size=100 * GIB).tobuf() + bytes(MIB))
    assert "the limit for an archive of" in refusal(work / "a.tar")
    whole = zip_of(work / "b.zip", {"level.dat": bytes(1000)}).read_bytes()
    (work / "b.zip").write_bytes(whole.replace(struct.pack("<I", 1000), struct.pack("<I", 3 * GIB)))
    assert "the limit for an archive of" in refusal(work / "b.zip")
    # These hold more than they say.
    (work / "b.zip").write_bytes(whole.replace(struct.pack("<I", 1000), struct.pack("<I", 10)))
    assert "truncated or damaged" in refusal(work / "b.zip")
    for name, size in (("zeros", 64 * MIB), ("c.tar", 10240)):
        tar_of(work / name, world(1) if name == "c.tar" else {})
        os.truncate(work / name, size)
        run("zstd", "-q1", "--rm", work / name)
    with open(work / "c.tar.zst", "ab") as archive:
        archive.write((work / "zeros.zst").read_bytes() * 100)
    assert "the limit for an archive of" in refusal(work / "c.tar.zst")
    links = [link(str(number), "level.dat", tarfile.LNKTYPE) for number in range(2600)]
    assert "the limit for an archive of" in refusal(
        tar_of(work / "links.tar.gz", {"level.dat": bytes(8 * MIB)}, *links))
    assert "100 deep" in refusal(tar_of(work / "d.tar", {"a/" * 100 + "level.dat": b"x"}))
    wide = {f"{number}/" + "a/" * 98: b"" for number in range(10200)}
    assert "1000000 entries" in refusal(zip_of(work / "e.zip", wide))


def test_a_sparse_world_is_no_bomb_unless_it_is_vast(refusal, store, work):
    folder = write_tree(work / "world", {"world.mt": "x", "map.sqlite": "start"})
    os.truncate(folder / "map.sqlite", 1024 * GIB)
    run("tar", "-Sczf", work / "a.tgz", "world", cwd=work)
    assert "the limit for an archive of" in refusal(work / "a.tgz")
    os.truncate(folder / "map.sqlite", GIB)
    run("tar", "-Sczf", work / "a.tgz", "world", cwd=work)
    zip_of(work / "2024-03-01.zip", {"world.mt": b"x", "map.sqlite": bytes(32 * MIB)})
    result = tractfs_json("import", store.path / "world", work / "a.tgz", work / "2024-03-01.zip")
    assert [item["size"] for item in history(store.path / "world")] == [32 * MIB + 1, GIB + 1]
    assert result["stored"] < MIB


def test_directories_need_no_libarchive_and_archives_say_that_they_do(store, work, monkeypatch):
    write_tree(work / "lib", {"libarchive.so.13": "broken"})
    monkeypatch.setenv("LD_LIBRARY_PATH", str(work / "lib"))
    tractfs("import", store.path / "world", write_tree(work / "2024-03-01", world(1)))
    archive = zip_of(work / "a.zip", world(2))
    said = tractfs("import", store.path / "world", archive, status=1).stderr
    assert "needs libarchive" in said and "install it" in said
