//! Netlists from Yosys's `write_json`.
//!
//! Yosys connects single bits. Here each run of bits from one driver becomes one `comb.extract`.
//! Bits that are `x`, `z` or undriven are zero.

mod json;
mod logic;
mod state;

use gatewright_dialects::comb::Logic;
use gatewright_dialects::hw::{self, Port};
use gatewright_ir::{
    Attr, Bits, Body, Builder, Design, Diagnostic, Ident, Loc, Registry, Result, SourceFile,
};
use gatewright_ir::{SymbolName, Type, Value, ident, limits};
use indexmap::IndexMap;
use itertools::Itertools;
use json::{Bit, Cell, Direction, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Whether text is JSON, and so neither MLIR nor Calyx.
pub fn recognises(text: &str) -> bool {
    text.trim_start_matches('\u{feff}')
        .trim_start()
        .strip_prefix('{')
        .is_some_and(|rest| !rest.starts_with("-#"))
}

/// Reads the text of a file called `name`.
pub fn read(registry: impl Into<Arc<Registry>>, name: &str, text: impl Into<String>) -> Result<Design> {
    let mut design = Design::new(registry);
    let file = design.sources_mut().add(name, text)?;
    add_modules(&mut design, &file)
        .and_then(|()| design.verify())
        .map_err(|error| error.locate(design.sources()))?;
    Ok(design)
}

type Signatures<'a> = FxHashMap<&'a str, Vec<Port>>;

fn add_modules(design: &mut Design, file: &SourceFile) -> Result<()> {
    let modules = json::modules(file)?;
    let signatures: Signatures = modules
        .iter()
        .map(|(name, (module, loc))| Ok((&**name, ports(module, *loc)?)))
        .collect::<Result<_>>()?;
    let has_top = modules.values().any(|(module, _)| module.has("top"));
    for (name, (module, loc)) in &modules {
        let (ports, name) = (&signatures[&**name], Ident::new(name));
        if module.has("blackbox") {
            let (visibility, port_attrs, port_locs, parameters, verilog_name) = Default::default();
            let signature = Type::NONE;
            let declaration = hw::ExternModule {
                name: SymbolName(name),
                visibility,
                signature,
                port_attrs,
                port_locs,
                parameters,
                verilog_name,
            };
            let op = design.builder().locate(*loc).build(declaration);
            hw::set_ports(design.top_mut(), op, ports);
            continue;
        }
        let op = hw::add_module(design, name, ports, body(module, *loc, file, &signatures)?, *loc);
        if has_top && !module.has("top") {
            design.top_mut().set_attr(op, ident!("sym_visibility"), Attr::string("private"));
        }
    }
    Ok(())
}

fn int(bits: &[Bit], loc: Loc) -> Result<Type> {
    let width = u32::try_from(bits.len()).ok().filter(|&width| width <= limits::WIDTH);
    width
        .map(Type::int)
        .ok_or_else(|| loc.error(format!("a signal is past the limit of {} bits", limits::WIDTH)))
}

fn ports(module: &Module, loc: Loc) -> Result<Vec<Port>> {
    let port = |(name, port): (&String, &json::Port)| match port.direction {
        Direction::Input => Ok(Port::input(name, int(&port.bits, loc)?)),
        Direction::Output => Ok(Port::output(name, int(&port.bits, loc)?)),
        Direction::Inout => Err(loc.error(format!("the port `{name}` is `inout`, which is not supported"))),
    };
    module.ports.iter().map(port).collect()
}

fn body(module: &Module, loc: Loc, file: &SourceFile, signatures: &Signatures) -> Result<Body> {
    let mut body = Body::new();
    let (drivers, signals, initial, names, taken) = Default::default();
    let mut reader = Reader { b: Builder::at_end(&mut body), drivers, signals, initial, names, taken };
    for port in module.ports.values().filter(|port| port.direction == Direction::Input) {
        let entry = reader.b.entry();
        let value = reader.b.add_argument(entry, int(&port.bits, loc)?, loc);
        reader.drive(&port.bits, value, loc)?;
    }
    for (name, net) in &module.netnames {
        int(&net.bits, loc)?;
        reader.initial.extend(net.initial());
        if net.hide_name == 0 {
            reader.names.entry(&net.bits).or_insert(name);
        }
    }

    // Every output is known before any cell reads one.
    let cells: Vec<Cell> =
        module.cells.iter().map(|(name, text)| Cell::parse(file, name, text)).try_collect()?;
    let mut outputs = Vec::new();
    for cell in &cells {
        let mut own = IndexMap::new();
        for (port, bits) in &cell.connections {
            let ty = int(bits, cell.loc)?;
            let is_output = match signatures.get(&*cell.kind) {
                Some(ports) => ports.iter().any(|other| other.is_output && *other.name == **port),
                None => matches!(&**port, "Y" | "Q" | "RD_DATA"),
            };
            if is_output {
                let value = reader.b.back_edge(ty);
                reader.drive(bits, value, cell.loc)?;
                own.insert(&**port, value);
            }
        }
        outputs.push(own);
    }
    let mut resolved = Vec::new();
    for (cell, outputs) in cells.iter().zip(outputs) {
        reader.b.locate(cell.loc);
        let results = match signatures.get(&*cell.kind) {
            Some(ports) => reader.instance(cell, ports)?,
            None if cell.kind == "$scopeinfo" => FxHashMap::default(),
            None => FxHashMap::from_iter([reader.primitive(cell)?]),
        };
        for (port, edge) in outputs {
            let value = *results.get(port).ok_or_else(|| cell.error(format!("has no output `{port}`")))?;
            resolved.push((edge, reader.fresh(value, edge)));
        }
    }
    reader.b.locate(loc);
    for (name, net) in
        module.netnames.iter().filter(|(name, net)| net.hide_name == 0 && !module.ports.contains_key(*name))
    {
        if !reader.taken.contains(&**name) {
            let input = reader.signal(&net.bits);
            reader.b.build(hw::Wire { input, name: Some(name.into()), inner_sym: None });
        }
    }
    let outputs = module.ports.values().filter(|port| port.direction == Direction::Output);
    let values = outputs.map(|port| reader.signal(&port.bits)).collect();
    reader.b.build(hw::Output { values });
    resolved.into_iter().for_each(|(edge, value)| body.replace_uses(edge, value));
    Ok(body)
}

struct Reader<'a> {
    b: Builder<'a>,
    /// For each net, a value and a bit of it.
    drivers: FxHashMap<u64, (Value, u32)>,
    signals: FxHashMap<Vec<Bit>, Value>,
    /// What the flip-flops that drive these nets start with.
    initial: FxHashMap<u64, bool>,
    names: FxHashMap<&'a [Bit], &'a str>,
    /// The names that registers have.
    taken: FxHashSet<&'a str>,
}

