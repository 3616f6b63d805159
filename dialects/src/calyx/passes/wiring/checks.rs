//! What a module has for simulation alone: assertions, and the files of its memories.

use super::Driver;
use crate::calyx::{Netlist, Role};
use crate::comb::Logic;
use crate::sv::{self, Edge, Timing};
use gatewright_ir::{Bits, Builder, Ident, Value, Values};
use itertools::Itertools;

/// A port that is driven from several sources.
pub(super) struct Clash {
    pub(super) port: Value,
    /// The drivers of each source, and when any of them is active; `None` for always.
    pub(super) sources: Vec<(Vec<Driver>, Option<Value>)>,
}

/// Asserts that no two sources of a port are active at once. With `names_groups`, the message says
/// which are, at the cost of logic that only a failure evaluates.
pub(super) fn clashes(b: &mut Builder, netlist: &Netlist, clashes: &[Clash], names_groups: bool) {
    let Some(clock) = netlist.own(Role::Clock).filter(|_| !clashes.is_empty()) else { return };
    let always = b.int(1, 1);
    let mut assertions = Vec::new();
    for Clash { port, sources } in clashes {
        let loc = sources[1].0[0].loc;
        let active = sources.iter().map(|(_, active)| active.unwrap_or(always)).collect_vec();
        let (mut any, mut overlaps) = (active[0], Vec::new());
        for &next in &active[1..] {
            overlaps.push(b.locate(loc).and(&[any, next]));
            any = b.or(&[any, next]);
        }
        let overlap = b.or(&overlaps);
        let holds = [b.not(overlap)].into_iter().chain(netlist.own(Role::Reset)).collect_vec();
        let drivers = sources.iter().flat_map(|(drivers, _)| drivers);
        let (arguments, which) = match names_groups {
            true => (
                [culprit(b, drivers.clone().rev()), culprit(b, drivers)].into_iter().collect(),
                ": %0s and %0s",
            ),
            false => (Values::new(), ""),
        };
        let message = Some(
            format!("{} has two active drivers{which}", netlist.describe(*port).replace('%', "%%")).into(),
        );
        assertions.push((
            loc,
            sv::Assert { cond: b.or(&holds), arguments, timing: Timing::Immediate, label: None, message },
        ));
    }
    let process = b.build(sv::Always { signals: [clock].into_iter().collect(), edges: vec![Edge::Rising] });
    assertions.into_iter().for_each(|(loc, assertion)| _ = b.inside(process, 0).locate(loc).build(assertion));
}

/// As a Verilog string, what holds the last of these drivers that is active.
fn culprit<'a>(b: &mut Builder, drivers: impl Iterator<Item = &'a Driver>) -> Value {
    let describe = |driver: &Driver| {
        driver.group.map_or("a continuous assignment".to_owned(), |group| format!("the group `{group}`"))
    };
    let names = drivers.map(|driver| (driver.active, describe(driver))).collect_vec();
    let width = 8 * names.iter().map(|(_, name)| name.len() as u32).max().unwrap_or(1);
    let nothing = b.int(width, 0);
    names.into_iter().fold(nothing, |other, (active, name)| {
        let bytes = name.bytes().map(|byte| Bits::from_u64(8, byte.into())).collect_vec();
        let text = b.constant(&Bits::concat(&bytes).resize(width));
        active.map_or(text, |active| b.mux(active, text, other))
    })
}

/// Has each memory load `NAME.dat` and dump `NAME.out`, in the folder that `+DATA=` names.
pub(super) fn files(b: &mut Builder, memories: &[(Ident, Value)]) {
    if memories.is_empty() {
        return;
    }
    let each = |task: &str, suffix: &str| {
        let call = |(index, (name, _)): (usize, &(Ident, _))| {
            format!(
                "  {task}({{calyx_data_folder, \"/{}.{suffix}\"}}, {{{{{index}}}}});\n",
                name.escape_default()
            )
        };
        memories.iter().enumerate().map(call).join("")
    };
    let text = format!(
        "`ifndef SYNTHESIS\nstring calyx_data_folder;\ninitial begin\n  \
         if (!$value$plusargs(\"DATA=%s\", calyx_data_folder)) calyx_data_folder = \".\";\n{}end\nfinal begin\n{}end\n`endif",
        each("$readmemh", "dat"),
        each("$writememh", "out")
    );
    b.build(sv::Verbatim {
        operands: memories.iter().map(|&(_, memory)| memory).collect(),
        text: text.into(),
        symbols: None,
    });
}
