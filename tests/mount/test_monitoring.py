"""An admin is told of problems: by status --check, on-problem and Prometheus."""

import re
import shutil

import pytest

from disks import Disk
from support import MIB, Store, noise, tractfs, tractfs_json, wait_until
from tracked import daemon, data_directory, saves, track  # noqa: F401
from trees import write_tree


@pytest.fixture
def told(work):
    """told(where) sets on-problem, and gives a function that lists what it has heard."""
    log = write_tree(work, {"told": ""}) / "told"

    def listen(where):
        tractfs("config", where, "on-problem",
                f'echo "$TRACTFS_EVENT $TRACTFS_PROBLEM $TRACTFS_SAVE$TRACTFS_REMOTE" >>{log}')
        return lambda: log.read_text().splitlines()
    return listen


def await_told(kind):
    """A command that an unmount cuts short is run again, even if it had only to exit."""
    wait_until(lambda: any(f'"{kind}"' in path.read_text()
                           for path in (data_directory() / "commands").glob("*.state")),
               "the problem to be told")


def problems(where):
    done = tractfs("status", where, "--check", status=None)
    found = tractfs_json("status", where, "--check", status=done.returncode)
    kinds = [problem["kind"] for owner in [found, *found["games"]] for problem in owner["problems"]]
    assert done.returncode == bool(kinds) == bool(done.stdout)
    return kinds


@pytest.mark.parametrize("is_mounted", [True, False], ids=["mounted", "unmounted"])
def test_a_failure_of_any_remote_is_told_once_and_so_is_its_end(mount, store, save, work, told,
                                                                is_mounted):
    write_tree(save, {"area": "one"})
    first, second = work / "first", work / "second"
    heard = told(store)
    if not is_mounted:
        mount.stop()
    tractfs("push", store, first)
    tractfs("sync", store, second)
    assert problems(store) == []
    first.rename(work / "away")
    for _ in range(2):
        tractfs("push", store, first, status=1)
        await_told("push-failed")
        told(store)
        if is_mounted:
            mount.remount()
    tractfs("push", store, second)
    assert problems(store) == ["push-failed"]
    assert str(first) in tractfs("status", store, "--check", status=1).stdout
    (work / "away").rename(first)
    tractfs("push", store, first)
    assert problems(store) == []
    wait_until(lambda: len(heard()) > 1, "its end to be told")
    assert heard() == [f"appeared push-failed {first}", f"cleared push-failed {first}"]


def test_a_tracked_world_that_vanishes_is_told_once(daemon, saves, work, told):  # noqa: F811
    track(saves)
    mount = daemon("auto=0.1")
    heard = told(mount)
    assert problems(mount) == []
    saves.rename(work / "away")
    assert problems(mount) == ["missing"]
    await_told("missing")
    mount.remount()
    (work / "away").rename(saves)
    wait_until(lambda: len(heard()) > 1, "its end to be told")
    assert heard() == ["appeared missing game", "cleared missing game"]


def test_a_world_that_nothing_watches_is_missed_too(daemon, saves, work, told):  # noqa: F811
    track(saves)
    tractfs("config", saves, "auto", "off", "interval", "1h")
    saves.rename(work / "away")
    heard = told(daemon())
    wait_until(lambda: heard() == ["appeared missing game"], "the problem to be told")


def test_a_daemon_that_is_needed_and_gone_is_a_problem(mount, store, save, told):
    heard = told(store)
    tractfs("config", save, "interval", "1h")
    assert problems(save) == []
    mount.kill()
    assert problems(store) == ["not-running"] and heard() == ["appeared not-running "]
    mount.start()
    wait_until(lambda: heard()[1:] == ["cleared not-running "], "its end to be told")


def test_a_read_only_mount_is_no_dead_daemon(mount, store, save):
    tractfs("config", save, "interval", "1h")
    mount.remount("ro")
    assert problems(store) == []


def test_a_prune_that_failed_is_a_problem_of_its_own(mount, save, remote, work):
    tractfs("sync", write_tree(save, {"area": "one"}), remote)
    remote.rename(work / "away")
    tractfs("prune", mount, remote, status=1)
    [problem] = tractfs_json("status", mount, "--check", status=1)["problems"]
    assert (problem["kind"], problem["mend"][0][0]) == ("prune-failed", "prune")


def test_what_on_problem_fails_on_is_told_again(mount, store, save, work):
    tractfs("config", save, "interval", "1h")
    mount.stop()
    command = f"echo $TRACTFS_EVENT >>{work}/log; test -e {work}/up"
    assert "on-problem failed" in tractfs("config", store, "on-problem", command).stderr
    (work / "up").touch()
    for _ in range(2):
        assert tractfs("list", store).stderr == ""
    assert (work / "log").read_text() == "appeared\n" * 2


def test_damage_that_a_check_found_is_a_problem_until_it_is_mended(mount, store, save):
    tractfs("save", write_tree(save, {"area": noise(MIB)}), "first")
    mount.stop()
    store.remove_parity()
    with open(max(store.path.rglob("*.pack"), key=lambda path: path.stat().st_size), "r+b") as pack:
        pack.seek(MIB // 2)
        pack.write(b"damage")
    mount.start()
    tractfs("check", mount, status=1)
    assert problems(mount) == ["damage"]
    write_tree(save, {"copy": noise(MIB)})
    tractfs("check", mount, "--repair")
    assert problems(mount) == []


def test_a_disk_that_is_nearly_full_is_a_problem(work):
    disk = Disk(work / "disk", 64 * MIB)
    try:
        store = Store(disk.path / "store")
        tractfs("init", store)
        assert problems(store) == []
        (disk.path / "filler").write_bytes(b"x" * (shutil.disk_usage(disk.path).free - MIB))
        assert problems(store) == ["disk-full"]
    finally:
        disk.unmount()


def test_a_store_that_is_not_there_fails_the_check(work):
    assert "no store" in tractfs("status", "--check", status=1).stderr
    tractfs("status", work / "nowhere", "--check", status=1)


def test_stats_prints_what_prometheus_reads(mount, store, remote):
    save = write_tree(mount / 'a "b"\\\n\x1b', {"area": "12345"})
    tractfs("save", save)
    tractfs("push", mount, remote)
    text = tractfs("stats", mount, "--prometheus").stdout
    label = r'\w+="(?:[^"\\\x00-\x1f]|\\["\\n])*"'
    samples, typed = {}, []
    for line in text.splitlines():
        if line.startswith("# TYPE"):
            typed.append(line.split()[2])
        elif not line.startswith("# HELP"):
            name, value = re.fullmatch(rf"(\w+)\{{{label}(?:,{label})?\}} (\d+)", line).groups()
            assert name == typed[-1] and name not in samples
            samples[name.removeprefix("tractfs_")] = int(value)
    assert len(set(typed)) == len(typed)
    assert [samples[name] for name in ("mounted", "problems", "save_bytes", "save_checkpoints",
                                       "remote_failing")] == [1, 0, 5, 1, 0]
    assert abs(samples["save_last_checkpoint_timestamp_seconds"] - save.stat().st_mtime) < 600
    assert samples["pack_bytes"] > 0 and samples["remote_last_push_timestamp_seconds"] > 0
