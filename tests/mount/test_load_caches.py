"""After a load, the kernel's warm caches show exactly the checkpoint."""

import mmap
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import MIB, checkpoints, noise, run, tractfs
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree


def change_everything(save):
    write_tree(save, {"extra": "new", "areas/new/area": "new", "empty": noise(70_000)})
    with open(save / "areas/3_4.area", "r+b") as file:
        status = os.fstat(file.fileno())
        file.write(b"same size and time")
    os.utime(save / "areas/3_4.area", ns=(status.st_atime_ns, status.st_mtime_ns))
    os.truncate(save / "zeros", 10)
    shutil.rmtree(save / "areas/deep")
    write_tree(save, {"areas/deep": "was a directory"})
    (save / "case").unlink()
    write_tree(save, {"case/area": "was a file"})
    (save / "link").unlink()
    (save / "link").symlink_to("elsewhere")
    os.rename(save / "säve", save / "moved")
    (save / "-dash").unlink()
    (save / "same-2").chmod(0o600)
    (save / "hollow").chmod(0o700)
    os.setxattr(save / "areas", "user.note", b"changed")
    os.setxattr(save / "Case", "user.new", b"added")


def test_load_leaves_no_file_size_page_or_attribute_of_the_other_state(mount, save):
    first = snapshot(write_varied_tree(save))
    tractfs("save", save, "first")
    change_everything(save)
    second = snapshot(save)
    tractfs("save", save, "second")
    for name, expected in (("first", first), ("second", second)) * 2:
        tractfs("load", save, name)
        for path in first.keys() | second.keys():
            assert os.path.lexists(save / path) == (path in expected), path
        assert_same_tree(save, expected)
    mount.remount()
    assert_same_tree(save, second)


def test_unsaved_changes_become_an_undo_checkpoint_unless_discarded(save):
    tractfs("save", write_tree(save, {"area": "saved"}), "first")
    write_tree(save, {"area": "unsaved"})
    tractfs("load", save)
    write_tree(save, {"area": "discarded"})
    tractfs("load", save, "--discard")
    tractfs("load", save)
    assert read_tree(save) == {"area": b"saved"}
    [undo] = set(checkpoints(save)) - {"first"}
    assert read_tree(save / ".checkpoints" / undo) == {"area": b"unsaved"}


def test_readers_and_their_mappings_keep_the_old_bytes(mount, save):
    tractfs("save", write_tree(save, {"area": noise(MIB, 1)}))
    write_tree(save, {"area": noise(2 * MIB, 2), "extra": "doomed"})
    mount.remount()
    with (open(save / "area", "rb") as reader, open(save / "extra") as extra,
          mmap.mmap(reader.fileno(), 0, prot=mmap.PROT_READ) as mapping):
        tractfs("load", save, "--discard")
        tractfs("reclaim", mount)
        assert read_tree(save) == {"area": noise(MIB, 1)}
        assert mapping[:] == reader.read() == noise(2 * MIB, 2)
        assert extra.read() == "doomed"


def test_a_working_directory_stays_valid(save):
    tractfs("save", write_tree(save, {"maps/near/area": "old"}))
    write_tree(save, {"maps/near/area": "newer", "maps/near/extra": "x"})
    done = run("sh", "-ec", 'ls >/dev/null; "$TRACTFS" load ../.. >/dev/null; ls; cat area; pwd -P',
               cwd=save / "maps/near")
    assert done.stdout == f"area\nold{save}/maps/near\n"


@pytest.mark.parametrize("mapped", [False, True], ids=["open", "mapped"])
def test_load_refuses_and_names_an_area_that_is_open_for_writing(mount, save, mapped):
    tractfs("save", write_tree(save, {"maps/busy.area": "old", "other": "old"}), "first")
    write_tree(save, {"other": "new"})
    with open(save / "maps/busy.area", "r+b") as file:
        with mmap.mmap(file.fileno(), 0) if mapped else file:
            if mapped:
                file.close()
            assert "maps/busy.area" in tractfs("load", save, status=1).stderr
    assert (save / "other").read_text() == "new"
    assert checkpoints(save) == ["first"]
    with open(write_tree(mount / "second", {}) / "elsewhere", "w"):
        tractfs("load", save)
    assert (save / "other").read_text() == "old"


def test_load_restores_mtime_and_moves_ctime_on_the_paths_that_it_changes_only(mount, save):
    write_tree(save, {"maps/changed": "old", "maps/same": "x", "gone/area": "x", "calm/area": "x"})
    names = ["maps/changed", "maps", "gone", "gone/area", "maps/same", "calm", "calm/area"]
    before = {name: (save / name).stat() for name in names}
    tractfs("save", save)
    write_tree(save, {"maps/changed": "new", "maps/extra": "x"})
    shutil.rmtree(save / "gone")
    time.sleep(0.02)  # sets the load's times apart from those of the writes
    began = time.time_ns() - 10_000_000
    tractfs("load", save)
    for _ in range(2):
        after = {name: (save / name).stat() for name in names}
        assert all(after[name].st_mtime_ns == before[name].st_mtime_ns for name in names)
        assert [name for name in names if after[name].st_ctime_ns >= began] == names[:4]
        for name in names[4:]:
            assert (after[name].st_ino, after[name].st_ctime_ns) == (
                before[name].st_ino, before[name].st_ctime_ns)
        mount.remount()


def test_a_write_that_races_a_load_ends_in_the_save_or_in_an_undo_checkpoint(save):
    tractfs("save", write_tree(save, {"area": "first\n"}), "first")
    written, over = [], threading.Event()

    def play():
        while not over.is_set():
            with open(save / "area", "a") as file:
                print(len(written), file=file)
            written.append(str(len(written)))
            time.sleep(0.0002)  # the game's pace

    with ThreadPoolExecutor() as pool:
        playing = pool.submit(play)
        try:
            loads = [tractfs("load", save, "first", status=None).returncode for _ in range(200)]
        finally:
            over.set()
        playing.result()
    assert 0 in loads
    copies = [save / "area", *(save / ".checkpoints").glob("undo-*/area")]
    assert set(written) - {line for copy in copies for line in copy.read_text().split()} == set()
