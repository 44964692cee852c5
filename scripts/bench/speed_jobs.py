"""The jobs of the speed benchmark. Each gets a new filesystem, prepares it and returns seconds."""
import contextlib
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import trees
from commands import Argument, run
from jobs import FIRST_AREA, LARGE_AREA, SMALL_AREA, Jobs
from mounts import Filesystem
from recordings import WORKLOADS
from store import PROGRAM, Store

LARGE = (48, LARGE_AREA)
SMALL = (4000, SMALL_AREA)
RENAMED = (400, SMALL_AREA)
TILE_MAP = (1, 4096 * 4096)
TILE_READS = 2_000_000
SAVES_PER_ROUND = 11


class Bench:
    """What all jobs share."""

    def __init__(self, work: Path, cold: bool) -> None:
        self.work = work
        self.cold = cold
        self.jobs = Jobs(work)

    @contextlib.contextmanager
    def new_save(self, filesystem: Filesystem) -> Iterator[Path]:
        with filesystem.mounted() as top:
            run("mkdir", top / "world")
            filesystem.settle()
            yield top / "world"

    @contextlib.contextmanager
    def mounted_again(self, filesystem: Filesystem) -> Iterator[Path]:
        trees.set_page_cache(filesystem.backing, warm=not self.cold)
        with filesystem.mounted() as top:
            yield top / "world"

    def first_step(self, game: str) -> Path:
        """Played once, so that every filesystem continues from the same save."""
        save = self.work / f"{game}-step-1"
        if not save.exists():
            WORKLOADS[game].play(save, 1)
        return save


Measure = Callable[[Bench, Filesystem], float]


def writing(job: str, areas: tuple[int, int]) -> Measure:
    def measure(bench: Bench, filesystem: Filesystem) -> float:
        with bench.new_save(filesystem) as save:
            return bench.jobs(job, save / "areas", *areas)
    return measure


def reading(areas: tuple[int, int], again: bool) -> Measure:
    def measure(bench: Bench, filesystem: Filesystem) -> float:
        with bench.new_save(filesystem) as save:
            bench.jobs("create", save / "areas", *areas)
        with bench.mounted_again(filesystem) as save:
            first = bench.jobs("read", save / "areas", *areas)
            return bench.jobs("read", save / "areas", *areas) if again else first
    return measure


def listing(bench: Bench, filesystem: Filesystem) -> float:
    with bench.new_save(filesystem) as save:
        bench.jobs("create", save / "areas", *SMALL)
        bench.jobs("create", save / "more", *RENAMED)
    with bench.mounted_again(filesystem) as save:
        return bench.jobs("list", save, SMALL[0] + RENAMED[0])


def tile_reads(bench: Bench, filesystem: Filesystem) -> float:
    with bench.new_save(filesystem) as save:
        bench.jobs("create", save, *TILE_MAP)
    with bench.mounted_again(filesystem) as save:
        return bench.jobs("peek", save / FIRST_AREA, TILE_READS)


def second_step(game: str) -> Measure:
    def measure(bench: Bench, filesystem: Filesystem) -> float:
        with bench.new_save(filesystem) as save:
            trees.sync(bench.first_step(game), save)
            filesystem.settle()
            began = time.perf_counter()
            WORKLOADS[game].play(save, 2)
            return time.perf_counter() - began
    return measure


def saving(bench: Bench, filesystem: Filesystem) -> float:
    """Takes a tractfs store or a btrfs."""
    with filesystem.mounted() as top:
        save = top / "world"

        def command(name: str) -> list[Argument]:
            if isinstance(filesystem, Store):
                return [PROGRAM, "save", save, name]
            return ["btrfs", "subvolume", "snapshot", "-r", save, top / name]

        if not isinstance(filesystem, Store):
            run("btrfs", "subvolume", "create", save)
        bench.jobs("create", save, *SMALL)
        run(*command("start"))
        filesystem.settle()
        samples = []
        for number in range(1, SAVES_PER_ROUND + 1):
            bench.jobs("edit", save / FIRST_AREA, 1, number)
            samples.append(bench.jobs("spawn", *command(f"change-{number}")))
        return statistics.median(samples)
