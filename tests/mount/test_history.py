"""status, diff, log, loading one path, --at, undelete and du."""

import shutil
import time
from datetime import datetime

import pytest

from support import MIB, checkpoints, noise, tractfs, tractfs_json, version
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree


@pytest.fixture
def played(save):
    """Two checkpoints, and unsaved changes."""
    tractfs("save", write_tree(save, {"a/hero": "1", "a/map": "1", "b/hero": "1"}), "one")
    tractfs("save", write_tree(save, {"a/hero": "2", "b/hero": "2"}), "two")
    write_tree(save, {"a/hero": "3", "a/new": "3", "b/hero": "2"})
    (save / "a/map").unlink()
    return save


def changes(*arguments):
    return [(item["change"], item["path"],
             *(item[side] and item[side]["version"] for side in ("before", "after")))
            for item in tractfs_json(*arguments)["changes"]]


def time_of(save, name):
    return next(item["time"] for item in tractfs_json("list", save)["checkpoints"]
                if item["name"] == name)


def test_status_compares_next_with_prev_and_passes_over_unchanged_bytes(played):
    assert changes("status", played) == [
        ("changed", "a/hero", 2, 3), ("removed", "a/map", 1, None), ("added", "a/new", None, 1)]
    assert ("attributes", "b/hero", 2, 2) in changes("status", played, "--all")
    tractfs("load", played, "--discard")
    assert tractfs("status", played).stdout == "world is the same as two\n"


def test_diff_compares_checkpoints_saves_and_directories(mount, played):
    shelf = played / ".checkpoints"
    assert changes("diff", shelf / "one", shelf / "two") == [
        ("changed", "a/hero", 1, 2), ("changed", "b/hero", 1, 2)]
    assert changes("diff", shelf / "two") == changes("status", played)
    assert changes("diff", shelf / "one/b", played / "b") == [("changed", "hero", 1, 2)]
    tractfs("fork", played, mount / "twin")
    assert changes("diff", played, mount / "twin") == []


def test_log_gives_each_version_with_its_checkpoints_even_of_a_deleted_area(played):
    def log(path):
        return [(item["version"], [holder["name"] for holder in item["checkpoints"]], item["next"])
                for item in tractfs_json("log", played / path)["versions"]]

    assert log("a/hero") == [(1, ["one"], False), (2, ["two"], False), (3, [], True)]
    assert log("a/map") == [(1, ["one", "two"], False)]


@pytest.mark.parametrize("path, restored, gone", [
    ("a/hero", {"a/hero": b"1"}, None), ("a/map", {"a/map": b"1"}, None),
    ("a", {"a/hero": b"1", "a/map": b"1"}, "a/new")])
def test_loading_one_path_leaves_the_rest_and_can_be_undone(played, path, restored, gone):
    before = read_tree(played)
    undo = tractfs_json("load", played / path, "one")["undo"]
    expected = before | restored
    expected.pop(gone, None)
    assert read_tree(played) == expected
    assert {version(played / name) for name in restored} == {1}
    assert tractfs_json("status", played)["prev"] == "two"
    tractfs("load", played, undo)
    assert read_tree(played) == before


def test_an_area_comes_back_with_the_directories_that_held_it(played):
    shutil.rmtree(played / "a")
    tractfs("load", played / "a/hero", "one")
    assert read_tree(played / "a") == {"hero": b"1"}


def test_a_time_is_accepted_wherever_a_checkpoint_is(mount, played, work):
    one, two = (("--at", time_of(played, name)) for name in ("one", "two"))
    assert tractfs_json("status", played, *one)["checkpoint"] == "one"
    assert len(changes("diff", played, *one, *two)) == 2
    assert [item["name"] for item in tractfs_json("du", played, *one)["checkpoints"]] == ["one"]
    tractfs("fork", played, mount / "then", *one)
    tractfs("extract", mount, "world", work / "out", *one)
    tractfs("load", played, *one, "--discard")
    for copy in (mount / "then", work / "out", played):
        assert_same_tree(copy, played / ".checkpoints/one")
    tractfs("rm", played, *two)
    assert checkpoints(played) == ["one"]


