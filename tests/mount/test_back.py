"""Going back in one word, undoing that, and what else gives a player their progress back."""

import os
import pty
import subprocess
import time

import pytest

from support import PROGRAM, checkpoints, run, tractfs, tractfs_json
from trees import read_tree, write_tree


def play(save, files):
    """One save of the game, in an automatic checkpoint."""
    tractfs("run", write_tree(save, files), "--", "true")


@pytest.fixture
def played(save):
    for turn in range(1, 5):
        play(save, {"hero": f"turn {turn}", "maps/town": f"day {(turn + 1) // 2}"})
    return save


def hero(save):
    return (save / "hero").read_text()


def test_back_goes_one_state_further_each_time_and_says_what_it_did(played):
    said = tractfs("back", played).stdout
    assert hero(played) == "turn 3"
    assert "1 file changed" in said and "hero" in said and time.strftime("%Y-") in said
    done = tractfs_json("back", played)
    assert [change["path"] for change in done["changes"]] == ["hero", "maps/town"]
    assert read_tree(played) == {"hero": b"turn 2", "maps/town": b"day 1"}
    assert "only 1" in tractfs("back", played, 2, status=1).stderr
    tractfs("back", played)
    assert "no earlier state" in tractfs("back", played, status=1).stderr
    assert hero(played) == "turn 1"


def test_back_goes_on_from_where_it_was_after_a_remount_and_with_no_mount(mount, store, played):
    tractfs("back", played)
    mount.stop()
    tractfs("back", store.path / "world")
    mount.start()
    assert hero(played) == "turn 2"
    tractfs("undo", played)
    assert hero(played) == "turn 3"


def test_unsaved_ruin_goes_back_to_the_newest_checkpoint_and_undo_returns_it(played):
    write_tree(played, {"hero": "ruined", "leftover": "x"})
    ruined = read_tree(played)
    tractfs("back", played)
    assert read_tree(played) == {"hero": b"turn 4", "maps/town": b"day 2"}
    tractfs("undo", played)
    assert read_tree(played) == ruined
    assert "left to undo" in tractfs("undo", played, status=1).stderr
    tractfs("back", played)
    assert hero(played) == "turn 4"


def test_after_playing_on_back_does_not_return_to_the_ruined_branch(played):
    tractfs("back", played, 2)
    play(played, {"hero": "another turn 3"})
    tractfs("back", played)
    assert hero(played) == "turn 2"


def test_a_path_skips_the_checkpoints_in_which_it_is_the_same(played):
    for path in ("maps/town", "maps"):
        tractfs("back", played / path)
        assert read_tree(played) == {"hero": b"turn 4", "maps/town": b"day 1"}
        tractfs("undo", played)
    for turn in (3, 2, 1):
        tractfs("back", played / "hero")
        play(played, {"maps/town": f"rebuilt {turn}"})
        assert hero(played) == f"turn {turn}"


def test_a_deleted_file_comes_back_and_undo_deletes_it_again(played):
    run("rm", "-r", played / "maps")
    play(played, {"hero": "turn 5"})
    tractfs("back", played / "maps/town")
    assert read_tree(played) == {"hero": b"turn 5", "maps/town": b"day 2"}
    tractfs("undo", played)
    assert os.listdir(played) == ["hero"]
    assert os.stat(played).st_nlink == 2
    assert "no earlier state" in tractfs("back", played / "never", status=1).stderr


def test_checkpoints_that_differ_only_in_noise_are_passed_over(played):
    tractfs("config", played, "ignore", "*.stats", "cache")
    for noise in ({"Player.log": "a"}, {"time.stats": "b"}, {"cache/x": "c"}):
        play(played, noise)
    tractfs("back", played)
    assert hero(played) == "turn 3"
    tractfs("undo", played)
    play(played, {"Player.log": "later"})
    tractfs("back", played / "Player.log")
    assert (played / "Player.log").read_text() == "a"


def test_back_refuses_while_the_game_writes_and_refuses_a_bad_count(played):
    with open(played / "hero", "a"):
        assert "open for writing" in tractfs("back", played, status=1).stderr
    for number in ("0", "two", "1.5", "9" * 30):
        assert "number of states" in tractfs("back", played, number, status=2).stderr
    assert "terminal" in tractfs("back", played, "--pick", status=2).stderr
    assert hero(played) == "turn 4"


@pytest.mark.parametrize("typed, turn", [(b"9\n2\r\n", 2), (b"\n", 4), (b"\x04", 4)])
def test_pick_shows_a_timeline_and_asks(played, typed, turn):
    ours, theirs = pty.openpty()
    try:
        os.write(ours, typed)
        subprocess.run([PROGRAM, "back", played, "--pick"], stdin=theirs, stdout=theirs,
                       check=True, env=os.environ | {"NO_COLOR": "1"})
        # A terminal passes output on in pieces, so one read may get only the echo.
        os.write(theirs, b"THE END")
        shown = ""
        while not shown.endswith("THE END"):
            shown += os.read(ours, 1 << 16).decode()
    finally:
        os.close(ours)
        os.close(theirs)
    assert "Play session" in shown and "hero, town" in shown and "(1 to 3" in shown
    assert hero(played) == f"turn {turn}"


def test_load_takes_the_versions_that_log_prints(played):
    for text, turn in (("v2", 2), ("3", 3)):
        tractfs("load", played / "hero", "--version", text)
        assert hero(played) == f"turn {turn}"
    assert "no checkpoint holds" in tractfs("load", played / "hero", "--version=9", status=1).stderr
    play(played, {"hero": "another version 4"})
    assert "more than one" in tractfs("load", played / "hero", "--version=4", status=1).stderr
    tractfs("load", played / "hero", "--version=new", status=2)


