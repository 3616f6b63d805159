//! Decides which expressions get a wire, and names those.
//!
//! An expression gets one if Verilog needs a name there, if it is used twice, if the design has
//! named it, or if it has grown too large to read.

use super::graph::{Graph, Kind};
use super::model::{Module, Net, NetKind, Width, each_expression};
use super::options::Style;
use gatewright_dialects::word::{Prim, Word};
use gatewright_ir::ident;

/// Logic deeper than this many operators goes into a process. Icarus evaluates a chain of wires
/// again for each input that changes, which takes quadratic time.
const DEPTH: u32 = 1000;

pub(super) fn name_expressions(module: &mut Module, style: &Style) {
    let (uses, operands) = count_uses(module);
    let graph = &mut module.graph;
    let mut terms = vec![1u32; uses.len()];
    let (mut named, mut depths) = (Vec::new(), vec![0u32; uses.len()]);
    for word in (0..uses.len() as u32).map(Word).filter(|word| uses[word.0 as usize] > 0) {
        let (node, index) = (&graph[word], word.0 as usize);
        let size =
            graph.args(word).iter().fold(0u32, |sum, arg| sum.saturating_add(terms[arg.0 as usize])).max(1);
        depths[index] = graph.args(word).iter().map(|arg| depths[arg.0 as usize] + 1).max().unwrap_or(0);
        let is_short = size == 1 && is_short(graph, word);
        let needs_name = match node.kind {
            Kind::Net => false,
            _ if node.pinned => true,
            _ if node.width == Width::None || is_short => false,
            Kind::Prim(Prim::Mux) if !style.inline_muxes => true,
            _ => uses[index] > 1 || size >= style.terms && operands[index] || node.is_named,
        };
        if needs_name {
            named.push(word);
        } else if !graph.args(word).is_empty() {
            // An operator counts, so that a chain of unary ones ends too.
            terms[index] = size + u32::from(!is_selection(node.kind));
        }
    }
    // Wires that have a name of their own choose first.
    let (hinted, unhinted): (Vec<Word>, Vec<Word>) =
        named.iter().partition(|&&word| graph[word].hint.is_some());
    module.namespace.expect(named.len());
    module.nets.reserve_exact(named.len());
    hinted.into_iter().chain(unhinted).for_each(|word| add_wire(module, word));
    for word in named {
        let scope = module.graph[word].scope;
        let (home, net) =
            (module.scopes[scope as usize].home, module.graph[word].net.map(|net| net as usize));
        if scope == 0 && depths[word.0 as usize] > DEPTH && !module.graph[word].simulation {
            net.inspect(|&net| module.nets[net].kind = NetKind::Variable);
            module.deep.push(word);
        } else if home == scope {
            module.scopes[home as usize].wires.push(word)
        } else {
            module.scopes[home as usize].nets.extend(net)
        }
    }
}

/// How often each expression is used, up to twice, and whether it is an operand of another.
/// Also pins what Verilog can only take by name, and notes what synthesis needs.
fn count_uses(module: &mut Module) -> (Vec<u8>, Vec<bool>) {
    let graph = &mut module.graph;
    let (mut uses, mut operands) = (vec![0u8; graph.nodes.len()], vec![false; graph.nodes.len()]);
    let visit = |graph: &mut Graph, uses: &mut [u8], word: Word, simulation: bool| {
        uses[word.0 as usize] = (uses[word.0 as usize] + 1).min(2);
        graph[word].simulation &= simulation;
    };
    each_expression(&module.statements, |word, simulation| visit(graph, &mut uses, word, simulation));
    for word in (0..uses.len() as u32).rev().map(Word) {
        if uses[word.0 as usize] == 0 {
            continue;
        }
        let (kind, simulation) = (graph[word].kind, graph[word].simulation);
        for position in 0..graph.args(word).len() {
            let arg = graph.args(word)[position];
            visit(graph, &mut uses, arg, simulation);
            operands[arg.0 as usize] = true;
            let is_base =
                position == 0 && matches!(kind, Kind::Prim(Prim::Extract { .. } | Prim::Select { .. }));
            // Vivado is known to get arithmetic within an index wrong.
            let is_index =
                matches!((kind, position), (Kind::Prim(Prim::Select { .. }), 1) | (Kind::Word(_), 0));
            let is_arithmetic = matches!(graph[arg].kind, Kind::Prim(Prim::Add | Prim::Sub | Prim::Mul));
            graph[arg].pinned |= is_base || is_index && is_arithmetic;
        }
    }
    (uses, operands)
}

fn is_selection(kind: Kind) -> bool {
    matches!(kind, Kind::Prim(Prim::Extract { .. }))
}

/// Whether writing an expression again costs no more than a name would.
fn is_short(graph: &Graph, word: Word) -> bool {
    match graph[word].kind {
        Kind::Constant(_) => {
            graph.bits(word).is_some_and(|bits| bits.significant_bits() <= 128 || bits.is_ones())
        }
        Kind::Text(_) => graph.args(word).is_empty(),
        kind => is_selection(kind),
    }
}

fn add_wire(module: &mut Module, word: Word) {
    let node = &module.graph[word];
    let name = module.namespace.fresh(node.hint.unwrap_or(ident!("_GEN")));
    let is_procedural = module.scopes[node.scope as usize].home != node.scope;
    let mut net =
        Net::new(name, if is_procedural { NetKind::Variable } else { NetKind::Wire }, node.width, node.loc);
    net.stride = if let Kind::Array(stride) = node.kind { Some(stride) } else { None };
    net.attributes = module.expression_attributes.remove(&word).unwrap_or_default();
    module.graph[word].net = Some(module.nets.len() as u32);
    module.nets.push(net);
}
