#!/usr/bin/env python3
"""Times a game's kinds of file I/O on tractfs, on the plain disk and on two FUSE passthroughs."""
import argparse
import time
from pathlib import Path

import report
import speed_games
import speed_jobs
import speed_waits
import speed_writes
from commands import require
from kinds import KINDS
from recordings import add_saves_option
from speed_setup import PEERS, Bench
from store import require_program
from workspace import add_choice, positive, run_benchmark

SECTIONS = {"writes": speed_writes.print_tables, "jobs": speed_jobs.print_tables,
            "waits": speed_waits.print_table, "games": speed_games.print_games,
            "save": speed_games.print_saving}


def benchmark(options: argparse.Namespace, work: Path) -> None:
    require_program()
    if {"jobs", "games"} & set(options.sections):
        require("bench", "rsync", *PEERS)
    if "jobs" in options.sections:
        require("bench", "squashfuse_ll", "mksquashfs")
    bench = Bench(options, work)
    if options.prepare:
        if "jobs" in options.sections:
            speed_jobs.prepare(bench)
        if "waits" in options.sections:
            speed_waits.prepare(bench)
        return
    report.machine(work)
    changed = f", but for {options.options}" if options.options else ""
    report.paragraph(f"Medians of {options.rounds} interleaved rounds, each on a new filesystem. "
                     f"Mount options are the defaults{changed}.")
    if options.percent != 100:
        report.paragraph(f"**The jobs are {options.percent}% of their real size.**")
    for section in options.sections:
        began = time.monotonic()
        SECTIONS[section](bench)
        report.progress(f"{section} took {time.monotonic() - began:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_choice(parser, "--sections", SECTIONS)
    add_choice(parser, "--kinds", KINDS)
    add_choice(parser, "--games", speed_games.GAMES)
    add_saves_option(parser)
    parser.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
    parser.add_argument("--areas", type=positive, default=48,
                        help="how many large areas a save has (default: %(default)s)")
    parser.add_argument("--longest", type=positive, default=600, metavar="SECONDS",
                        help="interrupt a command that a game waits beside after this long "
                             "(default: %(default)s)")
    parser.add_argument("--percent", type=positive, default=100,
                        help="scale every job, to try the benchmark itself (default: %(default)s)")
    parser.add_argument("--recordings", type=Path, metavar="DIR",
                        help="keep the generated data (6 GB) here, and reuse what is there")
    parser.add_argument("--stores", type=Path, metavar="DIR",
                        help="keep the written and shrunk stores that jobs and waits start from "
                             "here, and reuse those that are there; empty it when tractfs comes to "
                             "store data in another way")
    parser.add_argument("--prepare", action="store_true",
                        help="only make those stores, which takes minutes and is not timed")
    parser.add_argument("--options", default="", metavar="OPT,...",
                        help="mount options for tractfs (default: none)")
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
