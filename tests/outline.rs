//! `hw::outline`: the design stays the same circuit, or is refused and left as it was.

use gatewright::dialects::hw;
use gatewright::equiv::{Miter, Options, Verdict};
use gatewright::ir::{Design, Op, OpRef, Result, Trait};

const GCD: &str = include_str!("../examples/gcd.mlir");
const FIFO: &str = include_str!("../examples/fifo.mlir");

fn parse(text: &str) -> Design {
    Design::parse(gatewright::registry(), "in.mlir", text).unwrap()
}

/// Outlines those ops of the first module that `is_chosen` accepts.
fn outline(design: &mut Design, name: &str, is_chosen: impl Fn(&OpRef) -> bool) -> Result<Op> {
    let unit = design.units().next().unwrap();
    let (module, ops) = (unit.op.id(), unit.body.select(is_chosen));
    hw::outline(design, module, &ops, name.into())
}

#[track_caller]
fn assert_same_circuit(before: &Design, after: &Design) {
    after.verify().unwrap();
    let options = Options::default();
    let verdict = Miter::new([before, after], &options).unwrap().decide(&options, &|_| {}).unwrap();
    assert!(matches!(verdict, Verdict::Proved), "{after}");
}

#[test]
fn any_set_of_ops_keeps_the_circuit() {
    let before = parse(GCD);
    let movable = before.units().next().unwrap().body.select(|op| !op.has(Trait::Terminator));
    for seed in 0..20 {
        let chosen = fastrand::Rng::with_seed(seed).choose_multiple(movable.clone(), 1 + seed as usize);
        let mut after = before.clone();
        let part = outline(&mut after, "part", |op| chosen.contains(&op.id())).unwrap();
        let left = after.units().next().unwrap().body.walk().count();
        assert_eq!(left, movable.len() - chosen.len() + 2, "the rest, the instance and the output");
        assert!(after.top().op(part).is_private());
        assert_same_circuit(&before, &after);
    }
}

#[test]
fn a_constant_is_copied() {
    let mut design = parse(GCD);
    let registers = outline(&mut design, "registers", |op| op.name() == "seq.compreg").unwrap();
    let ports = Vec::from_iter(hw::ports(design.top().op(registers)).map(|port| port.name.as_str()));
    assert_eq!(ports, ["x_next", "clock", "reset", "y_next", "x", "y"]);
}

#[test]
fn a_memory_moves_with_its_ports() {
    let (before, mut after) = (parse(FIFO), parse(FIFO));
    outline(&mut after, "storage", |op| op.name().starts_with("seq.firmem")).unwrap();
    assert_same_circuit(&before, &after);
}

#[test]
fn parameters_are_passed_on() {
    let before = parse(
        r#"hw.module @offset<N: i8>(in %a: i8, out b: i8) {
          %n = hw.param.value i8 = #hw.param.decl.ref<"N">
          %0 = comb.add %a, %n : i8
          hw.output %0 : i8
        }
        hw.module @top(in %a: i8, out b: i8) {
          %b = hw.instance "offset" @offset<N: i8 = 5>(a: %a: i8) -> (b: i8)
          hw.output %b : i8
        }"#,
    );
    let mut after = before.clone();
    outline(&mut after, "adder", |op| !op.has(Trait::Terminator)).unwrap();
    assert_same_circuit(&before, &after);
}

#[test]
fn unnamed_values_get_ports_of_different_names() {
    let mut design = parse(
        "hw.module @m(in %a: i8, out b: i8) {
          %0 = comb.add %a, %a : i8
          %1 = comb.xor %0, %a : i8
          %2 = comb.mul %0, %1 : i8
          hw.output %2 : i8
        }",
    );
    let product = outline(&mut design, "product", |op| op.name() == "comb.mul").unwrap();
    let ports = Vec::from_iter(hw::ports(design.top().op(product)).map(|port| port.name.as_str()));
    assert_eq!(ports, ["in", "in_1", "out"]);
}

#[test]
fn a_refusal_changes_nothing() {
    let with_process = r#"hw.module @m(in %a: i1) {
      %w = hw.wire %a sym @probe : i1
      %r = sv.reg : !hw.inout<i1>
      sv.always posedge %a {
        sv.passign %r, %w : i1
      }
    }"#;
    for (text, name, chosen, why) in [
        (GCD, "gcd", "comb.sub", "that name is taken"),
        (GCD, "part", "comb.mul", "no ops"),
        (GCD, "part", "hw.output", "cannot be outlined"),
        (FIFO, "part", "seq.firmem", "cannot become a port"),
        (with_process, "part", "sv.reg", "cannot become a port"),
        (with_process, "part", "sv.passign", "only with the op around it"),
        (with_process, "part", "hw.wire", "inner symbol"),
    ] {
        let mut design = parse(text);
        let revision = design.revision();
        let error = outline(&mut design, name, |op| op.name() == chosen).unwrap_err();
        assert!(error.message().contains(why), "{chosen}: {error}");
        assert_eq!(design.revision(), revision);
    }
}
