"""The commands and the library must take the third golden files as they were meant.

golden_story.py made them. tests/core/test_golden_3.c compares the stores' bytes, and
test_golden_coverage.c checks that they hold every feature.
"""

import gzip
import json
import os
import re
import shutil
import zlib

import pytest

import golden_story as story
from library_calls import HAS_PICTURE, IS_IN_RING, IS_PREV, KEEP_THERE, Library
from region_files import read_folder
from support import ROOT, Store, records, tractfs, tractfs_json
from test_golden_remote import inventory, released_inventory
from test_golden_store import by_save
from tracked import daemon, data_directory, default_store  # noqa: F401
from trees import read_tree, write_tree

# flake8: noqa: F811

PULLED = story.GOLDEN / "remote-3.json"
# Only earlier releases wrote these, and the second golden store has them.
OLD_KEYS = {"loads", "inflated-first-format", "unfinished"}


@pytest.fixture
def store():
    return shutil.copytree(story.GOLDEN_STORE, default_store())


@pytest.fixture
def remote(work):
    return shutil.copytree(story.GOLDEN_REMOTE, work / "remote")


@pytest.fixture
def home(store, work):
    """The side files too, as if the story had been played in this test's home."""
    files = read_tree(story.GOLDEN_SIDE_FILES)
    # With "seen", these directories would rightly be taken for those of a reinstall.
    write_tree(data_directory(), {
        name: data.replace(bytes(story.HOME), bytes(work / "home"))
        for name, data in files.items() if not name.endswith("/seen")})
    write_tree(work / "home", {"manifest.yaml": files["manifest.yaml"]})
    return work / "home"


def files_of(save, checkpoint=""):
    """Of a save in an unmounted store."""
    out = save.parent.with_name("extracted")
    shutil.rmtree(out, ignore_errors=True)
    tractfs("extract", save.parent, f"{save.name}/.checkpoints/{checkpoint}" if checkpoint
            else save.name, out)
    return read_tree(out)


def listed(save, *options):
    return {each["name"]: each for each in tractfs_json("list", save, *options)["checkpoints"]}


def parents(save):
    timeline = tractfs_json("timeline", save)["checkpoints"]
    names = {each["id"]: each["name"] for each in timeline}
    return {each["name"]: names.get(each["parent"]) for each in timeline}


def without_owners(saves):
    """Who they are depends on who mounts."""
    return json.loads(json.dumps(saves), object_hook=lambda facts: facts | {"owner": None})


def test_the_test_of_coverage_names_every_key_that_the_code_defines():
    sources = [path.read_text() for top in ("core", "fs") for path in (ROOT / top).rglob("*.[ch]")]
    keys = set(re.findall(r'^#define \w+_(?:PROPERTY|KEY) "(.+)"', "".join(sources), re.M))
    coverage = (ROOT / "tests/core/test_golden_coverage.c").read_text()
    # The options for mounting are kept in a side file.
    assert keys - set(re.findall(r"'s ([-\w]+)\"", coverage)) <= OLD_KEYS | {"mount-options"}
    assert {"note", "identity", "tracked"} < keys


def test_the_third_golden_remote_pulls_whole_but_for_what_was_retired(new_mount, remote):
    mount = new_mount()
    assert tractfs_json("check", remote)["ok"]
    report = tractfs_json("pull", mount, remote)
    assert (report["ignored"], report["lost_checkpoints"]) == ([], 0)
    if os.environ.get("WRITE_GOLDEN"):
        with open(PULLED, "x") as file:
            print(json.dumps(inventory(mount), indent=1, sort_keys=True), file=file)
    expected = released_inventory("remote-3")
    assert "slots" in expected and not {"gone", "server"} & expected.keys()
    assert inventory(mount) == expected
    tractfs("check", mount.remount())
    assert read_tree(remote) == read_tree(story.GOLDEN_REMOTE)


def test_the_third_golden_store_and_what_it_pushed_are_equal(store, daemon):
    # Which side of a conflict is the copy differs between machines.
    pulled = {name: save for name, save in json.loads(PULLED.read_text()).items()
              if not name.startswith(("duel", "Quest"))}
    assert without_owners(inventory(daemon("ro"), pulled.keys())) == without_owners(pulled)


