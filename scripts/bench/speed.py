#!/usr/bin/env python3
"""Times a game's kinds of file I/O on tractfs, on the plain disk and on two FUSE passthroughs."""
import argparse
import os
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import report
import speed_jobs
from commands import require
from mounts import Bindfs, Btrfs, Filesystem, FuseOverlayfs, PlainDisk
from speed_jobs import LARGE, RENAMED, SMALL, Bench, Measure, reading, second_step, writing
from store import Store, require_program
from workspace import names_from, positive, run_benchmark, scratch

PEERS = ("bindfs", "fuse-overlayfs")
GENERAL = ("tractfs", "disk", *PEERS)
BASELINES = {"disk": ("disk",), "peer": PEERS, "btrfs": ("btrfs",)}
OTHERS: dict[str, Callable[[Path], Filesystem]] = {
    "disk": PlainDisk, "bindfs": Bindfs, "fuse-overlayfs": FuseOverlayfs, "btrfs": Btrfs}
PROGRAMS = {"bindfs": "bindfs", "fuse-overlayfs": "fuse-overlayfs", "btrfs": "mkfs.btrfs"}


@dataclass(frozen=True)
class Job:
    title: str
    measure: Measure
    limit: float
    baseline: str
    filesystems: tuple[str, ...] = GENERAL


JOBS = {
    "write-large": Job("write and fsync 48 areas of 3.7 MB", writing("fill", LARGE), 1.0, "disk"),
    "create-small": Job("create 4,000 areas of 12 KB", writing("create", SMALL), 0.7, "peer"),
    "rename": Job("400 times write 12 KB, fsync, rename, fsync the directory",
                  writing("rename", RENAMED), 1.0, "peer"),
    "read-large": Job("read the large areas, first after mounting", reading(LARGE, again=False),
                      1.0, "peer"),
    "reread-large": Job("read them again", reading(LARGE, again=True), 1.1, "peer"),
    "list": Job("list and stat 4,400 areas, first after mounting", speed_jobs.listing, 1.0, "peer"),
    "reread-small": Job("read the small areas again", reading(SMALL, again=True), 1.0, "peer"),
    "tiles": Job("2 million random reads of a mapped 16 MB tile map, first after mounting",
                 speed_jobs.tile_reads, 1.5, "peer"),
    "minetest": Job("a step of Minetest", second_step("minetest"), 1.05, "disk"),
    "cdda": Job("a step of Cataclysm-DDA", second_step("cdda"), 1.05, "disk"),
    "save": Job("`tractfs save` after one small change, whole process, against "
                "`btrfs subvolume snapshot`", speed_jobs.saving, 0.5, "btrfs",
                ("tractfs", "btrfs")),
}


def measure(name: str, filesystems: list[str], bench: Bench,
            options: argparse.Namespace) -> dict[str, float]:
    """The median for each filesystem. They take turns, and each round starts with the next one."""
    job = JOBS[name]
    samples: dict[str, list[float]] = {each: [] for each in filesystems if each in job.filesystems}
    order = list(samples)
    for _ in range(options.rounds):
        for each in order:
            with scratch(bench.work, each) as home:
                filesystem = (Store(home, options.options) if each == "tractfs"
                              else OTHERS[each](home))
                samples[each].append(job.measure(bench, filesystem))
        order = order[1:] + order[:1]
    for each, seconds in samples.items():
        report.progress(f"{name} on {each}: {'  '.join(map(report.milliseconds, seconds))} ms")
    return {each: statistics.median(seconds) for each, seconds in samples.items()}


def row(job: Job, medians: dict[str, float], filesystems: list[str]) -> list[str]:
    cells = [job.title, *(report.milliseconds(medians[each]) if each in medians
                          else report.NOT_MEASURED for each in filesystems)]
    limit = f"{job.limit:g} x {job.baseline}"
    rivals = BASELINES[job.baseline]
    if not {"tractfs", *rivals} <= medians.keys():
        return [*cells, report.NOT_MEASURED, limit, ""]
    ratio = medians["tractfs"] / min(medians[each] for each in rivals)
    return [*cells, f"{ratio:.2f}", limit, report.verdict(ratio, job.limit)]


def choose_filesystems(options: argparse.Namespace) -> list[str]:
    chosen = [each for each in options.filesystems
              if any(each in JOBS[name].filesystems for name in options.jobs)]
    if "btrfs" in chosen and os.geteuid() != 0:
        report.progress("leaving out btrfs: only root can mount its image")
        chosen.remove("btrfs")
    require("bench", "rsync", *(PROGRAMS[each] for each in chosen if each in PROGRAMS))
    if "tractfs" in chosen:
        require_program()
    return chosen


def benchmark(options: argparse.Namespace, work: Path) -> None:
    filesystems = choose_filesystems(options)
    bench = Bench(work, options.cold)
    report.machine(work)
    rows = [row(JOBS[name], measure(name, filesystems, bench, options), filesystems)
            for name in options.jobs]
    report.table(["job, in ms", *filesystems, "ratio", "at most", ""], rows)
    report.paragraph(
        f"Medians of {options.rounds} interleaved rounds, each on a new filesystem. The peer is "
        "the faster of bindfs and fuse-overlayfs; btrfs is a loop-mounted image on the same disk. "
        f"Mount options are the defaults{options.options and ', but for ' + options.options}. "
        "\"First after mounting\" means a new daemon and empty kernel caches for its mount, with "
        f"the data of the files under it {'dropped from' if options.cold else 'already in'} the "
        "page cache. The plain disk is not remounted.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    everything = ["tractfs", *OTHERS]
    parser.add_argument("--jobs", type=names_from(JOBS), default=list(JOBS), metavar="A,B",
                        help=f"any of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--filesystems", type=names_from(everything), default=everything,
                        metavar="A,B", help=f"any of {', '.join(everything)} (default: all)")
    parser.add_argument("--rounds", type=positive, default=5, help="default: %(default)s")
    parser.add_argument("--options", default="", metavar="OPT,...",
                        help="mount options for tractfs (default: none)")
    parser.add_argument("--cold", action="store_true",
                        help="drop the backing files from the page cache before each remount")
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
