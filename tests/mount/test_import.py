"""Importing old backups: what is found, and where it goes in the history."""

import json
import os
import pwd
import shutil
import signal
import subprocess
import time

import pytest

from backups import (FILE_TIME, contents, directory_of, files_of, history, ludusavi_game, tar_of,
                     times, world, zip_of)
from disks import Disk
from players import home, write_manifest
from support import (OTHER_USER, PROGRAM, noise, require, require_root, run, tractfs, tractfs_json,
                     wait_until)
from tracked import daemon, default_store, saves, traced, track  # noqa: F401
from trees import read_tree, snapshot, write_tree

MIB = 1 << 20


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def played(save):
    """A mounted world with the checkpoint "today"."""
    write_tree(save, world("now"))
    tractfs("save", save, "today")
    return save


def nightly(folder, days):
    return [zip_of(folder / f"2024-03-{day:02}_04-00-00_world.zip", world(day, "world"))
            for day in days]


def is_a_chain(checkpoints):
    return [item["parent"] for item in checkpoints] == [None] + [
        item["id"] for item in checkpoints[:-1]]


def test_every_kind_of_backup_in_a_folder_becomes_a_checkpoint(played, work):
    require("zstd", "lz4")
    folder = work / "backups"
    directory_of(folder / "20240301-040000", world(1))
    zip_of(folder / "2024-3-2--4-0.zip", world(2, "world") | {"__MACOSX/world/._level.dat": b"x"})
    for day, ending in enumerate(("tar", "tar.gz", "tar.bz2", "tar.xz"), 3):
        tar_of(folder / f"daily/world-2024-03-0{day}T04:00:00Z.{ending}", world(day, "./srv/world"))
    run("zstd", "-q", "--rm", tar_of(folder / "1709784000.tar", world(7)))
    run("lz4", "-qm", "--rm", tar_of(folder / "8 Mar 2024 4am.TAR", world(8)))
    zip_of(folder / "2024-03-09_04-00/world.zip", world(9))
    write_tree(folder, {"README.txt": "ours", "SHA256SUMS": "", "old.rar": "Rar!"})
    before = snapshot(played)

    done = tractfs("import", played, folder, "--json")
    result = json.loads(done.stdout)
    assert (result["imported"], result["skipped"], result["refused"]) == (9, 0, 0)
    assert "old.rar is not a backup" in done.stderr and "README" not in done.stderr
    assert times(played)[:9] == [f"2024-03-0{day}T04:00:00" for day in range(1, 10)]
    assert contents(played) == [world(day) for day in (*range(1, 10), "now")]
    assert [item["kind"] for item in history(played)] == ["automatic"] * 9 + ["named"]
    assert is_a_chain(history(played))
    assert snapshot(played) == before and tractfs_json("status", played)["prev"] == "today"


def test_imports_go_between_checkpoints_and_back_and_log_find_them(played, work):
    first, second, third = nightly(work, (1, 2, 3))
    tractfs("import", played, third, first)
    tractfs("import", played, second)
    assert is_a_chain(history(played))
    assert len(tractfs_json("log", played / "level.dat")["versions"]) == 4
    assert len(tractfs_json("log", played / "playerdata/steve.dat")["versions"]) == 1
    for day in (3, 2, 1):
        tractfs("back", played)
        assert read_tree(played) == world(day)
    tractfs("load", played, "--at", "2024-03-02 04:00:00")
    assert read_tree(played) == world(2)
    assert (played / "level.dat").stat().st_mtime == FILE_TIME


def test_what_the_save_has_is_skipped_under_any_name(played, work):
    original, = nightly(work / "backups", (1,))
    shutil.copy(original, work / "backups/latest.zip")
    assert tractfs_json("import", played, work / "backups")["imported"] == 1
    again = tractfs_json("import", played, work / "backups",
                         tar_of(work / "20240301-040000.tar", world(1)))
    assert (again["imported"], again["skipped"], again["stored"]) == (0, 3, 0)
    # Another state of that very time, and that state on another day, are news.
    news = tractfs_json("import", played, zip_of(work / "20240301-040000.zip", world(2)),
                        zip_of(work / "2024-04-01.zip", world(1)))
    assert news["imported"] == 2
    tractfs("import", played, original, "--named")
    assert [item["kind"] for item in history(played)].count("named") == 2


