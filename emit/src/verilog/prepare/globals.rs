//! The names of what stands outside of modules: functions, and SystemVerilog's interfaces.

use super::names::{Namespace, escaped};
use super::types::Spelling;
use crate::verilog::options::Style;
use gatewright_dialects::{hw, sv};
use gatewright_ir::{Design, Ident, Op, OpRef, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Globals {
    /// For each function, interface, signal of an interface and modport.
    names: FxHashMap<Op, Ident>,
    /// The names that nothing within a module may hide.
    pub(super) reserved: Vec<Ident>,
}

impl Globals {
    /// `names` are those outside of modules.
    pub(super) fn new(design: &Design, style: &Style, names: &mut Namespace) -> Self {
        let mut globals = Self::default();
        for op in design.ops() {
            match_op!(match op {
                sv::ReserveNames { names: reserved } => globals.reserved.extend(reserved),
                sv::Function { name, verilog_name, .. } => {
                    // The name may start with those of a package and a class.
                    let name = verilog_name
                        .unwrap_or(name.0)
                        .split("::")
                        .map(|step| escaped(step.into()))
                        .join("::");
                    globals.names.insert(op.id(), name.as_str().into());
                    globals.reserved.push(name.into());
                }
                sv::Interface { name, .. } => {
                    globals.names.insert(op.id(), names.fresh(name.0));
                    let members = op.inner_ops(0).filter(|member| member.symbol().is_some());
                    let member_names = Namespace::new(style).all(members.clone().filter_map(OpRef::symbol));
                    globals.names.extend(members.map(OpRef::id).zip(member_names));
                }
                _ => {}
            });
        }
        globals.reserved.iter().for_each(|&name| names.reserve(name));
        globals
    }

    pub(crate) fn name(&self, op: OpRef) -> Option<Ident> {
        self.names.get(&op.id()).copied()
    }

    /// `function int name(input byte a, output bit [2:0] b)`
    pub(super) fn prototype(&self, function: OpRef) -> Result<String> {
        let spell = |port: hw::Port| {
            let unusable =
                || function.error(format!("has the argument `{}`, whose type C code cannot take", port.name));
            Spelling::for_dpi(hw::referent(port.ty).unwrap_or(port.ty)).ok_or_else(unusable)
        };
        let mut ports = hw::ports(function).collect_vec();
        let returned = ports.pop_if(|_| function.view::<sv::Function>().returns());
        let result = returned.map(spell).transpose()?.map_or("void".into(), |spelling| spelling.packed);
        let declare = |(position, port): (usize, hw::Port)| {
            let input = if hw::referent(port.ty).is_some() { "inout" } else { "input" };
            let name = if port.name.is_empty() { format!("_{position}").into() } else { escaped(port.name) };
            Ok(format!("{} {}", if port.is_output { "output" } else { input }, spell(port)?.declaring(name)))
        };
        let arguments = ports.into_iter().enumerate().map(declare).collect::<Result<Vec<_>>>()?;
        Ok(format!("function {result} {}({})", self.names[&function.id()], arguments.join(", ")))
    }
}
