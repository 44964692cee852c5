"""A tracked game is an identity and a set of patterns, whichever of its files exist today."""

import json
import os
import shutil
from pathlib import Path

import pytest

from machines import Machine
from players import install_game, install_steam, write_manifest
from support import checkpoints, tractfs, tractfs_json, wait_until
from tracked import daemon, run_with_fault, track  # noqa: F401
from trees import read_tree, states, write_tree

# flake8: noqa: F811

GOLDEN = Path(__file__).parent / "golden/tracked-2"
MANIFEST = (GOLDEN / "manifest.yaml").read_text() + """\
Knight:
  files:
    <winAppData>/Knight/Saves: {tags: [save], when: [{os: windows}]}
    <winDocuments>/Knight/*.log2: {tags: [save], when: [{os: windows}]}
    <xdgData>/knight/Saves: {tags: [save], when: [{os: linux}]}
  steam: {id: 42}
Climb:
  files:
    <base>/Saves/*.climb: {tags: [save], when: [{os: windows}]}
    <xdgData>/Climb/Saves: {tags: [save], when: [{os: linux}]}
  steam: {id: 43}
Deep:
  files:
    <xdgData>/deep/**/*.sav: {tags: [save]}
"""


class Player(Machine):
    def __init__(self, work, name, files=None):
        super().__init__(work, name)
        self.data = write_tree(self.home / ".local/share", files or {})
        self.remote = work / "remote"
        self.manifest = write_tree(self.home, {"games.yaml": MANIFEST}) / "games.yaml"

    def scan(self):
        return self.tractfs("scan", "--track", "--manifest", self.manifest)

    def sync(self):
        said = self.tractfs("sync", self.remote)
        assert "two places" not in said
        return said

    def files(self, game):
        return {name: data.decode() for name, data in read_tree(self.data / game).items()}

    def saves_here(self):
        return sorted(os.listdir(self.data / "tractfs/mnt"))

    def change(self, files, game):
        write_tree(self.data, files)
        self.tractfs("save", game)

    def install_knight(self, library=None):
        steam = self.data / "Steam"
        folders = f'"libraryfolders" {{ "1" {{ "path" "{self.home / "card"}" }} }}'
        write_tree(steam, {"steamapps/libraryfolders.vdf": folders})
        (self.home / "card/steamapps/compatdata").mkdir(parents=True, exist_ok=True)
        user = install_game(library or steam, 42, "Knight", "Knight")
        for directory in ("AppData/Roaming", "Documents"):
            (user / directory).mkdir(parents=True, exist_ok=True)
        return user


def data():
    return Path(os.environ["XDG_DATA_HOME"])


def test_what_the_patterns_match_later_is_watched_and_goes_back_too(daemon):
    mount = daemon("auto=0.2s")
    write_manifest(MANIFEST)
    user = install_game(install_steam(), 42, "Knight", "Knight")
    write_tree(user, {"AppData/Roaming/Knight/Saves/slot": "one"})
    write_tree(data(), {"quest/save/hero": "alive", "racer/drivers/ann/career.sav": "ann",
                        "tale/story.sav": "story", "deep/a/one.sav": "one", "deep/a/big.pak": "no"})
    tractfs("scan", "--track")
    later = {"Quest": data() / "quest/graveyard/old", "Tale": data() / "tale/rogue.sav",
             "Racer": data() / "racer/drivers/bob/career.sav", "Deep": data() / "deep/b/c/two.sav",
             "Knight": user / "Documents/KNIGHT/RUN.LOG2"}
    for path in later.values():
        write_tree(path.parent, {path.name: "later"})
    for game, path in later.items():
        wait_until(lambda: b"later" in states(mount / game)[-1].values(), f"{game}'s checkpoint")
        tractfs("back", mount / game)
        assert not path.exists()
    assert read_tree(mount / "Deep") == {"a/one.sav": b"one"}
    assert sorted(os.listdir(mount)) == sorted(later)
    assert not any(game["problems"] for game in tractfs_json("status")["games"])


def test_a_second_scan_changes_nothing(work):
    desktop = Player(work, "desktop", {"quest/save/hero": "alive"})
    desktop.scan()
    before = checkpoints(desktop.data / "tractfs/mnt/Quest")
    desktop.scan()
    assert checkpoints(desktop.data / "tractfs/mnt/Quest") == before
    write_tree(desktop.data, {"quest/graveyard/old": "rip"})
    desktop.scan()
    assert desktop.saves_here() == ["Quest"]


