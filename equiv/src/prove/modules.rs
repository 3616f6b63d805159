//! Proof module by module, from the leaves up.
//!
//! Two modules of one name that are proved equal become black boxes in their parents. Any others
//! stay, and are flattened into their parents. So a hard proof is about little logic, and is found
//! once for all instances. Only a proof of the tops counts: modules may differ where no parent shows it.
//!
//! Equal parts make an equal whole only if a part cannot tell when, within a cycle, its inputs
//! change. That is why every miter here must be [synchronous](Miter::is_synchronous).

use crate::effort::Effort;
use crate::miter::methods::{Finding, Prover};
use crate::miter::{Miter, Options};
use crate::model::system::{Memories, System};
use gatewright_dialects::hw::params::Parameter;
use gatewright_dialects::hw::{self, InstanceGraph};
use gatewright_ir::clone::{Excerpt, Outside};
use gatewright_ir::pass::DesignAnalysis;
use gatewright_ir::{Design, Ident, Op, OpRef, OpState, Result};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(crate) struct Modules<'a> {
    sides: [Hierarchy<'a>; 2],
    defines: Vec<String>,
    /// The pairs that are not decided yet, each after those that it uses. The tops are not among them.
    open: Vec<[Op; 2]>,
    proved: FxHashSet<Ident>,
    /// Whether the tops differ, with the black boxes that there are now.
    is_refuted: bool,
}

struct Hierarchy<'a> {
    design: &'a Design,
    graph: InstanceGraph,
    top: Op,
    /// The declarations that modules may need, such as those of macros.
    declarations: Excerpt,
}

impl<'a> Modules<'a> {
    /// None if the method does not apply.
    pub(crate) fn new(miter: &Miter<'a>, options: &Options) -> Option<Self> {
        let hierarchy = |side: usize| {
            let design = miter.designs?[side];
            let graph = InstanceGraph::compute(design).ok()?;
            let top =
                design.lookup(miter.sides[side].instances[0].module).filter(|&op| hw::is_module(op))?.id();
            let others = design.ops().filter(|&op| !hw::is_module(op) && design.unit(op.id()).is_none());
            let declarations = Excerpt::of_ops(design.top(), others.map(OpRef::id));
            Some(Hierarchy { design, graph, top, declarations })
        };
        let sides = miter.is_synchronous().then(|| Some([hierarchy(0)?, hierarchy(1)?]))??;
        let [of_a, of_b] = sides.each_ref().map(Hierarchy::parts);
        let of_b: FxHashSet<Op> = of_b.into_iter().collect();
        let name_match =
            |a: Op| Some(sides[1].design.lookup(sides[0].name(a))?.id()).filter(|b| of_b.contains(b));
        let open = of_a.into_iter().filter_map(|a| Some([a, name_match(a)?])).collect_vec();
        let (defines, proved) = (options.defines.clone(), FxHashSet::default());
        (!open.is_empty()).then_some(Self { sides, defines, open, proved, is_refuted: false })
    }

    /// Tries the pairs that are left, and says whether the tops are proved equal.
    pub(crate) fn turn(&mut self, effort: Effort) -> bool {
        for pair in std::mem::take(&mut self.open) {
            match self.compare(pair, effort) {
                Some(true) => {
                    self.proved.insert(self.sides[0].name(pair[0]));
                    self.is_refuted = false;
                }
                Some(false) => {}
                None => self.open.push(pair),
            }
        }
        if self.is_refuted || self.proved.is_empty() {
            return false;
        }
        let verdict = self.compare(self.sides.each_ref().map(|side| side.top), effort);
        self.is_refuted = verdict == Some(false);
        verdict == Some(true)
    }

