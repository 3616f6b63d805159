"""Splits the release's description of `gatewright-sim` as the code has since been split.

cargo-semver-checks does not follow a re-export from another crate. So the release's module `netlist` is
compared with the crate `gatewright-netlist`, and `sim/tests/library.rs` checks the old paths.
"""

import json
import sys
from pathlib import Path
from typing import Any

MOVED = {"netlist", "Elaboration", "Externs", "FLAT_VALUES", "MEMORY_WORDS", "CYCLE_STEPS"}


def name_of(item: dict[str, Any]) -> str:
    return str(item["name"] or item["inner"].get("use", {}).get("name"))


def main(folder: Path) -> None:
    sim = folder / "gatewright_sim.json"
    crate = json.loads(sim.read_text())
    items = crate["index"]
    modules = {item["name"]: item for item in items.values() if "module" in item["inner"]}

    for name in ("gatewright_sim", "limits"):
        module = modules[name]["inner"]["module"]
        module["items"] = [member for member in module["items"] if name_of(items[str(member)]) not in MOVED]
    sim.write_text(json.dumps(crate))

    netlist = modules["netlist"]
    netlist["name"] = "gatewright_netlist"
    netlist["inner"]["module"]["is_crate"] = True
    crate["root"] = netlist["id"]
    (folder / "gatewright_netlist.json").write_text(json.dumps(crate))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
