//! Contracts: what some logic needs of its inputs, and what it then promises of its outputs.

use crate::family::families;
use crate::hw::BIT;
use crate::ltl::PROPERTY;
use gatewright_ir::{Constraint, Ident, OpDef, OpRef, Value, Values, ensure, ops};

pub(super) fn ops() -> Vec<&'static OpDef> {
    [contracts(), conditions()].concat()
}

ops! {
    fn contracts;

    /// Passes its inputs through. Its region says what holds of them.
    Contract = "verif.contract" (inputs: Values as Constraint::ANY) []
        .format("{$inputs : %type(inputs)} %attributes %region").region().infer(|op| Ok(op.operand_types().collect()));
}

const fn condition(def: OpDef) -> OpDef {
    super::unclocked(def).verify(|op, _| {
        ensure!(
            op.parent().is_some_and(OpRef::is::<Contract>),
            op,
            "must be directly within a `verif.contract`"
        );
        Ok(())
    })
}

families! {
    conditions:
        /// A precondition of a contract.
        Require = "verif.require",
        /// A postcondition of a contract.
        Ensure = "verif.ensure"
        => (property: Value as PROPERTY, enable: Option<Value> as BIT) [label: Option<Ident> = "label"]: condition;
}
