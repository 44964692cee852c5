"""Makes the third golden files, by playing a story through the real program and library.

    make all test-programs
    sudo /usr/bin/python3 tests/mount/golden_story.py

It replaces the files that docs/format.md lists. Once they are released they must never change: a
new feature gets new ones, from a copy of this. Each run gives other ids and times, and the tests
pass on any. It needs root, to name its machines in a UTS namespace, and faketime, so that the story
lies in the past. The program must be built without sanitizers.
"""

import contextlib
import gzip
import os
import shutil
import socket
import subprocess
import sys
import time
import zipfile
import zlib
from pathlib import Path

import shipped
from library_calls import FOREVER, Library
from region_files import chunk, write_folder
from support import (PROGRAM, ROOT, Mount, Store, detach, mount_table, noise, records, run, tractfs,
                     tractfs_json, wait_until)
from trees import write_tree

# The stores and side files keep paths below this, so it is the same for everyone.
STAGE = Path("/tmp/tractfs-golden")
HOME, REMOTE = STAGE / "desktop", STAGE / "remote"
DATE = "2025-03-01 12:00:00"

GOLDEN = ROOT / "tests/mount/golden"
GOLDEN_STORE = ROOT / "tests/core/golden/3"
GOLDEN_LIBRARY_STORE = ROOT / "tests/core/golden/3-library"
GOLDEN_REMOTE = GOLDEN / "remote-3"
GOLDEN_SIDE_FILES = GOLDEN / "tracked-3"
GOLDEN_LIBRARY_FILES = GOLDEN / "library-3"

MANIFEST = """\
Knight:
  files:
    <xdgData>/knight/saves: {tags: [save]}
    <xdgData>/knight/saves/video.ini: {tags: [config]}
    <xdgConfig>/knight/*.profile: {tags: [save]}
    <xdgData>/knight-graves: {tags: [save]}
  steam: {id: 42}
Quest:
  files:
    <xdgData>/quest/save: {tags: [save]}
"""
STORE_SETTINGS = {
    "keep-all": "36500d", "keep-hourly": "12", "keep-daily": "20", "keep-weekly": "50",
    "max-size": "1G", "undelete-days": "36500", "shrink": "off", "push-interval": "20m",
    "auto-pull": "off", "pull-interval": "30m", "auto-track": "off", "push": "on", "auto": "off",
    "interval": "off", "command-timeout": "2m", "protect": "off", "ignore": "*.tmp",
    "exclude": "*.dump", "before-checkpoint": "true before", "after-checkpoint": "true after",
    "on-problem": "true problem"}
SERVER_SETTINGS = {
    "keep-all": "2h", "keep-hourly": "48", "keep-daily": "60", "keep-weekly": "100",
    "max-size": "512M", "undelete-days": "36000", "push": "off", "auto": "90s", "interval": "10m",
    "command-timeout": "45s", "protect": "on", "ignore": "cache/", "before-checkpoint": "none",
    "after-checkpoint": "exit 3"}
PNG, JPEG = b"\x89PNG\r\n\x1a\n" + noise(40), b"\xff\xd8\xff\xe0" + noise(40)
ODD_SLOT = "Zoë / 竜"
SLOTS = 5
# More than the 1,024 earlier states that a root lists without a section for the rest.
SYNCS = 1040


def slot_text(turn):
    text = bytearray(records(120_000))
    for earlier in range(turn + 1):
        text[earlier * 9000:earlier * 9000 + 16] = noise(8, earlier).hex().encode()
    return bytes(text)


