"""Two machines play a game with random patterns, begin apart, and must end alike.

SEEDS=FIRST:END runs others.
"""

import json
import os
import random
import shutil

import pytest

from machines import Machine
from trees import read_tree, write_tree

# Each pattern, with the files of FILES that it takes.
PATTERNS = {
    "g/save": ["g/save/a.sav", "g/save/b.dat", "g/save/ann/c.sav", "g/save/bob/c.sav"],
    "g/save/*.sav": ["g/save/a.sav"],
    "g/save/*/c.sav": ["g/save/ann/c.sav", "g/save/bob/c.sav"],
    "g/save/ann": ["g/save/ann/c.sav"],
    "g/**/*.dat": ["g/save/b.dat", "g/top.dat", "g/more/deep/d.dat"],
    "g/top.dat": ["g/top.dat"],
    "g/more/deep": ["g/more/deep/d.dat", "g/more/deep/e.txt"],
    "other/save": ["other/save/f"],
    "lone.sav": ["lone.sav"]}
FILES = sorted({name for names in PATTERNS.values() for name in names} | {"g/notes", "other/x"})
SEEDS = range(*map(int, os.environ.get("SEEDS", "0:4").split(":")))


class Player(Machine):
    def __init__(self, work, name, patterns):
        super().__init__(work, name)
        self.data, self.remote = self.home / ".local/share", work / "remote"
        self.taken = {name for pattern in patterns for name in PATTERNS[pattern]}
        files = {f"<xdgData>/{pattern}": {"tags": ["save"]} for pattern in patterns}
        write_tree(self.home, {"games.yaml": json.dumps({"Game": {"files": files}})})
        self.others = {}

    def on_disk(self):
        return {name: (self.data / name).read_text() for name in FILES
                if (self.data / name).exists()}

    def saved(self):
        return {name: text for name, text in self.on_disk().items() if name in self.taken}

    def play_turn(self, chance):
        names = [chance.choice(sorted(self.taken)), *chance.sample(FILES, chance.randrange(3))]
        files = {name: str(chance.random()) for name in names}
        write_tree(self.data, files)
        self.others |= {name: text for name, text in files.items() if name not in self.taken}

    def sync(self):
        return "two places" in self.tractfs("sync", self.remote, status=None)

    def check(self):
        assert self.on_disk() == self.saved() | self.others
        mount = self.data / "tractfs/mnt"
        self.tractfs("status", "Game")
        assert os.listdir(mount) == ["Game"]
        stored = sorted(data.decode() for data in read_tree(mount / "Game").values())
        assert stored == sorted(self.saved().values())


@pytest.mark.parametrize("seed", SEEDS)
def test_machines_that_lay_a_game_out_differently_end_alike(work, seed):
    chance = random.Random(seed)
    patterns = chance.sample(sorted(PATTERNS), chance.randint(2, 5))
    first, second = players = [Player(work, name, patterns) for name in ("desktop", "deck")]
    for player in players:
        player.play_turn(chance)
        player.tractfs("scan", "--track", "--manifest", "games.yaml")
    for _ in range(6):
        for player in chance.sample(players, chance.randint(1, 2)):
            before = player.saved()
            player.tractfs("save", "Game")
            player.play_turn(chance)
            if chance.random() < 0.3:
                player.tractfs("back", "Game")
                assert player.saved() == before
            if chance.random() < 0.3:
                player.tractfs("scan", "--track", "--manifest", "games.yaml")
        first, second = chance.sample(players, 2)
        assert not first.sync()
        wanted = first.saved(), second.saved()
        if second.sync():
            keeps_own = chance.random() < 0.5
            second.tractfs("resolve", "Game", "--keep", "here" if keeps_own else "there")
            wanted = [wanted[keeps_own]]
            assert not second.sync()
        assert not first.sync()
        assert first.saved() == second.saved() and first.saved() in wanted
        for player in players:
            player.check()

    saved = first.saved()
    first.tractfs("untrack", "Game")
    for directory in ("g", "other"):
        shutil.rmtree(first.data / directory, ignore_errors=True)
    (first.data / "lone.sav").unlink(missing_ok=True)
    first.tractfs("track", *(first.data / pattern for pattern in patterns
                             if set(PATTERNS[pattern]) & set(saved)), "--as", "Game")
    assert first.saved() == saved
