"""Checkpoints as an engine with only file I/O sees them, and the instant that they hold."""

import mmap
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import KIB, MIB, checkpoints, noise, run, tractfs, tractfs_json
from syscalls import fails_with
from trees import read_tree, write_tree

each_way = pytest.mark.parametrize("take", [
    lambda save, name: tractfs("save", save, name),
    lambda save, name: (save / ".checkpoints" / name).mkdir()], ids=["save", "mkdir"])


def test_an_engine_saves_lists_reads_and_drops_checkpoints_with_file_calls(mount, save):
    shelf = save / ".checkpoints"
    assert os.listdir(shelf) == []
    for name in ("before-boss", "after boss"):
        write_tree(save, {"areas/3_4.area": name})
        (shelf / name).mkdir()
    with fails_with("EEXIST"):
        (shelf / "before-boss").mkdir()
    mount.kill()
    mount.start()
    assert sorted(os.listdir(shelf)) == ["after boss", "before-boss"]
    assert (shelf / "before-boss/areas/3_4.area").read_text() == "before-boss"
    (shelf / "before-boss").rmdir()
    assert os.listdir(shelf) == ["after boss"]
    assert not (shelf / "before-boss/areas/3_4.area").exists()


def test_a_checkpoint_name_used_again_shows_the_new_state(save):
    for text in ("first", "second, longer"):
        assert not (save / ".checkpoints/quick").exists()
        tractfs("save", write_tree(save, {"area": text}), "quick")
        assert read_tree(save / ".checkpoints/quick") == {"area": text.encode()}
        tractfs("rm", save / ".checkpoints/quick")


def test_copies_pass_checkpoints_by_unless_the_mount_shows_them(mount, save, work):
    tractfs("save", write_tree(save, {"area": "x"}), "first")
    run("cp", "-r", save, work / "copy")
    assert os.listdir(work / "copy") == ["area"]
    mount.remount("show_checkpoints")
    assert read_tree(save) == {"area": b"x", ".checkpoints/first/area": b"x"}


def test_nothing_in_a_checkpoint_can_be_changed(save):
    tractfs("save", write_tree(save, {"maps/area": "kept", "live": "x"}), "first")
    old = save / ".checkpoints/first"
    area = old / "maps/area"
    for change in (lambda: open(area, "r+"), lambda: open(area, "w"), lambda: os.truncate(area, 0),
                   lambda: os.open(area, os.O_RDONLY | os.O_TRUNC), area.unlink,
                   lambda: area.chmod(0o600), lambda: os.utime(area), (old / "new").touch,
                   (old / "new").mkdir, lambda: os.setxattr(area, "user.a", b""),
                   lambda: os.rename(area, save / "moved"), lambda: os.rename(save / "live", area),
                   lambda: os.link(save / "live", old / "new"), lambda: os.mkfifo(old / "new"),
                   (save / ".checkpoints/file").touch):
        with fails_with("EROFS", "EPERM", "EACCES", "EXDEV"):
            change()
    assert read_tree(old) == {"maps/area": b"kept", "live": b"x"}
    assert checkpoints(save) == ["first"]


@each_way
def test_a_checkpoint_holds_unsynced_writes_but_no_rewrite_of_another_thread(mount, save, take):
    write_tree(save, {"patched": "old bytes", "rewritten": "old bytes"})
    mount.remount()
    with open(save / "patched", "r+b", 0) as patched, open(save / "rewritten", "wb", 0) as anew:
        patched.write(b"new")
        anew.write(b"half")
        with ThreadPoolExecutor() as pool:
            pool.submit(take, save, "midway").result()
        patched.write(b" later")
        anew.write(b" and the rest")
    expected = {"patched": b"new bytes", "rewritten": b"old bytes"}
    assert read_tree(save / ".checkpoints/midway") == expected
    mount.remount()
    assert read_tree(save / ".checkpoints/midway") == expected
    assert read_tree(save) == {"patched": b"new later", "rewritten": b"half and the rest"}


@each_way
def test_a_checkpoint_holds_pages_dirtied_through_a_mapping(save, take):
    write_tree(save, {"tiles": bytes(MIB)})
    with open(save / "tiles", "r+b") as file:
        mapping = mmap.mmap(file.fileno(), 0)
    with mapping:
        for turn in range(5):
            mapping[:] = noise(MIB, turn)
            take(save, f"turn-{turn}")
    for turn in range(5):
        assert (save / f".checkpoints/turn-{turn}/tiles").read_bytes() == noise(MIB, turn)


def test_a_fork_holds_unsynced_writes_and_dirty_pages(mount, save):
    write_tree(save, {"tiles": bytes(8 * KIB)})
    with open(save / "tiles", "r+b", 0) as file, mmap.mmap(file.fileno(), 0) as mapping:
        file.write(b"written")
        mapping[-6:] = b"mapped"
        tractfs("fork", save, mount / "fork")
        mapping[:] = noise(8 * KIB)
    assert (mount / "fork/tiles").read_bytes() == b"written".ljust(8 * KIB - 6, b"\0") + b"mapped"


def test_a_checkpoint_under_a_busy_writer_is_one_instant_across_files(save):
    write_tree(save, {f"{number}.area": "" for number in range(8)})
    files = [open(save / f"{number}.area", "r+b", 0) for number in range(8)]
    finished = threading.Event()

    def stamp_each_file_in_turn():
        turn = 0
        while not finished.is_set():
            turn += 1
            for file in files:
                os.pwrite(file.fileno(), turn.to_bytes(8, "little") * 256, 0)

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(stamp_each_file_in_turn)
        try:
            names = [tractfs("save", save).stdout.strip() for _ in range(20)]
        finally:
            finished.set()
        writing.result()
    for file in files:
        file.close()
    instants = set()
    for name in names:
        contents = read_tree(save / ".checkpoints" / name).values()
        assert all(data == data[:8] * 256 for data in contents)
        turns = [int.from_bytes(data[:8], "little") for data in contents]
        assert turns == sorted(turns, reverse=True) and turns[0] - turns[-1] <= 1
        instants.add(turns[0])
    assert len(instants) > 1


def test_save_load_fork_and_rm_do_not_read_the_world(mount, save):
    # An idle daemon would read it, to shrink it.
    tractfs("config", mount, "shrink", "off")
    # Directory by directory, or on a slow machine each commit would lengthen every one's deltas.
    write_tree(save, {f"maps/{area // 100}/{area}": noise(300, area) for area in range(4000)})
    tractfs("save", save, "first")
    mount.remount()
    write_tree(save, {"maps/7/707": "changed"})
    tractfs("save", save, "second")
    tractfs("load", save, "first")
    tractfs("fork", save, mount / "fork")
    tractfs("rm", mount / "fork")
    assert tractfs_json("stats", mount)["decoded_bytes"] < 64 * KIB