LAYOUTS = {"one": {"quest/save/hero": "hero"}, "other": {"quest/graveyard/old": "rip"},
           "both": {"quest/save/hero": "hero", "quest/graveyard/old": "rip"}}


@pytest.mark.parametrize("first, second", [("one", "both"), ("both", "one"), ("one", "other")])
@pytest.mark.parametrize("keep", ["here", "there"])
def test_machines_that_began_apart_with_other_files_end_with_one_save(work, first, second, keep):
    desktop, deck = Player(work, "desktop", LAYOUTS[first]), Player(work, "deck", LAYOUTS[second])
    for machine in (desktop, deck):
        machine.scan()
    desktop.sync()
    assert "two places" in deck.tractfs("sync", deck.remote, status=None)
    deck.tractfs("resolve", "Quest", "--keep", keep)
    deck.sync()
    desktop.sync()
    wanted = LAYOUTS[second if keep == "here" else first]
    for machine in (desktop, deck):
        assert {f"quest/{name}": text for name, text in machine.files("quest").items()} == wanted
    for writer, reader in ((desktop, deck), (deck, desktop)):
        name = writer.home.name
        writer.change({"quest/save/hero": name, f"quest/graveyard/{name}": "rip"}, "Quest")
        writer.sync()
        reader.sync()
        assert reader.files("quest") == writer.files("quest") and reader.saves_here() == ["Quest"]


def test_a_pull_of_another_layout_that_is_killed_anywhere_loses_nothing(work, monkeypatch):
    desktop = Player(work, "desktop", LAYOUTS["both"])
    deck = Player(work, "deck", LAYOUTS["one"])
    for machine in (deck, desktop):
        machine.scan()
        machine.tractfs("sync", machine.remote, status=None)
    desktop.tractfs("resolve", "Quest", "--keep", "here")
    desktop.sync()
    deck.tractfs("unmount", deck.data / "tractfs/mnt")
    shutil.copytree(deck.home, work / "copy", symlinks=True)
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(deck.home))
    for call in range(1, 100):
        shutil.rmtree(deck.home)
        shutil.copytree(work / "copy", deck.home, symlinks=True)
        done = run_with_fault("renameat,renameat2", "signal=KILL", call,
                              "pull", deck.store, deck.remote)
        deck.tractfs("status")
        deck.tractfs("pull", deck.store, deck.remote)
        assert deck.files("quest") == desktop.files("quest")
        if done.returncode == 0:
            break
    assert 3 < call < 99


def test_a_second_machine_gets_roots_whose_common_directory_it_lacks(work):
    desktop, deck = Player(work, "desktop", LAYOUTS["both"]), Player(work, "deck")
    desktop.scan()
    desktop.sync()
    deck.sync()
    deck.tractfs("track", deck.data / "quest/save", deck.data / "quest/graveyard")
    assert deck.files("quest") == desktop.files("quest") and deck.saves_here() == ["Quest"]


def test_a_root_and_another_inside_it_are_both_put_back(work):
    files = {"quest/b/inner/slot": "inner", "quest/b/x.sav": "outer"}
    desktop = Player(work, "desktop", files)
    paths = [desktop.data / "quest/b/inner", desktop.data / "quest/*/x.sav"]
    for path in paths:
        desktop.tractfs("track", path, "--as", "quest")
    shutil.rmtree(desktop.data / "quest/b")
    desktop.tractfs("track", *paths)
    assert desktop.files("quest") == {"b/inner/slot": "inner", "b/x.sav": "outer"}


@pytest.mark.parametrize("has_directory", [False, True])
def test_both_sides_are_kept_only_if_they_gave_a_new_root_one_place(work, has_directory):
    desktop, deck = Player(work, "desktop", LAYOUTS["one"]), Player(work, "deck", LAYOUTS["one"])
    if has_directory:
        (deck.data / "quest/graveyard").mkdir()
    for machine in (desktop, deck):
        machine.scan()
        machine.sync()
    desktop.sync()
    for machine in (desktop, deck):
        machine.change({f"quest/graveyard/{machine.home.name}": "rip"}, "Quest")
    for machine in (desktop, deck):
        machine.tractfs("sync", machine.remote, status=None)
    said = deck.tractfs("resolve", "Quest", "--keep", "both", status=int(has_directory))
    assert ("different directories" in said) == has_directory
    assert len(deck.files("quest/graveyard")) == (1 if has_directory else 2)


