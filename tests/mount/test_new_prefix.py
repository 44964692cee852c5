"""`run` puts back a game whose Wine prefix was deleted, or made anew."""

import os
import shutil

import pytest

from players import install_game, install_steam, overview, unmount_default_stores
from support import tractfs
from trees import read_tree, write_tree

WORLD = {"slot": b"deep", "maps/0.map": b"plains"}
HERO = {"slot": b"deep"}


@pytest.fixture
def saves(work, new_mount):
    yield install_game(install_steam(), 77, "Door", "Door") / "Documents/Door"
    unmount_default_stores(work)


def delete_prefix(saves):
    shutil.rmtree(next(path for path in saves.parents if path.name == "77"))


def play(saves, *operands, **options):
    return tractfs("run", *operands, "--", "cat", saves / "slot",
                   env={**os.environ, "SteamAppId": "77"}, **options)


@pytest.mark.parametrize("remade", [None, "..", "maps"])
@pytest.mark.parametrize("way, files", [("track", WORLD), ("track", HERO), ("adopt", WORLD)])
def test_a_game_has_its_files_again_in_a_new_prefix(saves, way, files, remade):
    tractfs(way, write_tree(saves, files))
    delete_prefix(saves)
    if remade:
        os.makedirs(os.path.normpath(saves / remade))
    done = play(saves)
    assert done.stdout == "deep" and "put back" in done.stderr
    assert read_tree(saves) == files
    assert overview()["Door"]["problems"] == []


def test_an_adopted_game_that_is_given_by_its_path_gets_its_link_with_no_daemon(saves, work):
    tractfs("adopt", write_tree(saves, WORLD))
    unmount_default_stores(work)
    delete_prefix(saves)
    assert play(saves, saves).stdout == "deep"
    assert saves.is_symlink()


def test_new_files_in_the_place_of_a_link_stay(saves):
    tractfs("adopt", write_tree(saves, WORLD))
    delete_prefix(saves)
    write_tree(saves, {"slot": "fresh"})
    done = play(saves)
    assert done.stdout == "fresh" and "tractfs adopt" in done.stderr


def test_a_lone_save_that_went_from_a_prefix_that_stayed_stays_gone(saves):
    tractfs("track", write_tree(saves, HERO))
    shutil.rmtree(saves)
    assert "put back" not in play(saves, status=1).stderr
