"""A save is an ordinary directory."""

import fcntl
import mmap
import os
import socket
import stat
import sys

import pytest

import syscalls
from support import KIB, MIB, checkpoints, noise, require_root, run, tractfs, tractfs_json
from syscalls import fails_with, fallocate
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree


def test_every_kind_of_file_and_attribute_survives_a_remount_a_checkpoint_and_a_fork(
        mount, save, work):
    expected = snapshot(write_varied_tree(work / "plain"))
    write_varied_tree(save)
    assert_same_tree(save, expected)
    tractfs("save", save, "first")
    tractfs("fork", save, mount / "fork")
    mount.remount()
    for tree in (save, save / ".checkpoints/first", mount / "fork"):
        assert_same_tree(tree, expected)


def test_a_name_may_have_255_bytes_and_no_more(mount, save):
    for directory in (mount.path, save):
        (directory / ("n" * 255)).mkdir()
        with fails_with("ENAMETOOLONG"):
            (directory / ("n" * 256)).mkdir()
        with fails_with("ENAMETOOLONG"):
            (directory / ("n" * 256)).stat()
    assert os.statvfs(save).f_namemax == 255


def test_directories_nest_two_hundred_deep(mount, save):
    name = "d/" * 200 + "leaf"
    write_tree(save, {name: "deep"})
    mount.remount()
    assert (save / name).read_text() == "deep"
    mount.stop()
    mount.store.check()


def test_owners_and_special_mode_bits_are_kept(mount, save):
    require_root()
    write_tree(save, {"area": "x"})
    (save / "link").symlink_to("area")
    os.chown(save / "area", 1234, 4_000_000_000)
    os.chown(save / "link", 7, 8, follow_symlinks=False)
    os.chown(save, 55, 66)
    (save / "area").chmod(0o6751)
    save.chmod(0o1770)
    mount.remount()
    assert [(status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode))
            for status in map(os.lstat, (save, save / "area", save / "link"))] == [
        (55, 66, 0o1770), (1234, 4_000_000_000, 0o6751), (7, 8, 0o777)]


def test_a_setgid_directory_hands_down_its_group(save):
    require_root()
    os.chown(save, -1, 4321)
    save.chmod(0o2775)
    write_tree(save, {"inner/area": "x"})
    assert (save / "inner").stat().st_mode & stat.S_ISGID
    assert (save / "inner/area").stat().st_gid == 4321


@pytest.mark.parametrize("time", [0, 1, -1_500_000_001, 1_700_000_000_999_999_999, 2**33 * 10**9])
def test_times_keep_their_nanoseconds(mount, save, time):
    write_tree(save, {"inner/area": "x"})
    paths = (save, save / "inner", save / "inner/area")
    for path in paths:
        os.utime(path, ns=(time + 5, time))
    mount.remount()
    for path in paths:
        assert (path.stat().st_atime_ns, path.stat().st_mtime_ns) == (time + 5, time)


def test_fifos_and_sockets_carry_data(save, monkeypatch):
    os.mkfifo(save / "pipe")
    with open(save / "pipe", "r+b", 0) as pipe:
        pipe.write(b"through")
        assert pipe.read(7) == b"through"
    monkeypatch.chdir(save)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as receiver:
        receiver.bind("socket")
        receiver.sendto(b"hello", "socket")
        assert receiver.recv(10) == b"hello"
    monkeypatch.chdir("/")


def test_xattrs_can_be_made_replaced_listed_and_removed(mount, save):
    area = write_tree(save, {"area": "x"}) / "area"
    with fails_with("ENODATA"):
        os.setxattr(area, "user.a", b"1", os.XATTR_REPLACE)
    os.setxattr(area, "user.a", b"1", os.XATTR_CREATE)
    with fails_with("EEXIST"):
        os.setxattr(area, "user.a", b"2", os.XATTR_CREATE)
    os.setxattr(area, "user.a", noise(3000), os.XATTR_REPLACE)
    os.setxattr(area, "user.empty", b"")
    os.setxattr(area, "user.gone", b"soon")
    os.removexattr(area, "user.gone")
    mount.remount()
    assert {name: os.getxattr(area, name) for name in os.listxattr(area)} == {
        "user.a": noise(3000), "user.empty": b""}
    with fails_with("ENODATA"):
        os.removexattr(area, "user.gone")


