"""The engine of the walk benchmark, run as a process of its own.

walker.py DIRECTORY PAUSE READS NAME... lists the directory, then reads each area READS times and
pauses in it. It prints the seconds that each read took, as a JSON list for each area.
"""
import json
import os
import sys
import time


def timed_read(path: str, buffer: bytearray) -> float:
    start = time.perf_counter()
    with open(path, "rb", buffering=0) as area:
        area.readinto(buffer)
    return time.perf_counter() - start


def main() -> None:
    directory, pause, reads, *names = sys.argv[1:]
    buffer = bytearray(b"x" * max(entry.stat().st_size for entry in os.scandir(directory)))
    seconds = []
    for name in names:
        seconds.append([timed_read(f"{directory}/{name}", buffer) for _ in range(int(reads))])
        time.sleep(float(pause))
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
