"""Backup tools on a mount, freeze, and copies of a store."""

import json
import os
import re
import signal
import subprocess

import pytest

from support import KIB, MIB, PROGRAM, Store, checkpoints, noise, require, run, tractfs, wait_until
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree


class Tool:
    """back_up returns how many files it read, and restore makes the last backup at a new path."""

    def __init__(self, source, vault):
        self.source, self.vault, self.runs = source, vault, 0
        vault.mkdir()


class Tar(Tool):
    def back_up(self):
        self.runs += 1
        done = run("tar", "-cvSf", self.vault / f"{self.runs}.tar", "--format=posix", "--xattrs",
                   "--listed-incremental", self.vault / "state", "--no-check-device",
                   "-C", self.source, ".")
        return sum(not line.endswith("/") for line in done.stdout.splitlines())

    def restore(self, target):
        target.mkdir()
        for number in range(1, self.runs + 1):
            run("tar", "-xpf", self.vault / f"{number}.tar", "--xattrs", "--incremental",
                "-C", target)


class Rsync(Tool):
    def back_up(self):
        self.runs += 1
        done = run("rsync", "-aHX", "--stats", "--modify-window=-1",
                   f"--link-dest={self.vault}/{self.runs - 1}", f"{self.source}/",
                   self.vault / str(self.runs))
        return int(re.search(r"regular files transferred: (\d+)", done.stdout)[1])

    def restore(self, target):
        run("rsync", "-aHX", "--modify-window=-1", f"{self.vault}/{self.runs}/", target)


class Restic(Tool):
    def restic(self, *arguments):
        return run("restic", "--repo", self.vault, *arguments, cwd=self.source,
                   env={**os.environ, "RESTIC_PASSWORD": "test"}).stdout

    def back_up(self):
        if not os.listdir(self.vault):
            self.restic("init")
        summary = json.loads(self.restic("backup", "--json", ".").splitlines()[-1])
        return summary["files_new"] + summary["files_changed"]

    def restore(self, target):
        self.restic("restore", "latest", "--target", target)


class Borg(Tool):
    def back_up(self):
        if not self.runs:
            run("borg", "init", "--encryption=none", self.vault)
        self.runs += 1
        # borg never trusts its cache for the newest file, so that must not be one that counts.
        (self.source / "newest").write_text("")
        done = run("borg", "create", "--list", "--filter=AME", f"{self.vault}::{self.runs}", ".",
                   cwd=self.source)
        return sum(not line.endswith("newest") for line in done.stderr.splitlines())

    def restore(self, target):
        target.mkdir()
        run("borg", "extract", f"{self.vault}::{self.runs}", cwd=target)


@pytest.mark.parametrize("kind", [Tar, Rsync, Restic, Borg])
def test_a_backup_is_exact_and_incremental_and_sees_a_load(kind, mount, save, work):
    require(kind.__name__.lower())
    write_varied_tree(save)
    tractfs("save", save, "first")
    write_tree(save, {"areas/3_4.area": noise(300_000, 2), "later": "later"})
    tractfs("fork", save, mount / "twin")
    tool = kind(mount.path, work / "vault")
    assert tool.back_up() > 20
    tool.restore(work / "restored")
    assert_same_tree(work / "restored", mount.path)
    assert not (work / "restored/world/.checkpoints").exists()

    mount.remount()
    tractfs("reclaim", mount, "--compact")
    assert tool.back_up() == 0

    tractfs("load", save, "first")
    assert tool.back_up() == 1
    tool.restore(work / "loaded")
    assert read_tree(work / "loaded") == read_tree(mount.path)
    assert (work / "loaded/world/areas/3_4.area").read_bytes() == noise(300_000)


@pytest.mark.options("show_checkpoints")
def test_show_checkpoints_puts_checkpoints_in_a_backup(mount, save, work):
    require("rsync")
    for text in ("old", "new"):
        tractfs("save", write_tree(save, {"player": text}), text)
    run("rsync", "-aHX", f"{mount.path}/", work / "copy")
    assert read_tree(work / "copy/world") == {
        "player": b"new", ".checkpoints/old/player": b"old", ".checkpoints/new/player": b"new"}


@pytest.mark.parametrize("flags", ["-a", "-a --inplace"])
def test_rsnapshot_style_rotation_leaves_older_copies_unchanged(mount, work, flags):
    require("rsync")
    source = write_tree(work / "source", {"same": noise(MIB), "deep/changing": "0"})
    days = []
    for day in range(3):
        write_tree(source, {"deep/changing": "x" * (day + 2)})
        (source / "same").chmod(0o600 + day)
        run("rsync", *flags.split(), "--delete", f"{source}/", mount / "daily")
        run("cp", "-al", mount / "daily", mount / f"daily.{day}")
        days.append(snapshot(mount / f"daily.{day}"))
    assert mount.settled_size() < 1.2 * MIB
    for day, expected in enumerate(days):
        assert_same_tree(mount / f"daily.{day}", expected)


