"""The directory that the library syncs through: its quota, late files, and the commands."""

import contextlib
import ctypes
import os
import random
import shutil
import struct
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint64, c_void_p

import pytest

import shipped
from disks import Disk
from support import checkpoints, noise, tractfs, tractfs_json
from trees import write_tree

OVER_QUOTA = 13
KEEP_HERE, KEEP_THERE = 1, 2
AREA = 4096


@pytest.fixture(scope="module")
def library():
    shipped.make("library")
    loaded = ctypes.CDLL(shipped.BUILD / "libtractfs.so")
    loaded.tractfs_message.restype = c_char_p
    loaded.tractfs_list_item.restype = POINTER(c_char_p * 2)
    return loaded


class Machine:
    """One store with the game "world", and the directory as this machine has it."""

    def __init__(self, library, store, directory, quota):
        self.library, self.directory, self.quota = library, directory, quota
        self.name, self.store, self.game = store.name, c_void_p(), c_void_p()
        directory.mkdir(exist_ok=True)
        self.call("open", bytes(store), None, byref(self.store))
        self.call("open_game", self.store, b"world", byref(self.game))

    def call(self, function, *arguments, allowed=(0,)):
        code = getattr(self.library, "tractfs_" + function)(*arguments)
        assert code in allowed, self.library.tractfs_message()
        return code

    def items(self, handle):
        found = []
        while item := self.library.tractfs_list_item(handle, c_size_t(len(found))):
            found.append(tuple(text.decode() for text in item.contents))
        self.library.tractfs_free(handle)
        return found

    def put(self, area, data):
        self.call("put", self.game, area.encode(), data, c_size_t(len(data)))

    def get(self, area):
        buffer, got = ctypes.create_string_buffer(AREA), c_size_t()
        self.call("read", self.game, area.encode(), c_uint64(0), buffer, c_size_t(AREA), byref(got))
        return buffer.raw[:got.value]

    def play(self, turn, areas):
        """Changes one area, and saves with the turn as the title."""
        title = c_char_p(str(turn).encode())
        self.put(f"maps/{turn % areas}", noise(AREA, turn))
        self.put("turn", title.value)
        info = struct.pack("NPQPNPNQ", 64, ctypes.cast(title, c_void_p).value, 0, 0, 0, 0, 0,
                           3 if turn % 3 else 0)
        self.call("save", self.game, b"Auto" if turn % 3 else b"Quicksave", info)

    def slots(self):
        self.call("list_slots", self.game, byref(handle := c_void_p()))
        return self.items(handle)

    def sync(self, allowed=(0,)):
        """Returns the conflicts, or None if it was over the quota."""
        texts = [c_char_p(bytes(self.directory)), c_char_p(self.name.encode())]
        cloud = struct.pack("NPPQQ", 40, *(ctypes.cast(text, c_void_p).value for text in texts),
                            *self.quota)
        code = self.call("sync", self.store, cloud, byref(handle := c_void_p()), allowed=allowed)
        return None if code else self.items(handle)


@pytest.fixture
def machine(library, work):
    started = []

    def start(name, directory="cloud", quota=(0, 0)):
        started.append(Machine(library, work / name, work / directory, quota))
        return started[-1]

    yield start
    for one in started:
        one.call("close", one.store)


def sizes(directory):
    return {entry.name: entry.stat().st_size for entry in os.scandir(directory)}


@contextlib.contextmanager
def never_above(directory, quota):
    """Replays what inotify saw, with each draft at the size that it ended with."""
    libc, moved_to, deleted = ctypes.CDLL(None), 0x80, 0x200
    watch = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(watch, bytes(directory), moved_to | deleted) >= 0
    held = sizes(directory)
    with open(watch, "rb", buffering=0) as stream:
        yield
        events, after = stream.read(1 << 20) or b"", sizes(directory)
    while events:
        _, mask, _, length = struct.unpack_from("iIII", events)
        name, events = events[16:16 + length].rstrip(b"\0").decode(), events[16 + length:]
        if mask & deleted:
            del held[name]
            continue
        assert name not in held
        held[name] = after[name]
        assert sum(held.values()) <= quota[0] and len(held) <= quota[1]
    assert held == after


