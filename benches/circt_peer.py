"""circt_peer.py IN OUT [LOWERING-OPTIONS]: compiles with CIRCT's Python bindings, and prints seconds and MiB.

Neither figure counts loading Python and the bindings.
"""

import resource
import sys
import time
from pathlib import Path

import circt
from circt.ir import Context, Location, Module, StringAttr
from circt.passmanager import PassManager

QUIET = "{disable-reg-randomization disable-mem-randomization}"
# The part of firtool's pipeline that follows the core dialects.
PASSES = [
    "hw.module(lower-seq-fifo,lower-seq-hlmem,lower-seq-shiftreg)",
    "lower-sim-to-sv",
    "lower-seq-to-sv" + QUIET,
    "hw.module(lower-verif-to-sv,lower-hw-to-sv)",
    "hw-memory-sim" + QUIET,
    "hw.module(cse,canonicalize,cse,hw-cleanup,hw-legalize-modules,prettify-verilog)",
]


def reading() -> tuple[float, float]:
    return time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(source: Path, target: Path, options: list[str]) -> None:
    with Context() as context, Location.unknown(), target.open("w") as verilog:
        circt.register_dialects(context)
        before = reading()
        design = Module.parse(source.read_text())
        if options:
            design.operation.attributes["circt.loweringOptions"] = StringAttr.get(",".join(options))
        passes = PassManager.parse(f"builtin.module({','.join(PASSES)})")
        passes.enable_verifier(False)
        passes.run(design.operation)
        circt.export_verilog(design, verilog)
        print(*(now - then for now, then in zip(reading(), before, strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
