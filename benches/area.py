"""Counts what Yosys makes of Verilog for a Xilinx FPGA."""

import json
from dataclasses import dataclass
from pathlib import Path

from measure import once


@dataclass(frozen=True)
class Area:
    luts: int
    flip_flops: int
    dsps: int


def synthesise(verilog: Path, top: str, *, drop_externs: bool = False) -> Area:
    report = verilog.with_suffix(".stat")
    steps = [
        f"read_verilog -sv -DSYNTHESIS {verilog}",
        *([f"hierarchy -top {top}; proc; flatten; delete t:* t:$* %d"] if drop_externs else []),
        f"synth_xilinx -flatten -noiopad -top {top}",
        f"tee -q -o {report} stat -json",
    ]
    once(["yosys", "-q", "-p", "; ".join(steps)])
    cells: dict[str, int] = json.loads(report.read_text())["design"]["num_cells_by_type"]
    return Area(*(sum(n for cell, n in cells.items() if cell.startswith(it)) for it in ("LUT", "FD", "DSP")))
