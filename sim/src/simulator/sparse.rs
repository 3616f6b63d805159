//! Memories that are too large to hold. Only the pages that have been written exist.
//!
//! The engines know nothing of them. To those, each read is an input, which is looked up here whenever
//! its address has been computed. Each write port is read like an output, when its domain fires.

use super::Simulator;
use gatewright_dialects::word::Word;
use gatewright_ir::Bits;
use gatewright_netlist::{Domain, Kind, Netlist, Write};
use rustc_hash::FxHashMap;

/// The words in a page.
const PAGE: u64 = 64;

/// The ports of all sparse memories.
#[derive(Clone, Default)]
pub(super) struct Ports {
    /// Each is the word that is read, its memory, and its address.
    reads: Vec<(Word, u32, Word)>,
    /// Each is the domain, the memory and the port. Of those of one memory, the later wins.
    writes: Vec<(u32, u32, Write)>,
}

impl Ports {
    /// Those of the memories that a `live` word reads.
    pub(super) fn new(netlist: &Netlist, live: &[bool]) -> Self {
        let mut ports = Self::default();
        for (word, node) in netlist.graph.iter().filter(|(word, _)| live[word.0 as usize]) {
            if let Kind::Read(memory) = node.kind
                && netlist.memories[memory as usize].is_sparse()
            {
                ports.reads.push((word, memory, node.args[0]));
            }
        }
        for (memory, index) in netlist.memories.iter().zip(0..).filter(|(memory, _)| memory.is_sparse()) {
            if ports.has(index) {
                ports.writes.extend(memory.writes.iter().map(|&write| (memory.domain, index, write)));
            }
        }
        ports
    }

    pub(super) fn is_empty(&self) -> bool {
        self.reads.is_empty()
    }

    pub(super) fn has(&self, memory: u32) -> bool {
        self.reads.iter().any(|read| read.1 == memory)
    }

    /// The words that must have slots.
    pub(super) fn watched(&self) -> impl Iterator<Item = Word> {
        self.reads.iter().map(|read| read.2).chain(self.writes.iter().flat_map(|write| write.2.words()))
    }
}

/// The words of all sparse memories.
#[derive(Clone, Default)]
pub(super) struct Pages {
    /// By memory and number. Each holds the limbs of its words in a row.
    pages: FxHashMap<(u32, u64), Box<[u64]>>,
    /// With one, a word that has not been written is random, and not zero.
    pub(super) seed: Option<u64>,
}

impl Pages {
    pub(super) fn read(&self, netlist: &Netlist, memory: u32, address: u64) -> Bits {
        let width = netlist.memories[memory as usize].width;
        let Some(page) = self.pages.get(&(memory, address / PAGE)) else {
            return unwritten(netlist, memory, address, self.seed);
        };
        let limbs = width.div_ceil(64) as usize;
        Bits::from_words(width, page[(address % PAGE) as usize * limbs..][..limbs].iter().copied())
    }

    pub(super) fn write(&mut self, netlist: &Netlist, memory: u32, address: u64, word: &Bits) {
        let (first, seed) = (address - address % PAGE, self.seed);
        let words = (0..PAGE).map(|offset| unwritten(netlist, memory, first + offset, seed));
        let new_page = || words.flat_map(|word| word.words().to_vec()).collect();
        let page = self.pages.entry((memory, address / PAGE)).or_insert_with(new_page);
        let limbs = word.words().len();
        page[(address % PAGE) as usize * limbs..][..limbs].copy_from_slice(word.words());
    }
}

fn unwritten(netlist: &Netlist, memory: u32, address: u64, seed: Option<u64>) -> Bits {
    let declared = &netlist.memories[memory as usize];
    let is_free =
        address < declared.depth && !declared.initialised.iter().any(|range| range.contains(&address));
    let Some(seed) = seed.filter(|_| is_free) else { return Bits::zero(declared.width) };
    let own_seed = fastrand::Rng::with_seed(seed ^ u64::from(memory) << 32).u64(..) ^ address;
    crate::random::bits(&mut fastrand::Rng::with_seed(own_seed), declared.width)
}

impl Simulator {
    /// Gives each read the word at its address.
    #[inline]
    pub(super) fn look_up_sparse_reads(&mut self) {
        for index in 0..self.sparse.reads.len() {
            let (read, memory, address) = self.sparse.reads[index];
            let address = self.value(address).to_u64().unwrap_or(u64::MAX);
            self.store(read, &self.progress.pages.read(&self.netlist, memory, address));
        }
    }

    /// Runs the write ports of the domains that fire, and those of the free domain.
    #[inline]
    pub(super) fn write_sparse_memories(&mut self) {
        for index in 0..self.sparse.writes.len() {
            let (domain, memory, port) = self.sparse.writes[index];
            if domain != Domain::FREE && !self.firing.contains(&domain) {
                continue;
            }
            let [address, data, mask] = port.words().map(|word| self.value(word));
            if let Some(address) = address.to_u64().filter(|_| !mask.is_zero()) {
                let kept = &self.progress.pages.read(&self.netlist, memory, address) & &!&mask;
                self.progress.pages.write(&self.netlist, memory, address, &(&kept | &(&data & &mask)));
            }
        }
    }
}