def test_one_path_connects_to_the_whole_games_save_and_names_the_rest(work):
    desktop, deck = Player(work, "desktop", LAYOUTS["both"]), Player(work, "deck")
    desktop.scan()
    desktop.sync()
    deck.sync()
    assert "<xdgData>/quest/graveyard" in deck.tractfs("track", deck.data / "quest/save")
    assert "also has files" not in deck.tractfs("track", deck.data / "quest/graveyard")
    assert deck.files("quest") == desktop.files("quest") and deck.saves_here() == ["Quest"]


def test_a_game_tracked_by_hand_pairs_with_one_that_was_scanned(work):
    desktop, deck = Player(work, "desktop", LAYOUTS["one"]), Player(work, "deck", LAYOUTS["one"])
    desktop.scan()
    deck.tractfs("track", deck.data / "quest/save")
    for machine in (desktop, deck, desktop):
        machine.sync()
    deck.change({"quest/save/hero": "later"}, deck.data / "quest/save")
    deck.sync()
    desktop.sync()
    assert desktop.files("quest") == {"save/hero": "later"}
    assert len(desktop.saves_here()) == len(deck.saves_here()) == 1


def test_a_chosen_name_outranks_the_path(work):
    desktop = Player(work, "desktop", {"here/slot": "same", "shared/game/slot": "ann"})
    deck = Player(work, "deck", {"there/slot": "same", "shared/game/slot": "bob"})
    for machine, directory, person in ((desktop, "here", "ann"), (deck, "there", "bob")):
        machine.tractfs("track", machine.data / directory, "--as", "quest")
        machine.tractfs("track", machine.data / "shared/game", "--as", person)
        machine.sync()
    deck.change({"there/slot": "later"}, "quest")
    deck.sync()
    desktop.sync()
    assert desktop.files("here") == {"slot": "later"}
    assert desktop.files("shared/game") == {"slot": "ann"}
    assert desktop.saves_here() == ["ann", "bob", "quest"]


def test_a_linux_and_a_windows_build_share_their_save(work):
    desktop, deck = Player(work, "desktop", {"knight/Saves/slot": "linux"}), Player(work, "deck")
    user = deck.install_knight()
    desktop.scan()
    desktop.sync()
    deck.sync()
    deck.scan()
    assert read_tree(user) == {"AppData/Roaming/Knight/Saves/slot": b"linux"}
    write_tree(user, {"AppData/Roaming/Knight/Saves/slot": "windows"})
    deck.sync()
    desktop.sync()
    assert desktop.files("knight") == {"Saves/slot": "windows"}


@pytest.mark.parametrize("first", ["linux", "windows"])
def test_a_build_that_saves_beside_its_program_shares_with_the_other(work, first):
    machines, saves = {}, {}
    for build, program in (("linux", "climb.x86_64"), ("windows", "climb.exe")):
        machine = machines[build] = Player(work, build)
        install_game(machine.data / "Steam", 43, "Climb", "Climb")
        directory = machine.data / "Steam/steamapps/common/Climb"
        (directory / "game.exe").rename(directory / program)
        saves[build] = (directory if build == "windows" else machine.data / "Climb") / "Saves"
    second, = set(machines) - {first}
    for writer, reader in ((first, second), (second, first)):
        write_tree(saves[writer], {"0.climb": writer})
        for machine in (machines[writer], machines[reader]):
            machine.scan()
            machine.sync()
        assert read_tree(saves[reader]) == {"0.climb": writer.encode()}


def test_sync_goes_on_with_the_build_that_a_player_switches_to(work):
    desktop = Player(work, "desktop", {"knight/Saves/slot": "one", "knight/Saves/other": "same"})
    deck = Player(work, "deck", {"knight/Saves/slot": "one", "knight/Saves/other": "same"})
    for machine in (desktop, deck):
        machine.scan()
        machine.sync()
    saves = deck.install_knight() / "AppData/Roaming/Knight/Saves"
    shutil.copytree(deck.data / "knight/Saves", saves)
    write_tree(saves, {"slot": "two"})
    deck.scan()
    deck.sync()
    desktop.sync()
    assert desktop.files("knight/Saves")["slot"] == "two"
    desktop.change({"knight/Saves/slot": "three"}, "Knight")
    desktop.sync()
    deck.sync()
    assert ((saves / "slot").read_text(), deck.files("knight/Saves")["slot"]) == ("three", "one")


