"""A test copy that is mounted beside a world, by the same daemon."""

import contextlib
import mmap
import os
import signal
import subprocess

import pytest

from support import PROGRAM, checkpoints, mount_table, require_root, run, tractfs, tractfs_json
from trees import read_tree, write_tree


@pytest.fixture
def world(mount, save):
    write_tree(save, {"area": "first"})
    tractfs("save", save, "first")
    mount.remount("save=world")
    tractfs("fork", mount, "staging")
    return mount


@pytest.fixture
def point(work):
    (work / "staging").mkdir()
    yield work / "staging"
    if work / "staging" in mount_table():
        tractfs("unmount", work / "staging")


@pytest.fixture
def staging(world, point):
    tractfs("mount", world.store, point, "-o", "save=staging")
    return point


def test_each_mount_has_its_own_files_commands_and_loads(world, staging):
    for path in (world.path, staging):
        tractfs("save", write_tree(path, {"area": f"{path.name} kept"}), "kept")
        write_tree(path, {"area": "ruined", "junk": "x"})
        assert read_tree(path) == {"area": b"ruined", "junk": b"x"}
    # A store's path leads to its first mount, so the second must hear of this from the daemon.
    tractfs("load", world.store.path / "staging", "kept")
    assert read_tree(staging) == {"area": b"staging kept"}
    assert (world / "area").read_text() == "ruined"
    write_tree(world, {".checkpoints/.control": "load first\n"})
    assert read_tree(world) == {"area": b"first"}
    assert "unmount it first" in tractfs("rm", world.store.path / "staging", status=1).stderr


def test_a_checkpoint_has_what_was_written_through_a_mapping_of_the_second_mount(staging):
    with open(staging / "area", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:] = b"fresh"
        tractfs("save", staging, "mapped")
    assert (staging / ".checkpoints/mapped/area").read_text() == "fresh"


def test_the_second_mount_comes_and_goes_and_leaves_nothing_behind(world, point):
    with open(world / "area", "a") as held:
        for turn in range(3):
            tractfs("mount", world.store, point, "-o", "save=staging")
            assert len(os.listdir(point)) == 1 + 100 * turn
            write_tree(point, {f"{turn}-{number}": "x" for number in range(100)})
            tractfs("unmount", point)
        held.write(" and more")
    assert tractfs_json("stats", world)["nodes"] < 100
    assert (world / "area").read_text() == "first and more"
    tractfs("rm", world.store.path / "staging")


def test_the_first_mount_can_go_first_and_come_back(world, staging):
    tractfs("unmount", world)
    tractfs("save", write_tree(staging, {"area": "alone"}), "alone")
    tractfs("save", world.store.path / "world", "unmounted")
    tractfs("mount", world.store, world.path, "-o", "save=world")
    assert checkpoints(world.path) == ["first", "unmounted"]
    tractfs("unmount", world.store)
    world.wait()
    assert not {world.path, staging} & set(mount_table())
    world.store.check()


def test_a_mount_that_is_cut_off_leaves_no_file_open(world, staging):
    require_root()
    held = os.open(staging / "area", os.O_WRONLY)
    run("umount", "-f", "-l", staging)
    tractfs("mount", world.store, staging, "-o", "save=staging")
    tractfs("save", write_tree(staging, {"area": "later"}), "later")
    tractfs("load", staging, "later")
    with contextlib.suppress(OSError):
        os.close(held)


def test_retention_that_is_set_on_one_of_them_is_that_saves(world, staging):
    tractfs("config", staging, "keep-daily", "0", "max-size", "1G", "shrink", "off")
    shown = [tractfs_json("config", where) for where in (staging, world, world.store)]
    assert [each["keep-daily"] for each in shown] == [0, 30, 30]
    assert shown[2]["set"] == ["shrink"]


def test_a_crash_leaves_both_mounts_clearable(world, staging):
    tractfs("save", write_tree(staging, {"area": "durable"}))
    world.process.kill()
    world.wait(-signal.SIGKILL)
    tractfs("unmount", staging)
    tractfs("unmount", world)
    assert read_tree(world.remount("save=staging")) == {"area": b"durable"}


def test_a_further_mount_in_the_foreground_ends_alone_at_a_signal(world, new_mount):
    second = new_mount(world.store, "save=staging")
    second.process.terminate()
    second.wait()
    assert second.path not in mount_table()
    new_mount(world.store, "save=staging").stop()
    assert read_tree(world) == {"area": b"first"}


def test_mounts_that_start_at_one_moment_share_a_daemon(world, point):
    world.stop()
    starts = [subprocess.Popen([PROGRAM, "mount", world.store, path, "-o", f"save={name},nofail"])
              for name, path in (("world", world.path), ("staging", point))]
    assert [start.wait() for start in starts] == [0, 0]
    assert read_tree(world) == read_tree(point) == {"area": b"first"}
    tractfs("unmount", world.store)


@pytest.mark.parametrize("options, cause", [
    ("save=world", "same save"), ("rw", "already mounted"), ("save=stagign", "no save named"),
    ("save=staging,ro", "'ro'"), ("save=staging,cache=8M", "'cache'"),
    ("save=staging,auto=5", "'auto'")])
def test_what_cannot_be_had_beside_the_first_mount_is_refused(world, point, options, cause):
    assert cause in tractfs("mount", world.store, point, "-o", options, status=1).stderr
    assert point not in mount_table()


def test_allow_other_holds_for_one_mount_only(world, point):
    require_root()
    tractfs("mount", world.store, point, "-o", "save=staging,allow_other")
    assert run("cat", point / "area", user="nobody").stdout == "first"
    assert "denied" in run("cat", world / "area", user="nobody", status=1).stderr
    tractfs("unmount", point)
