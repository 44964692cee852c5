"""The Lua binding, and the LÖVE example played by scripted keys on a display of its own."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import shipped
from support import ROOT, require, run, tractfs, tractfs_json

EXAMPLE = ROOT / "docs/examples/love"
PRELUDE = """
local driver = ...
local press, walk, look = driver.press, driver.walk, driver.look
local await_notice = driver.await_notice
local menu, world = require "menu", require "world"
"""

pytestmark = pytest.mark.xdist_group("love")


def environment(**more):
    return {**os.environ, "LD_LIBRARY_PATH": str(shipped.BUILD), **more}


@pytest.fixture(scope="module", autouse=True)
def library():
    shipped.make("library")


@pytest.fixture(scope="module")
def display():
    require("love", "Xvfb")
    command = "Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 1024x768x24".split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


@pytest.fixture
def play(work, display):
    """Starts the game, runs a script of love_driver.lua's in it, and closes it."""
    game = shutil.copytree(EXAMPLE, work / "game")
    shutil.copy(Path(__file__).with_name("love_driver.lua"), game)
    with open(game / "main.lua", "a", encoding="utf-8") as main:
        main.write('require "love_driver"\n')

    def play_script(script):
        (game / "script.lua").write_text(PRELUDE + script)
        run("love", game, cwd=work, timeout=120,
            env=environment(DISPLAY=display, SDL_VIDEODRIVER="x11", LIBGL_ALWAYS_SOFTWARE="1"))
    return play_script


def store_of_game():
    return Path(os.environ["XDG_DATA_HOME"]) / "love/tractfs-meadows/store"


def test_a_change_survives_streaming_a_quickload_and_a_restart(play):
    play("""
        press("f9")
        assert(select(2, look("error")):find("no slot 'Quicksave'"))
        driver.rest(7)
        assert(world.tile(0, 1) == ",")
        press("3")
        walk("right", 40)
        driver.await(function() return not world.areas["land/0_0"] end)
        walk("left", 40)
        assert(world.tile(0, 1) == "H")

        press("f5", "2")
        await_notice("Saved: Quicksave")
        assert(world.tile(-1, 0) == "*")
        walk("up", 3)
        press("f9")
        assert(world.tile(-1, 0) == "," and world.tile(0, 1) == "H" and world.player.y == 0.5)
        walk("left", 1)
        press("2")
        assert(world.tile(-2, 0) == "*")
    """)
    play("""
        assert(world.tile(0, 1) == "H" and world.tile(-2, 0) == "*" and world.player.x < 0)
        press("f10")
        error("the game went on")
    """)
    play("""
        assert(world.tile(0, 1) == "H" and world.tile(-2, 0) == "," and world.player.x > 0)
    """)
    assert re.search(r"^meadows .* Quicksave$", tractfs("list", store_of_game()).stdout, re.M)
    tractfs("check", store_of_game())


def test_the_load_menu_shows_pictures_and_a_ring_of_autosaves(play):
    play("""
        press("3")
        press("f6")
        for _, way in ipairs {"left", "up", "right", "right"} do
            walk(way, 14)
            press("3")
            driver.rest(60)
        end
        walk("down", 9)
        press("3", "f5")
        await_notice("Saved: Quicksave")
        look("world")
        driver.rest(3)
        press("escape")
        local screen, text = look("menu")
        assert(#menu.slots == 5)
        for _, words in ipairs {"Quicksave", "Autosave 2", "Autosave 4", "14 east, 5 north",
                                "0:00 played", "4:1%d played"} do
            assert(text:find(words), words .. " is not in " .. text)
        end
        local pictures = {}
        for _, slot in ipairs(menu.slots) do
            local png = assert(driver.game:slot_picture(slot.name))
            assert(not pictures[png] and driver.shows(screen, png), slot.name)
            pictures[png] = true
        end

        press("down", "right", "return")
        assert(not menu.is_open and world.player.time == 0 and world.tile(0, 1) == "H")
        press("escape", "right", "delete")
        assert(#menu.slots == 4 and menu.slots[2].name == "Autosave 3")
        press("n")
        assert(world.tile(0, 1) == ",")
    """)
    [game] = tractfs_json("list", store_of_game())["saves"]
    assert (game["name"], game["prev"]) == ("meadows", "new-game")


def test_the_binding_declares_each_function_as_the_header_does():
    def declarations(text):
        found = re.findall(r"^(?:TRACTFS_API )?(\w[\w *]*tractfs_\w+)\(([^)]*)\);", text, re.M)
        return {start: [re.sub(r"(?<=[ *])\w+$", "", part.strip()).strip()
                        for part in parameters.split(",")] for start, parameters in found}
    header = declarations((ROOT / "core/tractfs.h").read_text())
    assert header and declarations((EXAMPLE / "tractfs.lua").read_text()) == header


def test_the_binding_works_in_plain_luajit(work):
    require("luajit")
    run("luajit", Path(__file__).with_name("lua_binding.lua"), cwd=work,
        env=environment(LUA_PATH=f"{EXAMPLE}/?.lua"))
