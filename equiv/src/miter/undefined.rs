//! Undefined results, given another value than zero.

use gatewright_dialects::comb::Predicate;
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::Bits;
use gatewright_sim::netlist::{Graph, Kind, Netlist, Node, UNDEFINED_INPUTS};
use itertools::Itertools;

/// A copy in which a division by zero, and an element or a word out of range, gives ones. If a
/// difference then changes, it has rested on one. None if nothing that is `live` can be undefined.
pub(crate) fn with_ones(netlist: &Netlist, live: &[bool]) -> Option<Netlist> {
    let mut nodes = netlist.graph.iter();
    let may_be_undefined = |node: &Node| hazard(netlist, node).is_some() || overhang(node) > 0;
    nodes.find(|&(word, node)| live[word.0 as usize] && may_be_undefined(node))?;
    Some(filled_with(netlist.clone(), Kind::Constant(Bits::ones(1))))
}

/// Makes those results an X, in a netlist that has the [`UNDEFINED_INPUTS`].
pub(crate) fn with_free_undefined(netlist: Netlist) -> Netlist {
    let x = netlist.inputs.iter().rposition(|port| *port.name == *UNDEFINED_INPUTS[0]);
    filled_with(netlist, Kind::Input(x.expect("an X is an input") as u32))
}

fn filled_with(mut netlist: Netlist, bit: Kind) -> Netlist {
    let (mut graph, mut words) = (Graph::default(), Vec::<Word>::new());
    let bit = graph.add(bit, 1, &[]);
    for (_, node) in netlist.graph.iter() {
        let mut args = node.args.iter().map(|arg| words[arg.0 as usize]).collect_vec();
        if overhang(node) > 0 {
            let beyond = graph.apply(Prim::Replicate(overhang(node)), &[bit]);
            args[0] = graph.apply(Prim::Concat, &[beyond, args[0]]);
        }
        let mut word = graph.add(node.kind.clone(), node.width, &args);
        if let (Some((predicate, bound)), Some(&last)) = (hazard(&netlist, node), args.last()) {
            let bound = graph.int(graph[last].width, bound);
            let is_undefined = graph.apply(Prim::Compare(predicate), &[last, bound]);
            let filling = graph.apply(Prim::Replicate(node.width), &[bit]);
            word = graph.apply(Prim::Mux, &[is_undefined, filling, word]);
        }
        words.push(word);
    }
    netlist.replace_graph(graph, &words);
    netlist
}

/// If all of a node may be undefined, how its last argument then compares with a number.
fn hazard(netlist: &Netlist, node: &Node) -> Option<(Predicate, u64)> {
    let width = |arg: &Word| netlist.graph[*arg].width;
    let count = match node.kind {
        Kind::Prim(Prim::DivU | Prim::DivS | Prim::ModU | Prim::ModS) => return Some((Predicate::Eq, 0)),
        Kind::Prim(Prim::Select { stride: stride @ 1.., .. }) => width(&node.args[0]).div_ceil(stride).into(),
        Kind::Read(memory) => netlist.memories[memory as usize].depth,
        _ => return None,
    };
    (count.checked_shr(width(node.args.last()?)).unwrap_or(0) == 0).then_some((Predicate::Uge, count))
}

/// How many bits of a select may be out of range while its other bits keep their values.
fn overhang(node: &Node) -> u32 {
    match node.kind {
        Kind::Prim(Prim::Select { stride, width }) => width.saturating_sub(stride),
        _ => 0,
    }
}
