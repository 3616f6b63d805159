//! Unit tests, for a prover and for a simulator.

use crate::{function, seq};
use gatewright_ir::{
    Attr, Constraint, Ident, OpRef, Result, SymbolName, Trait, Type, Values, builtin, ensure, ops,
};

ops! {
    pub(super) fn ops;

    /// A test whose assertions must hold for all of its symbolic values.
    Formal = "verif.formal" () [name: SymbolName = "sym_name", parameters: Attr = "parameters"]
        .format("$name $parameters %attributes %region").region().verify(|op, _| at_top_level(op));

    /// A test that gets a clock and `init`, and yields `done` and `success`.
    Simulation = "verif.simulation" () [name: SymbolName = "sym_name", parameters: Attr = "parameters"]
        .format("$name $parameters %attributes %region").region().terminator::<Yield>().traits(&[Trait::Arguments])
        .verify(|op, _| {
            at_top_level(op)?;
            function::verify_arguments(op, &[seq::clock_type(), Type::BIT])
        });

    /// Gives the results of a region.
    Yield = "verif.yield" (values: Values as Constraint::ANY) []
        .format("{$values : %type(values)} %attrs").traits(&[Trait::Terminator]).verify(|op, _| {
            let parent = op.parent().filter(|parent| parent.is::<Simulation>() || !parent.def().is_known());
            let parent = parent.ok_or_else(|| op.error("must end a `verif.simulation`"))?;
            let fits = !parent.is::<Simulation>() || op.operand_types().eq([Type::BIT; 2]);
            ensure!(fits, op, "expects two values of type `i1`: `done` and `success`");
            Ok(())
        });

    /// A value that may be anything, in each cycle.
    SymbolicValue = "verif.symbolic_value" () [name: Option<Ident> = "name"]
        .format("%name %attrs : %type(results)").result().traits(&[Trait::Removable]).verify(crate::placement::continuous);
}

fn at_top_level(op: OpRef) -> Result<()> {
    ensure!(op.parent().is_some_and(OpRef::is::<builtin::Module>), op, "must be at the top level");
    Ok(())
}
