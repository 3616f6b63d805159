//! `case`, `casez` and `casex`.

use super::Process;
use super::branch::{Choice, Guard};
use crate::comb::{Logic, Predicate};
use crate::hw;
use crate::sv::raise::Raiser;
use crate::sv::raise::term::Term;
use crate::sv::{Case, CasePattern, CaseStyle};
use gatewright_ir::{Bits, Op, Result};
use itertools::Itertools;

/// The most patterns that are looked at to learn whether a `case` is full.
const COVER_STEPS: usize = 1 << 24;

/// The values that a pattern matches.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Cube {
    /// The bits that are no wildcards.
    care: Bits,
    bits: Bits,
}

impl Cube {
    /// `None` for a pattern that no value of zeros and ones matches.
    fn of(pattern: &CasePattern, style: Option<CaseStyle>, width: u32) -> Option<Self> {
        let wildcards = match style {
            Some(CaseStyle::IgnoreX) => "xz",
            Some(CaseStyle::IgnoreZ) => "z",
            _ => "",
        };
        let number = |digits: &str| {
            let digits = digits.replace(['x', 'z'], "0");
            Bits::parse(&digits, 2).map_or(Bits::zero(width), |bits| bits.resize(width))
        };
        match pattern {
            CasePattern::Enum(value) => {
                Some(Self { care: Bits::ones(width), bits: Bits::from_u64(width, value.number()?) })
            }
            CasePattern::Digits(digits)
                if digits.chars().all(|c| "01".contains(c) || wildcards.contains(c)) =>
            {
                Some(Self { care: number(&digits.replace('0', "1")), bits: number(digits) })
            }
            _ => None,
        }
    }
}

impl Raiser<'_> {
    pub(super) fn case(&mut self, p: &mut Process, id: Op, case: Case, guard: Guard) -> Result<()> {
        let (op, ty) = (self.b.op(id), self.b.ty(case.selector));
        let width = ty.width().expect("selectors have been checked");
        let default = case.patterns.iter().position(|pattern| *pattern == CasePattern::Default);
        let mut otherwise = default.and_then(|index| op.inner(index));
        let arm = |(index, pattern)| Some((Cube::of(pattern, case.style, width)?, op.inner(index)));
        let arms = case.patterns.iter().enumerate().filter_map(arm);
        let mut arms = arms.unique_by(|(cube, _)| cube.clone()).collect_vec();

        // If some pattern always matches, the last needs no test, and no variable holds its value.
        let is_full = || match hw::enum_names(ty) {
            Some(names) => arms.len() == names.len(),
            None => covers_all(arms.iter().map(|(cube, _)| cube).collect(), width),
        };
        if default.is_none() && is_full() {
            otherwise = arms.pop().and_then(|(_, block)| block);
        }
        let is_exclusive = arms.iter().map(|(cube, _)| &cube.care).all_equal();
        let mut choice = if is_exclusive { Choice::exclusive(guard) } else { Choice::new(guard) };
        let selector = self.operand(p, case.selector);
        for (cube, block) in arms {
            let cond = self.matches(&selector, &cube);
            self.add_arm(p, &mut choice, &cond, block)?;
        }
        self.close(p, choice, otherwise)
    }

    fn matches(&mut self, selector: &Term, cube: &Cube) -> Term {
        if let Some(bits) = self.bits(selector) {
            return Bits::from_bool(&*bits & &cube.care == cube.bits).into();
        }
        let mut selector = self.integer(selector);
        if !cube.care.is_ones() {
            let care = self.b.constant(&cube.care);
            selector = self.b.and(&[selector, care]);
        }
        let expected = self.b.constant(&cube.bits);
        self.b.compare(Predicate::Eq, selector, expected).into()
    }
}

/// Whether every value is in one of the cubes, by Shannon expansion. It may miss that it is.
fn covers_all(cubes: Vec<&Cube>, width: u32) -> bool {
    // The cubes that match some values, and the bits that are still open in those.
    let (mut pending, mut steps) = (vec![(cubes, Bits::ones(width))], 0);
    while let Some((cubes, mut open)) = pending.pop() {
        steps += cubes.len();
        let tested = cubes.iter().map(|cube| &cube.care & &open).min_by_key(Bits::count_ones);
        let Some(tested) = tested.filter(|_| steps <= COVER_STEPS) else { return false };
        if tested.is_zero() {
            continue;
        }
        let bit = tested.trailing_zeros();
        open.insert(bit, &Bits::zero(1));
        for level in [false, true] {
            let matching = cubes.iter().filter(|cube| !cube.care.bit(bit) || cube.bits.bit(bit) == level);
            pending.push((matching.copied().collect(), open.clone()));
        }
    }
    true
}
