#!/usr/bin/env python3
"""Finds what each engine of the prover earns: the cases that are undecided without it.

Each line of standard input is the arguments of one `equiv` or `prove`. A case that is decided runs again
without each engine whose answer has counted, and without each engine that one builds on.
"""

import argparse
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

DECIDED = (0, 1)
UNDECIDED = 3
BUILDS_ON = {"conjecture": "guided", "k-induction": "bmc"}


def contributors(stats: str) -> set[str]:
    """The engines with an accepted answer in the table of `--stats`, and those that they build on."""
    rows = [line.split() for line in stats.splitlines()]
    accepted = {row[0] for row in rows if len(row) == 4 and row[2].isdigit() and int(row[2]) > 0}
    return accepted | {BUILDS_ON[engine] for engine in accepted if engine in BUILDS_ON}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/gatewright"))
    binary = parser.parse_args().binary

    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([binary, *arguments], capture_output=True, text=True, check=False)

    statuses: Counter[int] = Counter()
    used: Counter[str] = Counter()
    needed: Counter[str] = Counter()
    for arguments in map(shlex.split, sys.stdin):
        result = run(*arguments, "--stats")
        statuses[result.returncode] += 1
        for engine in contributors(result.stderr) if result.returncode in DECIDED else ():
            used[engine] += 1
            needed[engine] += run(*arguments, "--without", engine).returncode == UNDECIDED
    print(f"{sum(statuses[status] for status in DECIDED)} decided, {statuses[UNDECIDED]} undecided")
    for engine, count in used.most_common():
        print(f"{engine:16} contributes to {count:4}, and alone settles {needed[engine]:4}")


if __name__ == "__main__":
    main()