def test_a_sparse_file_of_a_terabyte_reads_as_zeros_and_reports_its_holes(mount, save):
    far = 1 << 40
    with open(save / "sparse", "wb", 0) as file:
        file.write(b"head")
        os.pwrite(file.fileno(), b"tail", far)
    for _ in range(2):
        with open(save / "sparse", "rb", 0) as file:
            assert os.pread(file.fileno(), 8, 0) == b"head\0\0\0\0"
            assert os.pread(file.fileno(), 100, far // 2) == bytes(100)
            assert os.pread(file.fileno(), 100, far - 2) == b"\0\0tail"
            assert 4 <= file.seek(0, os.SEEK_HOLE) <= MIB
            assert far - MIB <= file.seek(2 * MIB, os.SEEK_DATA) <= far
            with fails_with("ENXIO"):
                file.seek(far + 4, os.SEEK_DATA)
        mount.remount()


def test_two_appenders_never_overwrite_each_other(save):
    with open(save / "log", "ab", 0) as first, open(save / "log", "ab", 0) as second:
        for _ in range(100):
            first.write(b"aa")
            second.write(b"b")
    assert (save / "log").read_bytes() == b"aab" * 100


@pytest.mark.parametrize("stored", [False, True], ids=["fresh", "stored"])
def test_bytes_cut_off_by_truncate_do_not_come_back_when_the_file_grows(mount, save, stored):
    write_tree(save, {"area": noise(300_000)})
    if stored:
        mount.remount()
    os.truncate(save / "area", 100_001)
    os.truncate(save / "area", 250_000)
    mount.remount()
    assert (save / "area").read_bytes() == noise(300_000)[:100_001].ljust(250_000, b"\0")


def test_fallocate_extends_punches_and_zeroes(mount, save):
    expected = bytearray(noise(200_000))
    with open(save / "area", "w+b", 0) as file:
        file.write(expected)
        fallocate(file, 0, 1000, 1000)
        fallocate(file, syscalls.KEEP_SIZE, 0, MIB)
        assert os.fstat(file.fileno()).st_size == 200_000
        fallocate(file, syscalls.PUNCH_HOLE | syscalls.KEEP_SIZE, 5001, 70_000)
        expected[5001:75_001] = bytes(70_000)
        fallocate(file, syscalls.ZERO_RANGE, 190_000, 20_000)
        expected[190_000:] = bytes(20_000)
        fallocate(file, 0, 0, 300_000)
        expected += bytes(90_000)
        with fails_with("EOPNOTSUPP"):
            fallocate(file, syscalls.COLLAPSE_RANGE, 0, 4096)
    mount.remount()
    assert (save / "area").read_bytes() == expected


def test_a_shared_mapping_agrees_with_read_and_write_and_outlives_its_descriptor(mount, save):
    write_tree(save, {"area": bytes(64 * KIB)})
    with open(save / "area", "r+b", 0) as file:
        mapping = mmap.mmap(file.fileno(), 0)
        file.write(b"written")
    with mapping:
        assert mapping[:7] == b"written"
        mapping[40_000:40_006] = b"mapped"
        assert (save / "area").read_bytes()[40_000:40_006] == b"mapped"
        mapping[-4:] = b"late"
    mount.remount()
    data = (save / "area").read_bytes()
    assert (data[:7], data[40_000:40_006], data[-4:]) == (b"written", b"mapped", b"late")


@pytest.mark.parametrize("call", ["flock", "lockf"])
def test_a_lock_keeps_out_another_process_until_it_is_let_go(save, call):
    rival = (sys.executable, "-c", "import fcntl, sys\n"
             f"try: fcntl.{call}(open(sys.argv[1], 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
             "except BlockingIOError: sys.exit(3)", save / "area")
    with open(save / "area", "w") as file:
        getattr(fcntl, call)(file, fcntl.LOCK_EX)
        run(*rival, status=3)
        tractfs("save", save)
        run(*rival, status=3)
    run(*rival)


def test_an_unlinked_file_stays_usable_and_leaves_no_name(mount, save):
    with open(save / "area", "w+b", 0) as file:
        file.write(noise(100_000))
        (save / "area").unlink()
        assert os.listdir(save) == []
        file.write(b"more")
        os.fsync(file.fileno())
        os.fchmod(file.fileno(), 0o600)
        status = os.fstat(file.fileno())
        assert (status.st_nlink, status.st_size, status.st_mode & 0o777) == (0, 100_004, 0o600)
        write_tree(save, {"area": "another"})
        assert os.pread(file.fileno(), MIB, 0) == noise(100_000) + b"more"
    mount.remount()
    assert read_tree(save) == {"area": b"another"}


def test_rename_replaces_a_file_while_its_reader_keeps_the_old_bytes(save):
    write_tree(save, {"area": "old", "area.tmp": "new"})
    inode = (save / "area.tmp").stat().st_ino
    with open(save / "area") as reader:
        os.rename(save / "area.tmp", save / "area")
        assert reader.read() == "old"
    assert read_tree(save) == {"area": b"new"}
    assert (save / "area").stat().st_ino == inode


def test_rename_honours_its_flags(mount, save):
    write_tree(save, {"a": "A", "b": "B", "directory/c": "C"})
    with fails_with("EEXIST"):
        syscalls.rename(save / "a", save / "b", syscalls.RENAME_NOREPLACE)
    with fails_with("ENOENT"):
        syscalls.rename(save / "a", save / "none", syscalls.RENAME_EXCHANGE)
    with fails_with("EINVAL", "EPERM"):
        syscalls.rename(save / "a", save / "none", syscalls.RENAME_WHITEOUT)
    syscalls.rename(save / "a", save / "b", syscalls.RENAME_EXCHANGE)
    syscalls.rename(save / "a", save / "directory", syscalls.RENAME_EXCHANGE)
    syscalls.rename(save / "b", save / "a/new", syscalls.RENAME_NOREPLACE)
    mount.remount()
    assert read_tree(save) == {"directory": b"B", "a/c": b"C", "a/new": b"A"}


def test_only_an_empty_directory_can_be_removed_or_replaced(mount, save):
    write_tree(save, {"full/area": "x", "other/area": "y"})
    write_tree(mount / "second", {"area": "z"})
    (save / "empty").mkdir()
    for refused in (lambda: os.rmdir(save / "full"), lambda: os.rmdir(save),
                    lambda: os.rename(save / "other", save / "full"),
                    lambda: os.rename(mount / "second", save)):
        with fails_with("ENOTEMPTY"):
            refused()
    os.rename(save / "other", save / "empty")
    assert read_tree(save) == {"full/area": b"x", "empty/area": b"y"}


def test_a_file_moves_between_saves_and_the_top_level_even_while_it_is_written(mount, save):
    (mount / "second").mkdir()
    with open(save / "area", "wb", 0) as file:
        file.write(b"one ")
        os.rename(save / "area", mount / "loose")
        file.write(b"two ")
        os.rename(mount / "loose", mount / "second/area")
        file.write(b"three")
    mount.remount()
    assert read_tree(mount) == {"second/area": b"one two three"}


def test_a_directory_cannot_be_renamed_across_a_save_boundary(mount, save):
    write_tree(mount, {"world/inner/area": "x", "second/inner/area": "y", "second/file": "z"})
    for old, new in ((save / "inner", mount / "second/new"), (save / "inner", mount / "new"),
                     (mount / "second", save / "new")):
        with fails_with("EXDEV"):
            os.rename(old, new)
    with fails_with("EXDEV"):
        syscalls.rename(mount / "second/file", save / "inner", syscalls.RENAME_EXCHANGE)


def test_mv_takes_a_directory_to_another_save_by_sharing(mount, save):
    expected = snapshot(write_tree(save / "inner", {"area": noise(4 * MIB), "sub/small": "x"}))
    (mount / "second").mkdir()
    before = mount.settled_size()
    run("mv", save / "inner", mount / "second")
    assert mount.settled_size() - before < 16 * KIB
    assert os.listdir(save) == []
    assert_same_tree(mount / "second/inner", expected)


def test_loose_files_at_the_top_level_work_but_have_no_checkpoints(mount):
    write_tree(mount, {"options.txt": "loose"})
    (mount / "latest").symlink_to("options.txt")
    mount.remount()
    assert (mount / "latest").read_text() == "loose"
    assert not (mount / ".checkpoints").exists()
    tractfs("save", mount / "options.txt", status=1)


def test_the_name_checkpoints_is_reserved_at_the_root_of_a_save_only(mount, save):
    write_tree(save, {"inner/.checkpoints/area": "plain", "area": "x"})
    for refused in (lambda: (save / ".checkpoints").mkdir(),
                    lambda: (save / ".checkpoints").rmdir(),
                    lambda: (save / ".checkpoints").write_text("x"),
                    lambda: os.rename(save / "inner", save / ".checkpoints"),
                    lambda: os.rename(save / ".checkpoints", save / "moved")):
        with pytest.raises(OSError):
            refused()
    write_tree(mount, {".checkpoints/area": "a save"})
    mount.remount()
    assert read_tree(mount) == {"world/inner/.checkpoints/area": b"plain", "world/area": b"x",
                                ".checkpoints/area": b"a save"}
    assert checkpoints(save) == []


@pytest.mark.parametrize("stored", [False, True], ids=["fresh", "stored"])
def test_a_listing_misses_no_name_while_the_caller_deletes(mount, save, stored):
    names = {f"{number}_{number * 7}.area" for number in range(3000)}
    for name in names:
        (save / name).touch()
    if stored:
        mount.remount()
    seen = []
    for entry in os.scandir(save):
        seen.append(entry.name)
        os.unlink(entry.path)
    assert sorted(seen) == sorted(names)
    assert os.listdir(save) == []


def test_a_program_in_a_save_can_be_run(save):
    run("cp", "/bin/echo", save)
    assert run(save / "echo", "hello").stdout == "hello\n"


def test_a_mapped_tile_map_costs_only_the_chunks_near_a_tile(mount, save):
    tiles = bytearray(noise(4096 * 4096))
    write_tree(save, {"tiles": bytes(tiles)})
    before = mount.settled_size()
    with open(save / "tiles", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        assert mapping[9_000_000] == tiles[9_000_000]
        assert tractfs_json("stats", mount)["decoded_bytes"] < 256 * KIB
        tiles[9_000_000] ^= 1
        mapping[9_000_000] ^= 1
    assert mount.settled_size() - before < 2 * KIB
    assert (save / "tiles").read_bytes() == tiles
