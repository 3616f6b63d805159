//! The proof of written Verilog must catch a text that is not the design.

use gatewright::equiv::{Compile, Judgement};
use gatewright::import::verilog;
use gatewright::ir::Design;

const DESIGN: &str = r#"
hw.module @top(in %clock: !seq.clock, in %reset: i1, in %a: i8, in %b: i8, in %i: i2, out y: i8, out q: i8, out word: i8) {
  %zero = hw.constant 0 : i8
  %shifted = comb.shrs %a, %b : i8
  %sum = comb.add %a, %b : i8
  %scaled = comb.mul %sum, %shifted : i8
  %q = seq.firreg %scaled clock %clock reset async %reset, %zero preset 5 : i8
  %m = seq.firmem 0, 1, undefined, port_order : <4 x 8>
  seq.firmem.write_port %m[%i] = %a, clock %clock : <4 x 8>
  %word = seq.firmem.read_port %m[%i], clock %clock : <4 x 8>
  %bit = seq.from_clock %clock
  %fits = comb.icmp ult %a, %b : i8
  sv.assert.concurrent posedge %bit, %fits
  hw.output %shifted, %q, %word : i8, i8, i8
}"#;

/// Proves our Verilog for the design, with `from` replaced by `to`. Gives the error, if there is one.
fn fault_found(from: &str, to: &str) -> Option<String> {
    let design = Design::parse(gatewright::registry(), "in.mlir", DESIGN).unwrap();
    let text = gatewright::verilog::single(&design, &Default::default()).unwrap().concat();
    assert!(text.contains(from), "no `{from}` in\n{text}");
    let files = [("out.sv".to_owned(), text.replacen(from, to, 1))];
    let read_back = verilog::read(gatewright::registry(), files, &Default::default()).unwrap();
    match Compile::default().prove_text(&design, &read_back).unwrap() {
        Judgement::Proved(_) => None,
        Judgement::Wrong(error) => Some(error.message().to_owned()),
        Judgement::Undecided(error) => panic!("{error}"),
    }
}

#[test]
fn another_spelling_is_proved() {
    assert_eq!(fault_found("a + b", "b + a"), None);
}

#[test]
fn each_fault_is_blamed_on_the_writer() {
    let faults = [
        ("$signed(a)", "a", "the output `y`"),
        ("(a + b)", "a + b", "the output `q`"),
        ("if (reset)", "if (1'b0)", "`q`"),
        ("q_0 = 8'h5", "q_0 = 8'h4", "the output `q`"),
        ("q_0 = 8'h5", "q_0 = 8'hx", "`q`"),
        ("m[i] <= a", "m[~i] <= a", "the output `word`"),
        ("assign word =", "assign word = 8'bx ^", "the output `word`"),
        ("assert (a < b)", "assert (a <= b)", "an assertion"),
        ("assert (a < b)", "cover (a < b)", "an assertion"),
        ("output [7:0] y", "output [8:0] y", "the ports differ"),
    ];
    for (from, to, effect) in faults {
        let error = fault_found(from, to).unwrap_or_else(|| panic!("`{to}` for `{from}` is proved"));
        assert!(error.starts_with("the writer of Verilog") && error.contains(effect), "`{to}`: {error}");
    }
}
