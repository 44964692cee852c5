"""The daemon's pulls, and the notifications that tell of trouble where there is no terminal."""

import contextlib
import ctypes
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from machines import Machine
from players import install_game
from support import require, require_root, wait_until
from trees import write_tree

pytestmark = pytest.mark.usefixtures("new_mount")

# Ids that no other test's processes have, since the daemon sees them all.
KART, DUNGEON = 3_000_000 + 2 * os.getpid(), 3_000_001 + 2 * os.getpid()
RECORDER = f"""#!{sys.executable}
import json, os, sys
with open(os.environ["HOME"] + "/notified", "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
"""


class SteamMachine(Machine):
    """It has two Steam games and one other, and its desktop records what it is told."""

    def __init__(self, work, name):
        super().__init__(work, name)
        self.steam = write_tree(self.home / ".local/share/Steam",
                                {"steamapps/libraryfolders.vdf": '"libraryfolders"\n{\n}\n'})
        self.games = {name: install_game(self.steam, app, name, name) / "Documents" / name
                      for name, app in (("Kart", KART), ("Dungeon", DUNGEON))}
        self.games["quest"] = self.saves
        self.bin = self.home / "bin"
        self.install("notify-send")
        self.environment["PATH"] = f"{self.bin}:{os.environ['PATH']}"

    def install(self, program):
        shutil.rmtree(self.bin, ignore_errors=True)
        (write_tree(self.bin, {program: RECORDER}) / program).chmod(0o755)

    def notified(self):
        log = self.home / "notified"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def save(self, text, *names):
        for name in names or self.games:
            write_tree(self.games[name], {"slot": text})

    def has(self, name):
        with contextlib.suppress(FileNotFoundError):
            return (self.games[name] / "slot").read_text()

    def log_in(self):
        self.tractfs("unmount", self.store)
        self.tractfs("mount", "-o", "auto=0.2", self.store, self.store.with_name("mnt"))

    def status(self):
        return json.loads(self.tractfs("status", "--json"))["sync"]

    def await_pull(self):
        last = self.status()["last_pull"]
        wait_until(lambda: self.status()["last_pull"] != last, "a pull")


@pytest.fixture
def pair(work, remote):
    desktop, deck = SteamMachine(work, "desktop"), SteamMachine(work, "deck")
    desktop.save("start")
    for machine in (desktop, deck):
        machine.tractfs("sync", remote)
        for name, path in machine.games.items():
            path.mkdir(parents=True, exist_ok=True)
            machine.tractfs("track", path, "--as", name)
        machine.tractfs("sync")
    return desktop, deck


def test_at_login_the_daemon_pulls_steams_games_and_no_other(pair):
    desktop, deck = pair
    desktop.save("played")
    desktop.tractfs("sync")
    deck.log_in()
    wait_until(lambda: deck.has("Kart") == deck.has("Dungeon") == "played", "the pull")
    assert deck.has("quest") == "start" and deck.notified() == []


