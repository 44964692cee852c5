"""The area cache: neighbours, the player, sweeps, juice, stats and map."""

import math
import mmap
import os
import subprocess
import time

import pytest

from support import KIB, MIB, noise, require, run, tractfs, tractfs_json, wait_until
from syscalls import fails_with
from trees import write_tree

PLAYER = "user.tractfs.player"
# Longer than the gap that separates a player's opens from a sweep's.
PAUSE = 0.12


def grid(side, name="areas/{}_{}.area", first=0):
    span = range(first, first + side)
    return [name.format(x, y) for x in span for y in span]


def make_world(mount, names, *options, size=8 * KIB):
    """Writes the areas, and starts again with empty caches."""
    write_tree(mount / "world", {name: noise(size, name) for name in names})
    mount.remount(*options)
    return mount / "world"


def enter(area):
    time.sleep(PAUSE)  # the player's pace
    return area.read_bytes()


def figure(area, name):
    return float(os.getxattr(area, f"user.tractfs.{name}"))


def await_stats(mount, **expected):
    seen = {}

    def matches():
        stats = tractfs_json("stats", mount)
        seen.update((name, stats[name]) for name in expected)
        return seen == expected
    try:
        wait_until(matches, "the counters", 10)
    finally:
        assert seen == expected


def resident_bytes(area):
    """In the kernel's page cache."""
    require("fincore")
    return int(run("fincore", "--bytes", "--noheadings", "--output=RES", area).stdout)


@pytest.mark.parametrize("name", ["areas/{}_{}.area", "region/r.{}.{}.mca", "maps/{}.{}.0.map",
                                  "tiles/{}/{}.png"])
def test_a_move_on_a_grid_prefetches_only_the_new_neighbours(mount, name):
    save = make_world(mount, grid(5, name, first=-2))
    enter(save / name.format(-1, 0))
    await_stats(mount, hits=0, misses=1, prefetches=8)
    assert enter(save / name.format(0, 0)) == noise(8 * KIB, name.format(0, 0))
    await_stats(mount, hits=1, misses=1, prefetches=11, prefetches_used=1)


@pytest.mark.parametrize("here, there", [("maps/0.0.0/31.7.0.map", "maps/1.0.0/32.7.0.map"),
                                         ("west/3_4.area", "east/4_4.area")])
def test_a_neighbour_is_found_in_a_sibling_directory(mount, here, there):
    save = make_world(mount, [here, there])
    enter(save / here)
    await_stats(mount, prefetches=1)
    enter(save / there)
    await_stats(mount, hits=1)


def test_the_neighbours_attribute_describes_a_graph(mount, save):
    write_tree(save, dict.fromkeys(["town/inn", "town/square", "caves/mouth", "caves/deep"], "x"))
    write_tree(mount / "other", {"area": "x"})
    os.setxattr(save / "town/inn", "user.neighbours",
                b"square\n../caves/mouth\n\nmissing\n../../other/area\n/town\n..\n")
    os.setxattr(save / "caves/mouth", "user.neighbours", b"deep")
    mount.remount()
    enter(save / "town/inn")
    await_stats(mount, prefetches=2)
    assert [figure(save / name, "juice") for name in ("town/square", "caves/deep")] == (
        pytest.approx([100 * math.exp(-0.5), 100 * math.exp(-1)], abs=0.01))


def test_naming_the_player_again_reads_its_neighbours_again(save):
    write_tree(save, {"home": "x", "cave": "x"})
    os.setxattr(save, PLAYER, b"home")
    os.setxattr(save / "home", "user.neighbours", b"cave")
    os.setxattr(save, PLAYER, b"home")
    assert figure(save / "cave", "juice") == pytest.approx(100 * math.exp(-0.5), abs=0.01)


def test_a_listed_neighbour_reaches_the_kernel_before_it_is_opened(mount):
    save = make_world(mount, grid(3), size=MIB)
    assert [entry.stat().st_size for entry in os.scandir(save / "areas")] == [MIB] * 9
    enter(save / "areas/0_0.area")
    await_stats(mount, prefetches=3)
    assert [resident_bytes(save / f"areas/{name}.area") for name in ("2_2", "1_1")] == [0, MIB]


def test_neighbours_that_a_load_replaced_are_fetched_again(mount, save):
    tractfs("save", write_tree(save, dict.fromkeys(grid(2), "saved")))
    enter(make_world(mount, grid(2)) / "areas/0_0.area")
    await_stats(mount, prefetches=3)
    tractfs("load", save)
    assert enter(save / "areas/0_0.area") == b"saved"
    await_stats(mount, prefetches=6, prefetches_wasted=3)


def test_prefetch_off_loads_nothing_ahead(mount):
    save = make_world(mount, grid(3), "prefetch=off")
    for name in ("0_0", "0_1", "0_0"):
        enter(save / f"areas/{name}.area")
    await_stats(mount, hits=1, misses=2, prefetches=0)


def test_an_area_that_is_read_all_over_is_loaded_whole_but_not_for_a_glance(mount):
    size = 24 * MIB
    save = make_world(mount, ["glanced", "tiles"], size=size)
    for name, places in (("glanced", 3), ("tiles", 24)):
        expected = noise(size, name)
        with open(save / name, "rb") as file:
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
                for place in reversed(range(places)):
                    assert mapped[place * MIB] == expected[place * MIB]
    wait_until(lambda: resident_bytes(save / "tiles") == size, "the rest of the area")
    assert (save / "tiles").read_bytes() == noise(size, "tiles")
    assert resident_bytes(save / "glanced") < size // 4


