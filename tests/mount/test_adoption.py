"""adopt, eject and run, with the default store in the test's own home."""

import os
import re
import signal
import subprocess
import time

import pytest

from support import (PROGRAM, checkpoints, mount_table, noise, require, run, tractfs, tractfs_json,
                     wait_until)
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree


@pytest.fixture(autouse=True)
def default_mount(work, new_mount):
    directory = work / "home/.local/share/tractfs/mnt"
    yield directory
    if directory in mount_table():
        tractfs("unmount", directory)


@pytest.fixture
def game(work):
    return write_tree(work / "a quest/save", {"slot/hero": "alive"})


@pytest.fixture
def adopted(game):
    tractfs("adopt", game)
    return game


def saves(where, *flags):
    return [save["name"] for save in tractfs_json("list", where, *flags)["saves"]]


def test_adopt_and_eject_keep_every_file_and_the_original(game, default_mount):
    before = snapshot(write_varied_tree(game))
    assert "several slots" in tractfs("adopt", "save/", cwd=game.parent).stdout
    assert game.resolve() == default_mount / "a-quest"
    assert_same_tree(game, before)
    assert_same_tree(f"{game}.before-tractfs", before)
    assert (saves(default_mount), saves(default_mount, "--removed")) == (["a-quest"], [])
    played = snapshot(write_tree(game, {"slot/hero": "older"}))
    tractfs("unmount", default_mount)
    tractfs("eject", "save/", cwd=game.parent)
    assert not game.is_symlink()
    assert_same_tree(game, played)
    assert sorted(os.listdir(game.parent)) == ["save", "save.before-tractfs"]


def test_a_program_that_is_left_working_in_the_old_place_is_named(game):
    for command in ("adopt", "eject"):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=game / "slot") as server:
            done = tractfs(command, game)
        assert f"cat ({server.pid})" in done.stderr and "delete it" not in done.stdout


def test_a_game_finds_no_writable_directory_while_the_store_is_not_mounted(adopted, default_mount):
    tractfs("unmount", default_mount)
    run("mkdir", "-p", adopted / "slot", status=1)
    run("touch", adopted / "area", status=1)
    assert tractfs_json("list", adopted)["checkpoints"][0]["name"] == "adopted"


def test_games_share_one_store_but_never_a_save_even_a_removed_one(adopted, work, default_mount):
    tractfs("rm", adopted)
    assert "undelete" in tractfs("eject", adopted, status=1).stderr
    other = write_tree(work / "other/a-quest", {"area": "other"})
    assert tractfs_json("adopt", other)["save"] == "other-a-quest"
    tractfs("undelete", adopted)
    assert saves(default_mount) == ["a-quest", "other-a-quest"]
    assert (read_tree(adopted), read_tree(other)) == ({"slot/hero": b"alive"}, {"area": b"other"})


def test_adopt_and_eject_refuse_what_they_cannot_do_safely(game, work):
    assert "not an adopted" in tractfs("eject", game, status=1).stderr
    for path, cause in ((work / "missing", "No such file"), (game / "slot/hero", "not a directory"),
                        (work / "home", "holds the default store")):
        assert cause in tractfs("adopt", path, status=1).stderr
    for command in ("adopt", "eject"):
        with open(game / "slot/hero", "a"):
            assert str(os.getpid()) in tractfs(command, game, status=1).stderr
        tractfs(command, game)
        tractfs(command, game, status=1)
    assert read_tree(game) == {"slot/hero": b"alive"}


def test_a_link_to_the_directory_stays_a_link_through_adopt_and_eject(game, work, default_mount):
    (work / "shortcut").symlink_to("a quest/save")
    (work / "everything").symlink_to(default_mount)
    assert "cd to" in tractfs("adopt", work / "shortcut", cwd=game).stderr
    assert "not an adopted" in tractfs("eject", work / "everything", status=1).stderr
    tractfs("eject", work / "shortcut")
    assert (work / "shortcut").resolve() == game
    assert read_tree(game) == {"slot/hero": b"alive"}


def test_adopt_warns_of_a_link_that_the_move_breaks(game):
    write_tree(game.parent, {"options": "loud"})
    (game / "options").symlink_to("../options")
    assert "options leads outside" in tractfs("adopt", game).stderr


@pytest.mark.parametrize("command", ["adopt", "eject"])
def test_killing_adopt_or_eject_at_any_moment_leaves_the_files_whole(adopted, work, command):
    game = write_tree(work / "big/save", {f"{n % 5}/{n}": noise(20_000, n) for n in range(60)})
    before = snapshot(game)
    if command == "eject":
        tractfs("adopt", game)
    delay = 0.001
    while game.is_symlink() == (command == "eject"):
        assert delay < 20, f"{command} never finishes"
        with subprocess.Popen([PROGRAM, command, game], start_new_session=True) as process:
            time.sleep(delay)  # the kill comes later each time
            os.killpg(process.pid, signal.SIGKILL)
        assert_same_tree(game, before)
        delay *= 1.4
    assert len([name for name in os.listdir(game.parent) if "ejecting" in name]) <= 1


