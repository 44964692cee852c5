"""History outlives a server's user, a forget, and a directory that is made anew."""

import shutil

import pytest

from support import (MIB, OTHER_USER, checkpoints, noise, require_root, run, tractfs, tractfs_json,
                     wait_until)
from tracked import daemon, saves, track  # noqa: F401
from trees import read_tree, write_tree

shared = pytest.mark.options("allow_other")


@pytest.fixture
def protected(mount, save):
    """The other user's save, in a mount whose top they can write."""
    mount.path.chmod(0o777)
    shutil.chown(save, OTHER_USER)
    tractfs("save", write_tree(save, {"area": "good"}), "roots")
    tractfs("config", save, "protect", "on")
    return save


@shared
def test_an_owner_adds_to_a_protected_history_and_takes_nothing_from_it(mount, protected):
    tractfs("save", protected, "mine", user=OTHER_USER)
    tractfs("note", protected, "roots", "before the raid")
    tractfs("note", protected, "mine", "a first note", user=OTHER_USER)
    for words in (["forget", protected], ["rm", protected], ["rm", protected / ".checkpoints/mine"],
                  ["save", protected, "roots", "--replace"], ["pin", protected, "roots", "--auto"],
                  ["pin", protected, "roots", "renamed"], ["note", protected, "roots", ""]):
        assert "'protect'" in tractfs(*words, user=OTHER_USER, status=1).stderr
    for words in (["config", protected, "protect", "off"], ["config", protected, "keep-daily", "0"],
                  ["reclaim", mount]):
        tractfs(*words, user=OTHER_USER, status=1)
    for script in ("rmdir world/.checkpoints/roots", "echo forget >world/.checkpoints/.control",
                   "echo save roots --replace >world/.checkpoints/.control", "mv world old",
                   "rm -rf world", "mkdir other; mv -T other world"):
        assert run("sh", "-c", script, cwd=mount.path, user=OTHER_USER, status=None).returncode
    assert {"mine", "roots"} <= set(checkpoints(protected))
    tractfs("load", protected, "roots")
    assert read_tree(protected) == {"area": b"good"}
    run("rmdir", mount / "other", user=OTHER_USER)
    tractfs("rm", protected / ".checkpoints/mine")
    tractfs("config", protected, "protect", "off")
    tractfs("forget", protected, user=OTHER_USER)


@shared
def test_writing_past_the_cap_takes_none_of_a_protected_schedule(mount, protected):
    for seed in range(6):
        tractfs("save", write_tree(protected, {"area": noise(MIB, seed)}), "--auto")
    before = checkpoints(protected)
    tractfs("config", mount, "max-size", "4M")
    wait_until(lambda: tractfs_json("stats", mount)["cap_unmet"], "the cap to be judged")
    assert checkpoints(protected) == before
    tractfs("config", protected, "protect", "off")
    wait_until(lambda: len(checkpoints(protected)) < len(before), "the cap to take some")


def test_one_undelete_brings_back_all_that_each_forget_took(mount, store, save):
    for name in ("gone", "a", "b"):
        tractfs("save", write_tree(save, {"area": name}), name)
    tractfs("rm", save / ".checkpoints/gone")
    tractfs("save", write_tree(save, {"area": "auto"}), "--auto")
    before = tractfs_json("timeline", save)["checkpoints"]
    tractfs("forget", save)
    assert tractfs_json("undelete", save) == {"save": "world", "checkpoints": 3}
    assert tractfs_json("timeline", save)["checkpoints"] == before
    assert "no 'forget' left" in tractfs("undelete", save, status=1).stderr

    tractfs("forget", save)
    tractfs("save", save, "a")
    tractfs("forget", save)
    mount.stop()
    assert [tractfs_json("undelete", store, "world")["checkpoints"] for _ in range(2)] == [1, 3]
    assert tractfs_json("undelete", store.path / "world", "--all")["checkpoints"] == 1
    mount.start()
    assert {"a", "a~1", "b", "gone"} < set(checkpoints(save))


