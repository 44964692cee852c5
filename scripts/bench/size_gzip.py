"""What the history of gzip saves costs when a save is very large, or when there are very many."""
import random
import zlib
from collections.abc import Iterator
from pathlib import Path

import report
import trees
from commands import run
from store import Store, tractfs
from workspace import scratch

PAIR_MEGABYTES = (35, 138, 698)
PAIR_LIMIT = 0.05
SERIES_SAVES = 400
SERIES_UNITS = 12_000
SERIES_CHANGES = 150
EARLY_SAVES = 40
# A save that ends a chain is dear by itself, so the late saves count in runs of this many.
LATE_SAVES = 120
SERIES_LIMIT = 1.5
GZIP_WINDOW = 16 + zlib.MAX_WBITS
KINDS = ("settler", "worker", "archer", "knight", "caravan", "trireme", "explorer", "diplomat")


def write_large_save(path: Path, size: int, version: int) -> None:
    """A gzip of `size` bytes or a little more: a map's rows, of which a few name the version."""
    chance = random.Random(1)
    terrain = bytes(b"....,,,~~^^#T=o\n"[byte % 16] for byte in range(256))
    packer = zlib.compressobj(1, wbits=GZIP_WINDOW)
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(packer.compress(b"turn %d\n" % 7**version))
            file.write(packer.compress(chance.randbytes(1 << 20).translate(terrain)))
        file.write(packer.flush())


def large_pair(home: Path, megabytes: int) -> list[str]:
    store = Store(home / "store")
    with store.mounted():
        run("mkdir", store.save)
        for version in (1, 2):
            write_large_save(home / f"{version}.gz", megabytes * 10**6, version)
            run("cp", home / f"{version}.gz", store.save / "save.gz")
            tractfs("save", store.save, f"version-{version}")
    older, newer = ((home / f"{version}.gz").stat().st_size for version in (1, 2))
    share = (store.reclaim() - newer) / older
    with store.mounted():
        run("cmp", home / "1.gz", store.checkpoint("version-1") / "save.gz", timeout=3600)
    return [f"the older of two nearly equal gzip saves of {megabytes} MB",
            f"{share:.1%} of its size", f"{PAIR_LIMIT:.0%}", report.verdict(share, PAIR_LIMIT)]


def series(count: int) -> Iterator[bytes]:
    """A table of units, in which some die and others are born in each turn, so that all shift."""
    chance = random.Random(2)

    def unit() -> str:
        return (f'{{"id": {chance.randrange(10**6)}, "kind": "{chance.choice(KINDS)}", '
                f'"x": {chance.randrange(2000)}, "y": {chance.randrange(2000)}, '
                f'"health": {chance.randrange(101)}, "home": {chance.randrange(300)}}}\n')

    units = [unit() for _ in range(SERIES_UNITS)]
    for _ in range(count):
        for _ in range(SERIES_CHANGES):
            del units[chance.randrange(len(units))]
            units.insert(chance.randrange(len(units)), unit())
        packer = zlib.compressobj(wbits=GZIP_WINDOW)
        yield packer.compress("".join(units).encode()) + packer.flush()


def series_sizes(home: Path, shrink_each: bool, ends: list[int]) -> list[int]:
    """The store's size with each of these numbers of saves."""
    store = Store(home / "store")
    saves = list(series(ends[-1]))
    sizes = []
    stops = list(range(1, len(saves) + 1)) if shrink_each else ends
    for first, end in zip([0, *stops], stops):
        with store.mounted():
            store.save.mkdir(exist_ok=True)
            for number in range(first, end):
                (store.save / "save.gz").write_bytes(saves[number])
                tractfs("save", store.save, f"turn-{number}")
        shrunk = store if shrink_each else Store(home / f"first-{end}", copy_of=store)
        size = shrunk.reclaim()
        if end in ends:
            sizes.append(size)
    with shrunk.mounted():
        for number, save in enumerate(saves):
            (home / "save.gz").write_bytes(save)
            trees.require_equal(home / "save.gz", shrunk.checkpoint(f"turn-{number}") / "save.gz")
    return sizes


def long_series(home: Path, shrink_each: bool) -> list[str]:
    ends = [2, *range(EARLY_SAVES, SERIES_SAVES + 1, LATE_SAVES)]
    sizes = series_sizes(home, shrink_each, ends)
    early, *late = ((sizes[at] - sizes[at - 1]) / (ends[at] - ends[at - 1])
                    for at in range(1, len(ends)))
    ratio = max(late) / early
    return [f"what each of {SERIES_SAVES} gzip saves adds, shrunk "
            f"{'after each' if shrink_each else 'once'}: the dearest later {LATE_SAVES} over the "
            f"first {EARLY_SAVES}", f"{ratio:.2f} x ({max(late):,.0f} and {early:,.0f} bytes)",
            f"{SERIES_LIMIT:g}", report.verdict(ratio, SERIES_LIMIT)]


def print_table(work: Path) -> None:
    rows = []
    for megabytes in PAIR_MEGABYTES:
        report.progress(f"gzip: two saves of {megabytes} MB")
        with scratch(work, "gzip") as home:
            rows.append(large_pair(home, megabytes))
    for shrink_each in (True, False):
        report.progress(f"gzip: {SERIES_SAVES} saves")
        with scratch(work, "gzip") as home:
            rows.append(long_series(home, shrink_each))
    report.table(["history", "measured", "at most", ""], rows)
