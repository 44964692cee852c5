"""Where scan finds games: Steam's folders and accounts, other launchers, and Ludusavi's files."""

import json
import os
import struct

import pytest

from players import (home, install_game, install_steam, overview, scan, unmount_default_stores,
                     write_manifest)
from support import tractfs, tractfs_json
from trees import write_tree

QUEST = """\
"Tomb Quest: Redux":
  files:
    <winAppData>/tq: {tags: [save], when: [{os: windows}]}
    <xdgData>/tq: {tags: [save], when: [{os: linux}]}
    <base>/saves: {tags: [save]}
  installDir: {TQR: {}}
  gog: {id: 1207}
  id: {lutris: tq-redux}
  steam: {id: 4100}
"""
TITLE = "Tomb Quest: Redux"
ID64 = 76561197960265728


@pytest.fixture(autouse=True)
def default_stores(work, new_mount):
    yield
    unmount_default_stores(work)


def save_in(directory):
    return write_tree(directory, {"slot": "progress"})


def save_in_prefix(prefix, user="me"):
    return save_in(prefix / f"drive_c/users/{user}/AppData/Roaming/tq")


def write_json(directory, files):
    write_tree(directory, {name: json.dumps(value) for name, value in files.items()})


def patterns():
    (result,) = tractfs_json("scan", "--track")["tracked"]
    return " ".join(result["patterns"]).lower()


def test_with_no_manifest_the_saves_in_steams_folders_are_offered_by_title():
    steam = install_steam()
    install_game(steam, 4100, "Tomb Quest", "TQ")
    install_game(steam, 4200, "Never Played", "NP")
    cloud, left = (save_in(steam / f"userdata/55/{app}/remote") for app in (4100, 4300))
    save_in(steam / "userdata/55/760/remote/4100/screenshots")
    assert scan() == {"Tomb Quest": [cloud], "Steam 4300": [left]}
    tractfs("scan", "--track")
    assert sorted(overview()) == ["Steam 4300", "Tomb Quest"]


def test_root_is_each_library_and_ubisofts_launcher(work):
    steam, card = install_steam(work / "card"), work / "card"
    install_game(card, 1, "Carded", "Carded")
    drive = install_game(steam, 2, "Launched", "Launched").parents[1]
    write_manifest("Carded: {files: {<root>/steamapps/common/Carded/saves: }, steam: {id: 1}}\n"
                   "Launched:\n  steam: {id: 2}\n"
                   "  files: {<root>/savegames/<storeUserId>/77: {when: [{store: uplay}]}}\n")
    carded = save_in(card / "steamapps/common/Carded/saves")
    launched = save_in(drive / "Program Files (x86)/Ubisoft/Ubisoft Game Launcher/savegames/a/77")
    assert scan() == {"Carded": [carded], "Launched": [launched]}


def shortcuts(title, app, directory):
    return (b"\0shortcuts\0\x000\0\x02appid\0" + struct.pack("<I", app) + b"\x01AppName\0" +
            title.encode() + b'\0\x01StartDir\0"' + bytes(directory) +
            b'"\0\0tags\0\x08\x08\x08\x08')


def test_a_program_added_to_steam_is_found_by_its_title(work):
    write_manifest(QUEST)
    steam = install_steam()
    saves = [save_in(work / "tq/saves"),
             save_in_prefix(steam / "steamapps/compatdata/3000000001/pfx", "steamuser")]
    whole = shortcuts("TOMB QUEST™ - Redux", 3000000001, work / "tq")
    config = write_tree(steam / "userdata/55/config", {"shortcuts.vdf": whole})
    assert scan() == {TITLE: saves}
    for size in range(1, len(whole) - 1, 7):
        write_tree(config, {"shortcuts.vdf": whole[:size]})
        assert "shortcuts.vdf is damaged" in tractfs("scan").stderr


@pytest.mark.parametrize("prefix", [
    ".wine", ".local/share/bottles/bottles/Gaming", ".local/share/wineprefixes/old",
    ".var/app/com.usebottles.bottles/data/bottles/bottles/Gaming", "Games/tomb-quest-redux"])
def test_the_usual_wine_prefixes_need_no_flag(prefix):
    write_manifest(QUEST)
    saves = save_in_prefix(home() / prefix)
    assert scan() == {TITLE: [saves]}


def test_games_in_gogs_folder_are_found_by_title_or_directory():
    write_manifest(QUEST)
    saves = [save_in(home() / "GOG Games/Tomb Quest Redux/game/saves"),
             save_in(home() / ".wine/drive_c/GOG Games/tqr/Saves")]
    assert sorted(scan()[TITLE]) == sorted(saves)


@pytest.mark.parametrize("root", [".config", ".var/app/com.heroicgameslauncher.hgl/config"])
@pytest.mark.parametrize("store", ["gog", "epic", "amazon", "sideload"])
def test_heroics_games_are_found_in_their_directories_and_prefixes(work, root, store):
    write_manifest(QUEST)
    saves = [save_in(work / "game/saves"), save_in_prefix(work / "prefix/pfx", "steamuser")]
    place = {"platform": "Windows", "install_path": str(work / "game")}
    game = {"app_name": "1207", "title": "Tomb Quest Redux: Gold Edition"}
    records = {
        "gog": {"gog_store/installed.json": {"installed": [{"appName": "1207", **place}]}},
        "epic": {"legendaryConfig/legendary/installed.json": {"1207": {**game, **place}}},
        "amazon": {"store_cache/nile_library.json": {"library": [{**game, "install": place}]}},
        "sideload": {"sideload_apps/library.json": {"games": [
            {**game, "install": {"platform": "Windows"}, "folder_name": str(work / "game")}]}}}
    write_json(home() / root / "heroic", {
        **records[store], "GamesConfig/1207.json": {"1207": {"winePrefix": str(work / "prefix")}}})
    assert scan() == {TITLE: saves}


