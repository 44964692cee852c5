"""Removing a save touches no blob, and its name keeps its history until a reclaim."""

import os
import subprocess
import time

import pytest

from support import KIB, MIB, PROGRAM, checkpoints, noise, require, run, tractfs
from trees import assert_same_tree, read_tree, snapshot, write_tree

each_removal = pytest.mark.parametrize(
    "remove", [lambda path: run("rm", "-r", path), lambda path: tractfs("rm", path)],
    ids=["rm -r", "tractfs rm"])


@each_removal
def test_removal_frees_nothing_until_reclaim_frees_what_only_that_save_held(mount, save, remove):
    write_tree(save, {"shared": noise(2 * MIB, 1), "maps/old": noise(2 * MIB, 2)})
    tractfs("save", save)
    write_tree(save, {"maps/own": noise(2 * MIB, 3)})
    other = snapshot(write_tree(mount / "other", {"shared": noise(2 * MIB, 1)}))
    before = mount.settled_size()
    remove(save)
    assert os.listdir(mount) == ["other"]
    assert not (save / "shared").exists()
    assert before <= mount.settled_size() < before + 8 * KIB
    tractfs("reclaim", mount)
    assert mount.settled_size() < 2 * MIB + 64 * KIB
    assert_same_tree(mount / "other", other)
    tractfs("check", mount)


@each_removal
def test_the_tombstone_holds_the_root_from_before_the_removals_began(mount, save, remove):
    write_tree(save, {f"maps/{number}/area": noise(5000, number) for number in range(30)})
    tractfs("save", save, "first")
    expected = snapshot(write_tree(save, {"unsaved": "too"}))
    remove(save)
    mount.remount()
    tractfs("undelete", mount, "world")
    assert_same_tree(save, expected)
    assert checkpoints(save) == ["first"]


@each_removal
@pytest.mark.parametrize("remount", [False, True], ids=["at once", "after a remount"])
def test_a_save_that_takes_the_name_inherits_the_checkpoints(mount, save, remove, remount):
    write_tree(save, {"area": "old"})
    tractfs("save", save, "first")
    remove(save)
    if remount:
        mount.remount()
    save.mkdir()
    assert os.listdir(save) == []
    assert read_tree(save / ".checkpoints/first") == {"area": b"old"}
    tractfs("load", save, "first")
    assert read_tree(save) == {"area": b"old"}


def test_after_a_reclaim_a_new_save_inherits_no_checkpoints_from_a_removed_one(mount, save):
    write_tree(save, {"area": "old"})
    tractfs("save", save, "first")
    tractfs("rm", save)
    tractfs("reclaim", mount)
    save.mkdir()
    assert checkpoints(save) == []


def test_a_renamed_save_takes_its_checkpoints_along_and_leaves_them_to_its_old_name(mount, save):
    write_tree(save, {"area": "old"})
    tractfs("save", save, "first")
    os.rename(save, mount / "world.bak")
    save.mkdir()
    mount.remount()
    assert checkpoints(save) == checkpoints(mount / "world.bak") == ["first"]
    tractfs("rm", mount / "world.bak/.checkpoints/first")
    tractfs("reclaim", mount)
    assert checkpoints(mount / "world.bak") == []
    assert read_tree(save / ".checkpoints/first") == {"area": b"old"}


@pytest.mark.parametrize("rotation", [
    "rm -rf world.bak; mv world world.bak; mkdir world; echo $0 > world/area",
    "mkdir new; echo $0 > new/area; mv world world.bak; mv new world; rm -r world.bak",
    "mkdir new; echo $0 > new/area; rm -r world; mv new world",
    "mkdir new; echo $0 > new/area; rm -f world/*; mv -T new world"])
def test_history_survives_an_engine_that_rotates_its_directory(mount, save, rotation):
    for step in range(4):
        run("sh", "-ec", rotation, step, cwd=mount)
        tractfs("save", save, f"step-{step}")
    tractfs("reclaim", mount)
    mount.remount()
    assert read_tree(save / ".checkpoints") == {
        f"step-{step}/area": b"%d\n" % step for step in range(4)}


def test_removing_one_checkpoint_frees_only_its_own_blobs_and_only_at_reclaim(mount, save):
    for step in range(3):
        write_tree(save, {"area": noise(MIB, step)})
        tractfs("save", save, f"step-{step}")
    before = mount.settled_size()
    tractfs("rm", save / ".checkpoints/step-1")
    assert mount.settled_size() >= before
    tractfs("reclaim", mount)
    assert mount.settled_size() < before - MIB + 16 * KIB
    assert read_tree(save / ".checkpoints") == {
        "step-0/area": noise(MIB, 0), "step-2/area": noise(MIB, 2)}


@each_removal
def test_a_reader_keeps_its_bytes_through_the_removal_of_the_save_and_a_reclaim(
        mount, save, remove):
    write_tree(save, {"area": noise(MIB)})
    mount.remount()
    with open(save / "area", "rb") as reader:
        remove(save)
        tractfs("reclaim", mount)
        assert reader.read() == noise(MIB)


def test_undelete_restores_a_whole_rm_r_though_a_log_was_written_in_the_middle_of_it(mount, save):
    write_tree(save, {f"maps/{number}": "x" for number in range(2000)})
    with open(save / "maps/log", "ab", 0) as log, subprocess.Popen(["rm", "-r", save]) as removal:
        while removal.poll() is None:
            log.write(b"tick")
    tractfs("undelete", mount, "world")
    assert len(os.listdir(save / "maps")) == 2001


def test_undelete_does_not_bring_back_the_journal_of_a_finished_transaction(mount, save):
    require("sqlite3")
    run("sqlite3", save / "db", "create table t(x); insert into t values(7)")
    run("rm", "-r", save)
    tractfs("undelete", mount, "world")
    assert run("sqlite3", save / "db", "select x from t").stdout == "7\n"


def test_a_save_that_comes_back_under_another_name_has_its_checkpoints(mount, save):
    tractfs("save", write_tree(save, {"area": "old"}), "boss")
    tractfs("rm", save)
    tractfs("save", write_tree(save, {"area": "new"}), "later")
    tractfs("undelete", mount, "world", "--as", "old")
    assert (checkpoints(mount / "old"), checkpoints(save)) == (["boss"], ["boss", "later"])


def test_a_reclaim_leaves_an_engine_time_to_make_its_directory_again(mount, save):
    tractfs("save", write_tree(save, {"area": "old"}), "boss")
    run("rm", "-r", save)
    with subprocess.Popen([PROGRAM, "reclaim", mount], stdout=subprocess.DEVNULL) as reclaim:
        time.sleep(0.1)  # the engine's pace
        save.mkdir()
    assert (reclaim.returncode, read_tree(save / ".checkpoints")) == (0, {"boss/area": b"old"})
