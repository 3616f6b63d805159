//! `prove` from end to end: its vectors in `sim`, and the reader of BTOR2.

use gatewright::equiv::properties::{Options, Outcome, Prover};
use gatewright::import::btor2;
use gatewright::ir::{Design, Result};
use gatewright::sim::Simulator;
use gatewright::sim::vectors::Vectors;

/// For each property, the vectors that fail it, or none if it is proved.
fn decide(design: &Design) -> Vec<Option<String>> {
    let prover = Prover::new(design, &Options::default()).unwrap();
    let report = prover.decide(&|| {}).unwrap();
    assert!(report.engines.iter().all(|engine| engine.rejected == 0), "{:?}", report.engines);
    let vectors = |outcome: &Outcome| match outcome {
        Outcome::Proved => None,
        Outcome::Fails(run) => Some(String::from_utf8(run.vectors().to_csv(prover.netlist())).unwrap()),
        _ => panic!("it is undecided"),
    };
    report.properties.iter().map(|property| vectors(&property.outcome)).collect()
}

fn replay(design: &Design, vectors: &str) -> Result<()> {
    let mut simulator = Simulator::new(design, &Default::default())?;
    Vectors::parse("run.csv", vectors, simulator.netlist())?.check(&mut simulator)
}

fn read(text: &str) -> Result<Design> {
    btor2::read(gatewright::registry(), "in.btor2", text)
}

/// The small memory becomes registers, and the large one stays words.
#[test]
fn sim_replays_the_state_that_a_run_starts_with() {
    for (depth, index) in [(4, 2), (4096, 12)] {
        let text = format!(
            "hw.module @top(in %clk: !seq.clock) {{
                %ram = seq.firmem 0, 1, undefined, undefined : <{depth} x 8>
                %word = seq.firmem.read_port %ram[%at], clock %clk : <{depth} x 8>
                seq.firmem.write_port %ram[%at] = %word, clock %clk : <{depth} x 8>
                %at = seq.compreg %at, %clk : i{index}
                %three = hw.constant 3 : i{index}
                %key = hw.constant 0x5a : i8
                %is_elsewhere = comb.icmp ne %at, %three : i{index}
                %is_other = comb.icmp ne %word, %key : i8
                %ok = comb.or %is_elsewhere, %is_other : i1
                verif.assert %ok : i1
            }}"
        );
        let design = Design::parse(gatewright::registry(), "in.mlir", text).unwrap();
        let vectors = decide(&design).remove(0).unwrap();
        assert_eq!(vectors, "#!start at=0x3\n#!start ram[3]=0x5a\n*\n1\n");
        for saved in [vectors.clone(), format!("\u{feff}{}", vectors.replace('\n', "\r\n"))] {
            assert!(
                replay(&design, &saved).unwrap_err().message().starts_with("assertion failed in cycle 0")
            );
        }
        replay(&design, "*\n1\n").unwrap();
        let error = replay(&design, &vectors.replace("ram[3]", "ram[9999]")).unwrap_err();
        assert_eq!(error.message(), "there is no register or word of memory `ram[9999]`");
    }
}

