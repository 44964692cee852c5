#!/usr/bin/env python3
"""Feeds the same saves to tractfs, five backup tools and a tar, and compares their sizes."""
import argparse
import statistics
from pathlib import Path

import backup_tools
import report
import size_gzip
import size_probes
import size_stores
import trees
from backup_tools import CHUNKING_TOOLS, TOOLS, Git, Sizes, SolidTar, Tool
from commands import require
from recordings import WORKLOADS, Series, add_saves_option, record
from size_stores import History, Incremental
from store import require_program
from workspace import add_choice, names_from, run_benchmark, scratch

PARTS = ("peers", "tractfs", "tar", "pruned", "incremental", "probes", "gzip")
PEERS = {tool.program: tool for tool in TOOLS}
PeerSizes = dict[type[Tool], Sizes]

ADDED_LIMIT = 1.0
ADDED_MEAN_LIMIT = 0.5
GIT_LIMIT = 1.1
TAR_LIMIT = 1.25
PRUNED_LIMIT = 1.1
INCREMENTAL_LIMIT = 1.15


def kilobytes(size: int) -> str:
    return f"{size / 1000:,.0f}"


def size_cell(sizes: Sizes) -> str:
    return f"{kilobytes(sizes.total)} / {kilobytes(sizes.added)}"


def print_sizes(games: list[Series], peers: list[PeerSizes], ours: list[History]) -> None:
    header = ["game", "saves", "full copies", *(tool.program for tool in peers[0])]
    rows = []
    for series, sizes in zip(games, peers):
        copies = [trees.file_bytes(copy) for copy in series.copies]
        rows.append([series.title, str(len(copies)), size_cell(Sizes(copies[0], sum(copies))),
                     *map(size_cell, sizes.values())])
    if ours:
        header += ["tractfs as written", "after `reclaim`", "after `--compact`", "and parity"]
    for row, each in zip(rows, ours):
        row += [*map(size_cell, (each.written, each.reclaimed, each.compacted)),
                kilobytes(each.parity)]
    report.paragraph("Total kB of file bytes, and after the slash what the saves after the first "
                     "added.")
    report.table(header, rows)
    if peers[0]:
        report.paragraph(f"The peers: {'; '.join(tool.title() for tool in peers[0])}.")
    if ours:
        report.paragraph(
            "The last column is the compacted store's `.parity` files, which no other column "
            f"counts. Nor do they count {max(each.reserve for each in ours):,} bytes of `reserve`. "
            "Every checkpoint read back equal to its source, before and after compaction.")


def print_ratios(games: list[Series], peers: list[PeerSizes], ours: list[History]) -> None:
    columns: dict[str, tuple[list[float], float]] = {}
    has_chunkers = peers[0].keys() >= set(CHUNKING_TOOLS)
    if has_chunkers:
        added = [each.reclaimed.added / min(sizes[tool].added for tool in CHUNKING_TOOLS)
                 for each, sizes in zip(ours, peers)]
        columns["added after `reclaim`, over the best of restic, borg, bup and casync"] = (
            added, ADDED_LIMIT)
    if Git in peers[0]:
        columns["total after `--compact`, over git"] = (
            [each.compacted.total / sizes[Git].total for each, sizes in zip(ours, peers)],
            GIT_LIMIT)
    pruned = [each.pruned_ratio for each in ours if each.pruned_ratio is not None]
    if pruned:
        columns["all checkpoints but the last dropped, over a new store; both compacted"] = (
            pruned, PRUNED_LIMIT)
    if not columns:
        return
    rows = [[series.title, *(report.marked(ratios[at], limit, 3)
                             for ratios, limit in columns.values())]
            for at, series in enumerate(games)]
    means = [statistics.geometric_mean(ratios) for ratios, _ in columns.values()]
    rows += [["geometric mean", *(f"{mean:.3f}" for mean in means)],
             ["each at most", *(f"{limit:g}: {report.verdict(max(ratios), limit)}"
                                for ratios, limit in columns.values())]]
    if has_chunkers:
        rows.append(["the mean at most",
                     f"{ADDED_MEAN_LIMIT:g}: {report.verdict(means[0], ADDED_MEAN_LIMIT)}",
                     *[""] * (len(columns) - 1)])
    report.table(["ratio", *columns], rows)


