"""Games that write logs and heartbeats beside their saves, played with no tractfs command."""

import itertools
import time

import pytest

from chatter import NOISE, noisy
from support import ROOT, checkpoints, require, run, tractfs, wait_until
from trees import read_tree, write_tree


def progress(directory):
    return {path: data for path, data in read_tree(directory).items()
            if path not in NOISE and not path.startswith("beat-")}


def states(save):
    return [progress(save / ".checkpoints" / name) for name in checkpoints(save)]


def test_each_save_is_in_a_checkpoint_and_none_mixes_two(new_mount):
    save = new_mount(auto=True) / "world"
    save.mkdir()
    saves = [{name: b"save %d" % number for name in "abc"} for number in range(3)]
    with noisy(save):
        for files in saves:
            for name, data in files.items():
                (save / name).write_bytes(data)
                time.sleep(0.2)  # the game's pace within a save
            time.sleep(4.4)  # and between two saves
    kept = states(save)
    assert [state for state, _ in itertools.groupby(filter(None, kept))] == saves
    assert len(kept) <= 2 * len(saves)
    write_tree(save, {"frames": "rotated\n"})
    tractfs("run", save, "--", "true")
    tractfs("back", save / "a")
    assert (save / "a").read_bytes() == b"save 1"


@pytest.mark.parametrize("game, program", [("play-minetest", "minetestserver"),
                                           ("play-cdda", "cataclysm")])
@pytest.mark.watchdog(600)
def test_a_real_game_is_ruined_taken_back_and_played_on(new_mount, game, program):
    require(program)
    driver = ROOT / "scripts/workloads" / game
    save = new_mount(None, "allow_other", auto=True) / "world"
    save.mkdir()
    with noisy(save):
        run(driver, save, 1)
        good = progress(save)
        wait_until(lambda: good in states(save), "a checkpoint of the game's save")
        write_tree(save, dict.fromkeys(good, "garbage"))
        ruined = progress(save)
        wait_until(lambda: ruined in states(save), "a checkpoint of the ruin")
    # Nothing but the user can say that a restless file is no save.
    tractfs("config", save, "ignore", "heartbeat", "beat-*")
    tractfs("back", save)
    assert progress(save) == good
    with noisy(save):
        run(driver, save, 2)
    assert progress(save) != good