@pytest.fixture(params=["stored", "pulled"])
def either(request, work):
    """The golden store, or a new one that has pulled what that pushed."""
    if request.param == "stored":
        return request.getfixturevalue("store")
    tractfs("init", work / "new")
    tractfs("pull", work / "new", request.getfixturevalue("remote"))
    return work / "new"


def test_compressed_files_have_their_plain_bytes(either):
    assert {name: gzip.decompress(data) for name, data in files_of(either / "slots").items()} == {
        f"autosave-{turn}.gz": story.slot_text(turn) for turn in range(story.SLOTS)}
    for turn in range(3):
        packed = files_of(either / "packed", f"v{turn}")["long"]
        assert zlib.decompress(packed) == story.long_text(turn)


def test_the_older_slots_are_stored_small(store):
    """So the store is an example of live areas that are derived."""
    [slots] = [each for each in tractfs_json("du", store)["saves"] if each["name"] == "slots"]
    assert slots["stored"] < slots["logical"] / 2


def test_checkpoints_have_their_notes_kinds_machines_and_times(either):
    tree, trip, quick = (listed(either / name) for name in ("tree", "trip", "quick"))
    assert tree["north"]["note"] == "Two keys left,\nand the café is shut"
    assert [name for name in tree if tree[name]["kind"] == "automatic"] == ["south"]
    assert tree["north"]["machine"] == (None if either == default_store() else "desktop")
    assert {name: (each["machine"], each["note"]) for name, each in trip.items()} == {
        "train": ("laptop", "from the desktop"), "hotel": ("laptop", None),
        "beach": ("laptop", "from the laptop")}
    assert list(quick) == ["quick", "slow clock"]
    assert quick["slow clock"]["time"].startswith("2025-03-01T09")
    assert files_of(either / "quick", "quick") == {"slot": b"second"}


def test_checkpoints_have_their_parents_and_grafts(either):
    assert parents(either / "tree") == {
        "start": None, "north": "start", "south": "start", "mixed": "south"}
    assert files_of(either / "tree") == {"a": b"north", "b": b"start", "c": b"start"}
    # By its parents alone, each would go back to the state in "south".
    assert "no earlier state" in tractfs("back", either / "tree/b", status=1).stderr
    assert tractfs_json("back", either / "tree/a")["checkpoint"] == "start"


def test_imports_keep_their_place_and_are_not_imported_again(either, work):
    archive = either / "archive"
    assert parents(archive) == {"import-20200102-000000": None, "today": "2020-02-03",
                                "2020-02-03": "import-20200102-000000"}
    assert files_of(archive, "2020-02-03") == {"slot": b"from a zip"}
    backup = write_tree(work / "2020-01-02", {"slot": "from a folder"})
    report = tractfs_json("import", archive, backup, env=os.environ | {"TZ": "UTC"})
    assert (report["imported"], report["skipped"]) == (0, 1)


def test_settings_that_travel_have_arrived(either):
    assert tractfs_json("config", either / "trip")["keep-daily"] == 90
    assert tractfs_json("config", either / "Knight")["exclude"] == ["*.bak"]
    assert tractfs_json("config", either / "tree")["undelete-days"] == 36500


def test_the_settings_and_commands_mean_what_they_did(home):
    of_store = {
        "keep-all": 36500 * 86400, "keep-hourly": 12, "keep-daily": 20, "keep-weekly": 50,
        "max-size": 1 << 30, "undelete-days": 36500, "shrink": False, "push-interval": 1200,
        "auto-pull": False, "pull-interval": 1800, "auto-track": False, "push": True, "auto": 0,
        "interval": 0, "command-timeout": 120, "protect": False, "ignore": ["*.tmp"],
        "exclude": ["*.dump"], "before-checkpoint": "true before", "after-checkpoint": "true after",
        "on-problem": "true problem"}
    of_server = of_store | {
        "keep-all": 7200, "keep-hourly": 48, "keep-daily": 60, "keep-weekly": 100,
        "max-size": 1 << 29, "undelete-days": 36000, "push": False, "auto": 90, "interval": 600,
        "command-timeout": 45, "protect": True, "ignore": ["cache/"], "before-checkpoint": None,
        "after-checkpoint": "exit 3"}
    # The last is borrowed from the laptop's store.
    for save, expected in (("", of_store), ("server", of_server), ("trip", {"keep-weekly": 500})):
        found = tractfs_json("config", default_store() / save)
        assert {key: found[key] for key in expected} == expected
    assert "auto=off" in tractfs("config", default_store(), "mount-options").stdout


