"""sync, resolve and prune as players and admins meet them, and remotes that misbehave."""

import contextlib
import itertools
import os
import shutil
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from disks import Disk
from machines import Machine, synced_pair
from support import (KIB, MIB, PROGRAM, ROOT, checkpoints, noise, require, run, tractfs,
                     tractfs_json, wait_until)
from test_guides import blocks
from test_remotes import LOOPBACK, flip_middle, s3  # noqa: F401
from trees import read_tree, write_tree

PLAY = ROOT / "scripts/workloads/play-cdda"


@pytest.mark.usefixtures("new_mount")
@pytest.mark.parametrize("way, uids", [("track", (41000, 41001)), ("adopt", (None, None))])
def test_two_machines_play_in_turn_then_offline_and_resolve_it(work, remote, way, uids):
    desktop, deck = Machine(work, "desktop", uids[0]), Machine(work, "deck", uids[1])
    desktop.write("start")
    desktop.tractfs(way, desktop.saves)
    for machine in (desktop, deck):
        machine.tractfs("sync", remote)
    deck.tractfs(way, deck.saves)
    for turn in range(4):
        (deck, desktop)[turn % 2].play(turn)
    assert desktop.slot() == ["start", "0", "1", "2", "3"]

    remote.parent.rename(work / "unplugged")
    for machine in (desktop, deck):
        assert "could not be synced" in machine.play(machine.home.name)
        assert "Not pushed yet" in machine.tractfs("stats", machine.store)
    assert not remote.parent.exists()
    (work / "unplugged").rename(remote.parent)
    desktop.tractfs("sync")
    report = deck.tractfs("sync")
    assert "moved on in two places" in report and "differs     slot" in report
    desktop.tractfs("sync")
    deck.tractfs("resolve", deck.saves, "--keep", "there")
    for machine in (desktop, deck):
        assert "two places" not in machine.play("on")
        assert ".from-" not in machine.tractfs("list")
    assert deck.slot() == ["start", "0", "1", "2", "3", "desktop", "on", "on"]
    assert "from-" in desktop.tractfs("list", desktop.saves)
    assert "Everything is pushed" in deck.tractfs("stats", deck.store)


@pytest.mark.usefixtures("new_mount")
def test_a_sync_leaves_a_running_game_alone_and_warns_of_vanished_files(work, remote):
    desktop, deck = synced_pair(work, remote, dict.fromkeys(("slot", "second", "third"), "start"))
    game = ('rm "$1/second" "$1/third"; HOME=$2 "$0" sync; "$0" sync; test -e "$3/third"')
    assert "its game is running" in deck.tractfs(
        "run", deck.saves, "--", "sh", "-ec", game, deck.program, desktop.saves, desktop.home,
        deck.saves)
    assert os.listdir(deck.saves) == ["slot"]
    write_tree(desktop.saves, {"second": "slot"})
    desktop.tractfs("sync")
    deck.tractfs("sync")
    (desktop.saves / "second").unlink()
    desktop.tractfs("sync")
    assert "1 file fewer" in deck.tractfs("sync")


def adopt_as_the_first_release_did(machine, link, text):
    """The save is named for its directory, and nothing records its link or its game."""
    machine.tractfs("adopt", write_tree(machine.home / "other", {"slot": "other"}))
    save = write_tree(machine.store.with_name("mnt") / "saves", {"slot": text})
    machine.tractfs("save", save, "adopted")
    machine.saves = machine.home / link
    machine.saves.parent.mkdir()
    machine.saves.symlink_to(save)


@pytest.mark.usefixtures("new_mount")
def test_two_games_that_the_first_release_gave_one_name_stay_apart(work, remote):
    desktop, deck = Machine(work, "desktop"), Machine(work, "deck")
    adopt_as_the_first_release_did(desktop, ".quest/saves", "quest ")
    adopt_as_the_first_release_did(deck, ".racer/saves", "racer ")
    for machine in (desktop, deck, desktop):
        assert "two places" not in machine.tractfs("sync", remote) + machine.play("on")
    assert (desktop.slot(), deck.slot()) == (["quest", "on", "on"], ["racer", "on"])


