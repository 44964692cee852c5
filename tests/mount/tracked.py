"""Helpers for the tests of tracked saves."""

import os
from pathlib import Path

import pytest

from support import PROGRAM, Store, mount_table, require, run, tractfs, tractfs_json
from trees import snapshot, write_tree

STAGED = ".tractfs-staged-"


def data_directory():
    return Path(os.environ["XDG_DATA_HOME"]) / "tractfs"


def default_store():
    return data_directory() / "store"


def track(*paths, name="game", **options):
    """Tracks the paths, and leaves no daemon running."""
    try:
        return tractfs_json("track", *paths, *(("--as", name) if name else ()), **options)
    finally:
        if data_directory() / "mnt" in mount_table():
            tractfs("unmount", data_directory() / "mnt")
        else:
            # Where FUSE is absent, a daemon may be running with no mount.
            tractfs("unmount", data_directory() / "mnt", status=None)


def checkpoint_names(path):
    return [item["name"] for item in tractfs_json("list", path)["checkpoints"]]


def exact(root):
    """What a load must bring back: names, types, bytes, modes and the times of files."""
    facts = snapshot(root)
    for fact in facts.values():
        if fact["type"] == "d":
            del fact["mtime"]
    return facts


def hidden_names(root):
    return list(root.rglob(STAGED + "*"))


def traced(trace, *words):
    """The words that run the program under strace. LeakSanitizer cannot work under it."""
    require("strace")
    leaks = "ASAN_OPTIONS=" + os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"
    return ["strace", "-f", "-qq", "-E", leaks, *trace, PROGRAM, *words]


def run_with_fault(call, fault, when, *words):
    """Runs the program, whose nth such system call gets the fault."""
    trace = ["-o", os.devnull, "-e", f"trace={call}", "-e", f"inject={call}:{fault}:when={when}"]
    return run(*traced(trace, *words), status=None)


@pytest.fixture
def saves(work):
    """A game's plain directory, not yet tracked."""
    return write_tree(work / "home/quest/saves", {"slot": "first", "maps/0.map": "plains"})


@pytest.fixture
def daemon(new_mount):
    """daemon(*options) mounts the default store, and makes it if need be."""
    def start(*options):
        if not default_store().exists():
            data_directory().mkdir(parents=True, exist_ok=True)
            tractfs("init", default_store())
        return new_mount(Store(default_store()), *options, path=data_directory() / "mnt", auto=True)
    return start
