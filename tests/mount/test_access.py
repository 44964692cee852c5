"""Who may do what: the file modes decide, for commands as for system calls."""

import os
import stat

import pytest

from support import OTHER_USER, checkpoints, mount_table, require_root, run, tractfs
from trees import read_tree, write_tree

shared = pytest.mark.options("allow_other")


def as_other(script, *arguments, status=0):
    return run("sh", "-c", script, *arguments, user=OTHER_USER, status=status)


@pytest.fixture
def secret(save):
    """A save of root's, with a checkpoint and an unsaved change."""
    tractfs("save", write_tree(save, {"hidden.area": "saved"}), "first")
    return write_tree(save, {"hidden.area": "unsaved"})


def test_a_mount_is_nosuid_and_nodev_with_default_permissions(mount):
    assert {"nosuid", "nodev", "default_permissions"} <= set(mount_table()[mount.path][2])


def test_a_store_and_its_mount_are_private_to_their_owner(mount, store, secret):
    require_root()
    as_other('cat "$0"', secret / "hidden.area", status=1)
    mount.stop()
    for path in (store.path, *store.path.iterdir()):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert "world" not in tractfs("list", store, user=OTHER_USER, status=1).stdout


@shared
@pytest.mark.parametrize("mode", [0o700, 0o755], ids=["closed", "readable"])
def test_another_user_cannot_change_a_save_that_the_modes_deny_them(mount, secret, mode):
    secret.chmod(mode)
    for command in (("save", secret), ("load", secret), ("load", secret, "--discard"),
                    ("load", secret / "hidden.area", "first"), ("fork", secret, mount / "copy"),
                    ("rm", secret), ("rm", secret / ".checkpoints/first"), ("reclaim", mount)):
        tractfs(*command, user=OTHER_USER, status=1)
    for script in ('mkdir "$0/.checkpoints/new"', 'rmdir "$0/.checkpoints/first"',
                   'echo load first > "$0/.checkpoints/.control"', 'echo x > "$0/hidden.area"'):
        assert as_other(script, secret, status=None).returncode != 0, script
    assert read_tree(mount) == {"world/hidden.area": b"unsaved"}
    assert checkpoints(secret) == ["first"]


@shared
def test_another_user_learns_nothing_of_a_closed_save_even_with_a_writable_top(mount, secret):
    mount.path.chmod(0o1777)
    secret.chmod(0o700)
    for path in ("hidden.area", ".checkpoints/first/hidden.area"):
        as_other('cat "$0"', secret / path, status=1)
    for command in (("fork", secret, mount / "copy"), ("list", secret), ("status", secret),
                    ("fork", secret / ".checkpoints/first", mount / "copy"), ("rm", secret)):
        assert "hidden" not in tractfs(*command, user=OTHER_USER, status=1).stdout
    assert os.listdir(mount) == ["world"]


@shared
def test_a_closed_area_stays_closed_in_a_checkpoint_and_in_another_users_fork(mount, save):
    mount.path.chmod(0o1777)
    write_tree(save, {"closed": "secret", "open": "public"})
    (save / "closed").chmod(0o600)
    tractfs("save", save, "first")
    assert as_other('cat "$0"', save / ".checkpoints/first/open").stdout == "public"
    tractfs("fork", save, mount / "copy", user=OTHER_USER, status=None)
    for holder in (save, save / ".checkpoints/first", mount / "copy"):
        as_other('cat "$0"', holder / "closed", status=1)


@shared
def test_taking_the_name_of_anothers_removed_save_does_not_give_its_history(mount, secret):
    mount.path.chmod(0o1777)
    secret.chmod(0o700)
    tractfs("rm", secret)
    tractfs("undelete", mount, "world", user=OTHER_USER, status=1)
    as_other('mkdir "$0"', secret)
    as_other('cat "$0"', secret / ".checkpoints/first/hidden.area", status=1)
    tractfs("load", secret, "first", user=OTHER_USER, status=1)


@shared
def test_another_user_can_save_load_fork_and_remove_a_save_of_their_own(mount):
    mount.path.chmod(0o1777)
    own = mount / "own"
    as_other('mkdir -m 700 "$0" && echo first > "$0/area" && mkdir "$0/.checkpoints/first"', own)
    as_other('echo second > "$0/area"', own)
    for command in (("save", own, "second"), ("load", own, "first"), ("fork", own, mount / "fork"),
                    ("rm", own / ".checkpoints/second"), ("rm", own)):
        tractfs(*command, user=OTHER_USER)
    assert read_tree(mount) == {"fork/area": b"first\n"}
    assert (mount / "fork/area").owner() == OTHER_USER


@shared
def test_a_write_by_another_user_clears_setuid(save):
    write_tree(save, {"program": "x"})
    (save / "program").chmod(0o4777)
    as_other('echo more >> "$0"', save / "program")
    assert stat.S_IMODE((save / "program").stat().st_mode) == 0o777
    (save / "program").chmod(0o4777)
    as_other(': > "$0"', save / "program")
    assert stat.S_IMODE((save / "program").stat().st_mode) == 0o777
