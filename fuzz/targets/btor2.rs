//! BTOR2 files, and all that is behind their reader.

#![no_main]

use gatewright::import::btor2;
use gatewright_fuzz::{exercise, registry, text_target};

text_target!(|text| exercise(btor2::read(registry(), "in.btor2", text)?));
