"""The files that a running game writes beside its saves."""

import contextlib
import itertools
import os
import threading

NOISE = {"Player.log", "frames", "heartbeat"}


@contextlib.contextmanager
def noisy(save, interval=1, renames=True):
    """Again and again: a line in a log that is held open, one in a log that is not, and a
    heartbeat, which is renamed into place or else rewritten."""
    stop = threading.Event()

    def make_noise():
        with open(save / "Player.log", "w", buffering=1) as held:
            for beat in itertools.count():
                held.write(f"beat {beat}\n")
                with open(save / "frames", "a") as log:
                    log.write(f"frame {beat}\n")
                written = save / (f"beat-{beat}" if renames else "heartbeat")
                written.write_text(str(beat))
                os.rename(written, save / "heartbeat")
                if stop.wait(interval):
                    return

    thread = threading.Thread(target=make_noise)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
