"""Old backups, as tools and people make them."""

import datetime
import hashlib
import io
import json
import os
import tarfile
import zipfile
from pathlib import Path

from support import tractfs, tractfs_json
from trees import read_tree, walk, write_tree

# The time of every file that a test does not date.
FILE_TIME = int(datetime.datetime(2020, 5, 6, 7, 8, 10, tzinfo=datetime.timezone.utc).timestamp())


def world(state, folder=""):
    """The files of a small Minecraft world."""
    files = {"level.dat": f"level {state}", "region/r.0.0.mca": f"region {state}",
             "playerdata/steve.dat": "steve"}
    return {os.path.join(folder, name): text.encode() for name, text in files.items()}


def directory_of(path, files, time=FILE_TIME):
    for made in walk(write_tree(path, files)):
        os.utime(made, (time, time))
    return path


def zip_of(path, files, time=FILE_TIME):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name, datetime.datetime.fromtimestamp(time).timetuple()[:6])
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path


def member(name, **fields):
    made = tarfile.TarInfo(name)
    for field, value in ({"mtime": FILE_TIME} | fields).items():
        setattr(made, field, value)
    return made


def tar_of(path, files, *others):
    """Compressed as its name says. `others` are members with no bytes, and come last."""
    path.parent.mkdir(parents=True, exist_ok=True)
    compression = path.suffix[1:] if path.suffix in (".gz", ".bz2", ".xz") else ""
    with tarfile.open(path, f"w:{compression}") as archive:
        for name, content in files.items():
            archive.addfile(member(name, size=len(content)), io.BytesIO(content))
        for other in others:
            archive.addfile(other)
    return path


def ludusavi_game(folder, title, backups):
    """`backups` are (name, time, {absolute path: bytes, or None if it was deleted}). One with
    "diff" in its name is a differential one of the full one before it."""
    listed, drives = [], {}
    for name, when, files in backups:
        stored = {}
        for original, content in files.items():
            drive, below = original.split("/", 1)
            drives[f"drive-{drive[:1] or 0}"] = drive
            if content is not None:
                stored[f"drive-{drive[:1] or 0}/{below}"] = content
        if stored:
            (zip_of if name.endswith(".zip") else directory_of)(folder / name, stored)
        entry = {"name": name, "when": when, "files": {
            original: content and {"hash": hashlib.sha1(content).hexdigest(), "size": len(content)}
            for original, content in files.items()}}
        if "diff" in name:
            listed[-1]["children"].append(entry)
        else:
            listed.append(entry | {"registry": {"hash": None}, "children": []})
    mapping = {"name": title, "drives": drives, "backups": listed}
    text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in mapping.items())
    return write_tree(folder, {"mapping.yaml": "---\n" + text})


def history(save):
    """The checkpoints of the timeline, oldest first."""
    return tractfs_json("timeline", save)["checkpoints"][::-1]


def times(save):
    return [checkpoint["time"][:19] for checkpoint in history(save)]


def files_of(save, checkpoint):
    """What a checkpoint holds, with or without a mount."""
    out = Path(os.environ["HOME"]) / f"extracted-{len(os.listdir(os.environ['HOME']))}"
    store = next((place for place in Path(save).parents if (place / "lock").exists()), None)
    if not store:
        return read_tree(Path(save) / ".checkpoints" / checkpoint["name"])
    tractfs("extract", store, f"{Path(save).name}/.checkpoints/{checkpoint['name']}", out)
    return read_tree(out)


def contents(save):
    return [files_of(save, checkpoint) for checkpoint in history(save)]
