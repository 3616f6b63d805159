"""designs.py flat|nested STAGES OUT: writes a chain of stages that mix a word and keep it in a register."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

STAGES_IN_A_MODULE = 50
OPERATORS = ["add", "sub", "xor", "mul", "or"]


def stages(count: int, chance: random.Random) -> Iterator[str]:
    """The ops from `%word0` to `%word{count}`."""
    for n in range(count):
        turn = chance.randrange(1, 32)
        yield f"%key{n} = hw.constant {chance.getrandbits(31) | 1} : i32"
        yield f"%low{n} = comb.extract %word{n + 1} from 0 : (i32) -> i{turn}"
        yield f"%high{n} = comb.extract %word{n + 1} from {turn} : (i32) -> i{32 - turn}"
        yield f"%turned{n} = comb.concat %low{n}, %high{n} : i{turn}, i{32 - turn}"
        yield f"%mixed{n} = comb.{chance.choice(OPERATORS)} %turned{n}, %key{n} : i32"
        yield f"%less{n} = comb.icmp ult %word{n}, %key{n} : i32"
        yield f"%chosen{n} = comb.mux %less{n}, %mixed{n}, %turned{n} : i32"
        yield f"%next{n} = comb.add %chosen{n}, %word{n} : i32"
        yield f"%word{n + 1} = seq.compreg %next{n}, %clk : i32"


def module(header: str, body: list[str], result: int) -> str:
    return "\n  ".join([f"hw.module {header} {{", *body, f"hw.output %word{result} : i32"]) + "\n}\n"


def chain(count: int, *, is_flat: bool) -> str:
    """A module `top` with a clock `clk` and `count` stages, in itself or in distinct modules."""
    chance = random.Random(count)
    body = [
        "%one = hw.constant 1 : i32",
        "%later = comb.add %word0, %one : i32",
        "%word0 = seq.compreg %later, %clk : i32",
    ]
    top = "@top(in %clk : !seq.clock, out result : i32)"
    if is_flat:
        return module(top, [*body, *stages(count, chance)], count)
    parts = []
    for n in range(count // STAGES_IN_A_MODULE):
        header = f"private @part{n}(in %clk : !seq.clock, in %word0 : i32, out result : i32)"
        parts.append(module(header, list(stages(STAGES_IN_A_MODULE, chance)), STAGES_IN_A_MODULE))
        inputs = f"clk: %clk: !seq.clock, word0: %word{n}: i32"
        body.append(f'%word{n + 1} = hw.instance "part{n}" @part{n}({inputs}) -> (result: i32)')
    return "".join(parts) + module(top, body, len(parts))


if __name__ == "__main__":
    Path(sys.argv[3]).write_text(chain(int(sys.argv[2]), is_flat=sys.argv[1] == "flat"))
