"""Tracked and adopted games on three machines, through kills, full disks, conflicts and prunes.

The oracle is the list of states that really lay on each disk. Every checkpoint is one of them,
and so is whatever a pull brings. Every save at rest is in a checkpoint, in the end on every
machine. `back` gives the parent, and a command that fails changes nothing.

While a file is half written, the state on the disk counts with that file as it was before.

SEED=N replays the choices of one run, though not its timing. SEEDS=N sets how many the long test
plays.
"""

import contextlib
import itertools
import os
import random
import sqlite3
import subprocess
import time

import pytest

from players import move_to_machine
from saving_patterns import AT_REST, FIRST_FILES, PATTERNS, emulator, make_map, minetest
from support import (PROGRAM, Store, checkpoints, fsync, require_root, run, tractfs, tractfs_json,
                     wait_until)
from trees import write_tree
from true_history import Moment, TrueHistory, difference, state_of

QUIET = 0.25
GAMES_IN_A_RUN = 4
# Seeds in a row take the next few of these, so that six cover them all.
KINDS = [(pattern, ("track", "adopt")[(number + shift) % 2])
         for shift in (0, 1) for number, pattern in enumerate(PATTERNS)]
SAMPLE = len(KINDS) // GAMES_IN_A_RUN


class Computer:
    """A home on a disk of its own, with a daemon for its default store."""

    def __init__(self, home, monkeypatch, new_mount):
        self.name, self.home, self.monkeypatch = home.name, home, monkeypatch
        home.mkdir()
        run("mount", "-t", "tmpfs", "-o", "size=512m", "tmpfs", home)
        self.sit_down()
        data = home / ".local/share/tractfs"
        data.mkdir(parents=True)
        tractfs("init", data / "store")
        self.mount = new_mount(Store(data / "store"), f"auto={QUIET}", path=data / "mnt")

    def sit_down(self):
        """Commands run on this machine from now on."""
        move_to_machine(self.monkeypatch, self.home)
        for name in ("XDG_STATE_HOME", "XDG_RUNTIME_DIR"):
            self.monkeypatch.setenv(name, str(write_tree(self.home / name.lower(), {})))

    @contextlib.contextmanager
    def full_disk(self):
        space = os.statvfs(self.home)
        used = (space.f_blocks - space.f_bfree) * space.f_frsize
        with open(self.home / "filler", "wb", 0) as filler:
            # The daemon may write meanwhile, so the disk only shrinks to nearly that.
            run("mount", "-o", f"remount,size={used + (4 << 20)}", self.home)
            with contextlib.suppress(OSError):
                while filler.write(bytes(4096)):
                    pass
        try:
            yield
        finally:
            run("mount", "-o", "remount,size=512m", self.home)
            (self.home / "filler").unlink()


class Game:
    """One game on one machine."""

    def __init__(self, computer, pattern, way, history):
        self.computer, self.pattern, self.way, self.history = computer, pattern, way, history
        self.name = pattern.__name__
        self.directory = computer.home / ".local/share" / self.name
        self.save = computer.mount / self.name
        self.now = self.played_from = None
        self.synced = None  # the state that it last sent or got, until someone resolves a conflict
        self.read_before = {}

    def __str__(self):
        return f"{self.name} ({self.way}) on {self.computer.name}"

    def on_disk(self):
        # LÖVE refuses a save directory that has become a link.
        assert self.directory.is_symlink() == (self.way == "adopt")
        return state_of(self.directory)

    def kept(self):
        """The states that its checkpoints hold."""
        states = {}
        for name in checkpoints(self.save):
            path = self.save / ".checkpoints" / name
            key = name, path.stat().st_mtime_ns
            states[key] = self.read_before.get(key) or state_of(path)
        self.read_before = states
        return set(states.values())

    def check_checkpoints(self):
        kept = self.kept()
        for (name, _), state in self.read_before.items():
            self.history.moment_of(state, f"the checkpoint {name} of {self}")
        return kept

    def describe(self):
        """Prints its checkpoints, and the way by which it came to the present state."""
        *_, first = self.now.ancestry()
        for (name, _), state in self.read_before.items():
            print(name, sorted(set(state) - set(first.state)))
        for moment in self.now.ancestry():
            print("checkpointed" if moment.is_checkpointed else "passed",
                  sorted(set(moment.state) - set(first.state)))

    def note(self, state=None):
        self.now = self.history.add(state or self.on_disk(), self.now)

    def rest(self):
        wait_until(lambda: self.on_disk() in self.kept(), f"a checkpoint of {self} at rest")
        self.note()
        self.history.at_rest.add(self.now.state)
        fsync(self.save)
        kept = self.kept()
        for moment in self.now.ancestry():
            moment.is_checkpointed |= moment.state in kept and not moment.is_repeat
            if moment is self.played_from:
                break

    def begin_session(self):
        """What this machine checkpoints of a pulled state says nothing of where it was played."""
        if not self.now.is_checkpointed:
            self.now = Moment(self.now.state, self.now.parent, self.now.is_repeat)
        self.played_from = self.now

    def expect(self, moments, what):
        """The files are now in one of these states."""
        state = self.on_disk()
        moment = next((moment for moment in moments if moment and moment.state == state), None)
        if not moment:
            self.describe()
        assert moment, f"{what}, {self} " + difference(state, (moments[-1] or self.now).state)
        self.now = moment


