"""Making, describing and comparing directory trees."""

import hashlib
import os
import stat
from pathlib import Path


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
