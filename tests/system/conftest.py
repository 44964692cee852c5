"""Fixtures for the tests in a booted Debian. `make test-system` runs them.

machine     the one machine that all the tests share, with the program installed
player      a new ordinary user, logged in, whose home is on an ext4 that can fold case
"""

import itertools
import json
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("machine")

from machine import Login, Machine  # noqa: E402

HERE = Path(__file__).parent
numbers = itertools.count(1)


class Player:
    """Calling it runs a script in the user's session. Each game NAME saves in ~/NAME/saves."""

    def __init__(self, machine, homes):
        self.machine, self.name = machine, f"player{next(numbers)}"
        self.remote = f"/srv/remotes/{self.name}"
        self.uid = machine.root(f"useradd -m -b {homes} {self.name}; id -u {self.name}")
        self.log_in()

    def __call__(self, script):
        return self.login(script)

    def log_in(self):
        self.login = Login(self.machine, self.name)
        assert self.login.is_open()

    def log_out(self):
        """Returns when nothing of the user's is left."""
        self.login.close()
        self.machine.root.wait_for(f"! pgrep -u {self.uid} && [ ! -e /run/user/{self.uid} ]")

    def protect(self, way, game):
        return self(f"mkdir -p {game}/saves; echo first >{game}/saves/slot; "
                    f"tractfs {way} {game}/saves --as {game}")

    def start(self, game, under_run, as_app):
        """An app gets a scope of the user's systemd. Any other game stays in the session's."""
        scope = f"systemd-run --user --scope -u app-{game}" if as_app else ""
        run = f"tractfs run {game}/saves --" if under_run else ""
        self(f"{scope} {run} game ~/{game}/saves {game} >{game}.log 2>&1 </dev/null &")
        self.login.wait_for(f"[ -e {game}.started ]")

    def status(self):
        return json.loads(self("tractfs status --json"))

    def daemon_is_the_units(self):
        return self.login.succeeds("ls -l /proc/$(systemctl --user show -P MainPID tractfs)/fd | "
                                   "grep store/lock")

    def await_checkpoint(self, game, text):
        """Asks no command, since that would itself look for changes."""
        self.login.wait_for(f"grep -qsx {text} .local/share/tractfs/mnt/{game}/.checkpoints/*/slot")

    def pushed(self, games):
        """What each game's slot holds on the remote. It does not log the user in."""
        said = self.machine.root(
            f"cd $(mktemp -d); tractfs init store >log; tractfs pull store {self.remote} >log; "
            f"for game in {' '.join(games)}; do tractfs extract store $game $game >log; "
            "cat $game/slot; done")
        return dict(zip(games, said.split()))

    def journal(self):
        return self.machine.root(f"journalctl -q -o short-monotonic _UID={self.uid} + "
                                 f"UNIT=user@{self.uid}.service; tail -v ~{self.name}/*.log || :")


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    booted = Machine(Path(os.environ["SYSTEM_IMAGE"]).resolve(), tmp_path_factory.mktemp("vm"))
    try:
        booted.boot()
        booted.root.install(os.environ["TRACTFS"], "/usr/local/bin/tractfs")
        booted.root.install(HERE / "game", "/usr/local/bin/game")
        booted.root("mkfs.ext4 -q -O casefold /dev/vdb; echo /dev/vdb /home ext4 >>/etc/fstab; "
                    "mount /dev/vdb /home; mkdir -m 1777 /srv/remotes; sync")
        yield booted
    finally:
        booted.cut_power()


@pytest.fixture
def new_player(machine):
    players = []

    def make(homes="/home"):
        players.append(Player(machine, homes))
        return players[-1]
    yield make
    for each in players:
        # pytest shows this if the test has failed.
        print(each.journal())
        each.log_out()


@pytest.fixture
def player(new_player):
    return new_player()