def test_run_mounts_checkpoints_before_and_after_and_returns_the_status(adopted, default_mount):
    tractfs("unmount", default_mount)
    tractfs("mount", default_mount.with_name("store"), default_mount, "-o", "auto=off")
    write_tree(adopted, {"slot/hero": "before"})
    tractfs("unmount", default_mount)
    done = tractfs("run", adopted, "--", "sh", "-c", 'cat >"$1"; printf %s "$2"; exit 7', "game",
                   adopted / "slot/hero", "--help", input="after", status=7)
    assert done.stdout == "--help"
    assert [(adopted / ".checkpoints" / name / "slot/hero").read_text()
            for name in checkpoints(adopted)] == ["alive", "before", "after"]


def test_run_forwards_a_signal_and_keeps_what_the_game_then_saves(adopted, work):
    script = 'trap \'echo saved >"$1"; exit 3\' TERM; : >"$2"; while :; do sleep 0.02; done'
    with subprocess.Popen([PROGRAM, "run", adopted, "--", "sh", "-c", script, "game",
                           adopted / "slot/hero", work / "started"]) as process:
        wait_until((work / "started").exists, "the game")
        process.terminate()
    assert process.returncode == 3
    assert tractfs_json("diff", adopted, "--at", "now")["changes"] == []


def test_run_reports_failures_as_a_shell_does(adopted, work):
    tractfs("run", adopted, "--", "sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL)
    tractfs("run", adopted, "--", work / "missing", status=127)
    tractfs("run", adopted, "--", adopted / "slot/hero", status=126)
    assert "adopt" in tractfs("run", work, "--", "touch", work / "ran", status=1).stderr
    assert not (work / "ran").exists()


def test_adopt_says_what_changes_and_what_links_leave_unprotected(game, work):
    emulator = write_tree(work / "emulator", {"game.srm": "good"})
    (game / "emulator").symlink_to(emulator)
    (game / "latest").symlink_to("slot")
    (game / "first").symlink_to(game / "slot")
    done = tractfs("adopt", game)
    assert re.findall(r"/(\w+) leads outside", done.stderr) == ["emulator"]
    assert all(word in done.stdout for word in ("backup", "rename", "tractfs track"))


def test_adopt_warns_of_love_games_and_of_case_folding(game, work):
    usual = tractfs("adopt", game)
    assert "LÖVE" in usual.stdout and "case folding" in usual.stdout
    assert "LÖVE" not in usual.stderr and "case folding" not in usual.stderr
    love = write_tree(work / "home/.local/share/love/quest", {"slot": "first"})
    assert "LÖVE" in tractfs("adopt", love, "--json").stderr


@pytest.mark.parametrize("trash", [".Trash-1000", ".Trash"])
def test_a_file_managers_trash_is_no_game(adopted, default_mount, remote, trash):
    games = saves(default_mount)
    write_tree(default_mount / trash, {"files/slot": "deleted"})
    said = [tractfs(*words) for words in (["sync", remote], ["status"], ["list"], ["list", remote],
                                          ["eject", "--all"])]
    assert not [done for done in said if "Trash" in done.stdout + done.stderr]
    assert saves(remote) == games
    assert tractfs_json("status")["sync"]["unpushed"] == []
    assert read_tree(default_mount / trash) == {"files/slot": b"deleted"}


def test_adopt_takes_files_with_acls_and_gives_nobody_more_than_they_had(game):
    require("setfacl")
    (game / "slot/hero").chmod(0o640)
    write_tree(game, {"script": "#!/bin/sh"})
    (game / "script").chmod(0o711)
    run("setfacl", "-m", "u:nobody:rw", game / "slot/hero")
    run("setfacl", "-d", "-m", "u:nobody:rwx", game / "slot")
    assert "2 files had an ACL" in tractfs("adopt", game).stderr
    assert read_tree(game) == {"slot/hero": b"alive", "script": b"#!/bin/sh"}
    assert [(game / name).stat().st_mode & 0o777 for name in ("slot", "slot/hero", "script")] == [
        0o755, 0o640, 0o711]


def test_rm_says_what_becomes_of_the_link(adopted, default_mount):
    assert "dangles" not in tractfs("rm", adopted / ".checkpoints/adopted").stderr
    assert f"{adopted} stays, and now dangles" in tractfs("rm", default_mount / "a-quest").stderr
