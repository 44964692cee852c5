"""A player's jobs, from end to end in the window, on tracked games."""

import datetime
import io
import os
import random
import shutil
import zipfile

import pytest

from machines import strangers, synced_pair
from players import (default_mount, home, install_game, install_steam, overview, stand_in,
                     write_manifest)
from support import PROGRAM, require, run, tractfs, tractfs_json, wait_until
from tracked import default_store, saves, track  # noqa: F401
from trees import read_tree, write_tree
from window import browser, open_page, plain_png, play, serve, zip_of  # noqa: F401

ROWS = ".row.checkpoint"


@pytest.fixture
def quest(saves):  # noqa: F811
    """Tracked with no daemon, and with the checkpoints "start" and "cave"."""
    track(saves, name="quest")
    tractfs("pin", saves, "--at", "now", "start")
    play(saves, {"slot": "second", "maps/0.map": "cave", "maps/1.map": "new"})
    tractfs("pin", saves, "--at", "now", "cave")
    return saves


@pytest.fixture
def page(quest, open_page):  # noqa: F811
    return open_page(quest)


def yesterday_at(time, *words):
    require("faketime")
    day = datetime.date.today() - datetime.timedelta(1)
    # The sanitizers would otherwise insist on being loaded first.
    options = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    run("faketime", f"{day} {time}", PROGRAM, *words, env=os.environ | {"ASAN_OPTIONS": options})


def downloaded(work, name):
    wait_until((work / "downloads" / name).exists, "the download")
    return (work / "downloads" / name).read_bytes()


def test_a_new_player_begins_with_no_terminal(open_page, work, remote, monkeypatch):  # noqa: F811
    require("curl")
    write_tree(work, {"list": "Quest: {files: {<xdgData>/Quest: }}\n"
                              "Racer: {files: {<xdgData>/Racer: }}\n"})
    monkeypatch.setenv("TRACTFS_MANIFEST_URL", (work / "list").as_uri())
    stand_in(monkeypatch, work / "bin", "systemctl", ":")
    write_tree(home(), {".local/share/Quest/slot": "1", ".local/share/Racer/car": "1",
                        "Old Games/[x] *rogue/hero": "1"})
    page = open_page()
    page.click("Find my games")
    page.click("Fetch the list of games")
    page.click("Racer")
    page.click("Protect 1 game")
    page.see("1 game protected")
    page.click("Start tractfs when I log in")
    wait_until(lambda: tractfs_json("autostart")["autostart"], "the start at login")
    page.click("Sync to a folder")
    page.see("Old Games", "dialog")
    page.type("Folder", str(remote))
    page.click("Choose this folder")
    page.click("Start syncing")
    page.see("Synced.")
    page.see(f"Your games sync with {remote}")
    page.click("Add a folder")
    page.see("Old Games", "dialog")
    page.click("Choose this folder")
    page.see("too wide")
    for control in ("Choose another", "Old Games", "[x] *rogue", "Choose this folder"):
        page.click(control)
    page.see("1 B in 1 file")
    page.click("Protect it")
    page.see("You are here")
    assert [game["paths"] for game in overview().values() if game["title"] == "Quest"] == [
        [str(home() / ".local/share/Quest")]]
    assert len(overview()) == 2 and "Racer" not in overview()
    assert [save["name"] for save in tractfs_json("list", remote)["saves"]] == ["Quest"]


def test_sync_is_set_up_with_an_rclone_remote(quest, open_page, work, monkeypatch):  # noqa: F811
    require("rclone")
    (work / "cloud").mkdir()
    config = write_tree(work, {"rclone.conf": f"[cloud]\ntype = alias\nremote = {work}/cloud\n"})
    monkeypatch.setenv("RCLONE_CONFIG", str(config / "rclone.conf"))
    page = open_page()
    for control in ("Settings", "Sync to an rclone remote", "cloud:", "Start syncing"):
        page.click(control)
    page.see("Synced.")
    assert tractfs_json("list", work / "cloud/tractfs-saves")["saves"][0]["name"] == "quest"


