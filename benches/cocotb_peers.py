#!/usr/bin/env python3
"""Times a cocotb bench, from sources to results, in Gatewright, Icarus and Verilator. Prints a table's row.

It takes the arguments of `gatewright cocotb`, and runs in the bench's folder. The peers run under
cocotb's own runner. An input that is no Verilog is first compiled for them, which is not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from measure import once

BUILD_FLAGS = {"icarus": [], "verilator": ["-Wno-fatal", "-Wno-lint", "--timing"]}


def ours(options: argparse.Namespace, results: Path) -> None:
    command = [options.binary, "cocotb", *options.inputs, "--top", options.top, "--module", options.module]
    command += [f"-P{setting}" for setting in options.parameters]
    subprocess.run([*command, "--seed", options.seed, "--results", results], stdout=subprocess.DEVNULL)


def theirs(peer: str, sources: list[Path], options: argparse.Namespace, results: Path) -> None:
    runner, folder = get_runner(peer), results.with_suffix("")
    runner.build(
        sources=sources,
        hdl_toplevel=options.top,
        parameters=dict(setting.split("=", 1) for setting in options.parameters),
        build_args=BUILD_FLAGS[peer],
        build_dir=folder,
        timescale=("1ns", "1ps"),
        log_file=folder.with_suffix(".log"),
    )
    runner.test(
        hdl_toplevel=options.top,
        test_module=options.module,
        plusargs=[word for word in options.inputs if word.startswith("+")],
        seed=options.seed,
        test_dir=".",
        results_xml=str(results),
        log_file=folder.with_suffix(".log"),
    )


def as_verilog(binary: Path, source: Path, scratch: Path) -> Path:
    if source.suffix in (".v", ".sv"):
        return source
    once([binary, "verilog", source, "--init", "zero", "-o", scratch / f"{source.stem}.sv"])
    return scratch / f"{source.stem}.sv"


def timed(side: Callable[[Path], None], results: Path) -> tuple[float, tuple[int, int] | None]:
    """The seconds, and how many tests have run and how many have failed."""
    start = time.perf_counter()
    try:
        side(results)
    except (SystemExit, RuntimeError, subprocess.CalledProcessError):
        print(f"{results.stem} has failed", file=sys.stderr)
    return time.perf_counter() - start, get_results(results) if results.exists() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--top", required=True)
    parser.add_argument("--module", required=True)
    parser.add_argument("-P", dest="parameters", action="append", default=[])
    parser.add_argument("--seed", default="1")
    parser.add_argument("--peers", default="icarus,verilator")
    parser.add_argument(
        "--binary", type=Path, default=Path(__file__).parents[1] / "target/release/gatewright"
    )
    options = parser.parse_intermixed_args()
    sys.path.append(os.getcwd())
    os.environ["MAKEFLAGS"] = f"-j{os.cpu_count()} OBJCACHE="
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = [Path(word) for word in options.inputs if not word.startswith("+")]
        sources = [as_verilog(options.binary, file, scratch) for file in files]
        seconds, verdict = timed(partial(ours, options), scratch / "gatewright.xml")
        cells = [f"{seconds:.2f} s"]
        for peer in options.peers.split(","):
            seconds, their_verdict = timed(partial(theirs, peer, sources, options), scratch / f"{peer}.xml")
            cells.append(f"{seconds:.2f} s" if their_verdict == verdict else "Other results")
    print(f"| `{options.top}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
