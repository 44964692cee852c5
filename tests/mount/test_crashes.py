"""The daemon is killed, or its disk loses power, under engines that save without rest."""

import contextlib
import random
import subprocess
import sys
import time

import pytest

import engines
from disks import COMMON_KINDS, Disk
from support import MIB, PROGRAM, tractfs, wait_until
from trees import read_tree, write_tree

few_or_many = pytest.mark.parametrize("rounds", [
    4, pytest.param(200, marks=[pytest.mark.long, pytest.mark.watchdog(3600)])])


def durable_turns(work):
    """The last turn that each engine knows to be durable."""
    return {name: int((work / f"{name}.turns").read_text().split("\n")[-2])
            for name in engines.ENGINES}


@contextlib.contextmanager
def engines_playing(save, work):
    players = {}
    try:
        for name in engines.ENGINES:
            with open(work / f"{name}.turns", "w") as turns:
                players[name] = subprocess.Popen([sys.executable, engines.__file__, name], cwd=save,
                                                 stdout=turns, stderr=subprocess.PIPE)
        for name, player in players.items():
            wait_until(lambda: (work / f"{name}.turns").read_text() or player.poll(), name)
            assert player.poll() is None, player.stderr.read().decode()
        yield
    finally:
        for player in players.values():
            player.kill()
            player.communicate()


def crash_again_and_again(mount, work, rounds, crash, recover=lambda: None):
    save = mount / "world"
    save.mkdir()
    for number in range(rounds):
        chance = random.Random(number)
        with engines_playing(save, work):
            tractfs("save", save, f"round-{number}")
            upkeep = subprocess.Popen(
                [PROGRAM, *chance.choice([("save", save), ("reclaim", mount),
                                          ("reclaim", mount, "--compact")])],
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(chance.random() ** 2 * 0.5)  # the crash comes at a random moment
            durable = crash()
            upkeep.wait()
        durable = durable or durable_turns(work)
        recover()
        mount.store.check()
        mount.start()
        for name, engine in engines.ENGINES.items():
            assert engine.verify(save) >= durable[name], f"{name} lost turns in round {number}"
        assert engines.Renamer().verify(save / f".checkpoints/round-{number}") > 0
        if number % 4:
            tractfs("rm", save / f".checkpoints/round-{number}")


@few_or_many
def test_killing_the_daemon_loses_nothing_synced_and_tears_nothing(mount, work, rounds):
    crash_again_and_again(mount, work, rounds, mount.kill)


@few_or_many
@pytest.mark.parametrize("kind", COMMON_KINDS)
def test_a_power_cut_loses_nothing_synced_and_tears_nothing(new_store, new_mount, work, rounds,
                                                            kind):
    disk = Disk(work / "disk", 2048 * MIB, kind)
    mount = new_mount(new_store(disk.path / "store"))

    def crash():
        # ext4 can report success for a sync that its shutdown interrupts, as no power cut would.
        durable = durable_turns(work)
        disk.cut_power()
        mount.kill()
        return durable

    crash_again_and_again(mount, work, rounds, crash, disk.restore_power)


def test_the_simulated_power_cut_drops_unsynced_data_and_only_on_its_own_image(work):
    disk, other = Disk(work / "disk", 16 * MIB), Disk(work / "other", 16 * MIB)
    write_tree(disk.path, {"inner/unsynced": "data"})
    assert [disk.is_mounted_at(path) for path in (disk.path, disk.path / "inner", other.path)] == [
        True, False, False]
    disk.cut_power()
    disk.restore_power()
    assert b"data" not in read_tree(disk.path).values()
