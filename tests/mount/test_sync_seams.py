"""What does and does not stop a sync of tracked games."""

import pytest

from disks import Disk
from machines import Machine, synced_pair
from support import MIB, noise, run
from trees import read_tree, write_tree

pytestmark = pytest.mark.usefixtures("new_mount")


@pytest.mark.parametrize("pushes", [False, True])
def test_opening_a_game_and_quitting_at_its_menu_causes_no_conflict(work, remote, pushes):
    desktop, deck = synced_pair(work, remote, {"slot": "start", "Player.log": "a", "cache": "a"})
    desktop.tractfs("config", desktop.saves, "ignore", "cache")
    for machine in (desktop, deck):
        machine.tractfs("sync")
    write_tree(deck.saves, {"Player.log": "another start", "cache": "b"})
    if pushes:
        deck.tractfs("sync")
    desktop.write("evening")
    said = "".join(machine.tractfs("sync") for machine in (desktop, deck, desktop, deck))
    assert "two places" not in said
    assert deck.slot() == desktop.slot() == ["evening"]


def test_a_game_whose_disk_is_full_is_named_and_holds_up_no_other(work, remote):
    desktop, deck = Machine(work, "desktop"), Machine(work, "deck")
    drive = Disk(work / "card", 8 * MIB)
    try:
        places = {"alpha": deck.home / "alpha", "quest": drive.path / "quest",
                  "zeta": deck.home / "zeta"}
        for name in places:
            desktop.tractfs("track", write_tree(desktop.home / name, {"slot": "0"}), "--as", name)
        for machine in (desktop, deck):
            machine.tractfs("sync", remote)
        for name, place in places.items():
            deck.tractfs("track", place, "--as", name)
            write_tree(desktop.home / name, {"slot": "1"})
        write_tree(desktop.home / "quest", {"large": noise(12 * MIB)})
        desktop.tractfs("sync")
        said = deck.tractfs("sync", status=1)
        assert f"{places['quest']}/large: No space left" in said
        assert [read_tree(place)["slot"] for place in places.values()] == [b"1", b"0", b"1"]
    finally:
        run("umount", "-l", drive.path, status=None)


def test_back_of_an_adopted_game_refuses_while_it_runs(work):
    desktop = Machine(work, "desktop")
    desktop.write("first")
    desktop.tractfs("adopt", desktop.saves)
    desktop.play("second")
    back = ("run", desktop.saves, "--", desktop.program, "back", desktop.saves)
    assert "while its game runs" in desktop.tractfs(*back, status=1)
    desktop.tractfs(*back, "--force")
    assert desktop.slot() == ["first"]
