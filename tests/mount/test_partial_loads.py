"""load of several paths as one step, and load --dry-run."""

import pytest

from support import OTHER_USER, checkpoints, run, tractfs, tractfs_json
from tracked import checkpoint_names, hidden_names, track
from trees import read_tree, write_tree

OLD = {"level": b"old", "players/ann": b"old", "players/bob": b"old", "stats/deep/ann": b"old",
       "stats/deep/bob": b"old", "map.db": b"old"}
NEW = {"level": b"new", "players/ann": b"new", "players/bob": b"new", "map.db": b"new",
       "map.db-wal": b"new"}


@pytest.fixture(params=["mounted", "tracked"])
def world(request, work):
    """It has NEW, and the checkpoint "before" has OLD."""
    if request.param == "mounted":
        world = write_tree(request.getfixturevalue("save"), OLD)
    else:
        world = write_tree(work / "server/world", OLD)
        track(world, name="world")
    tractfs("save", world, "before")
    run("rm", "-r", world / "stats")
    return write_tree(world, NEW)


def test_several_paths_are_one_load_with_one_undo_that_leaves_later_play(world):
    paths = ["players/ann", "stats/deep/ann", "stats/deep/bob", "map.db"]
    result = tractfs_json("load", *(world / path for path in paths), world / "map.db", "before")
    assert (result["paths"], result["path"], result["changed"]) == (paths, None, 5)
    assert read_tree(world) == OLD | {"level": b"new", "players/bob": b"new"}
    write_tree(world, {"level": "later"})
    assert "4 paths of world" in tractfs("undo", world).stdout
    assert read_tree(world) == NEW | {"level": b"later"}
    assert not (world / "stats").exists() and not hidden_names(world)
    tractfs("undo", world, status=1)


def test_one_path_that_cannot_be_loaded_stops_them_all(world):
    error = tractfs("load", world / "level", world / "players/cat", "before", status=1).stderr
    assert "has no players/cat" in error
    with open(world / "players/bob", "r+b"):
        assert "players/bob" in tractfs("load", world / "level", world / "players", status=1).stderr
        assert read_tree(world) == NEW
        assert not any(name.startswith("undo") for name in checkpoint_names(world))
        tractfs("load", world / "level", world / "players/ann")


def test_the_last_word_is_a_checkpoint_or_a_file_and_is_refused_if_it_could_be_both(world):
    def loaded(*words):
        result = tractfs_json("load", "-n", *words, cwd=world)
        return result["checkpoint"], result.get("paths", [result["path"]])
    assert loaded("level", "map.db") == ("before", ["level", "map.db"])
    assert loaded("players/ann", "level", "players") == ("before", ["level", "players"])
    assert loaded("level", "map.db", "--at", "now")[1] == ["level", "map.db"]
    tractfs("load", "level", "before", "--at", "now", cwd=world, status=2)
    tractfs("load", "level", "./map.db", "--version", 1, cwd=world, status=2)
    assert "no checkpoint" in tractfs("load", ".", "level", cwd=world, status=1).stderr
    assert "name last" in tractfs("load", ".", "before", "./level", cwd=world, status=1).stderr

    tractfs("pin", world, "before", "level")
    assert loaded("map.db", "level") == ("level", ["map.db"])
    assert loaded("map.db", "./level") == ("level", ["map.db", "level"])
    assert "both a file and a checkpoint" in tractfs("load", "map.db", "players", "level",
                                                     cwd=world, status=1).stderr
    assert read_tree(world) == NEW


def test_paths_are_of_one_save_and_one_checkpoint(mount, save):
    for name in ("first", "second"):
        tractfs("save", write_tree(save, {"a": name, "b": name}), name)
    write_tree(mount / "other", {"a": "other"})
    first = save / ".checkpoints/first"
    assert "one save" in tractfs("load", save / "a", mount / "other/a", status=1).stderr
    assert "one checkpoint" in tractfs("load", first / "a", save / "b", status=1).stderr
    assert "at most" in tractfs("load", *[save / "a"] * 2001, status=1).stderr
    long_paths = (save / f"{number:0200}" for number in range(400))
    assert "64 KiB" in tractfs("load", *long_paths, status=1).stderr
    mount.stop()
    stored = mount.store.path / "world/.checkpoints/first"
    tractfs("load", stored / "a", stored / "b")
    mount.start()
    assert read_tree(save) == {"a": b"first", "b": b"first"}
    tractfs("undo", save)
    assert read_tree(save) == {"a": b"second", "b": b"second"}


def test_files_that_were_tracked_one_by_one_are_loaded_by_their_paths_or_the_games_name(work):
    files = {name: b"old" for name in ("one/a", "one/b", "two/c")}
    games = write_tree(work / "games", files)
    track(*(games / name for name in files))
    tractfs("save", "game", "before")
    write_tree(games, dict.fromkeys(files, "new"))
    paths = tractfs_json("load", games / "one/a", games / "two/c", "before")["paths"]
    assert read_tree(games) == files | {"one/b": b"new"}
    tractfs("undo", "game")
    tractfs("load", *(f"game/{path}" for path in paths), "before")
    assert read_tree(games) == files | {"one/b": b"new"}


def test_a_dry_run_of_any_load_names_what_would_change_and_changes_nothing(world):
    def foreseen(*words):
        result = tractfs_json("load", *words, "--dry-run")
        assert result["dry_run"] and result["changed"] == len(result["changes"])
        return {change["path"]: change["change"] for change in result["changes"]}
    assert set(foreseen(world)) == set(foreseen(world, "--discard")) == {*OLD, *NEW}
    assert foreseen(world / "level", "--version", 1) == {"level": "changed"}
    assert foreseen(world / "map.db", world / "stats", "before") == {
        "map.db": "changed", "map.db-wal": "removed", "stats/deep/ann": "added",
        "stats/deep/bob": "added"}
    printed = tractfs("load", world / "level", "-n").stdout
    assert "Would load before into world/level: 1 file" in printed
    assert "has no lost" in tractfs("load", world / "lost", "-n", status=1).stderr
    assert read_tree(world) == NEW
    tractfs("undo", world, status=1)


def test_a_dry_run_writes_nothing_to_an_unmounted_store(mount, save):
    tractfs("save", write_tree(save, OLD), "before")
    write_tree(save, NEW)
    mount.stop()
    files = read_tree(mount.store.path)
    assert tractfs_json("load", mount.store.path / "world", "-n")["changed"] == 5
    assert read_tree(mount.store.path) == files


@pytest.mark.options("allow_other")
def test_an_owner_needs_access_to_every_path(save):
    run("chown", "-R", OTHER_USER, write_tree(save, OLD))
    run("chown", "root", save / "players")
    tractfs("save", save, "before")
    files = read_tree(write_tree(save, NEW))
    for flags in ([], ["-n"]):
        tractfs("load", save / "level", save / "players/ann", *flags, user=OTHER_USER, status=1)
    assert read_tree(save) == files and checkpoints(save) == ["before"]
    tractfs("load", save / "level", save / "map.db", user=OTHER_USER)
    tractfs("undo", save, user=OTHER_USER)
    assert read_tree(save) == files
