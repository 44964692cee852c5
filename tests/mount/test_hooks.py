"""Checkpoints at the moments that a server chooses: auto, interval, and the commands round them."""

import os
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

from support import (OTHER_USER, PROGRAM, Store, checkpoints, run, tractfs, tractfs_json,
                     wait_until)
from tracked import checkpoint_names, daemon, data_directory, saves, track  # noqa: F401
from trees import read_tree, write_tree


@pytest.fixture
def calls(work):
    """A file that the commands append to."""
    return write_tree(work, {"calls": ""}) / "calls"


def lines(path):
    return path.read_text().splitlines()


def kinds(save):
    return {each["name"]: each["kind"] for each in tractfs_json("list", save)["checkpoints"]}


def problems(where):
    found = tractfs_json("status", where, "--check", status=None)["problems"]
    return [problem["kind"] for problem in found]


def set_both(save, calls, before="true"):
    tractfs("config", save, "before-checkpoint", f"echo before >>{calls}; {before}",
            "after-checkpoint", f"echo after >>{calls}")


@contextmanager
def restless_server(world, work):
    """It rewrites two files in turn, and holds still only while `off` exists and it has said so."""
    done = threading.Event()

    def serve():
        turn = 0
        while not done.is_set():
            if (work / "off").exists():
                (work / "still").touch()
                while (work / "off").exists() and not done.wait(0.002):
                    pass
                (work / "still").unlink()
            turn += 1
            for name in ("a", "b"):
                with open(world / name, "r+") as file:
                    file.write(f"{turn:08}")
                done.wait(0.02 if name == "a" else 0)

    write_tree(world, {"a": "0" * 8, "b": "0" * 8})
    tractfs("config", world, "auto", "off", "interval", "0.2",
            "before-checkpoint", f"cd {work}; touch off; until [ -e still ]; do sleep 0.01; done",
            "after-checkpoint", f"cd {work}; rm off; while [ -e still ]; do sleep 0.01; done")
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield
    finally:
        tractfs("config", world, "interval", "off")
        tractfs("save", world, "--auto")
        done.set()
        thread.join()


@pytest.mark.parametrize("is_tracked", [False, True], ids=["mounted", "tracked"])
def test_no_checkpoint_at_the_interval_falls_in_mid_save(daemon, saves, work,  # noqa: F811
                                                         is_tracked):
    track(saves)
    mount = daemon()
    world, shown = saves, mount / "game"
    if not is_tracked:
        world = shown = mount / "world"
        world.mkdir()
    with restless_server(world, work):
        earlier = set(checkpoints(shown))
        wait_until(lambda: len(set(checkpoints(shown)) - earlier) >= 6, "six checkpoints")
    for name in set(checkpoints(shown)) - earlier:
        files = read_tree(shown / ".checkpoints" / name)
        assert files["a"] == files["b"] and kinds(world)[name] == "automatic"
    assert problems(mount) == []


def test_a_saves_own_auto_wins_over_the_mounts(new_mount):
    mount = new_mount(None, "auto=0.1")
    off, on = (write_tree(mount / name, {}) for name in ("off", "on"))
    tractfs("config", off, "auto", "OFF")
    for save in (off, on):
        write_tree(save, {"area": "played"})
    wait_until(lambda: checkpoints(on), "the checkpoint after a rest")
    mount.remount("auto=off")
    assert checkpoints(off) == []
    assert [tractfs_json("config", save)["auto"] for save in (on, off)] == [None, 0]
    assert tractfs_json("config", off, "auto", "0.1")["auto"] == 0.1
    write_tree(off, {"area": "later"})
    wait_until(lambda: len(checkpoints(off)) == 2, "a checkpoint before and after the change")


def test_a_tracked_save_is_watched_only_while_its_auto_is_on(daemon, saves):  # noqa: F811
    track(saves)
    mount = daemon("auto=off")
    before = checkpoint_names(write_tree(saves, {"slot": "second"}))
    assert len(before) == 1
    tractfs("config", saves, "auto", "0.1")
    write_tree(saves, {"slot": "third"})
    wait_until(lambda: len(checkpoints(mount / "game")) > 1, "the watcher's checkpoint")
    tractfs("config", saves, "auto", "off")
    mount.stop()
    before = checkpoint_names(saves)
    assert checkpoint_names(write_tree(saves, {"slot": "fourth"})) == before


@pytest.mark.parametrize("is_mounted", [True, False], ids=["mounted", "unmounted"])
def test_names_reach_the_commands_in_variables(mount, store, calls, work, is_mounted):
    name = "a'b\" $(touch x); `touch x`"
    write_tree(mount / name, {"area": "one"})
    report = f'printf "%s\\n" "$TRACTFS_HOOK" "$TRACTFS_STORE" "$TRACTFS_SAVE" >>{calls}'
    tractfs("config", mount, "before-checkpoint", report + "\r\n",
            "after-checkpoint", f'printf "%s\\n" "$TRACTFS_CHECKPOINT" >>{calls}\r')
    if not is_mounted:
        mount.stop()
    tractfs("save", store.path / name, "; touch x", cwd=work)
    assert lines(calls) == ["before-checkpoint", str(store.path), name, "; touch x"]
    assert not (work / "x").exists()


