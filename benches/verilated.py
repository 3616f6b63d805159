"""Builds Verilator models, at their best settings for one thread."""

import os
from collections.abc import Iterable
from pathlib import Path

from measure import Cost, once

DRIVER = """
#include <string>
#include "Vmodel.h"
int main(int, char** arguments) {
  Vmodel bench;
  bench.eval();
  for (long edges = 2 * std::stol(arguments[1]); edges > 0; edges--) {
    bench.clk = !bench.clk;
    bench.eval();
  }
  bench.final();
}
"""
FAST = "-O3 -march=native"


def compile_model(top: str, sources: Iterable[Path], folder: Path) -> tuple[Cost, Path]:
    """Of Verilog and a C++ driver, which knows the model as `Vmodel`."""
    command: list[str | Path] = ["verilator", "--cc", "--exe", "--build", "-j", str(os.cpu_count())]
    command += ["--prefix", "Vmodel", "--top-module", top, "-Mdir", folder]
    command += ["-DSYNTHESIS", "-Wno-fatal", "-Wno-lint"]
    command += ["-O3", "--x-assign", "fast", "--x-initial", "0", "--no-assert", "--no-timing"]
    command += ["-MAKEFLAGS", f"OBJCACHE= OPT_FAST='{FAST}' OPT_GLOBAL='{FAST}'"]
    return once([*command, *sources]), folder / "Vmodel"


def build(verilog: Path, outputs: Iterable[str], folder: Path) -> tuple[Cost, Path]:
    """A model that runs the number of cycles in its argument, and prints outputs as `gatewright sim` does."""
    folder.mkdir()
    prints = "".join(f'  final $display("{port}=0x%h", top.{port});\n' for port in outputs)
    (folder / "bench.sv").write_text(f"module bench(input clk);\n  top top(.clk);\n{prints}endmodule\n")
    (folder / "driver.cpp").write_text(DRIVER)
    return compile_model("bench", [folder / "bench.sv", verilog, folder / "driver.cpp"], folder)
