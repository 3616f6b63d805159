//! MLIR text, in custom and generic form, and the hooks with which a dialect reads and writes its own.

mod aliases;
mod format;
mod names;
mod parse_attr;
mod parse_design;
mod parse_op;
mod parser;
mod print_op;
mod printer;
mod scope;
mod strings;

pub(crate) use aliases::Aliases;
pub(crate) use format::Format;
pub use names::ArgumentNames;
pub use parse_op::{Argument, OpParser};
pub use parser::Parser;
pub use print_op::{OpPrinter, PrintOptions};
pub use printer::Printer;
pub(crate) use strings::unescape;
pub use strings::{Quoted, string_bytes, string_of_bytes};
