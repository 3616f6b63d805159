//! One pass collects and erases marker ops, and hands what it found to a later one, which writes
//! it onto the modules.
//!
//!     cargo run --example markers -- examples/markers.mlir --pass-pipeline=collect-markers,stamp-modules

use gatewright::ir::pass::{DesignContext, Pass};
use gatewright::ir::{Attr, Design, Diagnostic, Ident, Loc, Op, Result, ident};
use std::collections::BTreeMap;
use std::process::ExitCode;

/// The fact that passes between the two: the power domain of each module that names one.
#[derive(Default)]
struct Domains(BTreeMap<Op, (Ident, Loc)>);

/// Markers are ops of a dialect that nobody has registered: `"power.domain"() {name = "…"}`.
fn collect(design: &mut Design, cx: &mut DesignContext) -> Result<()> {
    let mut domains = Domains::default();
    for module in design.units().map(|unit| unit.op.id()).collect::<Vec<_>>() {
        let (body, _) = design.body_mut(module);
        let markers = body.walk().filter(|op| op.name() == "power.domain");
        for marker in markers.map(|op| op.id()).collect::<Vec<_>>() {
            let op = body.op(marker);
            let name = op
                .attr(ident!("name"))
                .and_then(Attr::as_string)
                .ok_or_else(|| op.error("needs a `name`"))?;
            let &mut (first, loc) = domains.0.entry(module).or_insert((name, op.loc()));
            if first != name {
                return Err(op
                    .error(format!("puts its module in `{name}`"))
                    .note(loc, format!("but this put it in `{first}`")));
            }
            body.erase(marker)?;
            cx.count("markers", 1);
        }
    }
    cx.facts_mut().insert(domains);
    Ok(())
}

fn stamp(design: &mut Design, cx: &mut DesignContext) -> Result<()> {
    let domains =
        cx.facts().get::<Domains>().ok_or_else(|| Diagnostic::new("`collect-markers` must run first"))?;
    for (&module, &(name, _)) in &domains.0 {
        design.top_mut().set_attr(module, ident!("power.domain"), Attr::string(name));
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut registry = gatewright::registry();
    registry.add_pass(Pass::on_design("collect-markers", "Collect and erase power domain markers", collect));
    registry.add_pass(Pass::on_design("stamp-modules", "Write each module's power domain onto it", stamp));
    gatewright::cli::opt_main(registry)
}