def test_the_library_is_searched_sorted_and_mended(quest, open_page, work):  # noqa: F811
    track(write_tree(work / "home/zebra", {"slot": "x" * 5000}), name="Zébra Run")
    track(write_tree(work / "home/ant", {"slot": "x"}), name="ant")
    files = read_tree(quest)
    shutil.rmtree(quest)
    page = open_page()
    page.see("Its files are gone")
    for order, titles in (("Name", ["ant", "quest", "Zébra Run"]),
                          ("Size", ["Zébra Run", "quest", "ant"]),
                          ("Problems first", ["quest", "ant", "Zébra Run"])):
        page.choose("Sort by", order)
        assert page.texts(".card-title") == titles
    page.type("Search", "ZEBRA-r")
    assert page.texts(".card-title") == ["Zébra Run"]
    page.type("Search", "nothing")
    page.click("Show all games")
    page.click("Start watching")
    page.await_count(".health.good", 2)
    page.click("Put them back")
    page.await_count(".health.good", 3)
    assert read_tree(quest) == files


def test_a_save_appears_by_itself_with_its_picture(open_page):  # noqa: F811
    write_manifest()
    steam = install_steam()
    game = write_tree(install_game(steam, 4100, "Tomb Quest", "TombQuest")
                      / "Documents/My Games/Tomb Quest/7/Saves", {"slot": "1"})
    write_tree(steam, {"appcache/librarycache/4100/header.jpg": plain_png(30)})
    tractfs("scan", "--track")
    page = open_page()
    page.await_that(lambda: page.picture_widths(".card") == [30], "Steam's artwork")
    page.click("Tomb Quest")
    widths = [30]
    for width, files in ((20, {"shot.png": plain_png(20)}),
                         (10, {"world.zip": zip_of({"w/preview.png": plain_png(10)})})):
        page.await_count(ROWS, len(widths))
        write_tree(game, files)
        widths.insert(0, width)
        page.await_that(lambda: page.picture_widths(ROWS) == widths, f"the pictures {widths}")
    assert ["You are here" in text for text in page.texts(ROWS)] == [True, False, False]


def test_the_timeline_has_days_sessions_folds_and_branches(saves, open_page):  # noqa: F811
    yesterday_at("09:00", "track", saves, "--as", "quest")
    tractfs("unmount", default_mount())
    for minute in range(10, 18):
        write_tree(saves, {"slot": str(minute)})
        yesterday_at(f"15:{minute}", "list", saves)
    tractfs("pin", saves, "--at", "now", "fork")
    play(saves, {"slot": "ruined"})
    tractfs("load", saves, "fork")
    play(saves, {"slot": "better"})
    page = open_page(saves)
    page.see("You are here")
    assert page.texts(".row.day") == ["Today", "Yesterday"]
    assert [text.split(" · ")[1] for text in page.texts(".row.session")] == [
        "2 checkpoints", "8 checkpoints", "1 checkpoint"]
    assert ["another branch" in text for text in page.texts(ROWS)][:3] == [False, True, False]
    assert len(page.texts(".graph circle.left")) == 1 and len(page.texts("a.named")) == 1
    page.await_count(ROWS, 6)
    page.click("Show 5 automatic checkpoints")
    page.see("Hide 5 automatic checkpoints")
    assert len(page.texts(ROWS)) > 6


def test_a_long_history_is_read_whole_and_drawn_in_part(open_page, mount, save):  # noqa: F811
    for number in range(450):
        write_tree(save, {"hero": str(number)})
        (save / f".checkpoints/n{number}").mkdir()
    page = open_page(save)
    page.see("450 checkpoints", ".row.session")
    assert len(page.texts(ROWS)) < 40
    page.script("scrollTo(0, document.body.scrollHeight)")
    page.see("n0\n", ROWS)
    place = "return [...document.querySelectorAll('.row')].pop().getBoundingClientRect().top"
    before = page.script(place)
    write_tree(save, {"hero": "newest"})
    tractfs("save", save, "newest")
    tractfs("pin", save, "n1", "renamed")
    page.see("renamed", ROWS)
    assert page.script(place) == pytest.approx(before, abs=2)


def test_going_back_is_previewed_and_can_be_undone_after_a_reload(page, quest):
    now = read_tree(quest)
    page.click("start")
    page.click("Go back to this")
    page.see("3 files will change")
    assert [row.split("\t")[:2] for row in page.texts("tbody tr")] == [
        ["maps/0.map", "Is replaced"], ["maps/1.map", "Is removed"], ["slot", "Is replaced"]]
    page.click("Cancel")
    assert read_tree(quest) == now
    page.click("Go back to this")
    page.click("Go back")
    page.see("You went back")
    assert (quest / "slot").read_text() == "first" and not (quest / "maps/1.map").exists()
    page.browser.refresh()
    page.click("Undo")
    page.see("Undone")
    assert read_tree(quest) == now


