#!/usr/bin/env python3
"""Keeps every save of a compressed game as a live file, and measures the size and the waiting."""
import argparse
import random
import re
import shutil
import statistics
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import report
import trees
from recordings import Series, add_saves_option
from store import Store, require_program
from workspace import add_choice, positive, run_benchmark, scratch

PARTS = ("sizes", "idle", "times")
ONE_SAVE = "world/slot{number}-{path}"
OWN_SAVES = "slot{number}/{path}"
# Named as places on a map, they all stay fast.
PLACES = "world/0_{number}-{path}.area"
IDLE_LIMIT = 1.15
MENU_LIMIT = 2.0
LOAD_LIMIT = 1.5
ROUNDS = 3
# A pass that frees nothing is not logged.
PASS_TIMEOUT = 120


def make_up_zips(home: Path, count: int) -> Series:
    """Each has a preview between the two halves of a world, of which a few records change."""
    chance = random.Random(1)
    records = [b"unit %d at %d,%d\n" % (i, chance.randrange(999), chance.randrange(999))
               for i in range(200_000)]
    copies = [home / str(number) for number in range(count)]
    for copy in copies:
        for at in chance.sample(range(len(records)), 500):
            records[at] = b"unit %d at %d,0\n" % (at, chance.randrange(999))
        copy.mkdir()
        with zipfile.ZipFile(copy / "save.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("level0", b"".join(records[:100_000]))
            archive.writestr("preview.jpg", chance.randbytes(30_000), zipfile.ZIP_STORED)
            archive.writestr("level1", b"".join(records[100_000:]))
    return Series("zips", f"{count} made-up zips", copies)


def add_slot(store: Store, series: Series, number: int, naming: str) -> list[Path]:
    """Returns the files' paths within the mount."""
    paths, copy = [], series.copies[number]
    for source in trees.files(copy):
        path = Path(naming.format(number=number, path=source.relative_to(copy)))
        (store.path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, store.path / path)
        paths.append(path)
    return paths


def fill(store: Store, series: Series, naming: str) -> dict[Path, Path]:
    """Gives each file's source, oldest first."""
    with store.mounted():
        return {path: source for number, copy in enumerate(series.copies)
                for path, source in zip(add_slot(store, series, number, naming), trees.files(copy))}


def compacted_size(series: Series, home: Path, naming: str) -> int:
    store = Store(home)
    sources = fill(store, series, naming)
    size = store.reclaim("--compact")
    with store.mounted():
        for path, source in sources.items():
            trees.require_equal(source, store.path / path)
    return size


def idle_size(series: Series, home: Path) -> int:
    store = Store(home)

    def passes() -> int:
        return (home / "daemon.log").read_text().count("shrunk by")

    with store.mounted():
        add_slot(store, series, 0, ONE_SAVE)
        for number in range(1, len(series.copies)):
            before, deadline = passes(), time.monotonic() + PASS_TIMEOUT
            add_slot(store, series, number, ONE_SAVE)
            while passes() == before and time.monotonic() < deadline:
                time.sleep(0.2)
    return store.size()


def size_row(series: Series, work: Path, with_idle: bool) -> list[str]:
    plain = sum(map(trees.file_bytes, series.copies))
    sizes = []
    for naming in (ONE_SAVE, OWN_SAVES):
        with scratch(work, "slots") as home:
            sizes.append(compacted_size(series, home, naming))
    row = [series.title, str(len(series.copies)), *(f"{size / plain:.3f}" for size in sizes)]
    if not with_idle:
        return [*row, report.NOT_MEASURED, report.NOT_MEASURED]
    with scratch(work, "slots") as home:
        idle = idle_size(series, home)
    return [*row, f"{idle / plain:.3f}", report.marked(idle / sizes[0], IDLE_LIMIT)]


def show_in_menu(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        file.read(4096)
        file.seek(-min(4096, path.stat().st_size), 2)
        file.read(4096)
    if ".zip" in path.suffixes:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith("preview.jpg"):
                    archive.read(name)


def time_reading(store: Store, paths: list[Path], read: Callable[[Path], object]) -> float:
    """The median, each time in a new mount of a new copy, since a store learns from its uses."""
    seconds = []
    for _ in range(ROUNDS):
        with scratch(store.path.parent, "copy") as home:
            copy = Store(home, copy_of=store)
            with copy.mounted():
                began = time.perf_counter()
                for path in paths:
                    read(copy.path / path)
                seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def streams_in(data: bytes) -> list[tuple[bytes, int]]:
    """The plain bytes and the size of each zlib or gzip stream."""
    found, at = [], 0
    while header := re.compile(b"\x78[\x01\x5e\x9c\xda]|\x1f\x8b\x08").search(data, at):
        at = header.start() + 1
        inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)
        try:
            plain = inflater.decompress(memoryview(data)[header.start():])
        except zlib.error:
            continue
        if inflater.eof:
            at = len(data) - len(inflater.unused_data)
            found.append((plain, at - header.start()))
    return found


def zlib_seconds(path: Path) -> float:
    """To compress the file's streams again, at the level that comes nearest to their size."""
    streams = streams_in(path.read_bytes())
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            streams += [(archive.read(member), member.compress_size)
                        for member in archive.infolist() if member.compress_type]
    trials = []
    for level in (1, 3, 5, 6, 9):
        began = time.perf_counter()
        error = sum(abs(len(zlib.compress(plain, level)) - size) for plain, size in streams)
        trials.append((error, time.perf_counter() - began))
    return min(trials)[1]


def times_row(series: Series, work: Path) -> list[str]:
    with scratch(work, "slots") as home:
        store = Store(home)
        paths = list(fill(store, series, PLACES))
        store.reclaim("--compact")
        all_fast = time_reading(store, paths, show_in_menu)
    with scratch(work, "slots") as home:
        store = Store(home)
        sources = fill(store, series, ONE_SAVE)
        paths = list(sources)
        store.reclaim("--compact")
        menu = time_reading(store, paths, show_in_menu)
        row = [series.title, report.milliseconds(all_fast), report.milliseconds(menu),
               report.marked(menu / all_fast, MENU_LIMIT)]
        for path in (paths[0], paths[len(paths) // 2]):
            load = time_reading(store, [path], Path.read_bytes)
            packing = zlib_seconds(sources[path])
            row.append(f"{report.marked(load / packing, LOAD_LIMIT)} "
                       f"({report.milliseconds(load)} / {report.milliseconds(packing)})")
    return row


def benchmark(options: argparse.Namespace, work: Path) -> None:
    require_program()
    report.machine(work)
    with scratch(work, "zips") as home:
        games = options.saves or [make_up_zips(home, options.slots)]
        if {"sizes", "idle"} & set(options.parts):
            report.paragraph("The store over the plain files, after `reclaim --compact`; and as "
                             "the idle daemon leaves it when the slots come one at a time.")
            report.table(["game", "slots", "in one save", "each a save", "idle", "over compacted"],
                         [size_row(series, work, "idle" in options.parts) for series in games])
        if "times" in options.parts:
            report.paragraph("First after mounting, in ms. The menu reads 4 KiB at each end of "
                             "every slot, and a zip's directory and preview.")
            report.table(["game", "menu, all kept fast", "older slots small", "ratio",
                          "loading the oldest, over zlib", "the middle one"],
                         [times_row(series, work) for series in games])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_saves_option(parser)
    parser.add_argument("--slots", type=positive, default=100,
                        help="how many zips to make up without --saves (default: %(default)s)")
    add_choice(parser, "--parts", PARTS)
    run_benchmark(parser, benchmark)


if __name__ == "__main__":
    main()
