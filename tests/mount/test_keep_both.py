"""Conflicts in which each file has a side that changed it, and `resolve --keep both`."""

import json
import os
import shutil

import pytest

from machines import synced_pair
from support import tractfs, tractfs_json
from trees import read_tree, write_tree

START = {"kart": "0", "dungeon": "0", "old/a": "0", "gone": "0", "Player.log": "0"}


@pytest.mark.usefixtures("new_mount")
def test_two_machines_that_played_different_games_keep_both(work, remote):
    desktop, deck = synced_pair(work, remote, START)
    write_tree(desktop.saves, {"dungeon": "won", "new/deep/b": "1", "Player.log": "desktop"})
    shutil.rmtree(desktop.saves / "old")
    desktop.tractfs("sync")
    write_tree(deck.saves, {"kart": "won", "mine": "1", "Player.log": "deck"})
    (deck.saves / "gone").unlink()
    before = read_tree(deck.saves)
    report = deck.tractfs("sync")
    for line in ("dungeon  (changed there)", "kart  (changed here)", "old/a  (removed there)",
                 "gone  (removed here)", "new/deep/b  (added there)", "--keep both"):
        assert line in report
    conflict, = json.loads(deck.tractfs("sync", "--json"))["conflicts"]
    assert conflict["here"]["machine"] == conflict["there"]["machine"]
    assert conflict["here"]["label"] != conflict["there"]["label"]
    seen_there, = json.loads(desktop.tractfs("sync", "--json"))["conflicts"]
    assert seen_there["here"]["label"] == conflict["there"]["label"]

    deck.tractfs("resolve", "quest", "--keep", "both")
    assert "two places" not in desktop.tractfs("sync")
    for machine in (desktop, deck):
        assert read_tree(machine.saves) == read_tree(write_tree(work / "wanted", {
            "kart": "won", "dungeon": "won", "new/deep/b": "1", "mine": "1", "Player.log": "deck"}))
        assert not (machine.saves / "old").exists() and ".from-" not in machine.tractfs("list")
        machine.tractfs("check", machine.store)
    deck.tractfs("back", "quest")
    assert read_tree(deck.saves) == before


class Conflict:
    """Two mounts that share a state which no checkpoint holds."""

    def __init__(self, new_mount, remote, files):
        self.remote, self.mounts = remote, (new_mount(), new_mount())
        self.here, self.there = (mount / "world" for mount in self.mounts)
        write_tree(self.here, files)
        self.sync(*self.mounts)

    def sync(self, *mounts):
        return [tractfs_json("sync", mount, self.remote) for mount in mounts][-1]["conflicts"]

    def diverge(self, here, there):
        write_tree(self.here, here)
        write_tree(self.there, there)
        conflict, = self.sync(*reversed(self.mounts))
        return {file["path"]: file["changed_by"] for file in conflict["files"]}

    def keep_both(self, status=0):
        return tractfs("resolve", self.here, "--keep", "both", status=status).stderr


def test_a_file_or_a_database_that_both_changed_is_refused_by_name(new_mount, remote):
    two = Conflict(new_mount, remote, dict.fromkeys(("slot", "w.db", "w.db-wal", "a", "b"), "0"))
    (two.there / "b").unlink()
    assert two.diverge({"slot": "1", "w.db": "1", "a": "1", "b": "1"},
                       {"slot": "2", "w.db-wal": "2"}) == {
        "a": "here", "b": "both", "slot": "both", "w.db": "both", "w.db-wal": "both"}
    before = read_tree(two.mounts[0].path), tractfs_json("list", two.here)
    assert "both changed b, slot, w.db, w.db-wal;" in two.keep_both(status=1)
    assert (read_tree(two.mounts[0].path), tractfs_json("list", two.here)) == before


def test_going_back_is_a_change_and_the_base_outlasts_a_reclaim(new_mount, remote):
    two = Conflict(new_mount, remote, {"kart": "0", "dungeon": "0", "file": "0", "tree/a": "0"})
    tractfs("save", two.here, "start")
    write_tree(two.here, {"kart": "ruined"})
    two.sync(*two.mounts)
    tractfs("load", two.here, "start", "--discard")
    (two.there / "file").unlink()
    shutil.rmtree(two.there / "tree")
    two.diverge({"ours": "1"}, {"dungeon": "won", "file/in": "2", "tree": "2", "theirs": "2"})
    tractfs("reclaim", two.mounts[0])
    two.keep_both()
    files = read_tree(two.here)
    assert {path: data for path, data in files.items() if data} == {
        "kart": b"0", "dungeon": b"won", "file/in": b"2", "tree": b"2", "ours": b"1",
        "theirs": b"2"}
    inodes = [path.stat().st_ino for path in two.here.rglob("*")]
    assert len(set(inodes)) == len(inodes)
    assert two.sync(*two.mounts) == [] and read_tree(two.there) == files
    tractfs("check", two.mounts[0])


def test_sides_with_no_common_state_or_other_roots_are_not_merged(new_mount, remote):
    two = Conflict(new_mount, remote, {"place/a": "0", "b": "0"})
    os.setxattr(two.there / "place", "user.tracked.root", b"<home>/elsewhere")
    assert set(two.diverge({"b": "1"}, {"place/a": "2"}).values()) == {None}
    assert "different directories" in two.keep_both(status=1)

    for mount in two.mounts:
        tractfs("sync", write_tree(mount / "other", {mount.path.name: "0"}), remote)
    assert "both came from" in tractfs("resolve", two.mounts[1] / "other", "--keep", "both",
                                       status=1).stderr
