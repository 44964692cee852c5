"""Protection with no upkeep: games that are installed later, and those of a second machine."""

import os
import subprocess

import pytest

from players import (answering, default_mount, home, install_game, install_steam, move_to_machine,
                     overview, unmount_default_stores, write_manifest)
from support import tractfs, tractfs_json, wait_until
from trees import read_tree, write_tree

# No other test's processes have it, since those would count as the game.
KNIGHT = 9_000_000 + os.getpid()
GAMES = "".join(f"{name}: {{files: {{<xdgData>/{name}/save: , <xdgData>/{name}/graves: }}}}\n"
                for name in ("Alpha", "Beta", "Gamma")) + f"""\
Knight:
  files:
    <winAppData>/Knight: {{when: [os: windows]}}
    <xdgData>/knight: {{when: [os: linux]}}
  steam: {{id: {KNIGHT}}}
"""
FROM_STEAM = {"SteamAppId": str(KNIGHT)}


@pytest.fixture(autouse=True)
def default_stores(work, new_mount):
    write_manifest(GAMES)
    yield
    unmount_default_stores(work)


def play(name, text="progress"):
    return write_tree(home() / f".local/share/{name}/save", {"slot": text})


def install_knight():
    return install_game(install_steam(), KNIGHT, "Knight", "Knight") / "AppData/Roaming/Knight"


def tracked():
    return sorted(path.name for path in (home() / ".local/share/tractfs/tracking").glob("*")
                  if (path / "connection").exists())


def wait_for(name):
    """Runs no command, which might do what the daemon should."""
    wait_until(lambda: name in tracked(), f"the daemon to track {name}")


def run_from_steam(script, path):
    return tractfs("run", "--", "sh", "-c", script, path, env={**os.environ, **FROM_STEAM})


def test_the_daemon_tracks_games_that_are_installed_and_save_later(work):
    (home() / ".config/ludusavi/manifest.yaml").rename(work / "given.yaml")
    tractfs("scan", "--track", "--manifest", work / "given.yaml")
    saves = install_knight()
    play("Alpha")
    wait_for("Alpha")
    assert tracked() == ["Alpha"]
    write_tree(saves, {"slot": "first"})
    wait_for("Knight")
    write_tree(home() / ".local/share/Steam/userdata/11/77/remote", {"slot": "unlisted"})
    wait_for("Steam-77")


def test_the_usual_manifest_stands_in_for_a_given_one_that_is_gone(work):
    given = write_tree(work, {"given.yaml": GAMES}) / "given.yaml"
    tractfs("scan", "--track", "--manifest", given)
    given.unlink()
    done = run_from_steam('mkdir -p "$0"; echo first >"$0/slot"', install_knight())
    assert "given.yaml" in done.stderr and tracked() == ["Knight"]


def test_games_that_were_untracked_ejected_or_removed_stay_so():
    alpha, beta, gamma = map(play, ("Alpha", "Beta", "Gamma"))
    tractfs("adopt", gamma)
    tractfs("scan", "--track")
    tractfs("untrack", alpha)
    tractfs("rm", default_mount() / "Beta")
    tractfs("reclaim", default_mount())
    tractfs("eject", gamma)
    write_tree(install_knight(), {"slot": "first"})
    wait_for("Knight")
    assert tractfs("scan", "--track").stderr.count("passed over") == 3
    assert tracked() == ["Knight"]
    tractfs("track", alpha)
    assert not tractfs_json("scan")["games"][0]["declined"]


def test_the_setting_turns_it_off_and_on():
    play("Alpha")
    tractfs("scan", "--track")
    tractfs("config", default_mount(), "auto-track", "off")
    run_from_steam('mkdir -p "$0"; echo first >"$0/slot"', install_knight())
    assert tracked() == ["Alpha"]
    tractfs("config", default_mount(), "auto-track", "on")
    wait_for("Knight")


def test_run_tracks_a_game_after_its_first_save_only_once_scan_was_asked_to():
    saves = install_knight()
    tractfs("track", play("Alpha"))
    run_from_steam('mkdir -p "$0"; echo first >"$0/slot"', saves)
    assert tracked() == ["Alpha"]
    (saves / "slot").unlink()
    tractfs("scan", "--track")
    run_from_steam('echo first >"$0/slot"', saves)
    assert overview()["Knight"]["checkpoints"] == 1


