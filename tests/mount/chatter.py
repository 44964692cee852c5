"""The files that a running game writes beside its saves."""

import contextlib
import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

NOISE = {"Player.log", "frames", "heartbeat"}


@contextlib.contextmanager
def in_background(work):
    """Runs `work(stop)` on a thread. The event `stop` is set when the block ends."""
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work, stop)
        try:
            yield
        finally:
            stop.set()
        working.result()


def noisy(save, interval=1, renames=True):
    """Again and again: a line in a log that is held open, one in a log that is not, and a
    heartbeat, which is renamed into place or else rewritten."""
    def make_noise(stop):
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

    return in_background(make_noise)
