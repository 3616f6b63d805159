//! The value of any word, computed on demand from the definitions of the primitives.

use crate::{Graph, Kind};
use gatewright_dialects::word::Word;
use gatewright_ir::Bits;
use smallvec::SmallVec;

/// Computes words, and remembers them until it is [cleared](Self::clear).
#[derive(Clone, Default)]
pub struct Evaluator {
    values: Vec<Option<Bits>>,
    filled: Vec<Word>,
}

impl Evaluator {
    /// Forgets every value, in time proportional to their number.
    #[inline]
    pub fn clear(&mut self) {
        for word in self.filled.drain(..) {
            self.values[word.0 as usize] = None;
        }
    }

    /// The value of `root`. `known` must give that of each input and register, and may give any
    /// other; `read` gives the word of a memory at an address.
    pub fn value(
        &mut self,
        graph: &Graph,
        root: Word,
        mut known: impl FnMut(Word) -> Option<Bits>,
        mut read: impl FnMut(u32, &Bits) -> Bits,
    ) -> &Bits {
        self.values.resize(graph.len(), None);
        let mut pending: SmallVec<[Word; 16]> = smallvec::smallvec![root];
        while let Some(word) = pending.pop() {
            let value_of = |word: &Word| self.values[word.0 as usize].as_ref();
            if value_of(&word).is_some() {
                continue;
            }
            let node = &graph[word];
            let args: Option<SmallVec<[&Bits; 4]>> = node.args.iter().map(value_of).collect();
            let value = match (known(word), &node.kind, args) {
                (Some(value), ..) => value,
                (None, _, None) => {
                    pending.push(word);
                    pending.extend_from_slice(&node.args);
                    continue;
                }
                (None, Kind::Constant(bits), _) => bits.clone(),
                (None, Kind::Prim(prim), Some(args)) => prim.eval(&args),
                (None, Kind::Read(memory), Some(args)) => read(*memory, args[0]),
                (None, Kind::Input(_) | Kind::Register(_) | Kind::Unknown(_), _) => Bits::zero(node.width),
            };
            self.values[word.0 as usize] = Some(value);
            self.filled.push(word);
        }
        self.values[root.0 as usize].as_ref().expect("the root has just been computed")
    }
}
