"""A remote that a release wrote must pull the same in every later one, and take further pushes.

Never change them. golden/remote-2 has every feature of format 2; docs/format.md says how it was
made. Two machines wrote golden/remote-1 with tractfs 1.0.0 (f61b5d0):

world   pushed twice by "desktop", then pulled, changed and pushed by "laptop". It has named,
        automatic and undo checkpoints, and records whose bases are in earlier objects.
duel    changed on both machines, so it has two heads.

golden/remote-1.json is the `inventory` of a new store after that release pulled the remote. Its
trees were equal to those of the two machines. So it is with golden/remote-2.json, which
test_golden_store.py compares with the store that pushed it.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

from support import noise, tractfs, tractfs_json, version
from tracked import daemon  # noqa: F401
from trees import read_tree, snapshot, write_tree

GOLDEN = Path(__file__).parent / "golden"


def tree_inventory(root):
    tree = snapshot(root)
    for name, facts in tree.items():
        if facts["type"] == "-":
            facts["version"] = version(root / name)
    return tree


def inventory(mount, names=None):
    """Those saves or all, their checkpoints, and every path in them, in the types that JSON has."""
    saves = {}
    for name in names or sorted(os.listdir(mount)):
        save = mount / name
        saves[name] = {"next": tree_inventory(save), "checkpoints": [
            {**{field: each[field] for field in ("name", "kind", "time", "prev")},
             "tree": tree_inventory(save / ".checkpoints" / each["name"])}
            for each in tractfs_json("list", save)["checkpoints"]]}
    return json.loads(json.dumps(saves, default=bytes.hex))


def released_inventory(name="remote-1"):
    """What an ordinary user pulls is theirs; root keeps the owners."""
    def own(facts):
        if "owner" in facts and os.geteuid() != 0:
            facts["owner"] = [os.geteuid(), os.getegid()]
        return facts
    return json.loads((GOLDEN / f"{name}.json").read_text(), object_hook=own)


@pytest.fixture
def remote(work):
    return shutil.copytree(GOLDEN / "remote-1", work / "remote")


def test_the_golden_remote_pulls_whole(mount, remote):
    report = tractfs_json("pull", mount, remote)
    assert (report["ignored"], report["lost_checkpoints"]) == ([], 0)
    expected = released_inventory()
    assert expected.keys() == {"world", "duel", "duel.from-desktop"}
    assert {each["kind"] for each in expected["world"]["checkpoints"]} == {
        "named", "automatic", "undo"}
    assert inventory(mount) == expected
    tractfs("reclaim", mount, "--compact")
    tractfs("check", mount.remount())
    assert inventory(mount) == expected
    assert read_tree(remote) == read_tree(GOLDEN / "remote-1")


def test_a_push_on_top_of_the_golden_remote_sends_only_what_is_new(mount, new_mount, remote):
    tractfs("pull", mount, remote)
    world = mount / "world"
    area = (world / "areas/0_0.area").read_bytes()
    write_tree(world, {"areas/0_0.area": area + noise(100), "player": "years later"})
    tractfs("save", world, "later")

    report = tractfs_json("push", mount, remote, "world")
    assert [save["outcome"] for save in report["saves"]] == ["updated"]
    assert 0 < report["bytes"] < len(area) // 4
    assert read_tree(GOLDEN / "remote-1").items() < read_tree(remote).items()

    other = new_mount()
    tractfs("pull", other, remote)
    pulled = inventory(other)
    assert pulled == inventory(mount)
    assert pulled["world"]["checkpoints"][:-1] == [
        {**each, "prev": False} for each in released_inventory()["world"]["checkpoints"]]
    tractfs("check", other)


@pytest.fixture
def second_remote(work):
    return shutil.copytree(GOLDEN / "remote-2", work / "remote")


def test_the_second_golden_remote_pulls_whole_but_for_what_was_retired(mount, second_remote):
    assert tractfs_json("check", second_remote)["ok"]
    report = tractfs_json("pull", mount, second_remote)
    assert (report["ignored"], report["lost_checkpoints"]) == ([], 0)
    if os.environ.get("WRITE_GOLDEN"):
        with open(GOLDEN / "remote-2.json", "x") as file:
            print(json.dumps(inventory(mount), indent=1, sort_keys=True), file=file)
    expected = released_inventory("remote-2")
    assert expected.keys() == {"Voyage", "duel", "duel.from-laptop", "packed", "quest"}
    assert inventory(mount) == expected
    tractfs("check", mount.remount())
    assert read_tree(second_remote) == read_tree(GOLDEN / "remote-2")


def test_a_new_machine_knows_the_second_golden_remotes_game_and_places_its_files(
        daemon, second_remote, work):  # noqa: F811
    mount = daemon()
    tractfs("pull", mount, second_remote)
    data, config = work / "home/.local/share/Quest", work / "home/.config/Quest"
    report = tractfs_json("track", data, config / "keys.ini")
    assert (report["save"], report["outcome"]) == ("quest", "reconnected")
    assert (data / "slot").read_text() == "at the gate\n"
    assert read_tree(config) == {"keys.ini": b"jump=space\n"}

    write_tree(data, {"slot": "years later"})
    tractfs("save", data, "later")
    report = tractfs_json("push", mount, second_remote, "quest")
    assert [save["outcome"] for save in report["saves"]] == ["updated"]