def test_files_that_name_no_account_stay_with_the_save_that_has_them(work):
    desktop = Player(work, "desktop", {"knight/Saves/slot": "ann",
                                       "Steam/userdata/500/42/remote/a": "ann"})
    deck = Player(work, "deck", {"Steam/userdata/100/42/remote/a": "bob",
                                 "Steam/userdata/500/config/x": ""})
    for machine in (desktop, deck):
        machine.install_knight()
        shutil.rmtree(machine.data / "Steam/steamapps/compatdata")
        (machine.data / "Steam/steamapps/common/Knight/game.exe").unlink()
        machine.scan()
        machine.sync()
    assert deck.files("knight/Saves") == {"slot": "ann"}
    assert deck.files("Steam/userdata/500/42") == {"remote/a": "ann"}
    write_tree(deck.data, {"knight/Saves/slot": "later"})
    deck.scan()
    deck.sync()
    desktop.sync()
    assert desktop.files("knight/Saves") == {"slot": "later"}


def test_merely_connecting_a_game_is_no_progress_even_once_it_is_pushed(work):
    desktop, deck = Player(work, "desktop", {"knight/Saves/slot": "one"}), Player(work, "deck")
    user = deck.install_knight()
    desktop.scan()
    desktop.sync()
    deck.sync()
    deck.scan()
    assert "updated" in deck.tractfs("push", deck.store, deck.remote)
    desktop.change({"knight/Saves/slot": "two"}, "Knight")
    desktop.tractfs("push", desktop.store, desktop.remote, status=None)
    for machine in (deck, desktop, deck):
        machine.sync()
    assert list(read_tree(user).values()) == [b"two"]
    assert desktop.files("knight") == {"Saves/slot": "two"}


def test_a_world_that_is_tracked_by_itself_stays_its_own_save(work):
    desktop = Player(work, "desktop", {"quest/save/hero": "one", "quest/save/Eden/map": "one"})
    desktop.tractfs("track", desktop.data / "quest/save/Eden")
    desktop.scan()
    desktop.change({"quest/save/hero": "two", "quest/save/Eden/map": "two"}, "Quest")
    desktop.tractfs("back", "Quest")
    assert desktop.files("quest") == {"save/hero": "one", "save/Eden/map": "two"}
    assert desktop.saves_here() == ["Eden", "Quest"]
    desktop.tractfs("untrack", "Eden")
    desktop.scan()
    assert (desktop.data / "tractfs/mnt/Quest/Eden/map").read_text() == "two"


@pytest.mark.parametrize("leaves_a_copy", [False, True])
def test_a_game_that_moves_to_another_library_keeps_its_history(work, leaves_a_copy):
    deck = Player(work, "deck")
    slot = "AppData/Roaming/Knight/Saves/slot"
    old = write_tree(deck.install_knight(), {slot: "before"})
    deck.scan()
    steam, card = deck.data / "Steam/steamapps", deck.home / "card/steamapps"
    shutil.copytree(steam / "compatdata/42", card / "compatdata/42")
    (steam / "appmanifest_42.acf").unlink()
    if not leaves_a_copy:
        shutil.rmtree(steam / "compatdata/42")
    new = write_tree(deck.install_knight(deck.home / "card"), {slot: "after"})
    if leaves_a_copy:
        deck.scan()
    deck.tractfs("back", "Knight")
    assert (new / slot).read_text() == "before" and old.exists() == leaves_a_copy
    assert deck.saves_here() == ["Knight"]


