//! Which variables a run has relied on. They keep the values that they have had in it, and the others are
//! free to change.

use crate::model::aig::{Aig, Lit};

pub(super) struct Pins {
    /// For each node, its value in the run, and whether that is certain.
    levels: Vec<bool>,
    is_pinned: Vec<bool>,
    /// Whether no more variables will be pinned.
    pub(super) is_closed: bool,
}

impl Pins {
    pub(super) fn new() -> Self {
        Self { levels: vec![false], is_pinned: vec![true], is_closed: false }
    }

    /// A new variable, which has this value in the run.
    pub(super) fn variable(&mut self, aig: &mut Aig, level: bool) -> Lit {
        self.catch_up(aig);
        self.levels.push(level);
        self.is_pinned.push(false);
        aig.input()
    }

    fn catch_up(&mut self, aig: &Aig) {
        for node in self.levels.len()..aig.len() {
            let args = aig.gate(node).expect("each input is a variable");
            self.levels.push(args.iter().all(|&arg| self.level(arg)));
        }
        self.is_pinned.resize(aig.len(), false);
    }

    /// The value of a variable in the run.
    pub(super) fn level(&self, lit: Lit) -> bool {
        self.levels[lit.node()] != lit.is_inverted()
    }

    /// A constant, if a literal is certain.
    pub(super) fn resolve(&self, lit: Lit) -> Lit {
        match self.is_pinned.get(lit.node()) {
            Some(true) => Lit::FALSE.invert_if(self.level(lit)),
            _ => lit,
        }
    }

    /// What a register or a memory takes for a literal. To move a variable is not to rely on it.
    #[inline]
    pub(super) fn store(&mut self, aig: &Aig, lit: Lit) -> Lit {
        if aig.gate(lit.node()).is_some() { self.pin(aig, lit) } else { self.resolve(lit) }
    }

    /// Pins enough variables to make a literal constant.
    pub(super) fn pin(&mut self, aig: &Aig, lit: Lit) -> Lit {
        if lit.node() == 0 || self.is_closed {
            return lit;
        }
        self.catch_up(aig);
        let mut pending = vec![lit.node()];
        while let Some(node) = pending.pop() {
            match aig.gate(node) {
                _ if std::mem::replace(&mut self.is_pinned[node], true) => {}
                Some(args) if self.levels[node] => pending.extend(args.map(Lit::node)),
                Some(args) => {
                    let falsehoods = args.into_iter().filter(|&arg| !self.level(arg)).map(Lit::node);
                    pending.extend(falsehoods.min_by_key(|&arg| !self.is_pinned[arg]));
                }
                None => {}
            }
        }
        self.resolve(lit)
    }
}
