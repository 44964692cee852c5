"""libtractfs from Python, through ctypes: as much as the golden files and their tests need."""

import contextlib
import ctypes
import os
from ctypes import POINTER, Structure, byref, c_char_p, c_int64, c_size_t, c_uint64, c_void_p

import shipped

IS_PREV, IS_IN_RING, HAS_PICTURE = 1, 2, 4
UPKEEP_BY_CALLS = 4
KEEP_THERE = 2
FOREVER = ctypes.c_uint32(-1)


class Item(Structure):
    _fields_ = [("name", c_char_p), ("title", c_char_p), ("size", c_uint64), ("version", c_uint64),
                ("time", c_int64), ("play_time", c_uint64), ("flags", c_uint64)]


class Options(Structure):
    _fields_ = [("struct_size", c_size_t), ("flags", c_uint64), ("cache_size", c_uint64),
                ("storage", c_void_p), ("warn", c_void_p), ("warn_context", c_void_p)]


class SlotInfo(Structure):
    _fields_ = [("struct_size", c_size_t), ("title", c_char_p), ("play_time", c_uint64),
                ("picture", c_char_p), ("picture_size", c_size_t), ("extra", c_char_p),
                ("extra_size", c_size_t), ("ring", c_uint64)]


class Cloud(Structure):
    _fields_ = [("struct_size", c_size_t), ("directory", c_char_p), ("machine", c_char_p),
                ("max_bytes", c_uint64), ("max_files", c_uint64)]


def sized(structure, *fields, **named):
    return byref(structure(ctypes.sizeof(structure), *fields, **named))


class Library:
    """An open store. Games go by their names."""

    def __init__(self):
        shipped.make("library")
        self.dll = ctypes.CDLL(str(shipped.BUILD / "libtractfs.so"))
        self.dll.tractfs_message.restype = c_char_p
        self.dll.tractfs_list_count.restype = c_size_t
        self.dll.tractfs_list_item.restype = POINTER(Item)
        self.store = c_void_p()

    def call(self, function, *arguments):
        code = getattr(self.dll, f"tractfs_{function}")(*(
            os.fsencode(each) if isinstance(each, (str, os.PathLike)) else each
            for each in arguments))
        assert code == 0, f"{function} gave {code}: {self.dll.tractfs_message()}"

    @contextlib.contextmanager
    def open(self, path):
        """With no upkeep of its own accord, so that nothing expires whatever the date."""
        self.call("open", path, sized(Options, UPKEEP_BY_CALLS), byref(self.store))
        try:
            yield self
        finally:
            self.call("close", self.store)

    def game(self, name):
        game = c_void_p()
        self.call("open_game", self.store, name, byref(game))
        return game

    def listed(self, function, *arguments):
        """Each item's fields by its name, in the list's order."""
        items, found = c_void_p(), {}
        self.call(function, *arguments, byref(items))
        for position in range(self.dll.tractfs_list_count(items)):
            item = self.dll.tractfs_list_item(items, c_size_t(position)).contents
            found[item.name.decode()] = {field: getattr(item, field) for field, _ in item._fields_}
        self.dll.tractfs_free(items)
        return found

    def fetched(self, function, game, name):
        data, size = c_void_p(), c_size_t()
        self.call(function, self.game(game), name, byref(data), byref(size))
        copy = ctypes.string_at(data, size.value)
        self.dll.tractfs_free(data)
        return copy

    def games(self):
        return list(self.listed("list_games", self.store))

    def slots(self, game):
        return self.listed("list_slots", self.game(game))

    def areas(self, game):
        return {name: self.fetched("get", game, name)
                for name in self.listed("list_areas", self.game(game), None)}

    def put(self, game, areas):
        for name, data in areas.items():
            self.call("put", self.game(game), name, data, c_size_t(len(data)))

    def save(self, game, slot, picture=b"", extra=b"", **info):
        self.call("save", self.game(game), slot,
                  sized(SlotInfo, picture=picture or None, picture_size=len(picture),
                        extra=extra or None, extra_size=len(extra), **info))

    def sync(self, directory, machine, **quota):
        """Gives the conflicts."""
        return self.listed("sync", self.store,
                           sized(Cloud, os.fsencode(directory), machine.encode(), **quota))
