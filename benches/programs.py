"""Compares the hardware made of Calyx programs with a table of the Calyx compiler's figures.

The table has tabs between the columns `name`, `cycles`, `lut` and `ff`, of which the last two may be
empty. Beside it are `NAME.futil`, its input `NAME.data`, and the memories that it ends with, `NAME.expect`.
"""

import csv
import json
import re
import statistics
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

import area
from measure import Failure, once


def exact(text: str) -> dict[str, Any]:
    """JSON in which every number is a `Decimal`, even one that is written as a string."""
    return dict(json.loads(re.sub(r'"(-?[\d.]+(?:[eE][-+]?\d+)?)"', r"\1", text), parse_float=Decimal))


def cycles(binary: Path, program: Path) -> int:
    result = exact(once([binary, "sim", program, "--data", program.with_suffix(".data")]).output)
    expected = exact(program.with_suffix(".expect").read_text())
    if result["memories"] != expected.get("memories", expected):
        raise Failure(f"{program.name} ends with other memories than expected")
    return max(int(result["cycles"]), 1)


def has_loop(program: Path) -> bool:
    return bool(re.search(r"\b(while|repeat)\b", re.sub(r"//.*", "", program.read_text())))


def ratios(binary: Path, baseline: Path, scratch: Path, *, with_area: bool) -> dict[str, tuple[int, float]]:
    """For each measure, the number of programs and the geometric mean of ours over the table's."""
    found = defaultdict(list)
    for entry in csv.DictReader(baseline.read_text().splitlines(), delimiter="\t"):
        program = baseline.with_name(entry["name"] + ".futil")
        if has_loop(program):
            found["Cycles with loops"].append(cycles(binary, program) / int(entry["cycles"]))
        if with_area and entry["lut"]:
            once([binary, "verilog", program, "--synthesis", "-o", scratch / "program.sv"])
            ours = area.synthesise(scratch / "program.sv", "main")
            found["LUTs"].append(ours.luts / int(entry["lut"]))
            found["Flip-flops"].append(ours.flip_flops / int(entry["ff"]))
    return {measure: (len(each), statistics.geometric_mean(each)) for measure, each in found.items()}
