//! Inputs on which two designs differ.

use crate::miter::Miter;
use crate::miter::bench::{Bench, outputs};
use crate::model::clocks::{Clocking, Reset, Role};
use crate::trace::Trace;
use crate::trace::shrink::shrink;
use gatewright_ir::{Bits, Ident, Result};
use gatewright_sim::vectors::{Column, Vectors};
use gatewright_sim::{Options, Simulator};
use itertools::Itertools;
use std::collections::VecDeque;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Instant;

/// The most cycles that get a row each, even if they are only waited out.
const SPELT_OUT: u64 = 1 << 16;
/// The size of the table that is shown.
const ROWS: usize = 8;
const INPUTS: usize = 6;

/// Vectors that A passes and B fails.
#[derive(Clone)]
pub struct Counterexample {
    pub(crate) trace: Box<Trace>,
    vectors: Vectors,
    output: Ident,
    /// The position of that output in the miter, and how many rows are compared.
    position: usize,
    looks: usize,
    names: Vec<Ident>,
    /// The last rows that are compared, each with what A and B have at `output`.
    values: Vec<(usize, [Bits; 2])>,
    is_undefined: bool,
    missing_reset: Option<Reset>,
}

impl Counterexample {
    /// None if the simulator shows no difference.
    pub(crate) fn confirm(bench: &mut Bench, mut trace: Trace, deadline: Instant) -> Option<Self> {
        if trace.length() > SPELT_OUT && !trace.waits.is_empty() {
            // There is no time to shrink such a run.
            return Self::record(bench, trace);
        }
        trace = trace.spelt_out();
        let last = bench.first_difference(&trace)?;
        trace.cycles.truncate(last + 1);
        let size = bench.miter.size();
        let cycles =
            shrink(trace.cycles, size, deadline, |cycles| bench.first_difference(&cycles.to_vec().into()));
        Self::record(bench, cycles.into())
    }

    fn record(bench: &mut Bench, trace: Trace) -> Option<Self> {
        let miter = bench.miter;
        let inputs = (0..miter.inputs.len())
            .filter(|&index| !matches!(miter.clocking, Clocking::Single(Some(clock)) if clock == index))
            .collect_vec();
        let columns = inputs.iter().map(|&index| Column::Input(miter.inputs[index][0]));
        let mut vectors =
            Vectors::new(columns.chain(miter.outputs.iter().map(|pair| Column::Output(pair[0]))).collect());
        // Only the rows of the table are kept for both sides.
        let (mut seen, mut looks) = (VecDeque::new(), 0);
        let output = bench.run(&trace, |row| {
            let outputs =
                (0..miter.outputs.len()).map(|output| outputs(miter, row.simulators, output)).collect_vec();
            let given = inputs.iter().map(|&index| Some(row.inputs[index].clone()));
            if row.waited > 0 {
                vectors
                    .push_repeated(given.clone().chain(outputs.iter().map(|_| None)).collect(), row.waited);
            }
            vectors.push(given.chain(outputs.iter().map(|[a, _]| row.cycle.map(|_| a.clone()))).collect());
            let differing = outputs.iter().position(|[a, b]| a != b).filter(|_| row.cycle.is_some());
            if seen.len() == ROWS {
                seen.pop_front();
            }
            seen.push_back((vectors.rows().len() - 1, outputs));
            looks += 1;
            differing.map_or(Continue(()), Break)
        })?;
        let names = inputs.iter().map(|&index| miter.input(index).name).collect();
        let values =
            seen.into_iter().map(|(row, mut outputs)| (row, outputs.swap_remove(output))).collect_vec();
        Some(Self {
            missing_reset: missing_reset(bench, &trace),
            trace: trace.into(),
            vectors,
            output: miter.output(output).name,
            position: output,
            looks,
            names,
            values,
            is_undefined: false,
        })
    }

    /// Runs it on a miter that has other values for what is undefined, to see if it rests on those.
    pub(crate) fn try_other_undefined(&mut self, other: &Miter) {
        let Ok(mut bench) = Bench::new(other) else { return };
        let mut rows = 1..;
        let seen = bench.run(&self.trace, |row| match rows.next() == Some(self.looks) {
            true => Break(outputs(other, row.simulators, self.position)),
            false => Continue(()),
        });
        self.is_undefined = seen.is_some_and(|seen| self.values.last().is_none_or(|(_, last)| *last != seen));
    }

