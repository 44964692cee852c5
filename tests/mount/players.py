"""A player's machine: a home with games in it, Steam's files, and a manifest."""

import os
import pty
import subprocess
from pathlib import Path

from support import PROGRAM, mount_table, tractfs, tractfs_json
from trees import write_tree

MANIFEST = """\
---
"Cataclysm: Dark Days Ahead":
  files:
    <xdgData>/cataclysm-dda/save:
      tags: [save]
      when:
        - os: linux
    <xdgConfig>/cataclysm-dda:
      tags: [config]
  id:
    flatpak: org.cataclysmdda.CataclysmDDA
Tomb Quest:
  files:
    "<winDocuments>/My Games/Tomb Quest/<storeUserId>/Saves":
      tags: [save]
  installDir:
    TombQuest: {}
  steam:
    id: 4100
"""


def home():
    return Path(os.environ["HOME"])


def default_mount():
    return Path(os.environ["XDG_DATA_HOME"]) / "tractfs/mnt"


def unmount_default_stores(work):
    for point in mount_table():
        if work in point.parents and point.parts[-2:] == ("tractfs", "mnt"):
            tractfs("unmount", point)


def move_to_machine(monkeypatch, directory, data=".local/share"):
    directory.mkdir(exist_ok=True)
    for name, below in (("HOME", ""), ("XDG_DATA_HOME", data), ("XDG_CONFIG_HOME", ".config"),
                        ("XDG_CACHE_HOME", ".cache")):
        monkeypatch.setenv(name, str(directory / below))
    return directory


def write_manifest(text=MANIFEST):
    """Puts it where Ludusavi keeps its copy."""
    return write_tree(home() / ".config/ludusavi", {"manifest.yaml": text}) / "manifest.yaml"


def install_steam(*libraries, root=".local/share/Steam"):
    folders = "".join(f'\t"{number}"\n\t{{\n\t\t"path"\t\t"{path}"\n\t}}\n'
                      for number, path in enumerate(libraries, 1))
    text = f'"libraryfolders"\n{{\n{folders}}}\n'
    return write_tree(home() / root, {"steamapps/libraryfolders.vdf": text})


def install_game(library, app, title, directory):
    """Returns the home in the game's Proton prefix."""
    text = (f'"AppState"\n{{\n\t"appid"\t\t"{app}"\n\t"name"\t\t"{title}"\n'
            f'\t"installdir"\t\t"{directory}"\n}}\n')
    write_tree(library / "steamapps", {f"appmanifest_{app}.acf": text,
                                       f"common/{directory}/game.exe": "MZ"})
    return library / f"steamapps/compatdata/{app}/pfx/drive_c/users/steamuser"


def scan(*flags):
    """Maps each title to its paths."""
    found = {}
    for game in tractfs_json("scan", *flags)["games"]:
        found.setdefault(game["title"], []).extend(map(Path, game["paths"]))
    return found


def answering(typed, *arguments):
    """Runs tractfs with a terminal as its input, on which those bytes have been typed."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    done = subprocess.run([PROGRAM, *arguments], stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    return done


def overview():
    return {game["title"]: game for game in tractfs_json("status")["games"]}


def stand_in(monkeypatch, directory, name, body):
    """Puts a shell script on PATH under a program's name."""
    write_tree(directory, {name: f"#!/bin/sh\n{body}\n"})
    (directory / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(directory), prepend=":")