@pytest.mark.parametrize("name, heading", [
    ("tq-redux-1683516078.yml", ""), ("setup-1683516078.yml", "name: Tomb Quest Redux\n")])
def test_lutriss_games_are_found_by_slug_or_title(name, heading):
    write_manifest(QUEST)
    saves = [save_in(home() / "w/drive_c/GOG Games/Other/saves"), save_in_prefix(home() / "w")]
    write_tree(home() / ".local/share/lutris/games", {
        name: heading + "game:\n  exe: drive_c/GOG Games/Other/bin/tq.exe\n  prefix: ~/w\n",
        "broken.yml": "game: [\n"})
    assert scan() == {TITLE: saves}
    assert "broken.yml, line" in tractfs("scan").stderr


def test_a_game_may_bring_its_own_manifest():
    steam = install_steam()
    install_game(steam, 9, "Homemade", "hm")
    game = write_tree(steam / "steamapps/common/hm", {
        ".ludusavi.yaml": "Homemade:\n  files:\n    ./progress: {}\n", "progress/1": "a"})
    assert scan() == {"Homemade": [game / "progress"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ludusavis_custom_games_and_roots_count(work, encoding):
    write_manifest(QUEST + "Replaced: {files: {<home>/.listed: }}\n")
    own, more = save_in(home() / "own"), save_in(work / "more")
    save_in(home() / ".listed")
    saves = [save_in(work / "epic/TQR/saves"), save_in_prefix(work / "wines/TQR"), more]
    config = f"""\
roots:
  - {{store: epic, path: "{work}/ep*"}}
  - {{store: otherWine, path: "{work}/wines/<game>"}}
customGames:
  - {{name: Replaced, integration: override, files: [~/own]}}
  - {{name: "{TITLE}", integration: extend, files: ["{more}"]}}
  - {{name: Mine, files: [<winAppData>/tq], winePrefix: ["{work}/bottle"]}}
  - {{name: Ignored, ignore: true, files: [~/.listed]}}
"""
    mine = save_in_prefix(work / "bottle")
    write_tree(home() / ".config/ludusavi",
               {"config.yaml": config.replace("\n", "\r\n").encode(encoding)})
    assert scan() == {TITLE: saves, "Replaced": [own], "Mine": [mine]}


def test_a_rule_has_the_patterns_of_the_system_that_the_game_runs_on():
    write_manifest(QUEST)
    user = install_game(install_steam(), 4100, TITLE, "TQR")
    save_in(user / "AppData/Roaming/tq")
    found = patterns()
    assert "common/tqr/saves" in found and ".local/share/tq" not in found


def test_of_two_prefixes_the_one_in_use_counts(work, monkeypatch):
    write_manifest(QUEST)
    steam = install_steam(work / "card")
    install_game(steam, 4100, TITLE, "TQR")
    old, new = (save_in_prefix(library / "steamapps/compatdata/4100/pfx", "steamuser")
                for library in (steam, work / "card"))
    os.utime(old / "slot", (1e9, 1e9))
    assert scan() == {TITLE: [new]}
    monkeypatch.setenv("STEAM_COMPAT_DATA_PATH", str(steam / "steamapps/compatdata/4100"))
    assert scan() == {TITLE: [old]}


def test_each_account_gets_a_save_and_the_first_gets_what_is_nobodys():
    write_manifest("Tide:\n  steam: {id: 700}\n"
                   "  files: {<xdgData>/tide/<storeUserId>: , <xdgData>/tide-scores: }\n")
    steam, data = install_steam(), home() / ".local/share"
    install_game(steam, 700, "Tide", "Tide")
    write_tree(steam / "config", {"loginusers.vdf": (
        f'"users" {{ "{ID64 + 11}" {{ "PersonaName" "Ann" }} '
        f'"{ID64 + 22}" {{ "PersonaName" "Bob B" }} "{ID64 + 33}" {{ }} }}')})
    anns = [data / f"tide/{ID64 + 11}", data / "tide/offline", data / "tide-scores"]
    bobs = [data / f"tide/{ID64 + 22}", steam / "userdata/22/700/remote"]
    for directory in anns + bobs:
        save_in(directory)
    result = tractfs_json("scan", "--track")
    assert [(game["account"], game["paths"]) for game in result["games"]] == [
        (11, list(map(str, anns))), (22, list(map(str, bobs)))]
    assert [(save["save"], save["files"]) for save in result["tracked"]] == [
        ("Tide", 3), ("Tide-Bob-B", 2)]
    assert sorted(overview()) == ["Tide", "Tide (Bob B)"]


def test_brackets_in_a_pattern_are_a_name_or_a_range():
    write_manifest('A: {files: {"<xdgData>/[Studio] A/*.sav": }}\n'
                   'B: {files: {"<xdgData>/bee/slot[0-9]": }}\n')
    write_tree(home() / ".local/share",
               {"[Studio] A/1.sav": "a", "bee/slot1": "b", "bee/slots": ""})
    assert [save["files"] for save in tractfs_json("scan", "--track")["tracked"]] == [1, 1]
