"""Bad input names its cause and the way out, and odd but good input works."""

import ctypes
import os
import struct

import pytest

from support import (OTHER_USER, PROGRAM, checkpoints, lacking, mount_table, require_root, run,
                     tractfs, tractfs_json)
from syscalls import fails_with
from trees import assert_same_tree, read_tree, snapshot, walk, write_tree


@pytest.fixture
def point(work, new_mount):
    """An empty directory, for a daemon in the background."""
    directory = work / "point"
    directory.mkdir()
    yield directory
    if directory in mount_table():
        tractfs("unmount", directory)


def assert_refused(words, *phrases, status=1, **options):
    message = tractfs(*words, status=status, **options).stderr
    assert all(os.fspath(phrase) in message for phrase in phrases), message


def test_a_directory_that_is_not_a_store_is_left_alone(work, point):
    mine = write_tree(work / "mine", {"area": "mine"})
    assert_refused(["mount", mine, point], mine, "not a tractfs store", "tractfs init")
    assert_refused(["mount", work / "missing", point], "missing", "tractfs init")
    assert_refused(["init", mine], mine, "not empty")
    for command in ("list", "save", "load", "rm", "reclaim", "check", "du", "config", "unmount"):
        assert_refused([command, mine], mine, "tractfs mount")
    assert read_tree(mine) == {"area": b"mine"}
    assert not (work / "missing").exists()


def test_a_mounted_store_is_neither_mounted_nor_made_again(mount, store, save, point):
    assert_refused(["mount", store, point], "already mounted", mount, "tractfs unmount")
    assert_refused(["init", store], "a store already")
    assert os.listdir(mount.remount()) == ["world"]


def test_a_store_of_a_newer_format_is_refused_untouched(store, point):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint32
    for mirror in store.path.glob("catalog.*"):
        old = mirror.read_bytes()
        header = old[:8] + struct.pack("<I", 99)
        mirror.write_bytes(header + struct.pack("<I", xxh3(header, len(header))) + old[16:])
    before = snapshot(store)
    for words in (["mount", store, point], ["list", store], ["check", store, "--repair"]):
        assert_refused(words, "format 99", "newer")
    assert_same_tree(store, before)


def test_a_mount_point_must_be_an_empty_directory_outside_the_store(store, point):
    write_tree(point, {"area": "mine"})
    assert_refused(["mount", store, point], point, "not empty")
    assert_refused(["mount", store, point / "area"], "area", "ot a directory")
    assert_refused(["mount", store, point / "missing"], "make the directory")
    assert_refused(["mount", store, store], "store itself")


def test_a_mount_left_stale_by_a_crash_says_how_to_clear_it(mount, store, save):
    tractfs("save", write_tree(save, {"area": "saved"}))
    mount.process.kill()
    mount.wait(None)
    for words in (["mount", store, mount], ["list", mount], ["save", save], ["log", save / "area"]):
        assert_refused(words, "has died", "tractfs unmount")
    tractfs("unmount", f"{mount.path}/")
    assert read_tree(mount.start()) == {"world/area": b"saved"}


def test_a_missing_dev_fuse_is_named(store, point):
    require_root()
    if run("unshare", "--mount", "true", status=None).returncode:
        lacking("mount namespaces are not allowed here")
    script = 'mount -t tmpfs none /dev && exec "$0" mount "$1" "$2"'
    done = run("unshare", "--mount", "sh", "-c", script, PROGRAM, store, point, status=1)
    assert "/dev/fuse" in done.stderr and "modprobe" in done.stderr


def test_an_ordinary_user_mounts_or_is_told_that_dev_fuse_is_closed(store, point):
    run("chown", "-R", OTHER_USER, store, point, status=None)
    if run("test", "-w", "/dev/fuse", user=OTHER_USER, status=None).returncode:
        assert_refused(["mount", store, point], "/dev/fuse", "Permission denied", user=OTHER_USER)
        return
    tractfs("mount", store, point, user=OTHER_USER)
    run("mkdir", point / "world", user=OTHER_USER)
    tractfs("unmount", point, user=OTHER_USER)
    assert "world" in tractfs("list", store, user=OTHER_USER).stdout


def test_another_users_store_is_called_closed_and_not_missing(store, point):
    for words in (["list", store], ["list", store.path / "world"], ["mount", store, point]):
        assert_refused(words, "Permission denied", user=OTHER_USER)