def test_one_slot_or_one_deleted_file_goes_back_alone(page, quest):
    for control in ("start", "Files and slots", "maps", "Go back for this folder", "Go back"):
        page.click(control)
    page.see("You took maps back")
    assert read_tree(quest / "maps") == {"0.map": b"plains"}
    assert (quest / "slot").read_text() == "second"
    for control in ("cave", "Files and slots", "maps", "1.map", "Go back to this version"):
        page.click(control)
    page.see("Comes back")
    page.click("Go back")
    page.see("You took maps/1.map back")
    assert read_tree(quest / "maps") == {"0.map": b"plains", "1.map": b"new"}


def test_a_checkpoint_whose_name_is_taken_meanwhile_is_not_mistaken_for_the_new_one(page, quest):
    page.click("start")
    page.click("Go back to this")
    page.see("will change")
    write_tree(quest, {"slot": "quicksave"})
    tractfs("pin", quest, "start", "renamed")
    tractfs("save", quest, "start")
    page.click("Go back")
    page.see("You went back")
    assert (quest / "slot").read_text() == "first"


def test_a_game_that_goes_and_comes_back_is_shown_again(page, quest):
    page.see("You are here")
    tractfs("rm", quest)
    page.see("There is no such game")
    tractfs("undelete", default_store(), "quest")
    page.see("You are here")


def test_a_refusal_says_why_and_can_be_tried_again(page, quest):
    with open(quest / "slot", "a"):
        for control in ("start", "Go back to this", "Go back"):
            page.click(control)
        page.see("quit the game", "dialog [role=alert]")
    assert (quest / "slot").read_text() == "second"
    page.click("Try again")
    page.see("You went back")


def test_a_checkpoint_is_named_annotated_deleted_and_brought_back(page, quest):
    play(quest, {"slot": "third"})
    page.await_count(ROWS, 3)
    page.click("Name it")
    page.type("Name", "cave")
    page.click("Save the name")
    page.see("already has a checkpoint named", "dialog")
    page.type("Name", "--boss é")
    page.click("Save the name")
    page.see("--boss é", ROWS)
    page.click("Add a note")
    page.type("Note", "--two keys\nleft")
    page.click("Save the note")
    page.see("--two keys\nleft", ".note")
    assert tractfs("note", quest, "--", "--boss é").stdout == "--two keys\nleft\n"
    page.click("Delete")
    page.click("Delete it")
    page.await_count(ROWS, 2)
    page.click("Deleted")
    page.click("Bring back “--boss é”")
    page.see("Nothing was deleted")
    page.click("Timeline")
    page.see("--two keys", ROWS)


def test_a_files_versions_are_compared_and_downloaded(page, quest, work):
    old = [f"line {number}" for number in range(50)]
    play(quest, {"hero.txt": "\r\n".join(old)})
    play(quest, {"hero.txt": "\r\n".join([*old[:5], "gold", *old[6:40], *old[41:]])})
    page.await_count(ROWS, 4)
    page.click("Files and slots")
    page.click("hero.txt")
    page.await_count("del", 2)
    assert (page.texts("del"), page.texts("ins")) == (["line 5", "line 40"], ["gold"])
    assert len(page.texts(".versions .entry")) == 2
    page.click("Whole file")
    page.see("line 20", ".text")
    page.click("Download")
    assert downloaded(work, "hero.txt") == (quest / "hero.txt").read_bytes()
    for control in ("Close", "start"):
        page.click(control)
    page.see("start", ".pane h2")
    page.click("Download")
    archive = zipfile.ZipFile(io.BytesIO(downloaded(work, "quest start.zip")))
    assert [archive.read(name) for name in ("slot", "maps/0.map")] == [b"first", b"plains"]


def test_the_differences_of_two_texts_are_the_fewest_that_turn_one_into_the_other(page):
    def common_length(a, b):
        lengths = [0] * (len(b) + 1)
        for item in a:
            before = lengths[:]
            for at, other in enumerate(b):
                lengths[at + 1] = max(before[at] + (item == other), before[at + 1], lengths[at])
        return lengths[-1]
    dice = random.Random(1)
    pairs = [[dice.choices("abc", k=dice.randrange(12)) for _ in range(2)] for _ in range(500)]
    edits = page.browser.execute_async_script(
        "import('./differences.js').then(({compareLines}) => arguments[1](arguments[0].map("
        "([a, b]) => compareLines(a.join('\\n'), b.join('\\n')))))", pairs)
    for (older, newer), edit in zip(pairs, edits):
        assert [line["text"] for line in edit if line["kind"] != "added"] == older
        assert [line["text"] for line in edit if line["kind"] != "removed"] == newer
        assert sum(line["kind"] == "same" for line in edit) == common_length(older, newer)


