//! Brings a copy of a design down to the few stateful ops that a netlist is made from.

use super::Elaboration;
use crate::limits::FLAT_VALUES;
use gatewright_dialects::hw::InstanceGraph;
use gatewright_dialects::hw::params::Parameter;
use gatewright_dialects::sv;
use gatewright_ir::pass::{DesignAnalysis, PassManager, Pipeline};
use gatewright_ir::{Design, Loc, Op, Result, ensure};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Lowered {
    pub(super) design: Design,
    pub(super) top: Op,
    /// Where text has been dropped.
    pub(super) skipped: Vec<Loc>,
}

pub(super) fn lower(original: &Design, elaboration: &Elaboration) -> Result<Lowered> {
    let hierarchy = InstanceGraph::compute(original)?;
    let top = hierarchy.top(original, elaboration.top.as_deref())?;
    let module = original.top().op(top);
    ensure!(original.unit(top).is_some(), module, "has no body, so it cannot be the top");
    if let Some(parameter) = Parameter::of(module).iter().find(|parameter| parameter.value.is_none()) {
        return Err(module
            .error(format!("cannot be the top, since its parameter `{}` has no default", parameter.name)));
    }

    // What the top does not use can neither fail nor take time.
    let used: FxHashSet<Op> = hierarchy.below(top).collect();
    let mut design = original.clone();
    for unused in original.units().map(|unit| unit.op.id()).filter(|op| !used.contains(op)).collect_vec() {
        design.erase(unused)?;
    }
    let mut manager = PassManager::from(Pipeline::parse(original.registry(), "hw-specialize,lower-to-core")?);
    manager.set_verify(false).run(&mut design)?;
    let (macros, mut skipped) = sv::Macros::of(&design, elaboration.defines.iter().map(String::as_str))?;
    skipped.extend(design.map_bodies(|body, scope| sv::raise(body, scope, &macros))?.concat());
    check_size(&design, top)?;
    Ok(Lowered { design, top, skipped })
}

/// A hierarchy can be exponentially larger than its text.
fn check_size(design: &Design, top: Op) -> Result<()> {
    let hierarchy = InstanceGraph::compute(design)?;
    let mut sizes = FxHashMap::<Op, u64>::default();
    for &module in hierarchy.top_down().iter().rev() {
        let own = design.unit(module).map_or(0, |unit| unit.body.value_count().max(unit.body.op_count()));
        let size =
            hierarchy.children(module).map(|site| sizes[&site.child]).fold(own as u64, u64::saturating_add);
        sizes.insert(module, size);
    }
    ensure!(
        sizes[&top] <= FLAT_VALUES,
        design.top().op(top),
        "is past the limit of {FLAT_VALUES} values once flattened"
    );
    Ok(())
}