def test_times_are_relative_or_dates_in_the_local_zone(played, monkeypatch):
    moment = datetime.fromisoformat(time_of(played, "two")[:19] + "+00:00").timestamp()
    monkeypatch.setenv("TZ", "EAST-5")

    def local(seconds):
        return time.strftime("%F %T", time.gmtime(seconds + 5 * 3600))

    for text in ("now", "0 minutes ago", local(moment), local(moment)[11:], f"@{moment:.0f}",
                 "2200-01-01"):
        assert tractfs_json("status", played, "--at", text)["checkpoint"] == "two", text
    for text in ("10 minutes ago", "1h30m", "an hour ago", "yesterday", "yesterday 23:00",
                 local(moment - 600), local(moment + 3600)[11:], "2020-02-29T10:00:00Z"):
        assert "that old" in tractfs("status", played, "--at", text, status=1).stderr, text
    for text in ("", "soon", "10", "25:00", "2025-02-30", "3 parsecs ago"):
        assert "not a time" in tractfs("status", played, "--at", text, status=2).stderr, text


@pytest.mark.parametrize("remove", [lambda save: tractfs("rm", save), shutil.rmtree],
                         ids=["tractfs rm", "rm -r"])
def test_undelete_brings_a_save_back_whole_until_a_reclaim(mount, save, remove):
    tractfs("save", write_varied_tree(save), "kept")
    before = snapshot(write_tree(save, {"unsaved": "too"}))
    remove(save)
    mount.remount()
    assert [item["name"] for item in tractfs_json("list", mount, "--removed")["saves"]] == ["world"]
    tractfs("undelete", mount, "world")
    assert_same_tree(save, before)
    assert checkpoints(save) == ["kept"]
    remove(save)
    tractfs("reclaim", mount)
    assert "no removed save" in tractfs("undelete", mount, "world", status=1).stderr


def test_undelete_does_not_overwrite_a_new_save_of_that_name(mount, save):
    tractfs("rm", write_tree(save, {"area": "old"}))
    write_tree(save, {"area": "new"})
    assert "--as" in tractfs("undelete", mount, "world", status=1).stderr
    tractfs("undelete", save, "--as", "older")
    assert read_tree(mount) == {"world/area": b"new", "older/area": b"old"}


@pytest.mark.parametrize("victim", ["fork", "world/.checkpoints/first"])
def test_du_predicts_what_reclaim_frees(mount, save, victim):
    write_tree(save, {"shared": noise(2 * MIB), "early": noise(MIB, 1)})
    tractfs("save", save, "first")
    (save / "early").unlink()
    tractfs("save", save, "second")
    tractfs("fork", save, mount / "fork")
    write_tree(mount / "fork", {"own": noise(MIB, 2)})
    tractfs("reclaim", mount)
    rows = tractfs_json("du", mount)["saves"] + tractfs_json("du", save)["checkpoints"]
    row = next(row for row in rows if row["name"] == (mount / victim).name)
    assert row["logical"] == 3 * MIB
    assert row["stored"] == pytest.approx(3 * MIB, rel=0.03)
    assert row["frees"] == pytest.approx(MIB, rel=0.03)
    tractfs("rm", mount / victim)
    assert tractfs_json("reclaim", mount)["freed"] == pytest.approx(row["frees"], rel=0.02)


def test_an_unmounted_store_reports_the_same_and_is_not_changed_by_it(mount, store, played):
    def reports(top):
        return [tractfs_json(command, top / path) for command, path in (
            ("list", "world"), ("status", "world"), ("log", "world/a/hero"),
            ("diff", "world/.checkpoints/one"), ("config", ""))]

    mounted = reports(mount.path)
    assert reports(store.path) == mounted
    mount.stop()
    before = snapshot(store)
    assert reports(store.path) == mounted
    for words in (["list"], ["du"], ["stats"], ["check"], ["reclaim", "--dry-run"]):
        assert tractfs_json(*words, store)
    assert_same_tree(store, before)