@pytest.mark.usefixtures("new_mount")
def test_a_save_that_two_machines_shared_by_name_stays_one(work, remote):
    desktop, deck = Machine(work, "desktop"), Machine(work, "deck")
    adopt_as_the_first_release_did(desktop, ".quest/saves", "start ")
    hidden = desktop.saves.rename(work / "hidden")
    for machine in (desktop, deck):
        machine.tractfs("sync", remote)
    hidden.rename(desktop.saves)
    deck.saves = deck.home / "elsewhere"
    deck.saves.symlink_to(deck.store.with_name("mnt") / "saves")
    for turn in range(3):
        (desktop, deck)[turn % 2].play(turn)
    assert desktop.slot() == ["start", "0", "1", "2"]


@pytest.mark.long
@pytest.mark.watchdog(900)
def test_two_users_play_cataclysm_in_turn(work, remote):
    require("cataclysm")
    game = shutil.copytree(PLAY.parent, work / "workloads") / PLAY.name
    desktop, deck = Machine(work, "desktop", 41000), Machine(work, "deck", 41001)
    desktop.run("mkdir", "-p", desktop.saves)
    desktop.run(game, desktop.saves, 1)
    desktop.tractfs("track", desktop.saves)
    for machine in (desktop, deck):
        machine.tractfs("sync", remote)
    deck.tractfs("track", deck.saves)
    # A step fails unless the save is as the step before left it.
    for step, machine in ((2, deck), (3, desktop)):
        assert f"step {step}: saved" in machine.tractfs("run", machine.saves, "--", game,
                                                        machine.saves, step)


def test_what_a_user_pulls_is_theirs_and_root_keeps_the_ids(work, save, mount, new_mount, remote):
    user = Machine(work, "user", 41001)
    tractfs("save", write_tree(save, {"deep/area": "text"}), "first")
    run("chown", "-R", "41000:41000", save)
    tractfs("save", save, "second")
    tractfs("push", mount, remote)
    user.tractfs("init", user.home / "store")
    user.tractfs("pull", user.home / "store", remote)
    tractfs("pull", as_root := new_mount(), remote)
    theirs = new_mount(type(mount.store)(user.home / "store"))
    for path in ("world", "world/deep/area", "world/.checkpoints/second/deep/area"):
        assert ((theirs / path).stat().st_uid, (as_root / path).stat().st_uid) == (41001, 41000)


def test_the_daemon_pushes_at_the_interval(mount, save, new_mount, remote):
    tractfs("sync", mount, remote)
    tractfs("config", mount, "push-interval", "1")
    write_tree(save, {"area": "pushed by itself"})
    wait_until(lambda: not tractfs_json("stats", mount)["sync"]["unpushed"], "a push")
    tractfs("pull", there := new_mount(), remote)
    assert read_tree(there.path) == {"world/area": b"pushed by itself"}


@pytest.mark.long
def test_the_daemon_pushes_after_play(mount, save, remote):
    tractfs("sync", mount, remote)
    write_tree(save, {"area": "played"})
    wait_until(lambda: tractfs_json("list", remote)["saves"][0]["areas"], "a push", 60)


def test_checkpoints_keep_their_true_times(mount, save, new_store, remote):
    require("faketime")
    write_tree(save, {"area": "text"})
    mount.stop()
    options = {"env": os.environ | {"ASAN_OPTIONS": "verify_asan_link_order=0"}}
    run("faketime", "2043-01-01", PROGRAM, "save", mount.store.path / "world", "wrong", **options)
    tractfs("save", mount.store.path / "world", "right")
    tractfs("push", mount.store, remote)
    tractfs("pull", other := new_store(), remote)
    here, there = (tractfs_json("list", store.path / "world")["checkpoints"]
                   for store in (mount.store, other))
    assert here == [each | {"machine": None} for each in there]
    assert [each["time"].startswith("2043") for each in there] == [True, False]


def test_a_remote_that_was_used_and_is_missing_is_an_error(mount, save, remote):
    tractfs("push", mount, remote)
    shutil.rmtree(remote)
    for make_empty in (lambda: None, remote.mkdir):
        make_empty()
        assert "used before" in tractfs("push", mount, remote, status=1).stderr
    assert "used before" in tractfs_json("stats", mount)["sync"]["failure"]["message"]
    tractfs("push", mount, remote, "--new")
    assert tractfs_json("stats", mount)["sync"]["failure"] is None


