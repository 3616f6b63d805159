//! Brings a copy of a design down to the few stateful ops that a netlist is made from.

use crate::host::Requests;
use crate::limits::FLAT_VALUES;
use crate::{Elaboration, coverage, inout, memory_file};
use gatewright_dialects::hw::InstanceGraph;
use gatewright_dialects::hw::params::Parameter;
use gatewright_dialects::{ltl, sv};
use gatewright_ir::pass::{DesignAnalysis, PassManager, Pipeline};
use gatewright_ir::{Design, Diagnostic, Ident, Op, OpRef, Result, ensure};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

const LOWERING: &str = "hw-specialize,sv-flatten-interfaces,hw.module(sv-unroll-generate),lower-to-core";

pub(crate) struct Lowered {
    pub(crate) design: Design,
    pub(crate) top: Op,
    /// By the name of the module.
    pub(crate) raised: FxHashMap<Ident, sv::Raised>,
    pub(crate) dropped: sv::Dropped,
    pub(crate) monitored: ltl::Monitored,
    pub(crate) requests: Requests,
}

pub(crate) fn lower(original: &Design, elaboration: &Elaboration) -> Result<Lowered> {
    let mut design = original.clone();
    run_passes(&mut design, "lower-to-modules")?;
    let hierarchy = InstanceGraph::compute(&design)?;
    let top = hierarchy.top(&design, elaboration.top.as_deref())?;
    let module = design.top().op(top);
    ensure!(design.unit(top).is_some(), module, "has no body, so it cannot be the top");
    if let Some(parameter) = Parameter::of(module).iter().find(|parameter| parameter.value.is_none()) {
        return Err(module
            .error(format!("cannot be the top, since its parameter `{}` has no default", parameter.name)));
    }

    // What the top does not use can neither fail nor take time.
    let used: FxHashSet<Op> = hierarchy.below(top).collect();
    for unused in design.units().map(|unit| unit.op.id()).filter(|op| !used.contains(op)).collect_vec() {
        design.erase(unused)?;
    }
    sv::Written::attach_to_all(&mut design);
    if elaboration.coverage {
        design.map_bodies(|body, _| {
            coverage::cover_arms(body);
            Ok(())
        })?;
    }
    run_passes(&mut design, LOWERING)?;
    inout::split_ports(&mut design)?;
    let requests = match &elaboration.host {
        Some(host) => host.connect(&mut design, elaboration.externs)?,
        None => Requests::default(),
    };

    let defines = elaboration.defines.iter().map(String::as_str);
    let (macros, mut dropped) = sv::Macros::of(&design, defines, elaboration.ignores_unknowns)?;
    let read_file = |op: OpRef, init, shape| memory_file::read(op, init, shape, original.sources());
    let raising = sv::Raising { macros, read_file: Some(&read_file), remote_names: remote_names(&design) };
    let raised = design.map_bodies(|body, scope| {
        Ok((scope.owner().symbol().unwrap_or_default(), sv::raise(body, scope, &raising)?))
    })?;
    let monitored = add_monitors(&mut design, elaboration)?;
    raised.iter().for_each(|(_, module)| dropped.extend(&module.dropped));
    check_size(&design, top)?;
    Ok(Lowered { design, top, raised: raised.into_iter().collect(), dropped, monitored, requests })
}

fn run_passes(design: &mut Design, pipeline: &str) -> Result<()> {
    PassManager::from(Pipeline::parse(design.registry(), pipeline)?).set_verify(false).run(design)
}

/// Gives each temporal assertion that will run a monitor.
fn add_monitors(design: &mut Design, elaboration: &Elaboration) -> Result<ltl::Monitored> {
    let modules = design.map_bodies(|body, _| {
        let is_unwanted = |check: OpRef| match check.is::<sv::CoverProperty>() {
            true => !elaboration.keeps_covers(),
            false => elaboration.no_assert,
        };
        ltl::erase_temporal_checks(body, is_unwanted)?;
        ltl::add_monitors(body)
    })?;
    let mut all = ltl::Monitored::default();
    for module in modules {
        all.liveness.extend(module.liveness);
        all.refused.extend(module.refused);
    }
    // The copies of a specialised module have the same assertions.
    all.liveness = all.liveness.into_iter().unique_by(Diagnostic::loc).collect();
    Ok(all)
}

/// Every name in a hierarchical reference.
fn remote_names(design: &Design) -> FxHashSet<Ident> {
    let names_in = |op: OpRef| match (op.get::<sv::Xmr>(), op.get::<sv::XmrRef>()) {
        (Some(xmr), _) => xmr.path.into_iter().chain([xmr.terminal]).collect_vec(),
        (_, xmr) => xmr.and_then(|xmr| xmr.suffix).into_iter().collect(),
    };
    let texts = design.map_units(|unit| unit.body.walk().flat_map(names_in).collect_vec()).concat();
    let words = texts.iter().flat_map(|text| text.split(['.', '[', '\\', ' '])).map(Ident::from);
    words.chain(texts.iter().copied()).collect()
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