@contextlib.contextmanager
def running(deck, sign):
    waiting = [sys.executable, "-c", "print(flush=True); input()"]
    program = deck.steam / "steamapps/common/Kart/kart"
    shutil.copy("/bin/sh", program)
    command = {"variable": ["env", f"SteamAppId={KART}", *waiting],
               "reaper": [*waiting, "SteamLaunch", f"AppId={KART}", "--"],
               "run": [deck.program, "run", "kart", "--", *waiting],
               "program": [program, "-c", "echo; read line"],
               "open file": ["sh", "-c", 'exec 3<"$0"; echo; read line',
                             deck.games["Kart"] / "slot"]}
    with subprocess.Popen(command[sign], env=deck.environment, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as game:
        game.stdout.readline()
        try:
            yield
        finally:
            game.communicate(b"\n")


def test_a_game_is_pulled_only_once_it_has_ended(pair):
    desktop, deck = pair
    deck.tractfs("config", deck.store, "pull-interval", "1")
    for sign in ("variable", "reaper", "run", "program", "open file"):
        before = deck.has("Kart")
        with running(deck, sign):
            desktop.save(sign)
            desktop.tractfs("sync")
            wait_until(lambda: deck.has("Dungeon") == sign, "the other game's pull")
            # This waits for the rest of that pull.
            deck.tractfs("sync", "dungeon")
            assert deck.has("Kart") == before
        wait_until(lambda: deck.has("Kart") == sign, "the pull")


def test_a_game_that_starts_during_the_pull_is_left_alone(pair, work, remote):
    require("rclone")
    desktop, deck = pair
    desktop.save("played")
    desktop.tractfs("sync")
    # A stand-in for rclone holds the daemon's pull up until the game has started.
    os.mkfifo(gate := work / "gate")
    deck.environment["RCLONE_CONFIG"] = "/dev/null"
    deck.tractfs("sync", "quest", f":local:{remote}")
    write_tree(deck.bin, {"rclone": f'#!/bin/sh\n[ -p {gate} ] && read line <{gate}\n'
                                    f'exec {shutil.which("rclone")} "$@"\n'})
    (deck.bin / "rclone").chmod(0o755)
    deck.log_in()
    with open(gate, "w") as opened, running(deck, "variable"):
        gate.unlink()
        print(file=opened, flush=True)
        wait_until(lambda: deck.has("Dungeon") == "played", "the other game's pull")
        deck.tractfs("sync", "dungeon")
        assert deck.has("Kart") == "start"


def ring_wake_timer(machine):
    """A test cannot put the machine to sleep, so it rings the timer that a waking would cancel."""
    libc, pidfd_getfd = ctypes.CDLL(None, use_errno=True), 438
    for link in Path("/proc").glob("[0-9]*/exe"):
        with contextlib.suppress(OSError):
            if link.readlink() != machine.program:
                continue
            files = {str(file.readlink()): int(file.name)
                     for file in (link.parent / "fd").iterdir()}
            if str(machine.store / "lock") in files:
                number = files["anon_inode:[timerfd]"]
                assert "settime flags: 03" in (link.parent / f"fdinfo/{number}").read_text()
                process = os.pidfd_open(int(link.parent.name))
                timer = libc.syscall(pidfd_getfd, process, number, 0)
                assert libc.timerfd_settime(timer, 0, struct.pack("4l", 0, 0, 0, 1), None) == 0
                os.close(timer)
                os.close(process)


def test_the_daemon_pulls_on_waking_unless_that_is_turned_off(pair):
    require_root()
    desktop, deck = pair
    deck.tractfs("config", deck.store, "auto-pull", "off", "pull-interval", "1",
                 "push-interval", "1")
    desktop.save("played", "Kart")
    desktop.tractfs("sync")
    ring_wake_timer(deck)
    for text in ("one", "two", "three"):
        deck.save(text, "Dungeon")
        wait_until(lambda: not deck.status()["unpushed"], "a push")
    assert deck.has("Kart") == "start"

    deck.tractfs("config", deck.store, "auto-pull", "on", "pull-interval", "unlimited")
    for text in ("slept", "slept again"):
        desktop.save(text, "Kart")
        desktop.tractfs("sync")
        ring_wake_timer(deck)
        wait_until(lambda: deck.has("Kart") == text, "the pull")


@pytest.mark.parametrize("name", ["Kart", "quest"])
def test_a_conflict_is_told_once_and_a_later_one_again(pair, name):
    desktop, deck = pair
    deck.tractfs("config", deck.store, "pull-interval", "1", "push-interval", "1")
    for count in (1, 2):
        deck.tractfs("unmount", deck.store)
        desktop.save(f"desktop {count}", name)
        desktop.tractfs("sync")
        deck.save(f"deck {count}", name)
        deck.tractfs("mount", "-o", "auto=0.2", deck.store, deck.store.with_name("mnt"))
        wait_until(lambda: len(deck.notified()) == count, "a notification")
        deck.log_in()
        deck.await_pull()
        deck.tractfs("run", name, "--", "true")
        assert len(deck.notified()) == count and f"resolve {name}" in deck.notified()[-1][-1]
        deck.tractfs("resolve", name, "--keep", "here")
        desktop.tractfs("sync")


def test_a_failed_sync_is_told_once_until_one_has_worked(pair, work, remote):
    _, deck = pair
    for count in (1, 2):
        remote.rename(work / "unplugged")
        if count == 1:
            deck.tractfs("config", deck.store, "pull-interval", "1")
            wait_until(deck.notified, "a notification")
            assert "pull failed" in deck.tractfs("status")
        deck.log_in()
        for _ in range(2):
            deck.tractfs("run", "kart", "--", "true")
        assert len(deck.notified()) == count and "missing or empty" in deck.notified()[-1][-1]
        (work / "unplugged").rename(remote)
        deck.tractfs("sync")
        assert deck.status()["failure"] is None


def test_games_that_lose_their_protection_are_told_once(pair):
    _, deck = pair
    adopted = write_tree(deck.home / "world", {"slot": "one"})
    deck.tractfs("adopt", adopted)
    deck.log_in()
    shutil.rmtree(deck.steam / "steamapps/compatdata")
    wait_until(deck.notified, "a notification")
    (*_, summary, body), = deck.notified()
    assert "no longer protected" in summary and "1 more" in body
    adopted.unlink()
    deck.log_in()
    wait_until(lambda: len(deck.notified()) > 1, "a notification")
    assert deck.notified()[1][-1].startswith("world: the link")
    assert "more" not in deck.notified()[1][-1]


@pytest.mark.parametrize("program, shown", [
    ("notify-send", '&lt;b&gt;é&amp;\\\\n "$(x)'), ("busctl", '&lt;b&gt;é&amp;\\n "$(x)'),
    ("gdbus", '&lt;b&gt;é&amp;\\\\n \\"$(x)')])
def test_users_text_stays_text_in_a_notification(work, program, shown):
    deck = SteamMachine(work, "deck")
    deck.save("start", "quest")
    deck.tractfs("track", deck.saves)
    deck.tractfs("sync", remote := work / '<b>é&\\n\n"$(x)')
    shutil.rmtree(remote)
    deck.install(program)
    deck.environment["PATH"] = str(deck.bin)
    deck.tractfs("run", "quest", "--", "/bin/true")
    words, = deck.notified()
    assert any(shown in word for word in words)