@pytest.mark.parametrize("before, said", [("echo refused >&2; exit 3", "status 3: refused"),
                                          ("trap '' TERM; sleep 100", "time limit")],
                         ids=["fails", "hangs"])
def test_the_second_command_runs_when_the_first_fails_and_that_is_reported(save, calls, before,
                                                                           said):
    limit = "1" if said == "time limit" else "default"
    tractfs("config", write_tree(save, {"area": "one"}), "command-timeout", limit)
    set_both(save, calls, before)
    assert said in tractfs("save", save, "named", status=1).stderr
    assert lines(calls) == ["before", "after"] and checkpoints(save) == []
    assert problems(save) == ["checkpoint-failed"]
    tractfs("save", save, "named", "--force")
    assert len(lines(calls)) == 2 and checkpoints(save) == ["named"]
    tractfs("config", save, "command-timeout", "default")
    set_both(save, calls)
    tractfs("save", save)
    assert problems(save) == []


def test_an_automatic_checkpoint_is_taken_though_a_command_fails(mount, save, calls):
    set_both(write_tree(save, {"area": "one"}), calls, "exit 3")
    assert "status 3" in tractfs_json("save", save, "--auto", status=1)["failure"]
    tractfs("config", write_tree(save, {"area": "two"}), "interval", "0.1")
    wait_until(lambda: len(checkpoints(save)) == 2 and "status 3" in mount.log(), "the interval")
    assert "status 3" in tractfs("status", mount, "--check", status=1).stdout


def test_the_second_command_runs_when_the_checkpoint_fails_and_its_own_failure_is_told(save, calls):
    tractfs("save", write_tree(save, {"area": "one"}), "taken")
    set_both(save, calls)
    assert "already has" in tractfs("save", save, "taken", status=1).stderr
    assert lines(calls) == ["before", "after"] and problems(save) == []
    tractfs("config", save, "after-checkpoint", "false")
    assert "was taken, but after-checkpoint" in tractfs("save", save, "next", status=1).stderr
    assert checkpoints(save) == ["next", "taken"]


@pytest.mark.parametrize("end", ["interrupt", "kill the daemon", "stop the daemon", "kill"])
def test_the_second_command_runs_however_the_first_is_cut_short(mount, store, save, calls, work,
                                                                end):
    set_both(write_tree(save, {"area": "one"}), calls,
             f"until [ -e {work}/go ]; do sleep 0.01; done; echo finished >>{calls}")
    if end == "kill":
        mount.stop()
    with subprocess.Popen([PROGRAM, "save", store.path / "world"]) as command:
        wait_until(lambda: lines(calls), "the first command")
        if end == "kill the daemon":
            mount.kill()
        elif end == "stop the daemon":
            mount.process.terminate()
            mount.wait()
        else:
            command.send_signal(signal.SIGKILL if end == "kill" else signal.SIGINT)
        assert command.wait() != 0
    (work / "go").touch()
    wait_until(lambda: "after" in lines(calls), "the second command")
    assert lines(calls) == ["before"] + ["finished"] * ("kill" in end) + ["after"]


def test_a_first_command_that_hangs_has_its_limit_though_the_daemon_is_killed(mount, save, calls):
    tractfs("config", write_tree(save, {"area": "one"}), "command-timeout", "1")
    set_both(save, calls, "sleep 300")
    with subprocess.Popen([PROGRAM, "save", save]):
        wait_until(lambda: lines(calls), "the first command")
        mount.kill()
    wait_until(lambda: lines(calls) == ["before", "after"], "the second command")


def test_a_first_command_has_its_limit_though_the_daemon_dies_as_it_starts(mount, save, calls):
    tractfs("config", write_tree(save, {"area": "one"}), "command-timeout", "1")
    set_both(save, calls, "kill -s KILL $PPID; sleep 300")
    tractfs("save", save, status=None)
    mount.kill()
    wait_until(lambda: lines(calls) == ["before", "after"], "the second command")


def test_an_automatic_checkpoint_that_is_given_a_name_is_always_taken(save):
    tractfs("save", write_tree(save, {"area": "one"}), "first")
    assert tractfs("save", save, "nightly", "--auto").stdout == "nightly\n"
    assert kinds(save) == {"first": "named", "nightly": "automatic"}


