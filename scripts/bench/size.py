#!/usr/bin/env python3
"""Feeds the same saves to tractfs and to five backup tools, and compares what each one stores."""
import argparse
import statistics
from dataclasses import dataclass
from pathlib import Path

import backup_tools
import report
import size_probes
import trees
from backup_tools import CHUNKING_TOOLS, TOOLS, Git, Sizes, Tool
from commands import require
from recordings import WORKLOADS, record
from store import Store, require_program, tractfs
from workspace import names_from, run_benchmark, scratch

PARTS = ("peers", "tractfs", "probes")


@dataclass
class StoreSizes:
    reclaimed: Sizes
    compacted: Sizes
    pruned: int  # compacted after dropping every checkpoint but the last
    fresh: int  # a new compacted store that only ever held the last
    reserve: int


def save_copies(store: Store, copies: list[Path]) -> None:
    with store.mounted():
        for copy in copies:
            trees.sync(copy, store.save)
            tractfs("save", store.save, f"step-{copy.name}")


def verify(store: Store, copies: list[Path]) -> None:
    with store.mounted():
        for copy in copies:
            trees.require_equal(copy, store.checkpoint(f"step-{copy.name}"))


def measure_store(copies: list[Path], home: Path) -> StoreSizes:
    store = Store(home / "history")
    save_copies(store, copies[:1])
    first = Store(home / "first", copy_of=store)
    save_copies(store, copies[1:])

    reclaimed = Sizes(first.reclaim(), store.reclaim())
    verify(store, copies)
    compacted = Sizes(first.reclaim("--compact"), store.reclaim("--compact"))
    verify(store, copies)

    with store.mounted():
        for copy in copies[:-1]:
            tractfs("rm", store.checkpoint(f"step-{copy.name}"))
    pruned = store.reclaim("--compact")
    verify(store, copies[-1:])

    fresh = Store(home / "fresh")
    save_copies(fresh, copies[-1:])
    return StoreSizes(reclaimed, compacted, pruned, fresh.reclaim("--compact"), store.reserve())


def size_row(title: str, sizes: list[Sizes]) -> list[str]:
    return [title, *(f"{each.total / 1000:,.0f} / {each.added / 1000:,.0f}" for each in sizes)]


def ratio_row(title: str, ratios: list[float], limit: float) -> list[str]:
    return [title, *(f"{ratio:.3f}" for ratio in ratios), f"{limit:g}",
            report.verdict(max(ratios), limit)]


def print_ratios(titles: list[str], ours: list[StoreSizes],
                 peers: dict[type[Tool], list[Sizes]]) -> None:
    rows = []
    if peers:
        added = [each.reclaimed.added / min(peers[tool][column].added for tool in CHUNKING_TOOLS)
                 for column, each in enumerate(ours)]
        mean = statistics.geometric_mean(added)
        rows += [
            ratio_row("added after `reclaim`, over the best of restic, borg, bup and casync",
                      added, 1),
            [f"the same as a geometric mean: {mean:.3f}", *[""] * len(ours), "0.5",
             report.verdict(mean, 0.5)],
            ratio_row("total after `--compact`, over git",
                      [each.compacted.total / git.total for each, git in zip(ours, peers[Git])],
                      1.1)]
    rows.append(ratio_row("all checkpoints but the last dropped, over a new store; both compacted",
                          [each.pruned / each.fresh for each in ours], 1.1))
    report.table(["ratio", *titles, "at most", ""], rows)


def compare(options: argparse.Namespace, work: Path) -> None:
    workloads = [WORKLOADS[name] for name in options.workloads]
    place = (options.recordings or work / "recordings").resolve()
    recordings = [record(workload, place, work) for workload in workloads]
    rows = [size_row("full copies", [
        Sizes(trees.file_bytes(copies[0]), sum(map(trees.file_bytes, copies)))
        for copies in recordings])]

    peers: dict[type[Tool], list[Sizes]] = {}
    if "peers" in options.parts:
        for tool in TOOLS:
            peers[tool] = [backup_tools.measure(tool, copies, work) for copies in recordings]
            rows.append(size_row(tool.title(), peers[tool]))

    ours = []
    if "tractfs" in options.parts:
        for workload, copies in zip(workloads, recordings):
            report.progress(f"{workload.name}: tractfs")
            with scratch(work, "tractfs") as home:
                ours.append(measure_store(copies, home))
        rows.append(size_row("tractfs after `reclaim`", [each.reclaimed for each in ours]))
        rows.append(size_row("tractfs after `reclaim --compact`",
                             [each.compacted for each in ours]))

    report.paragraph("Total kB of file bytes, and after the slash what the saves after the first "
                     "added.")
    report.table(["", *(f"{each.title}, {each.steps} saves" for each in workloads)], rows)
    if ours:
        report.paragraph(f"Not counted: {max(each.reserve for each in ours):,} bytes of `reserve` "
                         "in each tractfs store. Every checkpoint read back equal to its "
                         "recording, before and after compaction.")
        print_ratios([each.title for each in workloads], ours, peers)


def benchmark(options: argparse.Namespace, work: Path) -> None:
    require("bench-size", "rsync")
    if "peers" in options.parts:
        require("bench-size", *(tool.program for tool in TOOLS))
    if {"tractfs", "probes"} & set(options.parts):
        require_program()
    report.machine(work)
    if {"peers", "tractfs"} & set(options.parts):
        compare(options, work)
    if "probes" in options.parts:
        size_probes.print_table(work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=Path, metavar="DIR",
                        help="keep the recordings (8 GB) and the peers' results here, and reuse "
                             "those that are there")
    parser.add_argument("--workloads", type=names_from(WORKLOADS), default=list(WORKLOADS),
                        metavar="A,B", help=f"any of {', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--parts", type=names_from(PARTS), default=PARTS, metavar="A,B",
                        help="peers and tractfs are fed the recordings; probes measure single "
                             "operations (default: all)")
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
