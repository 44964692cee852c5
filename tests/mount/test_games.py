"""Real games, played on a mount."""

import pytest

from support import KIB, ROOT, noise, require, run, tractfs

GAMES = {"openworld": None, "play-minetest": "minetestserver", "play-cdda": "cataclysm",
         "play-freeciv": "freeciv-server"}


def play(game, save, step):
    run(ROOT / "scripts/workloads" / game, save, step)


@pytest.mark.options("allow_other")
@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("steps", [2, pytest.param(5, marks=pytest.mark.long)])
@pytest.mark.watchdog(600)
def test_a_game_plays_on_after_checkpoints_a_load_and_a_fork(mount, save, work, game, steps):
    require(GAMES[game] or "python3")
    for step in range(1, steps + 1):
        play(game, save, step)
        tractfs("save", save, f"step-{step}")
        run("cp", "-a", save, work / f"step-{step}")
    mount.remount()
    for step in range(1, steps + 1):
        run("diff", "-r", work / f"step-{step}", save / f".checkpoints/step-{step}")
    tractfs("fork", save, mount / "fork")
    back = steps // 2
    tractfs("load", save, f"step-{back}")
    play(game, mount / "fork", steps + 1)
    run("diff", "-r", work / f"step-{back}", save)
    run("diff", "-rq", work / f"step-{steps}", mount / "fork", status=1)
    if steps > 2:
        play(game, save, back + 1)
        run("diff", "-rq", work / f"step-{back}", save, status=1)
    tractfs("check", mount)


@pytest.mark.watchdog(600)
def test_copies_and_new_games_of_a_large_world_cost_only_what_changed(mount, save):
    play("openworld", save, 1)
    before = mount.settled_size()
    run("cp", "-a", save, mount / "copied")
    run("cp", "-al", save, mount / "linked")
    copied = mount.settled_size()
    assert copied - before < before / 100
    for player in range(10):
        tractfs("fork", save, mount / f"player-{player}")
        play("openworld", mount / f"player-{player}", 2)
        with open(max((mount / f"player-{player}").rglob("*.area")), "r+b") as area:
            area.write(noise(396, player))
    assert mount.settled_size() - copied < 150 * KIB
    run("diff", "-r", save, mount / "linked")
