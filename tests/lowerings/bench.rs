//! A module in the simulator, with random inputs.

use gatewright_ir::Design;
use gatewright_sim::random::Stimulus;
use gatewright_sim::{Engine, Options, Simulator, Stop};
use proptest::prelude::*;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

/// How long each case runs.
pub(crate) const CYCLES: u64 = 60;

pub(crate) fn config() -> ProptestConfig {
    ProptestConfig { failure_persistence: None, ..ProptestConfig::default() }
}

/// `text` if `is_present`, and otherwise nothing.
pub(crate) fn optional(is_present: bool, text: impl ToString) -> String {
    if is_present { text.to_string() } else { String::new() }
}

/// The bits that an index into `count` things needs.
pub(crate) fn index_width(count: u64) -> u32 {
    count.next_power_of_two().ilog2()
}

pub(crate) struct Bench {
    simulator: Simulator,
    stimulus: Stimulus,
    pub(crate) stdout: Printed,
    pub(crate) stderr: Printed,
}

impl Bench {
    pub(crate) fn new(text: &str, seed: u64) -> Self {
        let design = Design::parse(gatewright_dialects::registry(), "case.mlir", text);
        Self::of(&design.unwrap_or_else(|error| panic!("{error}\n{text}")), seed)
    }

    pub(crate) fn of(design: &Design, seed: u64) -> Self {
        let simulator = Simulator::new(design, &Options::new(Engine::Interpreter));
        let mut simulator = simulator.unwrap_or_else(|error| panic!("{error}\n{design}"));
        let (stdout, stderr) = (Printed::default(), Printed::default());
        simulator.set_output(stdout.clone());
        simulator.set_log(stderr.clone());
        Self { simulator, stimulus: Stimulus::new(seed), stdout, stderr }
    }

    /// A random number of `width` bits.
    pub(crate) fn draw(&mut self, width: u32) -> u64 {
        self.stimulus.value(width).to_u64().unwrap()
    }

    pub(crate) fn set(&mut self, input: &str, value: u64) -> u64 {
        self.simulator.poke(input, value).unwrap();
        value
    }

    /// Gives an input a random value, and returns that.
    pub(crate) fn word(&mut self, input: &str) -> u64 {
        let port = self.simulator.netlist().inputs.iter().find(|port| *port.name == *input).unwrap();
        let value = self.draw(port.width);
        self.set(input, value)
    }

    pub(crate) fn flag(&mut self, input: &str) -> bool {
        self.word(input) == 1
    }

    /// The same for an input that should seldom be high, such as a reset.
    pub(crate) fn rare_flag(&mut self, input: &str) -> bool {
        let is_high = (0..3).all(|_| self.draw(1) == 1);
        self.set(input, is_high.into()) == 1
    }

    pub(crate) fn peek(&mut self, output: &str) -> u64 {
        self.simulator.peek(output).unwrap()
    }

    #[track_caller]
    pub(crate) fn expect(&mut self, output: &str, value: u64) {
        assert_eq!(
            self.simulator.peek(output).unwrap(),
            value,
            "`{output}` in cycle {}",
            self.simulator.cycle()
        );
    }

    /// Ends the cycle, and says whether the design has stopped in it.
    pub(crate) fn step(&mut self) -> Option<Stop> {
        self.simulator.step().err()
    }

    /// Ends a cycle in which the design must not stop.
    #[track_caller]
    pub(crate) fn tick(&mut self) {
        self.simulator.step().unwrap();
    }
}

/// What a design has printed.
#[derive(Clone, Default)]
pub(crate) struct Printed(Arc<Mutex<Vec<u8>>>);

impl Printed {
    /// What has come since the last call.
    pub(crate) fn take(&self) -> String {
        String::from_utf8(std::mem::take(&mut self.0.lock().unwrap())).unwrap()
    }
}

impl Write for Printed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A row of registers.
pub(crate) struct Delay<T>(Vec<T>);

impl<T: Copy + Default> Delay<T> {
    pub(crate) fn new(stages: usize) -> Self {
        Self(vec![T::default(); stages])
    }

    /// What comes out while `input` goes in.
    pub(crate) fn output(&self, input: T) -> T {
        self.0.last().copied().unwrap_or(input)
    }

    /// Takes an edge. Without an input, the first register keeps its value.
    pub(crate) fn shift(&mut self, input: Option<T>) {
        if let Some(&first) = self.0.first() {
            self.0.insert(0, input.unwrap_or(first));
            self.0.pop();
        }
    }
}
