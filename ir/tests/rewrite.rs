//! The cost of the rewriter, counted in visits.

use gatewright_ir::rewrite::{Pattern, Patterns};
use gatewright_ir::{Design, Registry};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Each erased cast leaves a value with one user, which might now absorb it.
#[test]
fn a_wide_op_is_not_visited_again_for_each_of_its_operands() {
    let each = |line: fn(usize) -> String| (0..1000).map(line).collect::<Vec<_>>();
    let text = format!(
        "{}\n\"toy.sink\"({}) : ({}) -> ()\n{}",
        each(|i| format!("%v{i} = \"toy.source\"() : () -> i8")).join("\n"),
        each(|i| format!("%v{i}")).join(", "),
        each(|_| "i8".into()).join(", "),
        each(|i| format!("%unused{i} = builtin.unrealized_conversion_cast %v{i} : i8 to i4")).join("\n"),
    );
    let mut design = Design::parse(Registry::new(), "in.mlir", text).unwrap();
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let count = Pattern::new("count", None, move |r, op| {
        counter.fetch_add((r.op(op).name() == "toy.sink").into(), Ordering::Relaxed);
        Ok(false)
    });
    Patterns::from_iter([count]).apply(design.top_mut()).unwrap();
    assert!(!design.to_string().contains("cast"));
    assert_eq!(visits.load(Ordering::Relaxed), 2);
}
