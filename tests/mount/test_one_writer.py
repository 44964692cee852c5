"""A store has one writer, even on a network share, and that writer notices when it is gone."""

import os
import shutil

import pytest

from support import MIB, MountRefused, Store, noise, require, run, tractfs, tractfs_json
from syscalls import fails_with
from trees import read_tree, write_tree


def test_two_hosts_that_share_only_the_locks_of_files_cannot_both_write(work, new_store, new_mount):
    require("bindfs")
    (work / "share").mkdir()
    new_store(work / "share/store")
    for host in ("a", "b"):
        (work / host).mkdir()
        run("bindfs", "--no-allow-other", "--multithreaded", "--enable-lock-forwarding",
            work / "share", work / host)
    first = new_mount(Store(work / "a/store"))
    with pytest.raises(MountRefused, match="in use by another machine"):
        new_mount(Store(work / "b/store"))
    assert "another machine" in tractfs("list", work / "b/store", status=1).stderr
    tractfs("save", write_tree(first / "world", {"area": "first"}))
    first.stop()
    assert read_tree(new_mount(Store(work / "b/store")) / "world") == {"area": b"first"}


def test_a_directory_that_is_no_store_gets_no_lock_file(work):
    (work / "plain").mkdir()
    (work / "mnt").mkdir()
    tractfs("mount", work / "plain", work / "mnt", status=1)
    assert not os.listdir(work / "plain")


def remove(store, backup):
    shutil.rmtree(store)


def empty(store, backup):
    for path in store.iterdir():
        path.unlink()


def restore(store, backup):
    shutil.rmtree(store)
    shutil.copytree(backup, store)


@pytest.mark.parametrize("harm", [remove, empty, restore])
@pytest.mark.parametrize("size", [100, MIB], ids=["open pack", "sealed pack"])
def test_a_commit_to_a_store_that_is_gone_fails_and_says_why(mount, store, save, work, harm, size):
    tractfs("save", write_tree(save, {"old": noise(size)}))
    mount.remount()
    shutil.copytree(store, work / "backup")
    assert (save / "old").read_bytes() == noise(size)
    harm(store.path, work / "backup")
    with open(save / "new", "xb", 0) as file:
        file.write(b"only in memory")
        with fails_with("EIO"):
            os.fsync(file.fileno())
    assert "removed or replaced" in tractfs("save", save, status=1).stderr
    assert "removed or replaced" in mount.log()
    assert read_tree(save) == {"old": noise(size), "new": b"only in memory"}
    tractfs("unmount", mount, status=None)
    mount.wait(None)
    if harm is restore:
        assert read_tree(mount.start() / "world") == {"old": noise(size)}


def test_a_pack_that_is_replaced_under_the_daemon_stops_it(mount, store, save):
    tractfs("save", write_tree(save, {"area": "one"}))
    [pack] = store.path.glob("*.pack")
    os.replace(shutil.copy(pack, store.path / "arriving"), pack)
    done = tractfs("save", write_tree(save, {"area": "two"}), status=1)
    assert "removed or replaced" in done.stderr
    tractfs("unmount", mount, status=None)
    mount.wait(None)


def test_a_backup_that_is_copied_over_the_store_in_place_stops_it(mount, store, save, work):
    tractfs("save", write_tree(save, {"area": "one"}))
    shutil.copytree(store, work / "backup")
    tractfs("save", write_tree(save, {"area": noise(5000)}))
    shutil.copytree(work / "backup", store, dirs_exist_ok=True)
    done = tractfs("save", write_tree(save, {"more": "three"}), status=1)
    assert "removed or replaced" in done.stderr
    assert (save / "more").read_text() == "three"
    tractfs("unmount", mount, status=None)
    mount.wait(None)
    assert read_tree(mount.start() / "world") == {"area": b"one"}


def test_check_does_not_call_a_removed_store_sound(mount, store, save):
    tractfs("save", write_tree(save, {"area": "one"}))
    shutil.rmtree(store)
    assert "removed or replaced" in tractfs("check", mount, status=1).stderr
    assert "removed or replaced" in tractfs_json("stats", mount)["stopped"]
    tractfs("unmount", mount, status=None)
    mount.wait(None)


def test_moving_a_mounted_store_does_no_harm(mount, store, save, work):
    tractfs("save", write_tree(save, {"area": "one"}))
    store.path = store.path.rename(work / "moved")
    tractfs("save", write_tree(save, {"area": noise(20 * MIB)}))
    tractfs("check", mount)
    assert read_tree(mount.remount() / "world") == {"area": noise(20 * MIB)}
