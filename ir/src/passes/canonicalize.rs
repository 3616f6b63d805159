//! Applies the patterns of every registered dialect until none matches.
//!
//! ```text
//! %0 = comb.and %a, %ones : i8
//! %1 = comb.xor %0, %zero : i8        =>        (uses of %1 now use %a)
//! ```

use super::remove_dead_ops;
use crate::pass::Pass;

/// `canonicalize`
pub fn canonicalize() -> Pass {
    Pass::on_body("canonicalize", "Fold constants and simplify ops by their dialects' rules", |body, cx| {
        for (pattern, count) in cx.registry().canonical_patterns().apply(body)? {
            cx.count(pattern, count);
        }
        remove_dead_ops(body);
        Ok(())
    })
    .tolerates(&[
        "cse-between-iterations",
        "max-iterations",
        "max-num-rewrites",
        "region-simplify",
        "test-convergence",
        "top-down",
    ])
}
