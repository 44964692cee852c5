"""What list shows of removed checkpoints, and the times that it shows."""

import re
import time

from support import tractfs, tractfs_json


def test_removed_checkpoints_are_listed_apart_in_the_order_that_they_went(mount, store, save):
    for name in ("one", "two", "three"):
        (save / "hero").write_text(name)
        tractfs("save", save, name)
    assert "No removed checkpoints" in tractfs("list", save, "--removed").stderr
    for name in ("two", "one"):
        tractfs("rm", save / ".checkpoints" / name)

    removed = tractfs_json("list", save, "--removed")["checkpoints"]
    assert [(item["name"], item["size"]) for item in removed] == [("two", 3), ("one", 3)]
    assert all(item["removed"] > item["time"] for item in removed)
    assert [item["name"] for item in tractfs_json("list", save)["checkpoints"]] == ["three"]
    head, *rows = tractfs("list", save, "--removed").stdout.splitlines()
    assert "REMOVED" in head and [row.split()[0] for row in rows] == ["two", "one"]
    mount.stop()
    assert tractfs_json("list", store.path / "world", "--removed")["checkpoints"] == removed


def test_a_listed_time_in_a_repeated_hour_finds_its_checkpoint(save, monkeypatch):
    # A zone whose summer time, an hour ahead of UTC, ends now. The hour may be 24, so that the day
    # is in this year.
    now = time.gmtime()
    day = now.tm_yday - 1
    (save / "hero").write_text("1")
    tractfs("save", save, "one")
    end = f"{day}/{now.tm_hour + 1}:{now.tm_min}:{now.tm_sec}"
    monkeypatch.setenv("TZ", f"WIN0SUM,{(day + 180) % 365},{end}")

    shown = re.search(r"([-\d]{10} [:\d]{8}) \+0000", tractfs("list", save).stdout)
    assert tractfs_json("status", save, "--at", shown[0])["checkpoint"] == "one"
    assert "add +0100 for the first" in tractfs("status", save, "--at", shown[1], status=2).stderr
