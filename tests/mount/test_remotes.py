"""push, pull and check --repair --from, with a directory, with rclone and with an S3 server."""

import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import (KIB, MIB, PROGRAM, ROOT, checkpoints, lacking, noise, require, run, tractfs,
                     tractfs_json, wait_until)
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree

LOOPBACK = "127.0.0.1"
SLOW_AND_IMPATIENT = {"RCLONE_BWLIMIT": "12M", "RCLONE_LOW_LEVEL_RETRIES": "1"}


def outcomes(*arguments):
    return {save["local"]: save["outcome"] for save in tractfs_json(*arguments)["saves"]}


def flip_middle(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x10
    path.write_bytes(data)


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.fixture
def remote(work):
    return work / "remote"


@pytest.fixture(params=["directory", "rclone"])
def address(request, remote):
    if request.param == "directory":
        return remote
    require("rclone")
    return f":local:{remote}"


def test_a_pull_gives_back_every_save_with_its_checkpoints(mount, save, new_mount, address):
    write_varied_tree(save)
    tractfs("save", save, "first")
    write_tree(save, {"areas/3_4.area": noise(300_000) + b"more"})
    write_tree(mount / "other $(save)", {"player": "other"})
    assert outcomes("push", mount, address) == {"world": "created", "other $(save)": "created"}
    there = new_mount()
    tractfs("pull", there, address)
    assert_same_tree(there.path, mount.path)
    assert_same_tree(there / "world/.checkpoints/first", save / ".checkpoints/first")
    for command, where in (("push", mount), ("push", there), ("pull", there), ("pull", mount)):
        assert tractfs_json(command, where, address)["bytes"] == 0
    tractfs("load", there / "world", "--discard")
    assert (there / "world/areas/3_4.area").read_bytes() == noise(300_000)


def test_unmounted_stores_push_and_pull_named_saves(mount, new_store, new_mount, remote):
    for name in "abc":
        write_tree(mount / name, {"area": noise(50 * KIB, name)})
    mount.stop()
    assert outcomes("push", mount.store, remote, "a", "b").keys() == {"a", "b"}
    other = new_store()
    assert "no save named 'c'" in tractfs("pull", other, remote, "c", status=1).stderr
    tractfs("pull", other, remote, "b")
    other.check()
    assert read_tree(new_mount(other).path) == {"b/area": noise(50 * KIB, "b")}


def test_wrong_remotes_and_saves_are_refused(mount, save, remote):
    assert "holds no saves" in tractfs("pull", mount, remote, status=1).stderr
    assert "wrld" in tractfs("push", mount, remote, "wrld", status=1).stderr
    for inside in (mount.store.path, mount / "remote"):
        assert "directory of its own" in tractfs("push", mount, inside, status=1).stderr
    without_rclone = tractfs("push", mount, "drive:saves", status=1,
                             env={**os.environ, "PATH": "/nonexistent"})
    assert "rclone is not installed" in without_rclone.stderr


def test_a_save_goes_back_and_forth_and_the_remote_only_grows(mount, new_mount, remote):
    here, there, objects = mount, new_mount(), {}
    for turn in range(5):
        write_tree(here / "world", {"area": noise(MIB) + noise(100, turn), f"turn{turn}": "x"})
        tractfs("save", here / "world", f"turn{turn}")
        tractfs("push", here, remote)
        tractfs("reclaim", there, "--compact")
        assert outcomes("pull", there, remote) == {"world": "updated" if turn else "created"}
        assert_same_tree(there.path, here.path)
        assert objects.items() < (objects := read_tree(remote)).items()
        here, there = there, here
    assert checkpoints(here / "world") == [f"turn{turn}" for turn in range(5)]
    assert sum(map(len, objects.values())) < 1.1 * MIB


def test_a_pull_never_overwrites_changes_that_were_not_pushed(mount, save, new_mount, remote):
    there = new_mount()
    tractfs("push", mount, remote)
    tractfs("pull", there, remote)
    write_tree(there / "world", {"player": "there"})
    for text in ("here", "here again"):
        write_tree(save, {"player": text})
        tractfs("push", mount, remote)
        [copy] = outcomes("pull", there, remote)
        assert copy.startswith("world.from-")
        assert read_tree(there.path) == {"world/player": b"there", f"{copy}/player": text.encode()}


def test_two_machines_that_push_at_once_both_keep_their_save(mount, save, new_mount, address):
    write_tree(save, {"area": noise(MIB)})
    machines = [mount, new_mount()]
    tractfs("push", mount, address)
    tractfs("pull", machines[1], address)
    states = [noise(MIB) + noise(MIB, 1) + noise(MIB, 2 + number) for number in range(2)]
    for machine, state in zip(machines, states):
        write_tree(machine / "world", {"area": state})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda machine: tractfs("push", machine, address), machines))
    for machine in (*machines, new_mount()):
        tractfs("pull", machine, address)
        assert sorted(read_tree(machine.path).values()) == sorted(states)
    assert [(machine / "world/area").read_bytes() for machine in machines] == states


