#!/usr/bin/env python3
"""Measures the library against the ways in which engines keep their saves today."""
import argparse
import os
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

import report
from commands import run
from jobs import HERE, compile_c
from workspace import add_choice, names_from, positive, run_benchmark, scratch

Samples = dict[str, list[float]]
WORLDS = {"small": (10_000, 4096), "large": (100, 1 << 20)}
RIVALS = {"tractfs": "tractfs", "tractfs-async": "tractfs with no rest", "sqlite": "SQLite",
          "copies": "copied directory", "lmdb": "LMDB"}
KINDS = ["templates", "json", "xml", "floats"]
# Every copy costs the same, and a hundred of them would take 10 GB.
COPIED_SAVES = 4
BUDGET = 0.002  # as in engine/with_tractfs.c
# What is compared, and the most that the library's may be of SQLite's.
TARGETS = {"save": ("a durable save", 0.5), "size": ("size", 1 / 3), "read": ("read an area", 1),
           "load-newest": ("load the newest, read 9", 1), "load-older": ("an older one", 1),
           "load-whole": ("load any, read all", 1)}


def play(program: Path, work: Path, rival: str, kind: str, world: str, saves: int) -> Samples:
    samples: Samples = defaultdict(list)
    played = min(saves, COPIED_SAVES) if rival == "copies" else saves
    with scratch(work, rival) as directory:
        os.sync()
        for line in run(program, directory, rival, kind, *WORLDS[world], played).splitlines():
            measure, seconds = line.split()
            samples[measure].append(float(seconds))
        size = int(run("du", "--summarize", "--block-size=1", directory).split()[0])
    # The first save and the live files are a copy each too.
    samples["size"].append(size * (saves + 2) / (played + 2))
    return samples


def figure(rounds: list[Samples], measure: str) -> float:
    """A mean, so that a slow save now and then counts. Of the rounds, the middle one."""
    return median(mean(samples[measure]) for samples in rounds)


def shown(rounds: list[Samples], measure: str) -> str:
    if not rounds[0][measure]:
        return report.NOT_MEASURED
    value = figure(rounds, measure)
    if measure == "size":
        return f"{value / 1e6:,.1f} MB"
    return f"{value * 1e6:,.1f} µs" if measure == "read" else f"{report.milliseconds(value)} ms"


def tail(rounds: list[Samples], measure: str, limit: float) -> str:
    times = sorted(seconds for samples in rounds for seconds in samples[measure])
    over = sum(seconds > limit for seconds in times)
    return (f"median {median(times) * 1000:.3f} ms, longest {times[-1] * 1000:.2f} ms; "
            f"{over} of {len(times):,} over {limit * 1000:g} ms")


def show(results: dict[str, list[Samples]]) -> None:
    rows = [[RIVALS[rival], *(shown(rounds, measure) for measure in TARGETS)]
            for rival, rounds in results.items()]
    if "tractfs" in results and "sqlite" in results:
        rows.append(["tractfs over SQLite", *(
            report.marked(figure(results["tractfs"], measure) / figure(results["sqlite"], measure),
                          limit) for measure, (_, limit) in TARGETS.items())])
    report.table(["", *(title for title, _ in TARGETS.values())], rows)
    if "tractfs-async" in results:
        report.paragraph("An asynchronous save holds its caller: "
                         + tail(results["tractfs-async"], "held", 0.001))
    if "tractfs" in results:
        spent = median(sum(samples["upkeep"]) for samples in results["tractfs"])
        report.paragraph(f"Upkeep took {spent:.1f} s in all, in calls of {BUDGET * 1000:g} ms: "
                         + tail(results["tractfs"], "upkeep", 2 * BUDGET))


def benchmark(options: argparse.Namespace, work: Path) -> None:
    program = compile_c(work / "engine", *sorted(HERE.glob("engine/*.c")), HERE / "kinds.c",
                        options.library, "-pthread", "-lsqlite3", "-llmdb", "-lzstd", "-llz4",
                        "-lxxhash", "-lm")
    report.machine(work)
    for world in options.worlds:
        for kind in options.kinds:
            results: dict[str, list[Samples]] = defaultdict(list)
            for _ in range(options.rounds):
                for rival in options.rivals:
                    report.progress(f"{world} {kind}: {rival}")
                    results[rival].append(play(program, work, rival, kind, world, options.saves))
            count, size = WORLDS[world]
            report.paragraph(f"{count:,} areas of {size // 1024:,} KiB, of {kind}:")
            show(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, required=True, help="libtractfs.a")
    add_choice(parser, "--worlds", WORLDS)
    add_choice(parser, "--rivals", RIVALS)
    parser.add_argument("--kinds", type=names_from(KINDS), default=KINDS[:2], metavar="A,B",
                        help=f"any of {', '.join(KINDS)} (default: the first two)")
    parser.add_argument("--saves", type=positive, default=100)
    parser.add_argument("--rounds", type=positive, default=3)
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
