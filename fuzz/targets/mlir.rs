//! MLIR text, and all that is behind its parser.

#![no_main]

use gatewright::ir::Design;
use gatewright_fuzz::{exercise, registry, text_target};

text_target!(|text| exercise(Design::parse(registry(), "in.mlir", text)?));