def test_a_machine_that_removes_and_pulls_a_diverged_save_supersedes_neither(new_mount, remote):
    first, second, bystander = new_mount(), new_mount(), new_mount()
    for machine in (first, second):
        write_tree(machine / "world", {"player": machine.path.name})
    for words in (("push", first), ("pull", bystander), ("push", second)):
        tractfs(*words, remote)
    tractfs("rm", bystander / "world")
    for words in (("pull", bystander), ("push", bystander), ("pull", first)):
        tractfs(*words, remote)
    assert (first / "world/player").read_text() == "mnt1"
    assert sorted(read_tree(first.path).values()) == [b"mnt1", b"mnt2"]


@pytest.mark.parametrize("rotation", [
    "rm -rf world.bak; mv world world.bak; mkdir world; echo $0 >world/player",
    "mkdir -p new; echo $0 >new/player; rm -r world; mv new world"])
def test_an_engine_that_rotates_its_directory_does_not_diverge_from_itself(
        mount, save, new_mount, remote, rotation):
    there = new_mount()
    (mount / "new").mkdir()
    tractfs("push", mount, remote)
    for turn in range(4):
        run("sh", "-ec", rotation, turn, cwd=mount)
        tractfs("push", mount, remote)
        tractfs("pull", there, remote)
    assert read_tree(there.path) == read_tree(mount.path)


def test_both_sides_of_a_divergence_keep_their_history_and_survive_a_swap(new_mount, remote):
    first, second, third = new_mount(), new_mount(), new_mount()
    tractfs("save", write_tree(first / "world", {"player": "base"}), "boss")
    for words in (("push", first), ("pull", second), ("pull", third)):
        tractfs(*words, remote)
    for machine in (first, second):
        write_tree(machine / "world", {"player": machine.path.name})
        tractfs("push", machine, remote)
    tractfs("pull", third, remote)
    assert [checkpoints(save) for save in third.path.iterdir()] == [["boss"], ["boss"]]
    [copy] = third.path.glob("world.from-*")
    run("sh", "-ec", 'mv world mine; mv "$0" world; mv world "$0"; mv mine world', copy.name,
        cwd=third)
    tractfs("push", third, remote)
    tractfs("pull", fresh := new_mount(), remote)
    assert sorted(read_tree(fresh.path).values()) == [b"mnt1", b"mnt2"]


def test_a_pin_reaches_a_machine_that_has_the_checkpoint(mount, save, new_mount, remote):
    there = new_mount()
    tractfs("save", write_tree(save, {"area": "first"}), "first")
    undo = tractfs_json("load", write_tree(save, {"area": "second"}))["undo"]
    for _ in range(2):
        tractfs("push", mount, remote)
        tractfs("pull", there, remote)
        assert checkpoints(there / "world") == checkpoints(save)
        undo = tractfs("pin", save / ".checkpoints" / undo, "car").stdout.strip()


