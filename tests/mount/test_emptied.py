"""A tracked directory that loses all its files: to a reinstall, or to a roguelike's death."""

import shutil

import pytest

from machines import synced_pair
from support import run, wait_until
from trees import read_tree, write_tree

pytestmark = pytest.mark.usefixtures("new_mount")

WORLD = {"slot": b"start\n", "maps/0.map": b"plains"}
HERO = {"slot": b"start\n"}


def remove(directory):
    shutil.rmtree(directory)


def empty(directory):
    shutil.rmtree(directory)
    (directory / "maps").mkdir(parents=True)


def files(machine):
    return read_tree(machine.saves) if machine.saves.exists() else {}


def sync(*machines):
    return "".join(machine.tractfs("sync") for machine in machines)


@pytest.mark.parametrize("accident", [remove, empty])
def test_run_puts_the_files_back_after_a_reinstall(work, remote, accident):
    desktop, deck = synced_pair(work, remote, WORLD)
    accident(desktop.saves)
    assert "gone" in desktop.tractfs("list", desktop.saves)
    sync(desktop, deck)
    assert files(deck) == WORLD
    assert "put back 2 files" in desktop.play("on")
    assert "two places" not in sync(deck)
    assert files(deck) == files(desktop) == WORLD | {"slot": b"start\non\n"}


@pytest.mark.parametrize("command", ["track", "back"])
@pytest.mark.parametrize("saved", [WORLD, HERO])
def test_an_empty_directory_gets_its_files_back(work, remote, command, saved):
    desktop, deck = synced_pair(work, remote, saved)
    empty(desktop.saves)
    assert "all gone" in desktop.tractfs("list", desktop.saves)
    assert "only in the store" in desktop.tractfs("eject", "--all", status=1)
    assert "all gone" not in desktop.tractfs(command, desktop.saves)
    assert files(desktop) == saved
    desktop.play("on")
    sync(deck)
    assert deck.slot() == ["start", "on"]


@pytest.mark.parametrize("saved", [WORLD, HERO])
def test_a_fresh_start_after_an_accident_replaces_nothing_elsewhere(work, remote, saved):
    desktop, deck = synced_pair(work, remote, saved)
    empty(desktop.saves)
    if saved is HERO:
        assert "all gone" in desktop.play("fresh")
    else:
        sync(desktop)
        desktop.write("fresh")
    assert desktop.slot() == ["fresh"]
    assert "two places" in sync(desktop, deck)
    assert files(deck) == saved
    desktop.tractfs("resolve", desktop.saves, "--keep", "there")
    assert files(desktop) == saved


@pytest.mark.parametrize("death", ['rm -r "$1"/*', 'rm -r "$1"'])
def test_a_save_that_the_game_deletes_under_run_is_deleted_on_every_machine(work, remote, death):
    desktop, deck = synced_pair(work, remote, WORLD)
    # The command stands for a scan while the game is still running.
    desktop.tractfs("run", desktop.saves, "--", "sh", "-ec", death + '; "$0" status || true',
                    desktop.program, desktop.saves)
    for machine in (desktop, deck):
        machine.tractfs("run", machine.saves, "--", "true")
        assert not files(machine)
    deck.play("heir")
    assert "two places" not in sync(desktop)
    assert files(desktop) == {"slot": b"heir\n"}


def test_a_lone_save_that_is_deleted_as_it_is_loaded_syncs_without_run(work, remote):
    desktop, deck = synced_pair(work, remote, HERO)
    empty(desktop.saves)
    sync(desktop)
    write_tree(desktop.saves, {"slot": "deeper"})
    assert "two places" not in sync(desktop, deck)
    assert deck.slot() == ["deeper"]


def test_save_accepts_an_empty_directory(work, remote):
    desktop, deck = synced_pair(work, remote, WORLD)
    empty(desktop.saves)
    sync(desktop)
    desktop.tractfs("save", desktop.saves)
    desktop.play("fresh")
    assert "two places" not in sync(deck)
    assert files(deck) == {"slot": b"fresh\n"}


SLOTS = {"slot": b"start\n", "slot2": b"start\n"}


