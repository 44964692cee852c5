"""docs/servers.md works as it is printed."""

import re
import shutil
import signal
import socket
import socketserver
import sqlite3
import struct
import subprocess
import threading
from contextlib import closing

import pytest

from region_files import chunk, read_folder, write_folder
from support import ROOT, require, require_root, run, tractfs, tractfs_json, wait_until
from test_guides import follow  # noqa: F401
from trees import read_tree, write_tree

GUIDE = (ROOT / "docs/servers.md").read_text()
HOST, CONTAINER = GUIDE.split("## Minetest in a container")

pytestmark = pytest.mark.usefixtures("new_mount")


def blocks(text, language, work):
    text = re.sub(r"(?<![\w/])/(srv|data)/", rf"{work}/\1/", text)
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


@pytest.fixture
def rcon(work):
    """Stands in for Minecraft's side of rcon, and gives the commands that it has heard. A flush
    writes a griefed chunk in the guide's box, and a new one outside it."""
    heard = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while header := self.rfile.read(12):
                size, number, kind = struct.unpack("<iii", header)
                text = self.rfile.read(size - 8)[:-2].decode()
                if kind == 2:
                    heard.append(text)
                if text == "save-all flush":
                    write_folder(work / "srv/minecraft/world/region",
                                 {(-7, 3): chunk("griefed"), (-20, 3): chunk("built")})
                self.wfile.write(struct.pack("<iii", 10, number, 2 * (kind == 3)) + bytes(2))

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        port = server.server_address[1]
        write_tree(work / "home",
                   {".rcon.conf": f"[survival]\nhost=127.0.0.1\nport={port}\npasswd=secret\n"})
        thread = threading.Thread(target=server.serve_forever, args=[0.05])
        thread.start()
        yield heard
        server.shutdown()
        thread.join()


def test_an_admin_runs_minecraft_on_a_host(follow, work, rcon):  # noqa: F811
    require_root()
    require("mount.fuse", "rconclt")
    world = write_tree(work / "srv/minecraft/world", {"level.dat": "now", "playerdata/a.dat": "a"})
    write_folder(world / "region", {(-7, 3): chunk("house")})
    old = write_tree(work / "old", {"server/world/level.dat": "then"})
    shutil.make_archive(work / "srv/backups/world-2024-03-01_04-00-00", "zip", old)
    write_tree(work, {"fstab": blocks(HOST, "fstab", work)[0]})
    script = "".join(blocks(HOST, "sh", work))
    script = script.replace("--box -120,40,-80,95\ntractfs load " + f"{world}/playerdata",
                            f"--box -120,40,-80,95\ncp -r {world}/region mended\n"
                            f"tractfs load {world}/playerdata")
    jobs = "".join(line.split(" root ", 1)[1] + "\n"
                   for line in blocks(HOST, "crontab", work)[0].splitlines())
    # mount(8) hands the line to mount.fuse like this, but with a PATH that lacks this build.
    mount = 'read -r store at type options _ <fstab; mount.fuse $store $at -o rw,$options -t $type'
    follow(script + f"{{ set +x; {jobs}}} 2>mailed", expects_mount=True, mount=mount,
           systemctl=":", mail=f"cat >>{work}/mailed")

    assert rcon == ["save-off", "save-all flush", "save-on"]
    assert read_folder(work / "mended") == {(-7, 3): chunk("house"), (-20, 3): chunk("built")}
    assert read_folder(work / "srv/rescued/region")[-7, 3] == chunk("griefed")
    assert read_tree(world) == {}
    assert read_tree(world / ".checkpoints/world-2024-03-01_04-00-00") == {"level.dat": b"then"}
    assert [save["name"] for save in tractfs_json("list", work / "srv/offsite")["saves"]
            if save["name"] != "season-1"] == ["survival"]
    assert re.search(r"^tractfs_problems\{.*\} 0$", (work / "srv/tractfs.prom").read_text(), re.M)
    assert (work / "mailed").read_text() == "+ set +x\n"
    tractfs("unmount", world)


def map_blocks(path):
    with closing(sqlite3.connect(path)) as database:
        return dict(database.execute("SELECT pos, data FROM blocks"))


def test_an_admin_runs_minetest_with_no_fuse_and_mends_a_place(follow, work,  # noqa: F811
                                                               monkeypatch):
    require_root()
    require("setpriv", "sqlite3", "/usr/lib/minetest/minetestserver")
    entry, repair = blocks(CONTAINER, "sh", work)
    world, store = work / "data/world", work / "data/state/tractfs/store"
    run(ROOT / "scripts/workloads/play-minetest", work / "data", 1)
    shutil.rmtree(world / "worldmods")
    follow("", minetestserver=f'exec /usr/lib/minetest/minetestserver "$@" --config '
                              f'{work}/minetest.conf --logfile {work}/log')
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        settings = f"bind_address = 127.0.0.1\nipv6_server = false\nport = {probe.getsockname()[1]}"
    write_tree(work, {"minetest.conf": settings, "log": ""})
    monkeypatch.setenv("XDG_DATA_HOME", str(work / "data/state"))
    no_fuse = ["setpriv", "--bounding-set", "-sys_admin", "--inh-caps", "-sys_admin"]
    try:
        with subprocess.Popen([*no_fuse, "sh", "-ec", entry.replace("15m", "0.2")],
                              stdin=subprocess.DEVNULL) as container:
            try:
                wait_until(lambda: "listening" in (work / "log").read_text(), "the server", 120)
                status = tractfs_json("status", "--check", "--no-scan")
                assert status["running"] and not status["mounted"]
                wait_until(lambda: tractfs_json("timeline", world, "--no-scan")["total"]
                           > status["games"][0]["checkpoints"], "the interval's checkpoint")
            finally:
                container.send_signal(signal.SIGTERM)
        assert container.returncode == 0
        name = tractfs_json("list", world)["checkpoints"][-1]["name"]
        good = map_blocks(world / "map.sqlite")
        run("sqlite3", world / "map.sqlite", "UPDATE blocks SET data = x'00'")
        write_tree(work, {"repair.sql": blocks(CONTAINER, "sql", work)[0]})
        follow(repair.replace("NAME", name).rstrip() + " <repair.sql")
    finally:
        tractfs("unmount", store, status=None)
    mended = {pos for pos, data in map_blocks(world / "map.sqlite").items() if data == good[pos]}
    box = {z * 16777216 + y * 4096 + x for x in range(-10, 10) for y in range(-64, 64)
           for z in range(10)}
    assert mended == box & good.keys() and 0 < len(mended) < len(good)
