"""A player's games as a whole: names, identities, the overview, autostart, run and uninstalling."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from players import (default_mount, home, install_game, install_steam, move_to_machine, overview,
                     stand_in, unmount_default_stores, write_manifest)
from support import (MIB, PROGRAM, checkpoints, fsync, mount_table, noise, require, run, tractfs,
                     tractfs_json, wait_until)
from trees import read_tree, write_tree


@pytest.fixture(autouse=True)
def default_stores(work, new_mount, monkeypatch):
    stand_in(monkeypatch, work / "bin", "systemctl", f'echo "$@" >>"{work}/systemctl.log"')
    monkeypatch.setenv("PATH", str(Path(PROGRAM).parent), prepend=":")
    yield
    unmount_default_stores(work)


def new_game(path, hero="alive"):
    return write_tree(home() / path, {"hero": hero})


def problems(owner):
    return {problem["kind"]: problem["remedy"] for problem in owner["problems"]}


def daemon_of(mount):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "exe").samefile(PROGRAM) and any(
                    os.readlink(file).startswith(str(mount.with_name("store")))
                    for file in (process / "fd").iterdir()):
                return process
        except OSError:
            continue
    raise AssertionError(f"{mount} has no daemon")


def test_a_default_name_says_which_game_it_is_and_is_never_hidden():
    names = {".local/share/cataclysm-dda/save": "cataclysm-dda", ".crawl": "crawl",
             ".config/Epic/Dust Rally/Saved/SaveGames": "Dust-Rally",
             ".config/unity3d/Studio/Fathom/76561198/savedata": "Fathom",
             ".var/app/org.example.Digger/data/saves": "org.example.Digger",
             ".minetest/worlds/My Island": "My Island",
             ".luanti/worlds/My Island": "luanti-My Island"}
    assert {path: tractfs_json("adopt", new_game(path))["save"] for path in names} == names


def test_steam_or_the_manifest_gives_the_title(work):
    write_manifest()
    user = install_game(install_steam(), 77, "Baldur's Door: II", "BD2")
    for path in (user / "AppData/Roaming/bd/saves", ".local/share/cataclysm-dda/save"):
        tractfs("track", new_game(path))
    assert {title: (game["save"], game["steam_id"], game["origin"])
            for title, game in overview().items()} == {
        "Baldur's Door: II": ("Baldurs-Door-II", 77, ["<winAppData>/bd/saves"]),
        "Cataclysm: Dark Days Ahead": ("Cataclysm-Dark-Days-Ahead", None,
                                       ["<xdgData>/cataclysm-dda/save"])}


def test_adopt_connects_a_pulled_save_even_where_nothing_is_yet(work, monkeypatch):
    user = install_game(install_steam(), 77, "Door", "Door")
    tractfs("adopt", new_game(user / "Documents/Door/Saves", "of door"))
    tractfs("adopt", new_game(".local/share/racer/saves", "of racer"))
    tractfs("push", default_mount(), work / "remote")

    deck = move_to_machine(monkeypatch, work / "deck", data="data")
    tractfs("autostart", "on")
    tractfs("pull", default_mount().with_name("store"), work / "remote")
    racer = deck / "data/racer/saves"
    assert not racer.exists()
    assert problems(overview()["racer"]) == {"unconnected": f"tractfs track {racer} --as racer"}
    write_manifest()
    assert all("not connected here" in tractfs(command).stdout for command in ("status", "scan"))

    other_prefix = install_game(install_steam(), 78, "Other", "Other") / "Documents/Door/Saves"
    assert "No such file" in tractfs("adopt", other_prefix, status=1).stderr
    assert "choose another" in tractfs("adopt", new_game("quest"), "--as", "racer", status=1).stderr
    door = install_game(work / "card", 77, "Door", "Door") / "My Documents/DOOR/saves"
    for path, hero in ((racer, b"of racer"), (door, b"of door")):
        assert tractfs_json("adopt", path)["reconnected"]
        assert read_tree(path) == {"hero": hero}


def test_files_that_differ_at_a_reconnect_become_a_checkpoint_and_the_advice_works():
    game = new_game("it's a game/saves")
    tractfs("adopt", game)
    tractfs("eject", game)
    assert tractfs_json("adopt", game)["kept"] is None
    tractfs("eject", game)
    write_tree(game, {"hero": "played on", "more": "1"})
    said = tractfs("adopt", game, "--keep", "there").stdout
    [advice] = re.findall(r"^  (tractfs load .*)", said, re.M)
    assert read_tree(game) == {"hero": b"alive"}
    run("sh", "-c", advice)
    assert read_tree(game) == {"hero": b"played on", "more": b"1"}
    assert len(tractfs_json("list")["saves"]) == 1


def test_with_no_store_the_overview_and_the_list_are_empty_and_make_none():
    assert "tractfs scan" in tractfs("status").stdout
    assert (overview(), tractfs_json("list")) == ({}, {"saves": []})
    assert os.listdir(home()) == []


def test_status_says_that_a_cap_has_cost_checkpoints_until_it_is_changed():
    game = new_game("quest/saves")
    tractfs("track", game)
    for turn in range(6):
        (game / "hero").write_bytes(noise(MIB, turn))
        tractfs("run", game, "--", "true")
    tractfs("config", default_mount(), "max-size", "4M")
    wait_until(lambda: "cap-thinned" in problems(tractfs_json("status")), "the cap")
    tractfs("config", default_mount(), "max-size", "unlimited")
    assert "cap-thinned" not in problems(tractfs_json("status"))


def test_each_remedy_of_the_overview_mends_its_problem():
    games = {name: new_game(f"$({name})/saves")
             for name in ("replaced", "removed", "gone", "moved")}
    for game in games.values():
        tractfs("adopt", game)
    tractfs("track", new_game("sound/saves"))
    tractfs("rm", games["removed"])
    games["gone"].unlink()
    games["replaced"].unlink()
    new_game(games["replaced"], "started afresh")
    (default_mount() / "moved").rename(default_mount() / "renamed")
    fsync(default_mount())
    assert {game["save"]: list(problems(game)) for game in overview().values()} == {
        "replaced": ["link-replaced"], "removed": ["link-dangles"], "gone": ["link-missing"],
        "renamed": ["link-dangles"], "sound": []}
    remedies = [remedy for game in overview().values() for remedy in problems(game).values()]
    os.kill(int(daemon_of(default_mount()).name), signal.SIGKILL)
    status = tractfs_json("status")
    assert list(problems(status)) == ["not-running", "no-autostart"]
    text = tractfs("status").stdout
    assert "sound (tracked)" in text and not re.search(r"\b(blob|next|prev|area)s?\b", text)

    for remedy in [*problems(status).values(), *remedies]:
        run("sh", "-ec", remedy)
    status = tractfs_json("status")
    assert not status["problems"] and not any(game["problems"] for game in status["games"])
    assert read_tree(games["replaced"]) == {"hero": b"started afresh"}
    tractfs("back", games["replaced"])
    assert all(read_tree(game) == {"hero": b"alive"} for game in games.values())


def test_the_overview_shows_a_failed_push(work):
    game = new_game("quest/saves")
    tractfs("track", game)
    tractfs("sync", work / "remote")
    assert "last push" in tractfs("status").stdout
    (work / "remote").rename(work / "unplugged")
    tractfs("run", game, "--", "touch", game / "more")
    assert problems(tractfs_json("status"))["push-failed"] == "tractfs sync"
    (work / "unplugged").rename(work / "remote")
    tractfs("sync")
    assert "push-failed" not in problems(tractfs_json("status"))


@pytest.mark.parametrize("directory", ["my bin", "100% \"odd\" $HOME's"])
def test_autostart_writes_a_unit_for_wherever_the_program_lives(directory, work, monkeypatch):
    require("systemd-analyze")
    move_to_machine(monkeypatch, work / "50% $off", data="the data")
    (work / directory).mkdir()
    program = shutil.copy(PROGRAM, work / directory)
    assert "autostart on" in tractfs("track", new_game("one/saves")).stdout
    tractfs("unmount", default_mount())
    run(program, "autostart", "on")
    unit = home() / ".config/systemd/user/default.target.wants/tractfs.service"
    assert "start tractfs.service" in (work / "systemctl.log").read_text()
    assert run("systemd-analyze", "verify", "--man=no", unit.resolve()).stderr == ""
    assert "no-autostart" in problems(tractfs_json("status"))

    [start] = re.findall(r"^ExecStart=(.*)", unit.read_text(), re.M)
    words = [(double or single or bare).replace('\\"', '"').replace("%%", "%").replace("$$", "$")
             for double, single, bare in re.findall(r'"((?:\\.|[^"])*)"|\'([^\']*)\'|(\S+)', start)]
    run(*words)
    assert default_mount() in mount_table()
    assert "autostart" not in tractfs("adopt", new_game("two/saves")).stdout
    tractfs("autostart", "off")
    assert not list((home() / ".config").rglob("tractfs*"))


def test_autostart_leaves_a_unit_of_the_users_own():
    units = write_tree(home() / ".config/systemd/user", {"tractfs.service": "mine"})
    assert tractfs_json("autostart", "on")["autostart"]
    assert not tractfs_json("autostart", "off")["autostart"]
    assert read_tree(units) == {"tractfs.service": b"mine"}
    tractfs("autostart", "maybe", status=2)


def test_after_eject_all_and_removing_the_store_every_game_has_its_files_and_starts(work):
    games = [new_game(f"{name}/saves") for name in ("tracked", "adopted", "busy")]
    tractfs("track", games[0])
    for game in games[1:]:
        tractfs("adopt", game)
    # As an older release left it: nothing records the link.
    old = write_tree(default_mount() / "save", {"hero": "alive"})
    tractfs("save", old, "adopted")
    games.append(home() / "old")
    games[-1].symlink_to(old)
    with open(games[2] / "hero", "a"):
        assert "keep the store" in tractfs("eject", "--all", status=1).stderr
    assert [game.is_symlink() for game in games] == [False, False, True, False]
    tractfs("eject", "--all")
    for remove in (False, True):
        if remove:
            tractfs("unmount", default_mount())
            shutil.rmtree(default_mount().parent)
        for game in games:
            assert tractfs("run", game, "--", "cat", game / "hero").stdout == "alive"


def test_eject_all_keeps_a_tracked_game_whose_files_are_only_in_the_store():
    game = new_game("quest/saves")
    tractfs("track", game)
    shutil.rmtree(game)
    assert "only in the store" in tractfs("eject", "--all", status=1).stderr
    assert overview()["quest"]["kind"] == "tracked"
    assert "FILES" in tractfs("list").stdout


def test_eject_all_fails_for_a_save_that_was_made_on_the_mount_and_not_for_games_let_go():
    tractfs("track", new_game("tracked/saves"))
    tractfs("adopt", new_game("adopted/saves"))
    world = write_tree(default_mount() / "world", {"area": "forest"})
    assert "'world'" in tractfs("eject", "--all", status=1).stderr
    tractfs("rm", world)
    assert tractfs("eject", "--all").stderr == ""


def test_a_game_tracked_through_a_link_to_an_sd_card_starts_while_the_card_is_out():
    card = new_game("card/saves").parent
    (home() / "quest").symlink_to("card/saves")
    tractfs("track", home() / "quest")
    tractfs("untrack", home() / "quest")
    card.rename(home() / "drawer")
    assert tractfs("run", "quest", "--", "echo", "ran", cwd=home()).stdout == "ran\n"


def test_run_needs_no_directory_under_steam(work):
    steam = install_steam()
    proton = new_game(install_game(steam, 77, "Door", "Door") / "Documents/Door")
    install_game(steam, 78, "Dust Rally", "DustRally")
    native = new_game(".local/share/Dust Rally/saves")
    tractfs("adopt", proton)
    tractfs("track", native)
    tractfs("unmount", default_mount())
    for app, game, save in (("77", proton, "Door"), ("78", native, "Dust-Rally")):
        tractfs("run", "--", "sh", "-c", 'printf won >"$0"; exit 5', game / "hero", status=5,
                env={**os.environ, "SteamAppId": app})
        save = default_mount() / save
        assert b"won" in [(save / ".checkpoints" / name / "hero").read_bytes()
                          for name in checkpoints(save)]
    unknown = tractfs("run", "--", "echo", "ran", env={**os.environ, "SteamAppId": "79"})
    assert unknown.stdout == "ran\n" and "no checkpoints" in unknown.stderr
    tractfs("run", "--", "true", status=2)


@pytest.mark.parametrize("way, data", [("adopt", "elsewhere"), ("track", ".local/share")])
def test_run_finds_a_games_store_under_another_data_home(work, monkeypatch, way, data):
    move_to_machine(monkeypatch, home(), data)
    game = new_game("quest/saves")
    tractfs(way, game)
    tractfs("unmount", default_mount())
    done = tractfs("run", game, "--", "sh", "-c", 'cat "$0"; echo " $XDG_DATA_HOME"', game / "hero",
                   env={**os.environ, "XDG_DATA_HOME": str(work / "other")})
    assert done.stdout == f"alive {work}/other\n" and done.stderr == ""
    assert default_mount() in mount_table()
    assert not (work / "other").exists()


def test_steams_libraries_reach_the_game_and_not_the_daemon(work):
    require("cc")
    game = new_game("quest/saves")
    tractfs("track", game)
    tractfs("unmount", default_mount())
    overlay = work / "overlay.so"
    run("cc", "-shared", "-o", overlay, "-x", "c", "-", input="int overlay;")
    steam = {**os.environ, "LD_PRELOAD": str(overlay), "LD_LIBRARY_PATH": str(work)}
    steam["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    done = tractfs("run", game, "--", "printenv", "LD_PRELOAD", "LD_LIBRARY_PATH", env=steam)
    assert done.stdout == f"{overlay}\n{work}\n"
    daemon = daemon_of(default_mount())
    assert "overlay" not in (daemon / "maps").read_text()
    assert not re.search(rb"(^|\0)LD_(PRELOAD|LIBRARY_PATH)=", (daemon / "environ").read_bytes())


@pytest.mark.parametrize("failure", ["hung", "ruined", "unmountable"])
def test_a_tracked_game_starts_whatever_fails(failure):
    game = new_game("quest/saves")
    tractfs("track", game)
    daemon = int(daemon_of(default_mount()).name)
    if failure == "hung":
        os.kill(daemon, signal.SIGSTOP)
    else:
        tractfs("unmount", default_mount())
        write_tree(default_mount(), {"in the way": ""})
    for catalog in default_mount().parent.glob("store/catalog*") if failure == "ruined" else ():
        catalog.write_text("garbage")
    wake = f"kill -CONT {daemon}" if failure == "hung" else ":"
    done = tractfs("run", game, "--", "sh", "-c", f'{wake}; cat "$0"; exit 9', game / "hero",
                   status=9)
    assert done.stdout == "alive" and done.stderr


def test_the_default_store_keeps_its_mount_options(store):
    game = new_game("quest/saves")
    tractfs("adopt", game)
    assert (game / "hero").stat().st_ino >= 1 << 32
    for wrong in ("inode33", "ro"):
        tractfs("config", game, "mount-options", wrong, status=2)
    tractfs("config", store, "mount-options", "inode32", status=1)
    tractfs("config", game, "mount-options", "inode32")
    for start in (["run", game, "--", "true"],
                  ["mount", default_mount().with_name("store"), default_mount()]):
        tractfs("unmount", default_mount())
        tractfs(*start)
        assert (game / "hero").stat().st_ino < 1 << 32