#[test]
fn btor2_operators_have_the_meaning_of_smt_lib() {
    type Model = fn(i64, i64, i64, i64) -> i64;
    let overflows: [(&str, Model); 7] = [
        ("uaddo", |a, b, _, _| (a + b > 7).into()),
        ("usubo", |a, b, _, _| (a < b).into()),
        ("umulo", |a, b, _, _| (a * b > 7).into()),
        ("saddo", |_, _, a, b| (!(-4..4).contains(&(a + b))).into()),
        ("ssubo", |_, _, a, b| (!(-4..4).contains(&(a - b))).into()),
        ("smulo", |_, _, a, b| (!(-4..4).contains(&(a * b))).into()),
        ("sdivo", |_, _, a, b| (a == -4 && b == -1).into()),
    ];
    let words: [(&str, Model); 9] = [
        ("udiv", |a, b, _, _| a.checked_div(b).unwrap_or(7)),
        ("urem", |a, b, _, _| a.checked_rem(b).unwrap_or(a)),
        ("sdiv", |_, _, a, b| a.checked_div(b).unwrap_or(if a < 0 { 1 } else { -1 })),
        ("srem", |_, _, a, b| a.checked_rem(b).unwrap_or(a)),
        ("smod", |_, _, a, b| if b == 0 { a } else { (a % b + b) % b }),
        ("rol", |a, b, _, _| a << (b % 3) | a >> (3 - b % 3)),
        ("ror", |a, b, _, _| a >> (b % 3) | a << (3 - b % 3)),
        ("sra", |_, b, a, _| a >> b),
        ("xnor", |a, b, _, _| !(a ^ b)),
    ];
    let cases = overflows.map(|case| (1, case)).into_iter().chain(words.map(|case| (2, case)));
    for (sort, (name, model)) in cases {
        let text = format!(
            "1 sort bitvec 1\n2 sort bitvec 3\n3 input 2 a\n4 input 2 b\n5 {name} {sort} 3 4\n6 output 5 y"
        );
        let mut simulator = Simulator::new(&read(&text).unwrap(), &Default::default()).unwrap();
        for (a, b) in (0..64).map(|both| (both / 8, both % 8)) {
            simulator.poke("a", a as u64).unwrap();
            simulator.poke("b", b as u64).unwrap();
            let signed = |value: i64| value - (value & 4) * 2;
            assert_eq!(
                simulator.peek("y").unwrap(),
                model(a, b, signed(a), signed(b)) as u64 & 7,
                "{a} {name} {b}"
            );
        }
    }
}

/// Word 1 starts as 5, and is written only with 5. Word 0 is free.
#[test]
fn a_btor2_array_is_a_memory_with_write_ports() {
    let text =
        "; a comment\n1 sort bitvec 1\n2 sort bitvec 4\n3 sort array 2 2\n4 state 3\n5 one 2\n6 constd 2 5
        7 write 3 4 5 6\n8 state 3 ram\n9 init 3 8 7\n10 input 2 at\n11 input 2 data\n12 write 3 8 10 11
        13 eq 1 10 5\n14 write 3 12 5 6\n15 ite 3 13 14 12\n16 next 3 8 15\n17 read 2 8 5\n18 neq 1 17 6
        19 bad 18 kept ; proved\n20 zero 2\n21 read 2 8 20\n22 eq 1 21 6\n23 bad 22 free";
    let expected = [None, Some("#!start ram[0]=0x5\nat,data\n0x0,0x0\n".to_owned())];
    for saved in [
        text.to_owned(),
        text.replace('\n', "\r"),
        format!("\u{feff}{}", text.replace('\n', "\r\n").replace(' ', "\t")),
    ] {
        assert!(btor2::recognises(&saved));
        assert_eq!(decide(&read(&saved).unwrap()), expected);
    }
}

#[test]
fn bad_btor2_is_refused_at_its_word() {
    let cases = [
        ("4 add 2 3 9", 11, "no earlier line defines a node 9"),
        ("4 add 1 3 3", 7, "`add` gives the sort `bitvec 4`, but this is `bitvec 1`"),
        ("4 ad 2 3 3", 3, "unknown keyword `ad`"),
        ("4 add 2 3", 9, "expected the number of a node after this"),
        ("3 zero 2", 1, "expected a new number above zero"),
        ("4 constd 2 16", 12, "this does not fit in 4 bits"),
        ("4 slice 1 3 4 4", 15, "cannot take bits 4 to 4 of 4"),
        ("4 next 2 3 3", 10, "expected a state"),
        ("4 bad 3", 7, "expected a node of the sort `bitvec 1`, but this has `bitvec 4`"),
        ("4 justice 1 3", 3, "`justice` is for liveness, which is not supported"),
    ];
    for (line, column, message) in cases {
        let error = read(&format!("1 sort bitvec 1\n2 sort bitvec 4\n3 input 2\n{line}")).err().unwrap();
        assert_eq!(
            (error.message(), error.position().map(|at| (at.line, at.column))),
            (message, Some((4, column)))
        );
    }
}
