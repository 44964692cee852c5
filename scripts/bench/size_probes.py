"""What single operations cost a tractfs store: small edits, noise, zeros and long histories."""
import statistics
from collections.abc import Iterator
from pathlib import Path

import report
import trees
from commands import run
from jobs import FIRST_AREA, LARGE_AREA, Jobs
from recordings import WORKLOADS
from store import Store, tractfs
from workspace import scratch

Rows = Iterator[list[str]]
NOISE_BYTES = 64_000_000
ZERO_BYTES = 1_000_000_000
EDITS_IN_A_ROW = 100
VERSIONS = 200
EDITS_PER_VERSION = 20
READ_ROUNDS = 9


def bytes_row(title: str, added: int, limit: int) -> list[str]:
    return [title, f"{added:,} bytes", f"{limit:,}", report.verdict(added, limit)]


def small_changes(jobs: Jobs, home: Path) -> Rows:
    """Growth of the store with no reclaim in between, a mount and an unmount included."""
    store = Store(home / "store")
    with store.mounted():
        WORKLOADS["openworld"].play(store.save, 1)
        tractfs("save", store.save, "start")
    areas = store.save / "areas"

    before = store.size()
    with store.mounted():
        jobs("edit", areas / "3_4.area", 1, 1)
        tractfs("save", store.save, "in-place")
    yield bytes_row("overwrite one 396-byte object in a 3.7 MB area with noise, and save",
                    store.size() - before, 2000)

    costs = []
    for number in range(EDITS_IN_A_ROW):
        before = store.size()
        with store.mounted():
            run("cp", areas / "6_7.area", home / "area")
            jobs("edit", home / "area", 1, 2 + number)
            run("cp", home / "area", areas / "6_7.area.tmp")
            run("mv", areas / "6_7.area.tmp", areas / "6_7.area")
            tractfs("save", store.save, f"renamed-{number}")
        costs.append(store.size() - before)
    yield bytes_row("the same by temporary file and rename", costs[0], 2000)
    yield bytes_row(f"the median of {EDITS_IN_A_ROW} such edits of one area in a row",
                    statistics.median_high(costs), 2000)
    yield bytes_row(f"the dearest of those; {sum(cost > 2000 for cost in costs)} over the limit",
                    max(costs), 2000)

    before = store.size()
    with store.mounted():
        tractfs("save", store.save, "unchanged")
    yield bytes_row("checkpoint an unchanged 370 MB save", store.size() - before, 512)

    before = store.size()
    with store.mounted():
        tractfs("fork", store.save, store.path / "fork")
    yield bytes_row("fork it", store.size() - before, 512)


def noise(jobs: Jobs, home: Path) -> Rows:
    store = Store(home / "store")
    with store.mounted():
        jobs("fill-noise", store.save, 1, NOISE_BYTES)
        tractfs("save", store.save)
    ratio = store.size() / NOISE_BYTES
    yield [f"store {NOISE_BYTES // 10**6} MB of incompressible data", f"{ratio:.4f} x its size",
           "1.01", report.verdict(ratio, 1.01)]


def zeros(_jobs: Jobs, home: Path) -> Rows:
    for title, operands in (("written zeros", ["count=1000"]),
                            ("hole", ["count=0", "seek=1000"])):
        store = Store(home / title.replace(" ", "-"))
        before = store.size()
        with store.mounted():
            run("mkdir", store.save)
            run("dd", "if=/dev/zero", f"of={store.save / 'zeros'}", f"bs={ZERO_BYTES // 1000}",
                *operands)
            tractfs("save", store.save)
        yield [f"store {ZERO_BYTES // 10**9} GB of {title}", f"{store.size() - before:,} bytes",
               "", ""]


def first_read(jobs: Jobs, store: Store) -> float:
    """The packs are in the page cache, so the disk does not hide the cost of decoding."""
    trees.set_page_cache(store.backing, warm=True)
    with store.mounted():
        return jobs("read", store.save, 1, LARGE_AREA)


def long_history(jobs: Jobs, home: Path) -> Rows:
    old = Store(home / "old")
    with old.mounted():
        jobs("fill", old.save, 1, LARGE_AREA)
        tractfs("save", old.save)
    young = Store(home / "young", copy_of=old)
    with old.mounted():
        for version in range(2, VERSIONS + 1):
            jobs("edit", old.save / FIRST_AREA, EDITS_PER_VERSION, version)
            tractfs("save", old.save, f"version-{version}")

    for flags in ((), ("--compact",)):
        young.reclaim(*flags)
        old.reclaim(*flags)
        samples = [(first_read(jobs, young), first_read(jobs, old)) for _ in range(READ_ROUNDS)]
        first, newest = (statistics.median(column) for column in zip(*samples))
        yield [f"read version {VERSIONS} of an area against a first version, both after "
               f"`{' '.join(['reclaim', *flags])}`",
               f"{newest / first:.2f} x ({report.milliseconds(newest)} and "
               f"{report.milliseconds(first)} ms)", "2", report.verdict(newest / first, 2)]


def print_table(work: Path) -> None:
    jobs = Jobs(work)
    rows: list[list[str]] = []
    for probe in (small_changes, noise, zeros, long_history):
        report.progress(f"probe: {probe.__name__.replace('_', ' ')}")
        with scratch(work, "probe") as home:
            rows += probe(jobs, home)
    report.table(["operation", "measured", "at most", ""], rows)
