"""What every test through a real mount needs: the program, stores and daemons.

conftest.py turns these into fixtures; trees.py compares directory trees.
"""

import json
import os
import pwd
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from syscalls import MNT_DETACH, MNT_FORCE, libc

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("TRACTFS", str(ROOT / "build/tractfs"))
KIB, MIB = 1 << 10, 1 << 20

# Sanitizers exit with this, so that a report is never taken for the program's own status 1.
SANITIZER_STATUS = 99
OTHER_USER = "nobody"


def lacking(reason):
    """Skips the test, but in CI, where nothing may be missing, fails it."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            lacking(f"{tool} is not installed")


def require_root():
    if os.geteuid() != 0:
        lacking("only root can run this test")


def run(*command, status=0, user=None, **options):
    """Runs a command and checks its exit status, unless `status` is None.

    The result's stdout and stderr are text. `options` go to subprocess.run.
    """
    if user:
        require_root()
        account = pwd.getpwnam(user)
        options.update(user=account.pw_uid, group=account.pw_gid, extra_groups=[])
        options.setdefault("cwd", "/")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    words = [str(word) if isinstance(word, int) else os.fsdecode(word) for word in command]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="surrogateescape",
                          **options)
    assert status is None or done.returncode == status, (
        f"{words} gave status {done.returncode}, not {status}:\n"
        f"{done.stdout[-4000:]!r}\n{done.stderr[-4000:]!r}")
    return done


def tractfs(*arguments, **options):
    """Runs the program, as `run` does. A crash fails the test even if `status` is None."""
    if options.get("user"):
        # The checkout may lie where the other user cannot reach it.
        with open(PROGRAM, "rb") as program:
            done = run(f"/proc/self/fd/{program.fileno()}", *arguments,
                       pass_fds=[program.fileno()], **options)
    else:
        done = run(PROGRAM, *arguments, **options)
    assert done.returncode not in (SANITIZER_STATUS, -signal.SIGSEGV, -signal.SIGABRT), done.stderr
    return done


def tractfs_json(*arguments, **options):
    return json.loads(tractfs(*arguments, "--json", **options).stdout)


def wait_until(condition, what, seconds=30):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def noise(size, seed=0):
    """Bytes that do not compress, the same for the same seed."""
    return random.Random(seed).randbytes(size)


def records(size, seed=0):
    """JSON lines, which zstd shrinks about twice as well as LZ4 does."""
    chance = random.Random(seed)
    lines = (b'{"id":"%016x","x":%d,"y":%d,"kind":"tree"}\n'
             % (chance.getrandbits(64), chance.randrange(10**6), chance.randrange(10**6))
             for _ in range(size // 60))
    return b"".join(lines)


def version(path):
    return int(os.getxattr(path, "user.tractfs.version"))


def checkpoints(save):
    return sorted(name for name in os.listdir(save / ".checkpoints") if name != ".control")


def fsync(path):
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def await_release(path):
    """close returns before the daemon hears of the release. But it takes requests in order, and the
    kernel never answers this one itself."""
    os.statvfs(path)


def mount_table():
    """Maps each mount point to its type, source and options, without touching any of them."""
    table = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        source, point, kind, options = (
            os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), field))
            for field in line.split(b" ")[:4])
        table[Path(point)] = (kind, source, options.split(","))
    return table


def detach(directory):
    """Takes a mount away whatever its state. For root, -f also ends every waiting request."""
    if os.geteuid() == 0:
        # A new process would first wait to close this one's files on the mount.
        libc.umount2(os.fsencode(directory), MNT_FORCE | MNT_DETACH)
    else:
        run("fusermount3", "-uz", directory, status=None)


class Store:
    """A store's directory. It can be passed wherever a path can."""

    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)

    def files(self):
        return sorted(path for path in self.path.rglob("*")
                      if path.is_file() and path.name != "reserve")

    def size(self):
        """Every file byte but for the reserve against a full disk, and the parity."""
        return sum(path.stat().st_size for path in self.files() if path.suffix != ".parity")

    def remove_parity(self):
        """So that damage to a pack is beyond healing."""
        for path in self.path.glob("*.parity"):
            path.unlink()

    def check(self):
        tractfs("check", self)


class Mount:
    """A daemon that runs as a child of the test. `mount / "world"` is a path in the mount.

    Automatic checkpoints are off unless an option says `auto=`, or `auto` is true, which leaves
    the program's default.
    """

    def __init__(self, store, path, log_path, options=(), auto=False):
        self.store, self.path, self.log_path = store, path, log_path
        self.options, self.auto = list(options), auto
        self.process = None

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def log(self):
        """What the daemons of this mount have printed so far."""
        return self.log_path.read_text(errors="replace")

    def start(self):
        assert self.process is None
        options = list(self.options)
        if not self.auto and "auto=" not in ",".join(options):
            options.append("auto=off")
        command = [PROGRAM, "mount", self.store, self.path, "-f"]
        if options:
            command += ["-o", ",".join(options)]
        self.path.mkdir(exist_ok=True)
        with open(self.log_path, "ab") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log)
        wait_until(lambda: self.path in mount_table() or self.process.poll() is not None,
                   "the mount")
        if self.process.poll() is not None:
            status, self.process = self.process.returncode, None
            raise MountRefused(f"mount gave status {status}:\n{self.log()}")
        os.statvfs(self.path)
        return self

    def wait(self, status=0):
        """Waits for a daemon that has been told to end, and checks its exit status."""
        ended = self.process.wait(120)
        self.process = None
        assert status is None or ended == status, f"the daemon gave status {ended}:\n{self.log()}"

    def stop(self):
        assert self.process.poll() is None, f"the daemon has died:\n{self.log()}"
        tractfs("unmount", self.path)
        self.wait()

    def kill(self):
        """kill -9, then clears the stale mount point."""
        self.process.kill()
        self.wait(-signal.SIGKILL)
        detach(self.path)

    def remount(self, *options):
        """Unmounts if mounted, then mounts again, with new options if any are given."""
        if self.process:
            self.stop()
        self.options = list(options) or self.options
        return self.start()

    def settled_size(self):
        """The size of the store when unmounted. The mount is back afterwards."""
        self.stop()
        size = self.store.size()
        self.start()
        return size


class MountRefused(AssertionError):
    """The daemon ended before the mount appeared."""
