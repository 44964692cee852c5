"""Fixtures for tests through a real mount.

work        an empty directory that other users can enter; HOME and XDG_* point into it
store       a fresh Store
mount       that store, mounted; @pytest.mark.options("allow_other") adds mount options
save        mount / "world", an empty save
remote      an empty directory to push to
new_store   new_store(path=None) makes another Store
new_mount   new_mount(store=None, *options, path=None, auto=False) starts another Mount

A test fails if a daemon ends badly, if any process leaves a sanitizer report, or if it outlasts
its watchdog (@pytest.mark.watchdog(SECONDS)). Tests marked `long` run only with `-m long`.

`make test-mount JOBS=N` runs N tests at once, so a test must keep to its own directory and ports.
"""

import contextlib
import itertools
import os
import shutil
import signal
import tempfile
import threading
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "trees")

import support  # noqa: E402

WATCHDOG_SECONDS = 180


def pytest_configure(config):
    for marker in ("long: takes minutes, and runs only with -m long",
                   "options(*options): mount options for the mount fixture",
                   "xdist_group(name): tests that one process runs, when there are several",
                   "watchdog(seconds): how long the test may take before it counts as hung"):
        config.addinivalue_line("markers", marker)
    config.option.markexpr = config.option.markexpr or "not long"
    # An ordinary user's PATH on Debian leaves out the games, mkfs and xfs_io.
    os.environ["PATH"] += ":/usr/games:/usr/sbin:/sbin"
    os.environ["TRACTFS"] = support.PROGRAM
    os.umask(0o022)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that share a built checkout stay in one process, so that it is built once."""
    for item in items:
        if "checkout" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("checkout"))


class Sandbox:
    """One test's directory, and the daemons and mounts in it."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="tractfs-test-")).resolve()
        self.work, self.logs = self.root / "work", self.root / "logs"
        self.work.mkdir()
        self.logs.mkdir()
        self.root.chmod(0o755)
        self.logs.chmod(0o1777)
        self.mounts = []

    def environment(self):
        home = self.work / "home"
        runtime = self.root / "run"
        home.mkdir()
        runtime.mkdir(0o700)
        reports = f"log_path={self.logs}/sanitizer:exitcode={support.SANITIZER_STATUS}"
        return {"HOME": home, "XDG_DATA_HOME": home / ".local/share",
                "XDG_CONFIG_HOME": home / ".config", "XDG_CACHE_HOME": home / ".cache",
                "XDG_STATE_HOME": home / ".local/state", "XDG_RUNTIME_DIR": runtime,
                # Nothing listens there. A test that downloads starts a server of its own.
                "TRACTFS_MANIFEST_URL": "http://127.0.0.1:9/manifest.yaml", "WINEPREFIX": "",
                "DBUS_SESSION_BUS_ADDRESS": f"unix:path={runtime}/no-bus",
                "ASAN_OPTIONS": reports, "TSAN_OPTIONS": reports,
                "UBSAN_OPTIONS": reports + ":print_stacktrace=1"}

    def abort(self):
        """Ends the daemons and mounts by force, which frees whatever waits for them."""
        for mount in self.mounts:
            if process := mount.process:
                process.kill()
        for point in reversed(support.mount_table()):
            if self.root in point.parents:
                support.detach(point)
        self.end_daemons_without_mounts()

    def end_daemons_without_mounts(self):
        """Those of users who cannot use FUSE. They run the test's own copy of the program."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self.root in (process / "exe").readlink().parents:
                    os.kill(int(process.name), signal.SIGTERM)

    def close(self):
        try:
            for mount in reversed(self.mounts):
                if mount.process:
                    mount.stop()
        finally:
            self.abort()
            for mount in self.mounts:
                if mount.process:
                    mount.wait(None)
                if mount.log():
                    print(f"The daemon of {mount.path.name} said:\n{mount.log()}")
            reports = [path.read_text(errors="replace") for path in self.logs.glob("sanitizer*")]
            support.run("chmod", "-R", "u+rwX", self.root, status=None)
            shutil.rmtree(self.root, ignore_errors=True)
            if reports:
                pytest.fail("\n".join(reports), pytrace=False)


@contextlib.contextmanager
def watchdog(seconds, abort):
    """A request that hangs in FUSE ignores signals, so a thread must abort the mount first."""
    def bite():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
        abort()

    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"hung for {seconds} s"))
    timer = threading.Timer(seconds, bite)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGALRM, previous)


@pytest.fixture(autouse=True)
def sandbox(request, monkeypatch):
    box = Sandbox()
    for name, value in box.environment().items():
        monkeypatch.setenv(name, str(value))
    marker = request.node.get_closest_marker("watchdog")
    try:
        with watchdog(marker.args[0] if marker else WATCHDOG_SECONDS, box.abort):
            yield box
    finally:
        with watchdog(WATCHDOG_SECONDS, box.abort):
            box.close()


@pytest.fixture
def work(sandbox):
    return sandbox.work


@pytest.fixture
def new_store(work):
    numbers = itertools.count(1)

    def make(path=None):
        store = support.Store(path or work / f"store{next(numbers)}")
        support.tractfs("init", store)
        return store
    return make


@pytest.fixture
def new_mount(sandbox, new_store):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        support.lacking("/dev/fuse is missing or closed to this user")

    def make(store=None, *options, path=None, auto=False):
        name = f"mnt{len(sandbox.mounts) + 1}"
        mount = support.Mount(store or new_store(), path or sandbox.work / name,
                              sandbox.logs / f"{name}.log", options, auto)
        mount.log_path.touch()
        sandbox.mounts.append(mount)
        return mount.start()
    return make


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture
def mount(request, new_mount, store):
    marker = request.node.get_closest_marker("options")
    options = marker.args if marker else ()
    if "allow_other" in options:
        support.require_root()
    return new_mount(store, *options)


@pytest.fixture
def save(mount):
    (mount / "world").mkdir()
    return mount / "world"


@pytest.fixture
def remote(work):
    """A directory on a drive that any user can write."""
    drive = work / "drive"
    drive.mkdir()
    drive.chmod(0o777)
    (drive / "saves").mkdir()
    (drive / "saves").chmod(0o777)
    return drive / "saves"
