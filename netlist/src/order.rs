//! Turns nodes in any order, with cycles, into an acyclic [`Graph`].
//!
//! Words that depend on one another are taken apart into bits. If a bit still depends on itself,
//! that is a combinational loop.

use crate::limits;
use crate::{Graph, Kind, Node};
use gatewright_dialects::word::{Prim, Word, Words};
use gatewright_ir::Bits;
use rustc_hash::{FxHashMap, FxHashSet};

/// Why nodes have no order.
pub(crate) enum Tangle {
    /// Each of these depends on the next, and the last on the first.
    Loop(Vec<Word>),
    /// The cycle through this node is past [`limits::CYCLE_STEPS`].
    TooLarge(Word),
}

const UNSET: Word = Word(u32::MAX);

/// The graph, and the word in it for each of `nodes`.
pub(crate) fn order(nodes: &[Node]) -> Result<(Graph, Vec<Word>), Tangle> {
    let mut sorter = Sorter { nodes, graph: Graph::default(), words: vec![UNSET; nodes.len()], steps: 0 };
    // Tarjan's algorithm, which finds each strongly connected component after those that it uses.
    let (mut lowest, mut count) = (vec![0u32; nodes.len()], 0);
    let (mut open, mut path) = (Vec::new(), Vec::<(usize, usize, u32)>::new());
    for root in 0..nodes.len() {
        let mut entering = (lowest[root] == 0).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                count += 1;
                lowest[node] = count;
                open.push(node);
                path.push((node, 0, count));
            }
            let Some(&mut (node, ref mut next, number)) = path.last_mut() else { break };
            if let Some(arg) = nodes[node].args.get(*next).map(|arg| arg.0 as usize) {
                if lowest[arg] == 0 {
                    entering = Some(arg);
                    continue;
                }
                if sorter.words[arg] == UNSET {
                    lowest[node] = lowest[node].min(lowest[arg]);
                }
                *next += 1;
                continue;
            }
            path.pop();
            if lowest[node] == number {
                let start = open.iter().rposition(|&other| other == node).expect("the node is open");
                sorter.add_component(&open[start..])?;
                open.truncate(start);
            }
        }
    }
    Ok((sorter.graph, sorter.words))
}

struct Sorter<'a> {
    nodes: &'a [Node],
    graph: Graph,
    words: Vec<Word>,
    steps: u64,
}

/// A bit of a node, or with `None` the whole of one whose bits all depend on all of its arguments.
type Piece = (Word, Option<u32>);

impl Sorter<'_> {
    fn add_component(&mut self, members: &[usize]) -> Result<(), Tangle> {
        if let [only] = *members
            && let Node { kind, width, args } = &self.nodes[only]
            && !args.contains(&Word(only as u32))
        {
            let args: smallvec::SmallVec<[Word; 4]> =
                args.iter().map(|arg| self.words[arg.0 as usize]).collect();
            self.words[only] = self.graph.add(kind.clone(), *width, &args);
            return Ok(());
        }
        let mut splitter = Splitter { sorter: self, pieces: FxHashMap::default(), missing: Vec::new() };
        let mut joined = Vec::new();
        for &member in members {
            let (node, width) = (Word(member as u32), splitter.sorter.nodes[member].width);
            (0..width).try_for_each(|bit| splitter.resolve((node, Some(bit))))?;
            joined.push(splitter.range(node, 0..width).expect("every bit has been resolved"));
        }
        members.iter().zip(joined).for_each(|(&member, word)| self.words[member] = word);
        Ok(())
    }
}

struct Splitter<'a, 'b> {
    sorter: &'a mut Sorter<'b>,
    pieces: FxHashMap<Piece, Word>,
    /// What the last attempt to build a piece lacked.
    missing: Vec<Piece>,
}

impl Splitter<'_, '_> {
    fn resolve(&mut self, root: Piece) -> Result<(), Tangle> {
        let (mut pending, mut waiting) = (vec![root], FxHashSet::default());
        while let Some(&piece) = pending.last() {
            self.sorter.steps += 1;
            if self.sorter.steps > limits::CYCLE_STEPS {
                return Err(Tangle::TooLarge(root.0));
            }
            if let Some(word) = self.pieces.get(&piece).copied().or_else(|| self.build(piece)) {
                self.pieces.insert(piece, word);
                self.missing.clear();
                waiting.remove(&piece);
                pending.pop();
                continue;
            }
            waiting.insert(piece);
            if let Some(again) = self.missing.iter().find(|piece| waiting.contains(piece)) {
                let start = pending.iter().rposition(|piece| piece == again).unwrap_or(0);
                let path = pending[start..].iter().filter(|piece| waiting.contains(piece));
                return Err(Tangle::Loop(path.map(|piece| piece.0).collect()));
            }
            pending.append(&mut self.missing);
        }
        Ok(())
    }

    fn piece(&mut self, piece: Piece) -> Option<Word> {
        self.sorter.steps += 1;
        let found = self.pieces.get(&piece).copied();
        self.missing.extend(found.is_none().then_some(piece));
        found
    }

    fn width(&self, node: Word) -> u32 {
        self.sorter.nodes[node.0 as usize].width
    }

    fn range(&mut self, node: Word, bits: std::ops::Range<u32>) -> Option<Word> {
        let outside = self.sorter.words[node.0 as usize];
        if outside != UNSET {
            return Some(self.sorter.graph.extract(outside, bits.start, bits.len() as u32));
        }
        let parts: Vec<_> = bits.rev().map(|bit| self.piece((node, Some(bit)))).collect();
        self.apply(Prim::Concat, parts)
    }

