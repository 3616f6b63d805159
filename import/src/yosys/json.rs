//! The parts of the file that matter.

use super::pack;
use gatewright_ir::{Bits, Diagnostic, Loc, Result, SourceFile, limits};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    modules: IndexMap<String, &'a RawValue>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub(super) struct Module<'a> {
    attributes: Constants,
    pub(super) ports: IndexMap<String, Port>,
    /// Each is parsed later, so that it knows its place.
    #[serde(borrow)]
    pub(super) cells: IndexMap<String, &'a RawValue>,
    pub(super) netnames: IndexMap<String, Net>,
}

#[derive(Deserialize)]
pub(super) struct Port {
    pub(super) direction: Direction,
    pub(super) bits: Vec<Bit>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Deserialize)]
pub(super) struct Net {
    #[serde(default)]
    pub(super) hide_name: u8,
    pub(super) bits: Vec<Bit>,
    #[serde(default)]
    attributes: Constants,
}

#[derive(Deserialize)]
pub(super) struct Cell<'a> {
    #[serde(skip)]
    pub(super) name: &'a str,
    #[serde(skip)]
    pub(super) loc: Loc,
    #[serde(rename = "type")]
    pub(super) kind: String,
    #[serde(default)]
    pub(super) parameters: Constants,
    #[serde(default)]
    pub(super) connections: IndexMap<String, Vec<Bit>>,
}

#[derive(Deserialize, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(try_from = "Constant")]
pub(super) enum Bit {
    Net(u64),
    Level(bool),
}

type Constants = IndexMap<String, Constant>;

/// A number, binary digits, or other text.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a whole number or a string")]
pub(super) enum Constant {
    Number(i64),
    Text(String),
}

impl TryFrom<Constant> for Bit {
    type Error = &'static str;

    fn try_from(constant: Constant) -> Result<Self, Self::Error> {
        match constant {
            Constant::Number(net) if net >= 0 => Ok(Self::Net(net as u64)),
            Constant::Text(text) if matches!(&*text, "0" | "1" | "x" | "z") => Ok(Self::Level(text == "1")),
            _ => Err("expected the number of a net, or one of \"0\", \"1\", \"x\" and \"z\""),
        }
    }
}

impl Constant {
    pub(super) fn has_ones(&self) -> bool {
        match self {
            Self::Number(number) => *number != 0,
            Self::Text(text) => text.contains('1'),
        }
    }

    fn bits(&self) -> Option<Bits> {
        match self {
            Self::Number(number) => Some(Bits::from_i64(32, *number)),
            Self::Text(text)
                if text.len() <= limits::WIDTH as usize
                    && text.bytes().all(|digit| b"01xz".contains(&digit)) =>
            {
                Some(pack(text.bytes().rev().map(|digit| digit == b'1')))
            }
            Self::Text(_) => None,
        }
    }
}

/// Parses `text`, which is a part of the file's, and says where that is.
fn parse<'a, T: Deserialize<'a>>(file: &SourceFile, text: &'a str) -> Result<(T, Loc)> {
    let start = text.as_ptr().addr() - file.text().as_ptr().addr();
    let parsed = serde_json::from_str(text).map_err(|error| {
        let lines: usize =
            text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let offset = file.text().floor_char_boundary(start + lines + error.column().saturating_sub(1));
        let message = error.to_string();
        file.loc(offset).error(format!(
            "this is no Yosys netlist: {}",
            message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0)
        ))
    });
    Ok((parsed?, file.loc(start)))
}

pub(super) fn modules(file: &SourceFile) -> Result<IndexMap<String, (Module<'_>, Loc)>> {
    let (File { modules }, _) = parse(file, file.text().trim_start_matches('\u{feff}'))?;
    modules.into_iter().map(|(name, text)| Ok((name, parse(file, text.get())?))).collect()
}

impl Module<'_> {
    pub(super) fn has(&self, attribute: &str) -> bool {
        self.attributes.get(attribute).and_then(Constant::bits).is_some_and(|bits| !bits.is_zero())
    }
}

impl Net {
    /// The nets that it gives an initial value, and those values.
    pub(super) fn initial(&self) -> Vec<(u64, bool)> {
        let digits = match self.attributes.get("init") {
            Some(Constant::Text(digits)) => digits.clone(),
            Some(Constant::Number(number)) => format!("{number:064b}"),
            None => String::new(),
        };
        let known = |(bit, digit): (&Bit, u8)| match (bit, digit) {
            (&Bit::Net(net), b'0' | b'1') => Some((net, digit == b'1')),
            _ => None,
        };
        self.bits.iter().zip(digits.bytes().rev()).filter_map(known).collect()
    }
}

impl<'a> Cell<'a> {
    pub(super) fn parse(file: &SourceFile, name: &'a str, text: &'a RawValue) -> Result<Self> {
        parse(file, text.get()).map(|(cell, loc)| Self { name, loc, ..cell })
    }

    pub(super) fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        self.loc.error(format!("the `{}` cell `{}` {message}", self.kind, self.name))
    }

    pub(super) fn bits(&self, port: &str) -> Result<&[Bit]> {
        self.connections
            .get(port)
            .map(Vec::as_slice)
            .ok_or_else(|| self.error(format!("lacks the connection `{port}`")))
    }

    pub(super) fn width(&self, port: &str) -> Result<u32> {
        Ok(self.bits(port)?.len() as u32)
    }

    pub(super) fn sized(&self, port: &str, width: u64) -> Result<&[Bit]> {
        let bits = self.bits(port)?;
        if bits.len() as u64 == width {
            Ok(bits)
        } else {
            Err(self.error(format!("expects {width} bits at `{port}`, but has {}", bits.len())))
        }
    }

    pub(super) fn constant(&self, name: &str) -> Result<Bits> {
        let error = || {
            self.error(format!(
                "expects the parameter `{name}` to be a number of at most {} bits",
                limits::WIDTH
            ))
        };
        self.parameters.get(name).and_then(Constant::bits).ok_or_else(error)
    }

    pub(super) fn number(&self, name: &str) -> Result<u32> {
        Ok(self.constant(name)?.clamped(u32::MAX))
    }

    /// False if it is absent.
    pub(super) fn flag(&self, name: &str) -> bool {
        self.number(name).is_ok_and(|number| number != 0)
    }
}