def test_a_diverged_save_with_a_long_name_is_copied_once(new_mount, remote):
    machines = [new_mount(), new_mount()]
    for machine in machines:
        write_tree(machine / ("w" * 200), {"player": machine.path.name})
        tractfs("push", machine, remote)
    for _ in range(2):
        tractfs("pull", machines[0], remote)
    assert len(os.listdir(machines[0])) == 2


def test_copies_of_a_diverged_save_do_not_multiply(new_mount, remote):
    machines = [new_mount(), new_mount()]
    for machine in machines:
        write_tree(machine / "world", {"player": machine.path.name})
    for command in ("push", "pull") * 3:
        for machine in machines:
            tractfs(command, machine, remote)
    assert [len(os.listdir(machine)) for machine in machines] == [2, 2]
    [copy] = machines[0].path.glob("world.from-*")
    write_tree(copy, {"player": "played on"})
    assert outcomes("push", machines[0], remote)[copy.name] == "created"
    tractfs("pull", machines[1], remote)
    assert sorted(read_tree(machines[1].path).values()) == [b"mnt1", b"mnt2", b"played on"]


def test_equal_saves_that_two_machines_made_apart_stay_one_save(new_mount, remote, work):
    machines = [new_mount(), new_mount()]
    original = write_tree(work / "world", {"player": "same"})
    for machine in machines:
        run("cp", "-a", original, machine)
    for command in ("push", "pull", "push"):
        for machine in machines:
            tractfs(command, machine, remote)
    for machine in (*machines, new_mount()):
        tractfs("pull", machine, remote)
        assert read_tree(machine.path) == {"world/player": b"same"}


def test_a_pull_leaves_out_a_checkpoint_that_the_remote_has_lost(mount, save, new_mount, remote):
    tractfs("save", write_tree(save, {"area": noise(MIB, 1)}), "lost")
    tractfs("push", mount, remote)
    [victim] = remote.glob("*.data")
    tractfs("save", write_tree(save, {"area": noise(MIB, 2)}), "kept")
    tractfs("push", mount, remote)
    victim.unlink()
    there = new_mount()
    assert "1 checkpoint" in tractfs("pull", there, remote, status=1).stderr
    assert read_tree(there.path) == {"world/area": noise(MIB, 2)}
    assert checkpoints(there / "world") == ["kept"]
    tractfs("check", there)
    tractfs("push", mount, remote)
    tractfs("pull", there, remote)
    assert checkpoints(there / "world") == ["kept", "lost"]


def test_a_pull_does_not_fetch_again_what_was_thinned(mount, save, remote):
    tractfs("save", write_tree(save, {"area": "first"}))
    undo = tractfs_json("load", write_tree(save, {"area": noise(MIB)}))["undo"]
    tractfs("push", mount, remote)
    tractfs("rm", save / ".checkpoints" / undo)
    tractfs("reclaim", mount)
    assert tractfs_json("pull", mount, remote)["bytes"] == 0


@pytest.mark.parametrize("harm", [flip_middle, cut_short, os.unlink])
@pytest.mark.parametrize("suffix", ["data", "keys"])
def test_a_damaged_remote_gives_no_save_until_a_push_mends_it(
        mount, save, new_mount, remote, suffix, harm):
    write_tree(save, {"area": noise(MIB), "only-in-first": noise(50 * KIB, 1)})
    tractfs("save", save, "first")
    tractfs("push", mount, remote)
    [victim] = remote.glob(f"*.{suffix}")
    (save / "only-in-first").unlink()
    write_tree(save, {"area": b"new" + noise(MIB)})
    tractfs("push", mount, remote)
    harm(victim)
    there = new_mount()
    complaint = tractfs("pull", there, remote, status=1).stderr
    assert os.listdir(there) == []
    if harm is flip_middle:
        assert victim.name in complaint
        victim.unlink()
    tractfs("push", mount, remote)
    tractfs("pull", there, remote)
    assert_same_tree(there.path, mount.path)
    assert_same_tree(there / "world/.checkpoints/first", save / ".checkpoints/first")


