"""The guides' commands work as they are printed."""

import re

import pytest

from players import write_manifest
from support import PROGRAM, ROOT, mount_table, require, run, tractfs
from trees import read_tree, write_tree

PLAY = ROOT / "scripts/workloads/play-cdda"

pytestmark = pytest.mark.usefixtures("new_mount")


def blocks(guide, language):
    text = (ROOT / "docs" / guide).read_text()
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))


@pytest.fixture
def follow(work, monkeypatch):
    """Runs a script in one shell, with tractfs and the given stand-ins on its PATH."""
    programs = work / "bin"
    programs.mkdir()
    (programs / "tractfs").symlink_to(PROGRAM)
    monkeypatch.setenv("PATH", str(programs), prepend=":")

    def run_script(script, expects_mount=False, **stand_ins):
        for name, body in stand_ins.items():
            (programs / name).write_text(f"#!/bin/sh\n{body}\n")
            (programs / name).chmod(0o755)
        output = run("bash", "-eux", "-o", "pipefail", "-c", script, cwd=work).stdout
        assert any(work in point.parents for point in mount_table()) == expects_mount
        return output
    return run_script


@pytest.mark.watchdog(400)
def test_a_player_scans_tracks_plays_ruins_goes_back_and_plays_on(follow, work):
    require("cataclysm")
    save = work / "home/.local/share/cataclysm-dda/save"
    run(PLAY, save, 1)
    # A step fails unless the save is as the step before left it. Further starts play nothing.
    write_manifest()
    write_tree(work, {"steps": "2\n3\n"})
    game = f'read -r step <steps || exit 0; sed -i 1d steps; exec "{PLAY}" "{save}" "$step"'
    output = follow(blocks("games.md", "sh"), cataclysm=game, systemctl=":")
    assert re.findall(r"cdda step (\d): saved", output) == ["2", "3"]
    assert save.is_dir() and not save.is_symlink()
    assert "Cataclysm: Dark Days Ahead (tracked)" in output
    assert not list((work / "home").rglob("tractfs*"))


def test_the_steps_to_uninstall_keep_the_store_if_a_game_cannot_be_ejected(follow, work):
    game = write_tree(work / "home/quest/saves", {"slot": "first"})
    tractfs("adopt", game)
    steps = "set +e\n" + re.search(r"^tractfs eject --all.*", blocks("games.md", "sh"),
                                   re.MULTILINE | re.DOTALL)[0]
    with open(game / "slot"):
        follow(steps + "exit 0", systemctl=":", expects_mount=True)
    assert game.is_symlink() and read_tree(game) == {"slot": b"first"}
    follow(steps)
    assert read_tree(game) == {"slot": b"first"}
    assert not list((work / "home").rglob("tractfs*"))


def test_the_readmes_first_screen_shows_what_it_says(follow):
    require("getfattr")
    first = blocks("../README.md", "sh").split("tractfs scan")[0]
    start = 'mkdir -p $XDG_DATA_HOME/tractfs/mnt; cd "$_/.."; tractfs init store; '
    script = first.replace("scripts/run", start + "tractfs mount store mnt")
    output = follow(script + "cd; tractfs unmount $XDG_DATA_HOME/tractfs/mnt")
    assert re.findall(r'version="(\d)"', output) == ["1", "2"]
    assert "forest" in output and "1 removed save" in output


def test_an_engine_author_saves_loads_forks_and_guides_the_cache(follow):
    require("getfattr", "setfattr")
    assert re.search(r'user.tractfs.juice="[1-9]', follow(blocks("engines.md", "sh")))