@pytest.mark.parametrize("quota, rounds", [((400_000, 40), 200), ((130_000, 5), 40)])
def test_the_directory_stays_within_its_quota_even_in_passing(machine, work, quota, rounds):
    both = [machine("desk", quota=quota), machine("deck", quota=quota)]
    write_tree(work / "cloud", {"steam_autocloud.vdf": "x" * 3000})
    for turn in range(rounds):
        playing = both[turn // 7 % 2]
        with never_above(work / "cloud", quota):
            assert playing.sync() == []
        playing.play(turn, 20)
        with never_above(work / "cloud", quota):
            assert playing.sync() == []
    fresh = machine("fresh")
    assert fresh.sync() == [] and fresh.slots() == playing.slots() and len(fresh.slots()) == 4
    assert all(fresh.get(f"maps/{area}") == playing.get(f"maps/{area}") for area in range(20))
    assert (work / "cloud/steam_autocloud.vdf").exists()


def test_a_prune_leaves_data_whose_root_is_still_on_its_way(machine, work):
    desk, deck = machine("desk", "here", (0, 8)), machine("deck", "there")
    deck.play(100, 1)
    deck.sync()
    late = list((work / "there").glob("*.root"))
    shutil.copytree(work / "there", work / "here", dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("*.root"))
    for turn in range(8):
        desk.play(turn, 1)
        assert desk.sync() == []
    shutil.copy(*late, work / "here")
    assert desk.sync() == [("world", "deck")]
    desk.call("resolve", desk.game, KEEP_THERE)
    assert desk.get("maps/0") == noise(AREA, 100)


class Cloud:
    """Carries each machine's new and deleted files to the others, late and in any order."""

    def __init__(self, machines, chance):
        self.machines, self.chance = machines, chance
        self.waiting = {one: {} for one in machines}

    def sync(self, one):
        before = sizes(one.directory).keys()
        conflicts = one.sync(allowed=(0, OVER_QUOTA))
        after = sizes(one.directory).keys()
        for name in sorted(before ^ after):
            for waiting in self.waiting.values():
                waiting[name] = (one.directory / name).read_bytes() if name in after else None
            del self.waiting[one][name]
        return conflicts

    def carry(self, one, share):
        for name in [name for name in self.waiting[one] if self.chance.random() < share]:
            if (data := self.waiting[one].pop(name)) is None:
                (one.directory / name).unlink(missing_ok=True)
            else:
                (one.directory / name).write_bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_machines_agree_in_the_end_however_late_their_files_come(machine, seed):
    chance = random.Random(seed)
    both = [machine(name, f"{name}-cloud", (300_000, 24)) for name in ("desk", "deck")]
    cloud = Cloud(both, chance)
    for turn in range(30):
        one = chance.choice(both)
        cloud.carry(one, chance.choice([0, 0.5, 1, 1]))
        if cloud.sync(one):
            one.call("resolve", one.game, chance.choice([KEEP_HERE, KEEP_THERE]))
        one.play(turn, 4)
        cloud.sync(one)
    for one in both * 4:
        cloud.carry(one, 1)
        if cloud.sync(one):
            one.call("resolve", one.game, KEEP_HERE)
            cloud.sync(one)
    fresh = machine("fresh", "deck-cloud")
    assert [one.sync() for one in (*both, fresh)] == [[], [], []]
    assert both[0].slots() == both[1].slots() == fresh.slots()
    assert str(turn) in dict(fresh.slots()).values()
    for name, title in fresh.slots():
        fresh.call("load", fresh.game, name.encode())
        assert fresh.get(f"maps/{int(title) % 4}") == noise(AREA, int(title))


def test_the_commands_and_the_library_share_a_directory(machine, mount, work):
    desk = machine("desk", quota=(0, 4))
    for turn in range(4):
        desk.play(turn, 1)
        desk.sync()
    assert "world" in tractfs("list", work / "cloud").stdout
    tractfs("pull", mount.path, work / "cloud")
    assert checkpoints(mount / "world") == ["Auto 1", "Auto 2", "Quicksave"]
    tractfs("save", write_tree(mount / "world", {"turn": "by hand"}), "mounted")
    tractfs("push", mount.path, work / "cloud")
    assert desk.sync() == [] and desk.get("turn") == b"by hand"
    assert desk.slots()[0][0] == "mounted" and len(sizes(work / "cloud")) <= 4


@pytest.mark.parametrize("kept", [0, 5, 20])
def test_deleting_slots_makes_room_on_a_disk_that_filled_while_the_game_was_closed(
        library, work, kept):
    disk = Disk(work / "disk", 32 << 20)

    def save(machine, number):
        machine.call("put", machine.game, b"area", noise(100_000, number), c_size_t(100_000))
        machine.call("save", machine.game, b"%d" % number, None)

    machine = Machine(library, disk.path / "store", work / "cloud", None)
    for number in range(40):
        save(machine, number)
    machine.call("close", machine.store)
    disk.fill()
    machine = Machine(library, disk.path / "store", work / "cloud", None)
    for number in range(kept, 39):
        machine.call("delete_slot", machine.game, b"%d" % number)
    save(machine, 40)
    machine.call("close", machine.store)
    slots = tractfs_json("list", disk.path / "store/world")["checkpoints"]
    assert len(slots) == kept + 2