def test_an_old_prefix_is_not_taken_for_a_game_whose_card_is_out(work):
    deck = Player(work, "deck")
    slot = "AppData/Roaming/Knight/Saves/slot"
    old = write_tree(deck.install_knight(), {slot: "stale"})
    (deck.data / "Steam/steamapps/appmanifest_42.acf").unlink()
    new = write_tree(deck.install_knight(deck.home / "card"), {slot: "played"})
    os.utime(old / slot, (0, 0))
    deck.scan()
    (deck.home / "card").rename(deck.home / "drawer")
    deck.scan()
    deck.tractfs("status")
    assert deck.saves_here() == ["Knight"]
    assert read_tree(deck.data / "tractfs/mnt/Knight") == {"slot": b"played"}
    (deck.home / "drawer").rename(deck.home / "card")
    write_tree(new, {slot: "ruined"})
    deck.tractfs("back", "Knight")
    assert ((new / slot).read_text(), (old / slot).read_text()) == ("played", "stale")


def test_an_old_prefix_never_rolls_another_machine_back(work):
    deck, desktop = Player(work, "deck"), Player(work, "desktop")
    slot = "AppData/Roaming/Knight/Saves/slot"
    old = write_tree(deck.install_knight(), {slot: "stale"})
    os.utime(old / slot, (1000, 1000))
    (deck.data / "Steam/steamapps/appmanifest_42.acf").unlink()
    write_tree(deck.install_knight(deck.home / "card"), {slot: "played"})
    there = desktop.install_knight()
    for machine in (deck, desktop):
        machine.scan()
        machine.sync()
    shutil.rmtree(deck.home / "card/steamapps/compatdata/42")
    (deck.home / "card/steamapps/appmanifest_42.acf").unlink()
    deck.scan()
    deck.sync()
    assert read_tree(deck.data / "tractfs/mnt/Knight") == {"slot": b"played"}
    deck.install_knight()
    write_tree(old, {slot + "2": "older too"})
    os.utime(old / (slot + "2"), (1000, 1000))
    assert "two places" in deck.tractfs("sync", status=None)
    desktop.tractfs("sync", status=None)
    assert (there / slot).read_text() == "played"


def test_a_second_installation_is_not_mistaken_for_the_first(work):
    desktop, deck = Player(work, "desktop"), Player(work, "deck")
    slot = "AppData/Roaming/Knight/Saves/slot"
    write_tree(desktop.install_knight(), {slot: "proton"})
    write_tree(desktop.home / ".wine/drive_c/users/me", {slot: "wine"})
    user = deck.install_knight()
    for machine in (desktop, deck):
        machine.scan()
        machine.sync()
    assert (user / slot).read_text() == "proton"


def test_a_save_that_two_directories_could_be_waits_for_the_player(work):
    desktop, deck = Player(work, "desktop", {"knight/Saves/slot": "linux"}), Player(work, "deck")
    user = deck.install_knight()
    deck.manifest.write_text(MANIFEST.replace("<winDocuments>/Knight/*.log2",
                                              "<winDocuments>/Knight/Saves"))
    desktop.scan()
    desktop.sync()
    deck.sync()
    assert "also has files from <xdgData>/knight/Saves" in deck.scan() and not read_tree(user)
    deck.tractfs("track", user / "Documents/Knight/Saves", "--as", "Knight")
    assert read_tree(user) == {"Documents/Knight/Saves/slot": b"linux"}


def test_an_account_that_plays_later_gets_a_save_of_its_own(work):
    deck = Player(work, "deck", {f"Steam/userdata/{number}/config/x": "" for number in (11, 22)})
    deck.manifest.write_text(MANIFEST.replace("Knight/Saves:", "Knight/<storeUserId>:", 1))
    saves = write_tree(deck.install_knight() / "AppData/Roaming/Knight",
                       {"76561197960265750/slot": "first", "graphics.xml": "shared"})
    deck.scan()
    write_tree(saves, {"76561197960265739/slot": "second"})
    deck.scan()
    stored = [sorted(read_tree(deck.data / "tractfs/mnt" / save).values())
              for save in deck.saves_here()]
    assert stored == [[b"first", b"shared"], [b"second"]]


def test_a_name_that_was_used_here_does_not_replace_another_games_files(work):
    alpha, beta = (write_tree(work / name / "save", {name: name}) for name in ("alpha", "beta"))
    track(alpha)
    tractfs("untrack", alpha)
    assert "choose another name" in tractfs("track", beta, "--as", "game", status=1).stderr
    assert read_tree(beta) == {"beta": b"beta"}