def print_tars(games: list[Series], ours: list[History], place: Path, work: Path) -> None:
    rows = []
    for series, each in zip(games, ours):
        if max(map(trees.file_bytes, series.copies)) > SolidTar.window:
            report.paragraph(f"{series.title} has no tar: a save is larger than zstd's window.")
            continue
        tar = backup_tools.measure(SolidTar, series, place, work).total
        rows.append([series.title, kilobytes(tar), kilobytes(each.compacted.total),
                     *report.against(each.compacted.total / tar, TAR_LIMIT)])
    if rows:
        report.table(["game", "the tar, kB", "after `--compact`", "ratio", "at most", ""], rows)
        report.paragraph(f"The tar: {SolidTar.title()}.")


def incremental_row(series: Series, each: Incremental) -> list[str]:
    first, *later = each.cpu_seconds
    return [series.title, kilobytes(each.size), kilobytes(each.compacted_once),
            *report.against(each.size / each.compacted_once, INCREMENTAL_LIMIT),
            *(f"{seconds:.2f}" for seconds in (first, statistics.median(later), max(later)))]


def compare(options: argparse.Namespace, work: Path) -> None:
    place = (options.recordings or work / "recordings").resolve()
    place.mkdir(parents=True, exist_ok=True)
    games = [record(WORKLOADS[name], place, work) for name in options.workloads] + options.saves
    if not games:
        return
    tools = [PEERS[name] for name in options.peers if "peers" in options.parts]
    peers = [{tool: backup_tools.measure(tool, series, place, work) for tool in tools}
             for series in games]

    ours = []
    if {"tractfs", "tar", "pruned", "incremental"} & set(options.parts):
        for series in games:
            report.progress(f"{series.name}: tractfs")
            with scratch(work, "tractfs") as home:
                ours.append(size_stores.measure_history(series, home, "pruned" in options.parts))
    print_sizes(games, peers, ours)
    if ours:
        print_ratios(games, peers, ours)
    if "tar" in options.parts:
        print_tars(games, ours, place, work)

    if "incremental" in options.parts:
        rows = []
        for series, history in zip(games, ours):
            report.progress(f"{series.name}: tractfs, shrunk after each save")
            with scratch(work, "tractfs") as home:
                rows.append(incremental_row(series,
                                            size_stores.measure_incremental(series, home, history)))
        report.table(["game", "kB, shrunk after each save", "compacted once", "ratio", "at most",
                      "", "CPU seconds to shrink the first save", "one more, median", "the most"],
                     rows)


def benchmark(options: argparse.Namespace, work: Path) -> None:
    if options.workloads is None:
        options.workloads = [] if options.saves else list(WORKLOADS)
    require("bench-size", "rsync")
    if "peers" in options.parts:
        require("bench-size", *options.peers)
    if "tar" in options.parts:
        require("bench-size", "tar", SolidTar.program)
    if set(options.parts) - {"peers"}:
        require_program()
    report.machine(work)
    if set(options.parts) - {"probes", "gzip"}:
        compare(options, work)
    if "probes" in options.parts:
        size_probes.print_table(work)
    if "gzip" in options.parts:
        size_gzip.print_table(work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=(
        "The parts: peers and tractfs are fed the saves; tar compresses them all as one archive; "
        "pruned drops all checkpoints but the last; incremental feeds them again, and shrinks "
        "after each; probes measure single operations; gzip measures very large gzip saves, and "
        "very many. tractfs against git alone is --peers git --parts peers,tractfs."))
    parser.add_argument("--recordings", type=Path, metavar="DIR",
                        help="keep the recordings (8 GB) and the peers' results here, and reuse "
                             "those that are there")
    parser.add_argument("--workloads", type=names_from(WORKLOADS), metavar="A,B",
                        help=f"any of {', '.join(WORKLOADS)} (default: all, or none with --saves)")
    add_saves_option(parser)
    add_choice(parser, "--peers", PEERS)
    add_choice(parser, "--parts", PARTS)
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
