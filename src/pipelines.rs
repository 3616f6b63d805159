//! The pipelines that the commands run.

use gatewright_dialects::hw;
use gatewright_ir::pass::{Anchor, Pipeline};
use gatewright_ir::{Registry, Result};

/// How hard to optimise.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Level {
    /// `-O0`: only lower.
    Plain,
    /// `-O1`
    #[default]
    Optimised,
}

pub(crate) fn register(registry: &mut Registry) {
    registry.add_pipeline(
        "optimize",
        "What `-O1` does to hardware",
        "hw-imconstprop,hw.module(canonicalize,cse),hw-imdce",
    );
}

/// What takes a design to where [`verilog`](crate::verilog) can write it. With `top`, only that
/// module and those that it uses are kept.
///
/// ```
/// use gatewright::ir::{Design, pass::PassManager};
/// use gatewright::pipelines::{self, Level};
///
/// let text = "hw.module @pass(in %a: i8, out b: i8) { hw.output %a : i8 }";
/// let mut design = Design::parse(gatewright::registry(), "in.mlir", text)?;
/// PassManager::from(pipelines::to_verilog(design.registry(), None, Level::Optimised)?).run(&mut design)?;
/// let verilog = gatewright::verilog::single(&design, &Default::default())?.concat();
/// assert!(verilog.contains("assign b = a;"));
/// # Ok::<(), gatewright::ir::Diagnostic>(())
/// ```
pub fn to_verilog(registry: &Registry, top: Option<&str>, level: Level) -> Result<Pipeline> {
    let mut pipeline = Pipeline::new(Anchor::Design);
    if let Some(top) = top {
        pipeline.add(hw::passes::keep_top().with("top", top)?)?;
    }
    pipeline.extend_from_text(registry, "lower-to-core,check-comb-loops{warn}")?;
    if level == Level::Optimised {
        pipeline.extend_from_text(registry, "optimize")?;
    }
    Ok(pipeline)
}
