//! Packages, and modules that are given as Verilog text.

use crate::hw::params::Parameter;
use crate::hw::{self, TypeDecl};
use gatewright_ir::text::{OpParser, OpPrinter};
use gatewright_ir::{Attr, Ident, OpRef, Result, Scope, SymbolName, SymbolRef, Trait, Type, ensure, ops};

ops! {
    pub(super) fn ops;

    /// A package of type declarations.
    Package = "sv.package" () [name: SymbolName = "sym_name"]
        .format("$name %region %attrs").region().traits(&[Trait::SymbolTable]).verify(|op, _| {
            let other = op.inner_ops(0).find(|inner| !inner.is::<TypeDecl>());
            other.map_or(Ok(()), |other| Err(other.error("cannot be within a package")))
        });

    /// The text of a file that defines a module, such as an inline black box of Chisel.
    VerbatimSource = "sv.verbatim.source" () [
        name: SymbolName = "sym_name", visibility: Option<Ident> = "sym_visibility", parameters: Vec<Parameter> = "parameters",
        content: Ident = "content", output_file: Attr = "output_file", verilog_name: Option<Ident> = "verilogName",
        additional_files: Option<Vec<SymbolRef>> = "additional_files",
    ]
        .custom(parse_source, print_source).verify(|op, _| {
            ensure!(hw::OutputFile::of(op).is_some(), op, "expects `output_file` to be `#hw.output_file<…>`");
            Ok(())
        });

    /// A module without a body, which a `sv.verbatim.source` defines.
    VerbatimModule = "sv.verbatim.module" () [
        name: SymbolName = "sym_name", visibility: Option<Ident> = "sym_visibility", signature: Type = "module_type",
        port_attrs: Option<Attr> = "per_port_attrs", port_locs: Option<Attr> = "port_locs",
        parameters: Vec<Parameter> = "parameters", verilog_name: Option<Ident> = "verilogName", source: SymbolRef = "source",
    ]
        .custom(hw::parse_module, hw::print_module).verify(verify_module).interfaces(&[&hw::IsModule]);

    /// Keeps these names from being given to anything.
    ReserveNames = "sv.reserve_names" () [names: Vec<Ident> = "reservedNames"].format("$names %attrs");
}

fn verify_module(op: OpRef, scope: Scope) -> Result<()> {
    let name = op.view::<VerbatimModule>().source.0;
    let is_source = scope.lookup(name).is_some_and(OpRef::is::<VerbatimSource>);
    ensure!(is_source, op, "names `@{name}`, which is no `sv.verbatim.source`");
    hw::verify_signature(op, scope)
}

/// `private @name<WIDTH: i32> attributes {…}`
fn parse_source(p: &mut OpParser) -> Result<()> {
    hw::parse_symbol(p)?;
    hw::parse_parameters(p)?;
    p.attr_dict_with_keyword()
}

fn print_source(p: &mut OpPrinter) {
    hw::print_symbol(p);
    hw::print_parameters(p);
    p.attr_dict_with_keyword(&["sym_name", "sym_visibility", "parameters"].map(Ident::new));
}
