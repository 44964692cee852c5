"""What a server's cron jobs rely on: quiet pushes, failures that are kept, and `push off`."""

import os
import shutil

from support import require, tractfs, tractfs_json
from trees import read_tree, write_tree


def names_on(remote):
    return [save["name"] for save in tractfs_json("list", remote)["saves"]]


def failures(where):
    sync = tractfs_json("stats", where)["sync"]
    return {item["remote"]: item["failure"] for item in [sync, *sync["others"]]}


def test_a_slow_push_that_succeeds_says_nothing_on_standard_error(mount, save, remote, work):
    require("rclone")
    # Other commands report progress to a log once they have taken a second.
    script = f'#!/bin/sh\nsleep 0.3\nexec {shutil.which("rclone")} "$@"'
    slow = write_tree(work / "bin", {"rclone": script})
    (slow / "rclone").chmod(0o755)
    write_tree(save, {"area": "x"})
    path = f"{slow}:{os.environ['PATH']}"
    assert tractfs("push", mount, f":local:{remote}", env={**os.environ, "PATH": path}).stderr == ""


def test_each_remote_keeps_its_last_failure_until_it_works_or_is_forgotten(mount, save, work):
    write_tree(save, {"area": "x"})
    near, far = work / "near", work / "far"
    tractfs("sync", mount, near)
    tractfs("push", mount, far)
    for command in ("push", "pull", "prune"):
        far.rename(work / "away")
        tractfs(command, mount, far, status=1)
        found = failures(mount)
        assert found[str(near)] is None and "missing or empty" in found[str(far)]["message"]
        assert [found[str(far)][key] for key in ("pull", "prune")] == [
            command == "pull", command == "prune"]
        (work / "away").rename(far)
        tractfs("push", mount, far)
        assert failures(mount)[str(far)] is None
    shutil.rmtree(far)
    tractfs("push", mount, far, status=1)
    tractfs("forget", mount, far)
    assert failures(mount) == {str(near): None}
    assert "no remote" in tractfs("forget", mount, far, status=1).stderr


def test_a_save_with_push_off_stays_on_this_machine(mount, save, remote):
    write_tree(save, {"area": "x"})
    tractfs("fork", save, mount / "staging")
    tractfs("config", mount / "staging", "push", "off")
    tractfs("push", mount, remote)
    tractfs("sync", mount, remote)
    assert "push off" in tractfs("push", mount, remote, "staging", status=1).stderr
    assert "push off" in tractfs("sync", mount / "staging", remote).stdout
    assert names_on(remote) == ["world"]
    sync = tractfs_json("stats", mount)["sync"]
    assert (sync["unpushed"], sync["failure"]) == ([], None)


def test_a_save_can_be_the_only_one_that_is_pushed(mount, save, remote, new_mount):
    write_tree(mount, {"world/area": "x", "staging/area": "y"})
    tractfs("config", mount, "push", "off")
    tractfs("config", save, "push", "on")
    tractfs("push", mount, remote)
    assert names_on(remote) == ["world"]
    there = new_mount()
    tractfs("pull", there, remote)
    assert "push" not in tractfs_json("config", there / "world")["set"]


def test_push_off_leaves_both_copies_alone_until_a_pull(mount, save, remote, new_mount):
    tractfs("save", write_tree(save, {"area": "old"}), "old")
    tractfs("save", write_tree(save, {"area": "new"}), "new")
    tractfs("push", mount, remote)
    there = new_mount()
    tractfs("pull", there, remote)
    tractfs("config", there / "world", "push", "off")
    tractfs("rm", there / "world/.checkpoints/old")
    tractfs("reclaim", there)
    tractfs("prune", there, remote, "--grace", "0")
    assert tractfs_json("list", remote)["saves"][0]["checkpoints"] == 2
    write_tree(save, {"area": "newer"})
    tractfs("push", mount, remote)
    tractfs("sync", there, remote)
    assert read_tree(there / "world") == {"area": b"new"}
    tractfs("pull", there, remote)
    assert read_tree(there / "world") == {"area": b"newer"}
