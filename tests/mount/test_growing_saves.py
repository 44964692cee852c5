"""A text save that grows by a line at a time is no log, on the mount or tracked."""

import pytest

from chatter import in_background
from support import checkpoints, tractfs, wait_until
from tracked import daemon, saves  # noqa: F401
from trees import states, write_tree
from witness import await_quiet_times

QUIET = 0.4


@pytest.fixture(params=["mounted", "tracked"])
def game(request, daemon, saves):  # noqa: F811
    """The directory that the game writes to, and its save on the mount."""
    save = daemon(f"auto={QUIET}") / "game"
    if request.param == "tracked":
        tractfs("track", saves, "--as", "game")
    directory = write_tree(saves if request.param == "tracked" else save,
                           {"moves": "start\n", "trace": "start\n"})
    wait_until(lambda: any("trace" in state for state in states(save)), "the first checkpoint")
    return directory, save


def chattering(path):
    def chatter(stop):
        with open(path, "ab", 0) as log:
            while not stop.wait(QUIET / 8):
                log.write(b"a frame\n")

    return in_background(chatter)


@pytest.mark.parametrize("way", ["appended", "kept open", "written whole"])
def test_each_line_added_to_a_save_gets_a_checkpoint_and_a_busy_log_gets_none(game, way):
    directory, save = game
    text = b"start\n"
    with chattering(directory / "trace"), open(directory / "moves", "r+b", 0) as kept:
        before = checkpoints(save)
        await_quiet_times(save, 7, tracked=directory != save)
        assert checkpoints(save) == before
        kept.seek(len(text))
        for turn in range(8):
            line = b"turn %d\n" % turn
            text += line
            if way == "kept open":
                kept.write(line)
            else:
                with open(directory / "moves", "ab" if way == "appended" else "wb") as file:
                    file.write(line if way == "appended" else text)
            wait_until(lambda: states(save)[-1]["moves"] == text, f"turn {turn}", seconds=10)
        assert len(checkpoints(save)) == len(before) + 8
    tractfs("back", directory)
    assert (directory / "moves").read_bytes() + line == text


def test_each_line_added_to_a_new_file_that_stays_open_gets_a_checkpoint(game):
    directory, save = game
    with open(directory / "new", "ab", 0) as record:
        for turn in range(1, 9):
            record.write(b"a move\n")
            wait_until(lambda: states(save)[-1].get("new") == b"a move\n" * turn, f"turn {turn}",
                       seconds=10)