def test_a_pull_that_does_not_fit_leaves_the_disk_as_it_was(
        mount, save, new_store, new_mount, remote, work, monkeypatch):
    write_tree(save, {f"{number}.area": noise(10 * MIB, number) for number in range(9)})
    tractfs("push", mount, remote)
    disk = Disk(work / "disk", 128 * MIB)
    small = new_mount(new_store(disk.path / "store"))
    tractfs("save", write_tree(small / "game", {"slot": "first"}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(disk.path / "cache"))
    free = disk.free()
    assert "does not fit" in tractfs("pull", small, remote, status=1).stderr
    assert os.listdir(small) == ["game"]
    assert disk.free() > free - 2 * MIB
    tractfs("save", write_tree(small / "game", {"slot": noise(20 * MIB)}))


def test_a_dry_run_changes_nothing_and_says_what_would_move(mount, save, new_mount, remote):
    write_tree(save, {"area": noise(MIB)})
    planned = tractfs_json("push", mount, remote, "--dry-run")
    assert os.listdir(remote) == []
    assert planned["bytes"] == tractfs_json("push", mount, remote)["bytes"]
    planned = tractfs_json("pull", there := new_mount(), remote, "--dry-run")
    assert [each["outcome"] for each in planned["saves"]] == ["created"]
    assert planned["pending_bytes"] > MIB and os.listdir(there) == []


def test_a_remote_is_listed_and_checked_with_no_store(mount, save, remote):
    tractfs("save", write_tree(save, {"area": noise(50 * KIB)}))
    tractfs("push", mount, remote)
    [listed] = tractfs_json("list", remote)["saves"]
    assert (listed["name"], listed["size"], listed["checkpoints"]) == ("world", 50 * KIB, 1)
    assert "all is sound" in tractfs("check", remote).stdout
    [data] = remote.glob("*.data")
    flip_middle(data)
    report = tractfs("check", remote, status=1).stdout
    assert data.name in report and "damaged world" in report


@pytest.fixture
def rclone_calls(work, monkeypatch):
    require("rclone")
    script = f'#!/bin/sh\necho >>"{work}/calls"\nexec "{shutil.which("rclone")}" "$@"\n'
    (write_tree(work / "bin", {"rclone": script}) / "rclone").chmod(0o755)
    monkeypatch.setenv("PATH", str(work / "bin"), prepend=":")
    return work / "calls"


def test_rclone_takes_connection_strings_and_no_filters(mount, save, remote, work, rclone_calls,
                                                        monkeypatch):
    monkeypatch.setenv("RCLONE_EXCLUDE", "*.data")
    monkeypatch.setenv("RCLONE_CONFIG_DRIVE_TYPE", "alias")
    write_tree(save, {"area": "text"})
    tractfs("sync", mount, f"drive,remote={remote.parent}:saves", cwd=work)
    assert list(remote.glob("*.data")) and not list(work.glob("drive,*"))
    assert tractfs_json("stats", mount)["sync"]["remote"] == "drive,...:saves"
    rclone_calls.unlink()
    tractfs("sync", mount, f"drive,remote={remote.parent}:saves")
    assert len(rclone_calls.read_text()) == 1


def test_an_encrypted_configuration_names_the_way_out(mount, save, work, monkeypatch):
    require("rclone")
    text = "# Encrypted rclone configuration File\n\nRCLONE_ENCRYPT_V0:\n" + "A" * 80
    monkeypatch.setenv("RCLONE_CONFIG", str(write_tree(work, {"conf": text}) / "conf"))
    complaint = tractfs("push", mount, "drive:saves", status=1).stderr
    assert "encrypted" in complaint and "RCLONE_PASSWORD_COMMAND" in complaint


@pytest.mark.usefixtures("new_mount")
def test_a_stalled_server_ends_a_push_and_does_not_hold_a_game_up(work, remote):
    require("rclone")
    machine = Machine(work, "desktop")
    machine.environment["RCLONE_CONFIG_CLOUD_TYPE"] = "local"
    machine.write("start")
    machine.tractfs("adopt", machine.saves)
    machine.tractfs("sync", f"cloud:{remote}")
    with socket.create_server((LOOPBACK, 0)) as silent:
        machine.environment |= {
            "RCLONE_CONFIG_CLOUD_TYPE": "webdav", "NO_PROXY": LOOPBACK,
            "RCLONE_CONFIG_CLOUD_URL": f"http://{LOOPBACK}:{silent.getsockname()[1]}"}
        began = time.time()
        assert "does not answer" in machine.play("on")
        assert (machine.saves / "slot").stat().st_mtime - began < 10
        machine.environment["RCLONE_TIMEOUT"] = "2s"
        assert "stalled for 2 seconds" in machine.tractfs("sync", status=1)


def fill_and_thin(mount, save, address):
    for step in range(1, 7):
        run(ROOT / "scripts/workloads/openworld", save, step, "--side", 1)
        tractfs("save", write_tree(save, {"passing": noise(MIB, step)}), f"step{step}")
        if step % 2 == 0:
            tractfs("push", mount, address)
    for step in range(1, 5):
        tractfs("rm", save / f".checkpoints/step{step}")
    tractfs("reclaim", mount)


@pytest.mark.long
def test_a_prune_comes_close_to_the_compacted_size(mount, save, new_mount, remote):
    fill_and_thin(mount, save, remote)
    pruned = tractfs_json("prune", mount, remote, "--grace", "0")
    mount.stop()
    tractfs("reclaim", mount.store, "--compact")
    print("pruned", pruned["before"], pruned["after"], "compacted", mount.store.size())
    assert pruned["after"] < 1.25 * mount.store.size() < pruned["before"]
    mount.start()
    tractfs("pull", there := new_mount(), remote)
    assert read_tree(there.path) == read_tree(mount.path)
    assert checkpoints(there / "world") == ["step5", "step6"]


def test_a_prune_on_s3_beside_a_push_and_a_pull(mount, save, new_mount, s3):  # noqa: F811
    address = "s3:saves/store"
    pusher, puller = new_mount(), new_mount()
    for step in range(3):
        tractfs("save", write_tree(save, {"area": noise(MIB, step)}), f"step{step}")
    tractfs("push", mount, address)
    for step in range(2):
        tractfs("rm", save / f".checkpoints/step{step}")
    tractfs("reclaim", mount)
    write_tree(pusher / "other", {"area": noise(MIB, 0)})
    commands = [("prune", mount, address, "--grace", "0"), ("push", pusher, address),
                ("pull", puller, address)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda command: tractfs(*command), commands))
    assert tractfs_json("prune", mount, address, "--grace", "0")["after"] < 2.1 * MIB
    tractfs("pull", fresh := new_mount(), address)
    assert read_tree(fresh.path) == {"world/area": noise(MIB, 2), "other/area": noise(MIB, 0)}


