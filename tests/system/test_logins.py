"""Login, logout, power-off and a hard reset, with games running."""

import shutil

import pytest

# Each game's way of being protected, and whether it is started by `run`.
GAMES = {"tracked-run": ("track", True), "adopted-run": ("adopt", True),
         "tracked": ("track", False), "adopted": ("adopt", False)}
UNDER_RUN = [game for game, (_, under_run) in GAMES.items() if under_run]


def play(player, games, autostart=True, as_app=True):
    for game in games:
        player.protect(GAMES[game][0], game)
    player(f"tractfs sync {player.remote}")
    if autostart:
        player("tractfs autostart on")
    for game in games:
        player.start(game, GAMES[game][1], as_app)


def assert_last_saves_are_kept_and_pushed(player, games):
    assert player.pushed(games) == dict.fromkeys(games, "last")
    assert "timed out" not in player.journal()
    player.log_in()
    for game in games:
        assert player(f"tractfs run {game}/saves -- cat {game}/saves/slot") == "last"
        player.await_checkpoint(game, "last")


def test_the_daemon_starts_at_login_and_pushes_by_an_rclone_in_the_home(player):
    player.login.install(shutil.which("rclone"), "tools/rclone")
    player.protect("track", "quest")
    player("mkdir -p .config/rclone; "
           "printf '[cloud]\\ntype = local\\n' >.config/rclone/rclone.conf; "
           f"PATH=~/tools:$PATH; tractfs sync cloud:{player.remote}; tractfs autostart on; "
           "tractfs config .local/share/tractfs/store push-interval 1")
    assert player.daemon_is_the_units()
    player.log_out()
    player.log_in()
    player.login.wait_for("systemctl --user is-active tractfs")
    player("echo second >quest/saves/slot")
    player.await_checkpoint("quest", "second")
    player.login.wait_for("""tractfs status --json | tr -d ' \\n' | grep -F '"unpushed":[]'""")
    assert player.pushed(["quest"]) == {"quest": "second"}


def test_the_unit_takes_over_once_a_running_game_has_ended(player):
    play(player, ["adopted-run"], autostart=False)
    player("tractfs autostart on; systemctl --user is-active tractfs")
    assert not player.daemon_is_the_units()
    player("systemctl --user stop app-adopted-run.scope")
    player.login.wait_for("grep -x last adopted-run/saves/slot && "
                          "[ $(pgrep -cxu $USER tractfs) = 1 ]")
    assert player.daemon_is_the_units()


def test_the_unit_starts_again_after_its_daemon_is_killed(player):
    player.protect("adopt", "quest")
    player("tractfs autostart on; systemctl --user kill --kill-whom=main -s KILL tractfs")
    player.login.wait_for("[ $(systemctl --user show -P NRestarts tractfs) = 1 ] && "
                          "grep -x first quest/saves/slot")
    assert player.daemon_is_the_units()


@pytest.mark.parametrize("games, autostart, as_app", [
    pytest.param(GAMES, True, True, id="apps"),
    pytest.param(GAMES, True, False, id="in the session"),
    pytest.param(UNDER_RUN, False, False, id="with no autostart")])
def test_a_logout_in_mid_play_keeps_and_pushes_the_last_saves(player, games, autostart, as_app):
    play(player, games, autostart, as_app)
    player.log_out()
    assert_last_saves_are_kept_and_pushed(player, games)


def test_a_power_off_in_mid_play_keeps_and_pushes_the_last_saves(machine, new_player, capsys):
    without = new_player()
    for game in GAMES:
        without(f"mkdir -p {game}/saves")
        without.start(game, under_run=False, as_app=True)
    plain_seconds = machine.power_off()
    machine.boot()

    player = new_player()
    play(player, GAMES)
    seconds = machine.power_off()
    with capsys.disabled():
        print(f"\nA power-off took {seconds:.0f} seconds, and {plain_seconds:.0f} without tractfs.")
    machine.boot()
    assert_last_saves_are_kept_and_pushed(player, GAMES)


def test_a_hard_reset_in_mid_play_leaves_a_sound_store_with_its_checkpoints(machine, player):
    play(player, GAMES)
    for game in GAMES:
        player.await_checkpoint(game, "playing")
    # The tests' own files, and the unit, are to be on the disk. What follows is not made to be.
    machine.root("sync")
    player("echo durable >adopted/saves/slot; tractfs save adopted/saves; "
           "echo durable >tracked/saves/slot; tractfs save tracked/saves named")
    machine.cut_power()
    machine.boot()
    player.log_in()
    player.login.wait_for("systemctl --user is-active tractfs")
    assert "all is sound" in player("tractfs check .local/share/tractfs/store")
    for game in GAMES:
        player.await_checkpoint(game, "playing")
    player("tractfs load tracked/saves named")
    assert player("cat adopted/saves/slot tracked/saves/slot").split() == ["durable", "durable"]
    assert player.status()["problems"] == []
