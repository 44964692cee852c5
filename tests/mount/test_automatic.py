"""Automatic checkpoints, their retention, and pinning."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import MIB, checkpoints, noise, tractfs, tractfs_json, wait_until
from trees import read_tree, states, take_automatic, write_tree
from witness import await_quiet_times

QUIET = 0.1
eager = pytest.mark.options(f"auto={QUIET}")
patient = pytest.mark.options("auto=200")


def await_state(save, files):
    wait_until(lambda: files in states(save), f"a checkpoint of {list(files)}", seconds=10)


def test_automatic_checkpoints_are_on_by_default(new_mount):
    save = write_tree(new_mount(auto=True) / "world", {"area": "played"})
    await_state(save, {"area": b"played"})


@eager
def test_a_quiet_save_gets_one_checkpoint_that_does_not_move_prev(save):
    tractfs("save", write_tree(save, {"area": "saved"}), "mine")
    await_state(write_tree(save, {"area": "played"}), {"area": b"played"})
    listed = tractfs_json("list", save)["checkpoints"]
    assert (listed[-1]["kind"], listed[-1]["prev"]) == ("automatic", False)
    read_tree(save)
    await_quiet_times(save, 5)
    assert tractfs_json("list", save)["checkpoints"] == listed
    assert tractfs_json("load", save)["checkpoint"] == "mine"


@eager
def test_no_checkpoint_holds_half_a_rewrite(save):
    await_state(write_tree(save, {"area": "old"}), {"area": b"old"})
    with open(save / "area", "wb", buffering=0) as area:
        area.write(b"half")
        await_quiet_times(save, 5)
        area.write(b" and half")
    await_state(save, {"area": b"half and half"})
    assert states(save) == [{"area": b"old"}, {"area": b"half and half"}]


BEGINNINGS = {
    "truncate": "file = os.open('area', os.O_WRONLY | os.O_TRUNC)",
    "ftruncate": "file = os.open('area', os.O_RDWR); os.ftruncate(file, 0)",
    "delete": "os.unlink('area'); file = os.open('area', os.O_WRONLY | os.O_CREAT)",
    "thread": "threading.Thread(target=signal.pause, daemon=True).start();"
              "file = os.open('area', os.O_WRONLY | os.O_TRUNC)",
}


def write_half(save, beginning, ending):
    script = f"import os, signal, threading; {beginning}; os.write(file, b'half'); {ending}"
    return subprocess.run([sys.executable, "-c", script], cwd=save, timeout=30).returncode


@patient
@pytest.mark.parametrize("death, status", [("signal.raise_signal(signal.SIGKILL)", -signal.SIGKILL),
                                           ("os._exit(3)", 3)], ids=["signal", "crash handler"])
@pytest.mark.parametrize("beginning", BEGINNINGS)
def test_back_gives_the_save_that_a_dying_game_was_writing_over(save, beginning, death, status):
    write_tree(save, {"area": "whole"})
    assert write_half(save, BEGINNINGS[beginning], death) == status
    assert read_tree(save) == {"area": b"half"}
    tractfs("back", save)
    assert read_tree(save) == {"area": b"whole"}


@patient
@pytest.mark.parametrize("ending", ["os.close(file)", "os._exit(0)", "os.execlp('true', 'true')"])
def test_a_writer_that_ends_by_itself_causes_no_checkpoint_within_a_burst(save, ending):
    write_tree(save, {"area": "whole"})
    assert write_half(save, BEGINNINGS["truncate"], ending) == 0
    assert states(save) == []


@pytest.mark.parametrize("option, expected", [("auto=200", [{"area": b"played"}]),
                                              ("auto=off", [])])
def test_a_changed_save_gets_a_checkpoint_at_unmount_unless_they_are_off(
        new_mount, option, expected):
    mount = new_mount(None, option)
    save = write_tree(mount / "world", {"area": "played"})
    mount.remount().remount()
    assert states(save) == expected


@pytest.mark.parametrize("ruin", [
    lambda area: area.write_text("ruined"), lambda area: os.truncate(area, 1), os.unlink,
    lambda area: (write_tree(area.parent, {"new": "ruined"}) / "new").rename(area)],
    ids=["rewrite", "truncate", "unlink", "rename"])
def test_the_state_before_a_first_destructive_change_is_kept(mount, save, ruin):
    write_tree(save, {"area": "a hundred hours"})
    mount.remount("auto=200")
    ruin(save / "area")
    assert {"area": b"a hundred hours"} in states(save)


@eager
@pytest.mark.parametrize("clear", [shutil.rmtree, lambda save: save.rename(f"{save}.bak")],
                         ids=["delete", "rotate"])
def test_an_engine_that_replaces_its_directory_keeps_its_history(save, clear):
    await_state(write_tree(save, {"area": "first"}), {"area": b"first"})
    clear(save)
    await_state(write_tree(save, {"area": "second"}), {"area": b"second"})
    assert {"area": b"first"} in states(save)


@patient
def test_retention_spares_named_pinned_and_newest_checkpoints(mount, save):
    tractfs("save", write_tree(save, {"area": "named"}), "named")
    take_automatic(save, "pinned")
    assert tractfs("pin", save, "--at", "now", "sword").stdout == "sword\n"
    for text in ("thinned", "thinned too", "newest"):
        take_automatic(save, text)
    assert len(checkpoints(save)) == 5
    tractfs("config", mount, "keep-all=0", "keep-hourly=0", "keep-daily=0", "keep-weekly=0")
    wait_until(lambda: len(checkpoints(save)) == 3, "thinning", seconds=10)
    assert sorted(state["area"] for state in states(save)) == [b"named", b"newest", b"pinned"]


@patient
def test_under_a_size_cap_the_daemon_frees_the_oldest_but_spares_a_removed_save(mount, save):
    tractfs("rm", write_tree(mount / "removed", {"area": "spared"}))
    for seed in range(6):
        take_automatic(save, noise(MIB, seed))
    tractfs("config", mount, "max-size", "3.5M")
    wait_until(lambda: tractfs_json("du", mount)["total"] <= 3.5 * MIB, "the cap to hold", 60)
    tractfs("undelete", mount, "removed")
    assert read_tree(mount / "removed") == {"area": b"spared"}
    assert {"area": noise(MIB, 5)} in states(save)
    assert {"area": noise(MIB, 0)} not in states(save)


def test_settings_are_kept_in_the_store(mount, store):
    tractfs("config", mount, "keep-all", "2h", "max-size=2G", "keep-daily", "unlimited")
    mount.stop()
    settings = tractfs_json("config", store)
    assert (settings["keep-all"], settings["max-size"]) == (7200, 2048 * MIB)
    assert (settings["keep-daily"], settings["undelete-days"]) == (None, 7)
    assert tractfs("config", store, "keep-all").stdout == "2 hours\n"


@pytest.mark.parametrize("words", [["max-size", "500"], ["keep-all", "soon"], ["keep-dialy", "3"],
                                   ["keep-daily", "1.5"], ["keep-hourly"], ["keep-hourly="]])
def test_one_bad_setting_changes_none(store, words):
    before = tractfs_json("config", store)
    tractfs("config", store, "keep-weekly", "1", *words, status=2)
    assert tractfs_json("config", store) == before