def test_a_copy_of_an_ordinary_checkpoint_is_skipped_unless_its_date_is_news(save, work):
    write_tree(save, world(1) | {"large": noise(2 * MIB + 1), "empty": b""})
    (save / "link").symlink_to("large")
    tractfs("save", save, "today")
    copy = shutil.copytree(save, work / "copy", symlinks=True)
    dated = shutil.copytree(copy, work / time.strftime("%F_%H-%M-%S"), symlinks=True)
    for backup in (copy, dated):
        for flags in (["-n"], []):
            found, = tractfs_json("import", save, backup, *flags)["backups"]
            assert (found["outcome"], found["checkpoint"]["name"]) == ("skipped", "today")
    # Other bytes of the same size, and the same bytes long ago.
    assert tractfs_json("import", save, write_tree(copy, world(2)), "-n")["imported"] == 1
    assert tractfs_json("import", save, dated.rename(work / "2024-03-01"))["imported"] == 1


def test_a_backup_with_no_date_has_that_of_its_newest_file(played, work):
    backup = directory_of(work / "before the dragon", world(1))
    os.utime(backup / "level.dat", (0, FILE_TIME + 60))
    os.utime(backup / "region/r.0.0.mca", (0, 1 << 33))
    result = tractfs_json("import", played, backup, "--named")
    assert result["backups"][0]["dated_by"] == "files"
    assert times(played)[0] == "2020-05-06T07:09:10"
    timeless = zip_of(work / "timeless.zip", world(2), 315532800)
    os.utime(timeless, (0, FILE_TIME + 120))
    tractfs("import", played, timeless)
    assert times(played)[1] == "2020-05-06T07:10:10"
    assert (history(played)[0]["name"], history(played)[0]["kind"]) == (backup.name, "named")


def test_a_world_takes_the_date_of_its_folder_and_another_backup_does_not(played, work):
    folder = directory_of(work / "2024-03-01", world(1, "world") | world(2, "older"))
    tractfs("import", played, folder / "world", folder / "older")
    assert times(played)[:2] == ["2020-05-06T07:08:10", "2024-03-01T00:00:00"]


def test_numbered_snapshots_are_backups_and_not_a_choice_of_worlds(played, work):
    for age in (0, 1):
        directory_of(work / f"snapshots/daily.{age}", world(age, "srv/mc"), FILE_TIME - 86400 * age)
    tractfs("import", played, work / "snapshots")
    assert contents(played) == [world(1), world(0), world("now")]


def test_backups_of_one_day_are_in_the_order_of_their_files(played, work):
    for hour, name in enumerate("cab"):
        zip_of(work / f"backups/2020-05-06-{name}.zip", world(hour), FILE_TIME + 3600 * hour)
    tractfs("import", played, work / "backups")
    assert contents(played) == [world(state) for state in (0, 1, 2, "now")]


def test_an_ambiguous_date_stops_the_whole_import_and_a_future_one_is_refused(played, work):
    nightly(work / "backups", (1,))
    zip_of(work / "backups/world-01-02-2024.zip", world(2))
    refusal = tractfs("import", played, work / "backups", status=1).stderr
    assert "world-01-02-2024.zip" in refusal and "ambiguous" in refusal
    assert "future" in tractfs("import", played, zip_of(work / "2099-01-01.zip", world(3)),
                               status=1).stderr
    assert len(history(played)) == 1


def test_a_dry_run_says_it_all_and_changes_nothing(store, work):
    backups = nightly(work, (1, 2))
    before = read_tree(store.path)
    result = tractfs_json("import", store.path / "world", *backups, "--dry-run")
    assert [(item["outcome"], item["folder"], item["areas"]) for item in result["backups"]] == [
        ("imported", "world", 3)] * 2
    assert result["bytes"] == sum(path.stat().st_size for path in backups)
    said = tractfs("import", store.path / "world", "-n", *backups).stdout
    assert "would import 2 backups" in said
    assert read_tree(store.path) == before


