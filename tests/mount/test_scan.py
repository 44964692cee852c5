"""scan: finding games' saves by a manifest, and tracking them."""

import glob
import os

import pytest

from players import (MANIFEST, answering, home, install_game, install_steam, overview, scan,
                     unmount_default_stores, write_manifest)
from support import ROOT, require, run, tractfs, tractfs_json, wait_until
from trees import assert_same_tree, read_tree, snapshot, write_tree

CDDA, QUEST = "Cataclysm: Dark Days Ahead", "Tomb Quest"


@pytest.fixture(autouse=True)
def default_stores(work, new_mount):
    yield
    unmount_default_stores(work)


@pytest.fixture
def native():
    return write_tree(home() / ".local/share/cataclysm-dda/save", {"world/hero": "alive"})


@pytest.fixture
def proton(work):
    library = work / "SD card [2]/library"
    install_steam(library)
    user = install_game(library, 4100, QUEST, "TombQuest")
    return write_tree(user / "documents/MY GAMES/tomb quest/765/saves", {"slot1.sav": "level 3"})


def entries(**patterns):
    return "".join(f'{title}:\n  files:\n    "{pattern}": {{}}\n  steam: {{id: 4100}}\n'
                   for title, pattern in patterns.items())


def test_scan_finds_native_flatpak_proton_and_wine_saves_and_writes_nothing(native, proton, work):
    write_manifest()
    write_tree(home() / ".config/cataclysm-dda", {"options": "not a save"})
    flatpak = write_tree(home() / ".var/app/org.cataclysmdda.CataclysmDDA/data/cataclysm-dda/save",
                         {"world/hero": "boxed"})
    wine = write_tree(work / "wine/drive_c/users/me/My Documents/My Games/Tomb Quest/1/Saves",
                      {"slot": "1"})
    before = snapshot(home())
    assert scan("--prefix", work / "wine") == {CDDA: [native, flatpak], QUEST: [proton, wine]}
    assert f"{QUEST}: 7 B in 1 file, not protected\n  {proton}\n" in tractfs("scan").stdout
    assert_same_tree(home(), before)
    assert "no drive_c" in tractfs("scan", "--prefix", work, status=1).stderr


def test_scan_finds_saves_in_steams_directories_and_in_a_flatpak_steams_home():
    sandbox = home() / ".var/app/com.valvesoftware.Steam"
    steam = install_steam(root=sandbox / ".local/share/Steam")
    install_game(steam, 4100, QUEST, "TombQuest")
    write_manifest(entries(Base="<base>/Saves", Cloud="<root>/userdata/<storeUserId>/<storeGameId>",
                           Boxed="<xdgConfig>/tq/**/*.sav", Globbed="<base>/*.sav"))
    game = write_tree(steam / "steamapps/common/TombQuest", {"saves/1": "a", "A.SAV": "b"})
    cloud = write_tree(steam / "userdata/77/4100", {"remote/slot": "c"})
    boxed = write_tree(sandbox / ".config/tq", {"deep/er/slot.sav": "d"})
    # Entries with one Steam id are one game.
    assert scan() == {"Base": [game / "saves", cloud, boxed / "**/*.sav",
                               game / "*.[sS][aA][vV]"]}
    assert all(game["protected"] for game in tractfs_json("scan", "--track")["games"])
    assert overview()["Base"]["files"] == 4


def test_saves_that_an_uninstalled_game_left_are_found_by_its_directory():
    steam = install_steam()
    install_game(steam, 1, "Another", "Taken")
    saves = write_tree(steam / "steamapps/common/Left/saves", {"1": "a"})
    write_tree(steam / "steamapps/common/Taken/saves", {"1": "another game's"})
    write_manifest(entries(Left="<base>/saves", Taken="<base>/saves"))
    assert scan() == {"Left": [saves]}


def test_wines_two_names_for_a_directory_give_one_path(proton):
    write_manifest()
    (proton.parents[4] / "My Documents").symlink_to("documents")
    assert scan()[QUEST] == [proton]


@pytest.mark.parametrize("pattern", [
    "<home>", "<home>/*", "<xdgConfig>", "<xdgData>/*/save", "<home>/.local", "<base>", "/",
    "<base>/**/*.exe", "<base>/..", "<winDocuments>/My Games", "<root>", "<home>/**/hero"])
def test_scan_leaves_out_manifest_paths_that_match_far_too_much(native, proton, pattern):
    write_manifest(MANIFEST + entries(Greedy=pattern))
    assert "too wide" in tractfs("scan", "--track").stdout
    assert sorted(overview()) == [CDDA, QUEST]


