//! `sv-inline-functions`. `lower-sim-calls` needs C code, so `tests/tools/own_verilog` runs it in Verilator.

use crate::bench::{Bench, CYCLES, config};
use proptest::prelude::*;

proptest! {
    #![proptest_config(config())]

    /// One function calls another, and is called twice.
    #[test]
    fn functions(width in 1u32..20, seed: u64) {
        let text = format!(
            "!t = i{width}
            sv.func @minus(in %a: !t, in %b: !t, out y: !t {{sv.func.explicitly_returned}}) {{
                %y = comb.sub %a, %b : !t
                sv.return %y : !t
            }}
            sv.func @mix(in %a: !t, in %b: !t, out y: !t {{sv.func.explicitly_returned}}) {{
                %difference = sv.func.call.procedural @minus(%b, %a) : (!t, !t) -> !t
                %y = comb.xor %difference, %a : !t
                sv.return %y : !t
            }}
            hw.module @top(in %a: !t, in %b: !t, out y: !t) {{
                %first = sv.func.call @mix(%a, %b) : (!t, !t) -> !t
                %y = sv.func.call @mix(%first, %a) : (!t, !t) -> !t
                hw.output %y : !t
            }}"
        );
        let mix = |a: u64, b: u64| (b.wrapping_sub(a) ^ a) % (1 << width);
        let mut bench = Bench::new(&text, seed);
        for _ in 0..CYCLES {
            let (a, b) = (bench.word("a"), bench.word("b"));
            bench.expect("y", mix(mix(a, b), a));
        }
    }
}