@pytest.mark.parametrize("reset", ["mv world old; mkdir world",
                                   "mkdir new; mv world old; mv new world"])
def test_commands_say_that_a_new_world_has_the_old_ones_history(mount, store, save, reset):
    tractfs("save", write_tree(save, {"area": noise(MIB)}), "first")
    assert "--inherited" not in tractfs("reclaim", mount).stdout + tractfs("load", save).stdout
    run("sh", "-ec", reset, cwd=mount.path)
    write_tree(save, {"area": "new"})
    for words in (["rm", mount / "old"], ["reclaim", mount], ["load", save]):
        assert "forget --inherited" in tractfs(*words).stdout
    tractfs("undo", save)
    tractfs("rm", save / ".checkpoints" / tractfs("save", save).stdout.strip())
    tractfs("save", save, "second")
    assert tractfs_json("forget", save, "--inherited")["checkpoints"] == 1
    assert "second" in checkpoints(save) and "first" not in checkpoints(save)
    freed = tractfs_json("reclaim", mount)
    assert freed["freed"] >= MIB and freed["inherited"] == []


def test_a_world_that_is_moved_back_has_inherited_nothing(mount, save):
    tractfs("save", write_tree(save, {"area": "one"}), "first")
    run("sh", "-ec", "mv world old; mkdir world; rmdir world; mv old world", cwd=mount.path)
    assert tractfs_json("reclaim", mount)["inherited"] == [] and checkpoints(save) == ["first"]


def test_a_worlds_own_checkpoints_are_not_inherited_however_old(mount, save, work):
    tractfs("save", write_tree(mount / "new", {"area": "built"}), "built")
    tractfs("save", write_tree(save, {"area": "old"}), "of-the-old")
    run("sh", "-ec", "mv world old; mv new world", cwd=mount.path)
    tractfs("import", save, write_tree(work / "world-2020-01-15", {"area": "backup"}), "--named")
    mount.remount()
    own = set(checkpoints(save)) - {"of-the-old"}
    assert len(own) == 2 and "--inherited" not in tractfs("load", save, "built").stdout
    assert tractfs_json("forget", save, "--inherited")["checkpoints"] == 1
    assert own <= set(checkpoints(save)) and "of-the-old" not in checkpoints(save)


@pytest.mark.parametrize("is_watched", [True, False], ids=["watched", "alone"])
def test_a_tracked_world_that_is_made_anew_has_inherited(daemon, saves, work,  # noqa: F811
                                                         is_watched):
    track(saves)
    if is_watched:
        daemon("auto=0.1")
    tractfs("save", saves, "first")
    saves.rename(work / "gone")
    tractfs("back", saves)
    tractfs("save", write_tree(saves, {"slot": "played on"}), "second")
    assert tractfs_json("reclaim", saves)["inherited"] == []
    saves.rename(work / "old")
    write_tree(saves, {"slot": "new"})
    assert "forget --inherited" in tractfs("load", saves).stdout
    tractfs("undo", saves)
    tractfs("forget", saves, "--inherited")
    names = [each["name"] for each in tractfs_json("list", saves)["checkpoints"]]
    assert names and not {"first", "second"} & set(names)


@pytest.mark.parametrize("linked", ["maps", "."])
def test_root_follows_no_link_of_a_servers_user_to_another_place(saves, work, linked):  # noqa: F811
    require_root()
    private = write_tree(work / "private", {"own": "root's"})
    run("chown", "-R", OTHER_USER, saves)
    track(saves)
    tractfs("save", saves, "first")
    link = saves / linked
    shutil.rmtree(link)
    link.symlink_to(private)
    run("chown", "-h", OTHER_USER, link)
    tractfs("save", saves, "second", status=None)
    assert "root's" not in tractfs("show", f"game/.checkpoints/second/{linked}/own",
                                   status=1).stdout
    tractfs("load", "game", "first", status=None)
    assert read_tree(private) == {"own": b"root's"}
    assert linked == "." or read_tree(saves) == {"slot": b"first", "maps/0.map": b"plains"}