    /// Whether two modules are equal; none if more effort may tell. A pair that cannot be compared is not.
    fn compare(&self, pair: [Op; 2], effort: Effort) -> Option<bool> {
        if effort.is_over() {
            return None;
        }
        let [Ok(a), Ok(b)] = [0, 1].map(|side| self.sides[side].excerpt(pair[side], &self.proved)) else {
            return Some(false);
        };
        let tops = [0, 1].map(|side| Some(self.sides[side].name(pair[side]).to_string()));
        let options = Options { tops, defines: self.defines.clone(), ..Options::default() };
        let Some(miter) = Miter::new([&a, &b], &options).ok().filter(Miter::is_synchronous) else {
            return Some(false);
        };
        let system = System::new(&miter, Memories::AsWords);
        let mut prover = Prover::new(&system, &|_| {});
        // One module must leave time for the others.
        let deadline = effort.share(2).deadline;
        let finding = (0..=effort.level).try_for_each(|level| {
            prover.correspond(Effort { level, deadline })?;
            prover.search(Effort { level, deadline })
        });
        finding.break_value().map(|finding| matches!(finding, Finding::Proof))
    }
}

impl Hierarchy<'_> {
    fn name(&self, module: Op) -> Ident {
        self.design.top().op(module).symbol().unwrap_or_default()
    }

    /// The modules below the top that have a body and no parameters, each after those that it uses.
    fn parts(&self) -> Vec<Op> {
        let used: FxHashSet<Op> = self.graph.below(self.top).filter(|&module| module != self.top).collect();
        let is_plain =
            |module| self.design.unit(module).is_some_and(|unit| Parameter::of(unit.op).is_empty());
        self.graph
            .top_down()
            .iter()
            .rev()
            .copied()
            .filter(|&module| used.contains(&module) && is_plain(module))
            .collect()
    }

    /// A design of `root` and what it uses, in which the `boxed` modules below it have no body.
    fn excerpt(&self, root: Op, boxed: &FxHashSet<Ident>) -> Result<Design> {
        let mut design = Design::new(self.design.registry().clone());
        design.sources_mut().clone_from(self.design.sources());
        self.declarations.paste(&mut design.builder(), &mut Default::default(), Outside::Error)?;
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        while let Some(module) = pending.pop() {
            let (op, name) = (self.design.top().op(module), self.name(module));
            match self.design.unit(module) {
                Some(_) if module != root && boxed.contains(&name) => {
                    hw::add_external_module(&mut design, name, &hw::ports(op).collect_vec(), op.loc());
                }
                Some(unit) => {
                    design.add_unit(&OpState::of(op), unit.body.clone(), op.loc(), None);
                    pending.extend(
                        self.graph
                            .children(module)
                            .map(|site| site.child)
                            .filter(|&child| seen.insert(child)),
                    );
                }
                None => _ = design.builder().locate(op.loc()).insert(&OpState::of(op)),
            }
        }
        Ok(design)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::{effort, parse};

    const ADDS: &str = "%n = comb.add %a, %a : i8";
    const SHIFTS: &str = "%one = hw.constant 1 : i8\n%n = comb.shl %a, %one : i8";
    const SQUARES: &str = "%n = comb.mul %a, %a : i8";

    /// A top with two instances of `leaf`, the second of them on `input` and `clock`.
    fn design(leaf: &str, input: &str, clock: &str) -> Design {
        let text = format!(
            r#"hw.module private @leaf(in %clk: !seq.clock, in %a: i8, out o: i8) {{
                {leaf}
                %o = seq.firreg %n clock %clk : i8
                hw.output %o : i8
            }}
            hw.module @top(in %clk: !seq.clock, in %a: i8, out o: i8) {{
                %slow = seq.clock_div %clk by 1
                %x = hw.instance "u" @leaf(clk: %clk: !seq.clock, a: %a: i8) -> (o: i8)
                %y = hw.instance "v" @leaf(clk: {clock}: !seq.clock, a: {input}: i8) -> (o: i8)
                hw.output %y : i8
            }}"#
        );
        parse(text)
    }

    fn proves(a: &Design, b: &Design) -> bool {
        let options = Options::default();
        let miter = Miter::new([a, b], &options).unwrap();
        Modules::new(&miter, &options).is_some_and(|mut modules| modules.turn(effort(3)))
    }

    #[test]
    fn equal_parts_must_be_wired_alike() {
        let original = design(ADDS, "%x", "%clk");
        assert!(proves(&original, &design(SHIFTS, "%x", "%clk")));
        assert!(!proves(&original, &design(SQUARES, "%x", "%clk")));
        assert!(!proves(&original, &design(SHIFTS, "%a", "%clk")));
        assert!(!proves(&original, &design(SHIFTS, "%x", "%slow")));
    }
}
