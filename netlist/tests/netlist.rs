//! What a netlist tells a prover besides its logic.

use gatewright_ir::{Bits, Design};
use gatewright_netlist::{Check, Elaboration, Netlist, When};

fn netlist(text: &str, ignores_unknowns: bool) -> gatewright_ir::Result<Netlist> {
    let mut elaboration = Elaboration::default();
    elaboration.ignores_unknowns = ignores_unknowns;
    Netlist::new(&Design::parse(gatewright_dialects::registry(), "top.mlir", text)?, &elaboration)
}

#[test]
fn assertions_are_listed_in_the_order_of_the_text() {
    let text = r#"hw.module @top(in %clk: i1, in %bad: i1) {
        %true = hw.constant true
        %ok = comb.xor %bad, %true : i1
        sv.always posedge %clk { sv.assert %ok, immediate label "first" }
        sv.initial { sv.if %bad { sv.fatal.procedural 1, "second" } }
        sv.alwayscomb { sv.assume %ok, immediate }
        sv.verbatim "assert property (a |=> b);"
    }"#;
    let netlist = netlist(text, false).unwrap();
    let listed: Vec<_> = netlist.assertions().map(|it| (it.check, it.when, it.label.or(it.format))).collect();
    let expected = [
        (Check::Assert, When::Edge(1), Some("first".into())),
        (Check::Fatal, When::Start, Some("second".into())),
        (Check::Assume, When::Change, None),
    ];
    assert_eq!(listed, expected);
    assert!(netlist.assertions().all(|assertion| assertion.fails == netlist.inputs[1].word));
    assert_eq!(netlist.unchecked.len(), 1);
}

#[test]
fn state_may_be_initialised_in_part() {
    let text = "hw.module @top(in %clk: i1, in %d: i4) {
        %one = hw.constant 1 : i2
        %three = hw.constant 3 : i2
        %r = sv.reg : !hw.inout<i4>
        %m = sv.reg : !hw.inout<uarray<4xi2>>
        sv.always posedge %clk { sv.passign %r, %d : i4 }
        sv.initial {
            %middle = sv.indexed_part_select_inout %r[%one : 2] : !hw.inout<i4>, i2
            sv.bpassign %middle, %one : i2
            sv.for %i = %one to %three step %one : i2 {
                %word = sv.array_index_inout %m[%i] : !hw.inout<uarray<4xi2>>, i2
                sv.bpassign %word, %i : i2
            }
        }
    }";
    let Netlist { registers, memories, .. } = netlist(text, false).unwrap();
    assert_eq!(registers[0].initial, Some(Bits::from_u64(4, 0b0010)));
    assert_eq!(registers[0].initialised, Bits::from_u64(4, 0b0110));
    assert_eq!(memories[0].initial, [1, 2].map(|address| (address, Bits::from_u64(2, address))));
    assert!(memories[0].initialised.iter().cloned().eq(std::iter::once(1..3)));
}

#[test]
fn what_has_no_meaning_may_be_ignored() {
    let text = r#"hw.module @top(out a: i4, out b: i4) {
        sv.verbatim "assign x = 1;"
        %a = sv.verbatim.expr "f()" : () -> i4
        %b = sv.system "past"(%a) : (i4) -> i4
        hw.output %a, %b : i4, i4
    }"#;
    assert!(netlist(text, false).is_err());
    let netlist = netlist(text, true).unwrap();
    assert!(netlist.outputs.iter().all(|port| netlist.graph.bits(port.word) == Some(&Bits::zero(4))));
    assert_eq!(netlist.ignored.len(), 3);
}
