#!/usr/bin/env python3
"""Measures how tractfs's time and memory grow with areas, checkpoints, saves and data."""
import argparse
import contextlib
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import report
import tracked_games
import trees
from commands import run
from jobs import FIRST_AREA, LARGE_AREA, Jobs
from store import PROGRAM, WHOLE_STORE_TIMEOUT, Store, require_program, tractfs
from usage import Usage
from workspace import names_from, positive, run_benchmark, scratch

Rows = Iterator[list[str]]
TINY_AREA = 400
FORKS = 100
SLOWDOWN_LIMIT = 2
BASE_MEMORY = 64_000_000
DEFAULT_CACHE = 256 << 20
MEMORY_PER_BLOB = 64
SETTLE_SECONDS = 70  # past the shrinking, and the parity that is due 30 s after the last write
IDLE_SECONDS = 30


def megabytes(count: int) -> str:
    return f"{count / 1e6:,.1f} MB"


def usage_of(store: Store) -> Usage:
    assert store.daemon
    return Usage(store.daemon.pid)


def memory_row(title: str, store: Store, seconds: float) -> list[str]:
    """The peak since the store was mounted."""
    blobs = store.blobs()
    peak = usage_of(store).peak_memory()
    limit = BASE_MEMORY + DEFAULT_CACHE + MEMORY_PER_BLOB * blobs
    return [title, f"{seconds:.2f} s, peak memory {megabytes(peak)}, {blobs:,} blobs",
            megabytes(limit), report.verdict(peak, limit)]


