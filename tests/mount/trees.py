"""Making, describing and comparing directory trees."""

import hashlib
import os
import stat
from pathlib import Path

from support import checkpoints, noise, tractfs


def write_tree(root, files):
    """Makes the files of a {relative path: bytes or text} mapping, and returns the root."""
    root = Path(root)
    root.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def walk(root):
    """Yields every path below the root. Unlike os.walk and rglob, it hides no error."""
    for name in sorted(os.listdir(root)):
        path = Path(root) / name
        yield path
        if stat.S_ISDIR(path.lstat().st_mode):
            yield from walk(path)


def read_tree(root):
    """The regular files below the root, as {relative path: bytes}."""
    return {str(path.relative_to(root)): path.read_bytes()
            for path in walk(root) if stat.S_ISREG(path.lstat().st_mode)}


def describe(path, metadata):
    status = path.lstat()
    facts = {"type": stat.filemode(status.st_mode)[0]}
    if stat.S_ISREG(status.st_mode):
        facts.update(size=status.st_size, sha1=hashlib.sha1(path.read_bytes()).hexdigest())
    elif stat.S_ISLNK(status.st_mode):
        facts.update(target=os.readlink(path))
    if metadata:
        facts.update(mode=oct(stat.S_IMODE(status.st_mode)), owner=(status.st_uid, status.st_gid),
                     mtime=status.st_mtime_ns)
        facts.update((name, os.getxattr(path, name, follow_symlinks=False))
                     for name in os.listxattr(path, follow_symlinks=False)
                     if name.startswith("user."))
    return facts


def snapshot(root, metadata=True):
    """Names, types and bytes below the root; with metadata also modes, owners, mtimes, xattrs."""
    return {str(path.relative_to(root)): describe(path, metadata) for path in walk(root)}


def assert_same_tree(actual, expected, metadata=True):
    """Each side is a directory, or a snapshot taken with the same `metadata`."""
    actual, expected = (side if isinstance(side, dict) else snapshot(side, metadata)
                        for side in (actual, expected))
    different = [f"{name!r}: {actual.get(name)}, expected {expected.get(name)}"
                 for name in sorted(actual.keys() | expected.keys())
                 if actual.get(name) != expected.get(name)]
    assert not different, f"{len(different)} paths differ:\n" + "\n".join(different[:10])


def write_varied_tree(root):
    """Fills the root with one of everything that a save can hold, the same each time."""
    root = write_tree(root, {
        "empty": "", "areas/3_4.area": noise(300_000), "areas/deep/er/text": "line\n" * 20_000,
        "same-1": noise(20_000, 1), "same-2": noise(20_000, 1), "zeros": bytes(200_000),
        " spaces and\nnew\tlines ": "odd", "-dash": "odd", "...": "odd", "Case": "A", "case": "a",
        "säve/世界": "wide", os.fsdecode(b"\xff\xfe"): "not UTF-8", "n" * 255: "long"})
    with open(root / "sparse", "wb") as sparse:
        sparse.seek(3_000_000)
        sparse.write(b"island")
        sparse.truncate(5_000_000)
    (root / "hollow").mkdir()
    (root / "link").symlink_to("areas/3_4.area")
    (root / "dangling").symlink_to("nowhere/" * 100)
    os.mkfifo(root / "pipe")
    os.setxattr(root / "areas", "user.note", b"on a directory")
    os.setxattr(root / "areas/3_4.area", "user.binary", bytes(range(256)))
    for name, mode in (("areas", 0o750), ("same-1", 0o400), ("same-2", 0o755)):
        (root / name).chmod(mode)
    if os.geteuid() == 0:
        os.chown(root / "zeros", 1234, 5678)
    for number, path in enumerate(walk(root)):
        time = 1_600_000_000_123_456_789 + number * 1_000_000_001
        os.utime(path, ns=(time, time), follow_symlinks=False)
    return root


def states(save):
    """What each of the save's checkpoints holds, in the order of their names."""
    return [read_tree(save / ".checkpoints" / name) for name in checkpoints(save)]


def take_automatic(save, content):
    tractfs("run", write_tree(save, {"area": content}), "--", "true")
