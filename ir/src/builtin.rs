//! MLIR's builtin dialect.

use crate::text::{OpParser, OpPrinter};
use crate::{Constraint, Count, Dialect, Ident, Result, SymbolName, Trait, Values, ident, ops};

ops! {
    fn ops;

    /// Holds the top-level ops of a design.
    Module = "builtin.module" () [name: Option<SymbolName> = "sym_name", visibility: Option<Ident> = "sym_visibility"]
        .format("{$name} %attributes %region").region().traits(&[Trait::SymbolTable]);

    /// Stands for a conversion between types that a later pass must remove.
    Cast = "builtin.unrealized_conversion_cast" (inputs: Values as Constraint::ANY) []
        .custom(parse_cast, print_cast).results(Count::Any).traits(&[Trait::Pure]);
}

pub(crate) fn dialect() -> Dialect {
    Dialect::new("builtin").ops(ops()).complete()
}

fn parse_cast(p: &mut OpParser) -> Result<()> {
    let inputs = p.operands()?;
    if !inputs.is_empty() {
        p.expect(":")?;
        p.operand_types(&inputs)?;
    }
    p.expect("to")?;
    p.state.results = p.separated(|p| p.ty())?.into();
    p.state.operands = inputs;
    p.attr_dict()
}

fn print_cast(p: &mut OpPrinter) {
    let op = p.op();
    if !op.operands().is_empty() {
        p.space().values(op.operands()).text(" : ").types(op.operand_types());
    }
    p.text(" to ").types(op.result_types());
    p.attr_dict(&[]);
}

/// The attribute in which an op of an unknown kind keeps its `<{…}>`.
pub(crate) fn properties() -> Ident {
    ident!("<properties>")
}

/// The attribute in which an op keeps the labels of its successors.
pub(crate) fn successors() -> Ident {
    ident!("<successors>")
}
