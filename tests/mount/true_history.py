"""The states that really lay on the disks, and which came from which."""

import contextlib
import shutil
import sqlite3
import tempfile
import zlib
from pathlib import Path

from trees import read_tree

DATABASE, JOURNAL, LOG = "map.sqlite", "map.sqlite-journal", "Player.log"


def summary(data):
    return f"{len(data)} bytes, {data[:10]!r}, {zlib.crc32(data):08x}"


def database_summary(directory):
    """What a copy of the database holds once SQLite has rolled its journal back."""
    with tempfile.TemporaryDirectory() as copy:
        for name in (DATABASE, JOURNAL):
            if (directory / name).exists():
                shutil.copyfile(directory / name, Path(copy, name))
        with contextlib.closing(sqlite3.connect(Path(copy, DATABASE))) as database:
            queries = "PRAGMA integrity_check", "SELECT turn, count(*) FROM blocks GROUP BY data"
            return str([database.execute(query).fetchall() for query in queries])


def state_of(directory):
    """The files, but for the log, as a sorted tuple of (path, summary).

    Nobody can see the steps within one SQLite call. So a database counts by its rows, and its
    journal by the random number in its header, which tells one transaction from another.
    """
    files = read_tree(directory)
    files.pop(LOG, None)
    nonce = files.pop(JOURNAL, b"")[12:16]
    state = {path: summary(data) for path, data in files.items()}
    if DATABASE in files:
        state[DATABASE] = database_summary(directory)
    if nonce:
        state[JOURNAL] = nonce.hex()
    return tuple(sorted(state.items()))


def difference(state, other):
    """For a message: what the first has and the second lacks, and the other way round."""
    return f"has {sorted(set(state) - set(other))}, lacks {sorted(set(other) - set(state))}"


class Moment:
    """One time that a state lay on a disk."""

    def __init__(self, state, parent, is_repeat):
        self.state, self.parent, self.is_repeat = state, parent, is_repeat
        self.is_checkpointed = False  # for certain, by the machine that played on from it

    def ancestry(self):
        """Itself, and then each moment that it came from."""
        moment = self
        while moment:
            yield moment
            moment = moment.parent


class TrueHistory:
    """Of one game, on all machines."""

    def __init__(self):
        self.moments = {}  # the latest of each state
        self.sent = {}  # the latest of each state that a sync found on a disk
        self.at_rest = set()

    def add(self, state, parent):
        if parent and parent.state == state:
            return parent
        self.moments[state] = Moment(state, parent, state in self.moments)
        return self.moments[state]

    def moment_of(self, state, what):
        if state not in self.moments:
            nearest = min(reversed(self.moments), key=lambda other: len(set(other) ^ set(state)))
            raise AssertionError(f"{what} is a state that never lay on any disk; beside the "
                                 f"nearest that did, it {difference(state, nearest)}")
        return self.sent.get(state) or self.moments[state]

    def parents(self, moment, kept):
        """The moments that `back` may go to, given the states that checkpoints hold.

        That is the first earlier one that was checkpointed, and None if there is none. One on the
        way there may or may not have been: its state lay on the disk twice, or was pushed in the
        middle of a save and kept elsewhere. A transaction under way may have several checkpoints.
        """
        choices = [moment] if JOURNAL in dict(moment.state) else []
        for earlier in moment.ancestry():
            if earlier.state == moment.state:
                continue
            if earlier.is_checkpointed:
                return choices + [earlier]
            if earlier.state in kept:
                choices.append(earlier)
        return choices + [None]
