//! Waveforms, with the design's hierarchy and names.

use crate::{Signal, Simulator};
use fst_writer::{FstBodyWriter, FstFileType, FstHeaderWriter, FstInfo, FstScopeType, FstSignalId};
use fst_writer::{FstSignalType, FstVarDirection, FstVarType};
use gatewright_dialects::word::Word;
use gatewright_ir::{Bits, Diagnostic, Result};
use gatewright_netlist::Netlist;
use itertools::Itertools;
use std::collections::HashMap;
use std::io::{self, Seek, Write};

/// How many bytes of changes an FST writer holds before it compresses them.
const FST_BLOCK: usize = 32 << 20;

/// A file format.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Format {
    /// Value change dump, as text.
    Vcd,
    /// GTKWave's compressed format.
    Fst,
}

/// The signals to write, of one or more designs.
#[derive(Default)]
pub struct Selection {
    declarations: Vec<Declaration>,
    /// The distinct values: for each its design, and its word there.
    probes: Vec<(usize, Word)>,
    designs: usize,
}

enum Declaration {
    Enter(String),
    Variable { name: String, width: u32, probe: usize },
    Leave,
}

/// Both formats end a name at white space, and some readers of VCD at any `$end`.
fn token(name: &str) -> String {
    let token = name.replace(|c: char| !c.is_ascii_graphic(), "_").replace("$end", "_end");
    if token.is_empty() || token.starts_with('$') { format!("_{token}") } else { token }
}

impl Selection {
    /// Adds a design under the name `root`: all of it, or the instance at the path `scope` and those within.
    pub fn add(&mut self, root: &str, netlist: &Netlist, scope: Option<&str>) -> Result<()> {
        let paths = || {
            netlist
                .instances
                .iter()
                .map(|instance| instance.name.map_or(String::new(), |name| netlist.path(name)))
        };
        let scope = scope.unwrap_or_default();
        let unknown = || Diagnostic::new(format!("there is no instance `{scope}`")).suggest(scope, paths());
        let first = paths().position(|path| path == scope).ok_or_else(unknown)?;
        let children = netlist
            .instances
            .iter()
            .zip(0..)
            .filter_map(|(instance, index)| Some((instance.name?.instance, index)))
            .into_group_map();
        let signals = netlist.signals.iter().into_group_map_by(|signal| signal.name.instance);
        let above = std::iter::successors(netlist.instances[first].name, |name| {
            netlist.instances[name.instance as usize].name
        });
        let names = above.map(|name| name.local.as_str()).chain([root]).collect_vec();
        self.declarations.extend(names.iter().rev().map(|name| Declaration::Enter(token(name))));
        let (mut pending, mut probes) = (vec![Some(first as u32)], HashMap::new());
        while let Some(next) = pending.pop() {
            let Some(instance) = next else {
                self.declarations.push(Declaration::Leave);
                continue;
            };
            if let Some(name) = netlist.instances[instance as usize].name.filter(|_| instance != first as u32)
            {
                self.declarations.push(Declaration::Enter(token(&name.local)));
                pending.push(None);
            }
            for signal in signals
                .get(&instance)
                .into_iter()
                .flatten()
                .filter(|signal| netlist.graph[signal.word].width > 0)
            {
                let probe = *probes.entry(signal.word).or_insert_with(|| {
                    self.probes.push((self.designs, signal.word));
                    self.probes.len() - 1
                });
                let (name, width) = (token(&signal.name.local), netlist.graph[signal.word].width);
                self.declarations.push(Declaration::Variable { name, width, probe });
            }
            pending.extend(children.get(&instance).into_iter().flatten().rev().map(|&child| Some(child)));
        }
        self.declarations.extend(names.iter().map(|_| Declaration::Leave));
        self.designs += 1;
        Ok(())
    }
}

/// A waveform being written. Time is in nanoseconds.
pub struct Wave<W: Write + Seek> {
    sink: Sink<W>,
    probes: Vec<(usize, Word)>,
    last: Vec<Option<Bits>>,
}

