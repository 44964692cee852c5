#!/usr/bin/env python3
"""engine.py SAVE: a tiny engine that saves, lists, loads, forks and deletes with file I/O only.

SAVE is a new directory at the top of a tractfs mount.
"""

import os
import shutil
import sys
from pathlib import Path


def quote(name: str) -> str:
    """Makes one word of a name, for the control file."""
    if "\n" in name or "\r" in name:
        raise ValueError("a line break would end the command")
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


class World:
    def __init__(self, path: Path) -> None:
        path.mkdir(exist_ok=True)
        self.path = path
        self.checkpoints = path / ".checkpoints"

    def save(self, slot: str) -> None:
        (self.checkpoints / slot).mkdir()

    def slots(self) -> list[str]:
        """The player's own, without the automatic and undo checkpoints."""
        return sorted(name for name in os.listdir(self.checkpoints)
                      if not name.startswith(("auto-", "undo-")))

    def load(self, slot: str) -> None:
        """No area may be open for writing."""
        self._command(f"load {quote(slot)}")

    def fork(self, name: str, slot: str) -> "World":
        return World(self.path.with_name(self._command(f"fork {quote(name)} {quote(slot)}")))

    def delete_slot(self, slot: str) -> None:
        (self.checkpoints / slot).rmdir()

    def delete(self) -> None:
        shutil.rmtree(self.path)

    def _command(self, line: str) -> str:
        # Unbuffered, so that the line arrives in one write, which returns when the work is done.
        with open(self.checkpoints / ".control", "r+b", buffering=0) as control:
            try:
                control.write(os.fsencode(line + "\n"))
            except OSError as error:
                answer = os.fsdecode(control.read(4096))
                raise OSError(error.errno, answer.removeprefix("error ").strip()) from None
            return os.fsdecode(control.read(4096)).removeprefix("ok ").removesuffix("\n")


def main(path: Path) -> None:
    world = World(path)
    hero = path / "hero"
    hero.write_text("at the gate")
    world.save("before boss")
    hero.write_text("eaten")
    world.save("after boss")
    print("slots:", world.slots())

    world.load("before boss")
    print("loaded:", hero.read_text())

    what_if = world.fork(f"{path.name}-what-if", "after boss")
    print("forked:", (what_if.path / "hero").read_text())

    what_if.delete()
    world.delete_slot("after boss")
    print("slots:", world.slots())


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
