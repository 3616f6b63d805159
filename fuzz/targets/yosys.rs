//! Yosys netlists, and all that is behind their reader.

#![no_main]

use gatewright::import::yosys;
use gatewright_fuzz::{exercise, registry, text_target};

text_target!(|text| exercise(yosys::read(registry(), "in.json", text)?));
