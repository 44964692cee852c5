"""Which side goes on when `track` or `adopt` finds files, and the store has the game already."""

import contextlib
import json
import pty
import shutil
import subprocess

import pytest

from machines import Machine, synced_pair
from trees import read_tree, write_tree

CONNECT = pytest.mark.parametrize("connect", ["track", "adopt"])


@pytest.fixture
def pair(work):
    return synced_pair(work, work / "remote", {"slot": "1\n", "map": "plains"})


def conflicts(machine):
    return json.loads(machine.tractfs("status", "--json"))["sync"]["conflicts"]


def forget_record(machine):
    """The record is by path, so there is none for a home that has moved."""
    home = machine.home.with_name("moved")
    machine.tractfs("unmount", machine.store.with_name("mnt"))
    machine.home.rename(home)
    machine.saves = home / machine.saves.relative_to(machine.home)
    machine.environment["HOME"] = str(home)
    machine.home = home


@CONNECT
@pytest.mark.parametrize("leave", ["untrack", "eject"])
def test_files_that_changed_while_untracked_are_kept_as_the_latest_state(pair, leave, connect):
    desktop, deck = pair
    desktop.tractfs("untrack", desktop.saves)
    if leave == "eject":
        desktop.tractfs("adopt", desktop.saves)
        desktop.tractfs("eject", desktop.saves)
    desktop.write("50")
    result = json.loads(desktop.tractfs(connect, desktop.saves, "--json"))
    assert (result["files_won"], result["kept"], desktop.slot()) == (True, None, ["50"])
    for machine in pair:
        machine.tractfs("sync")
    assert deck.slot() == ["50"] and not conflicts(deck)
    desktop.tractfs("back", desktop.saves)
    assert desktop.slot() == ["1"]


@CONNECT
def test_the_stores_state_replaces_files_that_did_not_change_while_untracked(pair, connect):
    desktop, deck = pair
    desktop.tractfs("untrack", desktop.saves)
    deck.play("2")
    desktop.tractfs("sync")
    shown, status = on_terminal(desktop, b"here\n", connect)
    assert status == 0 and "which?" not in shown and desktop.slot() == ["1", "2"]


@CONNECT
def test_a_directory_made_anew_stays_and_rolls_no_other_machine_back(pair, connect):
    desktop, deck = pair
    desktop.tractfs("untrack", desktop.saves)
    shutil.rmtree(desktop.saves)
    desktop.write("afresh")
    desktop.tractfs(connect, desktop.saves)
    assert read_tree(desktop.saves) == {"slot": b"afresh\n"}
    for machine in pair:
        subprocess.run([machine.program, "sync"], env=machine.environment, capture_output=True)
    assert deck.slot() == ["1"] and conflicts(deck)


@CONNECT
def test_a_directory_that_a_game_put_in_place_of_its_link_stays(work, connect):
    player = Machine(work, "player")
    player.write("1")
    player.tractfs("adopt", player.saves)
    player.play("2")
    player.tractfs("sync", work / "remote")
    player.saves.unlink()
    player.write("50")
    player.tractfs(connect, player.saves)
    assert player.slot() == ["50"]
    player.tractfs("back", player.saves)
    assert player.slot() == ["1", "2"]


@CONNECT
def test_files_descended_from_the_stores_are_kept_even_with_no_record_of_the_untrack(pair, connect):
    desktop, _ = pair
    desktop.tractfs("untrack", desktop.saves)
    forget_record(desktop)
    desktop.write("50")
    desktop.tractfs(connect, desktop.saves)
    assert desktop.slot() == ["50"]


def test_what_an_untrack_recorded_is_forgotten_once_the_files_are_tracked_again(pair):
    desktop, _ = pair
    desktop.tractfs("untrack", desktop.saves)
    desktop.tractfs("track", desktop.saves)
    desktop.play("2")
    desktop.tractfs("unmount", desktop.store.with_name("mnt"))
    shutil.rmtree(desktop.store.with_name("tracking"))
    desktop.write("50")
    desktop.tractfs("track", desktop.saves)
    assert desktop.slot() == ["50"]


@CONNECT
def test_a_new_machines_own_files_are_replaced_by_the_stores_and_undo_restores_them(
        pair, work, connect):
    laptop = Machine(work, "laptop")
    write_tree(laptop.saves, {"slot": "own\n", "map": "plains"})
    laptop.tractfs("sync", work / "remote")
    assert "found-here" in laptop.tractfs(connect, laptop.saves)
    assert laptop.slot() == ["1"]
    laptop.tractfs("undo", laptop.saves)
    assert laptop.slot() == ["own"]


def on_terminal(machine, typed, command):
    ours, theirs = pty.openpty()
    with open(ours, "r+b", buffering=0) as terminal:
        with open(theirs, "r+b", buffering=0):
            terminal.write(typed)
            status = subprocess.run([machine.program, command, machine.saves], stdin=theirs,
                                    stdout=theirs, env=machine.environment).returncode
        # The kernel hands the output over in its own time, and gives EIO after the last of it.
        shown = b""
        with contextlib.suppress(OSError):
            while part := terminal.read(1 << 16):
                shown += part
    return shown.decode(), status


@CONNECT
@pytest.mark.parametrize("typed, slot", [(b"what?\nhere\n", ["50"]), (b"store\n", ["1", "2"])])
def test_the_user_is_asked_when_both_the_files_and_the_store_have_changed(
        pair, connect, typed, slot):
    desktop, deck = pair
    desktop.tractfs("untrack", desktop.saves)
    deck.play("2")
    desktop.tractfs("sync")
    desktop.write("50")
    history = ("list", desktop.store / "quest", "--json")
    before = desktop.tractfs(*history)
    shown, status = on_terminal(desktop, b"\n", connect)
    assert "2 files, 9 B" in shown and "2 files, 10 B" in shown and "slot: differs" in shown
    assert (status, desktop.slot(), desktop.saves.is_symlink()) == (1, ["50"], False)
    assert desktop.tractfs(*history) == before
    assert on_terminal(desktop, typed, connect)[1] == 0
    assert desktop.slot() == slot
    desktop.tractfs("back" if slot == ["50"] else "undo", desktop.saves)
    assert desktop.slot() == (["1", "2"] if slot == ["50"] else ["50"])
