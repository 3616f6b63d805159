//! Writing a vector file, a row at a time.

use super::records::is_comment;
use super::{Column, is_stars, label};
use gatewright_ir::Bits;
use gatewright_netlist::Netlist;
use std::io::{self, Write};

/// A vector file whose header has been written.
#[doc(hidden)]
pub struct Writer<W: Write>(csv::Writer<W>);

impl<W: Write> Writer<W> {
    /// With `has_repeats`, a last column says for how many cycles each row stands.
    pub fn new(mut out: W, columns: &[Column], has_repeats: bool, netlist: &Netlist) -> io::Result<Self> {
        let repeats = has_repeats.then(|| {
            let taken =
                Column::every(netlist).map(|column| label(&column, netlist)).filter(|name| is_stars(name));
            "*".repeat(taken.map(str::len).max().unwrap_or(0) + 1)
        });
        let names = columns.iter().map(|column| column.port(netlist).name.as_str()).chain(repeats.as_deref());
        let is_misread = names.clone().any(|name| is_comment(name) || name.contains(['#', ';', '\t', ' ']));
        let style = if is_misread { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut header = csv::WriterBuilder::new().quote_style(style).from_writer(&mut out);
        header.write_record(names)?;
        header.flush()?;
        drop(header);
        Ok(Self(csv::Writer::from_writer(out)))
    }

    /// Adds a row, with a number of cycles if the header has that column.
    pub fn row(&mut self, cells: &[Option<Bits>], repeats: Option<u64>) -> io::Result<()> {
        let text = |cell: &Option<Bits>| cell.as_ref().map_or(String::new(), |value| format!("{value:#x}"));
        Ok(self.0.write_record(cells.iter().map(text).chain(repeats.map(|count| count.to_string())))?)
    }

    /// Writes out what is buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.flush()
    }
}
