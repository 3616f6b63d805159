//! The files of `$readmemh` and `$readmemb`.

use crate::{Memory, Netlist};
use gatewright_dialects::seq::{MemoryInit, Shape};
use gatewright_ir::{Bits, Diagnostic, OpRef, Result, Sources};
use std::path::Path;

/// The addresses and words in the file of `memory`. A relative path is looked for in the working
/// folder, as Verilog simulators do, and then beside the design.
pub(crate) fn read(
    memory: OpRef,
    init: MemoryInit,
    shape: Shape,
    sources: &Sources,
) -> Result<Vec<(u64, Bits)>> {
    let given = Path::new(init.file.as_str());
    let beside = sources
        .position(memory.loc())
        .and_then(|position| Some(Path::new(position.file).parent()?.join(given)));
    let path = beside.filter(|path| !given.exists() && path.exists()).unwrap_or_else(|| given.to_owned());
    let words = words_in(&path, if init.is_binary { 2 } else { 16 }, shape, 0);
    words.map_err(|why| memory.error(format!("cannot load {}: {why}", path.display())))
}

/// The positions and words that a file in the format of `$readmemh` has for a memory of a netlist.
/// Its addresses count as the memory's bounds do.
pub fn read_memory_file(path: &Path, netlist: &Netlist, memory: usize) -> Result<Vec<(u64, Bits)>> {
    let Memory { depth, width, .. } = netlist.memories[memory];
    let words = words_in(path, 16, Shape { depth, width, lanes: None }, netlist.first_address(memory));
    words.map_err(|why| Diagnostic::new(format!("cannot load {}: {why}", path.display())))
}

/// `first` is the address of the memory's first word.
fn words_in(path: &Path, radix: u32, shape: Shape, first: i64) -> Result<Vec<(u64, Bits)>, String> {
    if !std::fs::metadata(path).map_err(|why| why.to_string())?.is_file() {
        return Err("it is not a file".into());
    }
    let bytes = gatewright_ir::file::read(path).map_err(|why| why.to_string())?;
    parse(&String::from_utf8_lossy(&bytes), radix, shape, first)
}

fn parse(text: &str, radix: u32, shape: Shape, first: i64) -> Result<Vec<(u64, Bits)>, String> {
    let (mut words, mut address) = (Vec::new(), 0);
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    while !rest.is_empty() {
        let fail = |why: String| {
            format!("line {}: {why}", text[..text.len() - rest.len()].matches('\n').count() + 1)
        };
        let after = if rest.starts_with("//") {
            rest.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/").ok_or_else(|| fail("this comment does not end".into()))?.1
        } else {
            let end = rest.char_indices().skip(1).find(|&(_, c)| c.is_whitespace() || c == '/');
            let (token, after) = rest.split_at(end.map_or(rest.len(), |(index, _)| index));
            let number = |digits: &str, radix| {
                let digits = digits.replace('_', "").replace(['x', 'X', 'z', 'Z'], "0");
                Bits::parse(&digits, radix)
                    .ok_or_else(|| fail(format!("`{token}` is no number in base {radix}")))
            };
            if let Some(digits) = token.strip_prefix('@') {
                let given = number(digits, 16)?.to_u64();
                address = given.and_then(|given| given.checked_sub_signed(first)).unwrap_or(u64::MAX);
            } else {
                let word = number(token, radix)?;
                if word.significant_bits() > shape.width {
                    return Err(fail(format!("`{token}` does not fit in {} bits", shape.width)));
                }
                if address >= shape.depth {
                    return Err(fail(format!("`{token}` is beyond the memory's {} words", shape.depth)));
                }
                words.push((address, word.resize(shape.width)));
                address += 1;
            }
            after
        };
        rest = after.trim_start();
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Result<Vec<(u64, u64)>, String> {
        let words = parse(text, 16, Shape { depth: 8, width: 8, lanes: None }, 0)?;
        Ok(words.iter().map(|(address, word)| (*address, word.to_u64().unwrap())).collect())
    }

    #[test]
    fn addresses_and_comments() {
        assert_eq!(
            words("\u{feff}1_0 // one\r\n@6 /* two\n */ fx/**/2"),
            Ok(vec![(0, 16), (6, 0xf0), (7, 2)])
        );
    }

    #[test]
    fn faults_name_their_line() {
        assert_eq!(words("0\n100").unwrap_err(), "line 2: `100` does not fit in 8 bits");
        assert_eq!(words("@8 1").unwrap_err(), "line 1: `1` is beyond the memory's 8 words");
        assert_eq!(words("\n\n0g").unwrap_err(), "line 3: `0g` is no number in base 16");
    }
}
