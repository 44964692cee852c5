"""libtractfs as it ships, for Linux and for Windows, and a game that uses it."""

import contextlib
import fcntl
import os
import re
import subprocess

from support import ROOT, lacking, require, run

BUILD = ROOT / "build/shipped"
HEADER = ROOT / "core/tractfs.h"
FUNCTIONS = set(re.findall(r"^TRACTFS_API [^(]*\b(tractfs_\w+)\(", HEADER.read_text(), re.M))


def make(*arguments):
    """Builds quickly, in BUILD, with no variable of the make that may have started the tests."""
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "BUILD", "SANITIZE")}
    BUILD.mkdir(parents=True, exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("make", "-s", "-j2", "-C", ROOT, f"BUILD={BUILD.relative_to(ROOT)}", "CFLAGS=-O0",
            "WINDOWS_CFLAGS=-O0", "WERROR=1", *arguments, env=environment)


class System:
    """Runs tests/library/driver, on Linux."""

    def __init__(self):
        make("build/shipped/driver")
        self.driver, self.environment = [BUILD / "driver"], None

    def path(self, path):
        return str(path)

    def line(self, store):
        return os.fsencode(self.path(store)) + b"\n"

    def run(self, verb, store, data=b"", status=0):
        done = subprocess.run([*self.driver, verb], input=self.line(store) + data,
                              capture_output=True, env=self.environment)
        assert (done.returncode, done.stderr) == (status, b""), done.stdout[-1000:]
        return done.stdout

    @contextlib.contextmanager
    def start(self, verb, store):
        """The process is killed when the block ends."""
        with subprocess.Popen([*self.driver, verb], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env=self.environment) as process:
            try:
                process.stdin.write(self.line(store))
                process.stdin.flush()
                yield process
            finally:
                process.kill()


class Wine(System):
    """The same with the DLL, in a Wine prefix of its own."""

    def __init__(self, home):
        require("x86_64-w64-mingw32-gcc", "wine", "wineserver")
        if not (os.environ.get("WINDOWS_PREFIX") or (ROOT / "build/windows-prefix/made").exists()):
            lacking("zstd and LZ4 for Windows are missing; run scripts/install-packages windows")
        make("windows-test-programs")
        self.driver = ["wine", BUILD / "windows-tests/driver.exe"]
        # With no .NET or browser for Wine to fetch, and no menus for it to write.
        self.environment = {
            "PATH": os.environ["PATH"], "HOME": str(home), "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(home), "WINEDEBUG": "-all", "WINEPATH": self.path(BUILD / "windows"),
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="}

    def path(self, path):
        return "Z:" + str(path).replace("/", "\\")

    def control(self, *command):
        """What this starts lives on, and must hold no pipe."""
        subprocess.run(command, env=self.environment, stdin=subprocess.DEVNULL, check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=300)

    @contextlib.contextmanager
    def running(self):
        self.control("wineserver", "--persistent=300")
        try:
            self.control("wine", "wineboot", "--init")
            yield self
        finally:
            self.control("wineserver", "--kill")