enum Sink<W: Write + Seek> {
    Vcd(vcd::Writer<W>, Vec<vcd::IdCode>),
    Fst(Box<FstBodyWriter<W>>, Vec<FstSignalId>),
}

impl<W: Write + Seek> Wave<W> {
    /// Writes the header.
    pub fn new(out: W, format: Format, selection: Selection) -> io::Result<Self> {
        let sink = match format {
            Format::Vcd => vcd_header(out, &selection.declarations)?,
            Format::Fst => fst_header(out, &selection.declarations).map_err(io::Error::other)?,
        };
        Ok(Self { sink, last: vec![None; selection.probes.len()], probes: selection.probes })
    }

    /// Writes what has changed in the designs of the selection, which are given in its order.
    pub fn sample(&mut self, time: u64, simulators: &mut [&mut Simulator]) -> io::Result<()> {
        match &mut self.sink {
            Sink::Vcd(writer, _) => writer.timestamp(time)?,
            Sink::Fst(writer, _) => {
                if writer.size() > FST_BLOCK {
                    writer.flush().map_err(io::Error::other)?;
                }
                writer.time_change(time).map_err(io::Error::other)?;
            }
        }
        for (probe, (&(design, word), last)) in self.probes.iter().zip(&mut self.last).enumerate() {
            let value = simulators[design].get(Signal(word));
            if last.as_ref() == Some(&value) {
                continue;
            }
            let bits = (0..value.width()).rev().map(|bit| value.bit(bit));
            match &mut self.sink {
                Sink::Vcd(writer, ids) if value.width() == 1 => {
                    writer.change_scalar(ids[probe], value.bit(0))?
                }
                Sink::Vcd(writer, ids) => writer.change_vector(ids[probe], bits.map(vcd::Value::from))?,
                Sink::Fst(writer, ids) => {
                    let digits = bits.map(|bit| b'0' + u8::from(bit)).collect_vec();
                    writer.signal_change(ids[probe], &digits).map_err(io::Error::other)?;
                }
            }
            *last = Some(value);
        }
        Ok(())
    }

    /// Completes the file.
    pub fn finish(self) -> io::Result<()> {
        match self.sink {
            Sink::Vcd(mut writer, _) => writer.flush(),
            Sink::Fst(writer, _) => writer.finish().map_err(io::Error::other)?.flush(),
        }
    }
}

fn vcd_header<W: Write + Seek>(out: W, declarations: &[Declaration]) -> io::Result<Sink<W>> {
    let (mut writer, mut ids) = (vcd::Writer::new(out), Vec::new());
    writer.timescale(1, vcd::TimescaleUnit::NS)?;
    for declaration in declarations {
        match declaration {
            Declaration::Enter(name) => writer.add_module(name)?,
            Declaration::Variable { name, width, probe } => match ids.get(*probe) {
                Some(&id) => writer.var_def(vcd::VarType::Wire, *width, id, name, None)?,
                None => ids.push(writer.add_wire(*width, name)?),
            },
            Declaration::Leave => writer.upscope()?,
        }
    }
    writer.enddefinitions()?;
    Ok(Sink::Vcd(writer, ids))
}

fn fst_header<W: Write + Seek>(
    out: W,
    declarations: &[Declaration],
) -> Result<Sink<W>, fst_writer::FstWriteError> {
    let (version, date) = ("Gatewright".to_owned(), String::new());
    let info =
        FstInfo { start_time: 0, timescale_exponent: -9, version, date, file_type: FstFileType::Verilog };
    let (mut writer, mut ids) = (FstHeaderWriter::new(out, &info)?, Vec::new());
    for declaration in declarations {
        match declaration {
            Declaration::Enter(name) => writer.scope(name, "", FstScopeType::Module)?,
            Declaration::Variable { name, width, probe } => {
                let (ty, alias) = (FstSignalType::bit_vec(*width), ids.get(*probe).copied());
                let id = writer.var(name, ty, FstVarType::Wire, FstVarDirection::Implicit, alias)?;
                ids.extend(alias.is_none().then_some(id));
            }
            Declaration::Leave => writer.up_scope()?,
        }
    }
    Ok(Sink::Fst(Box::new(writer.finish()?), ids))
}
