"""Small writes, reads and listings against the FUSE peers, on each kind of data.

Every filesystem starts with the same world. A passthrough does not look at the bytes, so the peers
and the disk take one kind a round, and tractfs takes every kind, as written and after shrinking.
"""
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import report
import trees
from commands import run
from jobs import FIRST_AREA, LARGE_AREA, SMALL_AREA
from kinds import KINDS, SHARES
from mounts import Filesystem, Squashfuse
from speed_setup import PEERS, Areas, Bench
from store import Store, tractfs
from workspace import scratch

OTHERS = ("disk", *PEERS)
STATES = ("as written", "after shrinking")
TILE_READS = 2_000_000
# squashfuse_ll gets the codec that tractfs mostly has in each state.
CODECS = dict(zip(STATES, ("lz4", "zstd")))
FIRST_READS = ("read", "cold read", "tile map")


@dataclass(frozen=True)
class Job:
    heading: str
    title: str
    limit: float


class World:
    """The directories that every filesystem starts with, and the jobs that are done on them."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.parts: dict[str, Areas] = {
            "large": (bench.scaled(bench.options.areas), LARGE_AREA),
            "small": (bench.scaled(4000), SMALL_AREA),
            "replaced": (bench.scaled(400), SMALL_AREA),
            "tiles": (1, 4096 * bench.scaled(4096))}
        self.areas = sum(count for count, _ in self.parts.values())

    def jobs(self) -> list[Job]:
        large, small, replaced = (self.parts[part][0] for part in ("large", "small", "replaced"))
        return [
            Job("create", f"{small:,} new areas of 12 KB", 0.7),
            Job("replace", f"{replaced:,} times write 12 KB, fsync, rename it over the old area, "
                           "fsync the directory", 1.0),
            Job("read", f"{large} areas of 3.7 MB, first after mounting", 1.1),
            Job("cold read", "the same with the files under the mount out of the page cache", 1.0),
            Job("reread", "the large areas again", 1.1),
            Job("list", f"{self.areas:,} areas with a stat of each, first after mounting", 1.0),
            Job("reread small", "the small areas again", 1.0),
            Job("tile map", "2 million random reads of a mapped 16 MB tile map, first after "
                            "mounting", 1.25)]

    def write(self, kind: str, save: Path) -> None:
        run("mkdir", save)
        for part, areas in self.parts.items():
            self.bench.jobs("copy", save / part, self.bench.data(kind, areas))

    def read(self, filesystem: Filesystem, part: str) -> float:
        return self.bench.jobs("read", filesystem.path / "world" / part, *self.parts[part])

    def measure_reads(self, filesystem: Filesystem) -> dict[str, float]:
        """Each job that is first after mounting gets a new daemon."""
        seconds = {}
        trees.set_page_cache(filesystem.backing, warm=False)
        with filesystem.mounted():
            seconds["cold read"] = self.read(filesystem, "large")
        trees.set_page_cache(filesystem.backing, warm=True)
        with filesystem.mounted():
            seconds["read"] = self.read(filesystem, "large")
            seconds["reread"] = self.read(filesystem, "large")
        with filesystem.mounted():
            tiles = filesystem.path / "world/tiles" / FIRST_AREA
            seconds["tile map"] = self.bench.jobs("peek", tiles, TILE_READS)
        return seconds

    def measure_squashfuse(self, kind: str, codec: str) -> dict[str, float]:
        with scratch(self.bench.work, "squashfuse") as home:
            filesystem = Squashfuse(home)
            self.write(kind, filesystem.source / "world")
            filesystem.pack(codec)
            filesystem.settle()
            return self.measure_reads(filesystem)

    def measure(self, kind: str, filesystem: Filesystem) -> dict[str, float]:
        jobs, save = self.bench.jobs, filesystem.path / "world"
        new_areas = self.bench.data(kind, self.parts["small"], seed=2)
        replacements = self.bench.data(kind, self.parts["replaced"], save=len(SHARES))
        seconds = self.measure_reads(filesystem)
        with filesystem.mounted():
            seconds["list"] = jobs("list", save, self.areas)
            self.read(filesystem, "small")
            seconds["reread small"] = self.read(filesystem, "small")
        with filesystem.mounted():
            filesystem.settle()
            seconds["create"] = jobs("copy", save / "new", new_areas)
            filesystem.settle()
            seconds["replace"] = jobs("copy-renamed", save / "replaced", replacements)
        return seconds


def prepare_stores(world: World, kind: str) -> tuple[Store, Store]:
    def fill(store: Store) -> None:
        world.write(kind, store.save)
        tractfs("save", store.save)

    return world.bench.stores(f"{kind}-{world.parts['large'][0]}", fill)


def prepare(bench: Bench) -> None:
    for kind in bench.options.kinds:
        prepare_stores(World(bench), kind)


def measure(world: World) -> dict[str, dict[str, float]]:
    """For each filesystem, or kind and state, the median of each job."""
    bench, kinds = world.bench, world.bench.options.kinds
    samples: dict[str, list[dict[str, float]]] = defaultdict(list)
    stores = {f"{KINDS[kind]}, {state}": (kind, state, store) for kind in kinds
              for state, store in zip(STATES, prepare_stores(world, kind))}
    for subject in bench.turns([*OTHERS, *stores]):
        if subject in stores:
            kind, state, store = stores[subject]
            with bench.filesystem("tractfs", copy_of=store) as filesystem:
                seconds = world.measure(kind, filesystem)
            squashed = world.measure_squashfuse(kind, CODECS[state])
            seconds |= {f"squashed {job}": squashed[job] for job in FIRST_READS}
        else:
            kind = kinds[len(samples[subject]) % len(kinds)]
            with bench.filesystem(subject) as filesystem:
                world.write(kind, filesystem.backing / "world")
                seconds = world.measure(kind, filesystem)
        samples[subject].append(seconds)
        report.samples(subject, (seconds[job.heading] for job in world.jobs()))
    return {subject: {job: statistics.median(each[job] for each in rounds) for job in rounds[0]}
            for subject, rounds in samples.items()}


def print_tables(bench: Bench) -> None:
    if not bench.options.kinds:
        return
    world = World(bench)
    jobs = world.jobs()
    ours = measure(world)
    others = [ours.pop(name) for name in OTHERS]
    ratios = {subject: [seconds[job.heading] / min(peer[job.heading] for peer in others[1:])
                        for job in jobs] for subject, seconds in ours.items()}

    rows = []
    for job, column in zip(jobs, zip(*ratios.values())):
        seconds = [each[job.heading] for each in ours.values()]
        rows.append([f"**{job.heading}**: {job.title}",
                     f"{report.milliseconds(min(seconds))} to {report.milliseconds(max(seconds))}",
                     *(report.milliseconds(each[job.heading]) for each in others),
                     f"{min(column):.2f} to {max(column):.2f}", f"{job.limit:g}",
                     report.verdict(max(column), job.limit)])
    report.paragraph("The range over all kinds of data, as written and after shrinking. The peer "
                     "is the faster of bindfs and fuse-overlayfs.")
    report.table(["job, in ms", "tractfs", *OTHERS, "over the peer", "at most", ""], rows)
    report.table(["tractfs over the peer", *(job.heading for job in jobs)],
                 [[subject, *(report.marked(ratio, job.limit) for ratio, job in zip(row, jobs))]
                  for subject, row in ratios.items()])
    report.table(["tractfs over squashfuse_ll", *FIRST_READS],
                 [[subject, *(report.marked(seconds[job] / seconds[f"squashed {job}"], 1.0)
                              for job in FIRST_READS)] for subject, seconds in ours.items()])