def test_a_pull_fails_if_a_damaged_root_may_hide_a_later_state(mount, save, new_mount, remote):
    tractfs("push", mount, remote)
    earlier = set(remote.glob("*.root"))
    write_tree(save, {"player": "later"})
    tractfs("push", mount, remote)
    [root] = set(remote.glob("*.root")) - earlier
    flip_middle(root)
    there = new_mount()
    assert root.name in tractfs("pull", there, remote, status=1).stderr
    root.unlink()
    tractfs("push", mount, remote)
    tractfs("pull", there, remote)
    assert_same_tree(there.path, mount.path)


def test_a_pull_gets_past_a_download_that_was_cut_short(mount, save, new_store, remote, work):
    other = new_store()
    tractfs("push", mount, remote)
    tractfs("pull", other, remote)
    write_tree(save, {"area": noise(MIB)})
    tractfs("push", mount, remote)
    for cache in (work / "home/.cache/tractfs").iterdir():
        for data in remote.glob("*.data"):
            (cache / data.name).write_bytes(data.read_bytes()[:1000])
    assert outcomes("pull", other, remote) == {"world": "updated"}


@pytest.mark.parametrize("mounted", [False, True])
@pytest.mark.parametrize("harm", [flip_middle, os.unlink])
def test_check_heals_a_store_from_a_remote(mount, save, remote, harm, mounted):
    for step in range(3):
        write_tree(save, {"area": noise(2 * MIB) + noise(100, step), "player": f"step {step}"})
        tractfs("save", save, f"step{step}")
    expected = snapshot(save)
    tractfs("push", mount, remote)
    mount.stop()
    mount.store.remove_parity()
    harm(max(mount.store.path.glob("*.pack"), key=os.path.getsize))
    where = mount.start() if mounted else mount.store
    tractfs("check", where, status=1)
    tractfs("check", where, "--repair", "--from", remote)
    mount.remount()
    tractfs("check", mount)
    assert_same_tree(save, expected)


def test_a_later_push_sends_about_what_the_store_grew_by(mount, save, remote):
    for step in range(1, 5):
        before = mount.settled_size()
        run(ROOT / "scripts/workloads/openworld", save, step, "--side", 2)
        tractfs("save", save)
        grown = mount.settled_size() - before
        sent = tractfs_json("push", mount, remote)
        assert sent["bytes"] <= 2 * grown + 16_000
        assert sent["objects"] == 3


def test_a_push_of_several_rounds_resumes_after_it_is_killed(mount, save, new_store, remote, work):
    write_tree(save, {f"{number}.area": noise(30 * MIB, number) for number in range(6)})
    with subprocess.Popen([PROGRAM, "push", mount, remote]) as push:
        wait_until(lambda: list(work.glob("home/.cache/tractfs/*/*.keys")), "a round to begin")
        push.kill()
    assert tractfs_json("push", mount, remote, timeout=60)["bytes"] < 181 * MIB
    other = new_store()
    tractfs("pull", other, remote, timeout=60)
    tractfs("extract", other, "world", work / "copy")
    assert_same_tree(work / "copy", save)


