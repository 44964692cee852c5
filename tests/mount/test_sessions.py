"""How long `run` lasts, the end of a login, and handing the daemon to systemd.

tests/system tries the same with a real systemd.
"""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from players import default_mount, home, stand_in, unmount_default_stores
from support import PROGRAM, mount_table, require, run, tractfs, tractfs_json, wait_until
from trees import write_tree

# Waits for the file `quit` or for SIGTERM, and saves only after the file `may-save` has appeared.
GAME = """
saves=$1
await() { until [ -e "$1" ]; do sleep 0.02; done; }
finish() { : >quitting; await may-save; printf last >"$saves/slot"; exit 3; }
trap finish TERM
: >started
await quit
finish
"""

# `start` runs the unit's command, and `list-units` shows what the file `stopping` holds.
SYSTEMCTL = r"""
unit=$XDG_CONFIG_HOME/systemd/user/tractfs.service
case $2 in
start) sed -n 's/^ExecStart=//p' "$unit" | STARTED_BY=systemd sh ;;
list-units) echo tractfs.service loaded deactivating stop; cat "$HOME/stopping"; : >"$HOME/asked" ;;
esac
"""


@pytest.fixture(autouse=True)
def session(work, new_mount, monkeypatch):
    stand_in(monkeypatch, work / "bin", "systemctl", SYSTEMCTL)
    write_tree(home(), {"game": GAME, "stopping": ""})
    monkeypatch.chdir(home())
    yield
    write_tree(home(), {"quit": "", "may-save": ""})
    unmount_default_stores(work)


@pytest.fixture(params=["track", "adopt"])
def saves(request):
    return protect(request.param)


def protect(way):
    directory = write_tree(home() / "quest/saves", {"slot": "first"})
    tractfs(way, directory, "--as", "quest")
    return directory


def start_game(saves, script='exec sh game "$0"'):
    process = subprocess.Popen([PROGRAM, "run", saves, "--", "sh", "-c", script, saves])
    wait_until(Path("started").exists, "the game")
    return process


def let(*events):
    for event in events:
        Path(event).touch()


def daemon_pid():
    """Of the process that has the default store open."""
    lock = default_mount().with_name("store") / "lock"
    for file in Path("/proc").glob("[0-9]*/fd"):
        try:
            if any(each.readlink() == lock for each in file.iterdir()):
                return int(file.parent.name)
        except OSError:
            continue
    return None


def is_systemds(pid):
    try:
        return b"STARTED_BY=systemd" in Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return False


def pushed_slot(remote, new_mount):
    mount = new_mount()
    tractfs("pull", mount, remote)
    return (mount / "quest/slot").read_text()


def unit_text():
    return (home() / ".config/systemd/user/tractfs.service").read_text()


@pytest.mark.parametrize("launcher", ['sh game "$0" & exit 7', 'setsid -f sh game "$0"; exit 7'])
def test_run_lasts_as_long_as_a_game_whose_launcher_has_exited(launcher, remote, new_mount):
    saves = protect("track")
    tractfs("sync", remote)
    with start_game(saves, launcher) as process:
        assert "--force" in tractfs("back", saves, status=1).stderr
        let("quit", "may-save")
    assert process.returncode == 7
    assert pushed_slot(remote, new_mount) == "last"


@pytest.mark.parametrize("launcher", ['sh game "$0" &', 'sh game "$0"; exit'])
def test_a_signal_reaches_a_game_behind_a_launcher(launcher):
    saves = protect("track")
    with start_game(saves, launcher) as process:
        let("may-save")
        process.terminate()
    assert (saves / "slot").read_text() == "last"


@pytest.mark.parametrize("name, is_waited_for", [("wineserver", False), ("tray", True),
                                                 ("UnityCrashHandler64", False)])
def test_run_ends_though_a_process_lingers(name, is_waited_for):
    saves = protect("track")
    shutil.copy(shutil.which("sleep"), name)
    done = tractfs("run", saves, "--", "sh", "-c", f"./{name} 600 >&- 2>&- & echo $!")
    os.kill(int(done.stdout), signal.SIGTERM)
    assert ("is idle" in done.stderr) == is_waited_for


def test_a_busy_game_outlasts_the_wait_for_idle_processes():
    saves = protect("track")
    game = ("import sys, time\n"
            "for frame in range(160):\n"
            "    begun = time.process_time()\n"
            "    while time.process_time() - begun < 0.01: pass\n"
            "    time.sleep(0.09)\n"
            "open(sys.argv[1] + '/slot', 'w').write('last')")
    # The launcher changes the save, so that the wait is the short one.
    launcher = 'printf new >"$0/slot"; python3 -c "$1" "$0" >/dev/null 2>&1 &'
    tractfs("run", saves, "--", "sh", "-c", launcher, saves, game)
    assert (saves / "slot").read_text() == "last"


