//! Calyx text, its lowering, and all that is behind that.

#![no_main]

use gatewright::import::calyx;
use gatewright_fuzz::{exercise, registry, text_target};

text_target!(|text| exercise(calyx::read(registry(), "in.futil", text, &[])?));
