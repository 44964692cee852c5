"""SAVE/.checkpoints/.control, and the example engine that uses it."""

import os
import runpy
import sys

import pytest

from support import ROOT, checkpoints, run, tractfs
from syscalls import fails_with
from trees import read_tree, write_tree

ENGINE = ROOT / "docs/examples/engine.py"


@pytest.fixture
def control(save):
    tractfs("save", write_tree(save, {"area": "one"}), "one")
    with open(save / ".checkpoints/.control", "r+b", buffering=0) as file:
        yield file


def test_the_example_engine_saves_lists_loads_forks_and_deletes(mount):
    assert run(sys.executable, ENGINE, mount / "world").stdout.splitlines() == [
        "slots: ['after boss', 'before boss']", "loaded: at the gate", "forked: eaten",
        "slots: ['before boss']"]
    assert read_tree(mount) == {"world/hero": b"at the gate"}


def test_the_example_engine_falls_back_to_copies_without_tractfs(mount, work):
    on_disk = run(sys.executable, ENGINE, work / "world").stdout
    assert on_disk == run(sys.executable, ENGINE, mount / "world").stdout
    assert read_tree(work / "world.slots") == {"before boss/hero": b"at the gate"}


@pytest.mark.parametrize("slot", ["--discard", 'a "b" \\ c', os.fsdecode(b"\xff\t")])
def test_quotes_carry_any_name(save, slot):
    world = runpy.run_path(str(ENGINE))["World"](write_tree(save, {"area": "saved"}))
    with pytest.raises(FileNotFoundError, match="no checkpoint"):
        world.load(slot)
    world.save(slot)
    write_tree(save, {"area": "played"})
    world.load(slot)
    assert read_tree(save) == read_tree(world.fork(slot, slot).path) == {"area": b"saved"}


def test_each_line_is_done_and_answered_when_the_write_returns(mount, save, control):
    write_tree(save, {"area": "two"})
    control.write(b"save two\r\n\nfork twin --at now\nload one --discard")
    assert control.read(100) == b"ok two\nok twin\nok one\n"
    assert read_tree(mount) == {"world/area": b"one", "twin/area": b"two"}
    assert checkpoints(save) == ["one", "two"]


def test_a_shell_can_write_and_then_read_the_answer(save, control):
    write_tree(save, {"area": "two"})
    done = run("sh", "-c", "echo load >.checkpoints/.control; cat .checkpoints/.control area",
               cwd=save)
    assert done.stdout == "ok one\none"


@pytest.mark.parametrize("line, error", [
    (b"explode", "EINVAL"), (b'load "one', "EINVAL"), (b"load one two", "EINVAL"),
    (b"load --at soon", "EINVAL"), (b"load --at", "EINVAL"), (b"fork", "EINVAL"),
    (b"fork ../out", "EINVAL"), (b"load two", "ENOENT"), (b"save one", "EEXIST"),
    (b"fork world", "EEXIST"), (b"save " + b"n" * 300, "ENAMETOOLONG")])
def test_a_bad_line_fails_the_write_says_why_and_stops_the_rest(mount, save, control, line, error):
    with fails_with(error):
        control.write(line + b"\nsave after\n")
    assert control.read(1000).startswith(b"error ")
    assert (os.listdir(mount), checkpoints(save)) == (["world"], ["one"])


def test_load_refuses_while_the_engine_has_an_area_open_for_writing(save, control):
    with open(save / "area", "a"), fails_with("EBUSY"):
        control.write(b"load\n")
    assert b"area" in control.read(1000)
    assert control.write(b"load\n") == 5


def test_the_control_file_works_where_one_save_is_the_whole_mount(mount, save):
    tractfs("save", write_tree(save, {"area": "one"}), "one")
    mount.remount("save=world")
    write_tree(mount, {"area": "two", ".checkpoints/.control": "load one\nfork twin\n"})
    assert read_tree(mount) == {"area": b"one"}
    assert read_tree(mount.remount("rw") / "twin") == {"area": b"one"}


