//! What sequences and properties mean on a finite trace, straight from IEEE 1800, annex F.
//!
//! The standard extends a trace for ever with cycles in which every bit is as wished, or none is. An
//! attempt has failed if it does not hold even with the first kind. `not` swaps the two kinds.

/// How far a match may reach. It is well beyond the shortest match of any sequence that is drawn.
const HORIZON: usize = 48;

/// `least` or more, up to `least + more` if there is a bound.
#[derive(Clone, Copy, Debug)]
pub(super) struct Count {
    pub(super) least: usize,
    pub(super) more: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) enum Sequence {
    /// A bit of the input.
    Bit(u32),
    True,
    Delay(Count, Box<Sequence>),
    Concat(Box<Sequence>, Box<Sequence>),
    Repeat(Count, Box<Sequence>),
    Goto(Count, u32),
    NonConsecutive(Count, u32),
    And(Box<Sequence>, Box<Sequence>),
    Or(Box<Sequence>, Box<Sequence>),
    Intersect(Box<Sequence>, Box<Sequence>),
}

#[derive(Clone, Debug)]
pub(super) enum Property {
    Constant(bool),
    Plain(Sequence),
    Weak(Sequence),
    Strong(Sequence),
    Not(Box<Property>),
    And(Box<Property>, Box<Property>),
    Or(Box<Property>, Box<Property>),
    Implication(Sequence, Box<Property>),
    Until(Box<Property>, Box<Property>),
    Eventually(Box<Property>),
}

/// Whether the attempt that starts in any cycle of `cycles` has failed by their end.
pub(super) fn has_failed(property: &Property, cycles: &[u64]) -> bool {
    Trace { cycles, is_wishful: true }.holds(property)[..cycles.len()].contains(&false)
}

#[derive(Clone, Copy)]
struct Trace<'a> {
    /// The input in each cycle.
    cycles: &'a [u64],
    /// Which kind of cycle follows them.
    is_wishful: bool,
}

/// For each start, the set of positions at which a match has just ended. An empty match ends at its start.
type Matches = [u64; HORIZON];