@pytest.mark.parametrize("choice, expected", [
    ("Play on from this: Here", {"one": b"deck", "two": b"0"}),
    ("Play on from this: On", {"one": b"0", "two": b"desktop"}),
    ("Combine both", {"one": b"deck", "two": b"desktop"})])
def test_a_conflict_is_settled_side_by_side(
        open_page, work, remote, choice, expected):  # noqa: F811
    desktop, deck = synced_pair(work, remote, {"one": "0", "two": "0"})
    for machine, files in ((desktop, {"two": "desktop"}), (deck, {"one": "deck"})):
        write_tree(machine.saves, files)
        machine.tractfs("save", machine.saves, machine.home.name)
        machine.tractfs("sync")
    page = open_page(env=deck.environment)
    page.click("Choose")
    page.await_count(".side", 2)
    assert page.texts("tbody tr") == ["one\tChanged\tAs it was", "two\tAs it was\tChanged"]
    page.click(choice)
    page.see("Settled")
    assert read_tree(deck.saves) == expected
    page.click("quest")
    page.see(os.uname().nodename, ".row .chip")


@pytest.mark.parametrize("controls, side, slot", [
    (["Connect", "Choose its folder", "Game data", "quest", "saves", "Choose this folder",
      "Protect it"], "The stored save", "desktop"),
    (["Add games", "Protect 1 game"], "The files here", "deck")])
def test_a_waiting_save_is_connected_after_a_choice_of_sides(
        open_page, work, remote, controls, side, slot):  # noqa: F811
    deck = strangers(work, remote)
    write_tree(deck.home / ".config/ludusavi",
               {"manifest.yaml": "Quest: {files: {<xdgData>/quest/saves: }}"})
    page = open_page(env=deck.environment)
    for control in controls:
        page.click(control)
    page.click(f"Play on from this: {side}")
    page.see("protected", ".notice")
    assert deck.slot() == [slot]


def test_space_is_charted_and_retention_is_set_in_plain_words(page, quest):
    for number in range(4):
        play(quest, {"big": "x" * 2**20, "slot": str(number)})
    page.click("Space")
    page.see("4.0 MiB", ".figures")
    page.choose("Automatic checkpoints", "Thin the older ones")
    page.choose("Then one a day for", "90 days")
    page.choose("Size limit", "1.0 GiB")
    page.click("Apply")
    page.click("Change it")
    page.see("Use the defaults")
    settings = tractfs_json("config", default_store())
    assert (settings["keep-daily"], settings["max-size"]) == (90, 2**30)
    page.click("quest")
    page.await_count(".chart path", 2)
    page.choose("Automatic checkpoints", "Keep them all")
    page.click("Apply")
    page.see("Do as for all games")
    assert tractfs_json("config", quest)["keep-all"] is None


def test_a_plan_says_how_many_checkpoints_it_would_delete(saves, open_page):  # noqa: F811
    yesterday_at("15:00", "track", saves, "--as", "quest")
    tractfs("unmount", default_mount())
    for minute in range(10, 14):
        write_tree(saves, {"slot": str(minute)})
        yesterday_at(f"15:{minute}", "list", saves)
    play(saves, {"slot": "today"})
    page = open_page(saves)
    page.see("You are here")
    page.script("location.hash += '/space'")
    page.choose("Automatic checkpoints", "Thin the older ones")
    page.click("Apply")
    page.see("deletes up to 4 automatic checkpoints")
    page.click("Cancel")
    assert not tractfs_json("config", saves)["scheduled"]


def test_a_deleted_game_comes_back_protected(page, quest):
    for control in ("Manage", "Delete this game", "Delete"):
        page.click(control)
    page.see("Never lose a save again")
    for control in ("Settings", "Bring back quest"):
        page.click(control)
    page.see(str(quest), "dialog")
    page.click("Connect")
    page.see("It is protected now")
    assert (overview()["quest"]["kind"], overview()["quest"]["checkpoints"]) == ("tracked", 2)