    fn bit(&mut self, node: Word, bit: u32) -> Option<Word> {
        if bit < self.width(node) {
            self.range(node, bit..bit + 1)
        } else {
            Some(self.sorter.graph.int(1, 0))
        }
    }

    fn whole(&mut self, node: Word) -> Option<Word> {
        self.range(node, 0..self.width(node))
    }

    fn apply(&mut self, prim: Prim, args: Vec<Option<Word>>) -> Option<Word> {
        Some(self.sorter.graph.apply(prim, &args.into_iter().collect::<Option<Vec<_>>>()?))
    }

    fn number(&self, word: Word) -> Option<u32> {
        self.sorter.graph.bits(word).map(|bits| bits.clamped(u32::MAX))
    }

    /// Builds a piece from only the bits that it depends on, if those have been built.
    fn build(&mut self, (node, bit): Piece) -> Option<Word> {
        let Node { kind, width, args } = &self.sorter.nodes[node.0 as usize];
        let Some(bit) = bit else {
            let args: Vec<_> = args.iter().map(|&arg| self.whole(arg)).collect();
            return Some(self.sorter.graph.add(
                kind.clone(),
                *width,
                &args.into_iter().collect::<Option<Vec<_>>>()?,
            ));
        };
        let (word, position) = match *kind {
            Kind::Prim(prim @ (Prim::And | Prim::Or | Prim::Xor)) => {
                let bits: Vec<_> = args.iter().map(|&arg| self.bit(arg, bit)).collect();
                let decides = |bits: &Bits| prim != Prim::Xor && bits.is_ones() == (prim == Prim::Or);
                let deciding =
                    bits.iter().flatten().find(|&&word| self.sorter.graph.bits(word).is_some_and(decides));
                return deciding.copied().or_else(|| self.apply(prim, bits));
            }
            Kind::Prim(Prim::Mux) => {
                let cond = self.whole(args[0])?;
                if let Some(level) = self.number(cond) {
                    return self.bit(args[2 - level as usize], bit);
                }
                let args = vec![Some(cond), self.bit(args[1], bit), self.bit(args[2], bit)];
                return self.apply(Prim::Mux, args);
            }
            Kind::Prim(Prim::Extract { low, .. }) => return self.bit(args[0], low + bit),
            Kind::Prim(Prim::Replicate(_)) => return self.bit(args[0], bit % self.width(args[0])),
            Kind::Prim(Prim::Concat) => {
                let mut rest = bit;
                for &part in args.iter().rev() {
                    match rest.checked_sub(self.width(part)) {
                        Some(beyond) => rest = beyond,
                        None => return self.bit(part, rest),
                    }
                }
                unreachable!("a concatenation is as wide as its parts")
            }
            Kind::Prim(prim @ (Prim::Add | Prim::Sub | Prim::Mul)) => {
                let lower = args.iter().map(|&arg| self.range(arg, 0..bit + 1)).collect();
                (self.apply(prim, lower)?, bit)
            }
            Kind::Prim(prim @ (Prim::Shl | Prim::ShrU | Prim::ShrS)) => {
                let amount = self.whole(args[1])?;
                let (bits, position) = match (prim, self.number(amount)) {
                    (Prim::Shl, Some(by)) => return self.bit(args[0], bit.checked_sub(by).unwrap_or(*width)),
                    (Prim::ShrU, Some(by)) => return self.bit(args[0], bit.saturating_add(by)),
                    (_, Some(by)) => return self.bit(args[0], bit.saturating_add(by).min(width - 1)),
                    (Prim::Shl, None) => (0..bit + 1, bit),
                    (_, None) => (bit..*width, 0),
                };
                let shifted = vec![self.range(args[0], bits), Some(amount)];
                (self.apply(prim, shifted)?, position)
            }
            Kind::Prim(Prim::Select { stride, .. }) => {
                let index = self.whole(args[1])?;
                if let Some(index) = self.number(index) {
                    return self.bit(args[0], index.saturating_mul(stride).saturating_add(bit));
                }
                let column = (bit..self.width(args[0])).step_by(stride.max(1) as usize).rev();
                let column = column.map(|bit| self.bit(args[0], bit)).collect();
                let args = vec![self.apply(Prim::Concat, column), Some(index)];
                return self.apply(Prim::Select { stride: 1, width: 1 }, args);
            }
            Kind::Prim(Prim::Inject) => {
                let (index, stride) = (self.whole(args[1])?, self.width(args[2]).max(1));
                let element = bit / stride;
                let index = self.sorter.graph.extract(index, 0, self.sorter.graph[index].width.max(32));
                let here = self.sorter.graph.int(self.sorter.graph[index].width, element.into());
                let chosen = self
                    .sorter
                    .graph
                    .apply(Prim::Compare(gatewright_dialects::comb::Predicate::Eq), &[index, here]);
                let args = match self.number(chosen) {
                    Some(0) => return self.bit(args[0], bit),
                    Some(_) => return self.bit(args[2], bit % stride),
                    None => vec![Some(chosen), self.bit(args[2], bit % stride), self.bit(args[0], bit)],
                };
                return self.apply(Prim::Mux, args);
            }
            _ => (self.piece((node, None))?, bit),
        };
        Some(self.sorter.graph.extract(word, position, 1))
    }
}