def test_loads_are_undone_in_turn(store):
    tree = store / "tree"
    assert tractfs_json("timeline", tree)["undo"]["paths"] == ["b", "c"]
    for expected in ((b"north", b"south", b"south"), (b"south",) * 3, (b"north",) * 3):
        tractfs("undo", tree)
        assert files_of(tree) == dict(zip("abc", expected))


def test_the_load_of_a_box_is_undone(store, work):
    def chunks():
        return read_folder(write_tree(work / "world", files_of(store / "craft")) / "DIM-1/region")
    undo = tractfs_json("timeline", store / "craft")["undo"]
    assert (undo["box"], undo["dimension"]) == ("0,0,15,15", "minecraft:the_nether")
    assert chunks() == story.chunks_of("new") | {(0, 0): story.chunks_of("old")[0, 0]}
    tractfs("undo", store / "craft")
    assert chunks() == story.chunks_of("new")


def test_what_was_forgotten_or_removed_comes_back(store):
    assert listed(store / "diary") == {}
    assert tractfs_json("undelete", store / "diary")["checkpoints"] == 2
    assert {name: each["prev"] for name, each in listed(store / "diary").items()} == {
        "revived": False, "wednesday": True}
    assert list(listed(store / "diary", "--removed")) == ["tuesday"]
    tractfs("undelete", store, "rotated.bak")
    assert list(listed(store / "rotated.bak")) == list(listed(store / "rotated")) == ["before"]


def test_a_fork_that_was_never_saved_goes_back_to_how_it_began(store):
    tractfs("load", store / "twig", "--discard")
    assert files_of(store / "twig") == dict.fromkeys("abc", b"north")


def test_inherited_checkpoints_are_told_from_a_saves_own(store):
    tractfs("forget", store / "reset", "--inherited")
    assert list(listed(store / "reset")) == ["second world"]


def test_the_caps_problems_and_remote_are_remembered(store, daemon):
    stats = tractfs_json("stats", store)
    assert stats["saves_over_cap"] == [{"name": "capped"}]
    assert {"name": "thinned"} in stats["saves_thinned_by_cap"]
    assert stats["sync"]["remote"] == str(story.REMOTE)
    assert stats["sync"]["last_push"].startswith("2025-03-01")

    def problems():
        return tractfs("status", store, "--check", status=1).stdout
    assert "damage" in problems() and "after-checkpoint failed with status 3" in problems()
    tractfs("sync", store, "off")
    tractfs("check", daemon())
    assert "damage" not in problems()


def test_a_conflict_is_merged_from_its_base(store):
    tractfs("sync", store, "off")
    conflicts = by_save(tractfs_json("stats", store)["sync"]["conflicts"])
    assert {name: (each["copy"], each["there"]["machine"], each["mergeable"])
            for name, each in conflicts.items()} == {
        "duel": ("duel.from-laptop", "laptop", True), "Quest": ("Quest.from-laptop", "laptop", False)}
    tractfs("resolve", store / "duel", "--keep", "both")
    assert files_of(store / "duel") == {"ours": b"1", "theirs": b"1"}


def test_the_store_is_in_step_with_its_remote_and_can_finish_the_prune(store, remote, work):
    for command in ("pull", "push"):
        report = tractfs_json(command, store, remote, "tree", "trip", "slots", "archive")
        assert {each["outcome"] for each in report["saves"]} == {"unchanged"}
    assert "push" in tractfs("push", store, remote, "server", status=1).stderr

    retired = set(os.listdir(remote))
    tractfs("prune", store, remote, "--grace", "0")
    assert any(name.endswith(".root") for name in retired - set(os.listdir(remote)))
    assert tractfs_json("check", remote)["ok"]
    tractfs("extract", remote, "tree", work / "out")
    assert read_tree(work / "out") == files_of(store / "tree")


