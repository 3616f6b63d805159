//! Register correspondence: the bits of state that are always equal, opposite or constant.
//!
//! A guess holds in the initial state by construction. It is split until one step from any state
//! that obeys it leads to another that does, which makes it an invariant.

use crate::aig::{Lit, skewed};
use crate::sweep::{Effort, Outcome, sweep};
use crate::system::{CLOCK_LEVEL, System};
use crate::unroll::{Start, Step, Unroller};
use itertools::Itertools;
use rustc_hash::FxHashMap;

const CONSTANT: u32 = u32::MAX;
/// How many rounds of simulation in a row must split nothing before the solver is asked.
const QUIET_ROUNDS: u32 = 6;

/// Bits of state, in classes. Those of a class differ from their initial values together.
#[derive(Clone, PartialEq)]
pub(crate) struct Classes {
    initial: Vec<bool>,
    /// For each bit, the first of its class, or [`CONSTANT`].
    leaders: Vec<u32>,
    /// For each memory, an earlier one with the same contents.
    pub(crate) twins: Vec<Option<usize>>,
}

impl Classes {
    /// The boldest guess: nothing ever changes.
    pub(crate) fn all_constant(system: &System) -> Self {
        let bits = system
            .registers
            .iter()
            .flat_map(|register| (0..register.initial.width()).map(|bit| register.initial.bit(bit)));
        let initial = bits.collect_vec();
        Self {
            leaders: vec![CONSTANT; initial.len()],
            initial,
            twins: system.memories.iter().map(|memory| memory.twin).collect(),
        }
    }

    /// Two registers of one name are equal, and those without a namesake are constant.
    pub(crate) fn by_name(system: &System) -> Self {
        let mut classes = Self::all_constant(system);
        let (mut waiting, mut start) = (FxHashMap::default(), 0);
        for register in &system.registers {
            let width = register.initial.width();
            if let Some(other) = waiting.remove(&(&register.name, width)) {
                for bit in 0..width {
                    classes.leaders[(other + bit) as usize] = other + bit;
                    classes.leaders[(start + bit) as usize] = other + bit;
                }
            } else if register.name.starts_with(CLOCK_LEVEL) {
                classes.leaders[start as usize] = start;
            } else {
                waiting.insert((&register.name, width), start);
            }
            start += width;
        }
        classes
    }

    /// No guess at all.
    pub(crate) fn unrelated(system: &System) -> Self {
        let classes = Self::all_constant(system);
        Self {
            leaders: (0..classes.leaders.len() as u32).collect(),
            twins: vec![None; classes.twins.len()],
            ..classes
        }
    }

    pub(crate) fn initial(&self, bit: usize) -> bool {
        self.initial[bit]
    }

    /// A state that obeys the classes, given the first bit of each.
    pub(crate) fn impose(&self, mut leader: impl FnMut(usize) -> Lit) -> Vec<Lit> {
        let mut state: Vec<Lit> = Vec::with_capacity(self.leaders.len());
        for (bit, &first) in self.leaders.iter().enumerate() {
            state.push(match first as usize {
                _ if first == CONSTANT => Lit::FALSE.invert_if(self.initial[bit]),
                first if first == bit => leader(bit),
                first => state[first].invert_if(self.initial[first] != self.initial[bit]),
            });
        }
        state
    }

    /// Parts the bits that differ in some lane of a state, and says whether there were any.
    fn split(&mut self, state: &[Lit], values: &[u64]) -> bool {
        let change = |bit: usize| state[bit].invert_if(self.initial[bit]).value(values);
        let (mut parts, mut any) = (FxHashMap::default(), false);
        for (bit, leader) in self.leaders.iter_mut().enumerate() {
            if change(bit) != if *leader == CONSTANT { 0 } else { change(*leader as usize) } {
                *leader = *parts.entry((*leader, change(bit))).or_insert(bit as u32);
                any = true;
            }
        }
        any
    }
}

/// Splits guesses about one system.
pub(crate) struct Refiner<'a> {
    system: &'a System,
    input_widths: &'a [u32],
    /// A step from any state at all, and that state, once a guess has turned out wrong.
    free_step: Option<(crate::aig::Aig, Vec<Lit>, Step)>,
    random: fastrand::Rng,
}

pub(crate) struct Invariant {
    pub(crate) classes: Classes,
    /// The claims that do not follow from it.
    pub(crate) open_claims: Vec<usize>,
    /// Whether more effort would find no more.
    pub(crate) is_final: bool,
}