class Run:
    def __init__(self, seed, computers, remote):
        self.random, self.computers, self.remote = random.Random(seed), computers, remote
        self.turns = itertools.count(1)
        first = seed % SAMPLE * GAMES_IN_A_RUN
        kinds = [(*kind, TrueHistory()) for kind in KINDS[first:first + GAMES_IN_A_RUN]]
        self.games = [Game(computer, *kind) for computer in computers for kind in kinds]

    def games_on(self, computer):
        computer.sit_down()
        return [game for game in self.games if game.computer is computer]

    def install(self):
        first, *others = self.computers
        for game in self.games_on(first):
            write_tree(game.directory, FIRST_FILES)
            if game.pattern is minetest:
                make_map(game.directory)
            tractfs(game.way, game.directory)
            game.rest()
        tractfs("sync", self.remote)
        for computer in others:
            games = self.games_on(computer)
            tractfs("sync", self.remote)
            for game in games:
                tractfs(game.way, game.directory)
                game.expect(list(game.history.moments.values()), "once installed")

    def interrupt(self, game, stack):
        """Something that happens in the middle of a save. Returns whether the game goes on."""
        event = self.random.choice(["stall", "stall", "save", "push", "racing save",
                                    "racing push", "game killed", "daemon killed"])
        print(f"    {event}")
        words = (["save", game.directory] if "save" in event else
                 ["push", game.computer.mount, self.remote])
        if event == "stall":
            time.sleep(3 * QUIET)  # the game stalls
        elif event in ("save", "push"):
            tractfs(*words, status=None)
        elif event.startswith("racing"):
            stack.enter_context(subprocess.Popen([PROGRAM, *words], stdout=subprocess.DEVNULL))
            time.sleep(self.random.random() / 50)  # the game goes on at a random moment
        elif event == "daemon killed":
            game.computer.mount.kill()
            if game.way == "adopt":
                return False
            game.computer.mount.start()
        return event != "game killed"

    def play_session(self, game, is_calm):
        """Returns, by its state, each moment since the last rest that a crash may bring back."""
        turns = [next(self.turns) for _ in range(self.random.randint(1, 2))]
        chance = 0 if is_calm else {"server": 0.02, "cataclysm": 0.08}.get(game.name, 0.2)
        print(f"    turns {turns}")
        game.begin_session()
        before = game.now
        passed = {before.state: before}
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError, sqlite3.Error), \
                contextlib.closing(game.pattern(game.directory, turns)) as session:
            for step in session:
                state = game.on_disk()
                if step in (None, AT_REST):
                    game.note(state)
                else:
                    self.note_half_written(game, state, step.name, before)
                passed[state] = game.now
                if step == AT_REST and is_calm:
                    break
                if step == AT_REST:
                    game.rest()
                    before = game.now
                    passed = {before.state: before}
                elif self.random.random() < chance and not self.interrupt(game, stack):
                    break
        return passed

    @staticmethod
    def note_half_written(game, state, name, before):
        """A file that was renamed away and is being made again still has its last save's bytes."""
        previous = dict(game.now.state).get(name) or dict(before.state).get(name)
        others = [item for item in state if item[0] != name]
        game.note(tuple(sorted(others + [(name, previous)] if previous else others)))

    def play(self, game):
        passed = self.play_session(game, is_calm=False)
        if not game.computer.mount.process:
            game.computer.mount.start()
            survivors = {moment.state: moment for moment in passed.values()} | passed
            state = game.on_disk()
            assert state in survivors, f"after a crash, {game} " + difference(state, game.now.state)
            game.now = survivors[state]
            # Only a command, or the game's next change, checkpoints what a crash has left.
            tractfs("save", game.directory)
        game.rest()

    def back(self, game):
        parents = game.history.parents(game.now, game.check_checkpoints())
        start = game.now
        if tractfs("back", game.directory, status=None if None in parents else 0).returncode:
            game.expect([start], "after a back with nowhere to go")
            return
        game.expect(parents, "after back")
        if self.random.random() < 0.25:
            tractfs("undo", game.directory)
            game.expect([start], "after undo")

    def killed_back(self, game):
        parents = game.history.parents(game.now, game.check_checkpoints())
        self.kill_during(game.computer, "back", game.directory)
        tractfs("save", game.directory, status=None)
        game.expect([game.now, *parents], "after a back that was killed")

    def kill_during(self, computer, *words):
        # LeakSanitizer reports an error of its own if the process is killed under its check.
        options = {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"}
        with subprocess.Popen([PROGRAM, *words], stdout=subprocess.DEVNULL,
                              env=os.environ | options) as command:
            time.sleep(self.random.random() / 25)  # the kill comes at a random moment
            command.kill()
            computer.mount.kill()
        computer.mount.start()

    def follow_sync(self, computer, succeeded=True):
        for game in self.games_on(computer):
            state = game.on_disk()
            if state != game.now.state:
                assert game.synced in (None, game.now.state), f"a sync took the progress of {game}"
                game.now = game.history.moment_of(state, f"what a sync gave {game}")
                for each in self.games:
                    if each.history is game.history and each.now.state == state:
                        each.synced = state
            if succeeded:
                game.synced = state
                game.history.sent[state] = game.now

    def sync(self, game):
        conflicts = tractfs_json("sync")["conflicts"]
        self.follow_sync(game.computer)
        return conflicts

    def killed_sync(self, game):
        self.kill_during(game.computer, "sync")
        self.sync(game)

    def resolve(self, game):
        """Syncs, and settles every conflict on the game's machine. Returns whether it had one."""
        conflicts = self.sync(game)
        for each in self.games_on(game.computer):
            copies = [game.computer.mount / conflict["copy"] for conflict in conflicts
                      if conflict["save"] == each.name]
            if not copies:
                continue
            side = self.random.choice([None, *copies])
            print(f"    {each} keeps {side.name if side else 'its own'}")
            wanted = each.history.moment_of(state_of(side), side.name) if side else each.now
            tractfs("resolve", side or each.directory, "--keep", "there" if side else "here")
            each.expect([wanted], "after resolve")
            each.history.sent[wanted.state] = wanted
            for other in self.games:
                if other.history is each.history:
                    other.synced = None
        return bool(conflicts)

    def prune(self, game):
        tractfs("prune", game.computer.mount, self.remote, "--grace", "0")

    def full_disk(self, game):
        parents = game.history.parents(game.now, game.check_checkpoints())
        action = self.random.choice(["back", "sync", "play"])
        print(f"    {action}")
        with game.computer.full_disk():
            if action == "back":
                failed = tractfs("back", game.directory, status=None).returncode
                game.expect([game.now] if failed else parents, "after back on a full disk")
            elif action == "sync":
                self.follow_sync(game.computer, not tractfs("sync", status=None).returncode)
            # A mapped page that meets a full disk is lost, as docs/safety.md says.
            elif game.pattern is not emulator:
                self.play_session(game, is_calm=True)
        tractfs("save", game.directory)
        if action == "play":
            game.rest()
        game.expect([game.now], "once the disk had room again")

    def step(self):
        weights = {self.play: 8, self.back: 5, self.sync: 4, self.resolve: 3, self.prune: 1,
                   self.full_disk: 2, self.killed_back: 1, self.killed_sync: 1}
        action, = self.random.choices(list(weights), list(weights.values()))
        self.do(action, self.random.choice(self.games))

    @staticmethod
    def do(action, game):
        print(f"{action.__name__}: {game}")
        game.computer.sit_down()
        game.expect([game.now], "with nothing done to it")
        outcome = action(game)
        game.check_checkpoints()
        return outcome

    def finish(self):
        """Once all conflicts are settled, each machine has the same files and all the history."""
        one_on_each = self.games[::GAMES_IN_A_RUN]
        for _ in range(2):
            conflicts = [self.do(self.resolve, game) for game in one_on_each]
        assert not any(conflicts), "a conflict came back after it was resolved"
        for game in one_on_each:
            self.do(self.sync, game)
            tractfs("check", game.computer.mount)
        tractfs("check", self.remote)
        for game, first in zip(self.games, itertools.cycle(self.games[:GAMES_IN_A_RUN])):
            game.expect([first.now], "in the end")
            lost = game.history.at_rest - game.check_checkpoints()
            assert not lost, f"no checkpoint of {game} " + difference(lost.pop(), game.now.state)
        for game in self.games_on(self.random.choice(self.computers)):
            for _ in range(3):
                self.do(self.back, game)


def seeds():
    if "SEED" in os.environ:
        return [int(os.environ["SEED"])]
    return [pytest.param(seed, marks=[pytest.mark.long] * (seed >= SAMPLE))
            for seed in range(SAMPLE + int(os.environ.get("SEEDS", 24)))]


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.watchdog(600)
def test_history_on_three_machines_is_what_lay_on_their_disks(work, remote, new_mount, monkeypatch,
                                                              seed):
    require_root()
    print(f"SEED={seed}")
    computers = [Computer(work / name, monkeypatch, new_mount)
                 for name in ("desktop", "laptop", "deck")]
    playing = Run(seed, computers, remote)
    try:
        playing.install()
        for game in playing.games[:GAMES_IN_A_RUN]:
            playing.do(playing.play, game)
        for _ in range(20 if seed < SAMPLE else 80):
            playing.step()
        playing.finish()
    except AssertionError as failure:
        raise AssertionError(f"SEED={seed}: {failure}") from failure
