#!/usr/bin/env python3
"""Compares designs with seeded mutants of themselves, and checks every answer of `equiv`.

A mutant differs in one op. A counterexample must pass on the design and fail on the mutant. A proof
must stand up to `sim` on random inputs, to `equiv --sim-only`, and to `yosys-abc` on the miter.
Exits with 1 if one does not.
"""

import argparse
import random
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from proofs import abc_verdict, run

SWAPS = {
    r"comb\.and\b": "comb.or",
    r"comb\.or\b": "comb.xor",
    r"comb\.xor\b": "comb.and",
    r"comb\.add\b": "comb.xor",
    r"comb\.(sub|mul)\b": "comb.add",
    r"comb\.shl\b": "comb.shru",
    r"comb\.shru\b": "comb.shrs",
    r"comb\.shrs\b": "comb.shru",
    r"comb\.div([su])\b": r"comb.mod\1",
    r"(icmp(?: bin)? c?)eq\b": r"\1ne",
    r"(icmp(?: bin)? c?)ne\b": r"\1eq",
    r"(icmp(?: bin)? [su][lg])t\b": r"\1e",
    r"(icmp(?: bin)? [su][lg])e\b": r"\1t",
    r"(comb\.mux(?: bin)? %[^,\s]+), (%[^,\s]+), (%[^,\s]+)": r"\1, \3, \2",
    r"hw\.constant true\b": "hw.constant false",
    r"hw\.constant false\b": "hw.constant true",
    r"hw\.constant 0 :": "hw.constant 1 :",
    r"hw\.constant -?[1-9]\d* :": "hw.constant 0 :",
}
FAULTS = {"proved, but simulation differs", "proved, but ABC differs", "differs, but no replay", "crashed"}
MODULE = re.compile(r'hw\.module\s+(?:private\s+|public\s+)?@("[^"]*"|[\w$.-]+)')
BAD_INPUT = 2


@dataclass(frozen=True)
class Mutant:
    design: Path
    top: str
    line: int
    change: str
    text: str


def top_of(design: Path, text: str) -> str:
    """The name in a `.top` file beside the design, or else its last module."""
    named = design.with_suffix(".top")
    return named.read_text().strip() if named.exists() else ["", *MODULE.findall(text)][-1].strip('"')


def mutants(designs: list[Path], seed: int, *, is_local: bool) -> Iterator[Mutant]:
    """Each design is as likely as any other, and no mutant comes twice."""
    chance, sites = random.Random(seed), {}
    for design in designs:
        code = re.sub(r"//.*", lambda comment: " " * len(comment[0]), design.read_text())
        found = [(site, new) for old, new in SWAPS.items() for site in re.finditer(old, code)]
        sites[design] = chance.sample(found, len(found))
    while left := [design for design in designs if sites[design]]:
        design = chance.choice(left)
        site, new = sites[design].pop()
        text, change = design.read_text(), site.expand(new)
        before, after = text[: site.start()], text[site.end() :]
        top = ["", *MODULE.findall(before)][-1].strip('"') if is_local else top_of(design, text)
        yield Mutant(design, top, before.count("\n") + 1, change, before + change + after)


def judge(binary: Path, mutant: Mutant, seconds: float, scratch: Path) -> str | None:
    """None if the mutant is no design that can be compared."""
    changed, vectors, miter = scratch / "mutant.mlir", scratch / "vectors.csv", scratch / "miter.aig"
    changed.write_text(mutant.text)

    def status(*arguments: str | Path) -> int:
        command = [binary, *arguments, "--top", mutant.top, "-j1"]
        return subprocess.run(command, capture_output=True, check=False).returncode

    def replay(design: Path) -> int:
        return status("sim", design, "--vectors", vectors, "--no-assert", "--stub-externs")

    verdict = status("equiv", mutant.design, changed, f"--timeout={seconds}", "--counterexample", vectors)
    if verdict == 1:
        replays = replay(mutant.design) == 0 and replay(changed) == 1
        return "differs, and replays" if replays else "differs, but no replay"
    if verdict != 0:
        return {BAD_INPUT: None, 3: "undecided"}.get(verdict, "crashed")
    recording = ["--random=1", "--cycles=1000", "--no-assert", "--stub-externs"]
    if status("sim", mutant.design, *recording, "--record", vectors) == 0 and replay(changed) == 1:
        return "proved, but simulation differs"
    if status("equiv", mutant.design, changed, "--sim-only", "--timeout=2", "--export-aiger", miter) == 1:
        return "proved, but simulation differs"
    second = abc_verdict(run("timeout", "3", "yosys-abc", "-c", f"read {miter}; dprove").output)
    return {"proved": "proved, and by ABC", "differs": "proved, but ABC differs"}.get(second, "proved")


def judge_apart(binary: Path, mutant: Mutant, seconds: float) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        return judge(binary, mutant, seconds, Path(scratch))


def outcomes(
    queue: Iterator[Mutant], count: int, jobs: int, outcome: Callable[[Mutant], str | None]
) -> Iterator[tuple[Mutant, str]]:
    """Those of the first `count` mutants that can be compared."""
    with ThreadPoolExecutor(jobs) as pool:
        while batch := list(islice(queue, min(count, 32 * jobs))):
            for mutant, result in zip(batch, pool.map(outcome, batch), strict=True):
                if result:
                    count -= 1
                    yield mutant, result


def save(queue: Iterator[Mutant], folder: Path, seconds: float) -> None:
    """Writes mutants to files, and prints the arguments that compare each with its design."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, mutant in enumerate(queue):
        path = folder / f"{number}.mlir"
        path.write_text(mutant.text)
        words = ["equiv", str(mutant.design), str(path), "--top", mutant.top, "-j1", f"--timeout={seconds}"]
        print(shlex.join(words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="+", type=Path, metavar="DESIGN.mlir")
    parser.add_argument("--binary", type=Path, default=Path("target/release/gatewright"))
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each comparison")
    parser.add_argument("--local", action="store_true", help="compare the module of the op, not the top")
    parser.add_argument("--jobs", type=int, default=1, help="comparisons at a time")
    parser.add_argument("--save", type=Path, metavar="DIR", help="only write the mutants, for engines.py")
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    by_design: defaultdict[Path, Counter[str]] = defaultdict(Counter)
    queue = mutants(options.designs, options.seed, is_local=options.local)
    if options.save:
        save(islice(queue, options.count), options.save, options.timeout)
        return
    outcome_of = partial(judge_apart, options.binary.resolve(), seconds=options.timeout)
    for mutant, outcome in outcomes(queue, options.count, options.jobs, outcome_of):
        tally[outcome] += 1
        by_design[mutant.design][outcome] += 1
        if outcome in FAULTS or outcome == "undecided":
            print(f"{outcome}: {mutant.design}:{mutant.line} @{mutant.top} {mutant.change}", flush=True)
    for design, own in sorted(by_design.items()):
        if own["undecided"]:
            print(f"{design}: {own['undecided']} of {own.total()} undecided")
    for outcome, count in tally.most_common():
        print(f"{count:6} {outcome}")
    sys.exit(bool(FAULTS & tally.keys()))


if __name__ == "__main__":
    main()
