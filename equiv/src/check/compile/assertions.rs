//! Makes outputs of assertions, so that two designs are equal only if theirs fail at the same times.
//!
//! Assertions are paired by instance, kind and message, and then in the order of the text. A pass may
//! remove one that never fails, or one of two that are the same. So where the numbers differ, what is
//! compared is whether any of them fails.

use super::names;
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::{Ident, Loc};
use gatewright_netlist::{Assertion, Netlist, When};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Gives the names of the new outputs, and for each where an assertion of A is.
pub(super) fn make_outputs(sides: &mut [Netlist; 2]) -> FxHashMap<Ident, Loc> {
    let instances_in_a = names::instances(sides);
    let mut groups = IndexMap::<_, [Vec<Assertion>; 2], FxBuildHasher>::default();
    for (side, netlist) in sides.iter().enumerate() {
        for assertion in netlist.assertions() {
            let own = assertion.instance as usize;
            let instance = if side == 0 { Some(own) } else { instances_in_a[own] };
            let message = assertion.format.filter(|format| !format.is_empty());
            let key = (instance, assertion.check, message, assertion.when == When::Start);
            groups.entry(key).or_default()[side].push(assertion);
        }
    }
    let mut places = FxHashMap::default();
    for [a, b] in groups.values() {
        let pairs = match a.len() == b.len() {
            true => a.chunks(1).zip(b.chunks(1)).collect_vec(),
            false => vec![(&a[..], &b[..])],
        };
        for (of_a, of_b) in pairs {
            let name = Ident::from(format!("$failed{}", places.len()));
            places.insert(name, of_a.first().map_or(Loc::UNKNOWN, |assertion| assertion.loc));
            for (netlist, members) in sides.iter_mut().zip([of_a, of_b]) {
                let failed = any_has_failed(netlist, name, members);
                netlist.add_output(name, failed);
            }
        }
    }
    places
}

/// An assertion that runs on an edge becomes a register, which holds whether it failed at the last one.
fn any_has_failed(netlist: &mut Netlist, name: Ident, members: &[Assertion]) -> Word {
    let mut terms = vec![netlist.graph.int(1, 0)];
    for when in members.iter().map(|assertion| assertion.when).unique() {
        let at_once = members.iter().filter(|assertion| assertion.when == when);
        let fails = netlist.graph.apply(Prim::Or, &at_once.map(|assertion| assertion.fails).collect_vec());
        terms.push(match when {
            When::Edge(domain) => netlist.add_register(name, fails, domain),
            When::Start | When::Change => fails,
        });
    }
    netlist.graph.apply(Prim::Or, &terms)
}
