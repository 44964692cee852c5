"""What a running process has used, as /proc tells it."""
import os
import re
from pathlib import Path


def field(path: Path, name: str) -> int:
    """The sum of the counters whose names end like this."""
    return sum(map(int, re.findall(rf"{name}:\s*(\d+)", path.read_text())))


class Usage:
    def __init__(self, pid: int) -> None:
        self.home = Path("/proc", str(pid))

    def peak_memory(self) -> int:
        return field(self.home / "status", "VmHWM") * 1024

    def bytes_from_disk(self) -> int:
        return field(self.home / "io", "read_bytes")

    def cpu_seconds(self) -> float:
        after_name = (self.home / "stat").read_text().rpartition(")")[2].split()
        return (int(after_name[11]) + int(after_name[12])) / os.sysconf("SC_CLK_TCK")

    def context_switches(self) -> int:
        return sum(field(status, "ctxt_switches") for status in self.home.glob("task/*/status"))