def test_tracking_twice_or_beside_an_adopted_game_changes_nothing(native, proton):
    sequel = f'Sequel:\n  files:\n    "{glob.escape(str(proton))}/slot1.sav": {{}}\n'
    write_manifest(MANIFEST + sequel)
    tractfs("adopt", native)
    assert len(tractfs_json("scan", "--track")["tracked"]) == 1
    again = tractfs_json("scan", "--track")
    assert again["tracked"] == []
    assert {game["title"]: game["protection"] for game in again["games"]} == {
        CDDA: "adopted", QUEST: "tracked", "Sequel": "tracked"}
    assert [game["save"] for game in overview().values()] == [
        "Cataclysm-Dark-Days-Ahead", "Tomb-Quest"]


def test_the_preview_says_when_the_stores_files_would_replace_those_found(native):
    write_manifest()
    assert "replaces" not in tractfs("scan", "--track").stdout
    tractfs("untrack", native)
    assert "tracking replaces these files" in tractfs("scan").stdout


@pytest.mark.parametrize("answer, tracked", [(b"\n", []), (b"Yes\n", [CDDA])])
def test_on_a_terminal_scan_shows_what_it_would_track_and_asks(native, answer, tracked):
    write_manifest()
    done = answering(answer, "scan", "--track")
    assert str(native) in done.stdout and "[y/N]" in done.stderr
    assert list(overview()) == tracked


def test_with_no_manifest_scan_says_where_to_get_one(work):
    assert "tractfs scan --update" in tractfs("scan").stderr
    assert "No such file" in tractfs("scan", "--manifest", work / "none", status=1).stderr


@pytest.mark.parametrize("text, cause", [
    ("A:\n  files:\n\t<home>/a: {}\n", "line 3: found character"),
    ('A: {}\n"B:\n', "line 3: found unexpected end"),
    ("A:\n  files:\n    - <home>/a\n", "line 3: in 'A', files must be a mapping"),
    ("A:\n  steam:\n    id: 12x\n", "line 3: in 'A', a Steam id must be a whole number"),
    ("A:\n  files:\n    *.sav: {}\n", "line 3"),
    ("A: {}\nB\xe9: {}\n", "line 2: invalid"),
    ("A: " + "[" * 100_000, "line 1: lists and mappings are nested"),
    ("<html>Not Found</html>", "line 1: expected a name"),
    ("", "is empty")], ids=range(9))
def test_a_malformed_manifest_gets_its_line_and_cause(work, text, cause):
    (work / "list.yaml").write_bytes(text.encode("latin-1"))
    assert cause in tractfs("scan", "--manifest", work / "list.yaml", status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_games(native, proton, encoding):
    files = [write_manifest(), home() / ".local/share/Steam/steamapps/libraryfolders.vdf"]
    for path in files:
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert scan() == {CDDA: [native], QUEST: [proton]}


def test_anchors_aliases_and_unknown_fields_are_understood(native):
    write_manifest("Base: &base\n  files: {<xdgData>/cataclysm-dda/save/: }\n  new: [1, {a: b}]\n"
                   "Copy: *base\nMerged: {<<: *base}\nNickname: {alias: Base}\nEmpty:\n")
    assert scan() == {"Base": [native], "Copy": [native], "Merged": [native]}


def test_a_broken_file_of_steams_is_named_and_the_rest_is_still_found(native, proton):
    write_manifest()
    write_tree(home() / ".local/share/Steam/steamapps", {"appmanifest_7.acf": '"AppState"\n{\n"a'})
    done = tractfs("scan")
    assert "appmanifest_7.acf, line 3" in done.stderr and str(proton) in done.stdout


@pytest.mark.watchdog(400)
def test_scan_track_play_ruin_go_back_and_play_on(proton):
    require("cataclysm")
    play, save = ROOT / "scripts/workloads/play-cdda", home() / ".local/share/cataclysm-dda/save"
    run(play, save, 1)
    write_manifest()
    tractfs("scan", "--track")
    assert not save.is_symlink() and not proton.is_symlink()

    tractfs("run", save, "--", play, save, 2)
    tractfs("run", "--", "sh", "-c", 'printf "level 4" >"$0"', proton / "slot1.sav",
            env={**os.environ, "SteamAppId": "4100"})
    played, counts = read_tree(save), {title: game["checkpoints"]
                                       for title, game in overview().items()}
    for character in save.glob("*/*.sav"):
        character.write_text("garbage")
    write_tree(proton, {"slot1.sav": "garbage", "stray": ""})
    wait_until(lambda: all(game["checkpoints"] > counts[title]
                           for title, game in overview().items()), "the automatic checkpoints")

    for path in (save, proton):
        tractfs("back", path)
    assert (read_tree(save), read_tree(proton)) == (played, {"slot1.sav": b"level 4"})
    # A step fails unless the save is as the step before left it.
    tractfs("run", save, "--", play, save, 3)