fn positions(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The ends of the matches from `start` that have at least one cycle.
fn ends(matches: &Matches, start: usize) -> impl Iterator<Item = usize> {
    positions(matches[start] & !(1 << start))
}

fn each_start(ends: impl Fn(usize) -> u64) -> Matches {
    std::array::from_fn(ends)
}

/// `a ##1 b`
fn then(a: &Matches, b: &Matches) -> Matches {
    each_start(|start| positions(a[start]).fold(0, |all, middle| all | b[middle]))
}

/// `a ##0 b`
fn fused(a: &Matches, b: &Matches) -> Matches {
    each_start(|start| ends(a, start).fold(0, |all, end| all | b[end - 1] & !(1 << (end - 1))))
}

fn either(a: &Matches, b: &Matches) -> Matches {
    each_start(|start| a[start] | b[start])
}

fn repeated(once: &Matches, count: Count) -> Matches {
    let empty = each_start(|start| 1 << start);
    let least = (0..count.least).fold(empty, |so_far, _| then(&so_far, once));
    let Some(more) = count.more else {
        let mut any_number = empty;
        for start in (0..HORIZON).rev() {
            any_number[start] |= ends(once, start).fold(0, |all, end| all | any_number[end]);
        }
        return then(&least, &any_number);
    };
    (0..more).fold(least, |so_far, _| either(&so_far, &then(&so_far, once)))
}

const ANY_NUMBER: Count = Count { least: 0, more: None };

impl Trace<'_> {
    fn dual(self) -> Self {
        Self { is_wishful: !self.is_wishful, ..self }
    }

    /// One cycle whose input meets `test`.
    fn cycle(self, test: impl Fn(u64) -> bool) -> Matches {
        let fits = |start: usize| self.cycles.get(start).map_or(self.is_wishful, |&input| test(input));
        each_start(|start| if start + 1 < HORIZON && fits(start) { 2 << start } else { 0 })
    }

    fn level(self, bit: u32, level: u64) -> Matches {
        self.cycle(|input| input >> bit & 1 == level)
    }

    fn goto(self, count: Count, bit: u32) -> Matches {
        repeated(&then(&repeated(&self.level(bit, 0), ANY_NUMBER), &self.level(bit, 1)), count)
    }

    fn matches(self, sequence: &Sequence) -> Matches {
        match sequence {
            Sequence::Bit(bit) => self.level(*bit, 1),
            Sequence::True => self.cycle(|_| true),
            Sequence::Delay(count, s) => then(&repeated(&self.cycle(|_| true), *count), &self.matches(s)),
            Sequence::Concat(a, b) => match &**b {
                Sequence::Delay(count, b) => self.apart(&self.matches(a), *count, &self.matches(b)),
                _ => fused(&self.matches(a), &self.matches(b)),
            },
            Sequence::Repeat(count, s) => repeated(&self.matches(s), *count),
            Sequence::Goto(count, bit) => self.goto(*count, *bit),
            Sequence::NonConsecutive(count, bit) => {
                then(&self.goto(*count, *bit), &repeated(&self.level(*bit, 0), ANY_NUMBER))
            }
            Sequence::Or(a, b) => either(&self.matches(a), &self.matches(b)),
            Sequence::Intersect(a, b) => {
                let (a, b) = (self.matches(a), self.matches(b));
                each_start(|start| a[start] & b[start])
            }
            Sequence::And(a, b) => {
                let (a, b) = (self.matches(a), self.matches(b));
                let not_before = |ends: u64| positions(ends).next().map_or(0, |first| u64::MAX << first);
                each_start(|start| a[start] & not_before(b[start]) | b[start] & not_before(a[start]))
            }
        }
    }

    /// `a ##[count] b`
    fn apart(self, a: &Matches, count: Count, b: &Matches) -> Matches {
        let with_gap = |gap| then(&then(a, &repeated(&self.cycle(|_| true), gap)), b);
        match count {
            Count { least: 0, more: Some(0) } => fused(a, b),
            Count { least: 0, more } => {
                either(&fused(a, b), &with_gap(Count { least: 0, more: more.map(|more| more - 1) }))
            }
            Count { least, more } => with_gap(Count { least: least - 1, more }),
        }
    }

    /// Whether a property holds from each cycle on. The last entry stands for all cycles after the trace.
    fn holds(self, property: &Property) -> Vec<bool> {
        let last = self.cycles.len();
        let from_each = |holds: &dyn Fn(usize) -> bool| (0..=last).map(holds).collect();
        let has_match = |matches: Matches| from_each(&|start| ends(&matches, start).next().is_some());
        match property {
            Property::Constant(value) => has_match(self.cycle(|_| *value)),
            Property::Plain(s) | Property::Weak(s) | Property::Strong(s) => has_match(self.matches(s)),
            Property::Not(p) => self.dual().holds(p).into_iter().map(|holds| !holds).collect(),
            Property::And(p, q) => {
                self.holds(p).into_iter().zip(self.holds(q)).map(|(p, q)| p && q).collect()
            }
            Property::Or(p, q) => self.holds(p).into_iter().zip(self.holds(q)).map(|(p, q)| p || q).collect(),
            Property::Implication(s, p) => {
                let (matches, p) = (self.dual().matches(s), self.holds(p));
                from_each(&|start| ends(&matches, start).all(|end| p[last.min(end - 1)]))
            }
            Property::Until(p, q) => {
                let (p, q) = (self.holds(p), self.holds(q));
                from_each(&|start| (start..=last).take_while(|&cycle| !q[cycle]).all(|cycle| p[cycle]))
            }
            Property::Eventually(p) => {
                let p = self.holds(p);
                from_each(&|start| p[start..].contains(&true))
            }
        }
    }
}