class Scale:
    def __init__(self, options: argparse.Namespace, work: Path) -> None:
        self.rounds: int = options.rounds
        self.shrink: int = options.shrink
        self.jobs = Jobs(work)

    def sized(self, count: int) -> int:
        return max(1, count // self.shrink)

    def long_job(self, job: str, path: Path, *counts: int) -> float:
        return self.jobs(job, path, *counts, timeout=WHOLE_STORE_TIMEOUT)

    def time_commands(self, store: Store, number: int) -> dict[str, float]:
        """One sample of each command. Leaves the same checkpoints as it found."""
        def timed(*arguments: str | Path) -> float:
            return self.jobs("spawn", PROGRAM, *arguments)

        self.jobs("edit", store.save / FIRST_AREA, 1, number)
        fork = store.path / f"fork-{number}"
        seconds = {
            "`save` after one change": timed("save", store.save, "changed"),
            "`load` across that change": timed("load", store.save, "start"),
            "`fork`": timed("fork", store.save, fork),
            "`rm` of a checkpoint": timed("rm", store.checkpoint("changed")),
            "`rm` of the save": timed("rm", store.save)}
        tractfs("undelete", store.path, store.save.name)
        return seconds

    def compare(self, home: Path, unit: str, worlds: dict[int, tuple[int, int]]) -> Rows:
        """`worlds` maps the smaller and the larger count to (areas, checkpoints)."""
        samples: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        stores = {count: Store(home / str(count)) for count in worlds}
        with contextlib.ExitStack() as stack:
            for count, store in stores.items():
                areas, checkpoints = worlds[count]
                stack.enter_context(store.mounted())
                self.long_job("create", store.save, areas, TINY_AREA)
                self.jobs("history", store.save / ".checkpoints", store.save / FIRST_AREA,
                          checkpoints - 1, timeout=WHOLE_STORE_TIMEOUT)
                tractfs("save", store.save, "start")
                store.settle()
            for number in range(1, self.rounds + 1):
                for count, store in stores.items():
                    for title, seconds in self.time_commands(store, number).items():
                        samples[title][count].append(seconds)
        few, many = worlds
        for title, by_count in samples.items():
            small, large = (statistics.median(by_count[count]) for count in worlds)
            yield [f"{title}, {many:,} {unit} against {few:,}",
                   f"{large / small:.2f} x ({report.milliseconds(large)} and "
                   f"{report.milliseconds(small)} ms)", f"{SLOWDOWN_LIMIT} x",
                   report.verdict(large / small, SLOWDOWN_LIMIT)]

    def areas(self, home: Path) -> Rows:
        counts = (self.sized(1000), self.sized(100_000))
        yield from self.compare(home, "areas", {count: (count, 10) for count in counts})

    def checkpoints(self, home: Path) -> Rows:
        counts = (10, max(11, self.sized(10_000)))
        yield from self.compare(home, "checkpoints", {count: (1000, count) for count in counts})

    def idle(self, home: Path) -> Rows:
        store = Store(home, options="")
        with store.mounted():
            self.jobs("fill", store.save, 9, LARGE_AREA)
            self.jobs("read", store.save, 9, LARGE_AREA)
            usage = usage_of(store)
            time.sleep(SETTLE_SECONDS)
            cpu, switches = usage.cpu_seconds(), usage.context_switches()
            time.sleep(IDLE_SECONDS)
            cpu, switches = usage.cpu_seconds() - cpu, usage.context_switches() - switches
        yield [f"idle for {IDLE_SECONDS} s, from {SETTLE_SECONDS} s after the last request",
               f"{cpu:.2f} s of CPU, {switches} context switches", "0 s", report.verdict(cpu, 0)]

    def whole_store(self, title: str, store: Store) -> Rows:
        """What it takes to mount, check and reclaim, and whether more saves make that slower."""
        trees.set_page_cache(store.backing, warm=False)
        size = store.size()
        began = time.perf_counter()
        with store.mounted():
            seconds = time.perf_counter() - began
            yield [f"mount {title}, page cache dropped", f"{seconds:.2f} s, reads "
                   f"{megabytes(usage_of(store).bytes_from_disk())} of {megabytes(size)}", "", ""]

        def time_upkeep() -> dict[str, float]:
            trees.set_page_cache(store.backing, warm=True)
            return {command: self.jobs("spawn", PROGRAM, command, store.backing,
                                       timeout=WHOLE_STORE_TIMEOUT)
                    for command in ("check", "reclaim")}

        store.reclaim()
        alone = time_upkeep()
        with store.mounted():
            for number in range(FORKS):
                tractfs("fork", store.save, store.path / f"fork-{number}")
        for command, seconds in time_upkeep().items():
            yield [f"`{command}` {title}", f"{alone[command]:.2f} s with one save, {seconds:.2f} s "
                   f"with {FORKS} forks of it", "", ""]

    def many_areas(self, home: Path, directories: int) -> Rows:
        each = self.sized(100_000)
        title = f"{directories * each:,} areas"
        store = Store(home, options="")
        paths = [store.save / f"region-{number}" for number in range(directories)]
        with store.mounted():
            run("mkdir", store.save)
            seconds = sum(self.long_job("create", path, each, TINY_AREA) for path in paths)
            yield memory_row(f"create {title} of {TINY_AREA} bytes", store, seconds)
        with store.mounted():
            seconds = self.long_job("list", store.save, directories * each)
            yield memory_row(f"list and stat {title}", store, seconds)
            seconds = sum(self.long_job("read", path, each, TINY_AREA) for path in paths)
            yield memory_row(f"then read {title}", store, seconds)
        yield from self.whole_store(title, store)

    def one_file(self, home: Path, size: int) -> Rows:
        size = self.sized(size)
        store = Store(home, options="")
        for job, verb in (("fill", "write and fsync"), ("read", "read")):
            with store.mounted():
                seconds = self.long_job(job, store.save, 1, size)
                yield memory_row(f"{verb} a file of {size / 1e9:g} GB", store, seconds)

    def memory(self, home: Path) -> Rows:
        yield from self.many_areas(home / "areas", 1)
        yield from self.one_file(home / "file", 1_000_000_000)

    def tracked_games(self, home: Path) -> Rows:
        return tracked_games.many_games(home, self.sized(500))

    def tracked_files(self, home: Path) -> Rows:
        for directories in (100, 1):
            yield from tracked_games.many_files(home / str(directories),
                                                self.sized(100_000), directories)

    def million_areas(self, home: Path) -> Rows:
        return self.many_areas(home, 10)

    def large_file(self, home: Path) -> Rows:
        return self.one_file(home, 5_000_000_000)

    def large_store(self, home: Path) -> Rows:
        count = self.sized(10_000_000_000 // LARGE_AREA + 1)
        title = f"{count * LARGE_AREA / 1e9:.3g} GB of incompressible areas"
        store = Store(home, options="")
        with store.mounted():
            seconds = self.long_job("fill-noise", store.save, count, LARGE_AREA)
            yield memory_row(f"write and fsync {title}", store, seconds)
        yield from self.whole_store(title, store)


USUAL_PARTS = {"areas": Scale.areas, "checkpoints": Scale.checkpoints, "idle": Scale.idle,
               "memory": Scale.memory, "tracked-games": Scale.tracked_games,
               "tracked-files": Scale.tracked_files}
LARGE_PARTS = {"million-areas": Scale.million_areas, "large-file": Scale.large_file,
               "large-store": Scale.large_store}
PARTS = USUAL_PARTS | LARGE_PARTS


def benchmark(options: argparse.Namespace, work: Path) -> None:
    require_program()
    scale = Scale(options, work)
    report.machine(work)
    rows = []
    for name in dict.fromkeys([*options.parts, *(LARGE_PARTS if options.large else ())]):
        with scratch(work, name) as home:
            for row in PARTS[name](scale, home):
                report.progress(": ".join(row[:2]))
                rows.append(row)
    report.table(["operation", "measured", "at most", ""], rows)
    report.paragraph(
        f"Commands are timed as whole processes: medians of {options.rounds} interleaved rounds, "
        "with automatic checkpoints off. The rest are single runs with the default options. The "
        f"bound on memory is 64 MB, plus the cache of 256 MiB, plus {MEMORY_PER_BLOB} bytes a "
        "blob. `check` and `reclaim` run on the unmounted store, read into the page cache first.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=names_from(PARTS), default=list(USUAL_PARTS), metavar="A,B",
                        help=f"any of {', '.join(PARTS)} (default: all but the last three)")
    parser.add_argument("--large", action="store_true",
                        help="add the last three: a million areas, a 5 GB file and a 10 GB store")
    parser.add_argument("--rounds", type=positive, default=21, help="default: %(default)s")
    parser.add_argument("--shrink", type=positive, default=1, metavar="N",
                        help="divide the sizes by N, for a quick trial")
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
