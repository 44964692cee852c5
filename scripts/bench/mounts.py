"""The filesystems under test, behind one interface.

A daemon runs in the foreground as our child, so that it can be measured and, if it hangs, killed.
Only child processes touch a mount: they have time limits, and this process stays free to clean up.
"""
import contextlib
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from commands import Argument, Failure, run, stop

MOUNT_TIMEOUT = 120.0


def is_mounted(path: Path) -> bool:
    """Asks the mount table, which answers even when the daemon does not."""
    escaped = re.sub(rb"[ \t\n\\]", lambda found: b"\\%03o" % found[0][0], bytes(path))
    return any(line.split(b" ")[4] == escaped
               for line in Path("/proc/self/mountinfo").read_bytes().splitlines())


class Filesystem:
    """Keeps its data in `backing` and shows it at `path`, both inside the directory `home`."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.backing = home / "backing"
        self.path = home / "mnt"
        self.path.mkdir(parents=True, exist_ok=True)

    def mount(self) -> None:
        raise NotImplementedError

    def unmount(self) -> None:
        raise NotImplementedError

    def abandon(self) -> None:
        """Take down whatever is still up, with no regard for the data."""
        raise NotImplementedError

    def settle(self) -> None:
        """Finish earlier writes, here and on the disk below, so that no job pays for them."""
        run("sync", self.path)
        run("sync", "--file-system", self.path, self.home)

    @contextlib.contextmanager
    def mounted(self) -> Iterator[Path]:
        try:
            self.mount()
            yield self.path
            self.unmount()
        finally:
            self.abandon()


class PlainDisk(Filesystem):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.backing = self.path

    @contextlib.contextmanager
    def mounted(self) -> Iterator[Path]:
        yield self.path


class Btrfs(Filesystem):
    """A loop-mounted image, which needs root."""

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.backing.mkdir()
        self.image = self.backing / "image"
        run("truncate", "--size=2G", self.image)
        run("mkfs.btrfs", "--quiet", self.image)

    def mount(self) -> None:
        run("mount", "-o", "loop", self.image, self.path, timeout=MOUNT_TIMEOUT)

    def unmount(self) -> None:
        run("umount", self.path, timeout=MOUNT_TIMEOUT)

    def abandon(self) -> None:
        if is_mounted(self.path):
            run("umount", "--lazy", self.path, timeout=MOUNT_TIMEOUT)


class Fuse(Filesystem):
    daemon: "subprocess.Popen[str] | None" = None

    def daemon_command(self) -> list[Argument]:
        raise NotImplementedError

    def unmount_command(self) -> list[Argument]:
        return ["fusermount3", "-u", self.path]

    def daemon_failure(self, what: str) -> Failure:
        log = (self.home / "daemon.log").read_text(errors="replace")
        return Failure(f"{self.daemon_command()[0]} {what}:\n{log[-2000:].rstrip()}")

    def mount(self) -> None:
        with (self.home / "daemon.log").open("w") as log:
            self.daemon = subprocess.Popen(
                [str(word) for word in self.daemon_command()], stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, text=True, start_new_session=True)
        deadline = time.monotonic() + MOUNT_TIMEOUT
        while not is_mounted(self.path):
            if self.daemon.poll() is not None or time.monotonic() > deadline:
                raise self.daemon_failure("did not mount")
            time.sleep(0.001)
        run("stat", "--file-system", self.path, timeout=MOUNT_TIMEOUT)

    def unmount(self) -> None:
        assert self.daemon
        run(*self.unmount_command(), timeout=MOUNT_TIMEOUT)
        try:
            status = self.daemon.wait(MOUNT_TIMEOUT)
        except subprocess.TimeoutExpired:
            raise self.daemon_failure("did not end after the unmount") from None
        if status:
            raise self.daemon_failure(f"ended with status {status}")

    def abandon(self) -> None:
        if self.daemon:
            stop(self.daemon, signal.SIGKILL)
        if is_mounted(self.path):
            run("fusermount3", "-u", "-z", self.path, timeout=MOUNT_TIMEOUT)


class Bindfs(Fuse):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.backing.mkdir()

    def daemon_command(self) -> list[Argument]:
        return ["bindfs", "-f", "--no-allow-other", self.backing, self.path]


class FuseOverlayfs(Fuse):
    """Everything is written to the upper layer; the lower one stays empty."""

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.layers = {"lowerdir": home / "lower", "upperdir": self.backing,
                       "workdir": home / "work"}
        for directory in self.layers.values():
            directory.mkdir()

    def daemon_command(self) -> list[Argument]:
        options = ",".join(f"{name}={directory}" for name, directory in self.layers.items())
        return ["fuse-overlayfs", "-f", "-o", options, self.path]


class Squashfuse(Fuse):
    """A peer that decodes too. It is read-only, so fill `source` and then pack that."""

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.source, self.image = home / "source", self.backing / "image"
        self.source.mkdir()
        self.backing.mkdir()

    def pack(self, codec: str) -> None:
        """A low level packs quickly, and hardly changes how fast zstd decodes."""
        level = ["-Xcompression-level", "3"] if codec == "zstd" else []
        run("mksquashfs", self.source, self.image, "-quiet", "-no-progress", "-comp", codec, *level)

    def daemon_command(self) -> list[Argument]:
        return ["squashfuse_ll", "-f", self.image, self.path]
