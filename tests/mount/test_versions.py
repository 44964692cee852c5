"""Versions belong to the path."""

import mmap
import os

import pytest

from support import KIB, MIB, await_release, noise, run, tractfs, version
from syscalls import fails_with
from trees import write_tree


def overwrite(path, data):
    with open(path, "r+b") as file:
        file.write(data)
        file.truncate()


def truncate_and_rewrite(path, data):
    path.write_bytes(data)


def rename_over(path, data):
    path.with_name("temporary").write_bytes(data)
    os.rename(path.with_name("temporary"), path)


def sync_and_rename_over(path, data):
    with open(path.with_name("temporary"), "wb", 0) as file:
        file.write(data)
        os.fsync(file.fileno())
    os.rename(path.with_name("temporary"), path)


each_way = pytest.mark.parametrize(
    "write", [overwrite, truncate_and_rewrite, rename_over, sync_and_rename_over])


@pytest.fixture
def area(save):
    write_tree(save, {"area": "first"})
    await_release(save)
    return save / "area"


def test_a_new_area_is_at_version_one_however_it_was_made(save):
    with open(save / "open", "wb", 0) as file:
        assert version(save / "open") == 1
        file.write(b"data")
        assert version(save / "open") == 1
    (save / "empty").touch()
    rename_over(save / "renamed", b"data")
    run("sh", "-c", "echo x > shell", cwd=save)
    await_release(save)
    assert [version(path) for path in save.iterdir()] == [1, 1, 1, 1]
    assert os.getxattr(save / "open", "user.tractfs.version") == b"1"


@each_way
def test_each_change_of_the_bytes_adds_one(mount, area, write):
    for expected in (2, 3, 4):
        write(area, noise(50_000, expected))
        assert version(area) == expected
    mount.remount()
    assert version(area) == 4


@each_way
def test_the_same_bytes_again_move_mtime_but_not_the_version_and_store_no_chunk(
        mount, area, write):
    write(area, noise(MIB))
    os.utime(area, (1000, 1000))
    before = mount.settled_size()
    write(area, noise(MIB))
    assert version(area) == 2
    assert mount.settled_size() - before < 2 * KIB
    assert version(area) == 2
    assert area.stat().st_mtime > 1000


def test_the_same_bytes_keep_the_version_though_they_were_first_written_out_of_order(mount, area):
    data = noise(MIB)
    with open(area, "r+b", 0) as file:
        for offset in reversed(range(0, MIB, 100_000)):
            os.pwrite(file.fileno(), data[offset:offset + 100_000], offset)
            os.fsync(file.fileno())
    mount.remount()
    settled = version(area)
    area.write_bytes(data)
    assert version(area) == settled


def test_many_writes_through_one_open_count_once(area):
    with open(area, "wb", 0) as file:
        for number in range(5):
            file.write(noise(MIB, number))
            os.close(os.dup(file.fileno()))
            assert version(area) == 2
    assert version(area) == 2


def test_an_open_areas_version_falls_back_when_its_old_bytes_are_restored(area):
    with open(area, "r+b", 0) as file:
        os.pwrite(file.fileno(), b"F", 0)
        assert version(area) == 2
        os.pwrite(file.fileno(), b"f", 0)
        assert version(area) == 1
    assert version(area) == 1


def test_overlapping_writers_raise_the_version_once_at_the_last_close(area):
    with open(area, "r+b", 0) as last:
        overwrite(area, b"second")
        await_release(area)
        last.write(b"third!")
    assert version(area) == 2


@pytest.mark.parametrize("settle", ["fsync", "fdatasync", "checkpoint"])
def test_a_sync_or_a_checkpoint_fixes_the_version_of_an_open_area(save, area, settle):
    with open(area, "r+b", 0) as file:
        for expected in (2, 3):
            file.write(b"change")
            if settle == "checkpoint":
                tractfs("save", save, f"at-{expected}")
                assert version(save / f".checkpoints/at-{expected}/area") == expected
            else:
                getattr(os, settle)(file.fileno())
            assert version(area) == expected
    assert version(area) == 3


def test_truncation_and_mapped_writes_count_but_attributes_do_not(area):
    area.chmod(0o600)
    os.utime(area, (5, 5))
    os.setxattr(area, "user.note", b"x")
    assert version(area) == 1
    os.truncate(area, 3)
    assert version(area) == 2
    with open(area, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[0] = 0
    assert version(area) == 3


def test_a_path_deleted_and_made_again_goes_on_from_the_newest_checkpoint(mount, save, area):
    area.write_text("second")
    tractfs("save", save)
    area.write_text("third, in no checkpoint")
    area.unlink()
    mount.remount()
    area.write_text("fourth")
    assert version(area) == 3
    area.unlink()
    area.write_text("second")
    assert version(area) == 2


def test_a_path_in_no_checkpoint_starts_again(area):
    area.write_text("second")
    area.unlink()
    area.write_text("third")
    assert version(area) == 1


def test_versions_go_on_when_the_whole_save_is_deleted_and_made_again(save):
    write_tree(save, {"maps/area": "first"})
    tractfs("save", save)
    run("rm", "-r", save)
    write_tree(save, {"maps/area": "second"})
    assert version(save / "maps/area") == 2


def test_a_file_renamed_to_a_new_path_leaves_its_version_behind(save, area):
    area.write_text("second")
    os.rename(area, save / "elsewhere")
    assert version(save / "elsewhere") == 1


def test_load_rewinds_versions_and_a_fork_inherits_them(mount, save, area):
    area.write_text("second")
    tractfs("save", save, "early")
    area.write_text("third")
    tractfs("save", save, "late")
    tractfs("fork", save, mount / "fork")
    tractfs("load", save, "early")
    assert (version(area), version(mount / "fork/area")) == (2, 3)
    area.write_text("another third")
    assert version(area) == 3


def test_renaming_a_directory_or_the_save_carries_versions(mount, save):
    write_tree(save, {"maps/area": "first"})
    await_release(save)
    write_tree(save, {"maps/area": "second"})
    os.rename(save / "maps", save / "old-maps")
    os.rename(save, mount / "renamed")
    mount.remount()
    assert version(mount / "renamed/old-maps/area") == 2


def test_the_version_is_not_listed_copied_or_writable(work, area):
    assert os.listxattr(area) == []
    run("cp", "--preserve=xattr", area, work / "copy")
    assert os.listxattr(work / "copy") == []
    with fails_with("EPERM", "EACCES", "ENOTSUP"):
        os.setxattr(area, "user.tractfs.version", b"9")
    assert version(area) == 1