def test_unknown_and_duplicate_names_change_nothing(mount, save):
    assert_refused(["load", save], "name a checkpoint")
    tractfs("save", write_tree(save, {"area": "saved"}), "boss")
    write_tree(save, {"area": "played"})
    assert_refused(["save", save, "boss"], "already has", "another name")
    assert_refused(["load", save, "bos", "--discard"], "did you mean 'boss'")
    assert_refused(["load", save, save / ".checkpoints/boss"], "just a checkpoint's name")
    assert_refused(["rm", save / ".checkpoints/nothing"], "no checkpoint 'nothing'", "tractfs list")
    assert_refused(["rm", save / ".checkpoints"], "neither a save nor a checkpoint")
    assert_refused(["rm", save / "area"], "inside the save")
    assert_refused(["rm", mount], "whole store")
    assert_refused(["save", mount / "wrold"], "did you mean 'world'")
    assert_refused(["fork", save, save], "already exists")
    assert_refused(["fork", save, "twin"], "MOUNT/SAVE")
    for name in ("a/b", "..", ".control", "n" * 256):
        assert_refused(["save", save, name], "255 bytes")
    assert (read_tree(mount), checkpoints(save)) == ({"world/area": b"played"}, ["boss"])


@pytest.mark.parametrize("option, hint", [
    ("alow_other", "did you mean 'allow_other'"), ("auto=soon", "number of seconds"),
    ("cache=1", "such as 64M"), ("save=a/b", "no slash"), ("auto_unmount", "leave it out")])
def test_a_mistyped_mount_option_mounts_nothing(store, point, option, hint):
    assert_refused(["mount", store, point, "-o", option], hint, status=2)
    assert point not in mount_table()


@pytest.mark.parametrize("name", ["two words", os.fsdecode(b"\xff\xfe"), "a,b\\c\n\t#", "-dash"])
@pytest.mark.usefixtures("new_mount")
def test_odd_names_relative_paths_slashes_and_links_work_in_every_command(work, name):
    def command(verb, *words, cwd=work):
        return tractfs(verb, "--", *words, cwd=cwd)

    store, point, save = f"{name}.store/", f"{name}.mnt/", f"link/{name}/"
    (work / point).mkdir()
    (work / "link").symlink_to(point)
    command("init", store)
    command("mount", store, "link/")
    write_tree(work / save, {f"{name}/{name}": "saved"})
    command("save", ".", name, cwd=work / save)
    write_tree(work / save, {f"{name}/{name}": "played"})
    for words in (["status", save], ["list", save], ["list", store], ["du", save], ["map", save],
                  ["log", f"{save}{name}/{name}"], ["diff", f"{save}.checkpoints/{name}/", save],
                  ["pin", save, name, f"{name}2"], ["fork", save, f"{point}{name}2/"],
                  ["rm", f"link//{name}2/"], ["undelete", "link/", f"{name}2"], ["stats", "link"],
                  ["config", point], ["reclaim", "link/."], ["check", store]):
        command(*words)
    command("load", "..", cwd=work / save / name)
    command("unmount", "link/")
    command("extract", store, name, f"{name}.out/")
    assert read_tree(work / f"{name}.out") == {f"{name}/{name}": b"saved"}


def test_a_read_only_mount_reports_but_changes_nothing(mount, store, save):
    tractfs("save", write_tree(save, {"area": "saved"}), "one")
    mount.stop()
    before = snapshot(store)
    mount.remount("ro")
    with fails_with("EROFS"):
        (save / "area").write_text("played")
    for words in (["save", save], ["load", save], ["rm", save], ["fork", save, mount / "twin"],
                  ["reclaim", mount], ["config", mount, "keep-daily=1"]):
        assert_refused(words, "read-only", "without -o ro")
    assert tractfs_json("check", mount)["ok"]
    mount.stop()
    assert_same_tree(store, before)


def test_one_save_mounted_by_itself_takes_the_commands(mount, store, save, point):
    write_tree(save, {"area": "saved"})
    mount.stop()
    assert_refused(["mount", store, point, "-o", "save=wrold"], "no save named 'wrold'")
    tractfs("mount", store, point, "-o", "save=world,auto=off")
    tractfs("save", point, "one")
    write_tree(point, {"area": "played"})
    tractfs("fork", point, store.path / "twin")
    tractfs("load", point / "area", "one")
    assert_refused(["rm", point], "unmount it first")
    assert read_tree(point) == {"area": b"saved"}
    assert [item["name"] for item in tractfs_json("list", store)["saves"]] == ["twin", "world"]


@pytest.mark.options("inode32", "show_checkpoints")
def test_inode32_numbers_are_small_and_unique(mount, save):
    tractfs("save", write_tree(save, {"a/area": "1", "b": "2"}), "one")
    tractfs("fork", save, mount / "twin")
    numbers = [path.lstat().st_ino for path in walk(mount)]
    assert len(set(numbers)) == len(numbers) > 10
    assert max(numbers) < 1 << 32


def test_a_path_variable_that_leads_into_the_mount_hangs_nothing(new_mount, work, monkeypatch):
    monkeypatch.setenv("PATH", f"{work}/games/bin:{os.environ['PATH']}")
    assert os.listdir(new_mount(path=work / "games")) == []
