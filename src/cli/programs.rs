//! Comparing Calyx programs. Their timing is free to differ, so they are run, and their final
//! memories compared. That is a test, and no proof.

use super::input::read_text;
use super::session::Session;
use crate::calyx::{self, Data, Run};
use gatewright_dialects::calyx::passes::{Lowering, Target};
use gatewright_dialects::calyx::{Netlist, Prototype, entry_point};
use gatewright_ir::{Design, Diagnostic, Result, ident};
use gatewright_sim::random::Stimulus;
use itertools::Itertools;
use serde_json::{Value, json};
use std::path::Path;

/// How many seeded contents are tried.
const RUNS: u64 = 8;
/// The most words in a memory that is seeded.
const WORDS: u64 = 1 << 22;
/// The cycles after which a run on a data file, and a seeded one, is given up.
const LIMIT: u64 = 10_000_000;
const SEEDED_LIMIT: u64 = 200_000;

pub(super) enum Comparison {
    /// In this many runs.
    Agree(usize),
    /// A description, and the data file that shows it.
    Differ(String, String),
}

/// Each side is a program, and whether to leave out the passes that only improve it.
pub(super) fn compare(
    session: &Session,
    sides: [(&Design, bool); 2],
    data: Option<&Path>,
    seed: u64,
) -> Result<Comparison> {
    let lower = |(program, plain): (&Design, bool)| {
        let mut design = program.clone();
        session
            .run_passes(
                &mut calyx::lowering(program, Lowering::new(Target::Simulator).plain(plain))?,
                &mut design,
            )
            .map(|()| design)
    };
    let designs = [lower(sides[0])?, lower(sides[1])?];
    let (files, limit) = match data {
        Some(path) => (vec![read_text(path)?], LIMIT),
        None => (
            (0..RUNS)
                .map(|run| seeded(sides[0].0, seed, run).map(|text| ("<seeded>".into(), text)))
                .try_collect()?,
            SEEDED_LIMIT,
        ),
    };
    let (mut agreed, mut last_failure) = (0, None);
    for (name, text) in files {
        let start = |side: usize| {
            Run::new(&designs[side], Data::parse(&name, &text, sides[side].0)?, Default::default())
        };
        let (mut a, mut b) = (start(0)?, start(1)?);
        // Contents on which A fails, or on which either takes too long, say nothing.
        match a.finish(limit, |_, _| {}).map(|()| b.finish(limit, |_, _| {})) {
            Ok(Err(failure)) if b.cycles() < limit => {
                return Ok(Comparison::Differ(format!("only the second fails: {}", failure.message()), text));
            }
            Err(failure) | Ok(Err(failure)) => last_failure = Some(failure),
            Ok(Ok(())) => {
                let reports = [a.report()?, b.report()?];
                let [a, b] = reports
                    .each_ref()
                    .map(|report| report.lines().skip_while(|line| !line.contains("\"memories\"")));
                if let Some(pair) = a.zip(b).find(|(a, b)| a != b) {
                    let [a, b] = <[&str; 2]>::from(pair).map(|line| line.trim().trim_end_matches(','));
                    return Ok(Comparison::Differ(format!("a memory ends as\n  {a}\nand as\n  {b}"), text));
                }
                agreed += 1;
            }
        }
    }
    match last_failure {
        Some(failure) if agreed == 0 => {
            Err(failure.help("no run has ended on both sides; `--data` gives contents on which one does"))
        }
        _ => Ok(Comparison::Agree(agreed)),
    }
}

/// A data file for the `@external` memories. Contents may be indices or bounds, so they start
/// small, and grow with `run`.
fn seeded(program: &Design, seed: u64, run: u64) -> Result<String> {
    let entry = entry_point(program).and_then(|op| program.unit(op.id()));
    let entry = entry
        .ok_or_else(|| Diagnostic::new("expected a Calyx program with an entry point, such as `main`"))?;
    let (mut stimulus, mut file) = (Stimulus::new(seed.rotate_left(32) ^ run), serde_json::Map::new());
    for cell in Netlist::of(entry.body, entry.scope())?.cells() {
        let (Prototype::Library(primitive, arguments), op) = (&cell.prototype, entry.body.op(cell.op)) else {
            continue;
        };
        let Some(sizes) = primitive.dimensions(arguments).filter(|_| op.attr(ident!("external")).is_some())
        else {
            continue;
        };
        let count = sizes.iter().fold(1, |count: u64, &size| count.saturating_mul(size));
        if !(1..=WORDS).contains(&count) {
            return Err(op
                .error(format!("is seeded only if it has from 1 to {WORDS} words"))
                .locate(program.sources()));
        }
        let (width, bits) = (arguments[0], [2, 2, 3, 4, 8, 16, 32, 64][run as usize % 8]);
        let words = (0..count)
            .map(|_| Value::from(stimulus.value(width.min(bits) as u32).to_u64().unwrap_or(0)))
            .collect_vec();
        let nest = |items: Vec<Value>, &size: &u64| {
            items.chunks(size as usize).map(|row| Value::from(row.to_vec())).collect_vec()
        };
        let format = json!({"numeric_type": "bitnum", "is_signed": false, "width": width});
        file.insert(
            cell.name.to_string(),
            json!({"data": sizes.iter().rfold(words, nest)[0], "format": format}),
        );
    }
    if file.is_empty() {
        return Err(Diagnostic::new("the program has no `@external` memory to compare"));
    }
    Ok(Value::from(file).to_string() + "\n")
}