def test_an_engine_can_name_the_player(mount):
    save = make_world(mount, grid(6))
    os.setxattr(save, PLAYER, b"areas/1_1.area")
    await_stats(mount, prefetches=9)
    enter(save / "areas/5_5.area")
    assert os.getxattr(save, PLAYER) == b"areas/1_1.area"
    with fails_with("ENOENT"):
        os.setxattr(save, PLAYER, b"areas/9_9.area")
    os.removexattr(save, PLAYER)
    enter(save / "areas/4_4.area")
    assert os.getxattr(save, PLAYER) == b"areas/4_4.area"
    assert os.listxattr(save) == []


@pytest.mark.parametrize("sweep", ["grep -r nothing . || true", "tar -c . | cat >/dev/null",
                                   "find . -type f -exec cat {} + >/dev/null"])
def test_a_sweep_neither_moves_the_player_nor_flushes_the_cache(mount, sweep):
    save = make_world(mount, grid(8), "cache=2M", size=64 * KIB)
    enter(save / "areas/3_3.area")
    await_stats(mount, prefetches=8)
    subprocess.run(sweep, shell=True, cwd=save, check=True)
    time.sleep(PAUSE)  # a sweep is known to be over by this gap
    assert os.getxattr(save, PLAYER) == b"areas/3_3.area"
    await_stats(mount, misses=1, prefetches=8, evictions=0, loaded=9)


def test_an_area_under_the_threshold_is_unloaded(mount):
    save = make_world(mount, grid(9), "juice_threshold=30", "juice_wl=0")
    enter(save / "areas/0_0.area")
    await_stats(mount, loaded=4)
    enter(save / "areas/8_8.area")
    await_stats(mount, prefetches=6, prefetches_wasted=3, evictions=4, loaded=4)
    assert resident_bytes(save / "areas/0_0.area") == 0


def test_a_full_cache_keeps_the_nearest_areas_and_loses_no_change(mount):
    row = [f"areas/{x}_0.area" for x in range(12)]
    save = make_world(mount, row, "cache=4M", size=512 * KIB)
    write_tree(save, {row[0]: "changed"})
    for name in row[1:]:
        enter(save / name)
    stats = tractfs_json("stats", mount)
    assert stats["evictions"] > 0 and stats["loaded_bytes"] <= 4 * MIB
    assert [resident_bytes(save / row[x]) for x in (1, 10)] == [0, 512 * KIB]
    assert (save / row[0]).read_text() == "changed"


def test_engagement_adds_up_and_recency_decays(mount):
    save = make_world(mount, grid(3), "juice_half_life=0.1")
    home, away = save / "areas/0_0.area", save / "areas/2_2.area"
    engagements = [figure(home, "engagement")]
    for _ in range(2):
        enter(home)
        enter(away)
        engagements.append(figure(home, "engagement"))
    time.sleep(0.2)  # two half-lives
    assert 0 == engagements[0] < engagements[1] < engagements[2] == figure(home, "engagement")
    assert figure(home, "recency") < engagements[2] / 2
    assert figure(away, "juice") > figure(home, "juice") > figure(save / "areas/0_2.area", "juice")


@pytest.mark.parametrize("change", ["write", "load"])
def test_a_prefetch_never_hides_a_change_that_races_it(mount, change):
    save = make_world(mount, ["0_0.area", "1_0.area", "9_9.area"], "juice_threshold=30",
                      "juice_wl=0", size=4 * MIB)
    target = save / "1_0.area"
    states = [noise(4 * MIB, seed) for seed in range(2)]
    for number, state in enumerate(states):
        target.write_bytes(state)
        tractfs("save", save, f"state{number}")
    for turn in range(30):
        os.setxattr(save, PLAYER, b"9_9.area")
        time.sleep(0.01)  # the player stays away for a moment
        os.setxattr(save, PLAYER, b"0_0.area")
        time.sleep(turn * 0.0003)  # the change meets the prefetch later each time
        if change == "load":
            tractfs("load", save, f"state{turn % 2}", "--discard")
        else:
            with open(target, "r+b") as area:
                area.write(states[turn % 2])
        time.sleep(0.02)  # a prefetch that lost the race gives no sign when it ends
        is_current = target.read_bytes() == states[turn % 2]
        assert is_current, f"turn {turn}"


def test_reading_never_changes_a_save(mount):
    save = make_world(mount, grid(3))
    tractfs("save", save, "before")
    mount.stop()
    packs = {path: path.read_bytes() for path in mount.store.path.glob("*.pack")}
    mount.start()
    for name in grid(2):
        enter(save / name)
    os.setxattr(save, PLAYER, b"areas/2_2.area")
    mount.stop()
    assert {path: path.read_bytes() for path in mount.store.path.glob("*.pack")} == packs


def drawing(*arguments):
    return [line.split()[1:] for line in tractfs("map", *arguments).stdout.splitlines()[1:-1]]


def test_map_draws_the_player_the_juice_and_what_changed(mount):
    save = make_world(mount, [*grid(2), "areas/2_0.area", "player"])
    tractfs("save", save)
    write_tree(save, {"areas/1_0.area": "changed", "areas/2_1.area": "added"})
    mount.remount()
    enter(save / "areas/0_0.area")
    assert drawing(save) == [["@", "*", "+"], ["*", "*", "+"]]
    assert drawing(save, "--changed") == [[".", "*", "."], [".", ".", "+"]]
    areas = tractfs_json("map", save)["areas"]
    assert [(area["x"], area["y"]) for area in areas if area["player"]] == [(0, 0)]


def test_map_says_so_if_a_save_has_no_grid(save):
    assert "no areas with grid coordinates" in tractfs("map", save).stdout
