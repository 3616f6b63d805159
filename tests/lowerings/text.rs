//! `lower-wildcards` and `sv-keep-named`.

use crate::bench::{Bench, CYCLES, config};
use gatewright::ir::Design;
use gatewright::ir::pass::PassManager;
use gatewright::pipelines::{self, Level};
use proptest::prelude::*;

proptest! {
    #![proptest_config(config())]

    #[test]
    fn wildcards(pattern in "[01xz]{1,5}", seed: u64) {
        let width = pattern.len();
        let digits: Vec<String> = pattern.chars().map(|digit| format!("%d{digit}")).collect();
        let text = format!(
            "hw.module @top(in %a: i{width}, out equal: i1, out unequal: i1) {{
                %d0 = hw.constant false
                %d1 = hw.constant true
                %dx = sv.constantX : i1
                %dz = sv.constantZ : i1
                %pattern = comb.concat {} : {}
                %equal = comb.icmp weq %a, %pattern : i{width}
                %unequal = comb.icmp wne %a, %pattern : i{width}
                hw.output %equal, %unequal : i1, i1
            }}",
            digits.join(", "),
            vec!["i1"; width].join(", ")
        );
        let mut bench = Bench::new(&text, seed);
        for _ in 0..CYCLES {
            let bits = format!("{:0width$b}", bench.word("a"));
            let matches = bits.chars().zip(pattern.chars()).all(|(bit, digit)| bit == digit || "xz".contains(digit));
            bench.expect("equal", matches.into());
            bench.expect("unequal", (!matches).into());
        }
    }

    /// Of ports that no op uses, `-O1` must keep those that text names, and only those.
    #[test]
    fn named_ports(is_named: [bool; 3]) {
        let ports = ["first", "second", "third"];
        let named = ports.iter().zip(is_named).filter(|(_, is_named)| *is_named);
        let arguments: String = named.map(|(port, _)| format!(", {port}")).collect();
        let text = format!(
            r#"hw.module private @leaf(in %first: i1, in %second: i1, in %third: i1) {{
                sv.verbatim "initial $display(0{arguments}); // third"
            }}
            hw.module @top(in %a: i1, in %b: i1) {{
                hw.instance "leaf" @leaf(first: %a: i1, second: %b: i1, third: %a: i1) -> ()
            }}"#
        );
        let mut design = Design::parse(gatewright::registry(), "case.mlir", text).unwrap();
        let pipeline = pipelines::to_verilog(design.registry(), None, Level::Optimised).unwrap();
        PassManager::from(pipeline).run(&mut design).unwrap();
        let leaf = design.lookup("leaf".into()).unwrap();
        let kept = ports.map(|name| gatewright::dialects::hw::ports(leaf).any(|port| *port.name == *name));
        assert_eq!(kept, is_named);
    }
}