def test_an_unmounted_store_gets_a_new_save_that_a_mount_of_it_alone_loads(store, new_mount, work):
    first, second = nightly(work, (1, 2))
    assert "is new" in tractfs("import", store.path / "world", first).stdout
    store.check()
    alone = new_mount(store, "save=world").path
    tractfs("import", alone, second)
    assert read_tree(alone) == {}
    tractfs("back", alone)
    assert read_tree(alone) == world(2)
    tractfs("back", alone)
    assert read_tree(alone) == world(1)


SERVER = {"server/plugins/data/level": b"x", "server/server.jar": b"x",
          "server/world_nether/level.dat": b"x", "server/world_nether/DIM-1/region/r.0.0.mca": b"x"}


def test_the_world_is_found_in_a_whole_servers_backup(mount, work):
    archive = tar_of(work / "2024-03-01.tar", SERVER | world(1, "server/world"))
    directory = directory_of(work / "2024-03-02", SERVER | world(2, "server/world"))
    (directory / "server/logs-2024-01-01.zip").touch()
    write_tree(mount / "survival", world("now"))
    # One is known by its files, and the other by its name.
    for name in ("survival", "world"):
        result = tractfs_json("import", mount / name, archive, directory)
        assert result["backups"][0]["left_out"] == 4
        assert contents(mount / name) == [world(1), world(2)]
    whole = write_tree(mount / "all", {"server.jar": "new", "world/level.dat": "new"})
    tractfs("import", whole, archive)
    assert set(contents(whole)[0]) == {name[7:] for name in SERVER | world(1, "server/world")}


def test_a_choice_of_worlds_is_the_users(played, work):
    archive = zip_of(work / "2024-03-01.zip", world(1, "mc/alpha") | world(2, "mc/beta"))
    assert "'mc/alpha', 'mc/beta'" in tractfs("import", played, archive, status=1).stderr
    assert "no folder 'eta'" in tractfs("import", played, archive, "--inside=eta", status=1).stderr
    tractfs("import", played, archive, "--inside", "beta/")
    tractfs("import", played.parent / "all", archive, "--inside", ".")
    assert contents(played)[0] == world(2)
    assert contents(played.parent / "all") == [world(1, "mc/alpha") | world(2, "mc/beta")]


def test_a_game_that_saves_in_zips_is_not_taken_for_a_folder_of_backups(save, work):
    write_tree(save, {"_autosave1.zip": "now"})
    files = {"_autosave1.zip": b"old", "_autosave2.zip": b"older", "base.zip": b"oldest"}
    tractfs("import", save, directory_of(work / "copy", files))
    assert contents(save) == [files]


def test_many_files_in_any_order_and_large_ones_come_back_whole(store, work):
    files = {f"{number % 7}{'.-/'[number % 3]}x/{number * 7919 % 2500}": b"%d" % number
             for number in range(2500)}
    files |= {"large": noise(3 * MIB) + bytes(MIB) + b"end", "empty": b""}
    tractfs("import", store.path / "world", tar_of(work / "2024-03-01.tar", files))
    assert contents(store.path / "world") == [files]
    store.check()


