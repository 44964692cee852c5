"""list and extract on a remote, with no store."""

import os
import shutil
from pathlib import Path

import pytest

from support import KIB, MIB, noise, require, tractfs, tractfs_json
from trees import assert_same_tree, read_tree, snapshot, write_tree, write_varied_tree

TURNS = 60


def assert_no_scratch():
    cache = Path(os.environ["XDG_CACHE_HOME"])
    assert not [path for path in cache.rglob("*") if path.is_file()]


def lose_the_machine(mount):
    mount.stop()
    shutil.rmtree(mount.store)
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])


@pytest.fixture
def pushed(mount, save, remote):
    for name in ("first", "second"):
        tractfs("save", write_tree(save, {"area": name}), name)
    tractfs("note", save, "first", "before the raid")
    write_tree(save, {"area": "unsaved"})
    tractfs("push", mount, remote)
    return remote


@pytest.mark.parametrize("by_rclone", [False, True])
def test_a_save_is_listed_and_extracted_from_the_remote_alone(mount, save, pushed, work, by_rclone):
    if by_rclone:
        require("rclone")
    address = f":local:{pushed}" if by_rclone else pushed
    own = tractfs_json("list", save)["checkpoints"]
    lose_the_machine(mount)
    before = snapshot(pushed)
    listed = tractfs_json("list", address, "world")["checkpoints"]
    assert [{**item, "machine": None} for item in listed] == own
    for number, (path, flags, text) in enumerate([
            ("world", [], b"unsaved"), ("world/.checkpoints/first", [], b"first"),
            ("World/", ["--at", "now"], b"second"), ("world", ["--at", own[0]["time"]], b"first"),
            ("world", ["--at", f"id:{own[1]['id']}"], b"second")]):
        tractfs("extract", address, path, work / f"out{number}", *flags)
        assert read_tree(work / f"out{number}") == {"area": text}
    assert_no_scratch()
    assert "before the raid" in tractfs("list", f"{address}/world").stdout
    assert snapshot(pushed) == before


def test_every_kind_of_file_comes_back(mount, save, remote, work):
    write_varied_tree(save)
    tractfs("push", mount, remote)
    tractfs("extract", remote, "world", work / "from remote")
    tractfs("extract", mount, "world", work / "from store")
    assert_same_tree(work / "from remote", work / "from store")


def test_what_the_remote_lacks_is_refused_by_name(pushed, work):
    write_tree(work / "full", {"mine": "x"})
    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    for words, cause in [(["wrld", work / "out"], "no save named 'wrld'"),
                         (["world/.checkpoints/third", work / "out"], "named third"),
                         (["world", work / "out", "--at", "2001-01-01"], "that old"),
                         (["world", work / "out", "--at", "id:7"], "with that id"),
                         (["world/absent", work / "out"], "absent"),
                         (["world", work / "full"], "not empty"),
                         (["world", pushed / "out"], "in the remote itself")]:
        assert cause in tractfs("extract", pushed, *words, status=1).stderr
    assert not (work / "out").exists()
    assert_no_scratch()


def state_at(turn):
    log = noise(20 * KIB, "log") + str(turn).encode()
    return {"map": noise(60 * KIB, turn), "fixed": noise(20 * KIB), "log": log}


@pytest.mark.parametrize("how", ["at once", "bit by bit", "pruned"])
def test_one_state_is_fetched_without_its_history(mount, save, remote, work, how):
    for turn in range(TURNS):
        large = noise(4 * MIB, "large") if turn == 20 else b""
        tractfs("save", write_tree(save, {**state_at(turn), "large": large}), f"turn{turn}")
        if how != "at once":
            tractfs("push", mount, remote)
    tractfs("push", mount, remote)
    if how == "pruned":
        tractfs("prune", mount, remote, "--grace", "0")
    assert sum(path.stat().st_size for path in remote.iterdir()) < 8 * MIB
    for turn, most in ((TURNS - 1, 1.3 if how == "bit by bit" else 0.6), (21, 2.2), (40, 2.2)):
        out = work / f"out{turn}"
        result = tractfs_json("extract", remote, f"world/.checkpoints/turn{turn}", out)
        assert read_tree(out) == {**state_at(turn), "large": b""}
        assert result["fetched"] < most * MIB


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: os.truncate(path, 10),
                                  lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_lost_object_is_named_and_the_rest_comes_back(mount, save, remote, work, harm):
    files = {"small": b"kept", "large": noise(MIB)}
    write_tree(save, {"large": files["large"][:MIB // 2]})
    tractfs("push", mount, remote)
    lost = max(remote.glob("*.data"), key=lambda path: path.stat().st_size)
    # A directory of its own, since the first push's index could be a base of this one's.
    write_tree(mount / "other", files)
    tractfs("push", mount, remote)
    harm(lost)
    result = tractfs_json("extract", remote, "other", work / "out", "--partial", status=1)
    assert result["ignored"] == [lost.name]
    assert [item["path"] for item in result["lost"]] == ["large"]
    assert (work / "out/small").read_text() == "kept"
    assert (work / "out/large.partial").read_bytes()[-KIB:] == files["large"][-KIB:]
    assert lost.name in tractfs("extract", remote, "other", work / "again", status=1).stdout


def test_an_older_state_does_not_pass_for_one_whose_root_is_damaged(mount, save, pushed, work):
    earlier = set(pushed.glob("*.root"))
    write_tree(save, {"area": "latest"})
    tractfs("push", mount, pushed)
    [root] = set(pushed.glob("*.root")) - earlier
    os.truncate(root, 20)
    said = tractfs("extract", pushed, "world", work / "out", status=1).stderr
    assert root.name in said and "later state" in said
    assert read_tree(work / "out") == {"area": b"unsaved"}


def test_either_side_of_a_diverged_save_can_be_had(mount, save, pushed, new_mount, work):
    there = new_mount()
    tractfs("pull", there, pushed)
    for where, name in ((there, "there"), (mount, "here")):
        tractfs("save", write_tree(where / "world", {"area": name}), name)
        tractfs("push", where, pushed)
    listed = tractfs_json("list", pushed, "world")
    assert [item["name"] for item in listed["checkpoints"]] == ["first", "second", "there", "here"]
    other = listed["heads"][1]["name"]
    assert other in tractfs("extract", pushed, "world", work / "newest").stderr
    tractfs("extract", pushed, other, work / "other", "--at", "now")
    assert (work / "newest/area").read_text() == "here"
    assert (work / "other/area").read_text() == "there"
