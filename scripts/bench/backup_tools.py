"""Feeds a recording to the backup tools that tractfs is compared with.

Only the repository counts. Caches that a tool can rebuild, and git's sample hooks, are left out.
"""
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import trees
from commands import TIMEOUT, Argument, run
from recordings import Series, fingerprint
from report import progress
from workspace import scratch


class Sizes(NamedTuple):
    first: int
    total: int

    @property
    def added(self) -> int:
        return self.total - self.first


class Tool:
    """One repository under `home`, taking backups of the directory `save`."""

    program: str
    settings = ""
    version_argument = "--version"

    def __init__(self, home: Path) -> None:
        self.home = home
        self.save = home / "save"
        self.repository = home / "repository"
        self.save.mkdir()

    @classmethod
    def title(cls) -> str:
        version = re.search(r"\d[\d.]*", run(cls.program, cls.version_argument))
        return f"{cls.program} {version[0] if version else '?'}{cls.settings}"

    def environment(self) -> dict[str, str]:
        return {}

    def call(self, *arguments: Argument) -> None:
        run(self.program, *arguments, cwd=self.save, env=self.environment())

    def create(self) -> None:
        raise NotImplementedError

    def back_up(self, name: str) -> None:
        raise NotImplementedError

    def size(self) -> int:
        return trees.file_bytes(self.repository)


class Restic(Tool):
    program = "restic"
    settings = ", repository version 2"
    version_argument = "version"

    def call(self, *arguments: Argument) -> None:
        password = self.home / "password"
        password.write_text("benchmark")
        super().call("--repo", self.repository, "--password-file", password,
                     "--cache-dir", self.home / "cache", *arguments)

    def create(self) -> None:
        self.call("init", "--repository-version", "2")

    def back_up(self, name: str) -> None:
        self.call("backup", ".")


class Borg(Tool):
    program = "borg"
    tuning = ("-C", "zstd,3", "--chunker-params", "buzhash,12,16,14,4095")
    settings = f", `{' '.join(tuning)}`"

    def environment(self) -> dict[str, str]:
        return {"BORG_BASE_DIR": str(self.home / "cache")}

    def create(self) -> None:
        self.call("init", "--encryption=none", self.repository)

    def back_up(self, name: str) -> None:
        self.call("create", *self.tuning, f"{self.repository}::{name}", ".")


class Bup(Tool):
    program = "bup"

    def environment(self) -> dict[str, str]:
        return {"BUP_DIR": str(self.repository), "GIT_TEMPLATE_DIR": ""}

    def create(self) -> None:
        self.call("init")

    def back_up(self, name: str) -> None:
        index = f"--indexfile={self.home / 'index'}"
        self.call("index", index, self.save)
        self.call("save", index, "--name=save", "--strip", self.save)


class Casync(Tool):
    program = "casync"

    def create(self) -> None:
        self.repository.mkdir()

    def back_up(self, name: str) -> None:
        self.call("make", f"--store={self.repository / 'chunks'}",
                  self.repository / f"{name}.caidx", self.save)


class Git(Tool):
    program = "git"
    settings = " after `gc`"

    def environment(self) -> dict[str, str]:
        return {"GIT_DIR": str(self.repository), "GIT_WORK_TREE": str(self.save),
                "GIT_INDEX_FILE": str(self.home / "index"),
                "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def create(self) -> None:
        self.call("init", "--template=")

    def back_up(self, name: str) -> None:
        self.call("add", "--all", "--force")
        self.call("-c", "user.name=player", "-c", "user.email=player@example.org",
                  "-c", "gc.auto=0", "commit", "--quiet", "--allow-empty", "--message", name)

    def size(self) -> int:
        """Collects a copy, since an early gc would change what the last one finds."""
        with scratch(self.home, "gc") as place:
            trees.copy(self.repository, place / "repository")
            self.call(f"--git-dir={place / 'repository'}", "gc", "--quiet")
            return trees.file_bytes(place / "repository")


class SolidTar(Tool):
    """Every save in one archive, which can neither be added to nor read in part."""

    program = "zstd"
    version_argument = "-qV"
    tuning = ("-19", "--long")
    settings = f", `{' '.join(tuning)}` over one tar of all the saves"
    least_bytes_per_second = 500_000
    window = 128 << 20  # of `--long`; saves that are larger share nothing

    def create(self) -> None:
        self.repository.mkdir()

    def back_up(self, name: str) -> None:
        run("tar", "--append", "--file", self.home / "saves.tar", "--sort=name",
            f"--transform=s|^[.]|{name}|S", "--directory", self.save, ".")

    def size(self) -> int:
        """The number of threads changes only how long zstd takes."""
        tar = self.home / "saves.tar"
        run(self.program, *self.tuning, "--threads=0", "--quiet", "--force", tar,
            "-o", self.repository / "saves.tar.zst",
            timeout=TIMEOUT + tar.stat().st_size / self.least_bytes_per_second)
        return super().size()


CHUNKING_TOOLS: tuple[type[Tool], ...] = (Restic, Borg, Bup, Casync)
TOOLS: tuple[type[Tool], ...] = (*CHUNKING_TOOLS, Git)


def feed(tool: Tool, series: Series) -> Sizes:
    tool.create()
    first = 0
    for number, copy in enumerate(series.copies, 1):
        trees.sync(copy, tool.save, series.has_true_times)
        tool.back_up(str(number))
        first = first or tool.size()
    return Sizes(first, tool.size())


def measure(kind: type[Tool], series: Series, recordings: Path, work: Path) -> Sizes:
    """Results are kept in `recordings`, and hold until the saves or the tool's version change."""
    cache = recordings / f"{series.name}.peers.json"
    known = json.loads(cache.read_text()) if cache.exists() else {}
    key = f"{kind.title()} on {fingerprint(series.copies)}"
    if key not in known:
        progress(f"{series.name}: {kind.program}")
        with scratch(work, kind.program) as home:
            known[key] = feed(kind(home), series)
        cache.with_suffix(".new").write_text(json.dumps(known, indent=1))
        cache.with_suffix(".new").replace(cache)
    return Sizes(*known[key])
