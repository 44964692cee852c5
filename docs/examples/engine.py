#!/usr/bin/env python3
"""engine.py SAVE: a tiny engine that saves, lists, loads, forks and deletes with file I/O only.

SAVE is a new directory at the top of a tractfs mount. Anywhere else, slots are plain copies.
"""

import errno
import os
import shutil
import sys
import time
from pathlib import Path


def checked(name: str) -> str:
    """Refuses what is not one name: as a path, it could stand for every slot, or for the save."""
    if name in ("", ".", "..", ".replacing") or "/" in name:
        raise ValueError(f"{name!r} cannot name a slot or a save")
    return name


def quote(name: str) -> str:
    """Makes one word of a name, for the control file."""
    if "\n" in name or "\r" in name:
        raise ValueError("a line break would end the command")
    return '"' + checked(name).replace("\\", "\\\\").replace('"', '\\"') + '"'


class World:
    def __init__(self, path: Path) -> None:
        path.mkdir(exist_ok=True)
        self.path = path
        self.checkpoints = path / ".checkpoints"

    def save(self, slot: str) -> None:
        """Overwrites the slot, if there is one, in one step."""
        self._command(f"save {quote(slot)} --replace")

    def slots(self) -> list[str]:
        """The player's own, newest first, without the automatic and undo checkpoints."""
        own = [slot for slot in self.checkpoints.iterdir()
               if not slot.name.startswith(("auto-", "undo-"))]
        own.sort(key=lambda slot: slot.stat().st_mtime_ns, reverse=True)
        return [slot.name for slot in own]

    def load(self, slot: str) -> None:
        """No area may be open for writing."""
        self._command(f"load {quote(slot)}")

    def fork(self, name: str, slot: str) -> "World":
        return World(self.path.with_name(self._command(f"fork {quote(name)} {quote(slot)}")))

    def delete_slot(self, slot: str) -> None:
        (self.checkpoints / checked(slot)).rmdir()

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


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def spare(directory: Path) -> Path:
    """Where copies wait on their way into the directory, under "new", and out, under "old"."""
    return directory / ".replacing"


def recover(directory: Path) -> None:
    """Clears up after a `replace`, and puts back what one that was cut short had moved away."""
    for old in spare(directory).glob("old/*"):
        if not (directory / old.name).exists():
            old.rename(directory / old.name)
    if spare(directory).exists():
        shutil.rmtree(spare(directory))


def replace(target: Path, source: Path) -> None:
    """Makes the target a copy of the source. It goes only once the copy is whole and durable."""
    directory = target.parent
    recover(directory)
    try:
        (spare(directory) / "old").mkdir(parents=True)
        new = shutil.copytree(source, spare(directory) / "new", symlinks=True)
        for path in (*new.rglob("*"), new):
            if not path.is_symlink():
                sync(path)
        if target.exists():
            target.rename(spare(directory) / "old" / target.name)
        new.rename(target)
        sync(directory)
    finally:
        recover(directory)


class Copies(World):
    """The same without tractfs: each slot is a copy, in a directory beside the save."""

    def __init__(self, path: Path) -> None:
        recover(path.parent)
        super().__init__(path)
        self.checkpoints = path.with_name(f"{path.name}.slots")
        self.checkpoints.mkdir(exist_ok=True)
        recover(self.checkpoints)

    def save(self, slot: str) -> None:
        replace(self.checkpoints / checked(slot), self.path)
        now = time.time_ns()
        os.utime(self.checkpoints / slot, ns=(now, now))

    def load(self, slot: str) -> None:
        replace(self.path, self.checkpoints / checked(slot))

    def fork(self, name: str, slot: str) -> World:
        path = self.path.with_name(checked(name))
        if path.exists():
            raise FileExistsError(errno.EEXIST, "there is such a save already", name)
        replace(path, self.checkpoints / checked(slot))
        return Copies(path)

    def delete_slot(self, slot: str) -> None:
        # Moved away first, so that no part of it is ever left to be loaded.
        shutil.rmtree((self.checkpoints / checked(slot)).rename(spare(self.checkpoints)))

    def delete(self) -> None:
        shutil.rmtree(self.checkpoints)
        super().delete()


def open_world(path: Path) -> World:
    recover(path.parent)
    path.mkdir(exist_ok=True)
    return World(path) if (path / ".checkpoints/.control").exists() else Copies(path)


def main(path: Path) -> None:
    world = open_world(path)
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
