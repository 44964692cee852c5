"""The commands must take what a release stored as it was meant.

tests/core/test_golden_2.c compares the golden store's bytes. This has the program read the
properties that only it knows, and the file that connects a tracked save.
"""

import json
import shutil
from pathlib import Path

import pytest

from support import tractfs, tractfs_json
from test_golden_remote import GOLDEN, inventory
from tracked import STAGED, daemon, data_directory, default_store  # noqa: F401
from trees import read_tree, write_tree

GOLDEN_STORE = Path(__file__).parents[1] / "core/golden/2"


@pytest.fixture
def store():
    return shutil.copytree(GOLDEN_STORE, default_store())


def by_save(games):
    return {game["save"]: game for game in games}


def test_the_golden_store_and_what_it_pushed_are_equal(store, daemon):  # noqa: F811
    pulled = json.loads((GOLDEN / "remote-2.json").read_text())
    assert inventory(daemon("ro"), pulled.keys()) == pulled


def test_the_golden_stores_settings_mean_what_they_did(store):
    of_store = {"keep-all": 3600, "keep-hourly": 24, "keep-daily": 14, "keep-weekly": None,
                "max-size": None, "undelete-days": 36500, "shrink": False, "push-interval": 900,
                "ignore": ["*.tmp"]}
    of_world = {**of_store, "keep-all": 7200, "keep-hourly": 48, "keep-daily": 60,
                "keep-weekly": 100, "max-size": 1 << 30, "undelete-days": 36000,
                "ignore": ["cache/", "*.bak"]}
    for where, expected in ((store, of_store), (store / "world", of_world)):
        found = tractfs_json("config", where)
        assert {key: found[key] for key in expected} == expected


def test_the_golden_store_knows_its_games_remotes_and_conflict(store):
    status = tractfs_json("status")
    games = by_save(status["games"])
    assert [games["Voyage"][field] for field in ("kind", "paths", "origin")] == [
        "adopted", ["/home/player/.local/share/Voyage"], ["<xdgData>/Voyage"]]
    assert [games["quest"][field] for field in ("kind", "title")] == ["unconnected", "Quest"]
    assert status["scrub"]["time"].startswith("2024-10-04") and status["scrub"]["packs"]

    sync = status["sync"]
    assert (sync["remote"], sync["automatic"]) == ("/dev/null/backup", True)
    assert sync["last_push"].startswith("2024-10-05T03:00")
    assert "world" in sync["unpushed"] and "packed" not in sync["unpushed"]
    assert [other["failure"]["message"] for other in sync["others"]] == ["it is not plugged in"]
    assert [(each["save"], each["copy"], each["there"]["machine"])
            for each in sync["conflicts"]] == [("duel", "duel.from-laptop", "laptop")]


@pytest.mark.parametrize("slot, has_log, settled, problems", [
    pytest.param("in the keep\n", True, "in the keep\n", ["overtaken"], id="untouched"),
    pytest.param("in the keep\n", False, "at the gate\n", [], id="half written"),
    pytest.param("played on\n", True, "played on\n", ["overtaken"], id="played on")])
def test_a_load_that_the_golden_store_left_unfinished_is_settled_once(store, work, slot, has_log,
                                                                      settled, problems):
    data = write_tree(work / "data", {"slot": slot, STAGED + "1": "at the", STAGED + "2/file": ""})
    tractfs("extract", store, "quest", work / "stored")
    log = (work / "stored/xdgdata-quest/game.log").read_bytes()
    if has_log:
        (data / "game.log").write_bytes(log)
    config = write_tree(work / "config", {"keys.ini": "jump=space\n", "other": "not tracked"})
    connection = {"id": "0123456789abcdef0123456789abcdef", "links": [], "drives": [], "roots": [
        {"base": str(config), "place": "xdgconfig-quest", "globs": ["keys.ini"]},
        {"base": str(data), "place": "xdgdata-quest", "globs": []}]}
    write_tree(data_directory(), {"tracking/quest/connection": json.dumps(connection)})
    quest = by_save(tractfs_json("status")["games"])["quest"]
    assert quest["kind"] == "tracked"
    assert [problem["kind"] for problem in quest["problems"]] == problems
    assert read_tree(data) == {"slot": settled.encode(), "game.log": log}
    assert by_save(tractfs_json("status")["games"])["quest"]["problems"] == []

    tractfs("load", store / "quest", "gate")
    assert (data / "slot").read_text() == "at the gate\n"
    assert read_tree(config) == {"keys.ini": b"jump=space\n", "other": b"not tracked"}
    assert by_save(tractfs_json("status")["games"])["quest"]["problems"] == []
