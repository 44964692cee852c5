"""System calls that Python lacks, and a check of the error that a call gives."""

import contextlib
import ctypes
import errno
import os

import pytest

RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT = 1, 2, 4
KEEP_SIZE, PUNCH_HOLE, COLLAPSE_RANGE, ZERO_RANGE = 1, 2, 8, 16
MNT_FORCE, MNT_DETACH = 1, 2
AT_FDCWD = -100

libc = ctypes.CDLL(None, use_errno=True)


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def rename(old, new, flags):
    checked(libc.renameat2(AT_FDCWD, os.fsencode(old), AT_FDCWD, os.fsencode(new), flags))


def fallocate(file, mode, offset, length):
    checked(libc.fallocate64(file.fileno(), mode, ctypes.c_int64(offset), ctypes.c_int64(length)))


@contextlib.contextmanager
def fails_with(*names):
    with pytest.raises(OSError) as caught:
        yield
    assert caught.value.errno in [getattr(errno, name) for name in names], caught.value