impl Reader<'_> {
    fn drive(&mut self, bits: &[Bit], value: Value, loc: Loc) -> Result<()> {
        for (bit, position) in bits.iter().zip(0..) {
            if let Bit::Net(net) = *bit
                && self.drivers.insert(net, (value, position)).is_some()
            {
                return Err(loc.error(format!("the net {net} has several drivers")));
            }
        }
        Ok(())
    }

    /// `value` as wide as the back edge that it is to replace, and itself no back edge.
    fn fresh(&mut self, value: Value, edge: Value) -> Value {
        let width = self.b.width(edge);
        let input = self.b.resize(value, width);
        if self.b.home(input).is_some() {
            input
        } else {
            self.b.value(hw::Wire { input, name: None, inner_sym: None })
        }
    }

    /// The value of some bits, the lowest first.
    fn signal(&mut self, bits: &[Bit]) -> Value {
        if let Some(&value) = self.signals.get(bits) {
            return value;
        }
        let source = |bit: &Bit| if let Bit::Net(net) = bit { self.drivers.get(net).copied() } else { None };
        let is_run = |a: &Bit, b: &Bit| source(a).map(|(value, position)| (value, position + 1)) == source(b);
        let runs = bits.chunk_by(is_run).map(|run| (source(&run[0]), run)).collect_vec();
        let part = |(source, run): (Option<(Value, u32)>, &[Bit])| match source {
            Some((value, low)) => self.b.extract(value, low, run.len() as u32),
            None => self.b.constant(&pack(run.iter().map(|bit| *bit == Bit::Level(true)))),
        };
        let parts = runs.into_iter().rev().map(part).collect_vec();
        let value = if parts.is_empty() { self.b.int(0, 0) } else { self.b.concat(&parts) };
        self.signals.insert(bits.to_vec(), value);
        value
    }

    fn input(&mut self, cell: &Cell, port: &str) -> Result<Value> {
        Ok(self.signal(cell.bits(port)?))
    }

    /// An input that must have `width` bits.
    fn sized(&mut self, cell: &Cell, port: &str, width: u32) -> Result<Value> {
        Ok(self.signal(cell.sized(port, width.into())?))
    }

    fn instance(&mut self, cell: &Cell, ports: &[Port]) -> Result<FxHashMap<&'static str, Value>> {
        if !cell.parameters.is_empty() {
            return Err(cell
                .error("has parameters")
                .help("Yosys's `hierarchy` resolves those of modules with a body"));
        }
        if let Some(unknown) =
            cell.connections.keys().find(|name| !ports.iter().any(|port| *port.name == ***name))
        {
            return Err(cell.error(format!("has no port `{unknown}`")));
        }
        let input = |port: &Port| {
            let value = self.signal(cell.connections.get(&*port.name).map_or(&[], Vec::as_slice));
            self.b.resize(value, port.ty.width().unwrap_or(0))
        };
        let inputs = ports.iter().filter(|port| !port.is_output).map(input).collect_vec();
        let op = hw::instantiate(&mut self.b, cell.name.into(), Ident::new(&cell.kind), ports, &inputs);
        Ok(ports
            .iter()
            .filter(|port| port.is_output)
            .map(|port| port.name.as_str())
            .zip(self.b.op(op).results())
            .collect())
    }

    /// The one output of a cell of Yosys's own, and its value.
    fn primitive(&mut self, cell: &Cell) -> Result<(&'static str, Value)> {
        if let Some(register) = self.flip_flop(cell)? {
            return Ok(("Q", register));
        }
        if cell.kind == "$mem_v2" {
            return Ok(("RD_DATA", self.memory(cell)?));
        }
        self.logic(cell)?.map(|value| ("Y", value)).ok_or_else(|| unknown(cell))
    }
}

fn unknown(cell: &Cell) -> Diagnostic {
    cell.error("is of a kind that is not supported").help(match &*cell.kind {
        kind if kind.starts_with("$mem") => {
            "Yosys's `memory_collect` makes one cell of a memory and its ports"
        }
        "$print" | "$check" | "$assert" | "$assume" | "$cover" => {
            "Yosys's `delete t:$print t:$check` removes prints and assertions"
        }
        kind if kind.to_lowercase().contains("latch") || kind.contains("sr") || kind.contains("SR") => {
            "latches, and flip-flops with both set and reset, have no form in the `seq` dialect"
        }
        kind if kind.starts_with('$') => "Yosys's `techmap` turns most cells into simple gates",
        _ => "the file has no module of that name",
    })
}

/// Bits from the lowest up.
fn pack(bits: impl ExactSizeIterator<Item = bool>) -> Bits {
    let (width, chunks) = (bits.len() as u32, bits.chunks(64));
    Bits::from_words(
        width,
        chunks
            .into_iter()
            .map(|chunk| chunk.zip(0..).fold(0, |word, (bit, place)| word | u64::from(bit) << place)),
    )
}