def test_a_load_with_no_name_tells_of_the_newer_checkpoints_that_it_skips(save):
    tractfs("save", write_tree(save, {"hero": "saved"}))
    assert "passes over" not in tractfs("load", save).stdout
    play(save, {"hero": "one"})
    play(save, {"hero": "two"})
    said = tractfs("load", save).stdout
    assert "2 newer automatic checkpoints" in said and "tractfs back" in said
    tractfs("undo", save)
    assert hero(save) == "two"
    write_tree(save, {"hero": "three"})
    tractfs("load", save, "--discard")
    assert "--discard" in tractfs("undo", save, status=1).stderr


def test_replace_overwrites_a_quicksave_and_the_old_one_can_come_back(save):
    tractfs("save", write_tree(save, {"hero": "one"}), "quick", "--replace")
    assert hero(save / ".checkpoints/quick") == "one"
    write_tree(save, {"hero": "two", ".checkpoints/.control": "save quick --replace\n"})
    assert (checkpoints(save), hero(save / ".checkpoints/quick")) == (["quick"], "two")
    assert "--as" in tractfs("undelete", save, "quick", status=1).stderr
    tractfs("undelete", save / ".checkpoints/quick", "--as", "older")
    assert hero(save / ".checkpoints/older") == "one"
    tractfs("save", save, "--replace", status=2)


def test_a_checkpoints_directory_has_the_time_that_it_was_taken(save):
    write_tree(save, {"hero": "one"})
    for name in ("z", "a"):
        before = time.time_ns()
        (save / ".checkpoints" / name).mkdir()
        assert before <= (save / ".checkpoints" / name).stat().st_mtime_ns <= time.time_ns()


def test_forget_starts_a_new_game_under_a_used_name(save):
    tractfs("save", write_tree(save, {"hero": "old game"}), "old")
    run("rm", "-r", save)
    write_tree(save, {"hero": "new game", ".checkpoints/.control": "forget\n"})
    assert "not been saved or loaded" in tractfs("load", save, "--discard", status=1).stderr
    assert (checkpoints(save), hero(save)) == ([], "new game")
    tractfs("undelete", save.parent, "world", "--as", "first")
    assert checkpoints(save.parent / "first") == ["old"]
    tractfs("undelete", save, "old")
    assert tractfs_json("forget", save) == {"save": "world", "checkpoints": 1}


@pytest.mark.options("show_checkpoints")
@pytest.mark.parametrize("name_is_taken", [False, True])
def test_a_recursive_delete_with_checkpoints_listed_destroys_nothing(mount, save, name_is_taken):
    for name in ("one", "two"):
        tractfs("save", write_tree(save, {"hero": name}), name)
    run("find", save, "-delete", status=None)
    assert not save.exists()
    if name_is_taken:
        save.mkdir()
    mount.remount()
    tractfs("undelete", mount, "world", "--as", "back")
    assert [hero(mount / "back/.checkpoints" / name) for name in ("one", "two")] == ["one", "two"]


def test_a_removed_checkpoint_is_listed_and_comes_back_until_a_reclaim(mount, save):
    for name in ("one", "two", "three"):
        tractfs("save", write_tree(save, {"hero": name}), name)
    (save / ".checkpoints/one").rmdir()
    tractfs("rm", save / ".checkpoints/two")
    listed = tractfs_json("list", save, "--removed")["checkpoints"]
    assert [item["name"] for item in listed] == ["one", "two"]
    assert "undelete" in tractfs("load", save, "one", status=1).stderr
    tractfs("undelete", save, "one")
    assert [item["name"] for item in tractfs_json("list", save)["checkpoints"]] == ["one", "three"]
    tractfs("reclaim", mount)
    tractfs("undelete", save, "two", status=1)
    assert hero(save / ".checkpoints/one") == "one"


def test_config_of_a_save_sets_it_alone_and_a_mount_point_the_store(mount, store, save):
    (mount / "other").mkdir()
    tractfs("config", save, "Keep-Daily", "3", "ignore=*.tmp, logs/")
    tractfs("config", mount, "keep-hourly", "5")
    own, other = tractfs_json("config", save), tractfs_json("config", mount / "other")
    assert (own["keep-daily"], own["keep-hourly"], own["ignore"]) == (3, 5, ["*.tmp", "logs/"])
    assert (other["keep-daily"], other["keep-hourly"], other["ignore"]) == (30, 5, [])
    tractfs("config", save, "keep-daily", "default")
    assert tractfs_json("config", save)["set"] == ["ignore"]
    assert "whole store" in tractfs("config", save, "shrink", "off", status=1).stderr
    assert "commas" in tractfs("config", save, "ignore", "*.a *.b", status=2).stderr
    mount.remount("save=world")
    tractfs("config", mount, "undelete-days", "9")
    assert tractfs_json("config", store)["undelete-days"] == 9


def test_freeze_shows_the_previous_bytes_of_an_area_in_mid_rewrite(save):
    write_tree(save, {"hero": "whole"})
    with open(save / "hero", "wb", buffering=0) as area:
        area.write(b"half")
        seen = tractfs("freeze", save, "--", "sh", "-c", 'cat "$TRACTFS_FROZEN/hero"').stdout
    assert seen == "whole"


@pytest.mark.options("auto=200")
def test_replaced_quicksaves_are_steps_back_and_do_not_defeat_undo(save):
    for text in ("one", "two", "three"):
        tractfs("save", write_tree(save, {"hero": text}), "quick", "--replace")
    tractfs("back", save)
    assert hero(save) == "two"
    tractfs("save", save, "quick", "--replace")
    tractfs("undo", save)
    assert hero(save) == "three"