def test_the_servers_guide_brings_one_region_of_a_map_back(work):
    places = list(itertools.product((-2048, -11, -10, 0, 9, 10), (-2048, -1, 0, 2047),
                                    (-25, -1, 0, 9, 10)))
    for name in ("old", "new"):
        with contextlib.closing(sqlite3.connect(work / name)) as world, world:
            world.execute("CREATE TABLE blocks (pos INT PRIMARY KEY, data BLOB)")
            world.executemany("INSERT INTO blocks VALUES (?, ?)",
                              [(z * 16777216 + y * 4096 + x, name) for x, y, z in places])
    with contextlib.closing(sqlite3.connect(work / "new")) as world:
        world.executescript(blocks("servers.md", "sql").replace("/data/old/map.sqlite",
                                                                str(work / "old")))
        found = dict(world.execute("SELECT * FROM blocks"))
    for x, y, z in places:
        is_inside = -10 <= x <= 9 and 0 <= z <= 9
        assert found[z * 16777216 + y * 4096 + x] == ("old" if is_inside else "new")


def hold_back(objects, work):
    """Takes objects out of a remote, and returns a function that lets them arrive."""
    moves = [(path, work / path.name) for path in objects]
    for path, away in moves:
        path.rename(away)
    return lambda: [away.rename(path) for path, away in moves]