def test_run_does_not_wait_for_a_daemon_that_the_game_started():
    saves = protect("track")
    script = '"$0" unmount "$1" && "$0" mount "$1/../store" "$1"'
    assert tractfs("run", saves, "--", "sh", "-c", script, PROGRAM, default_mount()).stderr == ""


def test_a_daemon_that_is_told_to_end_stays_for_the_games_last_save(saves, remote, new_mount):
    tractfs("sync", remote)
    daemon = daemon_pid()
    with start_game(saves) as process:
        process.terminate()
        os.kill(daemon, signal.SIGTERM)
        wait_until(Path("quitting").exists, "the game to hear the signal")
        assert tractfs_json("status")["mounted"]
        let("may-save")
    assert process.returncode == 3
    wait_until(lambda: not daemon_pid(), "the daemon to end")
    assert default_mount() not in mount_table()
    assert pushed_slot(remote, new_mount) == "last"


def test_unmount_and_eject_refuse_while_an_adopted_game_runs():
    saves = protect("adopt")
    with start_game(saves):
        assert "quit the game" in tractfs("unmount", default_mount(), status=1).stderr
        assert "quit the game" in tractfs("eject", saves, status=1).stderr
        let("quit", "may-save")


def test_a_run_that_was_told_to_end_pushes_and_starts_no_daemon(remote, new_mount):
    saves = protect("track")
    tractfs("sync", remote)
    with start_game(saves) as process:
        process.terminate()
        tractfs("unmount", default_mount())
        let("may-save")
    assert not daemon_pid()
    assert pushed_slot(remote, new_mount) == "last"


def test_the_units_stop_waits_for_other_units_and_pushes_a_game_without_run(saves, remote,
                                                                            new_mount):
    tractfs("sync", remote)
    tractfs("autostart", "on")
    Path("stopping").write_text("app-quest.scope loaded deactivating stop-sigterm\n")
    [stop] = re.findall(r"^ExecStop=-?(.*)", unit_text(), re.M)
    with subprocess.Popen(stop, shell=True) as process:
        for _ in range(2):
            wait_until(Path("asked").exists, "a question to systemd")
            os.unlink("asked")
        (saves / "slot").write_text("last")
        Path("stopping").write_text("")
    assert process.returncode == 0 and not daemon_pid()
    assert pushed_slot(remote, new_mount) == "last"


def test_the_units_stop_leaves_a_daemon_that_is_not_the_units():
    protect("track")
    tractfs("unmount", "--wait", default_mount(), env={**os.environ, "SERVICE_RESULT": "success"})
    assert default_mount() in mount_table()


def test_autostart_hands_the_daemon_to_systemd(saves):
    tractfs("autostart", "on")
    assert is_systemds(daemon_pid())
    assert (saves / "slot").read_text() == "first"


def test_the_unit_takes_over_only_when_the_game_has_ended(saves):
    first = daemon_pid()
    with start_game(saves):
        tractfs("autostart", "on")
        assert daemon_pid() == first
        let("quit", "may-save")
    wait_until(lambda: is_systemds(daemon_pid()) and default_mount() in mount_table(), "the unit")
    assert (saves / "slot").read_text() == "last"


def test_the_unit_takes_over_from_a_daemon_that_dies_with_its_session():
    saves = protect("adopt")
    with open(saves / "slot"):
        tractfs("autostart", "on")
        os.kill(daemon_pid(), signal.SIGKILL)
        wait_until(lambda: is_systemds(daemon_pid()) and (saves / "slot").exists(), "the unit")


@pytest.mark.parametrize("place, is_on_path", [("my 100% tools", True), (".local/bin", False)])
def test_the_unit_finds_an_rclone_in_the_home(place, is_on_path, monkeypatch):
    write_tree(home() / place, {"rclone": ""})
    if is_on_path:
        monkeypatch.setenv("PATH", str(home() / place), prepend=":")
    tractfs("autostart", "on")
    [path] = re.findall(r'^Environment="PATH=(.*)"', unit_text(), re.M)
    assert str(home() / place) in path.replace("%%", "%").split(":")
    monkeypatch.setenv("PATH", "/opt/other", prepend=":")
    assert tractfs_json("status")["problems"] == []


def test_without_home_the_store_is_in_the_accounts_own():
    require("getent")
    account_home = run("getent", "passwd", os.getuid()).stdout.split(":")[5]
    unit = tractfs_json("autostart", env={"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"]})["unit"]
    assert Path(unit) == Path(account_home, ".config/systemd/user/tractfs.service")
