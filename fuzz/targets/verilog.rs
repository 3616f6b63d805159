//! SystemVerilog, and all that is behind its reader.

#![no_main]

use gatewright::import::verilog;
use gatewright_fuzz::{exercise, registry, text_target};

text_target!(|text| {
    let files = [("in.sv".to_owned(), text.to_owned())];
    exercise(verilog::read(registry(), files, &Default::default())?)
});
