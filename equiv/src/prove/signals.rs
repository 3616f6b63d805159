//! Signal correspondence: the registers, and the gates over them alone, that are always equal.
//!
//! A register that has been moved across logic is equal to a gate of the other design, and to none
//! of its registers. A gate that is always false, such as the test for an unused state, is found too.
//!
//! Classes are guessed by simulation, and split until they hold in any step that follows `depth` in
//! which they do. In each step a gate is replaced by the first of its class, so most of what there
//! is to prove is the same gates.

use crate::effort::Effort;
use crate::model::aig::{Aig, Lit};
use crate::model::classes::Classes;
use crate::model::transition::Transition;
use crate::model::unroll::Start;
use crate::sat::solver::Solver;
use crate::sat::sweep::spread;
use itertools::Itertools;

/// The steps in a row that must split nothing for a simulation to end: the first, and one from a refutation.
const QUIET_STEPS: [u32; 2] = [128, 8];
/// How many refutations are simulated together, and how many questions a round may ask after the first of those.
const MODELS: usize = 16;
const PATIENCE: usize = 64;

/// Whether the goals of `transition` hold in any step that follows `depth` in which they do.
pub(crate) fn is_inductive(transition: &Transition, depth: usize, effort: Effort) -> bool {
    let mut signals = Signals::new(transition, effort);
    signals.simulate(transition.start(), QUIET_STEPS[0]);
    let mut stages = (0..depth).map(|before| (Start::Initial, before)).chain([(Start::Anywhere, depth)]);
    if !stages.all(|(start, before)| signals.refine(start, before)) {
        return false;
    }
    let Frames { aig, assumed, faults, differs, .. } = signals.unroll(Start::Anywhere, depth);
    let mut solver = Solver::new(effort.deadline);
    let signs = differs.iter().enumerate().map(|(step, differs)| differs.invert_if(step < depth));
    let facts = faults.iter().map(|fault| !fault.1).chain([assumed]).chain(signs);
    let facts = facts.map(|fact| solver.literal(&aig, fact)).collect_vec();
    !aig.is_full() && solver.solve(facts, effort.scaled(10_000)) == Some(false)
}

struct Signals<'a> {
    transition: &'a Transition,
    /// The nodes that depend on the state alone, in order. They are the bits of `classes`.
    nodes: Vec<Lit>,
    classes: Classes,
    effort: Effort,
    random: fastrand::Rng,
}

/// Some steps, and then a last.
struct Frames {
    aig: Aig,
    /// Whether the classes hold before the last.
    assumed: Lit,
    /// The state in the last.
    state: Vec<Lit>,
    /// Whether a signal leaves its class in the last.
    faults: Vec<(usize, Lit)>,
    /// For each step, whether a goal fails.
    differs: Vec<Lit>,
}

impl<'a> Signals<'a> {
    fn new(transition: &'a Transition, effort: Effort) -> Self {
        let aig = &transition.aig;
        let mut is_state = vec![false; aig.len()];
        for node in 1..aig.len() {
            let is_over_state = |args: [Lit; 2]| args.iter().all(|arg| is_state[arg.node()]);
            is_state[node] = aig.gate(node).map_or(transition.position(node).is_some(), is_over_state);
        }
        let cone = aig.cone(transition.next.iter().copied().chain([transition.differs]));
        let nodes = (1..aig.len()).filter(|&node| is_state[node] && cone[node]).map(Lit::of).collect_vec();
        let mut values = Vec::new();
        transition.step(&mut transition.start(), &mut values, |_| 0);
        let classes = Classes::constant(nodes.iter().map(|node| node.value(&values) != 0).collect());
        Self { transition, nodes, classes, effort, random: fastrand::Rng::with_seed(0) }
    }

    /// A state that has split the classes obeys what is left of them, so the steps after it refute as well as it does.
    fn simulate(&mut self, state: Vec<u64>, quiet: u32) {
        self.transition
            .wander(state, quiet, self.effort.deadline, |values| self.classes.split(&self.nodes, values));
    }

    /// Splits the classes until they hold after `before` steps in which they do. False if time runs out.
    fn refine(&mut self, start: Start, before: usize) -> bool {
        loop {
            let Frames { aig, assumed, state, mut faults, .. } = self.unroll(start, before);
            let mut solver = Solver::new(self.effort.deadline);
            let assumption = solver.literal(&aig, assumed);
            solver.add([assumption]);
            self.random.shuffle(&mut faults);
            let (mut models, mut hard, mut patience) = (Vec::new(), Vec::new(), PATIENCE);
            for (signal, fault) in faults {
                let question = solver.literal(&aig, fault);
                match solver.solve([question], self.effort.scaled(1_000)) {
                    Some(true) => models.push(solver.justify(&aig, [assumed, fault])),
                    Some(false) => solver.add([-question]),
                    None => hard.push(signal),
                }
                patience -= usize::from(!models.is_empty());
                if models.len() == MODELS || patience == 0 || self.effort.is_over() {
                    break;
                }
            }
            if aig.is_full() || self.effort.is_over() {
                return false;
            }
            if models.is_empty() && hard.is_empty() {
                return true;
            }
            hard.into_iter().for_each(|signal| self.classes.release(signal));
            if !models.is_empty() {
                let (lanes, mut values) = (spread(&models, aig.len(), &mut self.random), Vec::new());
                aig.simulate(&mut values, |node| lanes[node]);
                self.simulate(state.iter().map(|bit| bit.value(&values)).collect(), QUIET_STEPS[1]);
            }
        }
    }

    fn unroll(&self, start: Start, before: usize) -> Frames {
        let (old, mut aig) = (self.transition, Aig::new(Some(self.effort.deadline)));
        let first = |&initial: &bool| {
            if start == Start::Initial { Lit::FALSE.invert_if(initial) } else { aig.input() }
        };
        let mut state = old.initial.iter().map(first).collect_vec();
        let (mut assumed, mut faults, mut differs) = (Lit::TRUE, Vec::<(usize, Lit)>::new(), Vec::new());
        let mut copies = vec![Lit::FALSE; old.aig.len()];
        for step in 0..=before {
            if step > 0 {
                assumed = faults.drain(..).fold(assumed, |all, (_, fault)| aig.and(all, !fault));
                state = old.next.iter().map(|next| next.through(&copies)).collect();
            }
            let mut signals = self.nodes.iter().enumerate().peekable();
            for node in 1..old.aig.len() {
                copies[node] = match (old.aig.gate(node), old.position(node)) {
                    (Some([a, b]), _) => aig.and(a.through(&copies), b.through(&copies)),
                    (None, Some(position)) => state[position],
                    (None, None) => aig.input(),
                };
                let Some((signal, _)) = signals.next_if(|(_, lit)| lit.node() == node) else { continue };
                let expected = self.classes.expected(signal, |leader| self.nodes[leader].through(&copies));
                let own = std::mem::replace(&mut copies[node], expected);
                faults.extend((own != expected).then(|| (signal, aig.xor(own, expected))));
            }
            differs.push(old.differs.through(&copies));
        }
        Frames { aig, assumed, state, faults, differs }
    }
}