def frozen(save, script, *arguments, status=0):
    return tractfs("freeze", save, "--", "sh", "-ec", script, "sh", *arguments,
                   status=status).stdout


def test_freeze_shows_one_instant_while_the_game_writes(save):
    write_tree(save, {"a": "old", "b": "old"})
    seen = frozen(save, 'echo new >"$1/a"; rm "$1/b"; cat "$TRACTFS_FROZEN"/[ab]', save)
    assert seen == "oldold" and read_tree(save) == {"a": b"new\n"}


@pytest.mark.parametrize("engine", ['rm -r "$1"', 'mv "$1" "$1.bak"'])
def test_freeze_outlasts_the_directory_of_the_save(save, engine):
    write_tree(save, {"a": "old"})
    script = f'cd "$TRACTFS_FROZEN"; {engine}; mkdir "$1"; ls; cat "$TRACTFS_FROZEN/a"'
    for _ in range(2):
        assert frozen(save, script, save) == "a\nold"
        run("rm", "-rf", f"{save}.bak")
        write_tree(save, {"a": "old"})


def test_freeze_works_on_a_mount_of_one_save(mount, save):
    write_tree(save, {"a": "old"})
    mount.remount("save=world")
    assert frozen(mount, 'echo new >"$1/a"; cat "$TRACTFS_FROZEN/a"', mount) == "old"


def test_freeze_keeps_the_path_inodes_and_times_of_unchanged_areas(mount, save):
    write_tree(save, {"areas/same": "same", "areas/changing": "old"})
    script = 'cd "$TRACTFS_FROZEN"; pwd; stat -c "%i %y %z" areas/same; cat areas/changing'
    first = frozen(save, script)
    write_tree(save, {"areas/changing": "new"})
    assert frozen(save, script) == first.replace("old", "new")
    mount.remount()
    assert frozen(save, script) == first.replace("old", "new")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_freeze_cleans_up_when_it_is_killed(save, ending):
    with subprocess.Popen([PROGRAM, "freeze", save, "--", "sh", "-c", "echo $TRACTFS_FROZEN; cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as freeze:
        path = freeze.stdout.readline().strip()
        assert os.path.isdir(path)
        freeze.send_signal(ending)
        freeze.wait()
    wait_until(lambda: not os.path.exists(path), "the thaw")
    assert checkpoints(save) == []


def test_freeze_cleans_up_and_gives_the_status_of_a_command_that_fails(save):
    path = frozen(save, 'printf %s "$TRACTFS_FROZEN"; exit 7', status=7)
    assert not os.path.exists(path)
    tractfs("freeze", save, "--", "no-such-program", status=127)
    assert not os.path.exists(path)


@pytest.mark.parametrize("copier", ["cp", "rsync"])
def test_a_copy_of_an_unmounted_store_works(mount, save, new_mount, work, copier):
    require(copier)
    expected = snapshot(write_varied_tree(save))
    tractfs("save", save, "first")
    mount.stop()
    run(copier, "-r", f"{mount.store.path}/", work / "copy")
    copy = new_mount(Store(work / "copy"))
    tractfs("check", copy)
    assert_same_tree(copy / "world/.checkpoints/first", expected)


def test_a_later_rsync_of_a_store_moves_about_what_was_added(mount, save, new_mount, work):
    require("rsync")
    for size in (20 * MIB, 200 * KIB, 300 * KIB):
        write_tree(save, {str(size): noise(size, size)})
        mount.stop()
        done = run("rsync", "-a", "--delete", "--stats", "--no-human-readable",
                   f"{mount.store.path}/", work / "copy")
        mount.start()
        if size < MIB:
            assert int(re.search(r"Literal data: (\d+)", done.stdout)[1]) < 2 * size + 64 * KIB
    assert_same_tree(new_mount(Store(work / "copy")).path, mount.path)


def test_a_copy_of_a_mounted_store_at_rest_holds_what_was_saved(mount, save, new_mount, work):
    expected = snapshot(write_varied_tree(save))
    tractfs("save", save, "first")
    run("cp", "-a", mount.store, work / "copy")
    Store(work / "copy").check()
    assert_same_tree(new_mount(Store(work / "copy")) / "world", expected)