def test_checkpoints_take_turns_and_a_command_may_itself_save(save, calls):
    set_both(write_tree(save, {"area": "one"}), calls, f"{PROGRAM} save {save}")
    for command in [subprocess.Popen([PROGRAM, "save", save]) for _ in range(3)]:
        assert command.wait() == 0
    assert lines(calls) == ["before", "after"] * 3 and len(checkpoints(save)) == 6


def test_the_commands_succeed_under_a_parent_that_ignores_its_children(mount, store, save, calls):
    set_both(write_tree(save, {"area": "one"}), calls)
    mount.stop()
    run("env", "--ignore-signal=CHLD", PROGRAM, "save", store.path / "world")
    assert lines(calls) == ["before", "after"]


def test_an_engines_own_checkpoints_run_no_command(save, calls):
    set_both(write_tree(save, {"area": "one"}), calls)
    (save / ".checkpoints/.control").write_text("save one")
    (save / ".checkpoints/two").mkdir()
    assert checkpoints(save) == ["one", "two"] and lines(calls) == []


def test_no_copy_of_the_store_and_no_remote_has_the_commands(mount, store, save, calls, work,
                                                             remote, new_store):
    set_both(write_tree(save, {"area": "one"}), calls, ": secret")
    tractfs("push", mount, remote)
    mount.stop()
    copy, pulled = Store(shutil.copytree(store, work / "copy")), new_store()
    tractfs("pull", pulled, remote)
    assert tractfs("save", pulled.path / "world").stderr == "" and problems(pulled) == []
    assert "does not run" in tractfs("save", copy.path / "world").stderr
    assert problems(copy) == ["foreign-command"] * 2
    tractfs("config", copy.path / "world", "before-checkpoint", "default", "after-checkpoint=none")
    assert problems(copy) == [] and lines(calls) == []
    assert not any(b"secret" in path.read_bytes() for path in store.path.rglob("*")
                   if path.is_file())

    tractfs("save", store.path / "world")
    assert lines(calls) == ["before", "after"]
    tractfs("config", store.path / "world", "before-checkpoint=default", "after-checkpoint=default")
    assert os.listdir(data_directory() / "commands") == []


@pytest.mark.options("allow_other")
def test_a_saves_owner_runs_the_commands_but_cannot_set_or_plant_one(save, calls):
    shutil.chown(write_tree(save, {"area": "one"}), OTHER_USER)
    set_both(save, calls)
    tractfs("config", save, "before-checkpoint", "true", user=OTHER_USER, status=1)
    tractfs("save", save, user=OTHER_USER)
    assert lines(calls) == ["before", "after"]
    run("chown", "-R", OTHER_USER, data_directory() / "commands")
    tractfs("save", save)
    assert len(lines(calls)) == 2


def test_on_a_mount_of_one_save_a_servers_settings_are_that_saves(mount, store, save):
    tractfs("fork", save, mount / "other")
    mount.remount("save=world")
    tractfs("config", mount, "interval", "1h", "before-checkpoint", "true", "keep-daily", "3")
    own, other = (tractfs_json("config", store.path / name) for name in ("world", "other"))
    assert tractfs_json("status", store)["games"][0]["paths"] == [str(store.path / "other")]
    assert (own["interval"], own["before-checkpoint"], own["keep-daily"]) == (3600, "true", 3)
    assert (other["interval"], other["before-checkpoint"], other["keep-daily"]) == (300, None, 3)


@pytest.mark.parametrize("words, said", [
    (["interval", "soon"], "such as 30s"), (["interval", "1ms"], "such as 30s"),
    (["command-timeout", "0"], "at least"), (["before-checkpoint", "rcon", "save-off"], "quotes"),
    (["before-checkpoint", "x" * 5000], "at most"), (["on-problem", "true"], "whole store")])
def test_a_bad_setting_is_refused_by_its_cause(save, words, said):
    assert said in tractfs("config", save, *words, status=None).stderr
    assert tractfs_json("config", save)["set"] == []


def test_save_auto_is_thinned_and_so_is_a_named_one_made_automatic(mount, save, remote):
    for number, words in enumerate([["--auto"], ["was-named"], ["named"], ["--auto"]]):
        tractfs("save", write_tree(save, {"area": str(number)}), *words)
    newest = tractfs("save", save, "--auto").stdout.strip()
    assert list(kinds(save).values()) == ["automatic", "named", "named", "automatic"]
    tractfs("note", save, "named", "keep me")
    assert "has a note" in tractfs("pin", save, "named", "--auto", status=1).stderr
    tractfs("push", mount, remote)
    tractfs("pin", save, "was-named", "--auto")
    tractfs("sync", mount, remote)
    assert kinds(save)["was-named"] == "automatic"
    tractfs("config", save, "keep-all=0", "keep-hourly=0", "keep-daily=0", "keep-weekly=0")
    wait_until(lambda: checkpoints(save) == [newest, "named"], "the thinning")
    tractfs("pull", mount, remote)
    assert checkpoints(save) == [newest, "named"]