@pytest.mark.parametrize("answer, chosen", [
    (b"1, 3\n", ["Alpha", "Gamma"]), (b"not 1\r\n", ["Beta", "Gamma"]),
    (b"4\nwhat\n2-3\n", ["Beta", "Gamma"]), (b"No\n", [])])
def test_on_a_terminal_the_player_chooses_by_number(answer, chosen):
    for name in ("Alpha", "Beta", "Gamma"):
        play(name)
    answering(answer, "scan", "--track")
    assert tracked() == chosen


def test_a_game_that_was_not_chosen_is_passed_over_until_it_is():
    play("Alpha"), play("Beta")
    answering(b"2\n", "scan", "--track")
    tractfs("scan", "--track")
    assert "[ ] Alpha" in answering(b"y\n", "scan", "--track").stdout
    assert tracked() == ["Beta"]
    answering(b"1\n", "scan", "--track")
    assert tracked() == ["Alpha", "Beta"]


@pytest.fixture
def laptop(work, remote, monkeypatch):
    """The desktop has pushed Alpha and Knight."""
    write_tree(play("Alpha").parent, {"graves/old": "rip"})
    write_tree(install_knight(), {"slot": "desktop"})
    tractfs("scan", "--track")
    tractfs("sync", remote)
    move_to_machine(monkeypatch, work / "laptop")
    write_manifest(GAMES)


def test_sync_connects_the_games_that_are_installed_and_no_others(laptop, remote):
    saves = install_knight()
    assert [game["save"] for game in tractfs_json("sync", remote)["connected"]] == ["Knight"]
    assert read_tree(saves) == {"slot": b"desktop"}
    assert not (home() / ".local/share/Alpha").exists()
    (home() / ".local/share/Alpha").mkdir()
    tractfs("sync")
    assert (home() / ".local/share/Alpha/graves/old").exists()


def test_scan_connects_a_game_that_has_never_saved_here(laptop, remote):
    tractfs("sync", remote)
    saves = install_knight()
    assert "puts the store's save 'Knight' in place" in tractfs("scan", "--track").stdout
    assert read_tree(saves) == {"slot": b"desktop"}


def test_run_connects_its_game_before_it_starts(laptop, remote):
    tractfs("sync", remote)
    assert run_from_steam('cat "$0/slot"', install_knight()).stdout == "desktop"
    saves = home() / ".local/share/Alpha/save"
    assert tractfs("run", saves, "--", "cat", saves / "slot").stdout == "progress"


def test_track_of_one_path_connects_the_whole_game(laptop, remote):
    tractfs("sync", remote)
    tractfs("track", home() / ".local/share/Alpha/save")
    assert (home() / ".local/share/Alpha/graves/old").exists()


def test_sync_chooses_no_side_and_leaves_a_running_game_alone(laptop, remote):
    own, saves = play("Alpha", "the laptop's own"), install_knight()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**os.environ, **FROM_STEAM}):
        assert "Alpha is not connected" in tractfs("sync", remote).stderr
    assert tracked() == [] and not saves.exists()
    assert read_tree(own) == {"slot": b"the laptop's own"}
    assert "not connected here" in tractfs("status").stdout


def test_the_daemon_pulls_and_connects_a_game_that_was_first_played_elsewhere(
        laptop, remote, work, monkeypatch):
    install_knight()
    tractfs("sync", remote)
    tractfs("unmount", default_mount())

    def install_beta():
        install_game(install_steam(), KNIGHT + 5_000_000, "Beta", "Beta")
        (home() / ".local/share/Steam/steamapps/common/Beta/game.exe").unlink()
        write_manifest(GAMES.replace("Beta: {", f"Beta: {{steam: {{id: {KNIGHT + 5_000_000}}}, "))

    install_beta()
    saves = home() / ".local/share/Beta/save"
    move_to_machine(monkeypatch, work / "home")
    install_beta()
    play("Beta", "new")
    tractfs("scan", "--track")
    tractfs("sync")
    move_to_machine(monkeypatch, work / "laptop")
    tractfs("mount", default_mount().with_name("store"), default_mount())
    wait_for("Beta")
    assert read_tree(saves) == {"slot": b"new"}
