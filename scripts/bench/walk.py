#!/usr/bin/env python3
"""Times the loading of areas as a player walks, and sets juice's hit rate beside LRU's."""
import argparse
import json
import random
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import report
import trees
from commands import run
from store import Store, require_program, tractfs
from workspace import positive, run_benchmark

Cell = tuple[int, int]
Walk = list[Cell]

HERE = Path(__file__).resolve().parent
PAUSE = 0.15
SEED = 1
AREAS_SHARE = 0.5  # of -o cache, as the daemon divides it


def neighbours(cell: Cell, side: int) -> Walk:
    x, y = cell
    return [(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)
            if (dx or dy) and 0 <= x + dx < side and 0 <= y + dy < side]


def crossing(side: int) -> Walk:
    """Every area once, row by row, turning at each edge."""
    return [(x if y % 2 == 0 else side - 1 - x, y) for y in range(side) for x in range(side)]


def wandering(side: int, steps: int) -> Walk:
    chance = random.Random(SEED)
    walk = [(side // 2, side // 2)]
    while len(walk) < steps:
        walk.append(chance.choice(neighbours(walk[-1], side)))
    return walk


def errands(side: int, steps: int) -> Walk:
    """Straight from a home in the middle to some area and back, again and again."""
    chance = random.Random(SEED)
    home = (side // 2, side // 2)
    walk = [home]
    while len(walk) < steps:
        for goal in ((chance.randrange(side), chance.randrange(side)), home):
            while walk[-1] != goal:
                x, y = (at + (to > at) - (to < at) for at, to in zip(walk[-1], goal))
                walk.append((x, y))
    return walk[:steps]


def lru_hit_rate(walk: Walk, capacity: int, ahead: Callable[[Cell], Walk]) -> float:
    """`capacity` counts areas, and `ahead` gives those to prefetch on entering one."""
    loaded: Walk = []
    hits = 0
    for cell in walk:
        hits += cell in loaded
        touched = [*ahead(cell), cell]
        loaded = ([old for old in loaded if old not in touched] + touched)[-capacity:]
    return hits / len(walk)


def play(store: Store, options: str, walk: Walk,
         reads: int) -> tuple[list[list[float]], dict[str, int]]:
    """Walks on a new mount. Returns the seconds of each read in each area, and the counters."""
    store.options = f"auto=off,{options}"
    report.progress(f"{len(walk)} steps with {options}")
    with store.mounted():
        seconds = run(sys.executable, HERE / "walker.py", store.save / "areas", str(PAUSE), reads,
                      *(f"{x}_{y}.area" for x, y in walk))
        return json.loads(seconds), json.loads(tractfs("stats", store.path, "--json"))


def median_reads(store: Store, options: str, walk: Walk) -> list[float]:
    """Of the first read in each area, and of the second."""
    seconds = play(store, options, walk, 2)[0]
    return [statistics.median([area[read] for area in seconds]) for read in range(2)]


def report_loading(store: Store, side: int) -> None:
    walk = crossing(side)
    first, second = median_reads(store, "prefetch=on", walk)
    cold, _ = median_reads(store, "prefetch=off", walk)
    report.table(
        ["against", "first read, ms", "that, ms", "ratio", "at most", ""],
        [[title, report.milliseconds(first), report.milliseconds(other), f"{first / other:.2f}",
          f"{limit:g}", report.verdict(first / other, limit)]
         for title, other, limit in (("a second read", second, 1.25),
                                     ("`-o prefetch=off`", cold, 0.7))])
    report.paragraph(
        f"Medians over {len(walk)} areas of 3.7 MB, each entered once, with a pause of "
        f"{PAUSE * 1000:.0f} ms in each. The store's files are in the page cache.")


def report_hit_rates(store: Store, options: argparse.Namespace, area_size: int) -> None:
    capacity = max(1, int(options.cache * 2**20 * AREAS_SHARE) // area_size)
    rows = []
    for make_walk in (wandering, errands):
        walk = make_walk(options.side, options.steps)
        for prefetch in ("off", "on"):
            counts = play(store, f"cache={options.cache}M,prefetch={prefetch}", walk, 1)[1]
            lru = lru_hit_rate(walk, capacity, lambda cell: (
                neighbours(cell, options.side) if prefetch == "on" else []))
            rows.append([make_walk.__name__, prefetch, f"{counts['hits'] / len(walk):.0%}",
                         f"{lru:.0%}", f"{counts['prefetches_used']} of {counts['prefetches']}"])
    report.table(["walk", "prefetch", "juice hits", "LRU hits", "prefetches used"], rows)
    report.paragraph(
        f"{options.steps} steps with `-o cache={options.cache}M`, which holds {capacity} areas. "
        "Juice is measured in the daemon. LRU is simulated on the same walk; with prefetch on it "
        "loads the same neighbours, and takes no time to do so.")


def benchmark(options: argparse.Namespace, work: Path) -> None:
    require_program()
    report.machine(work)
    world = work / "world"
    run(HERE.parent / "workloads/openworld", world, 1, "--side", options.side)
    store = Store(work / "tractfs")
    with store.mounted():
        trees.copy(world, store.save)
    trees.set_page_cache(store.backing, warm=True)
    report_loading(store, options.side)
    report_hit_rates(store, options, (world / "areas/0_0.area").stat().st_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, choices=range(2, 33), default=8, metavar="N",
                        help="areas along one edge of the world (default: %(default)s)")
    parser.add_argument("--steps", type=positive, default=100,
                        help="of each walk for the hit rates (default: %(default)s)")
    parser.add_argument("--cache", type=positive, default=128, metavar="MIB",
                        help="the cache for the hit rates (default: %(default)s)")
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
