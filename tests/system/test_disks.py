"""Tracked games on the kernel's own case-folding ext4, exFAT and NFS."""


def test_back_restores_a_spelling_on_an_ext4_that_folds_case(player):
    player("mkdir quest; chattr +F quest")
    player.protect("track", "quest")
    player("cd quest/saves; echo second >new; rm slot; mv new SLOT; [ -e slot ]")
    player("tractfs back quest/SAVES")
    assert player("ls quest/saves; cat quest/saves/slot").split() == ["slot", "first"]
    player("tractfs track quest/Saves; tractfs undo quest/saves")
    assert [game["save"] for game in player.status()["games"]] == ["quest"]
    assert player("ls quest/saves; cat quest/saves/slot").split() == ["SLOT", "second"]


def test_adopt_warns_that_case_folding_ends_and_eject_brings_it_back(player):
    player("mkdir quest; chattr +F quest")
    assert "had case folding" in player.protect("adopt", "quest")
    assert not player.login.succeeds("cat quest/saves/SLOT")
    player("tractfs eject quest/saves")
    assert player("cat quest/saves/SLOT") == "first"


def test_a_game_on_an_exfat_card_is_kept_while_the_card_comes_and_goes(machine, player):
    def insert(point):
        machine.root(f"mkdir -p {point}; mount -t exfat -o uid={player.uid} /dev/vdc {point}")

    def take_out(point):
        machine.root(f"umount {point}; rmdir {point}")

    machine.root("mkfs.exfat /dev/vdc")
    insert("/media/card")
    saves = "/media/card/quest/saves"
    player(f"mkdir -p {saves}; echo first >{saves}/slot; tractfs track {saves} --as quest")
    player(f"echo second >{saves}/slot")
    player.await_checkpoint("quest", "second")

    take_out("/media/card")
    assert [each["kind"] for each in player.status()["games"][0]["problems"]] == ["unplugged"]
    assert not player.login.succeeds(f"tractfs back {saves}")
    insert("/media/card")
    player(f"echo third >{saves}/slot")
    player.await_checkpoint("quest", "third")
    player(f"tractfs back {saves}")
    assert player(f"cat {saves}/slot") == "second"

    take_out("/media/card")
    insert("/media/other")
    saves = "/media/other/quest/saves"
    player(f"tractfs track {saves}; tractfs back {saves}")
    assert player(f"cat {saves}/slot") == "first"
    [game] = player.status()["games"]
    assert (game["save"], game["problems"]) == ("quest", [])


def test_a_home_on_nfs_has_its_games_watched_from_login_to_logout(machine, new_player):
    machine.root("mkdir -p /srv/homes /nfs; "
                 "echo '/srv/homes localhost(rw,fsid=0,no_subtree_check,no_root_squash)' "
                 ">/etc/exports; "
                 "printf '[nfsd]\\ngrace-time=10\\nlease-time=10\\n' >/etc/nfs.conf; "
                 "systemctl start nfs-server; mount -t nfs4 localhost:/ /nfs")
    player = new_player("/nfs")
    # As on most servers, root is a stranger from here on, and so fusermount3 is too.
    machine.root(f"chmod 700 /nfs/{player.name}; "
                 "sed -i s/no_root_squash/root_squash/ /etc/exports; exportfs -r")
    player.protect("track", "quest")
    player(f"tractfs sync {player.remote}; tractfs autostart on")
    player.log_out()
    player.log_in()
    player.login.wait_for("systemctl --user is-active tractfs")
    assert player.daemon_is_the_units() and player.status()["problems"] == []
    player.start("quest", under_run=False, as_app=True)
    player.log_out()
    assert player.pushed(["quest"]) == {"quest": "last"}
    player.log_in()
    player("tractfs back quest/saves")
    assert player("cat quest/saves/slot") in ("first", "playing")
    player("tractfs check .local/share/tractfs/store")
    player.log_out()
    machine.root("umount /nfs; systemctl stop nfs-server")


def test_root_backs_up_a_home_by_the_guides_line(machine, player):
    player.protect("adopt", "quest")
    tar = f"tar -cf /tmp/home.tar {{}} /home/{player.name}"
    assert "Permission denied" in machine.root.attempt(tar.format("")).stdout
    machine.root(tar.format("--exclude=.local/share/tractfs/mnt"))
    assert machine.root("cd $(mktemp -d); tar -xf /tmp/home.tar; "
                        "tractfs extract home/*/.local/share/tractfs/store quest out >log; "
                        "cat out/slot") == "first"
