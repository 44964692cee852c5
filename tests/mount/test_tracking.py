"""Tracked saves with no daemon: which files are tracked, and the commands on their paths."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import (MIB, OTHER_USER, PROGRAM, noise, require_root, run, tractfs, tractfs_json,
                     wait_until)
from tracked import (checkpoint_names, data_directory, default_store, exact, saves,  # noqa: F401
                     traced, track)
from trees import read_tree, write_tree, write_varied_tree


def stored(work, state="game"):
    """The files of a save or a checkpoint, as the store has them now."""
    shutil.rmtree(work / "out", ignore_errors=True)
    tractfs("extract", default_store(), state, work / "out")
    return read_tree(work / "out")


def test_tracking_leaves_the_files_as_they_are(work):
    root = write_varied_tree(work / "varied")
    before = exact(root)
    result = track(root)
    assert (result["outcome"], result["paths"], result["problems"]) == ("created", [str(root)], [])
    assert exact(root) == before and not root.is_symlink()
    assert stored(work) == read_tree(root)
    assert track(root)["outcome"] == track(root / "areas")["outcome"] == "unchanged"
    assert len(checkpoint_names(root)) == 1


def test_back_and_undo_write_every_kind_of_file_exactly(work):
    root = write_varied_tree(work / "varied")
    os.removexattr(root / "areas", "user.note")
    (root / "locked").mkdir()
    (root / "locked/in").write_text("old")
    (root / "locked").chmod(0o555)
    track(root)
    first = exact(root)
    for name in ("sparse", "link", "Case", "empty", "n" * 255, os.fsdecode(b"\xff\xfe")):
        (root / name).unlink()
    shutil.rmtree(root / "areas/deep")
    (root / "hollow").rmdir()
    (root / "locked/in").write_text("new")
    (root / "same-2").chmod(0o600)
    write_tree(root, {"areas/deep": "was a directory", "Case/now": "a directory", "link": "a file",
                      "areas/3_4.area": "short", "zeros": "one", "left/over/file": "x"})
    (root / "empty").symlink_to("zeros")
    second = exact(root)
    tractfs("back", root)
    assert exact(root) == first
    assert (root / "sparse").stat().st_blocks < 100
    tractfs("undo", root)
    assert exact(root) == second
    assert len(checkpoint_names(root)) == 2


def test_every_command_takes_the_tracked_path(saves):  # noqa: F811
    track(saves)
    tractfs("save", saves, "start")
    (saves / "slot").write_text("second")
    assert "slot" in tractfs("status", saves).stdout
    assert "slot" in tractfs("diff", saves / ".checkpoints/start", saves).stdout
    assert "v2" in tractfs("log", saves / "slot").stdout
    tractfs("pin", saves, checkpoint_names(saves)[-1], "later")
    assert checkpoint_names(saves)[-2:] == ["start", "later"]
    tractfs("du", saves)
    (saves / "maps/0.map").write_text("hills")
    tractfs("load", "slot", "--version", 1, cwd=saves)
    assert read_tree(saves) == {"slot": b"first", "maps/0.map": b"hills"}
    tractfs("load", saves, "later")
    assert read_tree(saves) == {"slot": b"second", "maps/0.map": b"plains"}
    (saves / "slot").unlink()
    tractfs("back", saves / "slot")
    assert (saves / "slot").read_text() == "second"


def test_a_load_first_keeps_what_no_scan_has_seen(saves, work):  # noqa: F811
    track(saves)
    tractfs("save", saves, "start")
    (saves / "slot").write_text("unseen")
    undo = tractfs_json("load", saves)["undo"]
    assert undo.startswith("undo-") and (saves / "slot").read_text() == "first"
    assert stored(work, f"game/.checkpoints/{undo}")["slot"] == b"unseen"


def test_a_glob_leaves_other_files_alone(work):
    root = write_tree(work / "game [1]", {"a.sav": "a", "b.cfg": "b", "p1/x.sav": "x", "p1/y": "y"})
    track(f"{root}/**/*.sav")
    assert stored(work) == {"a.sav": b"a", "p1/x.sav": b"x"}
    write_tree(root, {"a.sav": "A", "b.cfg": "B", "c.sav": "C", "p2/z.sav": "Z", "p2/w": "W"})
    (root / "p1/x.sav").unlink()
    tractfs("back", f"{root}/**/*.sav")
    assert read_tree(root) == {"a.sav": b"a", "b.cfg": b"B", "p1/x.sav": b"x", "p1/y": b"y",
                               "p2/w": b"W"}
    assert "track" in tractfs("back", root / "b.cfg", status=1).stderr


def test_a_single_tracked_file_can_be_named_as_a_save_or_as_an_area(work):
    root = write_tree(work / "home", {"hero*.dat": "alive", "hero2.dat": "other"})
    hero = root / "hero*.dat"
    track(hero)
    tractfs("save", hero, "alive")
    assert stored(work) == {"hero*.dat": b"alive"}
    hero.unlink()
    tractfs("back", hero)
    assert hero.read_text() == "alive" and "v1" in tractfs("log", hero).stdout
    track(root / "hero2.dat", name="other")
    (root / "hero2.dat").write_text("changed")
    tractfs("load", hero, "alive")
    assert (root / "hero2.dat").read_text() == "changed"


def test_several_paths_go_back_together(work):
    first = write_tree(work / "one/saves", {"slot": "1"})
    second = write_tree(work / "two/saves", {"slot": "2"})
    options = write_tree(work / "config", {"game.ini": "3", "other.ini": "4"})
    track(first, second, options / "game.ini")
    assert stored(work) == {"one-saves/slot": b"1", "two-saves/slot": b"2", "config/game.ini": b"3"}
    for path in (first / "slot", second / "slot", options / "game.ini", options / "other.ini"):
        path.write_text("ruined")
    tractfs("back", second)
    assert [read_tree(root) for root in (first, second, options)] == [
        {"slot": b"1"}, {"slot": b"2"}, {"game.ini": b"3", "other.ini": b"ruined"}]


def test_a_path_added_later_outlasts_older_checkpoints(saves, work):  # noqa: F811
    track(saves)
    tractfs("save", saves, "early")
    maps = write_tree(work / "elsewhere/maps", {"extra": "kept"})
    assert track(maps)["outcome"] == "extended"
    (saves / "slot").write_text("second")
    tractfs("load", saves, "early")
    assert read_tree(saves) == {"slot": b"first", "maps/0.map": b"plains"}
    assert read_tree(maps) == {"extra": b"kept"}
    tractfs("list", saves)
    assert stored(work)["elsewhere-maps/extra"] == b"kept"


def test_back_spares_files_from_before_their_glob_was_tracked(work):
    root = write_tree(work / "game", {"a.sav": "1", "b.cfg": "all along"})
    (root / "link").symlink_to(write_tree(work / "out", {"file": ""}) / "file")
    track(root / "*.sav")
    (root / "a.sav").write_text("2")
    assert [problem["kind"] for problem in track(root)["problems"]] == ["link"]
    (root / "a.sav").write_text("3")
    for text in (b"2", b"1"):
        assert [change["path"] for change in tractfs_json("back", root)["changes"]] == ["a.sav"]
        assert read_tree(root) == {"a.sav": text, "b.cfg": b"all along"}
    tractfs("save", root, "wide")
    (root / "c.cfg").write_text("a leftover")
    tractfs("load", root, "wide")
    assert not (root / "c.cfg").exists()


def test_links_to_outside_directories_are_followed_and_loops_are_not(saves, work):  # noqa: F811
    outside = write_tree(work / "drive/world", {"level": "1"})
    for name, target in (("world", outside), ("inside", "maps"), ("up", ".."), ("root", "/")):
        (saves / name).symlink_to(target)
    (outside / "back").symlink_to(saves)
    said = tractfs("track", saves, "--as", "game").stdout
    assert said.count("Following") == 1 and f"{saves / 'world'} to {outside}" in said
    track(saves)
    assert sorted(stored(work)) == ["maps/0.map", "slot", "world/level"]
    (outside / "level").write_text("2")
    tractfs("back", saves / "world/level")
    assert (saves / "world").is_symlink() and (outside / "level").read_text() == "1"


def files_read(work, *words):
    run(*traced(["-y", "-o", work / "trace", "-e", "trace=read,pread64"], *words))
    lines = (work / "trace").read_text().splitlines()
    return {line.split("/saves/")[1].split(">")[0] for line in lines if "/quest/saves/" in line}


def test_only_changed_files_are_read_even_if_size_and_time_stay(saves, work):  # noqa: F811
    track(saves)
    assert files_read(work, "list", saves) == set()
    status = (saves / "slot").stat()
    (saves / "slot").write_text("FIRST")
    os.utime(saves / "slot", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert files_read(work, "list", saves) == {"slot"}
    assert stored(work)["slot"] == b"FIRST"
    tractfs("back", saves)
    assert files_read(work, "list", saves) == set()


REWRITER = """
import itertools, os, sys
file = os.open(sys.argv[1], os.O_WRONLY)
for turn in itertools.count(1):
    for offset in (0, 7 << 20):
        os.pwrite(file, b"%020d" % turn, offset)