    /// Whether the output that differs depends on a result that CIRCT leaves undefined, and that is
    /// zero here: a division by zero, an element or a word of memory out of range, or an X.
    pub fn rests_on_undefined(&self) -> bool {
        self.is_undefined
    }

    /// A reset after which these inputs show no difference, if the designs seem to encode their state differently.
    pub fn missing_reset(&self) -> Option<&Reset> {
        self.missing_reset.as_ref()
    }

    /// The first output that differs.
    pub fn output(&self) -> Ident {
        self.output
    }

    /// The cycle of the vectors in which it does, which is the last.
    pub fn cycle(&self) -> u64 {
        self.vectors.length() - 1
    }

    /// The vectors, for the ports of A, with its outputs as the expected ones.
    pub fn vectors(&self) -> &Vectors {
        &self.vectors
    }

    /// Runs both designs again with all their state, and shows them to `look` in each row that is compared.
    pub fn replay<E>(
        &self,
        miter: &Miter,
        mut look: impl FnMut(&mut [Simulator; 2]) -> Result<(), E>,
    ) -> Result<Result<(), E>> {
        let failure = Bench::with(miter, &Options::default())?
            .run(&self.trace, |row| look(row.simulators).map_or_else(Break, Continue));
        Ok(failure.map_or(Ok(()), Err))
    }

    /// The last cycles as a table: the inputs that are not all zero, and the output on each side.
    pub fn table(&self) -> String {
        let rows = self.vectors.rows().collect_vec();
        let is_used =
            |&input: &usize| rows.iter().any(|row| row[input].as_ref().is_some_and(|value| !value.is_zero()));
        let used = (0..self.names.len()).filter(is_used).collect_vec();
        let shown = &used[..used.len().min(INPUTS)];
        let outputs = ["A", "B"].map(|side| format!("{} in {side}", self.output));
        let header = ["cycle".to_owned()]
            .into_iter()
            .chain(shown.iter().map(|&input| self.names[input].to_string()))
            .chain(outputs);
        let line = |&(row, ref outputs): &(usize, [Bits; 2])| {
            let values = shown.iter().flat_map(|&input| &rows[row][input]).chain(outputs);
            let cycle = self.vectors.cycles(row).start.to_string();
            [cycle].into_iter().chain(values.map(|value| format!("{value:#x}"))).collect_vec()
        };
        let lines = [header.collect_vec()].into_iter().chain(self.values.iter().map(line)).collect_vec();
        let width = |column: usize| {
            lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0).min(1 << 10)
        };
        let pad = |line: &Vec<String>| {
            line.iter().enumerate().map(|(column, cell)| format!("{cell:>0$}", width(column))).join("  ")
                + "\n"
        };
        let rest = match used.len() - shown.len() {
            0 if used.len() < self.names.len() => "The other inputs are zero.\n".to_owned(),
            0 => String::new(),
            more => format!("{more} more inputs are not zero.\n"),
        };
        let caveat = self.is_undefined.then(|| {
            "This rests on an undefined value, taken as zero: a division by zero, an index out of range, or an X.\n".to_owned()
        });
        lines.iter().map(pad).chain([rest]).chain(caveat).collect()
    }
}

fn missing_reset(bench: &mut Bench, trace: &Trace) -> Option<Reset> {
    let miter = bench.miter;
    let state_bits = |side: usize| {
        let (netlist, live) = (&miter.sides[side], &miter.live[side]);
        let registers = netlist.registers.iter().filter(|register| live[register.word.0 as usize]);
        registers.map(|register| u64::from(netlist.graph[register.word].width)).sum::<u64>()
    };
    if miter.prologue.is_some() || state_bits(0) == state_bits(1) {
        return None;
    }
    let mut resets = miter.input_roles().enumerate().filter_map(|(input, (_, role))| match role {
        Role::Reset(idle) => Some(Reset { port: miter.input(input).name.to_string(), is_active_high: !idle }),
        Role::Data | Role::Clock => None,
    });
    let found = resets.find(|reset| {
        bench.prologue = miter.reset_cycle(reset).ok();
        bench.first_difference(trace).is_none()
    });
    bench.prologue = None;
    found
}
