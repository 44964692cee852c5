"""No state that is taken of a save on the mount holds a half-written file."""

import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from chatter import in_background
from support import KIB, checkpoints, run, tractfs, tractfs_json, wait_until
from trees import read_tree, states, write_tree
from witness import await_quiet_times

QUIET = 0.2
eager = pytest.mark.options(f"auto={QUIET}")


def by_truncating(path):
    return open(path, "wb", 0)


def by_ftruncate(path):
    """As .NET does."""
    file = open(os.open(path, os.O_RDWR | os.O_CREAT), "r+b", 0)
    file.truncate(0)
    return file


def after_a_backup(path):
    path.rename(f"{path}.bak")
    return open(path, "xb", 0)


def after_deleting(path):
    path.unlink()
    return open(path, "xb", 0)


each_way_to_write = pytest.mark.parametrize(
    "begin", [by_truncating, by_ftruncate, after_a_backup, after_deleting])


def control(save, line):
    with open(save / ".checkpoints/.control", "r+b", 0) as file:
        file.write(line.encode())
        return file.read().decode()


each_way_to_save = pytest.mark.parametrize("take", [
    lambda save: control(save, "save quick"), lambda save: (save / ".checkpoints/quick").mkdir()],
    ids=["control", "mkdir"])


@each_way_to_write
def test_save_fork_and_freeze_take_the_previous_bytes_and_say_so(mount, save, begin):
    tractfs("save", write_tree(save, {"maps/slot": "whole"}))
    with begin(save / "maps/slot") as slot, open(save / "maps/new", "wb", 0) as new:
        slot.write(b"ha")
        new.write(b"ha")
        saved = tractfs("save", save, "quick")
        forked = tractfs_json("fork", save, mount / "fork")
        frozen = tractfs("freeze", save, "--", "sh", "-c",
                         'cd "$TRACTFS_FROZEN"; ls maps; cat maps/slot')
        slot.write(b"lf")
    assert saved.stdout == "quick\n" and "still being written" in saved.stderr
    assert sorted(forked["unfinished"]) == ["maps/new", "maps/slot"]
    assert frozen.stdout.endswith("whole") and "new" not in frozen.stdout
    for taken in (save / ".checkpoints/quick", mount / "fork"):
        assert {name: data for name, data in read_tree(taken).items()
                if name != "maps/slot.bak"} == {"maps/slot": b"whole"}
    assert tractfs_json("save", save, "later")["unfinished"] == []
    assert (save / ".checkpoints/later/maps/slot").read_text() == "half"
    tractfs("check", mount)
    run("rm", "-r", mount / "fork")


@each_way_to_write
def test_a_push_sends_the_previous_bytes(mount, save, remote, new_mount, begin):
    tractfs("save", write_tree(save, {"slot": "whole"}))
    with begin(save / "slot") as slot, open(save / "new", "wb", 0) as new:
        slot.write(b"ha")
        new.write(b"ha")
        tractfs("push", mount, remote)
        slot.write(b"lf")
    tractfs("pull", other := new_mount(), remote)
    assert (other / "world/slot").read_text() == "whole" and not (other / "world/new").exists()
    tractfs("push", mount, remote)
    tractfs("pull", other, remote)
    assert read_tree(other / "world") == read_tree(save)


@eager
@each_way_to_write
def test_a_write_that_stalls_holds_the_automatic_checkpoint_back(save, begin):
    write_tree(save, {"slot": "old"})
    wait_until(lambda: checkpoints(save), "the first checkpoint")
    with begin(save / "slot") as slot:
        for piece in (b"half", b" and half"):
            await_quiet_times(save, 3)
            slot.write(piece)
    wait_until(lambda: states(save)[-1]["slot"] == b"half and half", "the second checkpoint")
    assert [state["slot"] for state in states(save)] == [b"old", b"half and half"]


@eager
@pytest.mark.parametrize("name, mode", [("session.lock", "wb"), ("000003.log", "wb"),
                                        ("map.sqlite-wal", "w+b"), ("record", "ab")])
def test_a_new_file_of_a_kind_that_stays_open_is_in_checkpoints_at_once(save, name, mode):
    with open(save / name, mode, 0) as file:
        file.write(b"\0first")
        wait_until(lambda: {name: b"\0first"} in states(save), "a checkpoint", seconds=10)
        file.write(b" second")
        assert tractfs_json("save", save, "named")["unfinished"] == []
    assert read_tree(save / ".checkpoints/named") == {name: b"\0first second"}


@each_way_to_save
def test_what_the_saving_thread_wrote_itself_counts_as_finished(mount, save, take):
    write_tree(save, {"own": "old", "handed over": "old"})
    with open(save / "own", "wb", 0) as own, open(save / "new", "wb", 0) as new, \
            open(save / "handed over", "wb", 0) as other, ThreadPoolExecutor() as pool:
        own.write(b"mine")
        new.write(b"mine")
        pool.submit(other.write, b"ha").result()
        assert take(save) in (None, "ok quick\n")
    assert read_tree(save / ".checkpoints/quick") == {"own": b"mine", "new": b"mine",
                                                      "handed over": b"old"}
    assert "world/handed over is still being written" in mount.log()


@each_way_to_save
def test_a_save_waits_for_a_write_without_holding_it_up(save, take):
    write_tree(save, {"area": "old"})
    with ThreadPoolExecutor() as pool:
        with open(save / "area", "wb", 0) as area:
            saving = pool.submit(take, save)
            for _ in range(10):
                area.write(b"piece")
                time.sleep(0.01)  # the game's pace
        saving.result()
    assert read_tree(save / ".checkpoints/quick") == {"area": b"piece" * 10}


def streaming(save, names):
    """A thread that writes the areas out again and again, each in 8 pieces, in every way."""
    def stream(stop):
        ways = itertools.cycle([by_truncating, by_ftruncate, after_a_backup])
        for turn, name in enumerate(itertools.cycle(names)):
            with next(ways)(save / name) as area:
                for _ in range(8):
                    area.write(bytes([turn % 256]) * 4 * KIB)
            if stop.is_set():
                return

    return in_background(stream)


def test_no_quicksave_beside_a_streaming_thread_holds_a_cut_area(save):
    names = [f"{number}.area" for number in range(4)]
    tractfs("save", write_tree(save, dict.fromkeys(names, bytes(32 * KIB))))
    seen = set()
    with streaming(save, names):
        for _ in range(200):
            assert control(save, "save quick --replace") == "ok quick\n"
            areas = read_tree(save / ".checkpoints/quick").values()
            assert all(data == data[:1] * 32 * KIB and data for data in areas)
            seen.update(areas)
    assert len(seen) > 10
