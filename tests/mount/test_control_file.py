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
