//! Each engine of a miter, on what it is for and with the others left out.

use gatewright_equiv::{Miter, Options, Verdict};
use gatewright_ir::Design;
use gatewright_sim::Simulator;
use gatewright_sim::random::{Circuits, Stimulus};
use gatewright_sim::vectors::{Column, Vectors};
use std::time::Duration;

const FALSIFIERS: [&str; 5] = ["cosimulation", "random", "guided", "timers", "bmc"];
const PROVERS: [&str; 6] =
    ["name-matches", "correspondence", "conjecture", "dependency", "k-induction", "pdr"];

const AMPLE: Duration = Duration::from_secs(120);

fn parse(text: String) -> Design {
    Design::parse(gatewright_dialects::registry(), "m.mlir", text).unwrap()
}

/// No engine may propose anything wrong, though name matches are only a guess.
fn decide(engine: &str, designs: [&Design; 2], timeout: Duration) -> Verdict {
    let mut options = Options::default();
    options.timeout = timeout;
    options.sim_only = engine == "random";
    let others = FALSIFIERS.iter().chain(&PROVERS).filter(|name| **name != engine);
    options.without = others.map(|name| name.to_string()).collect();
    let report = Miter::new(designs, &options).unwrap().report(&options, &|_| {}).unwrap();
    assert!(
        report.engines.iter().all(|it| it.rejected == 0 || it.name == "name-matches"),
        "{:?}",
        report.engines
    );
    report.verdict
}

fn proves(engine: &str, a: &Design, b: &Design) -> bool {
    matches!(decide(engine, [a, b], AMPLE), Verdict::Proved)
}

/// Vectors that A passes and B fails, and the cycle in which it does.
fn refute(engine: &str, designs: [&Design; 2]) -> (String, u64) {
    let Verdict::Differs(found) = decide(engine, designs, AMPLE) else {
        panic!("{engine} finds no difference")
    };
    let mut simulators = designs.map(|design| Simulator::new(design, &Default::default()).unwrap());
    let text = String::from_utf8(found.vectors().to_csv(simulators[0].netlist())).unwrap();
    let passes = |simulator: &mut Simulator| {
        Vectors::parse("v.csv", &text, simulator.netlist()).unwrap().check(simulator).is_ok()
    };
    assert_eq!(simulators.each_mut().map(passes), [true, false]);
    (text, found.cycle())
}

/// A random circuit, and the same with other ops.
fn mutants(seed: u64) -> [Design; 2] {
    let mut circuits = Circuits::default();
    (circuits.modules, circuits.operations) = (1, 12);
    let text = circuits.generate(seed);
    [text.clone(), text.replace("comb.xor", "comb.or").replace("comb.add", "comb.xor")].map(parse)
}

/// Whether the simulator alone tells two designs apart, in a few random cycles.
fn plainly_differ(designs: [&Design; 2]) -> bool {
    let [mut a, mut b] = designs.map(|design| Simulator::new(design, &Default::default()).unwrap());
    let (mut vectors, mut stimulus) = (Vectors::new(Column::all(a.netlist())), Stimulus::new(0));
    for _ in 0..8 {
        for (index, port) in a.netlist().inputs.clone().iter().enumerate().filter(|(_, port)| !port.is_clock)
        {
            a.set_input(index, &stimulus.value(port.width)).unwrap();
        }
        vectors.record(&mut a);
        a.step().unwrap();
    }
    vectors.check(&mut b).is_err()
}

#[test]
fn no_engine_proves_what_the_simulator_refutes() {
    let differing: Vec<_> = (0..16).map(mutants).filter(|[a, b]| plainly_differ([a, b])).collect();
    assert!(differing.len() >= 4, "{}", differing.len());
    for [a, b] in &differing {
        refute("random", [a, b]);
        refute("cosimulation", [a, b]);
        refute("guided", [a, b]);
        for engine in PROVERS {
            // Some would search for ever.
            let verdict = decide(engine, [a, b], Duration::from_millis(500));
            assert!(!matches!(verdict, Verdict::Proved), "{engine}");
        }
    }
}

/// A digit counts to `last`, and a flag that stays set says whether it has been `alarm`.
fn digit(last: u8, alarm: u8) -> Design {
    parse(format!(
        "hw.module @m(in %clk: !seq.clock, in %d: i32, out o: i1) {{
                %key = hw.constant 0x5eed : i32
                %zero = hw.constant 0 : i4
                %one = hw.constant 1 : i4
                %last = hw.constant {last} : i4
                %alarm = hw.constant {alarm} : i4
                %counts = comb.icmp eq %d, %key : i32
                %wraps = comb.icmp eq %digit, %last : i4
                %more = comb.add %digit, %one : i4
                %counted = comb.mux %wraps, %zero, %more : i4
                %next = comb.mux %counts, %counted, %digit : i4
                %digit = seq.firreg %next clock %clk : i4
                %rings = comb.icmp eq %digit, %alarm : i4
                %any = comb.or %rings, %o : i1
                %o = seq.firreg %any clock %clk : i1
                hw.output %o : i1
            }}"
    ))
}

