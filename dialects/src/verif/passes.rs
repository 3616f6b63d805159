//! The lowerings of contracts, tests and symbolic values. Assertions are lowered by
//! [`lower_verif`](crate::sv::passes::lower_verif).

mod check_contracts;
mod contracts;
mod symbolic_values;
mod tests;

pub use check_contracts::check_contracts;
pub use contracts::strip_contracts;
pub use symbolic_values::lower_symbolic_values;
pub use tests::lower_tests;

pub(super) fn all() -> Vec<gatewright_ir::pass::Pass> {
    vec![check_contracts(), strip_contracts(), lower_tests(), lower_symbolic_values()]
}