def test_backups_share_what_they_can_and_the_result_says_so(save, work):
    region = bytearray(noise(2 * MIB))
    write_tree(save, {"level.dat": "now", "r.mca": bytes(region)})
    for day in range(1, 5):
        # It changes every chunk, so only deltas can share.
        region[day::4096] = bytes([day]) * (len(region) // 4096)
        zip_of(work / f"backups/2024-03-0{day}.zip", {"level.dat": b"old", "r.mca": bytes(region)})
    result = tractfs_json("import", save, work / "backups")
    assert result["bytes"] > 8 * MIB and 0 < result["stored"] < MIB / 2
    assert contents(save)[-1]["r.mca"] == region


@pytest.mark.options("allow_other")
def test_the_server_owns_what_root_imports_and_only_root_imports(played, work):
    server = pwd.getpwnam(OTHER_USER)
    run("chown", "-R", f"{server.pw_uid}:{server.pw_gid}", played)
    backup = directory_of(work / "2024-03-01", world(1) | {"data/raids.dat": "old"})
    run("chmod", "-R", "a-w", backup)
    assert "only root" in tractfs("import", played, backup, user=OTHER_USER, status=1).stderr
    tractfs("import", played, backup)
    tractfs("back", played, user=OTHER_USER)
    run("sh", "-c", 'echo >>"$0/data/raids.dat" && touch "$0/data/new"', played, user=OTHER_USER)


def test_it_says_beforehand_what_retention_will_take(mount, played, work):
    nightly(work / "backups", (11, 12, 13))
    quiet = tractfs("import", played, work / "backups", "-n", "--json")
    assert not quiet.stderr and json.loads(quiet.stdout)["would_thin"] == 0
    tractfs("config", played, "keep-daily", "7")
    assert tractfs_json("import", played, work / "backups", "-n", "--named")["would_thin"] == 0
    done = tractfs("import", played, work / "backups", "--json")
    assert "retention would drop 2 of the 3 backups" in done.stderr
    foretold = [item["time"][:19] for item in json.loads(done.stdout)["backups"]
                if not item["thinned"]]
    mount.remount()
    wait_until(lambda: "thinned" in mount.log(), "the thinning")
    assert times(played)[:-1] == foretold == ["2024-03-13T04:00:00"]
    again = tractfs_json("import", played, work / "backups")
    assert (again["imported"], again["skipped"], again["would_thin"]) == (0, 3, 0)
    assert tractfs_json("import", played, work / "backups", "-n", "--named")["imported"] == 2
    # A later one of that week takes its place.
    later, = nightly(work, (13,))
    later = later.rename(work / "2024-03-13_23-00.zip")
    assert "drop 1 checkpoint that" in tractfs("import", played, later, "-n").stderr
    tractfs("config", played, "max-size", "1M")
    large = zip_of(work / "2023-01-01.zip", world(0) | {"large": noise(2 * MIB)})
    assert tractfs_json("import", played, large, "-n")["may_pass"] == "max-size"


def test_imports_follow_a_clock_that_was_once_ahead(store, work):
    require("faketime")
    save = store.path / "world"
    options = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    tractfs("import", save, zip_of(work / "2020-01-01.zip", world(0)))
    for date in ("2040-01-01", "2023-01-01", "2025-01-01"):
        run("faketime", date, PROGRAM, "save", save, date,
            env=os.environ | {"ASAN_OPTIONS": options})
    tractfs("import", save, *nightly(work, (1, 2)))
    assert [when[:10] for when in times(save)] == [
        "2020-01-01", "2040-01-01", "2023-01-01", "2024-03-01", "2024-03-02", "2025-01-01"]
    found = tractfs_json("show", save, "--at", "2024-06-01")
    assert found["checkpoint"] == "import-20240302-040000"


def test_imports_travel_and_are_the_same_checkpoints_on_two_machines(played, mount, new_store, work,
                                                                     remote):
    first, second, third = nightly(work, (1, 2, 3))
    early, late = new_store(), new_store()
    tractfs("push", mount, remote)
    tractfs("pull", early, remote)
    tractfs("import", early.path / "world", first)
    tractfs("import", played, first, second, third)
    tractfs("push", mount, remote)
    for other in (early, late):
        tractfs("pull", other, remote)
        theirs = history(other.path / "world")
        assert [item["id"] for item in theirs] == [item["id"] for item in history(played)]
        assert is_a_chain(theirs) and files_of(other.path / "world", theirs[1]) == world(2)
        assert tractfs_json("import", other.path / "world", second)["skipped"] == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_import_that_is_stopped_holds_up_nothing_and_goes_on_later(played, mount, work, stop):
    nightly(work / "backups", (1,))
    files = world(2) | {"large": noise(12 * MIB)}
    tar_of(work / "backups/2024-03-02.tar", files)
    # It is suspended after some 8 MiB, as by Ctrl-Z.
    trace = ["-D", "-o", os.devnull, "-etrace=ioctl", "-einject=ioctl:signal=STOP:when=1000"]
    with subprocess.Popen(traced(trace, "import", played, work / "backups"), text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as importing:
        try:
            wait_until(lambda: tractfs_json("stats", mount)["pack_bytes"] > MIB, "the large file")
            write_tree(played, world("later"))
            tractfs("save", played, "later")
            tractfs("reclaim", mount)
        finally:
            importing.send_signal(stop)
            wait_until(lambda: importing.send_signal(signal.SIGCONT) or importing.poll(), "its end")
        assert stop == signal.SIGKILL or "goes on from there" in importing.stderr.read()
    assert contents(played) == [world(1), world("now"), world("later")]
    assert os.listdir(mount) == ["world"]

    def is_freed():
        tractfs("reclaim", mount)
        return tractfs_json("du", mount)["total"] < MIB
    wait_until(is_freed, "the unfinished import to be freed")
    result = tractfs_json("import", played, work / "backups")
    assert (result["skipped"], result["imported"]) == (1, 1) and contents(played)[1] == files


def test_reclaims_take_nothing_from_an_import_that_is_under_way(played, mount, work):
    files = world(1) | {f"areas/{number}": noise(5000, number) for number in range(2200)}
    backup = tar_of(work / "2024-03-01.tar", files | {"large": noise(8 * MIB)})
    with subprocess.Popen([PROGRAM, "import", played, backup],
                          stdout=subprocess.DEVNULL) as importing:
        while importing.poll() is None:
            tractfs("reclaim", mount)
    assert importing.returncode == 0 and history(played)[0]["areas"] == len(files) + 1
    tractfs("check", mount)


def test_a_full_disk_ends_the_import_and_leaves_the_game_room(new_store, new_mount, work):
    require_root()
    disk = Disk(work / "disk", 128 * MIB)
    save = write_tree(new_mount(new_store(disk.path / "store")) / "world", world("now"))
    disk.fill(leave=24 * MIB)
    backup = tar_of(work / "2024-03-01.tar", world(1) | {"large": noise(32 * MIB)})
    assert "is full" in tractfs("import", save, backup, status=1).stderr
    write_tree(save, {"level.dat": noise(MIB, 1)})
    tractfs("save", save, "after")
    assert [item["name"] for item in history(save)] == ["after"]


# Tracked games, and Ludusavi's backups.

def test_a_tracked_game_loads_an_import_while_its_daemon_runs(saves, daemon, work):  # noqa: F811
    track(saves, name="quest")
    daemon()
    old = {"slot": b"old", "maps/9.map": b"gone"}
    before = snapshot(saves)
    tractfs("import", "quest", zip_of(work / "2024-03-01.zip",
                                      {f"copy/saves/{name}": data for name, data in old.items()}))
    assert snapshot(saves) == before
    tractfs("back", saves)
    assert read_tree(saves) == old
    tractfs("undo", saves)
    assert read_tree(saves) == {"slot": b"first", "maps/0.map": b"plains"}


def test_an_import_brings_back_no_file_that_is_excluded(saves, work):  # noqa: F811
    track(write_tree(saves, {"video.ini": "mine", "keys.ini": "mine"}))
    tractfs("config", saves, "exclude", "*.ini")
    tractfs("import", saves, zip_of(work / "2024-03-01.zip", {"slot": b"old", "video.ini": b"old"}))
    tractfs("load", saves, "--at", "2024-03-01")
    assert read_tree(saves) == {"slot": b"old", "video.ini": b"mine", "keys.ini": b"mine"}
    assert not tractfs_json("status", saves)["changes"]


def test_a_backup_of_one_of_a_games_directories_leaves_the_others(saves, work):  # noqa: F811
    profile = write_tree(home() / ".config/quest/profile", {"name": "now"})
    track(saves, profile)
    tractfs("import", saves, directory_of(work / "2024-03-01", {"slot": "old"}))
    tractfs("back", saves)
    assert (read_tree(saves), read_tree(profile)) == ({"slot": b"old"}, {"name": b"now"})


@pytest.mark.parametrize("ending", ["", ".zip"])
def test_ludusavis_full_and_differential_backups_load_into_every_directory(work, ending):
    data = write_tree(home() / ".local/share/Quest/saves", {"auto": "now"})
    config = write_tree(home() / ".config/Quest", {"progress.ini": "now", "video.ini": "mine"})
    write_manifest("The Quest: {files: {<xdgData>/Quest/saves: , <xdgConfig>/Quest/progress.ini: ,"
                   " <home>/.quest-extras: }}\n")
    tractfs("scan", "--track")
    tractfs("unmount", default_store())
    slots, extras = "/home/deck/.local/share/Quest/saves", "/home/deck/.quest-extras"
    progress = "/home/deck/.config/Quest/progress.ini"
    ludusavi_game(work / "ludusavi/The Quest", "The Quest", [
        (f"backup-1{ending}", "2024-03-01T04:00:00.123456789Z",
         {f"{slots}/1": b"a", f"{slots}/2": b"b", progress: b"p", f"{extras}/x": b"x"}),
        (f"backup-2-diff{ending}", "2024-03-02T04:00:00Z",
         {f"{slots}/1": b"A", f"{slots}/3": b"c"}),
        (f"backup-3-diff{ending}", "2024-03-03T04:00:00Z", {f"{slots}/2": None})])
    ludusavi_game(work / "ludusavi/Racer", "Racer", [(".", "2024-01-01T00:00:00Z", {"/car": b"1"})])

    alone = tractfs_json("import", data, work / f"ludusavi/The Quest/backup-2-diff{ending}")
    assert [item["areas"] for item in alone["backups"]] == [5]
    assert tractfs_json("import", data, work / "ludusavi")["imported"] == 2
    assert times(data)[:3] == [f"2024-03-0{day}T04:00:00" for day in (1, 2, 3)]
    for files in ({"1": b"a"}, {"1": b"A", "2": b"b", "3": b"c"}, {"1": b"a", "2": b"b"}):
        tractfs("back", data)
        assert read_tree(data) == files
        assert read_tree(config) == {"progress.ini": b"p", "video.ini": b"mine"}
        assert read_tree(home() / ".quest-extras") == {"x": b"x"}


def test_ludusavis_backup_from_windows_loads_into_a_prefix(work):
    slots = write_tree(home() / "wine/drive_c/users/steamuser/AppData/Roaming/Quest", {"new": "1"})
    track(slots)
    for title in ("Quest II", "Racer"):
        folder = title.split()[0].upper()
        ludusavi_game(work / "ludusavi" / title, title, [
            (".", "2024-03-01T04:00:00Z", {f"C:/Users/Jo/AppData/Roaming/{folder}/a/old": b"old",
                                           "D:/Games/settings.ini": b"x"})])
    assert tractfs_json("import", slots, work / "ludusavi")["backups"][0]["left_out"] == 1
    tractfs("back", slots)
    assert read_tree(slots) == {"a/old": b"old"}
    refusal = tractfs("import", default_store() / "other", work / "ludusavi", status=1).stderr
    assert "Quest II'" in refusal and "Racer'" in refusal


def test_a_ludusavi_backup_that_lacks_a_file_or_leads_elsewhere_is_refused(store, work):
    game = ludusavi_game(work / "Quest", "Quest", [
        ("backup-1", "2024-03-01T04:00:00Z", {"/q/a": b"a", "/q/b": b"b"})])
    (game / "backup-1/drive-0/q/b").unlink()
    assert "lacks drive-0/q/b" in tractfs("import", store.path / "quest", game, status=1).stderr
    mapping = game / "mapping.yaml"
    mapping.write_text(mapping.read_text().replace("backup-1", "../home"))
    assert "no name of a backup" in tractfs("import", store.path / "quest", game, status=1).stderr
    mapping.write_text('name: Quest\ndrives: {drive-0: ""}\n')
    directory_of(game, {"drive-0/q/a": "first release"})
    tractfs("import", store.path / "quest", game)
    assert contents(store.path / "quest") == [{"a": b"first release"}]