def test_the_side_files_connect_the_tracked_games(home):
    saves = write_tree(home / ".local/share/knight/saves",
                       {"slot": "at the gate", "video.ini": "720p", "b.bak": "excluded"})
    profiles = write_tree(home / ".config/knight", {"ann.profile": "ann", "keys.ini": "other"})
    (home / ".local/share/rogue").mkdir()
    games = by_save(tractfs_json("status")["games"])
    assert [games["Knight"][field] for field in ("kind", "steam_id", "problems")] == [
        "tracked", 42, []]
    assert [problem["kind"] for problem in games["rogue"]["problems"]] == ["emptied"]
    assert (games["Voyage"]["kind"], games["Voyage"]["origin"]) == ("adopted", ["<xdgData>/Voyage"])
    assert games["puzzle"]["named"]

    tractfs("undo", "Knight")
    assert read_tree(saves) == {"slot": b"in the keep", "video.ini": b"720p", "b.bak": b"excluded"}
    assert read_tree(profiles) == {"ann.profile": b"ann", "keys.ini": b"other"}
    # Nothing was there when the game was tracked.
    write_tree(home / ".local/share/knight-graves", {"ann": "rip"})
    tractfs("save", "Knight", "buried")
    assert sorted(files_of(default_store() / "Knight").values()) == [b"ann", b"in the keep", b"rip"]
    assert [game["title"] for game in tractfs_json("scan")["games"]] == ["Knight"]


@pytest.fixture
def library():
    return Library()


@pytest.fixture
def engine_store(work):
    return shutil.copytree(story.GOLDEN_LIBRARY_STORE, work / "engine")


@pytest.fixture
def cloud(work):
    return shutil.copytree(story.GOLDEN_LIBRARY_FILES / "cloud", work / "cloud")


MAPS = {"maps/0_0": b"meadow", "maps/0_1": records(3000)}


def assert_is_boss(library, game):
    slot = library.slots(game)["Boss"]
    assert (slot["title"], slot["play_time"]) == (b"Before the boss", 90)
    assert library.fetched("slot_picture", game, "Boss") == story.PNG
    assert library.fetched("slot_extra", game, "Boss") == b"\0x"
    library.call("load", library.game(game), "Boss")
    assert library.areas(game) == MAPS | {"hero": b"at the gate"}


@pytest.mark.parametrize("source", ["store", "cloud"])
def test_the_library_finds_its_slots_ring_and_fork(library, source, engine_store, cloud, work):
    with library.open(engine_store if source == "store" else work / "new"):
        if source == "cloud":
            library.sync(cloud, "third")
        assert library.games() == ["duel", "fresh", "pristine", "veteran", "what if", "world"]
        assert library.areas("veteran") == {"turn": b"%d" % (story.SYNCS - 1)}
        assert library.areas("world") == MAPS | {"hero": b"unsaved"}
        autosave = IS_IN_RING | HAS_PICTURE
        assert [(name, slot["flags"]) for name, slot in library.slots("world").items()] == [
            ("Autosave 4", autosave | IS_PREV), ("Autosave 3", autosave), ("Autosave 2", autosave),
            (story.ODD_SLOT, HAS_PICTURE), ("Boss", HAS_PICTURE)]
        assert library.fetched("slot_picture", "world", story.ODD_SLOT) == story.JPEG
        assert library.fetched("slot_picture", "world", "Autosave 2") == b"pixels"
        library.save("world", "Autosave", ring=3)
        assert set(library.slots("world")) == {
            "Autosave 5", "Autosave 4", "Autosave 3", story.ODD_SLOT, "Boss"}
        for game in ("world", "what if"):
            assert_is_boss(library, game)
        assert library.slots("fresh") == {}
        library.call("discard", library.game("fresh"))
        assert library.areas("fresh") == MAPS


def test_the_library_resolves_its_conflict(library, engine_store, cloud):
    with library.open(engine_store):
        conflicts = library.sync(cloud, "desktop")
        assert {name: each["title"] for name, each in conflicts.items()} == {"duel": b"deck"}
        library.call("resolve", library.game("duel"), KEEP_THERE)
        assert library.areas("duel") == {"score": b"0 1"}
        assert set(library.slots("duel")) == {"Home", "Away"}
        assert library.sync(cloud, "desktop") == {}
    Store(engine_store).check()


def test_the_exported_slot_is_imported(library, work):
    with library.open(work / "new"):
        library.call("import", library.game("report"), story.GOLDEN_LIBRARY_FILES / "boss.slot", None)
        assert_is_boss(library, "report")
