"""Builds a Verilator model that clocks a design and prints its outputs as `gatewright sim` does."""

import os
from collections.abc import Iterable
from pathlib import Path

from measure import Cost, once

DRIVER = """
#include <string>
#include "Vbench.h"
int main(int, char** arguments) {
  Vbench bench;
  bench.eval();
  for (long edges = 2 * std::stol(arguments[1]); edges > 0; edges--) {
    bench.clk = !bench.clk;
    bench.eval();
  }
  bench.final();
}
"""
FAST = "-O3 -march=native"


def build(verilog: Path, outputs: Iterable[str], folder: Path) -> tuple[Cost, Path]:
    """The model takes the number of cycles as its argument."""
    folder.mkdir()
    prints = "".join(f'  final $display("{port}=0x%h", top.{port});\n' for port in outputs)
    (folder / "bench.sv").write_text(f"module bench(input clk);\n  top top(.clk);\n{prints}endmodule\n")
    (folder / "driver.cpp").write_text(DRIVER)
    command: list[str | Path] = ["verilator", "--cc", "--exe", "--build", "-j", str(os.cpu_count())]
    command += ["--top-module", "bench", "-Mdir", folder, "-DSYNTHESIS", "-Wno-fatal", "-Wno-lint"]
    command += ["-O3", "--x-assign", "fast", "--x-initial", "0", "--no-assert", "--no-timing"]
    command += ["-MAKEFLAGS", f"OBJCACHE= OPT_FAST='{FAST}' OPT_GLOBAL='{FAST}'"]
    return once([*command, folder / "bench.sv", verilog, folder / "driver.cpp"]), folder / "Vbench"
