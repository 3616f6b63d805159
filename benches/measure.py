"""Runs a command, and measures its time and memory."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


class Failure(Exception):
    """A command failed, or two tools disagree."""


@dataclass(frozen=True)
class Cost:
    """Wall time, and the peak resident memory of the largest process."""

    seconds: float
    mib: float
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mib:.0f} MiB"


def once(command: Sequence[str | Path], cores: int | None = None) -> Cost:
    """The kernel counts this script's memory, about 10 MiB, until the command replaces it."""
    if cores and shutil.which("taskset"):
        command = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), *command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors) as child:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        if child.returncode != 0:
            errors.seek(0)
            raise Failure(f"{command[0]} exited with {child.returncode}: {errors.read(500).strip()}")
        output.seek(0)
        return Cost(seconds, usage.ru_maxrss / 1024, output.read())


def in_turns(runs: int, *sides: Callable[[], Cost]) -> list[Cost]:
    """The median cost of each side. They take turns, so that a busy moment falls on all alike."""
    rounds = [[side() for side in sides] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.seconds for cost in costs),
            statistics.median(cost.mib for cost in costs),
            costs[0].output,
        )
        for costs in zip(*rounds, strict=True)
    ]
