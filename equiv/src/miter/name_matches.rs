//! The bits of state that their names suggest are the same in both designs.
//!
//! A tool may name a register after any wire that carries it, merge two, or split one into bits.
//! The old name then survives as a signal, so a register without a name match looks among those.
//! A writer of Verilog may also add a number to a name that is a keyword, as in `small_0`.

use crate::model::system::System;
use crate::model::system::plain;
use gatewright_dialects::word::{Prim, Word};
use gatewright_netlist::{Kind, Netlist};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// One design's part of a system.
pub(crate) struct Side<'a> {
    pub(crate) netlist: &'a Netlist,
    /// Its registers in the system.
    pub(crate) registers: Range<usize>,
    /// For each register of the netlist that is live, its position in the system.
    pub(crate) homes: Vec<Option<usize>>,
}

/// Pairs of bits, which are numbered through all the registers of `system`.
pub(crate) fn name_matches(system: &System, sides: [Side; 2]) -> Vec<[u32; 2]> {
    let offsets = system.offsets();
    let bits = |register: usize| offsets[register] as u32..offsets[register + 1] as u32;
    let key = |register: usize| (&*system.registers[register].name, bits(register).len());
    let named = |side: &Side| side.registers.clone().filter(|&register| !key(register).0.is_empty());

    let (mut pairs, mut is_paired) = (Vec::new(), vec![false; system.registers.len()]);
    let pair_by = |stem: fn(&str) -> String, pairs: &mut Vec<[u32; 2]>, is_paired: &mut [bool]| {
        let key = |register: usize| (stem(key(register).0), key(register).1);
        let [of_a, of_b] =
            sides.each_ref().map(|side| named(side).filter(|&register| !is_paired[register]).collect_vec());
        let mut of_b = of_b.into_iter().rev().map(|register| (key(register), register)).into_group_map();
        for a in of_a {
            if let Some(b) = of_b.get_mut(&key(a)).and_then(Vec::pop) {
                (is_paired[a], is_paired[b]) = (true, true);
                pairs.extend(bits(a).zip(bits(b)).map(<[u32; 2]>::from));
            }
        }
    };
    pair_by(str::to_owned, &mut pairs, &mut is_paired);

    for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
        let unpaired = named(side).filter(|&register| !is_paired[register]);
        let mut wanted: FxHashMap<_, _> = unpaired.map(|register| (key(register), register)).collect();
        let (netlist, carries) = (other.netlist, carries_state(other.netlist));
        for signal in netlist.signals.iter().filter(|signal| carries[signal.word.0 as usize]) {
            if wanted.is_empty() {
                break;
            }
            let (name, width) = (plain(&netlist.path(signal.name)), netlist.graph[signal.word].width);
            let Some(&register) = wanted.get(&(&*name, width as usize)) else { continue };
            wanted.remove(&key(register));
            is_paired[register] = true;
            for (bit, source) in bits(register).zip(sources(netlist, signal.word)) {
                let twin =
                    source.and_then(|(index, bit)| Some(bits(other.homes[index as usize]?).start + bit));
                pairs.extend(twin.map(|twin| [bit, twin]));
            }
        }
    }
    pair_by(without_numbers, &mut pairs, &mut is_paired);
    pairs
}

fn without_numbers(name: &str) -> String {
    name.split('_').filter(|part| !part.bytes().all(|byte| byte.is_ascii_digit())).join("_")
}

/// For each word, whether it is wired to a register.
fn carries_state(netlist: &Netlist) -> Vec<bool> {
    let mut carries = Vec::with_capacity(netlist.graph.len());
    for (_, node) in netlist.graph.iter() {
        carries.push(match node.kind {
            Kind::Register(_) => true,
            Kind::Prim(Prim::Concat | Prim::Extract { .. }) => {
                node.args.iter().any(|arg| carries[arg.0 as usize])
            }
            _ => false,
        });
    }
    carries
}

/// For each bit of a word, the register and the bit of it that it is wired to.
fn sources(netlist: &Netlist, root: Word) -> Vec<Option<(u32, u32)>> {
    let graph = &netlist.graph;
    let (mut sources, mut pending) = (Vec::new(), vec![(root, 0..graph[root].width)]);
    while let Some((word, bits)) = pending.pop() {
        let node = &graph[word];
        match node.kind {
            Kind::Register(index) => sources.extend(bits.map(|bit| Some((index, bit)))),
            Kind::Prim(Prim::Extract { low, .. }) => {
                pending.push((node.args[0], bits.start + low..bits.end + low))
            }
            Kind::Prim(Prim::Concat) => {
                let mut end = node.width;
                for &part in &node.args {
                    let start = end - graph[part].width;
                    let within = bits.start.clamp(start, end) - start..bits.end.clamp(start, end) - start;
                    pending.extend((!within.is_empty()).then_some((part, within)));
                    end = start;
                }
            }
            _ => sources.extend(bits.map(|_| None)),
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use crate::miter::product::Product;
    use crate::miter::{Miter, Options};
    use crate::oracle::parse;

    #[test]
    fn a_split_register_is_found_by_its_wire() {
        let design = |state: &str| {
            let text = format!(
                "hw.module @m(in %clk: !seq.clock, in %d: i2, out o: i2) {{ {state}\nhw.output %r : i2 }}"
            );
            parse(text)
        };
        let whole = design("%r = seq.firreg %d clock %clk : i2");
        let split = design(
            "%0 = comb.extract %d from 0 : (i2) -> i1
             %1 = comb.extract %d from 1 : (i2) -> i1
             %high = seq.firreg %1 clock %clk : i1
             %low = seq.firreg %0 clock %clk : i1
             %2 = comb.concat %high, %low : i1, i1
             %r = hw.wire %2 : i2",
        );
        let system =
            Miter::new([&whole, &split], &Options::default()).unwrap().product(Product::ForProofs, &[]);
        let start = |name: &str| {
            system.offsets()[system.registers.iter().position(|register| register.name == name).unwrap()]
                as u32
        };
        assert!(system.name_matches.contains(&[start("r"), start("low")]));
        assert!(system.name_matches.contains(&[start("r") + 1, start("high")]));
    }
}