"""


def test_a_file_that_changes_while_it_is_read_is_never_kept(saves, work):  # noqa: F811
    calm = noise(8 * MIB)
    (saves / "world.db").write_bytes(calm)
    track(saves)
    with subprocess.Popen([sys.executable, "-c", REWRITER, saves / "world.db"]) as writer:
        try:
            wait_until(lambda: (saves / "world.db").read_bytes()[:5] == b"00000", "the writer")
            (saves / "slot").write_text("second")
            assert "world.db changed each time" in tractfs("save", saves, "torn", status=1).stderr
            assert stored(work) == {"world.db": calm, "slot": b"first", "maps/0.map": b"plains"}
        finally:
            writer.send_signal(signal.SIGKILL)
    tractfs("save", saves, "calm")
    assert stored(work) == read_tree(saves)


def test_a_deleted_directory_keeps_its_files_in_the_store(saves, work):  # noqa: F811
    track(saves)
    (saves / "slot").write_text("second")
    tractfs("list", saves)
    before = exact(saves)
    shutil.rmtree(saves.parent)
    assert "is gone" in tractfs("list", saves).stderr
    assert "is gone" in tractfs("save", saves, status=1).stderr
    assert stored(work)["slot"] == b"second"
    assert tractfs_json("back", saves)["changed"] == 2
    assert exact(saves) == before


def test_one_path_goes_back_while_another_is_gone(saves, work):  # noqa: F811
    options = write_tree(work / "config", {"game.ini": "1"})
    track(saves, options)
    shutil.rmtree(options)
    (saves / "slot").write_text("ruined")
    tractfs("back", saves / "slot")
    assert (saves / "slot").read_text() == "first" and not options.exists()


def test_untrack_and_rm_leave_the_files(saves, work):  # noqa: F811
    track(saves)
    (saves / "slot").write_text("second")
    tractfs("untrack", saves)
    assert stored(work) == read_tree(saves)
    assert "not tracked" in tractfs("untrack", saves, status=1).stderr
    tractfs("back", default_store() / "game")
    assert (saves / "slot").read_text() == "second"
    track(saves / "maps", name="maps")
    assert tractfs_json("rm", saves / "maps")["untracked"]
    tractfs("undelete", default_store(), "maps")
    assert "track" in tractfs("list", saves / "maps", status=1).stderr
    assert (saves / "maps/0.map").read_text() == "plains"
    track(write_tree(work / "gone", {"file": ""}), name="gone")
    tractfs("untrack", "gone", cwd="/")


@pytest.mark.parametrize("path, cause", [
    ("missing", "does not exist"), ("/dev/null", "neither a directory"), ("/", "whole system"),
    (".local/share/tractfs/store", "tractfs's own"), ("quest", "tracked already"),
    ("quest/saves/slot", "tracked already"), ("x" * 5000, "too long")], ids=lambda text: text[:20])
def test_a_bad_path_is_refused_and_makes_no_save(saves, work, path, cause):  # noqa: F811
    track(saves)
    done = tractfs("track", path, "--as", "other", cwd=work / "home", status=1)
    assert cause in done.stderr
    assert [save["name"] for save in tractfs_json("list", default_store())["saves"]] == ["game"]


def test_a_mistyped_path_makes_no_store(work):
    assert "does not exist" in tractfs("track", work / "typo", status=1).stderr
    assert not data_directory().exists()


def test_a_copy_of_the_store_writes_nowhere(saves, work):  # noqa: F811
    track(saves)
    (saves / "slot").write_text("second")
    tractfs("list", saves)
    shutil.copytree(data_directory(), work / "copy")
    tractfs("back", work / "copy/store/game")
    tractfs("fork", saves, default_store() / "fork")
    tractfs("save", default_store() / "fork", "one")
    tractfs("load", default_store() / "fork", "one")
    assert (saves / "slot").read_text() == "second"
    # Another store in the default place knows nothing of these paths either.
    tractfs("untrack", saves)
    track(saves)
    shutil.rmtree(default_store())
    shutil.move(work / "copy/store", default_store())
    assert "not connected" in tractfs("undo", saves, status=1).stderr


def test_an_ordinary_user_needs_no_fuse(saves, work):  # noqa: F811
    require_root()
    (saves / "secret").write_text("root's")
    (saves / "maps").chmod(0o555)
    run("chown", "-R", OTHER_USER, work / "home")
    os.chown(saves / "secret", 0, 0)
    (saves / "secret").chmod(0o600)
    program = shutil.copy(PROGRAM, work)
    script = ('mount -t tmpfs none /dev && mknod -m 666 /dev/null c 1 3 && '
              f'exec setpriv --reuid {OTHER_USER} --clear-groups "$@"')

    def as_user(*words):
        return run("unshare", "-m", "sh", "-c", script, "sh", program, *words, cwd="/")
    said = as_user("track", saves).stderr
    as_user("unmount", default_store())
    assert "nothing watches" not in said and f"cannot read {saves / 'secret'}" in said
    before = exact(saves)
    (saves / "maps/0.map").write_text("ruined")
    as_user("back", saves)
    after = exact(saves)
    assert [after[name].get(fact) for name in before for fact in ("sha1", "mode")] == [
        before[name].get(fact) for name in before for fact in ("sha1", "mode")]