def long_text(turn):
    """It deflates to little, but to more than one segment."""
    lines = [noise(32, line // 128).hex().encode() for line in range(22_400)]
    lines[2] = lines[21_600] = b"turn %d" % turn
    return b"".join(lines)


def chunks_of(age):
    return {(x, 0): chunk((age, x), size=40) for x in (0, 1)}


def become(machine):
    """Gives the machine's store."""
    socket.sethostname(machine)
    (STAGE / machine).mkdir(exist_ok=True)
    os.environ["HOME"] = str(STAGE / machine)
    return STAGE / machine / ".local/share/tractfs/store"


@contextlib.contextmanager
def mounted(store, *options):
    mount = Mount(Store(store), store.with_name("mnt"), STAGE / "log", options).start()
    try:
        yield mount.path
    finally:
        # The daemon's own push, or its look for problems, may be using the mount.
        wait_until(lambda: tractfs("unmount", mount, status=None).returncode == 0, "the unmount")
        mount.wait()


def clock_moved(hours):
    return os.environ | {"FAKETIME": f"{int(os.environ['FAKETIME']) + hours * 3600:+}"}


def write_plain(root, files):
    """The kernel would date them by the real clock."""
    now = time.time() + int(os.environ["FAKETIME"])
    for name in files:
        os.utime(write_tree(root, {name: files[name]}) / name, (now, now))
    return root


def play(save, name, files, *options):
    tractfs("save", write_tree(save, files), *([name] if name else []), *options)


def configure(where, settings):
    tractfs("config", where, *(f"{key}={value}" for key, value in settings.items()))


def play_and_compact(store):
    """This comes first, since compaction leaves none of the earlier operations in the log. With
    allow_other, a step of the migration is still owed by then."""
    with mounted(store, "allow_other") as top:
        for turn in range(SLOTS):
            packed = gzip.compress(slot_text(turn), 6, mtime=0)
            write_tree(top / "slots", {f"autosave-{turn}.gz": packed})
        for turn in range(3):
            packer = zlib.compressobj(6, memLevel=3)
            play(top / "packed", f"v{turn}", {
                "long": packer.compress(long_text(turn)) + packer.flush(),
                "text": records(6000, 1) + b"turn %d" % turn})
            play(top / "thinned", None, {"slot": noise(16_000, turn)}, "--auto")
            play(top / "capped", f"v{turn}", {"slot": noise(3000, 9 + turn)})
    # The first mount took the date for a jump of the clock, and so would have thinned nothing.
    with mounted(store, "allow_other") as top:
        configure(top / "capped", {"max-size": "1K"})
        configure(top / "thinned", {"max-size": "40K"})
        for field in ("saves_thinned_by_cap", "saves_over_cap"):
            wait_until(lambda: tractfs_json("stats", top)[field], field)
        tractfs("reclaim", top, "--compact")
        configure(top, STORE_SETTINGS)


def play_branches(save):
    play(save, "start", dict.fromkeys("abc", "start"))
    play(save, "north", dict.fromkeys("abc", "north"))
    tractfs("note", save, "north", "Two keys left,\nand the café is shut")
    tractfs("fork", save, save.with_name("twig"))
    write_tree(save.with_name("twig"), {"a": "unsaved"})
    tractfs("load", save, "start")
    play(save, "south", dict.fromkeys("abc", "south"))
    tractfs("pin", save, "south", "--auto")
    tractfs("load", save / "a", "north")
    tractfs("save", save, "mixed")
    tractfs("load", save, "north")
    tractfs("undo", save)
    tractfs("load", save / "b", save / "c", "start")


def play_box(save):
    for age in ("old", "new"):
        write_folder(save / "DIM-1/region", chunks_of(age))
        play(save, age, {"level.dat": age})
    tractfs("load", save, "old", "--box", "0,0,15,15", "--dimension", "the_nether")


def play_log(save):
    configure(write_tree(save, {"slot": "one"}), {"auto": "1h"})
    with open(save / "game.log", "ab", 0) as log:
        for _ in range(5):
            log.write(b"still running\n")
            time.sleep(1)
    tractfs("save", save, "chatted")


def play_removals(top):
    for name in ("monday", "tuesday", "wednesday"):
        play(top / "diary", name, {"page": name})
    tractfs("rm", top / "diary/.checkpoints/monday")
    tractfs("undelete", top / "diary", "monday", "--as", "revived")
    tractfs("rm", top / "diary/.checkpoints/tuesday")
    tractfs("forget", top / "diary")

    play(top / "reset", "first world", {"seed": "1"})
    (top / "reset/seed").unlink()
    (top / "reset").rmdir()
    play(top / "reset", "second world", {"seed": "2"})

    play(top / "rotated", "before", {"slot": "before"})
    (top / "rotated").rename(top / "rotated.bak")
    write_tree(top / "rotated", {"slot": "after"})
    tractfs("rm", top / "rotated.bak")


def play_server(save):
    save.mkdir()
    configure(save, SERVER_SETTINGS)
    tractfs("save", write_tree(save, {"level": "spawn"}), "opening", status=None)


def play_tracked():
    data, config = HOME / ".local/share", HOME / ".config"
    write_plain(data / "knight/saves", {"slot": "at the gate", "video.ini": "4k", "a.bak": "old"})
    write_plain(config / "knight", {"ann.profile": "ann", "keys.ini": "not tracked"})
    write_plain(HOME, {"manifest.yaml": MANIFEST})
    tractfs("scan", "--track", "--manifest", HOME / "manifest.yaml")
    tractfs("config", "Knight", "exclude", "*.bak")
    tractfs("save", "Knight", "gate")
    write_plain(data / "knight/saves", {"slot": "in the keep"})
    tractfs("save", "Knight", "keep")
    tractfs("load", "Knight", "gate")

    tractfs("track", write_plain(data / "puzzle", {"level": "9"}), "--as", "puzzle")
    tractfs("untrack", "puzzle")
    tractfs("track", write_plain(data / "rogue", {"hero": "alive"}))
    (data / "rogue/hero").unlink()
    tractfs("status")
    tractfs("adopt", write_plain(data / "Voyage", {"ship": "in port"}))
    tractfs("config", data / "tractfs/store", "mount-options", "auto=off")


def play_on_laptop():
    store = become("laptop")
    store.parent.mkdir(parents=True)
    tractfs("init", store)
    configure(store, {"keep-weekly": "500", "auto": "off"})
    with mounted(store) as top:
        # Found by a scan, it has another identity than the desktop's, which an older release made.
        write_plain(STAGE / "laptop", {"manifest.yaml": MANIFEST,
                                       ".local/share/quest/save/hero": "on the laptop"})
        tractfs("scan", "--track", "--manifest", STAGE / "laptop/manifest.yaml")
        tractfs("pull", top, REMOTE, "duel")
        play(top / "duel", "away", {"theirs": "1"})
        for name in ("train", "hotel", "beach"):
            play(top / "trip", name, {"place": name})
        tractfs("note", top / "trip", "beach", "from the laptop")
        configure(top / "trip", {"keep-daily": "90"})
        tractfs("push", top, REMOTE)
    become("desktop")


def play_imports(save):
    backups = write_plain(STAGE / "backups", {"2020-01-02/slot": "from a folder"})
    with zipfile.ZipFile(backups / "2020-02-03.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("slot", (2020, 2, 3, 0, 0, 0)), "from a zip")
    tractfs("import", save, backups / "2020-01-02")
    tractfs("import", save, backups / "2020-02-03.zip", "--named")


def play_with_remote(store):
    with mounted(store) as top:
        write_tree(top / "duel", {"ours": "0", "theirs": "0"})
        play(top / "archive", "today", {"slot": "today"})
        play(top / "gone", "last", {"slot": noise(500)})
        play(top / "quick", "quick", {"slot": "first"})
        tractfs("push", top, REMOTE, "duel", "archive", "gone", "quick")
    play_on_laptop()
    with mounted(store) as top:
        play(top / "duel", "home", {"ours": "1"})
        play(top / "quick", "quick", {"slot": "second"}, "--replace")
        play_imports(top / "archive")
        configure(top / "gone", {"undelete-days": "0"})
        tractfs("rm", top / "gone")
    tractfs("save", store / "quick", "slow clock", env=clock_moved(-3))
    with mounted(store) as top:
        tractfs("push", top, REMOTE, status=None)
        tractfs("pull", top, REMOTE, "duel", status=None)
        tractfs("prune", top, REMOTE)
        tractfs("sync", REMOTE, status=None)
        tractfs("note", top / "trip", "train", "from the desktop")
        tractfs("sync", REMOTE, status=None)


def find_damage(store):
    """The check meets a wrong byte and no parity. Both are then put right."""
    pack = min(store.glob("*.pack"))

    def flip():
        with open(pack, "r+b") as file:
            os.pwrite(file.fileno(), bytes([os.pread(file.fileno(), 1, 10_000)[0] ^ 0xff]), 10_000)
    with mounted(store) as top:
        parity = pack.with_suffix(".parity").rename(STAGE / "parity")
        flip()
        tractfs("check", top, status=1)
        flip()
        parity.rename(pack.with_suffix(".parity"))


def fake_the_clock():
    """For the programs that are started from now on. Python itself cannot sleep under faketime."""
    shown = run("faketime", "-m", DATE, "printenv", "LD_PRELOAD", "FAKETIME").stdout.split()
    os.environ.update(zip(("LD_PRELOAD", "FAKETIME"), shown), NO_FAKE_STAT="1",
                      DONT_FAKE_MONOTONIC="1")


def play_commands():
    store = become("desktop")
    shutil.copytree(GOLDEN / "tracked-2/store", store)
    REMOTE.mkdir()
    play_and_compact(store)
    with mounted(store) as top:
        play_branches(top / "tree")
        play_box(top / "craft")
        play_log(top / "chatty")
        play_removals(top)
        play_server(top / "server")
        play_tracked()
    find_damage(store)
    play_with_remote(store)
    # After so long a gap, expiry pauses.
    tractfs("config", store / "quick", "keep-hourly", "6", env=clock_moved(72))
    keep_store(store, GOLDEN_STORE)
    shutil.copytree(REMOTE, GOLDEN_REMOTE)
    shutil.copytree(store.parent, GOLDEN_SIDE_FILES, ignore=shutil.ignore_patterns(
        "store", "mnt", "*.state"))
    shutil.copy(HOME / "manifest.yaml", GOLDEN_SIDE_FILES)


def play_slots(library):
    world = library.game("world")
    library.put("pristine", {"maps/0_0": b"meadow", "maps/0_1": records(3000)})
    library.call("new_game", world, library.game("pristine"), None)
    library.put("world", {"hero": b"at the gate"})
    library.call("set_neighbours", world, "maps/0_0", "../hero")
    library.save("world", "Boss", title=b"Before the boss", play_time=90, picture=PNG, extra=b"\0x")
    library.call("export", world, "Boss", GOLDEN_LIBRARY_FILES / "boss.slot")
    library.put("world", {"hero": b"in the keep"})
    library.save("world", "Keep", picture=JPEG)
    library.save("world", "Doomed")
    library.sync(STAGE / "cloud", "desktop")
    library.call("rename_slot", world, "Keep", ODD_SLOT)
    library.call("delete_slot", world, "Doomed")
    for turn in range(1, 5):
        library.put("world", {"hero": b"turn %d" % turn})
        library.save("world", "Autosave", ring=3, picture=b"pixels")
    library.put("world", {"hero": b"unsaved"})
    library.call("fork", world, "Boss", library.game("what if"))
    library.call("new_game", library.game("fresh"), library.game("pristine"), None)
    library.put("fresh", {"hero": b"unsaved"})


def play_library():
    library, cloud, store = Library(), STAGE / "cloud", STAGE / "engine"
    GOLDEN_LIBRARY_FILES.mkdir()
    cloud.mkdir()
    with library.open(store):
        # The quota makes each sync prune, so the directory stays small.
        for turn in range(SYNCS):
            library.put("veteran", {"turn": b"%d" % turn})
            library.sync(cloud, "desktop", max_files=12)
        library.call("upkeep", library.store, FOREVER)
        play_slots(library)
        library.put("duel", {"score": b"0 0"})
        library.sync(cloud, "desktop")
    with library.open(STAGE / "other engine"):
        library.sync(cloud, "deck")
        library.put("duel", {"score": b"0 1"})
        library.save("duel", "Away")
        library.sync(cloud, "deck")
    with library.open(store):
        library.put("duel", {"score": b"1 0"})
        library.save("duel", "Home")
        library.sync(cloud, "desktop")
        # No sync follows, so the log keeps the deletion of the first.
        for _ in range(2):
            library.save("what if", "Checkpoint", ring=1)
    keep_store(store, GOLDEN_LIBRARY_STORE)
    shutil.copytree(cloud, GOLDEN_LIBRARY_FILES / "cloud")
    listing = shipped.System().run("list", store).replace(b"\0", b"\n")
    (GOLDEN_LIBRARY_FILES / "listing.txt").write_bytes(listing)


def keep_store(store, golden):
    shutil.copytree(store, golden, ignore=shutil.ignore_patterns("lock", "reserve*"))
    run(Path(PROGRAM).parent / "tests/test_golden_3", golden)


def play_all():
    fake_the_clock()
    play_commands()
    run(sys.executable, __file__, "library")


def main():
    made = (GOLDEN_STORE, GOLDEN_LIBRARY_STORE, GOLDEN_REMOTE, GOLDEN_SIDE_FILES,
            GOLDEN_LIBRARY_FILES)
    for path in made:
        shutil.rmtree(path, ignore_errors=True)
    (GOLDEN / "remote-3.json").unlink(missing_ok=True)
    os.umask(0o022)
    STAGE.mkdir()
    try:
        (STAGE / "run").mkdir(0o700)
        environment = {"PATH": os.environ["PATH"], "TRACTFS": PROGRAM, "TZ": "UTC",
                       "XDG_RUNTIME_DIR": str(STAGE / "run"),
                       "DBUS_SESSION_BUS_ADDRESS": f"unix:path={STAGE}/run/no-bus"}
        shipped.System()
        subprocess.run(["unshare", "--uts", sys.executable, __file__, "all"], env=environment,
                       check=True)
    finally:
        for point in mount_table():
            if STAGE in point.parents:
                detach(point)
        shutil.rmtree(STAGE)
    run("chmod", "-R", "go+rX", *made)
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k",
                    "remote_pulls", Path(__file__).with_name("test_golden_3.py")],
                   env=os.environ | {"WRITE_GOLDEN": "1"}, check=True)


if __name__ == "__main__":
    # It runs itself in the namespace, and again for the library to get the fake clock.
    {"": main, "all": play_all, "library": play_library}["".join(sys.argv[1:])]()
