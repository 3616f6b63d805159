//! Decides whether pairs of literals are equal.
//!
//! The graph is rebuilt from its inputs on. A gate that behaves like an earlier one in simulation,
//! and is proved equal to it, is replaced by it. Where two designs differ only locally, each
//! difference thus heals near where it arises, and what follows it is the same gates again.

use crate::aig::{Aig, Lit, skewed};
use crate::window::{Answer, Model, Window};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::time::Instant;

/// Rounds of 64 patterns that tell gates apart.
const ROUNDS: usize = 12;
/// How many gates that behave alike are remembered.
const CLASS: usize = 3;

/// How hard to try.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// Each takes a few times as long as the last.
    pub(crate) level: u32,
    pub(crate) deadline: Instant,
}

impl Effort {
    pub(crate) fn is_over(self) -> bool {
        Instant::now() >= self.deadline
    }

    fn scaled(self, base: i32) -> i32 {
        base.saturating_mul(4i32.saturating_pow(self.level))
    }
}

pub(crate) enum Outcome {
    /// All pairs are equal but those at these positions, which are undecided.
    Equal { except: Vec<usize> },
    /// The value of each node in 64 lanes, in some of which a pair differs.
    Differ(Vec<u64>),
}

/// Stops once the solver has found `wanted` differences, of which 64 can be shown.
pub(crate) fn sweep(aig: &Aig, pairs: &[[Lit; 2]], effort: Effort, wanted: usize) -> Outcome {
    let open: Vec<usize> =
        (0..pairs.len()).filter(|&index| aig.is_full() || pairs[index][0] != pairs[index][1]).collect();
    if open.is_empty() || aig.is_full() {
        return Outcome::Equal { except: open };
    }
    let mut random = fastrand::Rng::with_seed(effort.level.into());
    // A signature is of the gate or its complement, whichever is false in the first lane.
    let (mut signatures, mut phases, mut values) = (vec![0u64; aig.len()], Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        aig.simulate(&mut values, |_| skewed(&mut random));
        if open.iter().any(|&index| pairs[index][0].value(&values) != pairs[index][1].value(&values)) {
            return Outcome::Differ(values);
        }
        if round == 0 {
            phases = values.iter().map(|value| value & 1 == 1).collect();
        }
        for ((signature, value), &phase) in signatures.iter_mut().zip(&values).zip(&phases) {
            *signature = (signature.rotate_left(23) ^ value ^ u64::from(phase).wrapping_neg())
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }

    let mut sweeper = Sweeper {
        aig: Aig::new(),
        replacements: vec![Lit::FALSE],
        classes: FxHashMap::default(),
        effort,
        random,
    };
    let mut copies = vec![Lit::FALSE; aig.len()];
    let cone = aig.cone(open.iter().flat_map(|&index| pairs[index]));
    // At first, the earlier design is only a reference: what is equal within it need not be found.
    let earlier = open.iter().map(|&index| pairs[index][0].min(pairs[index][1]));
    let is_reference = aig.cone(earlier.filter(|_| effort.level == 0));
    for node in (1..aig.len()).filter(|&node| cone[node]) {
        if node % 1024 == 0 && effort.is_over() {
            return Outcome::Equal { except: open };
        }
        copies[node] = sweeper.copy(
            aig.gate(node).map(|args| args.map(|arg| arg.through(&copies))),
            signatures[node],
            phases[node],
            is_reference[node],
        );
    }

    let (mut except, mut models) = (Vec::new(), Vec::<Model>::new());
    for index in open {
        match sweeper.decide(pairs[index].map(|lit| lit.through(&copies))) {
            Answer::Equal => {}
            Answer::Differ(model) => models.push(model),
            Answer::Unknown => except.push(index),
        }
        if models.len() == wanted {
            break;
        }
    }
    if models.is_empty() {
        return Outcome::Equal { except };
    }
    let mut lanes: Vec<u64> = (0..sweeper.aig.len()).map(|_| skewed(&mut sweeper.random)).collect();
    for (lane, model) in (0..64).zip(models.iter().cycle()) {
        model
            .iter()
            .for_each(|&(node, value)| lanes[node] = lanes[node] & !(1 << lane) | u64::from(value) << lane);
    }
    aig.simulate(&mut values, |node| {
        if cone[node] { copies[node].value(&lanes) } else { skewed(&mut sweeper.random) }
    });
    Outcome::Differ(values)
}

struct Sweeper {
    aig: Aig,
    /// For each node, itself or an earlier one that is equal.
    replacements: Vec<Lit>,
    classes: FxHashMap<u64, SmallVec<[Lit; CLASS]>>,
    effort: Effort,
    random: fastrand::Rng,
}

impl Sweeper {
    /// Adds a gate, or without `args` an input.
    fn copy(&mut self, args: Option<[Lit; 2]>, signature: u64, phase: bool, is_reference: bool) -> Lit {
        let lit = match args {
            Some([a, b]) => self.aig.and(a, b),
            None => self.aig.input(),
        };
        if lit.node() < self.replacements.len() {
            return lit.through(&self.replacements);
        }
        let (normal, class) =
            (lit.invert_if(phase), self.classes.get(&signature).cloned().unwrap_or_default());
        // Most gates that look constant are only rarely true, and unlike one another.
        let candidates = if signature == 0 { &[Lit::FALSE] } else { &class[..] };
        let equal = candidates
            .iter()
            .rev()
            .find(|&&other| args.is_some() && !is_reference && self.is_locally_equal([other, normal]));
        self.replacements.push(equal.map_or(lit, |other| other.invert_if(phase)));
        if equal.is_none() {
            let class = self.classes.entry(signature).or_default();
            if class.len() == CLASS {
                class.remove(1);
            }
            class.push(normal);
        }
        self.replacements[lit.node()]
    }

    fn is_locally_equal(&mut self, pair: [Lit; 2]) -> bool {
        let (effort, mut window) = (self.effort, Window::new(&self.aig, pair));
        let is_constant = pair[0] == Lit::FALSE;
        let limit = effort.scaled(if is_constant { 12 } else { 200 }) as usize;
        let conflicts = (!is_constant || effort.level > 0).then(|| effort.scaled(100));
        for attempt in 0..3 + 2 * effort.level {
            match attempt {
                0..3 => window.grow(limit),
                _ => window.fill((4 * window.size()).min(limit)),
            }
            match window.compare(conflicts, effort.deadline, &mut self.random) {
                Answer::Equal => return true,
                Answer::Unknown if window.size() < limit && !window.is_whole() => {}
                _ => break,
            }
        }
        false
    }

    fn decide(&mut self, pair: [Lit; 2]) -> Answer {
        if pair[0] == pair[1] {
            return Answer::Equal;
        }
        let (effort, mut window) = (self.effort, Window::new(&self.aig, pair));
        window.grow(1000);
        while !effort.is_over() {
            let conflicts = effort.scaled(if window.is_whole() { 20_000 } else { 2_000 });
            match window.compare(Some(conflicts), effort.deadline, &mut self.random) {
                Answer::Unknown if !window.is_whole() => window.fill(8 * window.size() + 64),
                answer => return answer,
            }
        }
        Answer::Unknown
    }
}
