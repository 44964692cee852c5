"""Builds jobs.c and runs its timed loops."""
import os
import shlex
from pathlib import Path

from commands import TIMEOUT, Argument, run

LARGE_AREA = 3_700_000
SMALL_AREA = 12_000
FIRST_AREA = "0_0.area"


class Jobs:
    def __init__(self, work: Path) -> None:
        self.program = work / "jobs"
        run(*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-O2", "-o", self.program,
            Path(__file__).resolve().with_suffix(".c"))

    def __call__(self, job: str, *arguments: Argument, timeout: float = TIMEOUT) -> float:
        """Run one job and return the seconds that its timed part took."""
        return float(run(self.program, job, *arguments, timeout=timeout))