class S3Server:
    """SeaweedFS, on loopback only."""

    SERVICES = ("master", "volume", "filer", "s3")
    KEY, SECRET = "tractfs-test", "not-a-secret"

    def __init__(self, program, home):
        self.program, self.home = program, home
        self.process = None
        flags = [f"-{service}.port{kind}" for service in self.SERVICES for kind in ("", ".grpc")]
        listeners = [socket.create_server((LOOPBACK, 0)) for _ in flags]
        self.ports = {flag: each.getsockname()[1] for flag, each in zip(flags, listeners)}
        for listener in listeners:
            listener.close()
        write_tree(home, {"s3.json": json.dumps({"identities": [{
            "name": "test", "actions": ["Admin", "Read", "Write", "List"],
            "credentials": [{"accessKey": self.KEY, "secretKey": self.SECRET}]}]})})

    def rclone_settings(self):
        return {"TYPE": "s3", "PROVIDER": "Other", "ENV_AUTH": "false",
                "ACCESS_KEY_ID": self.KEY, "SECRET_ACCESS_KEY": self.SECRET,
                "ENDPOINT": f"http://{LOOPBACK}:{self.ports['-s3.port']}"}

    def start(self):
        # With the log of its last election there, the master takes 15 s to start. No data is in it.
        shutil.rmtree(self.home / f"m{self.ports['-master.port']}", ignore_errors=True)
        with open(self.home / "log", "ab") as log:
            self.process = subprocess.Popen(
                [self.program, "server", f"-dir={self.home}", f"-ip={LOOPBACK}",
                 f"-ip.bind={LOOPBACK}", "-master.telemetry=false", "-master.peers=none",
                 "-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0",
                 "-s3", f"-s3.ip.bind={LOOPBACK}", "-s3.port.iceberg=0", "-s3.config=s3.json",
                 f"-s3.localSocket={self.home}/s3", f"-filer.localSocket={self.home}/filer",
                 *(f"{flag}={port}" for flag, port in self.ports.items())],
                cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                # A new master stalls uploads for 15 s if it has to make a second volume.
                env={**os.environ, "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"})
        wait_until(self.takes_objects, "the S3 server", 90)

    def takes_objects(self):
        assert self.process.poll() is None, (self.home / "log").read_text()[-4000:]
        return run("rclone", "rcat", "--retries=1", "--low-level-retries=1", "s3:saves/probe",
                   input="probe", status=None).returncode == 0

    def objects(self):
        return run("rclone", "lsf", "s3:saves/store", status=None).stdout.split()

    def kill(self):
        self.process.kill()
        self.process.wait()
        for service in self.SERVICES:
            port = self.ports[f"-{service}.port.grpc"]
            Path(f"/tmp/seaweedfs-{service}-grpc-{port}.sock").unlink(missing_ok=True)


@pytest.fixture
def s3(work, monkeypatch):
    require("rclone")
    program = shutil.which("weed") or shutil.which(ROOT / "build/tools/bin/weed")
    if not program:
        lacking("SeaweedFS is not installed")
    server = S3Server(program, work / "s3")
    for name in [name for name in os.environ if name.startswith(("AWS_", "RCLONE_"))]:
        monkeypatch.delenv(name)
    for name, value in server.rclone_settings().items():
        monkeypatch.setenv(f"RCLONE_CONFIG_S3_{name}", value)
    try:
        server.start()
        yield server
    finally:
        server.kill()


def test_a_push_resumes_after_the_s3_server_is_killed(mount, save, new_mount, s3):
    write_tree(save, {f"{number}.area": noise(12 * MIB, number) for number in range(4)})
    with subprocess.Popen([PROGRAM, "push", mount, "s3:saves/store"], stderr=subprocess.PIPE,
                          env={**os.environ, **SLOW_AND_IMPATIENT}, text=True) as push:
        while not any(name.endswith(".keys") for name in s3.objects()):
            assert push.poll() is None, push.stderr.read()
        s3.kill()
        assert "cannot write to s3:saves/store" in push.stderr.read()
    assert push.returncode == 1
    s3.start()
    there = new_mount()
    assert "holds no saves" in tractfs("pull", there, "s3:saves/store", status=1).stderr
    assert tractfs_json("push", mount, "s3:saves/store")["bytes"] < 33 * MIB
    tractfs("pull", there, "s3:saves/store")
    assert_same_tree(there.path, mount.path)