impl<'a> Refiner<'a> {
    pub(crate) fn new(system: &'a System, input_widths: &'a [u32]) -> Self {
        Self { system, input_widths, free_step: None, random: fastrand::Rng::with_seed(0) }
    }

    /// The invariant that is left of a guess, unless time runs out.
    pub(crate) fn refine(&mut self, mut classes: Classes, effort: Effort) -> Option<Invariant> {
        let (mut is_final, mut is_refuted) = (true, vec![false; self.system.claims.len()]);
        while !effort.is_over() {
            let mut unroller = Unroller::new(self.system, &classes, Start::Anywhere);
            let step = unroller.step(self.input_widths);
            let bits = step.next.iter().zip(classes.impose(|bit| step.next[bit])).enumerate();
            let mut goals =
                bits.map(|(bit, (&own, expected))| (Goal::Bit(bit), [own, expected])).collect_vec();
            for (memory, twin) in classes.twins.iter().enumerate() {
                let pairs = twin.map(|twin| unroller.stay_equal(&step, [twin, memory])).unwrap_or_default();
                goals.extend(pairs.into_iter().map(|pair| (Goal::Twin(memory), pair)));
            }
            goals.extend(
                step.claims
                    .iter()
                    .filter(|(claim, _)| !is_refuted[*claim])
                    .map(|&(claim, pair)| (Goal::Claim(claim), pair)),
            );
            let aig = unroller.aig;
            if aig.is_full() {
                return None;
            }
            let pairs = goals.iter().map(|goal| goal.1).collect_vec();
            let before = classes.clone();
            let failed = match sweep(&aig, &pairs, effort, 64) {
                Outcome::Differ(values) => {
                    classes.split(&step.next, &values);
                    let differs =
                        |&index: &usize| pairs[index][0].value(&values) != pairs[index][1].value(&values);
                    (0..pairs.len())
                        .filter(differs)
                        .filter(|&index| !matches!(goals[index].0, Goal::Bit(_)))
                        .collect()
                }
                Outcome::Equal { except } => {
                    is_final &= except.is_empty();
                    if except.iter().all(|&index| matches!(goals[index].0, Goal::Claim(_))) {
                        except
                            .iter()
                            .for_each(|&index| goals[index].0.give_up(&mut classes, &mut is_refuted));
                        return Some(Invariant {
                            classes,
                            open_claims: is_refuted.iter().positions(|&it| it).collect(),
                            is_final,
                        });
                    }
                    except
                }
            };
            failed.into_iter().for_each(|index| goals[index].0.give_up(&mut classes, &mut is_refuted));
            if classes != before {
                self.simulate(&mut classes, effort);
            }
        }
        None
    }

    /// One split leads to others, and simulation finds most of those for far less than the solver.
    fn simulate(&mut self, classes: &mut Classes, effort: Effort) {
        let (aig, state, step) = self.free_step.get_or_insert_with(|| {
            let free = Classes { twins: classes.twins.clone(), ..Classes::unrelated(self.system) };
            let mut unroller = Unroller::new(self.system, &free, Start::Anywhere);
            let step = unroller.step(self.input_widths);
            (unroller.aig, unroller.state, step)
        });
        let (mut quiet, mut values, mut lanes) = (0, Vec::new(), vec![0; state.len() + 1]);
        while quiet < QUIET_ROUNDS && !effort.is_over() {
            // The bits of the state are the first nodes.
            for (lit, imposed) in state.iter().zip(classes.impose(|bit| state[bit])) {
                lanes[lit.node()] =
                    if *lit == imposed { skewed(&mut self.random) } else { imposed.value(&lanes) };
            }
            // Turning the lanes pairs every skew of the inputs with every skew of the state.
            let turn = 8 * self.random.u32(..8);
            aig.simulate(&mut values, |node| {
                lanes.get(node).copied().unwrap_or_else(|| skewed(&mut self.random).rotate_left(turn))
            });
            quiet = if classes.split(&step.next, &values) { 0 } else { quiet + 1 };
        }
    }
}

/// Why two literals should be equal.
#[derive(Clone, Copy)]
enum Goal {
    Bit(usize),
    Twin(usize),
    Claim(usize),
}

impl Goal {
    fn give_up(self, classes: &mut Classes, is_refuted: &mut [bool]) {
        match self {
            Self::Bit(bit) => classes.leaders[bit] = bit as u32,
            Self::Twin(memory) => classes.twins[memory] = None,
            Self::Claim(claim) => is_refuted[claim] = true,
        }
    }
}
