//! The edges of a signal, on which ops of `hw`, `sv`, `verif` and `ltl` act.

use gatewright_ir::keywords;

keywords! {
    /// Which changes of a signal are events.
    Edge: 32 { Rising = "posedge", Falling = "negedge", Both = "edge" }
}