def test_a_program_that_trusts_the_size_gets_the_whole_answer(save, control):
    path = save / ".checkpoints/.control"
    for line, answer in [(b"save longer\n", b"ok longer\n"), (b"load one\n", b"ok one\n")]:
        control.write(line)
        assert path.stat().st_size == len(answer)
        with open(path, "rb", buffering=0) as reader:
            assert reader.seek(0, os.SEEK_END) == len(answer)
            assert os.pread(reader.fileno(), 3, 1) == answer[1:4]
            assert [os.pread(reader.fileno(), len(answer), 0) for _ in "12"] == [answer] * 2
        for _ in "12":
            control.seek(0)
            assert control.read(os.fstat(control.fileno()).st_size) == answer
        assert control.read(100) == b""


def test_discarding_a_game_that_was_never_saved_empties_it_and_can_be_undone(save):
    write_tree(save, {"maps/area": "new", ".checkpoints/.control": "load --discard\n"})
    assert (save / ".checkpoints/.control").read_text() == "ok new-game\n"
    assert os.listdir(save) == [] and len(checkpoints(save)) == 1
    tractfs("load", save, "--discard")
    tractfs("undo", save)
    assert read_tree(save) == {"maps/area": b"new"}


def test_discarding_does_not_empty_a_game_whose_only_slot_was_deleted(save):
    tractfs("save", write_tree(save, {"area": "saved"}), "one")
    (save / ".checkpoints/one").rmdir()
    tractfs("load", save, "--discard", status=1)
    assert read_tree(save) == {"area": b"saved"}


@pytest.mark.parametrize("line", [b"fork twin one\n", b"fork twin\n"])
def test_discarding_a_fork_that_was_never_saved_gives_what_it_came_from(mount, save, control, line):
    control.write(line)
    write_tree(save, {"area": "moved on"})
    for _ in range(2):
        tractfs("load", write_tree(mount / "twin", {"area": "two", "more": ""}), "--discard")
        assert read_tree(mount / "twin") == {"area": b"one"}


@pytest.mark.parametrize("command", ["track", "adopt"])
def test_discarding_leaves_a_players_game_that_has_only_automatic_checkpoints(work, command):
    game = write_tree(work / "game", {"hero": "level 60"})
    tractfs(command, game)
    tractfs("forget", game)
    assert "not been saved" in tractfs("load", game, "--discard", status=1).stderr
    assert (game / "hero").read_text() == "level 60"


@pytest.fixture
def engine():
    return runpy.run_path(str(ENGINE))


@pytest.mark.parametrize("name", ["", ".", "..", "../world", "/"])
def test_the_example_engine_refuses_what_is_not_one_name(engine, save, work, name):
    for path in (save, work / "world"):
        world = engine["open_world"](write_tree(path, {"area": "saved"}))
        world.save("slot")
        for call in (world.save, world.load, world.delete_slot, lambda n: world.fork(n, "slot")):
            with pytest.raises(ValueError):
                call(name)
        assert world.slots() == ["slot"] and read_tree(path) == {"area": b"saved"}


@pytest.mark.parametrize("step", ["shutil.copyfile", "os.rename"])
@pytest.mark.parametrize("call", ["save", "load"])
def test_the_fallback_keeps_the_slot_and_the_save_if_it_dies_midway(engine, work, call, step):
    path = write_tree(work / "world", {"area": "saved"})
    engine["open_world"](path).save("slot")
    write_tree(path, {"area": "played"})
    run(sys.executable, "-c", f"""
import os, pathlib, runpy, shutil
world = runpy.run_path({str(ENGINE)!r})["open_world"](pathlib.Path({str(path)!r}))
{step} = lambda *args, real={step}, **named: (real(*args, **named), os._exit(9))
world.{call}("slot")""", status=9)
    world = engine["open_world"](path)
    assert world.slots() == ["slot"] and read_tree(path) == {"area": b"played"}
    assert read_tree(world.checkpoints) == {"slot/area": b"saved"}