def test_run_says_that_proton_will_not_find_the_linux_builds_save(work):
    deck = Player(work, "deck", {"knight/Saves/slot": "linux"})
    deck.scan()
    deck.tractfs("config", deck.store, "auto-track", "off")
    user = deck.install_knight()
    deck.environment |= {"SteamAppId": "42", "STEAM_COMPAT_DATA_PATH": str(user.parents[3])}
    assert "runs under Proton now" in deck.tractfs("run", "--", "true")


def test_an_adopted_game_follows_its_prefix_to_another_library(work):
    deck = Player(work, "deck")
    saves = "AppData/Roaming/Knight/Saves"
    old = write_tree(deck.install_knight() / saves, {"slot": "level 50"})
    deck.tractfs("adopt", old)
    shutil.rmtree(deck.data / "Steam/steamapps/compatdata/42")
    user = deck.install_knight(deck.home / "card")
    deck.environment |= {"SteamAppId": "42", "STEAM_COMPAT_DATA_PATH": str(user.parents[3])}
    assert "level 50" in deck.tractfs("run", "--", "cat", user / saves / "slot")
    assert not old.parent.exists()


def test_the_daemon_does_not_connect_a_game_that_may_be_running(work):
    desktop, deck = Player(work, "desktop", LAYOUTS["one"]), Player(work, "deck")
    desktop.scan()
    desktop.sync()
    deck.sync()
    deck.scan()
    (deck.data / "quest/save").mkdir(parents=True)
    write_tree(deck.data, {"tale/story.sav": "shows that the daemon has looked"})
    wait_until(lambda: "Tale" in deck.saves_here(), "the daemon's scan")
    assert not deck.files("quest")


def test_track_follows_a_directory_that_has_moved_but_takes_no_other_for_it(work):
    old = write_tree(work / "card-a/Quest/saves", {"slot": "one", "other": "same"})
    track(old, name=None)
    (work / "card-a").rename(work / "card-b")
    stranger = write_tree(work / "elsewhere/Tale/saves", {"slot": "a tale"})
    assert track(stranger, name=None)["outcome"] == "created"
    new = write_tree(work / "card-b/Quest/saves", {"slot": "two"})
    assert track(new, name=None)["save"] == "Quest"
    tractfs("back", new)
    assert (new / "slot").read_text() == "one" and not old.exists()


def test_settings_and_steams_records_are_neither_kept_nor_restored(work):
    own = {"quest/save/video.ini": "4k", "quest/save/steam_autocloud.vdf": "desktop"}
    desktop = Player(work, "desktop", LAYOUTS["one"] | own)
    deck = Player(work, "deck", {"quest/save/video.ini": "small"})
    desktop.scan()
    desktop.sync()
    assert read_tree(desktop.data / "tractfs/mnt/Quest") == {"hero": b"hero"}
    deck.sync()
    deck.tractfs("track", deck.data / "quest/save")
    assert deck.files("quest") == {"save/hero": "hero", "save/video.ini": "small"}
    deck.change({"quest/save/hero": "later"}, "Quest")
    deck.sync()
    desktop.sync()
    assert desktop.files("quest/save") == {"hero": "later", "video.ini": "4k",
                                           "steam_autocloud.vdf": "desktop"}


def test_exclude_travels_and_deletes_nothing_from_any_disk(work):
    files = {"quest/save/hero": "hero", "quest/save/Cache/x": "old", "quest/save/d/a.tmp": "old"}
    desktop, deck = Player(work, "desktop", files), Player(work, "deck", files)
    for machine in (desktop, deck):
        machine.scan()
        machine.sync()
    desktop.tractfs("config", "Quest", "exclude", "cache,*.TMP")
    assert read_tree(desktop.data / "tractfs/mnt/Quest") == {"hero": b"hero"}
    desktop.change({"quest/save/hero": "later", "quest/save/Cache/x": "new"}, "Quest")
    desktop.sync()
    deck.sync()
    assert deck.files("quest/save") == {"hero": "later", "Cache/x": "old", "d/a.tmp": "old"}
    assert deck.tractfs("config", "Quest", "exclude").strip() == "cache, *.TMP"
    desktop.tractfs("save", "Quest", "excluding")
    desktop.tractfs("back", "Quest")
    assert desktop.files("quest/save") == {"hero": "hero", "Cache/x": "new", "d/a.tmp": "old"}
    desktop.tractfs("config", "Quest", "exclude", "default")
    assert "Cache/x" in read_tree(desktop.data / "tractfs/mnt/Quest")
    desktop.tractfs("load", "Quest", "excluding")
    assert desktop.files("quest/save")["Cache/x"] == "new"


