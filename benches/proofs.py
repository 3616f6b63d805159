#!/usr/bin/env python3
"""Proves modules against their own Verilog, read back through Yosys, and prints a table.

Each proof is timed beside `yosys-abc` on the same miter. With `--cosimulate`, it counts instead the
random cycles that `equiv --sim-only` checks in a second, beside those that one Verilator model runs.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import Failure, once
from verilated import compile_model

SCRIPTS = {
    "words": "hierarchy -top {top}; proc; memory_collect; opt_clean",
    "synth": "synth -top {top}",
}
CLOCKS = {"clk", "clock", "CLK"}
DRIVER = """
#include <chrono>
#include <cstdio>
#include "Vmodel.h"
static uint64_t state = 88172645463325252;
static inline uint64_t draw() {{
  uint64_t mixed = state += 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
  return mixed ^ mixed >> 32;
}}
int main() {{
  Vmodel model;
  uint64_t cycles = 0;
  auto end = std::chrono::steady_clock::now() + std::chrono::seconds({seconds});
  for (; cycles % 4096 || std::chrono::steady_clock::now() < end; cycles++) {{
    {cycle}
  }}
  printf("%lu", cycles);
}}
"""


@dataclass(frozen=True)
class Run:
    """What a command has printed, and the processor time that it has taken."""

    output: str
    seconds: float


def run(*command: str | Path) -> Run:
    """Any exit status is an answer."""
    before = os.times()
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    after = os.times()
    return Run(output, sum(after[2:4]) - sum(before[2:4]))


def abc_verdict(output: str) -> str:
    if re.search(r"NOT EQUIVALENT|was asserted|^SATISFIABLE", output, re.MULTILINE):
        return "differs"
    return "proved" if re.search(r"are equivalent|Property proved|UNSATISFIABLE", output) else "undecided"


@dataclass(frozen=True)
class Module:
    binary: Path
    design: Path
    top: str
    scratch: Path

    def netlist(self, script: str) -> Path:
        verilog, netlist = self.scratch / "model.sv", self.scratch / "model.json"
        once([self.binary, "verilog", self.design, "--top", self.top, "--init", "zero", "-o", verilog])
        steps = SCRIPTS[script].format(top=self.top)
        once(["yosys", "-q", "-p", f"read_verilog -sv {verilog}; {steps}; write_json {netlist}"])
        return netlist

    def equiv(self, netlist: Path, seconds: int, *flags: str | Path) -> Run:
        files = [self.design, netlist]
        return run(self.binary, "equiv", *files, "--top", self.top, "-j1", f"--timeout={seconds}", *flags)

    def prove(self, script: str, seconds: int) -> list[str]:
        netlist, miter = self.netlist(script), self.scratch / "miter.aig"
        ours = self.equiv(netlist, seconds)
        self.equiv(netlist, seconds, "--export-aiger", miter)
        cells = [f"{ours.output.partition(':')[0]}, {ours.seconds:.2f} s"]
        for command in ("dprove", "pdr"):
            theirs = run("timeout", str(seconds), "yosys-abc", "-c", f"read {miter}; {command}")
            cells.append(f"{abc_verdict(theirs.output)}, {theirs.seconds:.2f} s")
        return cells

    def verilate(self, netlist: Path, seconds: int) -> Path:
        """The model runs the Verilog from before Yosys, on uniform inputs, and checks nothing."""
        ports = json.loads(netlist.read_text())["modules"][self.top]["ports"]
        inputs = {name: len(port["bits"]) for name, port in ports.items() if port["direction"] == "input"}
        clocks, cycle = CLOCKS & inputs.keys(), []
        for name, width in inputs.items():
            if name in clocks:
                cycle.append(f"model.{name} = 0;")
            elif re.search("reset|rst", name, re.IGNORECASE):
                cycle.append(f"model.{name} = cycles % 512 == 0;")
            elif width <= 64:
                cycle.append(f"model.{name} = draw() >> {64 - width};")
            else:
                limbs = enumerate(range(width, 0, -32))
                cycle += [f"model.{name}[{limb}] = draw() >> {64 - min(left, 32)};" for limb, left in limbs]
        cycle += ["model.eval();", *(f"model.{name} = 1; model.eval();" for name in clocks)]
        folder, driver = self.scratch / self.top, self.scratch / "driver.cpp"
        driver.write_text(DRIVER.format(seconds=seconds, cycle="\n".join(cycle)))
        return compile_model(self.top, [self.scratch / "model.sv", driver], folder)[1]

    def cosimulate(self, script: str, seconds: int) -> list[str]:
        netlist = self.netlist(script)
        theirs, ours = run(self.verilate(netlist, seconds)), self.equiv(netlist, seconds, "--sim-only")
        count = re.search(r"([\d,]+) random cycles", ours.output)
        if not count:
            raise Failure(f"{self.top}: {ours.output}")
        rates = [int(count[1].replace(",", "")) / ours.seconds, int(theirs.output) / theirs.seconds]
        return [*(f"{rate / 1e6:.1f} million" for rate in rates), f"{rates[0] / rates[1]:.1f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("design", type=Path)
    parser.add_argument("tops", nargs="+", metavar="MODULE")
    parser.add_argument("--binary", type=Path, default=Path("target/release/gatewright"))
    parser.add_argument("--yosys", choices=SCRIPTS, default="words", help="what Yosys does to the Verilog")
    parser.add_argument("--cosimulate", action="store_true")
    parser.add_argument("--seconds", type=int, help="for each tool [default: 60, or 5 with --cosimulate]")
    options = parser.parse_args()
    peers = "Verilator | Our speed" if options.cosimulate else "ABC `dprove` | ABC `pdr`"
    print(f"| Module | Yosys | Gatewright | {peers} |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for top in options.tops:
            module = Module(options.binary.resolve(), options.design, top, Path(scratch))
            measure, seconds = (module.cosimulate, 5) if options.cosimulate else (module.prove, 60)
            cells = measure(options.yosys, options.seconds or seconds)
            print("|", " | ".join([top, options.yosys, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