@pytest.mark.parametrize("how", ["missing", "cut short", "allocated but not written"])
def test_a_save_that_has_half_arrived_holds_up_no_other_and_status_shows_it(work, remote, how):
    desktop, deck = synced_pair(work, remote, {"slot": "start\n"})
    mount = desktop.store.with_name("mnt")
    earlier = set(remote.glob("*.data"))
    write_tree(mount / "another", {"area": noise(MIB)})
    desktop.tractfs("sync")
    late = {path: path.stat().st_size for path in set(remote.glob("*.data")) - earlier}
    desktop.play("desktop")
    arrive = hold_back(late, work)
    for path, size in late.items() if how != "missing" else []:
        path.write_bytes(bytes(size // 2 if how == "cut short" else size))

    assert "only part of 'another'" in deck.tractfs("sync", status=1)
    assert deck.slot() == ["start", "desktop"]
    assert "only part" not in deck.play("deck")
    assert "Only partly arrived: another" in deck.tractfs("status")
    arrive()
    deck.tractfs("sync")
    assert "partly" not in deck.tractfs("status")
    assert read_tree(deck.store.with_name("mnt") / "another") == {"area": noise(MIB)}
    desktop.tractfs("sync")
    assert desktop.slot() == ["start", "desktop", "deck"]


def test_a_pulled_state_that_had_no_checkpoint_is_a_step_back_after_play(work, remote):
    desktop, deck = synced_pair(work, remote, {"slot": "start\n"})
    desktop.write("pushed at once")
    desktop.tractfs("sync")
    deck.tractfs("sync")
    deck.write("ruined")
    deck.tractfs("back", deck.saves)
    assert deck.slot() == ["pushed", "at", "once"]
    deck.tractfs("back", deck.saves)
    assert deck.slot() == ["start"]


def test_a_state_pulled_into_a_mount_is_a_step_back_after_play(mount, save, new_mount, remote):
    there = new_mount(auto=True)
    for text in ("first", "second"):
        tractfs("push", write_tree(save, {"player": text}).parent, remote)
        tractfs("pull", there, remote)
    write_tree(there / "world", {"player": "ruined"})
    for text in ("second", "first"):
        tractfs("back", there / "world")
        assert (there / "world/player").read_text() == text


def test_a_setting_alone_is_pushed_and_the_pull_says_that_it_came(mount, save, new_mount, remote):
    there = new_mount()
    tractfs("sync", mount, remote)
    tractfs("sync", there, remote)
    tractfs("config", save, "keep-daily", "365", "ignore", "dynmap")
    assert tractfs_json("stats", mount)["sync"]["unpushed"] == ["world"]
    tractfs("push", mount, remote)
    said = tractfs("sync", there, remote).stdout
    assert "took settings from the remote: keep-daily, ignore" in said
    settings = tractfs_json("config", there / "world")
    assert (settings["keep-daily"], settings["ignore"]) == (365, ["dynmap"])


def test_a_prune_after_forget_and_rm_spares_both_and_then_says_what_waits(work, remote):
    desktop, _ = synced_pair(work, remote, {"slot": "start\n"})
    desktop.play("desktop")
    desktop.tractfs("forget", desktop.saves)
    desktop.tractfs("push", desktop.store, remote)
    said = desktop.tractfs("prune", desktop.store, remote, "--grace", "0")
    assert "kept 2 removed checkpoints that can still be undeleted" in said
    assert [save["checkpoints"] for save in tractfs_json("list", remote)["saves"]] == [2]

    desktop.tractfs("untrack", desktop.saves)
    desktop.tractfs("rm", desktop.store.with_name("mnt") / "quest")
    said = desktop.tractfs("prune", desktop.store, remote, "--grace", "0")
    assert "kept for as long as it can be undeleted" in said
    assert [save["name"] for save in tractfs_json("list", remote)["saves"]] == ["quest"]

    desktop.tractfs("reclaim", desktop.store)
    before = set(remote.iterdir())
    said = desktop.tractfs("prune", desktop.store, remote)
    assert "dropped it" in said and "a prune after 20" in said
    assert before < set(remote.iterdir())
    desktop.tractfs("prune", desktop.store, remote, "--grace", "0")
    assert list(remote.iterdir()) == []
