"""An idle daemon shrinks its store, in the background, and then rests."""

import gzip
import os
import time
from pathlib import Path

import pytest

from support import MIB, records, tractfs, tractfs_json, wait_until
from trees import read_tree, write_tree


def thread_named(mount, name):
    for task in Path(f"/proc/{mount.process.pid}/task").iterdir():
        if (task / "comm").read_text().strip() == name:
            return task
    raise AssertionError(f"the daemon has no thread {name}")


def cpu_ticks(task):
    fields = (task / "stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[11]) + int(fields[12])


def wakeups(task):
    return [line for line in (task / "status").read_text().splitlines() if "ctxt_switches" in line]


def test_an_idle_daemon_shrinks_as_far_as_a_compaction_and_then_rests(mount, save, store):
    files = {"a": records(MIB // 4, 1), "b": records(MIB // 4, 2)}
    for version in range(2):
        files["c.gz"] = gzip.compress(b"%d" % version + records(MIB // 16, 3))
        write_tree(save, files)
        tractfs("save", save, f"version-{version}")
    written = tractfs_json("stats", mount)["pack_bytes"]
    wait_until(lambda: "shrunk by" in mount.log(), "the shrinking", seconds=120)

    shrinker = thread_named(mount, "tractfs-shrink")
    assert os.sched_getscheduler(int(shrinker.name)) == os.SCHED_BATCH

    def rests():
        before = wakeups(shrinker)
        time.sleep(5)  # only real time shows that no timer is set; a pass would wait less
        return before == wakeups(shrinker)

    wait_until(rests, "the daemon to rest")
    mount.remount()
    assert read_tree(save) == files
    mount.stop()
    shrunk = tractfs_json("stats", store)["pack_bytes"]
    assert shrunk < written * 0.7
    tractfs("reclaim", store, "--compact")
    assert shrunk < tractfs_json("stats", store)["pack_bytes"] * 1.15


def test_neither_a_command_nor_an_unmount_waits_for_a_compression(mount, save, store):
    files = {"a": records(3 * MIB)}
    write_tree(save, files)
    compressor = thread_named(mount, "tractfs-shrink")
    wait_until(lambda: cpu_ticks(compressor) > 5, "the compression to begin", seconds=120)
    tractfs("check", mount)
    mount.stop()
    assert "shrunk by" not in mount.log()
    store.check()
    mount.start()
    assert read_tree(save) == files


@pytest.mark.options("auto=0.1")
def test_a_cap_set_on_a_full_store_waits_for_all_of_its_compressed_history_to_shrink(mount, save):
    """Inflated, the history is several records, each larger than what so small a cap lends."""
    tractfs("config", mount, "shrink", "off")
    text = records(MIB // 8, 3)
    versions = [gzip.compress(records(MIB // 64, seed) + text) for seed in range(10, 25)]

    def kept():
        return {slot.read_bytes() for slot in save.glob(".checkpoints/*/slot.gz")}

    for version in versions:
        (save / "slot.gz").write_bytes(version)
        wait_until(lambda: version in kept(), "the checkpoint")
    mount.remount()  # a cap does not wait beside a game that writes save after save
    cap = tractfs_json("stats", mount)["pack_bytes"] * 3 // 4
    tractfs("config", mount, "shrink", "on")
    tractfs("config", mount, "max-size", f"{cap // 1024}K")
    wait_until(lambda: tractfs_json("stats", mount)["pack_bytes"] < cap, "the cap", seconds=120)
    assert kept() == set(versions), mount.log()