def stop_daemon(machine):
    machine.tractfs("unmount", machine.store.with_name("mnt"))


def delete_files(directory):
    for file in directory.iterdir():
        file.unlink()


@pytest.mark.parametrize("saved, reinstall, is_seen_empty", [
    (SLOTS, remove, False), (HERO, remove, False), (SLOTS, delete_files, False),
    (HERO, delete_files, True), (HERO, remove, True)])
def test_a_reinstall_while_the_daemon_was_stopped_is_a_conflict(
        work, remote, saved, reinstall, is_seen_empty):
    desktop, deck = synced_pair(work, remote, saved)
    stop_daemon(deck)
    reinstall(deck.saves)
    if is_seen_empty:
        deck.tractfs("list", deck.saves)
    deck.write("fresh")
    assert "two places" in sync(deck, desktop)
    assert files(desktop) == saved and deck.slot() == ["fresh"]


def write_and_let_the_clock_tick(file):
    file.write_text("further")
    clock = file.parent.with_name("clock")
    wait_until(lambda: clock.touch() or clock.stat().st_mtime_ns > file.stat().st_mtime_ns,
               "a tick")


def replace_each_file(directory):
    for name in SLOTS:
        write_and_let_the_clock_tick(directory / "new")
        (directory / "new").rename(directory / name)


def play_on_and_delete_a_slot(directory):
    (directory / "slot").write_text("further")
    (directory / "slot2").unlink()


def copy_the_directory_and_play_on(directory):
    old = directory.rename(directory.with_name("old"))
    shutil.copytree(old, directory)
    (directory / "slot").write_text("further")


def rename_each_file(directory):
    (directory / "slot2").rename(directory / "slot3")
    (directory / "new").write_text("further")
    (directory / "new").rename(directory / "slot")


def give_each_file_a_new_name(directory):
    for name in ("slot3", "slot4"):
        write_and_let_the_clock_tick(directory / name)
    (directory / "slot2").unlink()
    (directory / "slot3").rename(directory / "slot")


@pytest.mark.parametrize("play", [replace_each_file, give_each_file_a_new_name, rename_each_file,
                                  play_on_and_delete_a_slot, copy_the_directory_and_play_on])
def test_play_while_the_daemon_was_stopped_syncs_without_a_conflict(work, remote, play):
    desktop, deck = synced_pair(work, remote, SLOTS)
    stop_daemon(deck)
    play(deck.saves)
    assert "two places" not in sync(deck, desktop)
    assert files(desktop) == files(deck) and desktop.slot() == ["further"]


def start_afresh_slowly(directory, names):
    delete_files(directory)
    write_tree(directory, dict.fromkeys(names, "fresh"))
    slot = directory / "slot"
    wait_until(lambda: slot.write_text("fresh") and
               slot.stat().st_mtime_ns > directory.stat().st_mtime_ns, "a tick")


def start_afresh_within_one_tick(directory, names):
    def attempt():
        delete_files(directory)
        times = run("sh", "-c", 'cd "$0"; for name; do echo fresh >"$name"; done; '
                    'stat -c "%.9W %.9Y %.9Z" "$@"', directory, *names).stdout.split()
        return len(set(times)) == 1
    wait_until(attempt, "files of one time")


@pytest.mark.parametrize("start_afresh", [start_afresh_slowly, start_afresh_within_one_tick])
@pytest.mark.parametrize("saved", [SLOTS, HERO])
def test_a_fresh_start_under_the_same_names_is_a_conflict(work, remote, saved, start_afresh):
    desktop, deck = synced_pair(work, remote, saved)
    stop_daemon(deck)
    start_afresh(deck.saves, saved)
    assert "as by a reinstall" in deck.tractfs("list", deck.saves)
    assert "two places" in sync(deck, desktop)
    assert files(desktop) == saved


def test_a_lone_save_whose_directory_was_seen_gone_is_a_conflict(work, remote):
    desktop, deck = synced_pair(work, remote, HERO)
    remove(deck.saves)
    assert "gone" in deck.tractfs("list", deck.saves)
    deck.write("fresh")
    assert "two places" in sync(deck, desktop)
    assert files(desktop) == HERO