def test_trouble_shows_by_itself_on_a_games_screen(open_page):  # noqa: F811
    lone = write_tree(home(), {"hero.sav": "alive"}) / "hero.sav"
    tractfs("track", lone)
    page = open_page(lone)
    page.see("You are here")
    lone.unlink()
    page.click("Put them back")
    wait_until(lone.exists, "the file to come back")
    tractfs("unmount", default_mount())
    page.see("not being watched")


def test_an_emptied_remote_is_started_afresh_and_one_inside_a_game_is_refused(page, quest, remote):
    assert "among the files of" in tractfs("sync", quest / "backup", status=1).stderr
    tractfs("sync", remote)
    shutil.rmtree(remote)
    for control in ("Settings", "Sync now", "Start afresh"):
        page.click(control)
    page.see("Synced.")
    assert tractfs_json("list", remote)["saves"][0]["name"] == "quest"


def test_undoing_a_slot_that_was_played_since_is_previewed(page, quest):
    shutil.rmtree(quest / "maps")
    tractfs("load", quest / "maps", "cave")
    play(quest, {"maps/0.map": "played"})
    page.await_count(ROWS, 5)
    page.click("Undo")
    page.see("Is removed")
    page.click("Undo it")
    page.see("Undone")
    assert read_tree(quest) == {"slot": b"second"}


def test_a_world_has_a_map_of_what_changed(page, quest):
    play(quest, {f"region/r.{x}.{y}.mca": "old" for x in (-1, 0) for y in (0, 1)})
    os.remove(quest / "region/r.0.0.mca")
    play(quest, {"region/r.0.1.mca": "new", "region/r.5.5.mca": "new"})
    page.await_count(ROWS, 4)
    page.click("Map")
    page.see("1 removed")
    assert page.texts("dialog .key") == ["2 unchanged", "1 changed", "1 added", "1 removed"]


def test_long_work_shows_progress_and_is_cancelled(
        quest, open_page, work, monkeypatch):  # noqa: F811
    stand_in(monkeypatch, work / "bin", "curl", "exec sleep 600")
    page = open_page()
    page.click("Add games")
    page.click("Fetch the list of games")
    page.await_count("dialog.working progress", 1)
    page.click("Cancel")
    page.see("Cancelled.")
    page.await_count("dialog", 0)


def test_names_notes_and_files_stay_text(saves, open_page):  # noqa: F811
    markup = "<img src=x onerror=alert(1)>"
    drawing = "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9' onload='alert(1)'/>"
    write_tree(saves, {markup: markup, "shot.png": drawing, os.fsdecode(b"caf\xe9 #1%"): "latin"})
    track(saves, name=f"{markup}#%")
    tractfs("pin", saves, "--at", "now", markup)
    tractfs("note", saves, markup, markup)
    page = open_page()
    page.click(markup)
    for selector in ("h1", ROWS, ".note"):
        page.see(markup, selector)
    for name, text in ((markup, markup), ("shot.png", drawing), (" #1%", "latin")):
        page.click("Files and slots")
        page.see("Open a slot", "dialog")
        page.click(name)
        page.see(text, ".text")
        assert page.script("return document.querySelectorAll('main img, dialog img').length") == 0
        page.click("Close")


def test_the_page_says_what_to_do_without_its_secret_or_its_server(page):
    page.see("You are here")
    assert page.server.secret not in page.browser.current_url
    page.script("sessionStorage.clear()")
    page.browser.refresh()
    page.see("use the whole address")
    page.browser.get(page.server.address)
    page.see("Your games")
    page.server.stop()
    page.see("Open tractfs again")


def test_a_player_imports_old_backups(page, quest, work):
    for day in (1, 2):
        write_tree(home() / "Old saves", {f"2024-03-0{day}.zip": zip_of({"saves/slot": str(day)})})
    write_tree(home() / "Old saves", {"2024-03-03.zip": b"PK\3\4 cut short"})
    for control in ("Manage", "Import backups", "Old saves"):
        page.click(control)
    page.see("2024-03-01.zip", "dialog")
    page.click("Choose this folder")
    page.see("It is truncated or damaged", "dialog")
    assert not page.accessibility_faults()
    page.click("Keep them for good")
    page.click("Import 2 backups")
    page.see("Imported 2 backups")
    page.click("Timeline")
    page.await_count(ROWS, 4)
    page.see("2024-03-02", ROWS)
    assert read_tree(quest)["slot"] == b"second"