def test_exclude_is_refused_for_a_save_in_a_mount(save):
    assert "only for tracked games" in tractfs("config", save, "exclude", "*.tmp", status=1).stderr


def test_brackets_are_part_of_a_name_unless_only_a_glob_makes_sense(work):
    desktop = Player(work, "desktop", {"roms/Kart [b1].srm": "kart", "Quest [x]/a.sav": "a",
                                       "tale/slot1": "1", "tale/slot3": "3"})
    deck = Player(work, "deck", {"roms/Kart b.srm": "decoy"})
    for machine in (desktop, deck):
        machine.sync() if machine is deck else None
        for path in ("roms/Kart [b1].srm", "Quest [x]/*.sav", "tale/slot[12]"):
            machine.tractfs("track", machine.data / path)
        machine.sync()
    assert deck.files("roms") == {"Kart [b1].srm": "kart", "Kart b.srm": "decoy"}
    assert (deck.files("Quest [x]"), deck.files("tale")) == ({"a.sav": "a"}, {"slot1": "1"})


def test_adopt_refuses_a_save_of_several_directories(work):
    desktop, deck = Player(work, "desktop", LAYOUTS["both"]), Player(work, "deck")
    desktop.scan()
    desktop.sync()
    deck.sync()
    assert "one whole directory" in deck.tractfs("adopt", deck.data / "quest/save", status=1)


# golden/tracked-2 is what format 2's release left after `scan --track` of these, and a push.
RELEASED_FILES = {"quest/save/hero": "hero", "quest/save/video.ini": "4k", "tale/story.sav": "story",
                  "racer/drivers/ann/career.sav": "ann", "racer/drivers/bob/career.sav": "bob"}
LATER_FILES = {"quest/graveyard/old": "rip", "quest/save/hero": "later", "tale/rogue.sav": "rogue",
               "racer/drivers/ann/career.sav": "later", "racer/drivers/cy/career.sav": "cy"}


def upgraded_player(work):
    player = Player(work, "desktop")
    shutil.copytree(GOLDEN / "remote", player.remote)
    shutil.copytree(GOLDEN / "store", player.store)
    for save, directory in (("Quest", "quest/save"), ("Racer", "racer/drivers"), ("Tale", "tale")):
        (player.data / directory).mkdir(parents=True)
        player.tractfs("extract", player.store, save, player.data / directory)
    shutil.copytree(GOLDEN / "tracking", player.store.with_name("tracking"))
    for path in player.data.glob("tractfs/tracking/*/connection"):
        connection = json.loads(path.read_text().replace("/home/player", str(player.home)))
        path.write_text(json.dumps(connection | {"drives": []}))
    return player


@pytest.mark.parametrize("begins", ["by syncing", "apart"])
def test_what_the_last_release_tracked_gets_its_patterns_and_goes_on_pairing(work, begins):
    desktop = upgraded_player(work)
    desktop.scan()
    saved = {name: text for name, text in RELEASED_FILES.items() if not name.endswith(".ini")}
    deck = Player(work, "deck", {name: "fresh" for name in (
        "quest/graveyard/fresh", "tale/story.sav", "racer/drivers/ann/career.sav")})
    if begins == "apart":
        deck.scan()
        deck.tractfs("sync", deck.remote, status=None)
        for game in ("Quest", "Racer", "Tale"):
            deck.tractfs("resolve", game, "--keep", "there")
        deck.sync()
        desktop.sync()
    else:
        shutil.rmtree(deck.data / "quest/graveyard")
        (deck.data / "quest/save").mkdir()
        deck.sync()
        deck.scan()
    write_tree(desktop.data, LATER_FILES)
    desktop.sync()
    deck.sync()
    for machine in (desktop, deck):
        assert machine.saves_here() == ["Quest", "Racer", "Tale"]
        assert {name: (machine.data / name).read_text() for name in saved | LATER_FILES} == \
            saved | LATER_FILES
    assert not (deck.data / "quest/save/video.ini").exists()
    deck.change({"racer/drivers/bob/career.sav": "deck", "racer/drivers/di/x.sav": "di"}, "Racer")
    deck.sync()
    desktop.sync()
    assert desktop.files("racer") == deck.files("racer")
