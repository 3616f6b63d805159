//! Times and statistics of a run, merged across units and threads.

use super::Step;
use indexmap::IndexMap;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

/// How a report is laid out.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Layout {
    /// As the pipeline nests.
    #[default]
    Tree,
    /// A line for each name, all of its runs together.
    List,
}

#[derive(Clone, Default)]
pub(super) struct Sample {
    pub(super) time: Duration,
    pub(super) analyses: BTreeMap<&'static str, Duration>,
    pub(super) statistics: BTreeMap<&'static str, u64>,
}

/// One step of the outermost pipeline.
struct Stage {
    /// The anchor, if the step is a nested pipeline.
    nested: Option<String>,
    wall: Duration,
    passes: Vec<(&'static str, Sample)>,
}

/// What each pass of a run took and counted.
#[derive(Default)]
pub struct Profile {
    stages: Vec<Stage>,
}

impl Sample {
    fn merge(&mut self, other: &Self) {
        self.time += other.time;
        other.analyses.iter().for_each(|(name, &time)| *self.analyses.entry(name).or_default() += time);
        other.statistics.iter().for_each(|(name, count)| *self.statistics.entry(name).or_default() += count);
    }
}

impl Profile {
    pub(super) fn begin(&mut self, step: &Step, wall: Duration) {
        let (nested, passes) = match step {
            Step::Pass(pass) => (None, vec![pass]),
            Step::Nested(nested) => (Some(nested.anchor().to_string()), nested.passes()),
        };
        let passes = passes.into_iter().map(|pass| (pass.name(), Sample::default())).collect();
        self.stages.push(Stage { nested, wall, passes });
    }

    /// Adds a run of the pass at `index` in the current stage.
    pub(super) fn add(&mut self, index: usize, sample: Sample) {
        if let Some(stage) = self.stages.last_mut() {
            stage.passes[index].1.merge(&sample);
        }
    }

    /// The total of a statistic over every run of a pass.
    pub fn statistic(&self, pass: &str, statistic: &str) -> u64 {
        self.merged().get(pass).and_then(|sample| sample.statistics.get(statistic).copied()).unwrap_or(0)
    }

    fn merged(&self) -> IndexMap<&'static str, Sample> {
        let mut merged = IndexMap::<_, Sample>::new();
        self.stages
            .iter()
            .flat_map(|stage| &stage.passes)
            .for_each(|(name, sample)| merged.entry(*name).or_default().merge(sample));
        merged
    }

    /// Calls `line` with the depth, name and figures of each line of a report.
    fn lines(&self, layout: Layout, mut line: impl FnMut(usize, &str, &Sample)) {
        if layout == Layout::List {
            return self
                .merged()
                .iter()
                .sorted_by_key(|(name, _)| **name)
                .for_each(|(name, sample)| line(0, name, sample));
        }
        for stage in &self.stages {
            if let Some(anchor) = &stage.nested {
                let time = stage.passes.iter().map(|(_, sample)| sample.time).sum();
                line(0, &format!("'{anchor}' pipeline"), &Sample { time, ..Sample::default() });
            }
            stage.passes.iter().for_each(|(name, sample)| line(stage.nested.is_some().into(), name, sample));
        }
    }

    /// The time of each pass and analysis, summed over threads, and the wall time of the whole.
    pub fn timing(&self, layout: Layout) -> String {
        let total: Duration = self.merged().values().map(|sample| sample.time).sum();
        let mut rows = Vec::new();
        self.lines(layout, |depth, name, sample| {
            rows.push((depth, name.to_owned(), sample.time));
            rows.extend(
                sample.analyses.iter().map(|(name, &time)| (depth + 1, format!("(analysis) {name}"), time)),
            );
        });
        if layout == Layout::List {
            let by_name = rows
                .into_iter()
                .map(|(_, name, time)| (name, time))
                .into_grouping_map()
                .reduce(|a, _, b| a + b);
            rows = by_name
                .into_iter()
                .map(|(name, time)| (0, name, time))
                .sorted_by(|a, b| (b.2, &a.1).cmp(&(a.2, &b.1)))
                .collect();
        }
        let wall: Duration = self.stages.iter().map(|stage| stage.wall).sum();
        let mut report =
            format!("Pass timing: {:.4} s of wall time\n   seconds   share  name\n", wall.as_secs_f64());
        for (depth, name, time) in rows {
            let share = 100.0 * time.as_secs_f64() / total.as_secs_f64().max(f64::MIN_POSITIVE);
            _ = writeln!(report, "{:10.4} {share:6.1}%  {}{name}", time.as_secs_f64(), "  ".repeat(depth));
        }
        report
    }

    /// What each pass counted.
    pub fn statistics(&self, layout: Layout) -> String {
        let mut report = String::from("Pass statistics\n");
        self.lines(layout, |depth, name, sample| {
            let indent = "  ".repeat(depth + 1);
            _ = writeln!(report, "{indent}{name}");
            sample
                .statistics
                .iter()
                .for_each(|(name, count)| _ = writeln!(report, "{indent}  {count:7} {name}"));
        });
        report
    }
}
