"""Real games, tracked on two machines: ruined on one, taken back on the other, and played on."""

import contextlib
import shutil
import sqlite3
import subprocess

import pytest

from machines import Machine
from support import ROOT, checkpoints, require, wait_until
from trees import read_tree, write_tree


def on_mount(machine):
    return machine.store.with_name("mnt") / "quest"


def states(machine):
    shelf = on_mount(machine) / ".checkpoints"
    return [shelf / name for name in checkpoints(on_mount(machine))]


def play_live(machine, driver, step):
    """Plays a step under the daemon's eyes, while an admin asks for checkpoints all the time."""
    with subprocess.Popen([driver, machine.saves, str(step)], env=machine.environment) as game:
        while game.poll() is None:
            subprocess.run([machine.program, "save", machine.saves], env=machine.environment,
                           capture_output=True)
            with contextlib.suppress(subprocess.TimeoutExpired):
                game.wait(0.3)
    assert game.returncode == 0
    return await_checkpoint(machine)


def await_checkpoint(machine):
    files = read_tree(machine.saves)
    wait_until(lambda: any(read_tree(state) == files for state in states(machine)), "a checkpoint")
    return files


def assert_whole(state, scratch):
    """Each database is sound, and each of Cataclysm's maps ends where its JSON does."""
    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(state, scratch)
    for path in scratch.rglob("*.sqlite"):
        with contextlib.closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)], state
    for path in scratch.rglob("*.map*"):
        assert path.read_bytes().rstrip().endswith(b"]"), f"{path.name} in {state}"


@pytest.mark.usefixtures("new_mount")
@pytest.mark.parametrize("game, program", [("play-minetest", "minetestserver"),
                                           ("play-cdda", "cataclysm")])
@pytest.mark.watchdog(900)
def test_a_game_is_ruined_on_one_machine_and_taken_back_on_the_other(work, remote, game, program):
    require(program)
    driver = ROOT / "scripts/workloads" / game
    desktop, deck = Machine(work, "desktop"), Machine(work, "deck")
    desktop.run(driver, write_tree(desktop.saves, {}), 1)
    first = read_tree(desktop.saves)
    desktop.tractfs("track", desktop.saves, "--as", "quest")
    for machine in (desktop, deck):
        machine.tractfs("sync", remote)
    deck.tractfs("track", deck.saves, "--as", "quest")
    assert read_tree(deck.saves) == first

    good = play_live(deck, driver, 2)
    write_tree(deck.saves, dict.fromkeys(good, "garbage"))
    ruined = await_checkpoint(deck)
    for machine in (deck, desktop):
        machine.tractfs("sync")
    assert read_tree(desktop.saves) == ruined
    desktop.tractfs("back", desktop.saves)
    assert read_tree(desktop.saves) == good

    # A step fails unless the save is as the step before left it.
    assert "step 3:" in desktop.tractfs("run", desktop.saves, "--", driver, desktop.saves, 3)
    assert "two places" not in deck.tractfs("sync")
    assert read_tree(deck.saves) == read_tree(desktop.saves) != good
    for state in states(desktop):
        if read_tree(state) != ruined:
            assert_whole(state, work / "scratch")
    for machine in (desktop, deck):
        machine.tractfs("unmount", machine.store.with_name("mnt"))
