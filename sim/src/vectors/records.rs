//! Cells, in whichever dialect of CSV a person or a spreadsheet has saved them.

use super::{is_stars, parse_value};
use itertools::Itertools;

/// What may stand between cells.
const SEPARATORS: [u8; 4] = *b",;\t ";
/// How many lines may be titles.
const PREAMBLE: usize = 64;

/// A line that says something.
pub(super) struct Record {
    pub(super) start: usize,
    pub(super) cells: Vec<String>,
}

impl Record {
    /// Where a cell starts in the text, or else the last one.
    pub(super) fn offset(&self, text: &str, index: usize) -> usize {
        let advance = |(_, end): (usize, usize), cell: &String| {
            let found = text.get(end..).and_then(|rest| rest.lines().next()?.find(&**cell));
            found.map_or((end, end), |found| (end + found, end + found + cell.len()))
        };
        self.cells.iter().take(index + 1).fold((self.start, self.start), advance).0
    }
}

pub(super) fn records(text: &str, separator: u8) -> impl Iterator<Item = Record> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    // A quote on a line that is skipped must not swallow the next ones.
    let blanked: String = text
        .split_inclusive('\n')
        .map(
            |line| {
                if is_comment(line) { "\n".repeat(line.len()).into() } else { std::borrow::Cow::from(line) }
            },
        )
        .collect();
    let reader = builder.from_reader(std::io::Cursor::new(blanked.clone()));
    reader.into_records().map_while(std::result::Result::ok).filter_map(move |record| {
        let mut cells = record.iter().map(|cell| trimmed(cell).to_owned()).collect_vec();
        let is_quoted_blank = |start: usize| blanked[start..].starts_with('"');
        if separator == b' ' {
            cells = cells.iter().flat_map(|cell| cell.split_whitespace()).map(str::to_owned).collect();
        }
        let start = blanked.len()
            - blanked
                .get(record.position()?.byte() as usize..)?
                .trim_start_matches(['\r', '\n', '\u{feff}'])
                .len();
        (cells.len() > 1 || cells.iter().any(|cell| !cell.is_empty()) || is_quoted_blank(start))
            .then_some(Record { start, cells })
    })
}

/// The separator and the offset of the line, above the first number, that is most like a header.
pub(super) fn find_header(text: &str, is_port: impl Fn(&str) -> bool) -> (u8, usize) {
    let mut best = ((false, 0), b',', 0);
    for separator in SEPARATORS {
        for record in records(text, separator).take(PREAMBLE) {
            let names = record
                .cells
                .iter()
                .filter(|cell| !cell.is_empty() && !is_stars(cell) || is_port(cell))
                .collect_vec();
            let known = names.iter().filter(|name| is_port(name)).count();
            let score = (known > 0 && known == names.len(), known);
            if score > best.0 {
                best = (score, separator, record.start);
            }
            if score.0 || !names.is_empty() && names.iter().all(|name| parse_value(name, 64).is_ok()) {
                break;
            }
        }
    }
    (best.1, best.2)
}

/// A spreadsheet's `#N/A` in the first cell starts a row, which must not vanish.
pub(super) fn is_comment(line: &str) -> bool {
    const ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
    let line = line.trim_start_matches('\u{feff}').trim_start();
    line.starts_with("//") || line.starts_with('#') && !ERRORS.iter().any(|error| line.starts_with(error))
}

/// What is left of a name in a cell.
pub(super) fn trimmed(name: &str) -> &str {
    name.trim_matches(|c: char| c.is_whitespace() || c == '"')
}
