"""Minecraft's region files, written and read without any of the program's code."""

import ctypes
import re
import struct
import subprocess
import zlib

from support import noise

SECTOR = 4096
FOLDERS = ("region", "entities", "poi")
GZIP, ZLIB, PLAIN, LZ4, EXTERNAL = 1, 2, 3, 4, 128


def chunk(seed, size=300, time=None, level=6):
    """A time, a type of compression and a stream."""
    return (time or 1000 + zlib.crc32(repr(seed).encode()) % 1000, ZLIB,
            zlib.compress(noise(size, repr(seed)) + bytes(size), level))


def lz4_stream(data):
    """As the game writes it. The lz4 program compresses each block, and its frame is taken off."""
    def block(method, packed, size, checksum):
        return b"LZ4Block" + struct.pack("<BIII", method | 6, len(packed), size, checksum) + packed

    xxhash, stream = ctypes.CDLL("libxxhash.so.0"), b""
    for start in range(0, len(data), 1 << 16):
        piece = data[start:start + (1 << 16)]
        frame = subprocess.run(["lz4", "-c", "--no-frame-crc"], input=piece, check=True,
                               stdout=subprocess.PIPE).stdout
        checksum = xxhash.XXH32(piece, ctypes.c_size_t(len(piece)), 0x9747b28c) & 0x0fffffff
        stream += block(0x10 if frame[10] & 0x80 else 0x20, frame[11:-4], len(piece), checksum)
    return stream + block(0x10, b"", 0, 0)


def slot(x, z):
    return 4 * (x % 32 + 32 * (z % 32))


def write_folder(folder, chunks):
    """Writes each region of {(x, z): chunk} anew, with the sectors in the order given."""
    folder.mkdir(parents=True, exist_ok=True)
    regions = {}
    for (x, z), (time, kind, stream) in chunks.items():
        data = regions.setdefault(f"r.{x // 32}.{z // 32}.mca", bytearray(2 * SECTOR))
        if kind & EXTERNAL:
            (folder / f"c.{x}.{z}.mcc").write_bytes(stream)
            stream = b""
        record = struct.pack(">IB", len(stream) + 1, kind) + stream
        record += bytes(-len(record) % SECTOR)
        struct.pack_into(">I", data, slot(x, z), len(data) // SECTOR << 8 | len(record) // SECTOR)
        struct.pack_into(">I", data, SECTOR + slot(x, z), time)
        data += record
    for name, data in regions.items():
        (folder / name).write_bytes(data)


def read_folder(folder):
    """The reverse. It insists that each file is well formed."""
    chunks = {}
    for path in folder.glob("r.*.mca"):
        left, top = (32 * int(number) for number in re.findall(r"-?\d+", path.name))
        data, used = path.read_bytes(), {0, 1}
        for index, location in enumerate(struct.unpack_from(">1024I", data) if data else ()):
            if not location:
                continue
            x, z, start = left + index % 32, top + index // 32, (location >> 8) * SECTOR
            sectors = set(range(location >> 8, (location >> 8) + (location & 255)))
            length, kind = struct.unpack_from(">IB", data, start)
            assert not sectors & used and 4 + length <= len(sectors) * SECTOR, (path, x, z)
            assert start + 4 + length <= len(data), (path, x, z)
            used |= sectors
            stream = data[start + 5:start + 4 + length]
            if kind & EXTERNAL:
                stream = (folder / f"c.{x}.{z}.mcc").read_bytes()
            chunks[x, z] = (struct.unpack_from(">I", data, SECTOR + 4 * index)[0], kind, stream)
    return chunks


def read_dimension(directory):
    return {(name, *position): found for name in FOLDERS
            for position, found in read_folder(directory / name).items()}


def mixed(live, source, box):
    """What a load must leave of two results of read_dimension. The box is in blocks."""
    x1, z1, x2, z2 = box

    def inside(key):
        return (min(x1, x2) // 16 <= key[1] <= max(x1, x2) // 16
                and min(z1, z2) // 16 <= key[2] <= max(z1, z2) // 16)
    return ({key: found for key, found in live.items() if not inside(key)}
            | {key: found for key, found in source.items() if inside(key)})
