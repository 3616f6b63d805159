#!/usr/bin/env python3
"""Measures Calyx kernels under each goal, beside the Calyx compiler, and prints a Markdown table.

Beside each NAME.futil is its input, NAME.data. Cycles are those of the Verilog in Icarus, and every
side must end with the same memories. The Calyx compiler is `calyx`, with the library in CALYX_LIBRARY.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
from pathlib import Path

import area
from measure import Failure, once

GOALS = {"Default": [], "Speed": ["--goal", "speed"], "Area": ["--goal", "area"]}
SEEDS = (1, 2, 3)

TESTBENCH = """module bench;
  reg clk = 0, reset = 1, go = 0;
  wire done;
  integer cycles = 0;
  main kernel (.clk, .reset, .go, .done);
  always #1 clk = !clk;
  initial begin
    repeat (3) @(negedge clk);
    {reset, go} = 2'b01;
    do begin @(negedge clk); cycles++; end while (!done);
    $display("cycles %0d", cycles);
    $finish(0);
  end
endmodule
"""

# A block RAM on the ports of one memory. The pins can fill it, and its word reaches one, by way of
# registers that keep this off the critical path.
MEMORY = """
  wire [{last}:0] {name}_write_data;
  reg [{last}:0] {name}_read_data, {name}_seen, {name}_words [0:{words} - 1];
  wire {name}_content_en, {name}_write_en;
  reg {name}_done;
  wire [{bits} - 1:0] {name}_at;
  always @(posedge clk) begin
    {name}_done <= {name}_content_en;
    if (fill) {name}_words[place[{bits} - 1:0]] <= word;
    else if ({name}_content_en && {name}_write_en) {name}_words[{name}_at] <= {name}_write_data;
    if ({name}_content_en && !{name}_write_en) {name}_read_data <= {name}_words[{name}_at];
  end
  always @(posedge clk) {name}_seen <= {name}_read_data;
  always @(posedge clk) parity[{index}] <= ^{name}_seen;
"""


def compile_to(verilog: Path, compiler: list[str | Path], kernel: Path, *flags: str) -> Path:
    """Both compilers take fud2's command line."""
    verilog.write_text(once([*compiler, "-b", "verilog", "--disable-verify", *flags, kernel]).output)
    return verilog


def run(binary: Path, verilog: Path, kernel: Path) -> tuple[int, str]:
    """The cycles, and the final memories."""
    with tempfile.TemporaryDirectory() as folder:
        once([binary, "dat", folder, "--from", kernel.with_suffix(".data")])
        bench, program = Path(folder, "bench.sv"), Path(folder, "bench")
        bench.write_text(TESTBENCH)
        once(["iverilog", "-g2012", "-s", "bench", "-o", program, verilog, bench])
        printed = once(["vvp", "-n", program, f"+DATA={folder}"]).output
        return int(re.findall(r"cycles (\d+)", printed)[0]), once([binary, "dat", folder]).output


def with_memories(binary: Path, kernel: Path) -> str:
    """A module `top` that holds the kernel and its sequential memories."""
    memories = json.loads(once([binary, "yxi", kernel]).output)["memories"]
    text = "module top(input clk, reset, go, fill, input [31:0] place, word, output done,\n"
    text += f"  output reg [{len(memories) - 1}:0] parity);\n"
    ports = ["clk", "reset", "go", "done"]
    for index, memory in enumerate(memories):
        name, bits = memory["name"], sum(memory["idx_sizes"])
        text += MEMORY.format(name=name, last=memory["data_width"] - 1, words=2**bits, bits=bits, index=index)
        ports += [f"{name}_{port}" for port in ("write_data", "read_data", "content_en", "write_en", "done")]
        for dimension, width in enumerate(memory["idx_sizes"]):
            bits -= width
            ports.append(f"{name}_addr{dimension}({name}_at[{bits} +: {width}])")
    return text + f"  main kernel (.{', .'.join(ports)});\nendmodule\n"


def megahertz(nextpnr: str, verilog: Path, top: str) -> float:
    """The median over some seeds of the clock rate on an ECP5."""
    verilog.write_text(verilog.read_text() + top)
    netlist, report = verilog.with_suffix(".json"), verilog.with_suffix(".timing")
    once(
        ["yosys", "-q", "-p", f"read_verilog -sv -DSYNTHESIS {verilog}; synth_ecp5 -top top -json {netlist}"]
    )
    rates = []
    for seed in SEEDS:
        flags = f"--25k --package CABGA381 --freq 200 --timing-allow-fail --seed {seed}".split()
        once([nextpnr, *flags, "--json", netlist, "--report", report])
        rates += [clock["achieved"] for clock in json.loads(report.read_text())["fmax"].values()]
    return float(statistics.median(rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", type=Path, nargs="+")
    parser.add_argument("--binary", type=Path, default=Path("target/release/gatewright"))
    parser.add_argument("--clock", metavar="NEXTPNR", help="give only clock rates, by this nextpnr-ecp5")
    options = parser.parse_args()
    sides: dict[str, list[str | Path]] = {
        goal: [options.binary, "-l", ".", *it] for goal, it in GOALS.items()
    }
    if not options.clock:
        # Its papercut check refuses CIRCT's loads, which are sound.
        sides = {
            "Calyx": ["calyx", "-l", os.environ["CALYX_LIBRARY"], "--log", "off", "-d", "papercut"],
            **sides,
        }
    print("| Kernel |", " | ".join(sides), "|\n" + "|---" * (len(sides) + 1) + "|")
    for kernel in options.kernels:
        cells, endings = [], set()
        # A nextpnr that runs as WebAssembly sees only the current folder.
        with tempfile.TemporaryDirectory(dir=".") as folder:
            scratch = Path(Path(folder).name, "kernel.sv")
            for compiler in sides.values():
                compile_to(scratch, compiler, kernel, "--synthesis", "-p", "external")
                if options.clock:
                    cells.append(
                        f"{megahertz(options.clock, scratch, with_memories(options.binary, kernel)):.0f}"
                    )
                    continue
                size = area.synthesise(scratch, "main")
                cycles, memories = run(options.binary, compile_to(scratch, compiler, kernel), kernel)
                cells.append(f"{cycles} / {size.luts} / {size.flip_flops} / {size.dsps}")
                endings.add(memories)
        if len(endings) > 1:
            raise Failure(f"{kernel.name} does not end with the same memories on every side")
        print(f"| `{kernel.stem}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