#[test]
fn only_values_that_cannot_be_reached_are_proved_away() {
    for engine in ["conjecture", "pdr"] {
        assert!(proves(engine, &digit(9, 11), &digit(9, 14)), "{engine}");
        assert!(!proves(engine, &digit(11, 11), &digit(11, 14)), "{engine}");
    }
    // That is the cycle after the digit has become 11.
    assert_eq!(refute("bmc", [&digit(11, 11), &digit(11, 14)]).1, 12);
}

/// B writes a cycle late, at the complement of the address, and forwards what it is about to write.
#[test]
fn a_memory_that_is_written_late_is_a_function_of_the_other() {
    let design = |body: &str| {
        parse(format!(
            "hw.module @m(in %clk: !seq.clock, in %we: i1, in %wa: i3, in %d: i4, in %ra: i3, out o: i4) {{
                %m = seq.firmem 0, 1, undefined, port_order : <8 x 4>
                {body}
                hw.output %o : i4
            }}"
        ))
    };
    let plain = design(
        "seq.firmem.write_port %m[%wa] = %d, clock %clk enable %we : <8 x 4>
         %o = seq.firmem.read_port %m[%ra], clock %clk : <8 x 4>",
    );
    let late = |forwards: &str| {
        design(&format!(
            "%ones = hw.constant 7 : i3
             %late_we = seq.firreg %we clock %clk : i1
             %late_wa = seq.firreg %wa clock %clk : i3
             %late_d = seq.firreg %d clock %clk : i4
             %w = comb.xor %late_wa, %ones : i3
             %r = comb.xor %ra, %ones : i3
             seq.firmem.write_port %m[%w] = %late_d, clock %clk enable %late_we : <8 x 4>
             %word = seq.firmem.read_port %m[%r], clock %clk : <8 x 4>
             %same = comb.icmp eq %ra, %late_wa : i3
             %hit = comb.and %same, %late_we : i1
             %o = comb.mux {forwards}, %late_d, %word : i4"
        ))
    };
    assert!(proves("dependency", &plain, &late("%hit")));
    assert!(!proves("dependency", &plain, &late("%same")));
}

/// Eight bytes in a row open it. The fault is then written to a large memory, and has to be read again.
#[test]
fn a_lock_is_opened_a_byte_at_a_time() {
    let design = |prize: u8| {
        parse(format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i8, in %at: i6, out o: i72) {{
                    %code = hw.aggregate_constant [3 : i8, 141 : i8, 59 : i8, 26 : i8, 53 : i8, 58 : i8, 97 : i8, 93 : i8] : !hw.array<8xi8>
                    %zero = hw.constant 0 : i4
                    %one = hw.constant 1 : i4
                    %index = comb.extract %right from 0 : (i4) -> i3
                    %is_open = comb.extract %right from 3 : (i4) -> i1
                    %wanted = hw.array_get %code[%index] : !hw.array<8xi8>, i3
                    %hit = comb.icmp eq %d, %wanted : i8
                    %more = comb.add %right, %one : i4
                    %next = comb.mux %hit, %more, %zero : i4
                    %right = seq.firreg %next clock %clk : i4
                    %prize = hw.constant {prize} : i8
                    %data = comb.replicate %prize : (i8) -> i72
                    %words = seq.firmem 0, 1, undefined, port_order : <64 x 72>
                    seq.firmem.write_port %words[%at] = %data, clock %clk enable %is_open : <64 x 72>
                    %o = seq.firmem.read_port %words[%at], clock %clk : <64 x 72>
                    hw.output %o : i72
                }}"
            ))
    };
    refute("guided", [&design(1), &design(2)]);
    let same = decide("guided", [&design(1), &design(1)], Duration::from_millis(500));
    assert!(!matches!(same, Verdict::Differs(_)));
}

/// While `d` is 3, a timer expires every 2^17 cycles, and the output says whether it has so many times.
#[test]
fn timers_are_waited_out() {
    let design = |times: u8| {
        parse(format!(
            "hw.module @m(in %clk: !seq.clock, in %d: i2, out o: i1) {{
                    %one = hw.constant 1 : i17
                    %top = hw.constant -1 : i17
                    %on = hw.constant 3 : i2
                    %none = hw.constant 0 : i3
                    %times = hw.constant {times} : i4
                    %more = comb.add %timer, %one : i17
                    %timer = seq.firreg %more clock %clk : i17
                    %expires = comb.icmp eq %timer, %top : i17
                    %is_on = comb.icmp eq %d, %on : i2
                    %tick = comb.and %expires, %is_on : i1
                    %step = comb.concat %none, %tick : i3, i1
                    %next = comb.add %count, %step : i4
                    %count = seq.firreg %next clock %clk : i4
                    %o = comb.icmp eq %count, %times : i4
                    hw.output %o : i1
                }}"
        ))
    };
    let (a, b) = (design(3), design(4));
    let (text, cycle) = refute("timers", [&a, &b]);
    assert!(cycle >= 3 << 17 && cycle.is_multiple_of(1 << 17), "{cycle}");
    assert!(text.starts_with("d,o,*\n") && text.lines().count() < 200, "{text}");
}
