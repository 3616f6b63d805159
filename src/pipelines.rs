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
        "hw.module(sv-sink-reads),hw-imconstprop,hw.module(canonicalize,cse),hw-imdce",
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
    VerilogFlow { top: top.map(str::to_owned), level, ..Default::default() }.pipeline(registry)
}

/// All the choices on the way to Verilog. [`to_verilog`] offers the common ones.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerilogFlow {
    /// Keep only this module and those that it uses.
    pub top: Option<String>,
    /// How hard to optimise.
    pub level: Level,
    /// Give each kind of memory a module of its own, as firtool does.
    pub memory_modules: bool,
    /// Make each clock gate an instance of `EICG_wrapper`, as firtool does.
    pub clock_gate_modules: bool,
}

impl VerilogFlow {
    /// The passes that these choices stand for.
    pub fn pipeline(&self, registry: &Registry) -> Result<Pipeline> {
        let mut pipeline = Pipeline::new(Anchor::Design);
        if let Some(top) = &self.top {
            // The top may be a state machine or a test, or use one.
            pipeline.extend_from_text(registry, "lower-to-modules")?;
            pipeline.add(hw::passes::keep_top().with("top", top)?)?;
        }
        if self.memory_modules {
            pipeline.extend_from_text(registry, "seq-outline-memories")?;
        }
        if self.clock_gate_modules {
            pipeline.extend_from_text(registry, "seq-outline-clock-gates")?;
        }
        pipeline.extend_from_text(registry, "lower-to-core,check-comb-loops{warn}")?;
        if self.level == Level::Optimised {
            pipeline.extend_from_text(registry, "optimize")?;
        }
        Ok(pipeline)
    }
}
