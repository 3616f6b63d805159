//! `lower-fsm-to-hw`, `verif-lower-tests`, `verif-lower-symbolic-values`, `strip-contracts` and `strip-metadata`.

use crate::bench::{Bench, CYCLES, config, optional};
use gatewright_ir::{Bits, Design};
use gatewright_sim::{Engine, Externs, Options, Simulator, Stop};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::{collection, option};

#[derive(Clone, Debug)]
struct Transition {
    /// Modulo the number of states.
    target: usize,
    /// The bit of the input that must be high.
    guard: Option<u32>,
    /// What the action adds to `count`.
    step: Option<u8>,
    /// Whether the action saves the old `count` in `saved`.
    saves: bool,
}

fn transition() -> impl Strategy<Value = Transition> {
    (0..60usize, option::weighted(0.8, 0..4u32), any::<Option<u8>>(), any::<bool>())
        .prop_map(|(target, guard, step, saves)| Transition { target, guard, step, saves })
}

fn transition_text(transition: &Transition, states: usize) -> String {
    let guard = transition
        .guard
        .map(|bit| format!("guard {{ %g = comb.extract %x from {bit} : (i4) -> i1 fsm.return %g }}"));
    let step = transition.step.map(|step| {
        format!(
            "%step = hw.constant {step} : i8 %sum = comb.add %count, %step : i8 fsm.update %count, %sum : i8"
        )
    });
    let save = optional(transition.saves, "fsm.update %saved, %count : i8");
    let (target, guard, step) =
        (transition.target % states, guard.unwrap_or_default(), step.unwrap_or_default());
    format!("fsm.transition @S{target} {guard} action {{ {step} {save} }}")
}

/// The machine shows the number of its state, and its two variables.
fn machine(states: &[Vec<Transition>], initial: usize) -> String {
    let state = |(number, transitions): (usize, &Vec<Transition>)| {
        format!(
            "fsm.state @S{number} output {{
                %number = hw.constant {number} : i8
                fsm.output %number, %count, %saved : i8, i8, i8
            }} transitions {{ {} }}",
            transitions.iter().map(|transition| transition_text(transition, states.len())).join("\n")
        )
    };
    format!(
        r#"fsm.machine @M(%x: i4) -> (i8, i8, i8) attributes {{initialState = "S{initial}"}} {{
            %count = fsm.variable "count" {{initValue = 3 : i8}} : i8
            %saved = fsm.variable "saved" {{initValue = 9 : i8}} : i8
            {}
        }}
        hw.module @top(in %x: i4, in %clk: !seq.clock, in %rst: i1, out state: i8, out count: i8, out saved: i8) {{
            %m:3 = fsm.hw_instance "m" @M(%x), clock %clk, reset %rst : (i4) -> (i8, i8, i8)
            hw.output %m#0, %m#1, %m#2 : i8, i8, i8
        }}"#,
        states.iter().enumerate().map(state).join("\n")
    )
}

proptest! {
    #![proptest_config(config())]

    /// Before its first reset, a machine is in the first state of its text.
    #[test]
    fn state_machines(states in collection::vec(collection::vec(transition(), 0..4), 1..7), initial in 0..60usize, seed: u64) {
        let initial = initial % states.len();
        let mut bench = Bench::new(&machine(&states, initial), seed);
        let (mut state, mut count, mut saved) = (0, 0u8, 0u8);
        for _ in 0..CYCLES {
            let (input, reset) = (bench.word("x"), bench.rare_flag("rst"));
            bench.expect("state", state as u64);
            bench.expect("count", count.into());
            bench.expect("saved", saved.into());
            bench.tick();
            let taken = states[state].iter().find(|transition| transition.guard.is_none_or(|bit| input >> bit & 1 == 1));
            if reset {
                (state, count, saved) = (initial, 3, 9);
            } else if let Some(taken) = taken {
                state = taken.target % states.len();
                saved = if taken.saves { count } else { saved };
                count = count.wrapping_add(taken.step.unwrap_or(0));
            }
        }
    }
}

/// The contract's own conditions are false, and are not checked.
#[test]
fn contracts_and_metadata_change_nothing() {
    let text = r#"
        om.class @Info(%path: !om.basepath) {}
        esi.manifest.sym @top name "top"
        hw.module @top(in %clk: !seq.clock, in %a: i8, in %b: i8, out x: i8, out y: i8) {
            %never = hw.constant false
            %x, %y = verif.contract %b, %a : i8, i8 {
                verif.require %never : i1
                verif.ensure %never : i1
            }
            dbg.variable "x", %x : i8
            hw.output %x, %y : i8, i8
        }"#;
    let mut bench = Bench::new(text, 1);
    for _ in 0..CYCLES {
        let (a, b) = (bench.word("a"), bench.word("b"));
        bench.expect("x", b);
        bench.expect("y", a);
        bench.tick();
    }
}

#[test]
fn a_formal_test_has_an_input_for_each_symbolic_value() {
    let text = "verif.formal @Ordered {} {
        %clock = verif.symbolic_value : i1
        %a = verif.symbolic_value : i3
        %b = verif.symbolic_value : i3
        %ok = comb.icmp ule %a, %b : i3
        verif.clocked_assert %ok, posedge %clock : i1
    }";
    let mut bench = Bench::new(text, 1);
    for _ in 0..CYCLES {
        let (a, b) = (bench.word("symbolic_value_1"), bench.word("symbolic_value_2"));
        assert_eq!(matches!(bench.step(), Some(Stop::Failed(_))), a > b);
    }
}

#[test]
fn a_simulation_test_yields_done_and_success() {
    let text = "verif.simulation @Short {} {
    ^bb0(%clock: !seq.clock, %init: i1):
        %started = seq.compreg %init, %clock : i1
        verif.yield %started, %init : i1, i1
    }";
    let (mut bench, mut started) = (Bench::new(text, 1), 0);
    for _ in 0..CYCLES {
        let init = bench.word("init");
        bench.expect("done", started);
        bench.expect("success", init);
        bench.tick();
        started = init;
    }
}

#[test]
fn each_symbolic_value_of_a_module_is_free() {
    let text = "hw.module @top(out y: i8) {
        %a = verif.symbolic_value : i4
        %b = verif.symbolic_value : !hw.array<2xi2>
        %bits = hw.bitcast %b : (!hw.array<2xi2>) -> i4
        %y = comb.concat %a, %bits : i4, i4
        hw.output %y : i8
    }";
    let design = Design::parse(gatewright_dialects::registry(), "case.mlir", text).unwrap();
    let mut options = Options::new(Engine::Interpreter);
    options.elaboration.externs = Externs::BlackBox;
    let mut simulator = Simulator::new(&design, &options).unwrap();
    for y in 0..256u64 {
        simulator.set_input(0, &Bits::from_u64(4, y >> 4)).unwrap();
        simulator.set_input(1, &Bits::from_u64(4, y & 15)).unwrap();
        assert_eq!(simulator.peek("y").unwrap(), y);
    }
}
